#include "src/graph/plan/fusion.h"

#include <algorithm>

#include "src/ops/elementwise/stages.h"

namespace padless::internal {
namespace {

// In place of the root of the one group that reads a node.
constexpr NodeId kUnread = -1;
constexpr NodeId kReadElsewhere = -2;

void FindRuns(const GraphImpl& graph, const std::vector<Measured>& measured,
              std::vector<Fusion>& fusions) {
  std::vector<NodeId> read_by(graph.nodes.size(), kUnread);
  for (const NodeId output : graph.outputs) read_by[output] = kReadElsewhere;
  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    if (graph.uses.readers[id] == 0) continue;
    const Node& node = graph.nodes[id];
    NodeId root = read_by[id];
    // A smaller value is computed once, not again wherever it is broadcast.
    const bool may_join = root >= 0 && measured[id].shape == measured[root].shape;
    if (node.As<ElementwiseNode>() != nullptr) {
      fusions[id].absorbed = may_join && fusions[root].group.size() < Program::kMaxInstructions;
      if (!fusions[id].absorbed) root = id;
      fusions[root].group.push_back(id);
    } else {
      const StagePointer& stage = measured[id].stage;
      if (may_join && stage && fusions[root].host == kNoNode &&
          FusedStage::CanHost(*stage, graph.nodes[root].type)) {
        fusions[root].host = id;
        fusions[id].absorbed = true;
      }
      root = kReadElsewhere;
    }
    for (const NodeId input : node.inputs) {
      read_by[input] = read_by[input] == kUnread || read_by[input] == root ? root : kReadElsewhere;
    }
  }
  for (Fusion& fusion : fusions) std::reverse(fusion.group.begin(), fusion.group.end());
}

}  // namespace

std::vector<Fusion> FuseNodes(const GraphImpl& graph, const std::vector<Measured>& measured) {
  std::vector<Fusion> fusions(graph.nodes.size());
  FindRuns(graph, measured, fusions);
  for (size_t id = 0; id < fusions.size(); ++id) {
    const StagePointer& stage = measured[id].stage;
    if (graph.uses.readers[id] == 0 || !stage || !stage->IsPointwise()) continue;
    const NodeId input = graph.nodes[id].inputs[0];
    if (graph.nodes[input].type != DataType::kFloat32 || fusions[input].group.empty() ||
        fusions[input].host != kNoNode || graph.uses.readers[input] != 1 ||
        Volume(measured[input].shape) == 0) {
      continue;
    }
    fusions[id].prologue = input;
    fusions[input].absorbed = true;
  }
  return fusions;
}

}  // namespace padless::internal
