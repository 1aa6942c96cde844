// Small simplifications of elementwise nodes.
#include <algorithm>
#include <cmath>

#include "src/graph/passes/affine.h"
#include "src/graph/passes/passes.h"

namespace padless::internal {

// Widening a 16-bit float and narrowing it again to the same type changes nothing.
Status DropRoundTrips(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const Node& node = g[id];
    if (IsHalfType(node.type) && node.Is(CastFunction(DataType::kFloat32, node.type)) &&
        g[node.inputs[0]].Is(CastFunction(node.type, DataType::kFloat32))) {
      g.Replace(id, g[node.inputs[0]].inputs[0]);
    }
    return {};
  });
}

// A batch norm that could not be folded multiplies twice by a constant for each channel.
Status MergeScales(Rewriter& g) {
  const auto scale_at = [&](NodeId id) {
    return g[id].Is(kernels::Function::kMultiply) ? AsAffine(g, id) : std::nullopt;
  };
  return g.ForEachNode([&](NodeId id) -> Status {
    const std::optional<Affine> outer = g.Readers(id) > 0 ? scale_at(id) : std::nullopt;
    const std::optional<Affine> inner =
        outer && g.Readers(outer->x) == 1 ? scale_at(outer->x) : std::nullopt;
    if (!inner || inner->scale.size() == 1 || inner->scale.size() != outer->scale.size()) return {};
    Shape shape = std::vector<int64_t>(g[id].rank, 1);
    shape[g[id].rank - 1] = std::ssize(inner->scale);
    PADLESS_ASSIGN_OR_RETURN(Tensor products, Tensor::Allocate(DataType::kFloat32, shape));
    for (size_t i = 0; i < inner->scale.size(); ++i) {
      const double product = inner->scale[i] * outer->scale[i];
      if (product != 0 && (std::abs(product) < 0x1p-126 || std::abs(product) > 0x1p127)) return {};
      products.data<float>()[i] = static_cast<float>(product);
    }
    const NodeId constant = g.Add(
        {g.shared().constants.Keep(std::move(products)), {}, {}, DataType::kFloat32, shape.size()});
    g.Replace(id, g.Apply(kernels::Function::kMultiply, {inner->x, constant}));
    return {};
  });
}

// A product that only one sum reads joins it, which saves a pass over the block and a rounding.
Status ContractProducts(Rewriter& g) {
  using kernels::Function;
  return g.ForEachNode([&](NodeId id) -> Status {
    for (int side = 0; side < 2 && g[id].Is(Function::kAdd) && g.Readers(id) > 0; ++side) {
      const NodeId product = g[id].inputs[side];
      if (!g[product].Is(Function::kMultiply) || g.Readers(product) != 1) continue;
      const std::vector<NodeId>& factors = g[product].inputs;
      g.Replace(id,
                g.Apply(Function::kMultiplyAdd, {factors[0], factors[1], g[id].inputs[1 - side]}));
    }
    return {};
  });
}

// So does a clamp of that sum, as after a batch norm. It changes no bits.
Status ContractClamps(Rewriter& g) {
  using kernels::Function;
  return g.ForEachNode([&](NodeId id) -> Status {
    if (!g[id].IsClamp() || g.Readers(id) == 0) return {};
    const NodeId sum = g[id].inputs[0];
    if (!g[sum].Is(Function::kMultiplyAdd) || g.Readers(sum) != 1) return {};
    g.Replace(id, g.Apply(Function::kClampedMultiplyAdd, g[sum].inputs,
                          g[id].As<ElementwiseNode>()->curve));
    return {};
  });
}

}  // namespace padless::internal
