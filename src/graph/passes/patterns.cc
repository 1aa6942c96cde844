// Operators that exporters of channels-first models spell out between two reshapes. The shape in
// between is no view of a channels-last tensor, so as written they cost two copies more.
//
// Whether the reshapes mean what they seem to depends on sizes. So the plain nodes stay, as the
// other branch of an EitherNode, and Prepare decides.
#include <algorithm>

#include "src/graph/passes/passes.h"

namespace padless::internal {
namespace {

bool IsFilledWith(const Node& node, float value) {
  const auto* const constant = node.As<ConstantNode>();
  if (constant == nullptr) return false;
  const std::span values(static_cast<const float*>(constant->elements.get()),
                         Volume(constant->shape));
  return std::ranges::count(values, value) == std::ssize(values);
}

// Goes back past transpositions, and past multiplying by 1 and adding 0, which is how an instance
// norm without a scale and a shift arrives. Axis i of where the walk began is then axis order[i] of
// the node that it returns.
NodeId SkipNeutralNodes(const Rewriter& g, NodeId id, AxisOrder& order) {
  constexpr int kMaxSkipped = 8;
  for (int skipped = 0; skipped < kMaxSkipped; ++skipped, id = g[id].inputs[0]) {
    const Node& node = g[id];
    if (const auto* const transpose = node.As<TransposeNode>()) {
      for (int& axis : order) axis = transpose->order[axis];
    } else if (!(node.Is(kernels::Function::kMultiply) && IsFilledWith(g[node.inputs[1]], 1)) &&
               !(node.Is(kernels::Function::kAdd) && IsFilledWith(g[node.inputs[1]], 0))) {
      break;
    }
  }
  return id;
}

// The tensor that `opening` reshapes, if `closing` could restore its shape; else kNoNode.
NodeId EnclosedSource(const Rewriter& g, NodeId opening, NodeId closing) {
  if (!g[opening].As<ReshapeNode>()) return kNoNode;
  const NodeId x = g[opening].inputs[0];
  return g[x].rank >= 3 && g[x].rank == g[closing].rank ? x : kNoNode;
}

// Replaces the reshape `closing` by write(x with its channels last), wherever the pairs of sizes in
// `equal` agree and the reshape restores x's shape.
template <class Write>
void ReplaceWhereEqual(Rewriter& g, NodeId closing, NodeId x, std::vector<SizeOperand> equal,
                       const Write& write) {
  const NodeId plain = g.AddCopy(closing, g[closing].inputs);
  for (int axis = 0; axis < g[x].rank; ++axis) {
    equal.insert(equal.end(), {g.SizeOf(plain, axis), g.SizeOf(x, axis)});
  }
  const AxisOrder order = ChannelsLastOrder(g[x].rank);
  const NodeId meant = g.Transpose(write(g.Transpose(x, order)), Inverse(order));
  g.Replace(closing, g.AddLikeInput(EitherNode{}, {meant, plain}, std::move(equal)));
}

}  // namespace

// A group norm is a reshape to [batch, groups, rest], a norm over the rest, and a reshape back.
Status FindGroupNorms(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    if (!g[id].As<ReshapeNode>()) return {};
    const NodeId normalized = g[id].inputs[0];
    AxisOrder order = kSameOrder;
    const Node& node = g[SkipNeutralNodes(g, normalized, order)];
    const auto* const norm = node.As<NormNode>();
    if (norm == nullptr || node.rank != 3 || !norm->axes[order[2]] ||
        std::ranges::count(norm->axes, true) != 1) {
      return {};
    }
    const NodeId grouped = SkipNeutralNodes(g, node.inputs[0], order);
    const NodeId x = EnclosedSource(g, grouped, id);
    if (x == kNoNode || order != kSameOrder) return {};
    // If a neutral constant broadcast anything, the result could not have x's shape.
    ReplaceWhereEqual(g, id, x, {g.SizeOf(grouped, 0), g.SizeOf(x, 0)}, [&](NodeId input) {
      return WriteGroupNorm(g, input, g.SizeOf(grouped, 1), norm->epsilon);
    });
    return {};
  });
}

// A channel shuffle is a reshape to [batch, groups, rest, spatial...], a swap of the groups and the
// rest, and a reshape back. The spatial axes may have been joined in between.
Status FindShuffles(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    if (!g[id].As<ReshapeNode>()) return {};
    const Node& swap = g[g[id].inputs[0]];
    constexpr AxisOrder kSwapped = {0, 2, 1, 3, 4, 5};
    if (!swap.As<TransposeNode>() || swap.As<TransposeNode>()->order != kSwapped) return {};
    const NodeId grouped = swap.inputs[0];
    const NodeId x = EnclosedSource(g, grouped, id);
    if (x == kNoNode || swap.rank < 4) return {};
    const SizeOperand groups = g.SizeOf(grouped, 1);
    const SizeOperand channels = g.Combine(BinaryOp::kMultiply, groups, g.SizeOf(grouped, 2));
    ReplaceWhereEqual(g, id, x, {g.SizeOf(grouped, 0), g.SizeOf(x, 0), channels, g.SizeOf(x, 1)},
                      [&](NodeId input) { return WriteShuffle(g, input, groups); });
    return {};
  });
}

// By now the channels are last. Over any other axes, a norm or a softmax becomes its statistics and
// its arithmetic, whose vectors then go along the channels.
Status SpellOutStatistics(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    if (g[id].GoesByRows()) return {};
    if (const auto* const norm = g[id].As<NormNode>()) {
      g.Replace(id, WriteNorm(g, g[id].inputs[0], *norm));
    } else if (const auto* const softmax = g[id].As<SoftmaxNode>()) {
      g.Replace(id, WriteSoftmax(g, g[id].inputs[0], softmax->axis));
    }
    return {};
  });
}

}  // namespace padless::internal
