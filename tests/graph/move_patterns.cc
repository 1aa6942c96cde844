// Patterns of nodes that only move elements, which a graph tries to make into views.
#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "tests/graph/draft.h"

namespace padless::testing::patterns {
namespace {

// Any axis, but mostly the channels.
int DrawJoiningAxis(Draft& d, Id x) {
  return d.dice.OneIn(3) ? (d.DrawAxis(x) + d.RankOf(x)) % d.RankOf(x) : d.ChannelAxis(x);
}

// Something made from x, of the same shape but perhaps on `axis`.
Id Branch(Draft& d, Id x, int axis) {
  const bool has_pixels = d.RankOf(x) >= 3 && d.RankOf(x) <= 5;
  if (has_pixels && d.dice.OneIn(2)) {
    const int channels = d.ChannelAxis(x);
    x = SameConv(d, x, axis == channels ? d.DrawChannels() : d.FixedSize(x, channels));
    if (d.dice.OneIn(2)) return x;
  }
  if (d.TypeOf(x) != DataType::kFloat32) return x;
  return d.dice.Pick({Curve, Curve, ScaleAndShift, Residual})(d, x);
}

template <class T>
void Permute(Dice& dice, std::vector<T>& list) {
  for (int64_t i = 1; i < std::ssize(list); ++i) std::swap(list[i], list[dice.Between(0, i)]);
}

std::vector<int> Identity(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<Size> DrawSizes(Draft& d, Id x) {
  std::vector<Size> sizes;
  sizes.reserve(d.RankOf(x));
  for (int axis = 0; axis < d.RankOf(x); ++axis) sizes.push_back(d.DrawSize(x, axis));
  return sizes;
}

Id Reshape(Draft& d, Id x, std::vector<Size> sizes) {
  if (!sizes.empty() && d.dice.OneIn(3)) sizes[d.dice.Between(0, std::ssize(sizes) - 1)] = -1;
  return d.Reshape(x, sizes);
}

// One axis becomes [outer, rest].
Id Unflatten(Draft& d, Id x, int axis, int64_t outer) {
  std::vector<Size> sizes = DrawSizes(d, x);
  sizes[axis] = CombineSizes(BinaryOp::kDivide, sizes[axis], outer);
  sizes.insert(sizes.begin() + axis, outer);
  return Reshape(d, x, sizes);
}

// An axis and the next become one.
Id Flatten(Draft& d, Id x, int axis) {
  Insist(axis + 1 < d.RankOf(x));
  std::vector<Size> sizes = DrawSizes(d, x);
  sizes[axis] = CombineSizes(BinaryOp::kMultiply, sizes[axis], sizes[axis + 1]);
  sizes.erase(sizes.begin() + axis + 1);
  return Reshape(d, x, sizes);
}

// What happens to a value before it is moved back.
Id Meanwhile(Draft& d, Id x) {
  if (d.TypeOf(x) != DataType::kFloat32 || d.dice.OneIn(4)) return x;
  return d.dice.Pick({Curve, Curve, ScaleAndShift, Residual, Statistic})(d, x);
}

}  // namespace

Id AnyTranspose(Draft& d, Id x) {
  if (d.dice.OneIn(3)) return d.dice.OneIn(2) ? d.ToChannelsFirst(x) : d.ToChannelsLast(x);
  std::vector<int> order = Identity(d.RankOf(x));
  Permute(d.dice, order);
  x = d.Transpose(x, order);
  if (d.dice.OneIn(2)) return x;
  std::vector<int> back(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) {
    back[order[axis]] = d.dice.OneIn(8) ? axis - d.RankOf(x) : axis;
  }
  return d.Transpose(Meanwhile(d, x), back);
}

Id AnyReshape(Draft& d, Id x) {
  Dice& dice = d.dice;
  std::vector<Size> sizes = DrawSizes(d, x);
  if (dice.OneIn(4)) {
    // The same sizes in another order, or without those that are 1.
    if (dice.OneIn(2)) Permute(dice, sizes);
    if (dice.OneIn(2)) std::erase_if(sizes, [](const Size& size) { return size.value(0) == 1; });
    return Reshape(d, x, sizes);
  }
  const int axis = DrawJoiningAxis(d, x);
  const Id y =
      axis + 1 < d.RankOf(x) && dice.OneIn(2)
          ? Flatten(d, x, axis)
          : Unflatten(d, x, axis, d.IsFixed(x, axis) ? d.DrawDivisor(d.ShapeOf(x)[axis]) : 1);
  return dice.OneIn(2) ? y : Reshape(d, Meanwhile(d, y), sizes);
}

Id AnySlice(Draft& d, Id x) {
  Dice& dice = d.dice;
  const int axis = dice.OneIn(2) ? d.ChannelAxis(x) : d.DrawAxis(x);
  const Size size = d.SizeOf(x, axis);
  const Size half = CombineSizes(BinaryOp::kDivide, size, 2);
  const Size begin =
      dice.Pick<Size>({0, 0, 1, 1, 2, -3, half, std::numeric_limits<int64_t>::min()});
  const Size end = dice.Pick<Size>({size, size, -1, 4, std::numeric_limits<int64_t>::max(),
                                    CombineSizes(BinaryOp::kMaximum, half, 3),
                                    CombineSizes(BinaryOp::kMinimum, 8, size)});
  x = d.Slice(x, axis, begin, end, dice.Pick({1, 1, 1, 2, 2, 3}));
  return dice.OneIn(4) ? AnySlice(d, x) : x;
}

Id AnyConcat(Draft& d, Id x) {
  Dice& dice = d.dice;
  const int axis = DrawJoiningAxis(d, x);
  std::vector<Id> parts(dice.Pick({1, 2, 2, 2, 3, 4}), x);
  for (size_t i = dice.OneIn(2) ? 0 : 1; i < parts.size(); ++i) {
    parts[i] = dice.OneIn(3) ? d.Peer(x, axis) : Branch(d, x, axis);
  }
  Permute(dice, parts);
  const Id joined = d.Concat(parts, dice.OneIn(4) ? axis - d.RankOf(x) : axis);
  if (dice.OneIn(4)) return AnyConcat(d, joined);
  // A part may lie in two concatenations, but in memory only in one.
  return dice.OneIn(6) ? AnyConcat(d, parts[0]) : joined;
}

// Each layer reads all that came before: as a list, or as the last concatenation and one part more.
Id DenseBlock(Draft& d, Id x) {
  Dice& dice = d.dice;
  const int axis = d.ChannelAxis(x);
  const bool nested = dice.OneIn(3);
  const bool prepends = dice.OneIn(5);
  std::vector<Id> parts = {x};
  for (int64_t left = dice.Between(2, 3); left > 0; --left) {
    Id y = x;
    if (d.TypeOf(x) == DataType::kFloat32 && dice.OneIn(2)) {
      y = d.Activate(ScaleAndShift(d, y), Activation::Relu());
    }
    y = SameConv(d, y, dice.Between(1, 9));
    if (nested) parts = {x};
    parts.insert(prepends ? parts.begin() : parts.end(), y);
    x = d.Concat(parts, axis);
  }
  return x;
}

Id SplitAndJoin(Draft& d, Id x) {
  Dice& dice = d.dice;
  const int axis = DrawJoiningAxis(d, x);
  const Size size = d.DrawSize(x, axis);
  const int64_t count = dice.Between(2, 3);
  std::vector<Size> lengths(count - 1, CombineSizes(BinaryOp::kDivide, size, count));
  lengths.push_back(CombineSizes(BinaryOp::kSubtract, size,
                                 CombineSizes(BinaryOp::kMultiply, lengths[0], count - 1)));
  std::vector<Id> parts(count);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = d.SplitPart(x, axis, lengths, i);
  if (dice.OneIn(4)) parts.push_back(Branch(d, parts.back(), axis));
  for (Id& part : parts) {
    if (dice.OneIn(3)) part = Branch(d, part, axis);
  }
  if (dice.OneIn(4)) Permute(dice, parts);
  if (dice.OneIn(6)) parts.pop_back();
  x = d.Concat(parts, axis);
  return dice.OneIn(4) ? Shuffle(d, x) : x;
}

Id Shuffle(Draft& d, Id x) {
  Dice& dice = d.dice;
  const int axis = d.ChannelAxis(x);
  const int64_t groups = d.DrawDivisor(d.FixedSize(x, axis));
  if (dice.OneIn(2)) {
    x = d.FromOperator(d.ShuffleChannels(d.ForOperator(x), groups));
  } else {
    const Id grouped = Unflatten(d, x, axis, groups);
    std::vector<int> order = Identity(d.RankOf(grouped));
    std::swap(order[axis], order[axis + 1]);
    x = Flatten(d, d.Transpose(grouped, order), axis);
  }
  return dice.OneIn(2) ? x : (dice.OneIn(2) ? AnyConv : SplitAndJoin)(d, x);
}

Id PixelShuffle(Draft& d, Id x) {
  Dice& dice = d.dice;
  const auto block = dice.Pick<int64_t>({2, 2, 2, 3, 1});
  const int64_t places = Volume(std::vector<int64_t>(d.SpatialAxes(x).size(), block));
  if (d.FixedSize(x, d.ChannelAxis(x)) % places != 0)
    x = SameConv(d, x, places * dice.Between(1, 3));
  const BlockOrder order = dice.Pick({BlockOrder::kBlockMajor, BlockOrder::kChannelMajor});
  return d.FromOperator(d.DepthToSpace(d.ForOperator(x), block, order));
}

Id PixelUnshuffle(Draft& d, Id x) {
  const int64_t block = d.dice.Between(1, 3);
  x = d.ForOperator(x);
  for (const int axis : {1, 2}) {
    const Size blocks = CombineSizes(BinaryOp::kDivide, d.SizeOf(x, axis), block);
    x = d.Slice(x, axis, 0, CombineSizes(BinaryOp::kMultiply, blocks, block));
  }
  return d.FromOperator(d.SpaceToDepth(x, block, static_cast<BlockOrder>(d.dice.Between(0, 1))));
}

}  // namespace padless::testing::patterns
