// Making a convolution in two steps, so that a graph can fold other nodes into it in between.
#ifndef PADLESS_SRC_OPS_CONV_CONV_H_
#define PADLESS_SRC_OPS_CONV_CONV_H_

#include "padless/conv.h"
#include "src/ops/conv/spec.h"
#include "src/ops/operator_impl.h"

namespace padless::internal {

Status CheckPrecision(Precision precision);

// Checks the shape of the weights and the options that go with it. The problem has no filter yet.
Result<ConvProblem> CheckConv(const Machine& machine, const Weights& weights,
                              const ConvOptions& options, bool transposed);

// Checks all the arguments, and copies the weights.
Result<ConvProblem> ReadConv(const Machine& machine, const Weights& weights,
                             const ConstTensorView& bias, const ConvOptions& options,
                             bool transposed, WeightUse use = WeightUse::kCopy);

// Chooses the algorithm, and packs the weights.
MadeOperator PackConv(ConvProblem&& problem);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_CONV_H_
