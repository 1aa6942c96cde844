// The direct algorithm's stage, for another algorithm to fall back on.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_H_

#include "src/ops/conv/conv_operator.h"
#include "src/ops/conv/direct/direct_filter.h"

namespace padless::internal {

StagePointer MakeDirectStage(const ConvOperator& op, const DirectFilter& filter,
                             Geometry&& geometry);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_H_
