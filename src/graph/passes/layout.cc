// Cancelling the transpositions that an importer puts around each operator.
#include <algorithm>
#include <map>
#include <tuple>

#include "src/graph/passes/passes.h"

namespace padless::internal {
namespace {

AxisSet Renamed(const AxisSet& axes, const AxisOrder& order) {
  AxisSet renamed = {};
  for (int axis = 0; axis < kMaxRank; ++axis) renamed[order[axis]] = axes[axis];
  return renamed;
}

class TransposeSinker {
 public:
  explicit TransposeSinker(Rewriter& g) : g_(g) {}

  Status Visit(NodeId id) {
    const Node& node = g_[id];
    if (const auto* const transpose = node.As<TransposeNode>()) {
      const auto [source, order] = Unwrap(node.inputs[0]);
      AxisOrder both = transpose->order;
      for (int& axis : both) axis = order[axis];
      return ReplaceByTransposed(id, source, both);
    }
    if (const auto* const size = node.As<SizeOfNode>()) {
      const auto [source, order] = Unwrap(node.inputs[0]);
      if (source != node.inputs[0]) g_.Replace(id, g_.SizeOf(source, order[size->axis]).node);
      return {};
    }
    if (node.As<BroadcastNode>()) return SinkThroughBroadcast(id);
    if (node.As<ProductNode>()) return PutSoftmaxFirst(id);
    if (!WorksOnAnyOrder(node)) return {};
    const AxisOrder order = OrderFor(node);
    if (order == kSameOrder) return {};
    Node turned = node;
    for (NodeId& input : turned.inputs) {
      PADLESS_ASSIGN_OR_RETURN(input, InOrder(input, order));
    }
    PADLESS_ASSIGN_OR_RETURN(const NodeId sunk, AddWithAxesRenamed(std::move(turned), order));
    return ReplaceByTransposed(id, sunk, order);
  }

 private:
  // A value as a node and the transposition that follows it.
  std::pair<NodeId, AxisOrder> Unwrap(NodeId id) const {
    const auto* const transpose = g_[id].As<TransposeNode>();
    if (transpose == nullptr) return {id, kSameOrder};
    return {g_[id].inputs[0], transpose->order};
  }

  // A norm or a softmax has a faster way for the last axis, and does not give that up.
  static bool WorksOnAnyOrder(const Node& node) {
    if (node.As<NormNode>() || node.As<SoftmaxNode>()) return !node.GoesByRows();
    return node.As<ElementwiseNode>() || node.As<ConcatNode>() || node.As<ReduceNode>() ||
           node.As<SliceNode>() || node.As<EitherNode>() || node.OptionsAs<PadOptions>();
  }

  // Among equal inputs, the one that is best left as it is sets the order. That is the latest of
  // those that come from an operator, as a transposed one does too.
  AxisOrder OrderFor(const Node& node) const {
    if (node.As<ReduceNode>() || node.As<EitherNode>()) return Unwrap(node.inputs[0]).second;
    const auto merit = [&](NodeId input) {
      const auto [source, order] = Unwrap(input);
      const bool is_product = g_[source].As<ConvNode>() || g_[source].As<ProductNode>();
      return std::pair(order != kSameOrder || is_product, g_[source].call);
    };
    return Unwrap(std::ranges::max(node.inputs, {}, merit)).second;
  }

  // A node that gives `value` when it is transposed by `order`.
  Result<NodeId> InOrder(NodeId value, const AxisOrder& order) {
    const auto [source, own] = Unwrap(value);
    AxisOrder needed = kSameOrder;
    for (int axis = 0; axis < kMaxRank; ++axis) needed[order[axis]] = own[axis];
    return Transposed(source, needed);
  }

  // Each node is transposed at most once in each way. A constant is transposed here and now.
  Result<NodeId> Transposed(NodeId x, const AxisOrder& order) {
    if (order == kSameOrder) return x;
    const auto [entry, is_new] = transposed_.try_emplace({x, order});
    if (!is_new) return entry->second;
    if (!g_[x].As<ConstantNode>()) return entry->second = g_.Transpose(x, order);
    PADLESS_ASSIGN_OR_RETURN(
        ConstantNode copy, g_.shared().constants.Copy(g_.machine(), ViewOfConstant(g_[x]), order));
    return entry->second = g_.Add({std::move(copy), {}, {}, g_[x].type, g_[x].rank});
  }

  Status ReplaceByTransposed(NodeId id, NodeId x, const AxisOrder& order) {
    PADLESS_ASSIGN_OR_RETURN(const NodeId transposed, Transposed(x, order));
    g_.Replace(id, transposed);
    return {};
  }

  // What the node did along axis i, it now does along axis order[i].
  Result<NodeId> AddWithAxesRenamed(Node node, const AxisOrder& order) {
    if (const auto* const old = node.OptionsAs<PadOptions>()) {
      PadOptions pad = *old;
      for (int axis = 0; axis < node.rank; ++axis) {
        pad.pads[order[axis]] = old->pads[axis];
        pad.borders[order[axis]] = old->borders[axis];
      }
      return g_.AddOperator(MakePad, pad, node.inputs[0]);
    }
    if (const auto* const concat = node.As<ConcatNode>()) {
      node.what = ConcatNode{order[concat->axis]};
    } else if (const auto* const slice = node.As<SliceNode>()) {
      node.what = SliceNode{order[slice->axis], slice->step};
    } else if (const auto* const old = node.As<ReduceNode>()) {
      node.what = ReduceNode{old->statistic, Renamed(old->axes, order)};
    } else if (const auto* const norm = node.As<NormNode>()) {
      node.what = NormNode{Renamed(norm->axes, order), norm->epsilon};
    } else if (const auto* const softmax = node.As<SoftmaxNode>()) {
      node.what = SoftmaxNode{order[softmax->axis]};
    }
    return g_.Add(std::move(node));
  }

  // Channels-first attention ends in the values times the transposed softmax. That is the
  // transposition of the usual product, whose rows can go through a chain.
  Status PutSoftmaxFirst(NodeId id) {
    const AxisOrder swapped = LastTwoSwapped(g_[id].rank);
    const auto [softmax, order] = Unwrap(g_[id].inputs[1]);
    if (order != swapped || !g_[softmax].As<SoftmaxNode>()) return {};
    PADLESS_ASSIGN_OR_RETURN(const NodeId values, InOrder(g_[id].inputs[0], swapped));
    return ReplaceByTransposed(id, g_.AddLikeInput(ProductNode{}, {softmax, values}), swapped);
  }

  // The new axes stay in front.
  Status SinkThroughBroadcast(NodeId id) {
    const Node& node = g_[id];
    const auto [source, own] = Unwrap(node.inputs[0]);
    if (own == kSameOrder) return {};
    const int added = node.rank - g_[source].rank;
    AxisOrder order = kSameOrder;
    std::vector<SizeOperand> shape = node.sizes;
    for (int axis = added; axis < node.rank; ++axis) {
      order[axis] = added + own[axis - added];
      shape[order[axis]] = node.sizes[axis];
    }
    return ReplaceByTransposed(id, g_.Broadcast(source, std::move(shape)), order);
  }

  Rewriter& g_;
  std::map<std::pair<NodeId, AxisOrder>, NodeId> transposed_;
};

}  // namespace

// Most nodes can work on their axes in any order. Such a node reads what came before a
// transposition, and is transposed afterwards instead. So the transposition after one operator
// sinks until it meets the one before the next, and the two cancel. Only operators, reshapes,
// outputs and the statistics of rows stop it.
Status SinkTransposes(Rewriter& g) {
  TransposeSinker sinker(g);
  return g.ForEachNode([&](NodeId id) { return sinker.Visit(id); });
}

}  // namespace padless::internal
