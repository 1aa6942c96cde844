// Patterns around products of two values.
#include <numeric>
#include <utility>

#include "tests/graph/draft.h"

namespace padless::testing::patterns {
namespace {

Id SwapLastAxes(Draft& d, Id x) {
  Insist(d.RankOf(x) >= 2);
  std::vector<int> order(d.RankOf(x));
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order[order.size() - 2]);
  return d.Transpose(x, order);
}

// A new input with the last axes of x, which broadcasts along some of them.
Id Mask(Draft& d, Id x) {
  std::vector<Shape> shapes(d.trials());
  for (auto axis = static_cast<int>(d.dice.Between(0, d.RankOf(x) - 1)); axis < d.RankOf(x);
       ++axis) {
    const bool is_full = !d.dice.OneIn(3);
    for (int trial = 0; trial < d.trials(); ++trial)
      shapes[trial].push_back(is_full ? d.ShapeOf(x, trial)[axis] : 1);
  }
  return d.NewInput(DataType::kFloat32, shapes);
}

// With as many tokens as x, or fewer; and perhaps with one index of the batch for all.
Id Keys(Draft& d, Id x) {
  x = d.Peer(x);
  if (d.dice.OneIn(3)) x = d.Slice(x, -2, 0, d.dice.Between(0, 9));
  return d.RankOf(x) > 2 && d.dice.OneIn(4) ? d.Slice(x, -3, 0, 1) : x;
}

Id Attend(Draft& d, Id queries) {
  Dice& dice = d.dice;
  const Id keys = Keys(d, queries);
  Id scores = d.BatchMatMul(queries, SwapLastAxes(d, keys));
  if (!dice.OneIn(3)) scores = d.Binary(BinaryOp::kMultiply, scores, d.Number(0.125F));
  if (dice.OneIn(2)) scores = d.Binary(BinaryOp::kAdd, scores, Mask(d, scores));
  Id shares = d.Softmax(scores, dice.OneIn(8) ? -2 : -1);
  if (dice.OneIn(6))
    shares = d.Binary(BinaryOp::kMultiply, shares, dice.OneIn(3) ? scores : Mask(d, shares));
  const Id values = d.Peer(keys, dice.OneIn(2) ? d.RankOf(keys) - 1 : -1);
  if (!dice.OneIn(4)) return d.BatchMatMul(shares, values);
  const Id columns = SwapLastAxes(d, values);
  return SwapLastAxes(d, d.BatchMatMul(columns, SwapLastAxes(d, shares)));
}

}  // namespace

Id ProductOfValues(Draft& d, Id x) {
  const Id other = Keys(d, x);
  const Id y = d.dice.OneIn(2) ? d.BatchMatMul(x, SwapLastAxes(d, other))
                               : d.BatchMatMul(SwapLastAxes(d, x), d.Peer(x, d.RankOf(x) - 1));
  return d.dice.OneIn(2) ? y : d.dice.Pick({Curve, Residual})(d, y);
}

// Over the last two axes; or over an image's pixels, with its channels split into heads.
Id Attention(Draft& d, Id x) {
  if (d.dice.OneIn(2)) return Attend(d, x);
  const int64_t channels = d.FixedSize(x, d.ChannelAxis(x));
  const int64_t heads = d.DrawDivisor(channels);
  const Id image = d.ForOperator(x);
  std::vector<Size> shape = {d.SizeOf(image, 0)};
  Size pixels = 1;
  for (int axis = 1; axis + 1 < d.RankOf(x); ++axis) {
    pixels = CombineSizes(BinaryOp::kMultiply, pixels, shape.emplace_back(d.SizeOf(image, axis)));
  }
  shape.emplace_back(channels);
  const Id split = d.Reshape(image, {shape[0], pixels, heads, channels / heads});
  const Id mixed = Attend(d, d.Transpose(split, {0, 2, 1, 3}));
  return d.FromOperator(d.Reshape(d.Transpose(mixed, {0, 2, 1, 3}), shape));
}

}  // namespace padless::testing::patterns
