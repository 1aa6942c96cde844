// The reference's geometry: it extends each axis sample by sample, and copies.
#ifndef PADLESS_TESTS_SUPPORT_PADDED_COPY_H_
#define PADLESS_TESTS_SUPPORT_PADDED_COPY_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "tests/support/problem.h"

namespace padless::testing {

inline constexpr int64_t kPadding = -1;
inline constexpr int64_t kOverhang = -2;

// For each place along an axis, the input index found there, or one of the two above.
using Line = std::vector<int64_t>;

Line Iota(int64_t begin, int64_t end);
Line Extend(const Line& samples, Pads pads, Border border);

struct WindowedAxis {
  Line line;  // Output o's tap t is at o * stride + t * dilation.
  int64_t outputs = 0;
  Pads pads;
};

// Empty where the planner must refuse.
std::optional<WindowedAxis> LayOutWindows(const AxisSpec& axis);

// The spec of one axis of a window, following the rule for per-axis lists.
AxisSpec AxisOf(const Window& window, size_t axis, int64_t size, int64_t kernel);

template <class T>
T EntryOf(const std::vector<T>& list, size_t axis, T fallback) {
  if (list.empty()) return fallback;
  return list.size() == 1 ? list[0] : list[axis];
}

// For each element of the outer product of `lines`, row-major, its row-major index in a tensor of
// `shape`; or kOverhang if any axis says so, or else kPadding.
Line Outer(const std::vector<Line>& lines, const Shape& shape);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_PADDED_COPY_H_
