// Computing on 8-bit tensors themselves, where a model has floats between them.
#include <cmath>
#include <map>

#include "src/base/limits.h"
#include "src/graph/passes/passes.h"
#include "src/ops/element_types.h"
#include "src/ops/pool/pool_options.h"
#include "src/ops/quantization.h"
#include "src/ops/resize/resize.h"

namespace padless::internal {
namespace {

using kernels::Function;

class Quantizer {
 public:
  Quantizer(NodeWriter& w, const Quantization& to) : w_(w), to_(to) {}

  Result<NodeId> Quantize(NodeId x, int depth = 0) {
    if (const auto known = results_.find(x); known != results_.end()) return known->second;
    PADLESS_ASSIGN_OR_RETURN(results_[x], QuantizeAnew(x, depth));
    return results_[x];
  }

 private:
  // A longer line of moves is left in float, which bounds the recursion.
  static constexpr int kMaxMoves = 16;

  const Node& NodeOf(NodeId id) const { return w_[id]; }
  const Quantization& QuantizationOf(NodeId dequantized) const {
    return NodeOf(dequantized).As<ElementwiseNode>()->bytes[0];
  }

  Result<NodeId> QuantizeAnew(NodeId x, int depth) {
    if (NodeOf(x).Is(Function::kDequantize) && IsSame(QuantizationOf(x), to_))
      return NodeOf(x).inputs[0];
    if (depth < kMaxMoves && OnlyPicksElements(NodeOf(x)) && ComesFromBytes(x)) {
      return MoveBytes(x, depth);
    }
    if (IsAverageOfBytes(NodeOf(x))) return AverageBytes(x);
    if (IsLinearResizeOfBytes(NodeOf(x))) return InterpolateBytes(x);
    const bool is_clamped = NodeOf(x).IsClamp();
    const NodeId unclamped = is_clamped ? NodeOf(x).inputs[0] : x;
    if (std::optional<ElementwiseNode> fused = OnBytes(NodeOf(unclamped))) {
      if (is_clamped) fused->curve = NodeOf(x).As<ElementwiseNode>()->curve;
      const std::vector<NodeId>& operands = NodeOf(unclamped).inputs;
      return Add(x, *fused, {NodeOf(operands[0]).inputs[0], NodeOf(operands[1]).inputs[0]});
    }
    const ElementwiseNode quantize = {.function = Function::kQuantize, .result = to_};
    return w_.Add({quantize, {x}, {}, to_.type, NodeOf(x).rank});
  }

  // Quantizing keeps the order of values, so it may come before any of these.
  static bool OnlyPicksElements(const Node& node) {
    if (const auto* const pool = node.OptionsAs<PoolOptions>()) return pool->kind == PoolKind::kMax;
    if (const auto* const resize = node.OptionsAs<ResizeOptions>()) {
      return resize->mode == ResizeMode::kNearest;
    }
    if (const auto* const pad = node.OptionsAs<PadOptions>()) {
      return pad->value == 0 && pad->value_bytes.empty();
    }
    return node.As<TransposeNode>() != nullptr || node.As<ReshapeNode>() != nullptr ||
           node.As<SliceNode>() != nullptr || node.As<ConcatNode>() != nullptr ||
           node.As<EitherNode>() != nullptr;
  }

  // By way of first inputs, which is only a guess at what pays.
  bool ComesFromBytes(NodeId x) const {
    for (int moves = 0; moves < kMaxMoves; ++moves) {
      if (OnlyPicksElements(NodeOf(x)) || NodeOf(x).IsClamp()) x = NodeOf(x).inputs[0];
    }
    const auto* const conv = NodeOf(x).As<ConvNode>();
    return NodeOf(x).Is(Function::kDequantize) ||
           (conv != nullptr && conv->problem->quantization) || IsAverageOfBytes(NodeOf(x)) ||
           IsLinearResizeOfBytes(NodeOf(x));
  }

  // For a mean that a global pool can take: the order that makes its axes the spatial ones.
  static std::optional<AxisOrder> OrderForPool(const Node& node) {
    const auto* const reduce = node.As<ReduceNode>();
    if (reduce == nullptr || reduce->statistic != Statistic::kMean ||
        node.rank > kMaxSpatialRank + 2 ||
        std::ranges::count(reduce->axes, true) + 2 != node.rank) {
      return std::nullopt;
    }
    AxisOrder order = kSameOrder;
    for (int axis = 0, spatial = 1, kept = 0; axis < node.rank; ++axis) {
      order[reduce->axes[axis] ? spatial++ : kept++ * (node.rank - 1)] = axis;
    }
    return order;
  }

  NodeId BeforeTransposing(NodeId x) const {
    return NodeOf(x).As<TransposeNode>() != nullptr ? NodeOf(x).inputs[0] : x;
  }

  bool IsAverageOfBytes(const Node& node) const {
    const auto* const pool = node.OptionsAs<PoolOptions>();
    if (pool != nullptr ? pool->kind != PoolKind::kAverage : !OrderForPool(node)) return false;
    const NodeId input = BeforeTransposing(node.inputs[0]);
    return NodeOf(input).Is(Function::kDequantize) && QuantizationOf(input).type == to_.type &&
           QuantizationOf(input).scale <= kMaxPoolScale;
  }

  Result<NodeId> AverageBytes(NodeId average) {
    PoolOptions pool = {
        .kind = PoolKind::kAverage, .global = true, .max_isa = w_.machine().kernels->isa};
    if (const auto* const own = NodeOf(average).OptionsAs<PoolOptions>()) pool = *own;
    const AxisOrder order = OrderForPool(NodeOf(average)).value_or(kSameOrder);
    const NodeId input = NodeOf(average).inputs[0];
    const Quantization from = QuantizationOf(BeforeTransposing(input));
    pool.zero_point = from.zero_point;
    pool.quantization = {from.scale, to_.scale, to_.zero_point};
    PADLESS_ASSIGN_OR_RETURN(NodeId bytes, Quantizer(w_, from).Quantize(input));
    const bool turns = order != kSameOrder;
    PADLESS_ASSIGN_OR_RETURN(
        bytes, w_.AddOperator(MakePool, pool, turns ? w_.Transpose(bytes, order) : bytes));
    return turns ? w_.Transpose(bytes, Inverse(order)) : bytes;
  }

  bool IsLinearResizeOfBytes(const Node& node) const {
    const auto* const resize = node.OptionsAs<ResizeOptions>();
    return resize != nullptr && resize->mode == ResizeMode::kLinear &&
           NodeOf(BeforeTransposing(node.inputs[0])).Is(Function::kDequantize);
  }

  Result<NodeId> InterpolateBytes(NodeId resize) {
    const NodeId input = NodeOf(resize).inputs[0];
    const Quantization from = QuantizationOf(BeforeTransposing(input));
    PADLESS_ASSIGN_OR_RETURN(const NodeId bytes, Quantizer(w_, from).Quantize(input));
    PADLESS_ASSIGN_OR_RETURN(
        const Operator op, MakeByteResize(*NodeOf(resize).OptionsAs<ResizeOptions>(), {from, to_}));
    return Add(resize, OperatorNode{op}, {bytes});
  }

  Result<NodeId> MoveBytes(NodeId move, int depth) {
    std::vector<NodeId> inputs = NodeOf(move).inputs;
    for (NodeId& input : inputs) {
      PADLESS_ASSIGN_OR_RETURN(input, Quantize(input, depth + 1));
    }
    const Node& node = NodeOf(move);
    if (const auto* const pool = node.OptionsAs<PoolOptions>()) {
      return w_.AddOperator(MakePool, *pool, inputs[0]);
    }
    if (const auto* const resize = node.OptionsAs<ResizeOptions>()) {
      return w_.AddOperator(MakeResize, *resize, inputs[0], node.sizes);
    }
    if (node.OptionsAs<PadOptions>() == nullptr) return Add(move, node.what, inputs);
    PadOptions pad = *node.OptionsAs<PadOptions>();
    pad.value = to_.zero_point;
    return w_.AddOperator(MakePad, pad, inputs[0]);
  }

  // The sum or the product of two dequantized tensors, as one function.
  std::optional<ElementwiseNode> OnBytes(const Node& node) const {
    const bool adds = node.Is(Function::kAdd);
    if (!adds && !node.Is(Function::kMultiply)) return std::nullopt;
    ElementwiseNode fused = {.function = adds ? Function::kAddBytes : Function::kMultiplyBytes,
                             .result = to_};
    for (size_t i = 0; i < fused.bytes.size(); ++i) {
      if (!NodeOf(node.inputs[i]).Is(Function::kDequantize)) return std::nullopt;
      fused.bytes[i] = QuantizationOf(node.inputs[i]);
    }
    // Beyond this, the rounding of its terms could come to more than a step.
    constexpr double kMaxFactor = 4096;
    const double first = fused.bytes[0].scale;
    const double second = fused.bytes[1].scale;
    if ((adds ? std::max(first, second) : first * second) > kMaxFactor * to_.scale) {
      return std::nullopt;
    }
    return fused;
  }

  NodeId Add(NodeId like, Node::Kind what, std::vector<NodeId> inputs) {
    return w_.Add(
        {std::move(what), std::move(inputs), NodeOf(like).sizes, to_.type, NodeOf(like).rank});
  }

  NodeWriter& w_;
  Quantization to_;
  std::map<NodeId, NodeId> results_;
};

}  // namespace

// A quantized model spells each operation as dequantizing, the float operation, and quantizing.
// Where it can, this adds that operation anew for the 8-bit tensors, and nobody then reads the
// floats.
Status ComputeOnBytes(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    if (!g[id].Is(Function::kQuantize)) return {};
    Quantizer quantizer(g, g[id].As<ElementwiseNode>()->result);
    // Where an 8-bit operator refuses these scales or this window, the floats stay.
    const Result<NodeId> bytes = quantizer.Quantize(g[id].inputs[0]);
    if (bytes.ok()) g.Replace(id, *bytes);
    return bytes.status().code() == StatusCode::kOutOfMemory ? bytes.status() : Status();
  });
}

}  // namespace padless::internal
