#include "src/exec/driver.h"

#include <algorithm>
#include <chrono>

#include "src/runtime/parallel.h"
#include "src/runtime/tuning.h"

namespace padless::internal {
namespace {

// A stage's output as numbered regions: parts of the pixels times parts of the channels.
class Tasks {
 public:
  Tasks(const Box& pixels, const ChannelBlocks& blocks, const Cost& cost, int slots)
      : pixels_(pixels),
        blocks_(blocks),
        cost_(cost),
        grid_(AxesToCut(), cost.max_pixels),
        channel_parts_(CeilDiv(blocks.size(), cost.max_blocks)) {
    if (slots > 1) CutForThreads(slots);
    pixel_parts_ = grid_.size();
  }

  int64_t size() const { return pixel_parts_ * channel_parts_; }

  // Threads take contiguous shares, so whatever they should not share varies slowest.
  Region operator[](int64_t index) const {
    const Box part = grid_[cost_.split_channels ? index % pixel_parts_ : index / channel_parts_];
    const int64_t channels = cost_.split_channels ? index / pixel_parts_ : index % channel_parts_;
    Region region = {pixels_,
                     blocks_.ChannelsOf(EvenPart({0, blocks_.size()}, channel_parts_, channels))};
    if (cost_.list_length > 0) {
      region.items = part.ranges[0];
    } else {
      std::copy_n(part.ranges.begin(), part.rank, region.pixels.ranges.begin());
    }
    return region;
  }

 private:
  Box AxesToCut() const {
    if (cost_.list_length > 0) return Box().With({0, cost_.list_length});
    return {pixels_.rank - cost_.whole_axes, pixels_.ranges};
  }

  void CutForThreads(int slots) {
    const double tasks_per_thread =
        cost_.few_tasks ? 1
                        : std::clamp(cost_.cycles / slots / tuning::kCyclesPerTask[HostFamily()],
                                     1.0, tuning::kMaxTasksPerThread[HostFamily()]);
    const int64_t tasks = slots * static_cast<int64_t>(tasks_per_thread);
    int64_t most_parts = std::max(channel_parts_, blocks_.size() / cost_.min_blocks);
    if (2 * most_parts < slots) most_parts = blocks_.size();
    if (cost_.split_channels) {
      channel_parts_ = std::min(most_parts, RoundUp(std::max(channel_parts_, tasks), slots));
      if (channel_parts_ % slots != 0) grid_.Refine(CeilDiv(slots, channel_parts_), 1);
    } else {
      grid_.Refine(tasks, slots);
      channel_parts_ = std::clamp(CeilDiv(slots, grid_.size()), channel_parts_, blocks_.size());
    }
  }

  const Box& pixels_;
  const ChannelBlocks& blocks_;
  const Cost& cost_;
  Grid grid_;
  int64_t channel_parts_;
  int64_t pixel_parts_;
};

}  // namespace

int64_t Nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int RunStage(const Stage& stage, const Box& pixels, const Operands& operands, const Team& team) {
  const Cost cost = stage.CostOf(pixels);
  const auto slots = static_cast<int>(
      std::clamp<double>(cost.cycles / tuning::kMinCyclesPerThread[HostFamily()], 1, team.slots));
  const Tasks tasks(pixels, stage.blocks(), cost, slots);
  RunTasks(team.executor, slots, tasks.size(), [&](int slot, int64_t task) {
    const auto on_task = team.profiler.on_task;
    const int64_t begin = on_task != nullptr ? Nanoseconds() : 0;
    stage.Compute(tasks[task], operands, team.scratch + slot * stage.scratch_layout().bytes());
    if (on_task != nullptr) on_task(team.profiler.context, {task, slot, begin, Nanoseconds()});
  });
  return static_cast<int>(std::min<int64_t>(slots, tasks.size()));
}

}  // namespace padless::internal
