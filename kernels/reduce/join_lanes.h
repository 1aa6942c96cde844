// Reducing the lanes of several vectors at once, which takes fewer shuffles than one by one.
#ifndef PADLESS_KERNELS_REDUCE_JOIN_LANES_H_
#define PADLESS_KERNELS_REDUCE_JOIN_LANES_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

PADLESS_INLINE Ints LaneNumbers() {
  static constexpr int32_t kNumbers[kMaxLanes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
  return Load<Ints>(kNumbers);
}

// Lane i of the result is Kind::Join over the lanes of parts[i], for i below kCount. Every lane
// joins the same pairs, so it does not matter which outputs go together. With one row, all parts
// are that row's.
template <class Kind, int kRows, int kCount = kLanes>
PADLESS_INLINE Floats JoinLanes(const Floats* parts) {
  if constexpr (kCount == 1) {
    return parts[0];
  } else {
    constexpr int kHalf = kCount / 2;
    const Ints partners = LaneNumbers() ^ Splat(kHalf);
    const Floats a = JoinLanes<Kind, kRows, kHalf>(parts);
    if constexpr (kRows == 1) {
      return Kind::Join(a, Permute(a, partners));
    } else {
      const Floats b = JoinLanes<Kind, kRows, kHalf>(parts + kHalf);
      const Mask low = ToFloats(LaneNumbers() & Splat(kHalf)) == Splat(0.0F);
      return Kind::Join(Select(low, a, b), Permute(Select(low, b, a), partners));
    }
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_REDUCE_JOIN_LANES_H_
