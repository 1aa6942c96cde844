// The front end's nodes whose weights are values of the graph.
#include <algorithm>

#include "src/graph/hosting/front_end.h"
#include "src/graph/model/builder_impl.h"
#include "src/ops/conv/conv.h"

namespace padless::internal {
namespace {

// [groups, outputs, taps, inputs], counting the channels of one group. Where the groups do not
// divide the channels, a reshape fails.
NodeId WeightsByGroups(NodeWriter& w, NodeId weights, WeightLayout layout, SizeOperand groups) {
  const int rank = w[weights].rank;
  const std::vector<SizeOperand> shape = w.ShapeOf(weights);
  const auto share = [&](int axis) { return w.Combine(BinaryOp::kDivide, shape[axis], groups); };
  if (layout == WeightLayout::kOHWI)
    return w.Reshape(weights, {groups, share(0), w.Product(shape, 1, rank - 1), shape.back()});
  if (layout == WeightLayout::k1HWO) {
    const NodeId split =
        w.Reshape(weights, {w.Product(shape, 1, rank - 1), {1}, groups, share(rank - 1)});
    return w.Transpose(split, {2, 3, 0, 1, 4, 5});
  }
  const NodeId split = w.Reshape(weights, {groups, share(0), shape[1], w.Product(shape, 2, rank)});
  return w.Transpose(split, layout == WeightLayout::kOIHW ? AxisOrder{0, 1, 3, 2, 4, 5}
                                                          : AxisOrder{0, 2, 3, 1, 4, 5});
}

// Repeats each head of x, which is [..., heads, tokens, width], until there are so many.
GraphValue RepeatHeads(FrontEnd& b, GraphValue x, GraphSize heads) {
  const int axis = b.RankOf(x) - 3;
  std::vector<GraphSize> shape = b.ShapeOf(x);
  std::vector<GraphSize> copies(shape.size() + 1, 1);
  copies[axis + 1] = b.Over(heads, std::exchange(shape[axis], heads));
  return b.Reshape(b.Broadcast(b.InsertAxes(x, {axis + 1}), copies), shape);
}

}  // namespace

GraphValue FrontEnd::ConvolveByValue(GraphValue x, GraphValue weights, WeightLayout layout,
                                     const ConvOptions& options, bool transposed) {
  return BuilderImpl::Record(
      *this, transposed ? "ConvTranspose" : "Conv", [&](BuilderImpl& b) -> Result<NodeId> {
        PADLESS_ASSIGN_OR_RETURN(const NodeId input, b.ReadFloats(x));
        PADLESS_ASSIGN_OR_RETURN(const NodeId given, b.ReadFloats(weights));
        const int rank = b[input].rank;
        if (b[given].rank != rank)
          return Invalid("the weights have rank ", b[given].rank, "; the input has ", rank);
        // The options can be checked already, with weights that suit any.
        std::vector<int64_t> least(rank, 1);
        if (rank > 0) least.front() = std::max<int64_t>(options.groups, 1);
        const Weights stand_in({nullptr, DataType::kFloat32, least}, WeightLayout::kOHWI);
        PADLESS_RETURN_IF_ERROR(CheckConv(b.machine(), stand_in, options, transposed).status());

        const SizeOperand groups = {options.groups};
        const NodeId grouped = WeightsByGroups(b, given, layout, groups);
        const std::vector<SizeOperand> sides = b.ShapeOf(grouped);
        const NodeId rows = b.Reshape(grouped, {groups, sides[1], b.Product(sides, 2, 4)});
        const int first_tap =
            layout == WeightLayout::kOIHW || layout == WeightLayout::kIOHW ? 2 : 1;
        std::vector<SizeOperand> shape = {b.Product(sides, 0, 2)};
        for (int axis = 0; axis + 2 < rank; ++axis)
          shape.push_back(b.SizeOf(given, first_tap + axis));
        shape.push_back(sides[3]);
        return b.AddLikeInput(ComputedConvNode{options, transposed},
                              {input, b.Transpose(rows, LastTwoSwapped(3))}, std::move(shape));
      });
}

GraphValue FrontEnd::MultiplyValues(GraphValue a, GraphValue b) {
  const bool is_row = RankOf(a) == 1;
  const bool is_column = RankOf(b) == 1;
  if (is_row) a = InsertAxes(a, {0});
  if (is_column) b = InsertAxes(b, {1});
  GraphValue y = BatchMatMul(a, b);
  if (is_row) y = DropAxes(y, {RankOf(y) - 2});
  return is_column ? DropAxes(y, {RankOf(y) - 1}) : y;
}

// The scale goes onto the queries, which are fewer than the scores.
GraphValue FrontEnd::Attend(Attention attention) {
  return BuilderImpl::Record(*this, "Attention", [&](BuilderImpl& b) -> Result<NodeId> {
    auto& [queries, keys, values, groups_heads, scale, mask, masked_below] = attention;
    const int least_rank = groups_heads ? 3 : 2;
    if (std::min({RankOf(queries), RankOf(keys), RankOf(values)}) < least_rank)
      return Invalid("a rank is below ", least_rank, "; attention needs that many axes");
    if (groups_heads) {
      keys = RepeatHeads(*this, keys, SizeOf(queries, -3));
      values = RepeatHeads(*this, values, SizeOf(queries, -3));
    }
    if (scale.id == 0)
      scale = Divide(Scalar(1), Unary(UnaryOp::kSqrt, Number(SizeOf(queries, -1))));
    GraphValue scores = BatchMatMul(Multiply(queries, scale), SwapLastAxes(keys));
    if (mask.id != 0) scores = Add(scores, mask);
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(scores));
    const NodeId shares = b.AddLikeInput(SoftmaxNode{b[id].rank - 1, masked_below}, {id});
    return b.Read(BatchMatMul(b.HandleOf(shares), values));
  });
}

}  // namespace padless::internal
