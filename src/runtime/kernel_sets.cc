#include "src/runtime/kernel_sets.h"

// Two instruction sets that differ only in dot products share all other kernels.
#define PADLESS_KERNELS_OF(isa, dot_isa)                                        \
  {&kernels::isa::kDirectKernels, &kernels::dot_isa::kByteDotKernels},          \
      {&kernels::isa::kSlidingKernels, &kernels::dot_isa::kByteSlidingKernels}, \
      kernels::isa::kWinogradKernels, kernels::isa::kByteWinogradKernels,       \
      kernels::isa::kPoolKernels, kernels::isa::kScatterKernels,                \
      kernels::isa::kElementwiseKernels, kernels::isa::kReduceKernels,          \
      kernels::isa::kResizeKernels, kernels::isa::kRowKernels, kernels::isa::kLayoutKernels

#if defined(PADLESS_KERNELS_X86)
PADLESS_DECLARE_KERNELS(sse2)
PADLESS_DECLARE_KERNELS(avx2)
PADLESS_DECLARE_KERNELS(avx_vnni)
PADLESS_DECLARE_KERNELS(avx512)
PADLESS_DECLARE_KERNELS(avx512_vnni)
#elif defined(PADLESS_KERNELS_NEON)
PADLESS_DECLARE_KERNELS(neon)
PADLESS_DECLARE_KERNELS(neon_dot)
#else
PADLESS_DECLARE_KERNELS(portable)
#endif

namespace padless::internal {
namespace {

constexpr std::array kSets = {
#if defined(PADLESS_KERNELS_X86)
    KernelSet{Isa::kSse2, nullptr, PADLESS_KERNELS_OF(sse2, sse2)},
    KernelSet{Isa::kAvx2, &CpuFeatures::avx2, PADLESS_KERNELS_OF(avx2, avx2)},
    KernelSet{Isa::kAvxVnni, &CpuFeatures::avx_vnni, PADLESS_KERNELS_OF(avx2, avx_vnni)},
    KernelSet{Isa::kAvx512, &CpuFeatures::avx512, PADLESS_KERNELS_OF(avx512, avx512)},
    KernelSet{Isa::kAvx512Vnni, &CpuFeatures::avx512_vnni, PADLESS_KERNELS_OF(avx512, avx512_vnni)},
#elif defined(PADLESS_KERNELS_NEON)
    KernelSet{Isa::kNeon, nullptr, PADLESS_KERNELS_OF(neon, neon)},
    KernelSet{Isa::kNeonDot, &CpuFeatures::neon_dot, PADLESS_KERNELS_OF(neon, neon_dot)},
#else
    KernelSet{Isa::kPortable, nullptr, PADLESS_KERNELS_OF(portable, portable)},
#endif
};

}  // namespace

std::span<const KernelSet> KernelSets() { return kSets; }

const KernelSet* SetBelow(const KernelSet& set) {
  const KernelSet* below = nullptr;
  for (const KernelSet* lower = kSets.data(); lower != &set; ++lower) {
    if (lower->IsSupported()) below = lower;
  }
  return below;
}

}  // namespace padless::internal
