// Prepare's second step: which nodes are computed together, so that no tensor lies between them.
#ifndef PADLESS_SRC_GRAPH_PLAN_FUSION_H_
#define PADLESS_SRC_GRAPH_PLAN_FUSION_H_

#include <vector>

#include "src/graph/plan/measure.h"

namespace padless::internal {

// A group is a set of elementwise nodes of one shape, whose values nothing else reads but for that
// of the last, its root. It becomes one program.
struct Fusion {
  // The node is computed as a part of another's step, and has no memory.
  bool absorbed = false;
  // Of a root: its group, in order, itself included.
  std::vector<NodeId> group;
  // Of a root: the operator whose result only this group reads, so that the group is its epilogue.
  NodeId host = kNoNode;
  // Of an operator: the root of the group that makes its input on the way in.
  NodeId prologue = kNoNode;
};

// By node.
std::vector<Fusion> FuseNodes(const GraphImpl& graph, const std::vector<Measured>& measured);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_FUSION_H_
