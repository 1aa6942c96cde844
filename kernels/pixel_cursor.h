// Walking the pixels of a pane.
#ifndef PADLESS_KERNELS_PIXEL_CURSOR_H_
#define PADLESS_KERNELS_PIXEL_CURSOR_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

PADLESS_INLINE void Advance(Offsets& at, const Offsets& step, int64_t times = 1) {
  at.input += step.input * times;
  at.output += step.output * times;
  at.residual += step.residual * times;
  at.position += step.position * times;
}

// Hands out a box's pixels one by one. A register tile takes the next few, whatever rows they are
// in, so a pane that is one pixel wide fills its tiles as well as any.
class PixelCursor {
 public:
  // With a list, Next takes the pixels from there.
  explicit PixelCursor(const PixelBox& box, const Offsets* list = nullptr)
      : box_(box),
        list_(list),
        at_(__builtin_bit_cast(Packed, box.first)),
        step_(__builtin_bit_cast(Packed, box.steps[0])),
        left_(list != nullptr ? 0 : box.counts[0]) {
    for (Packed& start : starts_) start = at_;
  }

  int64_t total() const {
    return box_.counts[0] * box_.counts[1] * box_.counts[2] * box_.counts[3];
  }

  [[gnu::noinline]] void NextAcrossLines(Offsets* pixels, int count) {
    Pin(count);  // Or GCC makes an unrolled copy for each count.
    if (list_ != nullptr) {
      for (int m = 0; m < count; ++m) pixels[m] = *list_++;
    } else {
      for (int m = 0; m < count; ++m) NextInLine(pixels[m], 1);
    }
  }

  // Takes up to `most` pixels that lie in one line, and returns how many.
  PADLESS_INLINE int64_t NextInLine(Offsets& first, int64_t most) {
    const int64_t count = most == 1 || most < left_ ? most : left_;
    __builtin_memcpy(&first, &at_, sizeof(first));
    at_ += step_ * count;
    left_ -= count;
    if (left_ == 0) StartNextLine();
    return count;
  }

  template <int kCount>
  PADLESS_INLINE void Next(Offsets (&pixels)[kCount]) {
    if (left_ <= kCount) return NextAcrossLines(pixels, kCount);
    left_ -= kCount;
    Packed at = at_;
    PADLESS_UNROLL
    for (int m = 0; m < kCount; ++m, at += step_) __builtin_memcpy(&pixels[m], &at, sizeof(at));
    at_ = at;
  }

 private:
  // All four offsets move in one addition.
  using Packed = int64_t __attribute__((vector_size(sizeof(Offsets))));

  PADLESS_INLINE void StartNextLine() {
    left_ = box_.counts[0];
    int level = 1;
    while (level + 1 < kBoxLevels && ++index_[level] == box_.counts[level]) index_[level++] = 0;
    at_ = starts_[level] + __builtin_bit_cast(Packed, box_.steps[level]);
    for (; level > 0; --level) starts_[level] = at_;
  }

  const PixelBox& box_;
  const Offsets* list_;
  Packed at_;
  Packed step_;
  int64_t left_;
  Packed starts_[kBoxLevels];  // Where the current iteration of each level began.
  int64_t index_[kBoxLevels] = {};
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_PIXEL_CURSOR_H_
