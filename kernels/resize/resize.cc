#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
constinit const ResizeKernels kResizeKernels = {};
}
