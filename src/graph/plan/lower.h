// Prepare's third step: from nodes to steps.
#ifndef PADLESS_SRC_GRAPH_PLAN_LOWER_H_
#define PADLESS_SRC_GRAPH_PLAN_LOWER_H_

#include <vector>

#include "src/graph/plan/fusion.h"
#include "src/graph/plan/plan.h"

namespace padless::internal {

// Fills in the plan's buffers and steps, which take the stages out of `measured`.
//
// A producer writes to its home if it can. Nothing else relies on that: wherever a tensor turns out
// not to lie as a node needs it, a copy is added.
void LowerToSteps(std::vector<Measured>& measured, const std::vector<Fusion>& fusions,
                  GraphPlanImpl& plan);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_LOWER_H_
