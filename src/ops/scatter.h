// Running a plan's windows backwards, for the gradients of padding and of averages.
#ifndef PADLESS_SRC_OPS_SCATTER_H_
#define PADLESS_SRC_OPS_SCATTER_H_

#include <span>

#include "src/ops/gradient_stage.h"
#include "src/runtime/kernel_sets.h"

namespace padless::internal {

enum class Divisor { kDataTaps, kPaddedTaps };

// As GradientStage::AddTerms. `axes` are the forward pass's; dimensions past them are passed
// through. Each incoming gradient, over its window's divisor, goes to all that the window read.
void Scatter(const KernelSet& kernels, std::span<const AxisPlan> axes, const Operand& gradients,
             const Sums& sums, const Box& box, Divisor divisor);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_SCATTER_H_
