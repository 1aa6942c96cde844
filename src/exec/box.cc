#include "src/exec/box.h"

#include <algorithm>

#include "src/base/check.h"

namespace padless::internal {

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

Box Box::With(Interval range) const {
  PADLESS_CHECK(rank < kMaxRank);
  Box box = *this;
  box.ranges[box.rank++] = range;
  return box;
}

Grid::Grid(const Box& whole, int64_t max_volume) : whole_(whole) {
  PADLESS_CHECK(whole.Volume() > 0 && max_volume > 0);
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

}  // namespace padless::internal
