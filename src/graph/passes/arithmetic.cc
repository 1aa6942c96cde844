// Small simplifications of elementwise nodes.
#include <algorithm>
#include <cmath>

#include "src/graph/passes/affine.h"
#include "src/graph/passes/passes.h"
#include "src/ops/quantization.h"

namespace padless::internal {

// A sum or a mean of squares squares each term as it goes, so the squares need no tensor.
Status FindSumsOfSquares(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const auto* const reduce = g[id].As<ReduceNode>();
    if (reduce == nullptr || reduce->statistic > Statistic::kMean) return {};
    const NodeId squares = g[id].inputs[0];
    if (!g[squares].Is(kernels::Function::kMultiply) || g.Readers(squares) != 1) return {};
    const NodeId x = g[squares].inputs[0];
    if (x != g[squares].inputs[1]) return {};
    std::vector<SizeOperand> shape = g.ShapeOf(x);
    for (int axis = 0; axis < g[x].rank; ++axis) {
      if (reduce->axes[axis]) shape[axis] = {1};
    }
    const Statistic statistic =
        reduce->statistic == Statistic::kSum ? Statistic::kSquares : Statistic::kVariance;
    g.Replace(id, g.AddLikeInput(ReduceNode{statistic, reduce->axes},
                                 {x, g.Broadcast(g.Scalar(0), std::move(shape))}));
    return {};
  });
}

// Widening a 16-bit float and narrowing it again to the same type changes nothing. Nor does storing
// the result of a comparison as a byte, as hosts do, and reading it back.
Status DropRoundTrips(Rewriter& g) {
  using kernels::Function;
  return g.ForEachNode([&](NodeId id) -> Status {
    const Node& back = g[id];
    if (!back.As<ElementwiseNode>() || !g[back.inputs[0]].As<ElementwiseNode>()) return {};
    const Node& there = g[back.inputs[0]];
    const NodeId x = there.inputs[0];
    const bool is_half = IsHalfType(back.type) &&
                         back.Is(CastFunction(DataType::kFloat32, back.type)) &&
                         there.Is(CastFunction(back.type, DataType::kFloat32));
    const bool is_truth =
        back.Is(Function::kDequantize) && there.Is(Function::kQuantize) &&
        IsSame(back.As<ElementwiseNode>()->bytes[0], {DataType::kUint8}) &&
        IsSame(there.As<ElementwiseNode>()->result, {DataType::kUint8}) &&
        (g[x].Is(Function::kLess) || g[x].Is(Function::kLessOrEqual) || g[x].Is(Function::kEqual));
    if (is_half || is_truth) g.Replace(id, x);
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
