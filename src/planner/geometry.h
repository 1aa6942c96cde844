// Sizes and pads: the planner's arithmetic, and turning a Window into one spec per axis.
#ifndef PADLESS_SRC_PLANNER_GEOMETRY_H_
#define PADLESS_SRC_PLANNER_GEOMETRY_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "padless/planner.h"
#include "src/base/errors.h"
#include "src/base/integers.h"

namespace padless::internal {

inline bool IsSame(PaddingKind kind) {
  return kind == PaddingKind::kSame || kind == PaddingKind::kSameLower;
}

// The coordinates from a window's first tap to its last.
inline Checked WindowExtent(int64_t kernel, int64_t dilation) {
  return (Checked(kernel) - 1) * dilation + 1;
}

// The padding, both ends together, that makes room for `outputs` windows.
inline int64_t TotalPadding(int64_t size, int64_t extent, int64_t stride, int64_t outputs) {
  return std::max<int64_t>(0, extent - (size - (outputs - 1) * stride));
}

// Checks the length of a per-axis list, as Window describes them.
template <class T>
Status CheckAxisList(std::string_view name, const std::vector<T>& list, size_t axes) {
  if (list.size() <= 1 || list.size() == axes) return {};
  return Invalid(name, " has ", list.size(), " entries; it needs none, one, or one for each of ",
                 axes, " axes");
}

template <class T>
T AxisEntry(const std::vector<T>& list, size_t axis, T fallback) {
  return list.empty() ? fallback : list[list.size() == 1 ? 0 : axis];
}

// Checks everything in a spec that does not depend on the input size.
Status CheckWindow(const AxisSpec& axis);

// One checked spec per entry of `kernel`, with the input sizes left at 0.
Result<std::vector<AxisSpec>> SplitWindow(std::span<const int64_t> kernel, const Window& window,
                                          bool ceil_mode);

// The geometry of the transposed convolution of `axis.input_size` samples, where `axis` describes
// the forward window. `output_size`, if given, overrides `output_padding`.
Result<AxisGeometry> MeasureTransposedAxis(const AxisSpec& axis, int64_t output_padding,
                                           std::optional<int64_t> output_size);

}  // namespace padless::internal

#endif  // PADLESS_SRC_PLANNER_GEOMETRY_H_
