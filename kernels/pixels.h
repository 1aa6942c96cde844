// Walking the pixels of a pane.
#ifndef PADLESS_KERNELS_PIXELS_H_
#define PADLESS_KERNELS_PIXELS_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

PADLESS_INLINE void Advance(Offsets& at, const Offsets& step, int64_t times = 1) {
  at.input += step.input * times;
  at.output += step.output * times;
  at.extra += step.extra * times;
  at.position += step.position * times;
}

// Hands out a box's pixels one by one. A register tile takes the next few, whatever rows they are
// in, so a pane that is one pixel wide fills its tiles as well as any.
class PixelCursor {
 public:
  explicit PixelCursor(const PixelBox& box) : box_(box), at_(box.first), left_(box.counts[0]) {}

  int64_t total() const {
    return box_.counts[0] * box_.counts[1] * box_.counts[2] * box_.counts[3];
  }

  PADLESS_INLINE Offsets Next() {
    const Offsets pixel = at_;
    Advance(at_, box_.steps[0]);
    if (--left_ == 0) StartNextLine();
    return pixel;
  }

 private:
  PADLESS_INLINE void StartNextLine() {
    left_ = box_.counts[0];
    for (int level = 1; level < kBoxLevels; ++level) {
      Advance(at_, box_.steps[level - 1], -box_.counts[level - 1]);
      Advance(at_, box_.steps[level]);
      if (++index_[level] < box_.counts[level]) return;
      index_[level] = 0;
    }
  }

  const PixelBox& box_;
  Offsets at_;
  int64_t left_;
  int64_t index_[kBoxLevels] = {};
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_PIXELS_H_
