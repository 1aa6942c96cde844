// The matrix tile on AMX and on AVX-512 BF16, which every CPU with AMX also has.
#include "kernels/isa/amx.h"
#include "kernels/matrix/units.h"

PADLESS_DECLARE_MATRIX_KERNELS(PADLESS_KERNEL_NAMESPACE)

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

struct Avx512Bf16 {
  using Sums = Lanes<float, kLanes>;

  PADLESS_INLINE static void CopyBytes(char* to, const char* from, int count) {
    const __mmask64 mask = UINT64_MAX >> (64 - count);
    _mm512_mask_storeu_epi8(to, mask, _mm512_maskz_loadu_epi8(mask, from));
  }

  PADLESS_INLINE static void RoundFloats(char* to, const char* from, int count) {
    const __mmask32 mask = UINT32_MAX >> (32 - count);
    const __m512 low = _mm512_maskz_loadu_ps(static_cast<__mmask16>(mask), from);
    const __m512 high = _mm512_maskz_loadu_ps(static_cast<__mmask16>(mask >> 16U),
                                              from + (count > kLanes ? kVectorBytes : 0));
    _mm512_mask_storeu_epi16(to, mask, __builtin_bit_cast(__m512i, _mm512_cvtne2ps_pbh(high, low)));
  }

  PADLESS_INLINE static Sums LoadSums(const char* from) { return _mm512_loadu_ps(from); }
  PADLESS_INLINE static void StoreSums(char* to, Sums sums) { _mm512_storeu_ps(to, sums); }

  PADLESS_INLINE static Sums AddPairs(Sums sums, const char* pair, const char* weights) {
    int32_t word = 0;
    __builtin_memcpy(&word, pair, sizeof(word));
    return _mm512_dpbf16_ps(sums, __builtin_bit_cast(__m512bh, _mm512_set1_epi32(word)),
                            __builtin_bit_cast(__m512bh, _mm512_loadu_si512(weights)));
  }
};

using Kernels = MatrixKernels<Amx, Avx512Bf16>;

}  // namespace

constinit const Rows<DirectKernel> kAmxKernels(Kernels::kAmx);
constinit const Rows<DirectKernel> kBfloatDotKernels(Kernels::kBfloatDot);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
