// GraphBuilder's elementwise functions and statistics.
#include <cmath>
#include <numeric>

#include "src/graph/builder_impl.h"
#include "src/ops/checked_view.h"
#include "src/ops/conv/activation.h"
#include "src/ops/element_types.h"

namespace padless {
namespace internal {
namespace {

using kernels::Function;

Result<GraphValue> AddUnary(BuilderImpl& b, GraphValue x, ElementwiseNode what) {
  PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.ReadFloats(x));
  return b.ValueOf({b.AddLike(alias.node, std::move(what), {alias.node}), alias.order});
}

// For a variance, `mean` is that over the same axes.
Result<GraphValue> AddStatistic(BuilderImpl& b, Statistic statistic, GraphValue x,
                                const std::vector<int>& axes, GraphValue mean = {}) {
  PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.ReadFloats(x));
  PADLESS_ASSIGN_OR_RETURN(const auto node_axes, b.NodeAxes(alias, axes));
  std::vector<NodeId> inputs = {alias.node};
  if (statistic == Statistic::kVariance) {
    PADLESS_ASSIGN_OR_RETURN(const Alias centre, b.Read(mean));
    PADLESS_ASSIGN_OR_RETURN(const NodeId centre_node, b.NodeInOrder(centre, alias.order));
    inputs.push_back(centre_node);
  }
  return b.ValueOf({b.AddLike(alias.node, ReduceNode{statistic, node_axes}, inputs), alias.order});
}

Status CheckEpsilon(float epsilon) {
  if (epsilon >= 0 && std::isfinite(epsilon)) return {};
  return Invalid("epsilon is ", epsilon, "; it must be finite and not negative");
}

// Dividing once for each variance leaves a multiplication for each element.
GraphValue InverseDeviation(GraphBuilder& g, GraphValue variance, float epsilon) {
  const GraphValue deviation = g.Unary(UnaryOp::kSqrt, g.Add(variance, g.Scalar(epsilon)));
  return g.Divide(g.Scalar(1), deviation);
}

}  // namespace
}  // namespace internal

using internal::Alias;
using internal::BuilderImpl;
using internal::Invalid;
using internal::NodeId;
using internal::Statistic;
using kernels::Function;

GraphValue GraphBuilder::Binary(BinaryOp op, GraphValue a, GraphValue b) {
  static constexpr std::array kFunctions = {
      Function::kAdd,     Function::kSubtract, Function::kMultiply, Function::kDivide,
      Function::kMinimum, Function::kMaximum,  Function::kPRelu};
  static constexpr std::array kNames = {"Add", "Subtract", "Multiply", "Divide"};
  const char* const name =
      internal::IsKnown(op, BinaryOp::kDivide) ? kNames[static_cast<size_t>(op)] : "Binary";
  return BuilderImpl::Call<GraphValue>(*this, name, [&](BuilderImpl& impl) -> Result<GraphValue> {
    if (!internal::IsKnown(op, BinaryOp::kPRelu)) {
      return Invalid("op is ", static_cast<int>(op), "; it must be a BinaryOp");
    }
    std::vector<Alias> operands;
    for (const GraphValue operand : {a, b}) {
      PADLESS_ASSIGN_OR_RETURN(const Alias alias, impl.ReadFloats(operand));
      PADLESS_ASSIGN_OR_RETURN(const Alias wide,
                               impl.WithRank(alias, std::max(RankOf(a), RankOf(b))));
      operands.push_back(wide);
    }
    const internal::AxisOrder order = impl.CommonOrder(operands);
    PADLESS_ASSIGN_OR_RETURN(const NodeId left, impl.NodeInOrder(operands[0], order));
    PADLESS_ASSIGN_OR_RETURN(const NodeId right, impl.NodeInOrder(operands[1], order));
    const internal::ElementwiseNode what = {kFunctions[static_cast<size_t>(op)]};
    return impl.ValueOf({impl.AddLike(left, what, {left, right}), order});
  });
}

GraphValue GraphBuilder::Cast(GraphValue x, DataType type) {
  return BuilderImpl::Call<GraphValue>(*this, "Cast", [&](BuilderImpl& b) -> Result<GraphValue> {
    if (type != DataType::kFloat32 && !internal::IsHalfType(type)) {
      return Invalid("type is ", type, "; it must be float32, float16 or bfloat16");
    }
    PADLESS_ASSIGN_OR_RETURN(const Alias floats, b.ReadFloats(x));
    const internal::Node& node = b.NodeOf(floats);
    if (type == DataType::kFloat32) return b.ValueOf(floats);
    if (node.Is(internal::CastFunction(type, DataType::kFloat32))) {
      return b.ValueOf({node.inputs[0], floats.order});
    }
    PADLESS_ASSIGN_OR_RETURN(const NodeId narrow, b.AddCast(floats.node, type));
    return b.ValueOf({narrow, floats.order});
  });
}

GraphValue GraphBuilder::Unary(UnaryOp op, GraphValue x) {
  static constexpr std::array kFunctions = {
      Function::kAbs,  Function::kSqrt,     Function::kExp,  Function::kLog,     Function::kErf,
      Function::kTanh, Function::kSoftplus, Function::kMish, Function::kGeluTanh};
  return BuilderImpl::Call<GraphValue>(*this, "Unary", [&](BuilderImpl& b) -> Result<GraphValue> {
    if (!internal::IsKnown(op, UnaryOp::kGeluTanh)) {
      return Invalid("op is ", static_cast<int>(op), "; it must be a UnaryOp");
    }
    return internal::AddUnary(b, x, {kFunctions[static_cast<size_t>(op)]});
  });
}

GraphValue GraphBuilder::Activate(GraphValue x, const Activation& activation) {
  return BuilderImpl::Call<GraphValue>(
      *this, "Activate", [&](BuilderImpl& b) -> Result<GraphValue> {
        PADLESS_RETURN_IF_ERROR(b.ReadFloats(x).status());
        PADLESS_ASSIGN_OR_RETURN(const kernels::Curve curve, internal::CurveOf(activation));
        if (curve.kind == kernels::CurveKind::kNone) return x;
        return internal::AddUnary(b, x, {Function::kCurve, curve});
      });
}

GraphValue GraphBuilder::HardSigmoid(GraphValue x, float slope, float offset) {
  return BuilderImpl::Call<GraphValue>(
      *this, "HardSigmoid", [&](BuilderImpl&) -> Result<GraphValue> {
        if (!std::isfinite(slope) || !std::isfinite(offset)) {
          return Invalid("slope is ", slope, " and offset is ", offset, "; they must be finite");
        }
        const GraphValue scaled = Multiply(x, Scalar(slope));
        return Activate(Add(scaled, Scalar(offset)), Activation::Clamp(0, 1));
      });
}

GraphValue GraphBuilder::Elu(GraphValue x, float alpha) {
  return BuilderImpl::Call<GraphValue>(*this, "Elu", [&](BuilderImpl& b) -> Result<GraphValue> {
    if (!std::isfinite(alpha)) return Invalid("alpha is ", alpha, "; it must be finite");
    return internal::AddUnary(b, x, {Function::kElu, {kernels::CurveKind::kNone, 0, 0, alpha}});
  });
}

GraphValue GraphBuilder::Reduce(ReduceOp op, GraphValue x, const std::vector<int>& axes) {
  static constexpr std::array kStatistics = {Statistic::kSum, Statistic::kMean, Statistic::kMax};
  return BuilderImpl::Call<GraphValue>(*this, "Reduce", [&](BuilderImpl& b) -> Result<GraphValue> {
    if (!internal::IsKnown(op, ReduceOp::kMax)) {
      return Invalid("op is ", static_cast<int>(op), "; it must be a ReduceOp");
    }
    return internal::AddStatistic(b, kStatistics[static_cast<size_t>(op)], x, axes);
  });
}

GraphValue GraphBuilder::Softmax(GraphValue x, int axis) {
  return BuilderImpl::Call<GraphValue>(*this, "Softmax", [&](BuilderImpl&) -> Result<GraphValue> {
    const GraphValue powers = Unary(UnaryOp::kExp, Subtract(x, Reduce(ReduceOp::kMax, x, {axis})));
    return Divide(powers, Reduce(ReduceOp::kSum, powers, {axis}));
  });
}

GraphValue GraphBuilder::Normalize(GraphValue x, const std::vector<int>& axes, float epsilon) {
  return BuilderImpl::Call<GraphValue>(
      *this, "Normalize", [&](BuilderImpl& b) -> Result<GraphValue> {
        PADLESS_RETURN_IF_ERROR(internal::CheckEpsilon(epsilon));
        PADLESS_ASSIGN_OR_RETURN(const GraphValue mean,
                                 internal::AddStatistic(b, Statistic::kMean, x, axes));
        PADLESS_ASSIGN_OR_RETURN(const GraphValue variance,
                                 internal::AddStatistic(b, Statistic::kVariance, x, axes, mean));
        const GraphValue factor = internal::InverseDeviation(*this, variance, epsilon);
        return Multiply(Subtract(x, mean), factor);
      });
}

// The passes over x take each channel by itself, so they are as fast for any size of group. A
// group's variance is the mean of its channels' variances, plus the variance of their means.
GraphValue GraphBuilder::GroupNorm(GraphValue x, int64_t groups, float epsilon) {
  return BuilderImpl::Call<GraphValue>(
      *this, "GroupNorm", [&](BuilderImpl& b) -> Result<GraphValue> {
        PADLESS_RETURN_IF_ERROR(b.ReadFloats(x).status());
        PADLESS_RETURN_IF_ERROR(internal::CheckEpsilon(epsilon));
        if (groups < 1) return Invalid("groups is ", groups, "; it must be at least 1");
        if (RankOf(x) < 3) return Invalid("rank is ", RankOf(x), "; it must be at least 3");
        std::vector<int> space(RankOf(x) - 2);
        std::iota(space.begin(), space.end(), 1);
        PADLESS_ASSIGN_OR_RETURN(const GraphValue means,
                                 internal::AddStatistic(b, Statistic::kMean, x, space));
        PADLESS_ASSIGN_OR_RETURN(const GraphValue variances,
                                 internal::AddStatistic(b, Statistic::kVariance, x, space, means));

        PADLESS_ASSIGN_OR_RETURN(const GraphSize width, internal::GroupWidth(*this, b, x, groups));
        const std::vector<GraphSize> grouped_shape = {SizeOf(x, 0), groups, width};
        const GraphValue grouped = Reshape(means, grouped_shape);
        const GraphValue mean = Reduce(ReduceOp::kMean, grouped, {2});
        PADLESS_ASSIGN_OR_RETURN(
            const GraphValue between,
            internal::AddStatistic(b, Statistic::kVariance, grouped, {2}, mean));
        const GraphValue within = Reduce(ReduceOp::kMean, Reshape(variances, grouped_shape), {2});

        std::vector<GraphSize> channels_shape(RankOf(x), 1);
        channels_shape.front() = grouped_shape[0];
        channels_shape.back() = SizeOf(x, -1);
        // Adding these spreads a group's value over its channels. They are NaN only where it is
        // too.
        const GraphValue zeros = Subtract(grouped, grouped);
        const GraphValue centres = Reshape(Add(zeros, mean), channels_shape);
        const GraphValue factors =
            Add(zeros, internal::InverseDeviation(*this, Add(within, between), epsilon));
        const GraphValue centred = Subtract(x, centres);
        return Multiply(centred, Reshape(factors, channels_shape));
      });
}

GraphValue GraphBuilder::BatchNorm(GraphValue x, const ConstTensorView& mean,
                                   const ConstTensorView& variance, float epsilon) {
  return BuilderImpl::Call<GraphValue>(
      *this, "BatchNorm", [&](BuilderImpl& b) -> Result<GraphValue> {
        PADLESS_RETURN_IF_ERROR(b.ReadFloats(x).status());
        PADLESS_RETURN_IF_ERROR(internal::CheckEpsilon(epsilon));
        if (RankOf(x) < 1) return Invalid("rank is 0; it must be at least 1");
        if (mean.shape().size() != 1 || variance.shape() != mean.shape()) {
          return Invalid("mean shape is ", mean.shape(), " and variance shape is ",
                         variance.shape(), "; both must be [channels]");
        }
        internal::CheckedView variances;
        PADLESS_RETURN_IF_ERROR(CheckView("variance", variance,
                                          internal::StoredType(variance.type(), DataType::kFloat32),
                                          internal::Access::kGather, variances));
        // As constants, these can be folded into weights.
        std::vector<float> factors(variance.shape()[0]);
        for (size_t i = 0; i < factors.size(); ++i) {
          const double value =
              internal::ValueAt(variance.type(), variances.data + i * variances.strides[0]);
          factors[i] = static_cast<float>(1 / std::sqrt(value + epsilon));
        }
        const GraphValue centred = Subtract(x, Constant(mean));
        return Multiply(centred, Constant({factors.data(), variance.shape()}));
      });
}

}  // namespace padless
