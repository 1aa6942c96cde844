#include "src/graph/plan/placement.h"

#include <algorithm>
#include <tuple>

namespace padless::internal {

Shape Permuted(const Shape& shape, const AxisOrder& order) {
  Shape permuted = shape;
  for (int axis = 0; axis < shape.size(); ++axis) permuted[axis] = shape[order[axis]];
  return permuted;
}

Strides Permuted(const Strides& strides, const AxisOrder& order) {
  Strides permuted;
  for (int axis = 0; axis < kMaxRank; ++axis) permuted[axis] = strides[order[axis]];
  return permuted;
}

Placement Permuted(const Placement& placement, const AxisOrder& order) {
  return {placement.buffer, placement.offset, Permuted(placement.strides, order)};
}

Strides DenseStrides(const Shape& shape, int64_t element_size, int inner_axis) {
  Strides strides = {};
  int64_t stride = element_size;
  const auto take = [&](int axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  };
  if (inner_axis >= 0) take(inner_axis);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (axis != inner_axis) take(axis);
  }
  return strides;
}

AxisOrder MemoryOrder(const Shape& shape, const Strides& strides) {
  AxisOrder order = kSameOrder;
  std::ranges::sort(order, {}, [&](int axis) {
    const bool beyond = axis >= shape.size();
    const bool moves = !beyond && shape[axis] > 1;
    return std::tuple(beyond, moves, moves ? -strides[axis] : 0, axis);
  });
  return order;
}

bool SamePlace(const Shape& shape, const Placement& a, const Placement& b) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.buffer == b.buffer && a.offset == b.offset;
}

Placement Repeated(const Shape& shape, Placement placement) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) placement.strides[axis] = 0;
  }
  return placement;
}

// From the last axis on, each new axis is cut from a stretch of old axes that continue each other.
std::optional<Placement> Reshaped(const Placement& placement, const Shape& from, const Shape& to) {
  Placement result = {placement.buffer, placement.offset};
  if (std::ranges::count(from, 0) > 0) return result;
  int next = from.size() - 1;  // The old axis that the stretch takes next.
  int64_t left = 1;            // What is not yet cut from the stretch.
  int64_t stride = 0;          // Of that.
  for (int axis = to.size() - 1; axis >= 0; --axis) {
    for (; left % to[axis] != 0; left *= from[next--]) {
      if (from[next] == 1) continue;
      if (left == 1) stride = placement.strides[next];
      if (placement.strides[next] != left * stride) return std::nullopt;
    }
    result.strides[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return result;
}

}  // namespace padless::internal
