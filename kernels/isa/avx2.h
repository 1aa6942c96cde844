// The part of simd.h for AVX2 with FMA, and for AVX-VNNI on top of it.
#ifndef PADLESS_KERNELS_ISA_AVX2_H_
#define PADLESS_KERNELS_ISA_AVX2_H_

#include <xsimd/xsimd.hpp>

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
using Arch = xsimd::fma3<xsimd::avx2>;
}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/xsimd_vectors.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

inline constexpr int kRegisters = 16;
#define PADLESS_VECTOR_REGISTER "x"

PADLESS_INLINE Floats Fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
PADLESS_INLINE Floats Max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
PADLESS_INLINE Floats Min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
PADLESS_INLINE Floats MarkNans(Floats marks, Floats x) {
  return _mm256_cmp_ps(marks, x, _CMP_UNORD_Q);
}
PADLESS_INLINE uint32_t ZeroLanes(Ints x) {
  return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(x, Splat(0))));
}
PADLESS_INLINE Floats Permute(Floats x, Ints lanes) { return _mm256_permutevar8x32_ps(x, lanes); }
PADLESS_INLINE Ints RoundToInts(Floats x) { return _mm256_cvtps_epi32(x); }

PADLESS_INLINE Ints ScaleFixedPoint(Ints x, Ints multiplier, Ints shift) {
  const auto product = [](__m256i a, __m256i b) __attribute__((always_inline)) {
    return _mm256_add_epi64(_mm256_mul_epi32(a, b), _mm256_set1_epi64x(1 << 30));
  };
  const __m256i odd = product(_mm256_srli_epi64(x, 32), _mm256_srli_epi64(multiplier, 32));
  const __m256i high = _mm256_blend_epi32(_mm256_srli_epi64(product(x, multiplier), 31),
                                          _mm256_add_epi64(odd, odd), 0xAA);
  const __m256i half = _mm256_sllv_epi32(Splat(1), shift - Splat(1));
  return _mm256_sign_epi32(_mm256_srlv_epi32(_mm256_add_epi32(_mm256_abs_epi32(high), half), shift),
                           high);
}

PADLESS_INLINE Floats LoadFirst(const void* from, int count) {
  const __m256i mask = _mm256_cmpgt_epi32(Splat(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  return _mm256_maskload_ps(static_cast<const float*>(from), mask);
}

// In pieces, because a masked store takes over ten cycles on AMD. `count` is below 8.
PADLESS_INLINE void StoreFirst(void* to, Floats x, int count) {
  auto* values = static_cast<float*>(to);
  __m128 part = _mm256_castps256_ps128(x);
  if ((count & 4) != 0) {
    _mm_storeu_ps(values, part);
    part = _mm256_extractf128_ps(x, 1);
    values += 4;
  }
  if ((count & 2) != 0) {
    __builtin_memcpy(values, &part, 2 * sizeof(float));
    part = _mm_movehl_ps(part, part);
    values += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(values, part);
}

PADLESS_INLINE Ints WidenBytes(const void* from) {
  return _mm256_cvtepu8_epi32(_mm_loadl_epi64(static_cast<const __m128i*>(from)));
}

PADLESS_INLINE void StoreLowBytes(void* to, Ints x) {
  const __m256i packed = _mm256_shuffle_epi8(x, Splat(0x0C080400));
  const int32_t halves[2] = {_mm_cvtsi128_si32(_mm256_castsi256_si128(packed)),
                             _mm_cvtsi128_si32(_mm256_extracti128_si256(packed, 1))};
  __builtin_memcpy(to, &halves[0], 4);
  __builtin_memcpy(static_cast<char*>(to) + 4, &halves[1], 4);
}

PADLESS_INLINE Shorts SaturateToShorts(Ints a, Ints b) { return _mm256_packs_epi32(a, b); }
template <Order kOrder>
PADLESS_INLINE Bytes SaturateToBytes(Shorts a, Shorts b) {
  const __m256i mixed = _mm256_packus_epi16(a, b);
  if constexpr (kOrder == Order::kPairs) return _mm256_permute4x64_epi64(mixed, 0xD8);
  return _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

template <class Byte>
PADLESS_INLINE Shorts WidenToShorts(const void* from, Byte /*tag*/) {
  const __m128i bytes = _mm_loadu_si128(static_cast<const __m128i*>(from));
  return std::is_signed_v<Byte> ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes);
}
template <int kHalf>
PADLESS_INLINE Shorts PairUp(Shorts a, Shorts b) {
  return kHalf == 0 ? _mm256_unpacklo_epi16(a, b) : _mm256_unpackhi_epi16(a, b);
}

PADLESS_INLINE Bytes RepeatSixteen(const void* from) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(from)));
}
PADLESS_INLINE Bytes ShuffleBytes(Bytes x, Bytes index) { return _mm256_shuffle_epi8(x, index); }
PADLESS_INLINE Bytes SelectByTopBit(Bytes x, Bytes set, Bytes clear) {
  return _mm256_blendv_epi8(clear, set, x);
}

#if defined(PADLESS_HAS_VNNI)
PADLESS_INLINE Ints DotQuads(Ints x, Ints w, Ints sum) {
  return _mm256_dpbusd_avx_epi32(sum, x, w);
}
PADLESS_INLINE Ints DotPairs(Ints x, Ints w, Ints sum) {
  return _mm256_dpwssd_avx_epi32(sum, x, w);
}
#else
PADLESS_INLINE Ints MultiplyPairs(Ints a, Ints b) { return _mm256_madd_epi16(a, b); }
#endif

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/x86_byte_dot.h"
#include "kernels/isa/x86_look_up.h"

#endif  // PADLESS_KERNELS_ISA_AVX2_H_
