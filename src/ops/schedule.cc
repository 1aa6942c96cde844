#include "src/ops/schedule.h"

#include <algorithm>

#include "src/runtime/parallel.h"

namespace padless::internal {
namespace {

// Starting and joining a spinning thread costs up to ten thousand cycles.
constexpr double kMinCyclesPerThread = 16000;
// Longer work is cut finer than one task a thread, so that a fast thread can help a slow one.
constexpr double kCyclesPerTask = 400000;
constexpr double kMaxTasksPerThread = 4;

}  // namespace

Box Box::Whole(const Shape& shape, int rank) {
  Box box = {rank};
  for (int axis = 0; axis < rank; ++axis) box.ranges[axis] = {0, shape[axis]};
  return box;
}

int64_t Box::Volume() const {
  int64_t volume = 1;
  for (int axis = 0; axis < rank; ++axis) volume *= Length(ranges[axis]);
  return volume;
}

Grid::Grid(const Box& whole, int64_t max_volume) : whole_(whole) {
  for (int axis = whole.rank - 1; axis >= 0; --axis) {
    const int64_t length = Length(whole.ranges[axis]);
    const bool fits = length <= max_volume;
    parts_[axis] = fits ? 1 : CeilDiv(length, max_volume);
    max_volume = fits ? max_volume / length : 1;
  }
}

Grid::Grid(const Box& whole, const Dims& max_lengths) : whole_(whole) {
  for (int axis = 0; axis < whole.rank; ++axis) {
    parts_[axis] = CeilDiv(Length(whole.ranges[axis]), max_lengths[axis]);
  }
}

void Grid::Refine(int64_t parts, int64_t multiple) {
  for (int axis = 0; axis < whole_.rank; ++axis) {
    if (size() >= parts && size() % multiple == 0) return;
    const int64_t length = Length(whole_.ranges[axis]);
    const int64_t others = size() / parts_[axis];
    int64_t cuts = std::max(parts_[axis], CeilDiv(parts, others));
    while (cuts < length && others * cuts % multiple != 0) ++cuts;
    // Three images for two threads: better to halve each than to deal them out two and one.
    if (axis == 0 && whole_.rank > 1 && length % cuts != 0 && length < 8 * cuts) cuts = length;
    parts_[axis] = std::min(cuts, length);
    if (size() >= 8 * multiple && size() >= parts) return;
  }
}

int64_t Grid::size() const {
  int64_t size = 1;
  for (int axis = 0; axis < whole_.rank; ++axis) size *= parts_[axis];
  return size;
}

Box Grid::operator[](int64_t index) const {
  Box box = whole_;
  for (int axis = whole_.rank - 1; axis >= 0; --axis) {
    if (parts_[axis] == 1) continue;
    box.ranges[axis] = EvenPart(whole_.ranges[axis], parts_[axis], index % parts_[axis]);
    index /= parts_[axis];
  }
  return box;
}

void Schedule(const Work& work, const Team& team, FunctionRef<const Task&, Scratch> run) {
  Grid grid(work.pixels, work.max_pixels);
  int64_t unit_parts = CeilDiv(work.units, work.max_units);

  const int slots =
      static_cast<int>(std::clamp<double>(work.cycles / kMinCyclesPerThread, 1, team.slots));
  if (slots > 1) {
    const double tasks_per_thread =
        work.few_tasks ? 1
                       : std::clamp(work.cycles / slots / kCyclesPerTask, 1.0, kMaxTasksPerThread);
    const int64_t tasks = slots * static_cast<int64_t>(tasks_per_thread);
    if (work.split_channels) {
      unit_parts = std::min(work.units, RoundUp(std::max(unit_parts, tasks), slots));
      if (unit_parts % slots != 0) grid.Refine(CeilDiv(slots, unit_parts), 1);
    } else {
      grid.Refine(tasks, slots);
      unit_parts = std::clamp(CeilDiv(slots, grid.size()), unit_parts, work.units);
    }
  }

  // Threads take contiguous shares, so whatever they should not share varies slowest.
  const int64_t boxes = grid.size();
  RunTasks(team.executor, slots, boxes * unit_parts, [&](int slot, int64_t index) {
    const int64_t box = work.split_channels ? index % boxes : index / unit_parts;
    const int64_t part = work.split_channels ? index / boxes : index % unit_parts;
    run({grid[box], EvenPart({0, work.units}, unit_parts, part)},
        Scratch(team.scratch + slot * team.slot_bytes));
  });
}

}  // namespace padless::internal
