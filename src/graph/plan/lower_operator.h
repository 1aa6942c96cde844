// Lowering a node that has a stage, together with the elementwise nodes that were fused with it.
#ifndef PADLESS_SRC_GRAPH_PLAN_LOWER_OPERATOR_H_
#define PADLESS_SRC_GRAPH_PLAN_LOWER_OPERATOR_H_

#include "src/graph/plan/step_writer.h"

namespace padless::internal {

// Adds the step of operator `id`, which ends with node `result`: itself, or the root of its
// epilogue. Returns where that node lies.
Placement LowerOperator(StepWriter& w, NodeId id, NodeId result);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_LOWER_OPERATOR_H_
