// Small simplifications of elementwise nodes.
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

}  // namespace padless::internal
