// A softmax or a norm over the last axis of a float tensor, in one step.
#ifndef PADLESS_SRC_OPS_REDUCE_ROW_STAGE_H_
#define PADLESS_SRC_OPS_REDUCE_ROW_STAGE_H_

#include "src/ops/operator_stage.h"
#include "src/runtime/machine.h"

namespace padless::internal {

// The output of either stage may be its input.

// A row whose maximum is below `masked_below` gives zeros.
StagePointer MakeSoftmaxStage(const Machine& machine, const Shape& shape, float masked_below);
StagePointer MakeNormStage(const Machine& machine, const Shape& shape, float epsilon);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_REDUCE_ROW_STAGE_H_
