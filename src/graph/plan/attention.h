// Joining the steps of attention, so that its matrix of scores never exists whole.
#ifndef PADLESS_SRC_GRAPH_PLAN_ATTENTION_H_
#define PADLESS_SRC_GRAPH_PLAN_ATTENTION_H_

#include "src/graph/plan/plan.h"

namespace padless::internal {

// Wherever a product feeds only a softmax, and that only the rows of another product, the three
// become one chain. A scale or a mask is by now a part of the step before it.
void ChainAttention(GraphPlanImpl& plan);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_ATTENTION_H_
