// The part of simd.h for AVX-512, with or without VNNI.
#ifndef PADLESS_KERNELS_ISA_AVX512_H_
#define PADLESS_KERNELS_ISA_AVX512_H_

// GCC 12 warns of the undefined vectors inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
using Arch = xsimd::avx512bw;
}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/xsimd_vectors.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

inline constexpr int kRegisters = 32;
#if !defined(SIMDE_VERSION)
#define PADLESS_VECTOR_REGISTER "v"
#endif

PADLESS_INLINE Floats Fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
PADLESS_INLINE Floats Max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
PADLESS_INLINE Floats Min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
PADLESS_INLINE Floats MarkNans(Floats marks, Floats x) {
  return _mm512_mask_mov_ps(marks, _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), x);
}
PADLESS_INLINE uint32_t ZeroLanes(Ints x) { return _mm512_cmpeq_epi32_mask(x, Splat(0)); }
PADLESS_INLINE Floats Permute(Floats x, Ints lanes) { return _mm512_permutexvar_ps(lanes, x); }
PADLESS_INLINE Ints RoundToInts(Floats x) { return _mm512_cvtps_epi32(x); }

PADLESS_INLINE Ints ScaleFixedPoint(Ints x, Ints multiplier, Ints shift) {
  const auto product = [](__m512i a, __m512i b) __attribute__((always_inline)) {
    return _mm512_add_epi64(_mm512_mul_epi32(a, b), _mm512_set1_epi64(1 << 30));
  };
  const __m512i odd = product(_mm512_srli_epi64(x, 32), _mm512_srli_epi64(multiplier, 32));
  const __m512i high = _mm512_mask_mov_epi32(_mm512_srli_epi64(product(x, multiplier), 31), 0xAAAA,
                                             _mm512_add_epi64(odd, odd));
  const __m512i half = _mm512_sllv_epi32(Splat(1), shift - Splat(1));
  const __m512i size = _mm512_srlv_epi32(_mm512_add_epi32(_mm512_abs_epi32(high), half), shift);
  return _mm512_mask_sub_epi32(size, _mm512_movepi32_mask(high), Splat(0), size);
}

PADLESS_INLINE __mmask16 FirstLanes(int count) { return static_cast<__mmask16>((1 << count) - 1); }
PADLESS_INLINE Floats LoadFirst(const void* from, int count) {
  return _mm512_maskz_loadu_ps(FirstLanes(count), from);
}
PADLESS_INLINE void StoreFirst(void* to, Floats x, int count) {
  _mm512_mask_storeu_ps(to, FirstLanes(count), x);
}

#define PADLESS_HAS_BYTE_MASKS
PADLESS_INLINE Ints WidenFirstBytes(const void* from, int count) {
  return _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(FirstLanes(count), from));
}
PADLESS_INLINE void StoreFirstBytes(void* to, const void* bytes, int count) {
  _mm_mask_storeu_epi8(to, FirstLanes(count), _mm_loadu_si128(static_cast<const __m128i*>(bytes)));
}

PADLESS_INLINE Ints WidenBytes(const void* from) {
  return _mm512_cvtepu8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(from)));
}
PADLESS_INLINE void StoreLowBytes(void* to, Ints x) {
  _mm_storeu_si128(static_cast<__m128i*>(to), _mm512_cvtepi32_epi8(x));
}

PADLESS_INLINE Shorts SaturateToShorts(Ints a, Ints b) { return _mm512_packs_epi32(a, b); }
template <Order kOrder>
PADLESS_INLINE Bytes SaturateToBytes(Shorts a, Shorts b) {
  const __m512i order =
      kOrder == Order::kPairs
          ? _mm512_setr_epi32(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15)
          : _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm512_permutexvar_epi32(order, _mm512_packus_epi16(a, b));
}

template <class Byte>
PADLESS_INLINE Shorts WidenToShorts(const void* from, Byte /*tag*/) {
  const __m256i bytes = _mm256_loadu_si256(static_cast<const __m256i*>(from));
  return std::is_signed_v<Byte> ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes);
}
template <int kHalf>
PADLESS_INLINE Shorts PairUp(Shorts a, Shorts b) {
  return kHalf == 0 ? _mm512_unpacklo_epi16(a, b) : _mm512_unpackhi_epi16(a, b);
}

PADLESS_INLINE Bytes RepeatSixteen(const void* from) {
  return _mm512_broadcast_i32x4(_mm_loadu_si128(static_cast<const __m128i*>(from)));
}
PADLESS_INLINE Bytes ShuffleBytes(Bytes x, Bytes index) { return _mm512_shuffle_epi8(x, index); }
PADLESS_INLINE Bytes SelectByTopBit(Bytes x, Bytes set, Bytes clear) {
  return _mm512_mask_blend_epi8(_mm512_movepi8_mask(x), clear, set);
}

#if defined(PADLESS_HAS_VNNI)
PADLESS_INLINE Ints DotQuads(Ints x, Ints w, Ints sum) { return _mm512_dpbusd_epi32(sum, x, w); }
PADLESS_INLINE Ints DotPairs(Ints x, Ints w, Ints sum) { return _mm512_dpwssd_epi32(sum, x, w); }
#else
PADLESS_INLINE Ints MultiplyPairs(Ints a, Ints b) { return _mm512_madd_epi16(a, b); }
#endif

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/x86_byte_dot.h"
#include "kernels/isa/x86_look_up.h"

#endif  // PADLESS_KERNELS_ISA_AVX512_H_
