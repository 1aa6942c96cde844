#include "src/graph/rewrite.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/ops/conv/conv.h"

namespace padless::internal {
namespace {

using kernels::Function;

// Empty unless the node is a finite constant that varies along the last axis only.
std::vector<double> ChannelValues(const Node& node) {
  const auto* const constant = node.As<ConstantNode>();
  if (constant == nullptr) return {};
  const Tensor& elements = *constant->elements;
  if (!constant->shape.empty() && constant->shape.back() != elements.size()) return {};
  const std::span values(elements.data<float>(), elements.size());
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return {};
  return {values.begin(), values.end()};
}

// A concatenation that starts with all the parts of an earlier one takes that one as its first
// part. A dense block's growing concatenations then nest, and share one buffer.
void NestConcatenations(GraphImpl& graph) {
  std::map<std::pair<int, std::vector<NodeId>>, NodeId> earlier;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    Node& node = graph.nodes[id];
    if (node.As<ConcatNode>() == nullptr || graph.uses.readers[id] == 0) continue;
    std::pair key = {node.As<ConcatNode>()->axis, node.inputs};
    // In this order a prefix comes before all that extend it.
    const auto position = earlier.emplace(key, id).first;
    if (position == earlier.begin()) continue;
    const auto& [axis, prefix] = std::prev(position)->first;
    if (axis != key.first || prefix.size() >= node.inputs.size() ||
        !std::equal(prefix.begin(), prefix.end(), node.inputs.begin())) {
      continue;
    }
    node.inputs.erase(node.inputs.begin() + 1, node.inputs.begin() + std::ssize(prefix));
    node.inputs.front() = std::prev(position)->second;
  }
}

void ContractProducts(GraphImpl& graph) {
  for (Node& sum : graph.nodes) {
    for (int side = 0; side < 2 && sum.Is(Function::kAdd); ++side) {
      const Node& product = graph.nodes[sum.inputs[side]];
      if (!product.Is(Function::kMultiply) || graph.uses.readers[sum.inputs[side]] != 1) continue;
      sum.inputs = {product.inputs[0], product.inputs[1], sum.inputs[1 - side]};
      sum.what = ElementwiseNode{Function::kMultiplyAdd};
    }
  }
}

// Frees what only the rewriting needed, one node at a time, so that memory does not double.
Status Pack(GraphImpl& graph) {
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    Node& node = graph.nodes[id];
    if (auto* const constant = node.As<ConstantNode>(); constant && graph.uses.readers[id] == 0) {
      constant->elements = nullptr;
    }
    auto* const op = node.As<OperatorNode>();
    if (op == nullptr) continue;
    if (ConvProblem* const conv = node.UnpackedConv(); conv != nullptr && graph.uses.measured[id]) {
      const MadeOperator packed = PackConv(std::move(*conv));
      if (!packed.ok()) return AtNode(node.origin, node.call, packed.status());
      op->op = OperatorImpl::Publish(*packed);
    }
    op->source = {};
  }
  return {};
}

}  // namespace

std::optional<Affine> AsAffine(const std::vector<Node>& nodes, NodeId id) {
  const Node& node = nodes[id];
  const bool multiplies = node.Is(Function::kMultiply) || node.Is(Function::kDivide);
  if (!multiplies && !node.Is(Function::kAdd) && !node.Is(Function::kSubtract)) return std::nullopt;
  const int side = nodes[node.inputs[1]].As<ConstantNode>() != nullptr ? 1 : 0;
  std::vector<double> values = ChannelValues(nodes[node.inputs[side]]);
  if (values.empty()) return std::nullopt;
  const NodeId x = node.inputs[1 - side];
  const auto all = [count = values.size()](double value) { return std::vector(count, value); };
  if (node.Is(Function::kDivide)) {
    if (side == 0 || std::ranges::count(values, 0.0) > 0) return std::nullopt;
    for (double& value : values) value = 1 / value;
  }
  if (multiplies) return Affine{x, values, all(0)};
  if (node.Is(Function::kSubtract) && side == 0) return Affine{x, all(-1), values};
  if (node.Is(Function::kSubtract)) {
    for (double& value : values) value = -value;
  }
  return Affine{x, all(1), values};
}

Status FoldAndPack(GraphImpl& graph) {
  graph.uses = FindUses(graph);
  RecognizeCurves(graph);
  graph.uses = FindUses(graph);
  PADLESS_RETURN_IF_ERROR(FoldIntoOperators(graph));
  graph.uses = FindUses(graph);
  TabulateByteFunctions(graph);
  graph.uses = FindUses(graph);
  NestConcatenations(graph);
  ContractProducts(graph);
  graph.uses = FindUses(graph);
  return Pack(graph);
}

}  // namespace padless::internal
