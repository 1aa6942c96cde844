// Winograd's algorithm, for a problem that its rows in the algorithm table support.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_H_

#include "src/ops/conv/spec.h"
#include "src/ops/operator_impl.h"

namespace padless::internal {

// `tile` is the side of the output tile, 2 or 4.
MadeOperator MakeWinogradConv(ConvProblem&& problem, int tile);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_H_
