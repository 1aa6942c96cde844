// Included before each kernel source, this makes AVX-512 and VNNI code compile to AVX2 by way of
// SIMDe, so that any AVX2 machine can test it.
#ifndef PADLESS_TESTS_SIMDE_EMULATE_H_
#define PADLESS_TESTS_SIMDE_EMULATE_H_

#pragma GCC system_header

#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

// What makes xsimd offer its AVX-512 types.
#define __AVX512F__ 1
#define __AVX512CD__ 1
#define __AVX512BW__ 1
#define __AVX512DQ__ 1

#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32

// SIMDe 0.7.4 gets this alias wrong.
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

// What it lacks, lane by lane.
namespace {
namespace padless_emulated {

inline __m512i RoundToInts(__m512 x) {
  __v16si result;
  for (int i = 0; i < 16; ++i) result[i] = _mm_cvtss_si32(_mm_set_ss(x[i]));
  return (__m512i)result;
}

inline __m512 LoadMasked(__mmask16 mask, const void* from) {
  __m512 result = {};
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) result[i] = static_cast<const float*>(from)[i];
  }
  return result;
}

inline void StoreMasked(void* to, __mmask16 mask, __m512 x) {
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) static_cast<float*>(to)[i] = x[i];
  }
}

inline __m128i LoadMaskedBytes(__mmask16 mask, const void* from) {
  __v16qi result = {};
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) result[i] = static_cast<const char*>(from)[i];
  }
  return (__m128i)result;
}

inline void StoreMaskedBytes(void* to, __mmask16 mask, __m128i x) {
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) static_cast<char*>(to)[i] = ((__v16qi)x)[i];
  }
}

template <class To, class From, class Result, class Argument>
Result Convert(Argument x) {
  return (Result) __builtin_convertvector((From)x, To);
}

inline __m512i ShiftRight(__m512i x, __m512i counts) {
  return (__m512i)((__v16si)x >> (__v16si)counts);
}

inline __m256 Half(__m512 x, int which) {
  __m256 result;
  for (int i = 0; i < 8; ++i) result[i] = x[which * 8 + i];
  return result;
}

}  // namespace padless_emulated
}  // namespace

#undef _mm512_extractf32x8_ps
#define _mm512_extractf32x8_ps padless_emulated::Half
#define _mm512_cvtps_epi32 padless_emulated::RoundToInts
#define _mm512_maskz_loadu_ps padless_emulated::LoadMasked
#define _mm512_mask_storeu_ps padless_emulated::StoreMasked
#define _mm_maskz_loadu_epi8 padless_emulated::LoadMaskedBytes
#define _mm_mask_storeu_epi8 padless_emulated::StoreMaskedBytes
#define _mm512_srai_epi32(x, count) padless_emulated::ShiftRight(x, _mm512_set1_epi32(count))
#define _mm512_srav_epi32 padless_emulated::ShiftRight
#define _mm512_cvtepi32_ps padless_emulated::Convert<__v16sf, __v16si, __m512, __m512i>
#define _mm512_cvttps_epi32 padless_emulated::Convert<__v16si, __v16sf, __m512i, __m512>
#define _mm512_cvtepu8_epi32 padless_emulated::Convert<__v16si, __v16qu, __m512i, __m128i>
#define _mm512_cvtepu8_epi16 padless_emulated::Convert<__v32hi, __v32qu, __m512i, __m256i>
#define _mm512_cvtepi32_epi8 padless_emulated::Convert<__v16qi, __v16si, __m128i, __m512i>

#endif  // PADLESS_TESTS_SIMDE_EMULATE_H_
