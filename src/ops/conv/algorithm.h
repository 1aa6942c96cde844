// The choice of a convolution's algorithm, which is made once, with the operator.
#ifndef PADLESS_SRC_OPS_CONV_ALGORITHM_H_
#define PADLESS_SRC_OPS_CONV_ALGORITHM_H_

#include "src/ops/conv/conv_base.h"

namespace padless::internal {

// Makes the algorithm that the options ask for, or else the fastest for their size hint.
MadeOperator MakeChosenConv(const KernelTable& table, ConvSpec spec, Filter filter,
                            const ConvOptions& options);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_ALGORITHM_H_
