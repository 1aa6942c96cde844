// What lies at a coordinate of a padded axis. The border modes are defined here and nowhere else.
#ifndef PADLESS_SRC_PLANNER_BORDER_H_
#define PADLESS_SRC_PLANNER_BORDER_H_

#include <cstdint>
#include <limits>

#include "padless/planner.h"
#include "src/base/integers.h"

namespace padless::internal {

// An axis with its padding, as a function from coordinates to samples.
class PaddedAxis {
 public:
  static constexpr int64_t kConstant = -1;  // Declared padding that holds no sample.
  static constexpr int64_t kOverhang = -2;  // Beyond the declared padding.

  // From some coordinate on, the sample moves by `direction` for `remaining` more coordinates.
  struct Stretch {
    int64_t sample;  // Counted after upsampling; or kConstant or kOverhang.
    int64_t direction;
    int64_t remaining;
  };

  PaddedAxis(const AxisSpec& axis, Pads pads)
      : size_(axis.input_size * axis.upsample),
        last_(size_ + pads.hi - 1),
        upsample_(axis.upsample),
        // With one sample every repeating border is the edge, which needs only one stretch.
        border_(size_ == 1 && axis.border != Border::kConstant ? Border::kEdge : axis.border) {}

  Stretch StretchAt(int64_t coordinate) const {
    if (coordinate > last_) return {kOverhang, 0, std::numeric_limits<int64_t>::max()};
    if (Contains({0, size_}, coordinate)) return {coordinate, 1, size_ - 1 - coordinate};
    Stretch stretch = Outside(coordinate);
    stretch.remaining = std::min(stretch.remaining, (coordinate < 0 ? -1 : last_) - coordinate);
    return stretch;
  }

  // The input index at a coordinate, or kConstant or kOverhang.
  int64_t InputAt(int64_t coordinate) const {
    const int64_t sample = StretchAt(coordinate).sample;
    return sample < 0 || upsample_ == 1 ? sample : sample / upsample_;
  }

 private:
  Stretch Outside(int64_t coordinate) const {
    constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();
    if (border_ == Border::kConstant) return {kConstant, 0, kEndless};
    if (border_ == Border::kEdge) return {coordinate < 0 ? 0 : size_ - 1, 0, kEndless};
    // The rest are copies of the input laid end to end; reflected copies share their end samples.
    const int64_t period = border_ == Border::kReflect ? size_ - 1 : size_;
    const int64_t offset = FloorMod(coordinate, period);
    if (border_ == Border::kWrap || FloorDiv(coordinate, period) % 2 == 0) {
      return {offset, 1, size_ - 1 - offset};
    }
    return {size_ - 1 - offset, -1, size_ - 1 - offset};
  }

  int64_t size_;
  int64_t last_;
  int64_t upsample_;
  Border border_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_PLANNER_BORDER_H_
