#include "src/graph/passes/affine.h"

#include <algorithm>
#include <cmath>

namespace padless::internal {
namespace {

// Empty unless the node is a finite constant that varies along the last axis only.
std::vector<double> ChannelValues(const Node& node) {
  const auto* const constant = node.As<ConstantNode>();
  if (constant == nullptr) return {};
  const int64_t count = Volume(constant->shape);
  if (!constant->shape.empty() && constant->shape.back() != count) return {};
  const std::span values(static_cast<const float*>(constant->elements.get()), count);
  if (!AllFinite(values)) return {};
  return {values.begin(), values.end()};
}

}  // namespace

std::optional<Affine> AsAffine(const NodeWriter& nodes, NodeId id) {
  using kernels::Function;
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

}  // namespace padless::internal
