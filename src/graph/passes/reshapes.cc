// The passes that save copies around reshapes and concatenations.
#include <algorithm>
#include <map>

#include "src/base/limits.h"
#include "src/graph/passes/passes.h"

namespace padless::internal {
namespace {

// `size`, once Prepare has checked the shape of a node that is no longer computed. Without that, a
// pass could turn a faulty graph into one that runs.
SizeOperand AfterChecking(Rewriter& g, NodeId skipped, SizeOperand size) {
  return {0, g.Add({AssertNode{""}, {skipped}, {{}, {}, size}})};
}

// Whether the convolution is a product over the last of three axes, as MatMul records one.
bool IsProductOfRows(const Node& node) {
  if (!node.As<ConvNode>() || node.rank != 3) return false;
  const ConvSpec& spec = node.As<ConvNode>()->problem->spec;
  const AxisSpec& axis = spec.axes[0];
  return !spec.transposed && axis.kernel == 1 && axis.stride == 1 && axis.upsample == 1 &&
         !HasPads(axis);
}

}  // namespace

// A reshape of a reshape starts from the first tensor. The shape in between is often no view of a
// channels-last tensor, and then need never exist.
Status MergeReshapes(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    if (!g[id].As<ReshapeNode>() || g[id].rank == 0) return {};
    const NodeId inner = g[id].inputs[0];
    if (!g[inner].As<ReshapeNode>() || g.Readers(id) == 0 || g.Readers(inner) != 1) return {};
    std::vector<SizeOperand> shape = g[id].sizes;
    shape[0] = AfterChecking(g, inner, shape[0]);
    g.Replace(id, g.Reshape(g[inner].inputs[0], std::move(shape)));
    return {};
  });
}

// Engines turn a product over the last axis into a reshape to rows, a matrix product and a reshape
// back. A product treats all rows alike, so the last reshape can come first instead. There it
// mostly changes nothing, and the product can fuse with the nodes on both sides.
Status MoveProductsPastReshapes(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const int rank = g[id].rank;
    if (!g[id].As<ReshapeNode>() || rank < 3 || rank > kMaxSpatialRank + 2) return {};
    const NodeId product = g[id].inputs[0];
    if (!IsProductOfRows(g[product]) || g.Readers(id) == 0 || g.Readers(product) != 1) return {};
    const ConvNode conv = *g[product].As<ConvNode>();
    const FilterShape& filter = conv.problem->filter;
    const NodeId rows = g[product].inputs[0];
    if (!g[rows].As<ReshapeNode>() || !g[id].sizes.back().Is(filter.outputs()) ||
        std::min(filter.inputs(), filter.outputs()) == 0) {
      return {};
    }
    const SizeOperand channels = {filter.inputs()};
    std::vector<SizeOperand> shape = g[id].sizes;
    shape.back() = g.Assert("the length of a row", g.SizeOf(rows, 2), channels, channels);
    const NodeId x = g.Reshape(g[rows].inputs[0], std::move(shape));
    Node moved = g[product];
    moved.what = WithSpatialRank(conv, rank - 2);
    moved.inputs = {x};
    moved.rank = rank;
    g.Replace(id, g.Add(std::move(moved)));
    // For those who measure the old product, any tensor of its shape will do.
    g.Replace(product,
              g.Broadcast(g.Scalar(0), {g.SizeOf(rows, 0), g.SizeOf(rows, 1), {filter.outputs()}}));
    return {};
  });
}

// A concatenation that starts with all the parts of an earlier one takes that one as its first
// part. A dense block's growing concatenations then nest, and share one buffer.
Status NestConcatenations(Rewriter& g) {
  std::map<std::pair<int, std::vector<NodeId>>, NodeId> earlier;
  return g.ForEachNode([&](NodeId id) -> Status {
    if (!g[id].As<ConcatNode>() || g.Readers(id) == 0) return {};
    const int axis = g[id].As<ConcatNode>()->axis;
    std::vector<NodeId> parts = g[id].inputs;
    // In this order a prefix comes before all that extend it.
    const auto [position, is_new] = earlier.emplace(std::pair(axis, parts), id);
    if (position == earlier.begin()) return {};
    const auto& [its_axis, prefix] = std::prev(position)->first;
    if (its_axis != axis || prefix.size() >= parts.size() ||
        !std::equal(prefix.begin(), prefix.end(), parts.begin())) {
      return {};
    }
    parts.erase(parts.begin() + 1, parts.begin() + std::ssize(prefix));
    parts.front() = std::prev(position)->second;
    const NodeId nested = g.AddCopy(id, std::move(parts));
    if (is_new) position->second = nested;
    g.Replace(id, nested);
    return {};
  });
}

}  // namespace padless::internal
