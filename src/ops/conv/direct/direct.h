// The direct algorithm's operator and stage, for other algorithms to use.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_H_

#include "src/ops/conv/conv_operator.h"
#include "src/ops/conv/direct/direct_filter.h"

namespace padless::internal {

MadeOperator MakeDirectConv(const kernels::DirectKernel& kernel, ConvProblem&& problem);

StagePointer MakeDirectStage(const ConvOperator& op, const DirectFilter& filter,
                             bool has_merged_taps, Geometry&& geometry);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_H_
