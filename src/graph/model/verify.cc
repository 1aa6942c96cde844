// The rules that every graph keeps, from its recording to its last pass.
#include <algorithm>

#include "src/base/errors.h"
#include "src/graph/model/node.h"
#include "src/ops/elementwise/program.h"

namespace padless::internal {
namespace {

// The rule that the node breaks, or null. Its operands are known to come before it.
const char* BrokenRule(const GraphImpl& graph, const Node& node, bool is_read) {
  const auto all_inputs = [&](const auto& test) {
    return std::ranges::all_of(node.inputs, [&](NodeId input) { return test(graph.nodes[input]); });
  };
  const auto is_tensor = [&](const SizeOperand& size) {
    return size.node != kNoNode && !graph.nodes[size.node].IsSize();
  };
  if (!all_inputs([](const Node& input) { return !input.IsSize(); })) return "an input is a size";
  if (std::ranges::any_of(node.sizes, is_tensor)) return "a size is a tensor";
  if (node.IsSize()) return is_read ? "a size is read as a tensor" : nullptr;

  if (node.As<ReshapeNode>() || node.As<BroadcastNode>()) {
    if (std::ssize(node.sizes) != node.rank) return "it lacks a size for each axis";
  } else if (!node.As<OperatorNode>() &&  // Prepare checks what the user gave to Apply.
             !node.As<ComputedConvNode>() &&
             !all_inputs([&](const Node& input) { return input.rank == node.rank; })) {
    return "an input has another rank";
  }
  // A node that only gives a shape may follow one that has since changed its type.
  if (!is_read || node.As<StoredConv>() || node.As<OperatorNode>()) return nullptr;
  if (const auto* const what = node.As<ElementwiseNode>()) {
    const kernels::ElementwiseKernel& kernel = FindFunction(*graph.machine.kernels, what->function);
    const bool fits = std::ssize(node.inputs) == kernel.arity &&
                      ElementSize(node.type) == kernel.output_bytes &&
                      all_inputs([&](const Node& input) {
                        return ElementSize(input.type) == kernel.input_bytes;
                      });
    return fits ? nullptr : "its operands do not suit its function";
  }
  const DataType wanted =
      node.As<ConvNode>() ? node.As<ConvNode>()->problem->spec.types.input : node.type;
  return all_inputs([&](const Node& input) { return input.type == wanted; })
             ? nullptr
             : "an input has another type";
}

}  // namespace

Status Verify(const GraphImpl& graph) {
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    bool is_in_order = true;
    graph.nodes[id].ForEachOperand([&](NodeId from) { is_in_order &= from >= 0 && from < id; });
    if (!is_in_order) return Invalid("node ", id, ": an operand does not come before it");
  }
  const Uses uses = FindUses(graph);
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const char* const rule = BrokenRule(graph, graph.nodes[id], uses.readers[id] > 0);
    if (rule != nullptr) return Invalid("node ", id, ": ", rule);
  }
  return {};
}

}  // namespace padless::internal
