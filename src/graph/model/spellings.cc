// Norms, softmax and shuffles, spelled in simpler nodes.
#include <algorithm>

#include "src/graph/model/writer.h"

namespace padless::internal {
namespace {

using kernels::Function;

struct Moments {
  Moments(NodeWriter& w, NodeId x, const AxisSet& axes)
      : mean(w.AddLikeInput(ReduceNode{Statistic::kMean, axes}, {x})),
        variance(w.AddLikeInput(ReduceNode{Statistic::kVariance, axes}, {x, mean})) {}

  NodeId mean;
  NodeId variance;
};

// Dividing once for each variance leaves a multiplication for each element.
NodeId InverseDeviation(NodeWriter& w, NodeId variance, float epsilon) {
  const NodeId sum = w.Apply(Function::kAdd, {variance, w.Scalar(epsilon)});
  return w.Apply(Function::kDivide, {w.Scalar(1), w.Apply(Function::kSqrt, {sum})});
}

}  // namespace

AxisOrder ChannelsLastOrder(int rank) {
  AxisOrder order = kSameOrder;
  std::rotate(order.begin() + 1, order.begin() + 2, order.begin() + rank);
  return order;
}

AxisOrder Inverse(const AxisOrder& order) {
  AxisOrder back = kSameOrder;
  for (int axis = 0; axis < kMaxRank; ++axis) back[order[axis]] = axis;
  return back;
}

AxisOrder LastTwoSwapped(int rank) {
  AxisOrder order = kSameOrder;
  std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

NodeId WriteSoftmax(NodeWriter& w, NodeId x, int axis) {
  AxisSet axes = {};
  axes[axis] = true;
  const NodeId top = w.AddLikeInput(ReduceNode{Statistic::kMax, axes}, {x});
  const NodeId powers = w.Apply(Function::kExp, {w.Apply(Function::kSubtract, {x, top})});
  return w.Apply(Function::kDivide,
                 {powers, w.AddLikeInput(ReduceNode{Statistic::kSum, axes}, {powers})});
}

NodeId WriteNorm(NodeWriter& w, NodeId x, const NormNode& norm) {
  const Moments moments(w, x, norm.axes);
  const NodeId factor = InverseDeviation(w, moments.variance, norm.epsilon);
  return w.Apply(Function::kMultiply, {w.Apply(Function::kSubtract, {x, moments.mean}), factor});
}

// The passes over x take each channel by itself, so they are as fast for any size of group. A
// group's variance is the mean of its channels' variances, plus the variance of their means.
NodeId WriteGroupNorm(NodeWriter& w, NodeId x, SizeOperand groups, float epsilon) {
  const int last = w[x].rank - 1;
  AxisSet space = {};
  std::fill(space.begin() + 1, space.begin() + last, true);
  const Moments of_channels(w, x, space);

  constexpr AxisSet kWithinGroups = {false, false, true};
  const std::vector grouped = {w.SizeOf(x, 0), groups, GroupWidth(w, x, groups)};
  const Moments of_means(w, w.Reshape(of_channels.mean, grouped), kWithinGroups);
  const NodeId within = w.AddLikeInput(ReduceNode{Statistic::kMean, kWithinGroups},
                                       {w.Reshape(of_channels.variance, grouped)});
  const NodeId variance = w.Apply(Function::kAdd, {within, of_means.variance});

  const std::vector<SizeOperand> channels = w.ShapeOf(of_channels.mean);
  const NodeId centres = w.Reshape(w.Broadcast(of_means.mean, grouped), channels);
  const NodeId factors =
      w.Reshape(w.Broadcast(InverseDeviation(w, variance, epsilon), grouped), channels);
  return w.Apply(Function::kMultiply, {w.Apply(Function::kSubtract, {x, centres}), factors});
}

NodeId WriteShuffle(NodeWriter& w, NodeId x, SizeOperand groups) {
  const SizeOperand width = GroupWidth(w, x, groups);
  const std::vector<SizeOperand> shape = w.ShapeOf(x);
  const NodeId grouped = w.Reshape(x, {w.Product(shape, 0, w[x].rank - 1), groups, width});
  return w.Reshape(w.Transpose(grouped, {0, 2, 1, 3, 4, 5}), shape);
}

SizeOperand GroupWidth(NodeWriter& w, NodeId x, SizeOperand groups) {
  const SizeOperand channels = w.SizeOf(x, w[x].rank - 1);
  const SizeOperand width = w.Combine(BinaryOp::kDivide, channels, groups);
  const SizeOperand whole = w.Combine(BinaryOp::kMultiply, width, groups);
  return w.Assert("the number of channels left over by the groups",
                  w.Combine(BinaryOp::kSubtract, channels, whole), {0}, width);
}

}  // namespace padless::internal
