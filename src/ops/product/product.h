// The operators whose weights are another tensor. They find those in Operands::weights, packed as
// OperatorStage::computed_weights says.
#ifndef PADLESS_SRC_OPS_PRODUCT_PRODUCT_H_
#define PADLESS_SRC_OPS_PRODUCT_PRODUCT_H_

#include "padless/conv.h"
#include "src/ops/operator_stage.h"
#include "src/runtime/machine.h"

namespace padless::internal {

// [batch..., rows, depth] times [batch..., depth, columns], which gives `output_shape`. The input
// and the weights have a stride of 0 on an axis of the batch that they lack.
StagePointer MakeProductStage(const Machine& machine, const Shape& output_shape, int64_t depth);

// A float convolution without a bias, whose weights have this shape in the layout kOHWI. They are
// a matrix for each group, with a column for each of its outputs; or one depthwise matrix.
Result<StagePointer> MakeComputedConvStage(const Machine& machine, const Shape& input_shape,
                                           const Shape& weights_shape, const ConvOptions& options,
                                           bool transposed);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_PRODUCT_PRODUCT_H_
