// GraphBuilder's elementwise functions, conversions and statistics.
#include <cmath>

#include "src/graph/model/builder_impl.h"
#include "src/ops/conv/activation.h"
#include "src/ops/element_types.h"
#include "src/ops/quantization.h"

namespace padless {
namespace internal {
namespace {

Result<NodeId> RecordUnary(BuilderImpl& b, GraphValue x, kernels::Function function,
                           kernels::Curve curve = {}) {
  PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadFloats(x));
  return b.Apply(function, {id}, curve);
}

Status CheckEpsilon(float epsilon) {
  if (epsilon >= 0 && std::isfinite(epsilon)) return {};
  return Invalid("epsilon is ", epsilon, "; it must be finite and not negative");
}

}  // namespace
}  // namespace internal

using internal::BuilderImpl;
using internal::ElementwiseNode;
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
  return BuilderImpl::Record(*this, name, [&](BuilderImpl& impl) -> Result<NodeId> {
    if (!internal::IsKnown(op, BinaryOp::kPRelu)) {
      return Invalid("op is ", static_cast<int>(op), "; it must be a BinaryOp");
    }
    PADLESS_ASSIGN_OR_RETURN(const NodeId left, impl.ReadFloats(a));
    PADLESS_ASSIGN_OR_RETURN(const NodeId right, impl.ReadFloats(b));
    return impl.Apply(kFunctions[static_cast<size_t>(op)], {left, right});
  });
}

GraphValue GraphBuilder::Unary(UnaryOp op, GraphValue x) {
  static constexpr std::array kFunctions = {
      Function::kAbs,      Function::kSqrt, Function::kExp,      Function::kLog,
      Function::kErf,      Function::kTanh, Function::kSoftplus, Function::kMish,
      Function::kGeluTanh, Function::kSin,  Function::kCos};
  return BuilderImpl::Record(*this, "Unary", [&](BuilderImpl& b) -> Result<NodeId> {
    if (!internal::IsKnown(op, static_cast<UnaryOp>(kFunctions.size() - 1))) {
      return Invalid("op is ", static_cast<int>(op), "; it must be a UnaryOp");
    }
    return internal::RecordUnary(b, x, kFunctions[static_cast<size_t>(op)]);
  });
}

GraphValue GraphBuilder::Activate(GraphValue x, const Activation& activation) {
  return BuilderImpl::Record(*this, "Activate", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_RETURN_IF_ERROR(b.ReadFloats(x).status());
    PADLESS_ASSIGN_OR_RETURN(const kernels::Curve curve, internal::CurveOf(activation));
    if (curve.kind == kernels::CurveKind::kNone) return b.Read(x);
    return internal::RecordUnary(b, x, Function::kCurve, curve);
  });
}

GraphValue GraphBuilder::HardSigmoid(GraphValue x, float slope, float offset) {
  return BuilderImpl::Record(*this, "HardSigmoid", [&](BuilderImpl& b) -> Result<NodeId> {
    if (!std::isfinite(slope) || !std::isfinite(offset)) {
      return Invalid("slope is ", slope, " and offset is ", offset, "; they must be finite");
    }
    const GraphValue scaled = Multiply(x, Scalar(slope));
    return b.Read(Activate(Add(scaled, Scalar(offset)), Activation::Clamp(0, 1)));
  });
}

GraphValue GraphBuilder::Elu(GraphValue x, float alpha) {
  return BuilderImpl::Record(*this, "Elu", [&](BuilderImpl& b) -> Result<NodeId> {
    if (!std::isfinite(alpha)) return Invalid("alpha is ", alpha, "; it must be finite");
    return internal::RecordUnary(b, x, Function::kElu, {kernels::CurveKind::kNone, 0, 0, alpha});
  });
}

GraphValue GraphBuilder::Cast(GraphValue x, DataType type) {
  return BuilderImpl::Record(*this, "Cast", [&](BuilderImpl& b) -> Result<NodeId> {
    if (type != DataType::kFloat32 && !internal::IsHalfType(type)) {
      return Invalid("type is ", type, "; it must be float32, float16 or bfloat16");
    }
    PADLESS_ASSIGN_OR_RETURN(const NodeId floats, b.ReadFloats(x));
    return type == DataType::kFloat32 ? floats : b.Cast(floats, type);
  });
}

GraphValue GraphBuilder::Quantize(GraphValue x, const Quantization& quantization) {
  return BuilderImpl::Record(*this, "Quantize", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadFloats(x));
    PADLESS_RETURN_IF_ERROR(internal::CheckQuantization("quantization", quantization));
    const ElementwiseNode what = {.function = Function::kQuantize, .result = quantization};
    return b.Add({what, {id}, {}, quantization.type, b[id].rank});
  });
}

GraphValue GraphBuilder::Dequantize(GraphValue x, const Quantization& quantization) {
  return BuilderImpl::Record(*this, "Dequantize", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    PADLESS_RETURN_IF_ERROR(internal::CheckQuantization("quantization", quantization));
    if (b[id].type != quantization.type) {
      return Invalid("input has type ", b[id].type, "; quantization.type is ", quantization.type);
    }
    const ElementwiseNode what = {.function = Function::kDequantize, .bytes = {quantization}};
    return b.Add({what, {id}, {}, DataType::kFloat32, b[id].rank});
  });
}

GraphValue GraphBuilder::Reduce(ReduceOp op, GraphValue x, const std::vector<int>& axes) {
  static constexpr std::array kStatistics = {Statistic::kSum, Statistic::kMean, Statistic::kMax};
  return BuilderImpl::Record(*this, "Reduce", [&](BuilderImpl& b) -> Result<NodeId> {
    if (!internal::IsKnown(op, ReduceOp::kMax)) {
      return Invalid("op is ", static_cast<int>(op), "; it must be a ReduceOp");
    }
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadFloats(x));
    PADLESS_ASSIGN_OR_RETURN(const internal::AxisSet named, b.ReadAxes(id, axes));
    return b.AddLikeInput(internal::ReduceNode{kStatistics[static_cast<size_t>(op)], named}, {id});
  });
}

GraphValue GraphBuilder::Softmax(GraphValue x, int axis) {
  return BuilderImpl::Record(*this, "Softmax", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadFloats(x));
    PADLESS_ASSIGN_OR_RETURN(const int index, b.ReadAxis(id, axis));
    return b.AddLikeInput(internal::SoftmaxNode{index}, {id});
  });
}

GraphValue GraphBuilder::Normalize(GraphValue x, const std::vector<int>& axes, float epsilon) {
  return BuilderImpl::Record(*this, "Normalize", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_RETURN_IF_ERROR(internal::CheckEpsilon(epsilon));
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadFloats(x));
    PADLESS_ASSIGN_OR_RETURN(const internal::AxisSet named, b.ReadAxes(id, axes));
    return b.AddLikeInput(internal::NormNode{named, epsilon}, {id});
  });
}

GraphValue GraphBuilder::GroupNorm(GraphValue x, int64_t groups, float epsilon) {
  return BuilderImpl::Record(*this, "GroupNorm", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadFloats(x));
    PADLESS_RETURN_IF_ERROR(internal::CheckEpsilon(epsilon));
    if (groups < 1) return Invalid("groups is ", groups, "; it must be at least 1");
    if (RankOf(x) < 3) return Invalid("rank is ", RankOf(x), "; it must be at least 3");
    return internal::WriteGroupNorm(b, id, {groups}, epsilon);
  });
}

GraphValue GraphBuilder::BatchNorm(GraphValue x, const ConstTensorView& mean,
                                   const ConstTensorView& variance, float epsilon) {
  return BuilderImpl::Record(*this, "BatchNorm", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_RETURN_IF_ERROR(b.ReadFloats(x).status());
    PADLESS_RETURN_IF_ERROR(internal::CheckEpsilon(epsilon));
    if (RankOf(x) < 1) return Invalid("rank is 0; it must be at least 1");
    if (mean.shape().size() != 1 || variance.shape() != mean.shape()) {
      return Invalid("mean shape is ", mean.shape(), " and variance shape is ", variance.shape(),
                     "; both must be [channels]");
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
    return b.Read(Multiply(centred, Constant({factors.data(), variance.shape()})));
  });
}

}  // namespace padless
