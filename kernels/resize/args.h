// Linear resizing.
#ifndef PADLESS_KERNELS_RESIZE_ARGS_H_
#define PADLESS_KERNELS_RESIZE_ARGS_H_

#include "kernels/common.h"

namespace padless::kernels {

struct ResizeKernels {};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_RESIZE_ARGS_H_
