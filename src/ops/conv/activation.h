// From the public Activation to what the kernels take.
#ifndef PADLESS_SRC_OPS_CONV_ACTIVATION_H_
#define PADLESS_SRC_OPS_CONV_ACTIVATION_H_

#include "kernels/epilogue/args.h"
#include "padless/conv.h"

namespace padless::internal {

// Checks the activation.
Result<kernels::Curve> CurveOf(const Activation& activation);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_ACTIVATION_H_
