// The part of simd.h for AArch64's NEON, with or without the dot-product instructions.
#ifndef PADLESS_KERNELS_ISA_NEON_H_
#define PADLESS_KERNELS_ISA_NEON_H_

#include <xsimd/xsimd.hpp>

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
using Arch = xsimd::neon64;
}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/xsimd_vectors.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

inline constexpr int kRegisters = 32;
#define PADLESS_VECTOR_REGISTER "w"

PADLESS_INLINE Floats Fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

// A multiply can take a lane of a register for all lanes. Loading one lane needs no vector unit,
// but loading into all takes one from the multiplies. Compilers choose the latter, hence the asm.
#define PADLESS_HAS_WORD_OPERANDS
PADLESS_INLINE Floats Fma(float a, Floats b, Floats c) {
  float32x4_t sum = c;
  asm("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(static_cast<float32x4_t>(b)), "w"(a));
  return sum;
}

PADLESS_INLINE Floats Max(Floats a, Floats b) { return vmaxq_f32(a, b); }
PADLESS_INLINE Floats Min(Floats a, Floats b) { return vminq_f32(a, b); }
PADLESS_INLINE Floats MarkNans(Floats marks, Floats /*x*/) { return marks; }
PADLESS_INLINE uint32_t ZeroLanes(Ints x) {
  return vaddvq_u32(vandq_u32(vceqzq_s32(x), uint32x4_t{1, 2, 4, 8}));
}
#define PADLESS_HAS_PERMUTE
PADLESS_INLINE Floats Permute(Floats x, Ints lanes) {
  const int32x4_t bytes = vmlaq_n_s32(vdupq_n_s32(0x03020100), lanes, 0x04040404);
  return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(x), vreinterpretq_u8_s32(bytes)));
}
PADLESS_INLINE Ints RoundToInts(Floats x) { return vcvtnq_s32_f32(x); }

// The shift rounds ties up, so a negative value that is shifted at all first steps down.
PADLESS_INLINE Ints ScaleFixedPoint(Ints x, Ints multiplier, Ints shift) {
  const int32x4_t high = vqrdmulhq_s32(x, multiplier);
  const int32x4_t left = vnegq_s32(shift);
  return vrshlq_s32(vsraq_n_s32(high, vandq_s32(high, left), 31), left);
}

PADLESS_INLINE Ints WidenBytes(const void* from) {
  uint32_t bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof(bytes));
  const uint16x8_t words = vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(bytes)));
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(words)));
}

PADLESS_INLINE void StoreLowBytes(void* to, Ints x) {
  const int16x4_t words = vmovn_s32(x);
  const int32_t bytes =
      vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(words, words))), 0);
  __builtin_memcpy(to, &bytes, sizeof(bytes));
}

PADLESS_INLINE Shorts SaturateToShorts(Ints a, Ints b) { return vqmovn_high_s32(vqmovn_s32(a), b); }
template <Order>
PADLESS_INLINE Bytes SaturateToBytes(Shorts a, Shorts b) {
  return vqmovun_high_s16(vqmovun_s16(a), b);
}

template <class Byte>
PADLESS_INLINE Shorts WidenToShorts(const void* from, Byte /*tag*/) {
  if constexpr (std::is_signed_v<Byte>) return vmovl_s8(vld1_s8(static_cast<const int8_t*>(from)));
  return vreinterpretq_s16_u16(vmovl_u8(vld1_u8(static_cast<const uint8_t*>(from))));
}
inline constexpr bool kPairsInterleave = false;
template <int kHalf>
PADLESS_INLINE Shorts PairUp(Shorts a, Shorts b) {
  return kHalf == 0 ? vcombine_s16(vget_low_s16(a), vget_low_s16(b))
                    : vcombine_s16(vget_high_s16(a), vget_high_s16(b));
}
PADLESS_INLINE Ints AddPairProducts(Shorts x, Shorts w, Ints sum) {
  return vmlal_high_s16(vmlal_s16(sum, vget_low_s16(x), vget_low_s16(w)), x, w);
}

#define PADLESS_HAS_BYTE_TABLE
class ByteTable {
 public:
  PADLESS_INLINE explicit ByteTable(const char* entries) {
    for (int64_t i = 0; i < 4; ++i) {
      quarters_[i] = vld1q_u8_x4(reinterpret_cast<const uint8_t*>(entries) + 64 * i);
    }
  }

  // An index past a quarter leaves the result as it is.
  PADLESS_INLINE Bytes operator[](Bytes x) const {
    uint8x16_t result = vqtbl4q_u8(quarters_[0], x);
    PADLESS_UNROLL
    for (int i = 1; i < 4; ++i) {
      x -= Splat(uint8_t{64});
      result = vqtbx4q_u8(result, quarters_[i], x);
    }
    return result;
  }

 private:
  uint8x16x4_t quarters_[4];
};

struct ByteDot {
  using Sum = Ints;
  using Words = Ints;
#if defined(PADLESS_HAS_SDOT)
  static constexpr bool kSignedInputs = true;
  static constexpr int kDepth = 4;

  PADLESS_INLINE static Sum MultiplyAdd(Ints x, Ints w, Sum sum) {
    return vdotq_s32(sum, vreinterpretq_s8_s32(x), vreinterpretq_s8_s32(w));
  }
  PADLESS_INLINE static Sum MultiplyAdd(float x, Ints w, Sum sum) {
    int32x4_t total = sum;
    asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(total) : "w"(static_cast<int32x4_t>(w)), "w"(x));
    return total;
  }
#else
  static constexpr bool kSignedInputs = false;
  static constexpr int kDepth = 2;

  PADLESS_INLINE static Sum MultiplyAdd(Ints x, Ints w, Sum sum) {
    const int16x8_t pair = vreinterpretq_s16_s32(x);
    const int16x8_t weights = vreinterpretq_s16_s32(w);
    return vmlal_high_laneq_s16(vmlal_laneq_s16(sum, vget_low_s16(weights), pair, 0), weights, pair,
                                1);
  }
  PADLESS_INLINE static Sum MultiplyAdd(float x, Ints w, Sum sum) {
    return MultiplyAdd(vreinterpretq_s32_f32(vdupq_n_f32(x)), w, sum);
  }
#endif
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/four_lanes.h"

#endif  // PADLESS_KERNELS_ISA_NEON_H_
