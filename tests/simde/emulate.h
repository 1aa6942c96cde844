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

#endif  // PADLESS_TESTS_SIMDE_EMULATE_H_
