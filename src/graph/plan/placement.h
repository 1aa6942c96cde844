// Where a tensor of a graph lies, and the arithmetic of views.
#ifndef PADLESS_SRC_GRAPH_PLAN_PLACEMENT_H_
#define PADLESS_SRC_GRAPH_PLAN_PLACEMENT_H_

#include <optional>

#include "src/exec/operands.h"
#include "src/graph/model/node.h"

namespace padless::internal {

inline constexpr int kNoBuffer = -1;

// The stride of an axis of size 1 means nothing.
struct Placement {
  int buffer = kNoBuffer;
  int64_t offset = 0;  // In bytes.
  Strides strides = {};
};

Shape Permuted(const Shape& shape, const AxisOrder& order);
Strides Permuted(const Strides& strides, const AxisOrder& order);
Placement Permuted(const Placement& placement, const AxisOrder& order);

// Row-major, but for `inner_axis`, which is contiguous; -1 stands for the last.
Strides DenseStrides(const Shape& shape, int64_t element_size, int inner_axis = -1);

// The axes by falling stride, those of size 1 first.
AxisOrder MemoryOrder(const Shape& shape, const Strides& strides);

// The last of those; -1 for rank 0.
inline int InnerAxis(const Shape& shape, const Strides& strides) {
  return shape.empty() ? -1 : MemoryOrder(shape, strides)[shape.size() - 1];
}

bool SamePlace(const Shape& shape, const Placement& a, const Placement& b);

// The same elements in row-major order under another shape, if strides can express that.
std::optional<Placement> Reshaped(const Placement& placement, const Shape& from, const Shape& to);

// With a stride of 0 on each axis of size 1, so that a larger reader finds the tensor repeated.
Placement Repeated(const Shape& shape, Placement placement);

// From index `first` of an axis on.
inline Placement Shifted(Placement placement, int axis, int64_t first) {
  placement.offset += first * placement.strides[axis];
  return placement;
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_PLACEMENT_H_
