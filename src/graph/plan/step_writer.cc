#include "src/graph/plan/step_writer.h"

#include <algorithm>

#include "src/ops/copy.h"

namespace padless::internal {

StepWriter::StepWriter(std::vector<Measured>& measures, const std::vector<Fusion>& groups,
                       GraphPlanImpl& target)
    : graph(*target.graph),
      measured(measures),
      fusions(groups),
      plan(target),
      homes(graph, measures, target.buffers),
      places(graph.nodes.size()) {
  for (const std::vector<NodeId>* edges : {&graph.inputs, &graph.outputs}) {
    for (const NodeId id : *edges) {
      plan.buffers.push_back({.bytes = Volume(ShapeOf(id)) * ElementSize(NodeOf(id).type)});
    }
  }
}

void StepWriter::AddStep(NodeId id, Step&& step) {
  step.node = id;
  step.shape = ShapeOf(id);
  plan.steps.push_back(std::move(step));
}

bool StepWriter::CopyUnlessThere(NodeId id, const Placement& to, const char* reason) {
  const Placement& from = places[id];
  if (Volume(ShapeOf(id)) == 0 || SamePlace(ShapeOf(id), from, to)) return false;
  const int64_t element_size = ElementSize(NodeOf(id).type);
  const CopyAxes axes(ShapeOf(id), from.strides, to.strides, element_size);
  AddStep(id, {.stage = std::make_unique<CopyStage>(graph.machine, element_size),
               .pixels = axes.box,
               .input = {from.buffer, from.offset, axes.input},
               .output = {to.buffer, to.offset, axes.output},
               .text = reason});
  return true;
}

Placement StepWriter::Contiguous(NodeId id, int axis) {
  if (homes.IsContiguous(id, places[id], axis)) return places[id];
  const auto [copy, is_new] = copies_.try_emplace({id, axis});
  if (is_new) {
    copy->second = homes.NewMemory(id, axis);
    CopyUnlessThere(id, copy->second, "copy to another layout");
  }
  return copy->second;
}

Placement StepWriter::WithChannelStride(NodeId id, Placement placement) const {
  placement.strides[NodeOf(id).rank - 1] = ElementSize(NodeOf(id).type);
  return placement;
}

Program StepWriter::Compile(std::span<const NodeId> group, int inner_axis, NodeId in_output,
                            Step& step) {
  std::vector<NodeId> arguments;
  std::vector<Program::Instruction> instructions;
  for (const NodeId id : group) {
    const ElementwiseNode& what = *NodeOf(id).As<ElementwiseNode>();
    Program::Instruction instruction = {
        &FindFunction(*graph.machine.kernels, what.function), what.curve, {}, ByteFunctionOf(what)};
    for (size_t k = 0; k < NodeOf(id).inputs.size(); ++k) {
      const NodeId input = NodeOf(id).inputs[k];
      if (const auto member = std::ranges::find(group, input); member != group.end()) {
        instruction.inputs[k] = {false, static_cast<int>(member - group.begin())};
        continue;
      }
      const auto index = static_cast<int>(std::ranges::find(arguments, input) - arguments.begin());
      instruction.inputs[k] = {true, index};
      if (index < std::ssize(arguments)) continue;
      arguments.push_back(input);
      step.arguments.push_back(input == in_output ? step.output : Broadcast(input, inner_axis));
    }
    step.text.append(instructions.empty() ? "" : ", ").append(FunctionOf(id));
    instructions.push_back(instruction);
  }
  return Program(std::move(instructions));
}

}  // namespace padless::internal
