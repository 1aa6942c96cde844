// Winograd's algorithm, for a problem that its row in the algorithm table supports.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_H_

#include "src/ops/conv/spec.h"
#include "src/ops/conv/winograd/tiling.h"
#include "src/ops/operator_impl.h"

namespace padless::internal {

// At least one axis has a transform.
MadeOperator MakeWinogradConv(const ConvProblem& problem, Tiling tiling);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_H_
