// SSE2's part of simd.h.
#ifndef PADLESS_KERNELS_ISA_SSE2_H_
#define PADLESS_KERNELS_ISA_SSE2_H_

#include <xsimd/xsimd.hpp>

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
using Arch = xsimd::sse2;
}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/xsimd_vectors.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// One of the 16 is lost to the product of an unfused multiply-add.
inline constexpr int kRegisters = 15;
#define PADLESS_VECTOR_REGISTER "x"
#define PADLESS_FEW_TILES

PADLESS_INLINE Floats Fma(Floats a, Floats b, Floats c) { return a * b + c; }
PADLESS_INLINE Floats Max(Floats a, Floats b) { return _mm_max_ps(a, b); }
PADLESS_INLINE Floats Min(Floats a, Floats b) { return _mm_min_ps(a, b); }
PADLESS_INLINE Floats MarkNans(Floats marks, Floats x) { return _mm_cmpunord_ps(marks, x); }
PADLESS_INLINE Ints RoundToInts(Floats x) { return _mm_cvtps_epi32(x); }

// There are only unsigned multiplies, and no shift by lane; so both steps multiply the magnitude.
[[gnu::noinline]] inline Ints ScaleFixedPoint(Ints x, Ints multiplier, Ints shift) {
  const auto multiply = [](__m128i a, __m128i b, __m128i half) {
    const __m128i even = _mm_add_epi64(_mm_mul_epu32(a, b), half & _mm_set1_epi64x(UINT32_MAX));
    const __m128i odd = _mm_add_epi64(_mm_mul_epu32(_mm_srli_epi64(a, 32), _mm_srli_epi64(b, 32)),
                                      _mm_srli_epi64(half, 32));
    return _mm_srli_epi64(even, 31) | _mm_slli_epi64(_mm_srli_epi64(odd, 31), 32);
  };
  const Ints sign = x >> 31;
  const Ints half = Splat(1 << 30);
  // 2^(31 - shift), from a float. It is made negative so that 2^31 is in range.
  const Ints power = -Truncate(-__builtin_bit_cast(Floats, (Splat(127 + 31) - shift) << 23));
  const Ints size = multiply(multiply((x ^ sign) - sign, multiplier, half + sign), power, half);
  return (size ^ sign) - sign;
}

PADLESS_INLINE Ints WidenBytes(const void* from) {
  int32_t bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof(bytes));
  const __m128i zero = _mm_setzero_si128();
  return _mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(bytes), zero), zero);
}

PADLESS_INLINE void StoreLowBytes(void* to, Ints x) {
  const __m128i low = x & Splat(0xFF);
  const __m128i words = _mm_packs_epi32(low, low);
  const int32_t bytes = _mm_cvtsi128_si32(_mm_packus_epi16(words, words));
  __builtin_memcpy(to, &bytes, sizeof(bytes));
}

PADLESS_INLINE Shorts SaturateToShorts(Ints a, Ints b) { return _mm_packs_epi32(a, b); }
template <Order>
PADLESS_INLINE Bytes SaturateToBytes(Shorts a, Shorts b) {
  return _mm_packus_epi16(a, b);
}

template <class Byte>
PADLESS_INLINE Shorts WidenToShorts(const void* from, Byte /*tag*/) {
  const __m128i bytes = _mm_loadl_epi64(static_cast<const __m128i*>(from));
  if constexpr (std::is_signed_v<Byte>) return _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
  return _mm_unpacklo_epi8(bytes, _mm_setzero_si128());
}
template <int kHalf>
PADLESS_INLINE Shorts PairUp(Shorts a, Shorts b) {
  return kHalf == 0 ? xsimd::zip_lo(a, b) : xsimd::zip_hi(a, b);
}

PADLESS_INLINE Ints MultiplyPairs(Ints a, Ints b) { return _mm_madd_epi16(a, b); }

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/four_lanes.h"
#include "kernels/isa/x86_byte_dot.h"

#endif  // PADLESS_KERNELS_ISA_SSE2_H_
