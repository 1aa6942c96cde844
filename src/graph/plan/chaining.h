// Prepare's fourth step: neighbouring steps become a chain wherever that saves traffic.
#ifndef PADLESS_SRC_GRAPH_PLAN_CHAINING_H_
#define PADLESS_SRC_GRAPH_PLAN_CHAINING_H_

#include "src/graph/plan/plan.h"

namespace padless::internal {

// The buffers inside a chain are left to its links alone.
void ChainSteps(GraphPlanImpl& plan);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_CHAINING_H_
