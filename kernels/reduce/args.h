// Reductions over axes.
#ifndef PADLESS_KERNELS_REDUCE_ARGS_H_
#define PADLESS_KERNELS_REDUCE_ARGS_H_

#include "kernels/common.h"

namespace padless::kernels {

struct ReduceKernels {};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_REDUCE_ARGS_H_
