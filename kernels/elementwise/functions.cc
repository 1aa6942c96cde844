#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
constexpr ElementwiseKernel kRows[1] = {};
constinit const Rows<ElementwiseKernel> kElementwiseKernels(kRows);
}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
