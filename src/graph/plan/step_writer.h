// A plan while its nodes are lowered: where each tensor lies so far, and the ways to add a step.
#ifndef PADLESS_SRC_GRAPH_PLAN_STEP_WRITER_H_
#define PADLESS_SRC_GRAPH_PLAN_STEP_WRITER_H_

#include <map>
#include <span>
#include <vector>

#include "src/graph/plan/fusion.h"
#include "src/graph/plan/homes.h"
#include "src/graph/plan/plan.h"

namespace padless::internal {

class StepWriter {
 public:
  // Gives the plan the buffers of its inputs and outputs.
  StepWriter(std::vector<Measured>& measures, const std::vector<Fusion>& groups,
             GraphPlanImpl& target);

  const Node& NodeOf(NodeId id) const { return graph.nodes[id]; }
  const Shape& ShapeOf(NodeId id) const { return measured[id].shape; }
  int InnerAxisOf(NodeId id) const { return InnerAxis(ShapeOf(id), places[id].strides); }
  const char* FunctionOf(NodeId id) const {
    return NameOf(*graph.machine.kernels, *NodeOf(id).As<ElementwiseNode>());
  }

  void AddStep(NodeId id, Step&& step);
  // Returns whether that took a step.
  bool CopyUnlessThere(NodeId id, const Placement& to, const char* reason);

  // The node with `axis` contiguous, by way of a copy if need be.
  Placement Contiguous(NodeId id, int axis);
  // The same, for a reader that may be larger.
  Placement Broadcast(NodeId id, int axis) { return Repeated(ShapeOf(id), Contiguous(id, axis)); }
  // Operators expect this stride also for a single channel.
  Placement WithChannelStride(NodeId id, Placement placement) const;
  Placement ChannelsLast(NodeId id) {
    return WithChannelStride(id, Contiguous(id, NodeOf(id).rank - 1));
  }

  // The program of `group`. Its arguments are added to the step, and its names to the step's text.
  // Node `in_output` is found in the step's output.
  Program Compile(std::span<const NodeId> group, int inner_axis, NodeId in_output, Step& step);

  const GraphImpl& graph;
  std::vector<Measured>& measured;
  const std::vector<Fusion>& fusions;
  GraphPlanImpl& plan;
  Homes homes;
  std::vector<Placement> places;  // By node.

 private:
  std::map<std::pair<NodeId, int>, Placement> copies_;  // By node and contiguous axis.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_STEP_WRITER_H_
