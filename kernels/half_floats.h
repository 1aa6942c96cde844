// Between float32 and the two 16-bit float formats, on their bits.
//
// `Words` is uint32_t or a generic vector of it, with a 16-bit value in the low half of a lane, and
// `Reals` the same of float. Narrowing rounds to nearest even and keeps a NaN one. No float here is
// subnormal, so a mode that flushes those changes nothing.
#ifndef PADLESS_KERNELS_HALF_FLOATS_H_
#define PADLESS_KERNELS_HALF_FLOATS_H_

#include "kernels/common.h"

namespace padless::kernels {

inline constexpr uint32_t kMagnitudeBits = 0x7FFFFFFF;
inline constexpr uint32_t kInfinityBits = 0x7F800000;

// Drops the lowest kCount bits.
template <int kCount, class Words>
PADLESS_INLINE Words RoundOff(Words bits) {
  return (bits + ((1U << (kCount - 1)) - 1) + ((bits >> kCount) & 1U)) >> kCount;
}

struct Bfloat16Format {
  template <class Reals, class Words>
  PADLESS_INLINE static Reals Widen(Words half) {
    return __builtin_bit_cast(Reals, half << 16U);
  }

  template <class Words, class Reals>
  PADLESS_INLINE static Words Narrow(Reals x) {
    constexpr uint32_t kQuiet = 0x40;
    const auto bits = __builtin_bit_cast(Words, x);
    return (bits & kMagnitudeBits) > kInfinityBits ? (bits >> 16U) | kQuiet : RoundOff<16>(bits);
  }
};

struct Float16Format {
  static constexpr uint32_t kSign = 0x8000;
  static constexpr uint32_t kInfinity = 0x7C00;
  static constexpr uint32_t kNan = 0x7E00;
  static constexpr uint32_t kLeastNormal = 0x0400;
  static constexpr int kExtraBits = 13;  // That a float's fraction has.
  static constexpr uint32_t kExtraBias = (127U - 15U) << 23U;
  // From 0.5 up, floats are as far apart as float16's subnormals, which the fraction then counts.
  static constexpr uint32_t kOneHalf = 0x3F000000;

  template <class Reals, class Words>
  PADLESS_INLINE static Reals Widen(Words half) {
    const Words size = half & (kSign - 1);
    const Words normal = (size << kExtraBits) + kExtraBias;
    const Words subnormal =
        __builtin_bit_cast(Words, __builtin_bit_cast(Reals, size | kOneHalf) - 0.5F) &
        kMagnitudeBits;
    const Words finite = size < kLeastNormal ? subnormal : normal;
    return __builtin_bit_cast(
        Reals, (size < kInfinity ? finite : normal | kInfinityBits) | (half & kSign) << 16U);
  }

  template <class Words, class Reals>
  PADLESS_INLINE static Words Narrow(Reals x) {
    const auto bits = __builtin_bit_cast(Words, x);
    const Words size = bits & kMagnitudeBits;
    const Words subnormal =
        __builtin_bit_cast(Words, __builtin_bit_cast(Reals, size) + 0.5F) - kOneHalf;
    Words half = size < (kLeastNormal << kExtraBits) + kExtraBias
                     ? subnormal
                     : RoundOff<kExtraBits>(size - kExtraBias);
    half = half > kInfinity ? Words{} + kInfinity : half;
    return (size > kInfinityBits ? Words{} + kNan : half) | ((bits >> 16U) & kSign);
  }
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_HALF_FLOATS_H_
