// Running a plan's windows backwards, for the gradients of padding and of averages.
#ifndef PADLESS_SRC_OPS_SCATTER_H_
#define PADLESS_SRC_OPS_SCATTER_H_

#include <span>

#include "src/ops/panes.h"
#include "src/runtime/cpu.h"

namespace padless::internal {

// In both, the tensors are float, and `box` is a part of the call's output with all its dimensions.

void ZeroOutput(const Addressing& addressing, const Box& box);

enum class Divisor { kDataTaps, kPaddedTaps };

// `axes` are the forward pass's; dimensions past them are passed through. Adds each incoming
// gradient, over its window's divisor, to each element of `box` that the window read. An element
// receives its terms in an order that does not depend on the box.
void Scatter(const KernelTable& table, std::span<const AxisPlan> axes, const Addressing& addressing,
             const Box& box, Divisor divisor);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_SCATTER_H_
