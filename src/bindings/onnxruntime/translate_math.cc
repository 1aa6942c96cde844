// Elementwise nodes, statistics, and products with constant weights.
#include <cmath>

#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

GraphValue Scale(Scope& s, GraphValue x, float factor) {
  return factor == 1 ? x : s.Multiply(x, s.Scalar(factor));
}

// ---- Element by element

template <BinaryOp kOp>
GraphValue Binary(Scope& s, const Node& node) {
  GraphValue result = s.Tensor(node.input(0));
  for (size_t i = 1; node.has_input(i); ++i)
    result = s.Binary(kOp, result, s.Tensor(node.input(i)));
  return result;
}

GraphValue Mean(Scope& s, const Node& node) {
  return Scale(s, Binary<BinaryOp::kAdd>(s, node), 1 / static_cast<float>(node.inputs().size()));
}

template <UnaryOp kOp>
GraphValue Unary(Scope& s, const Node& node) {
  return s.Unary(kOp, s.Tensor(node.input(0)));
}

template <kernels::Function kFunction>
GraphValue Evaluate(Scope& s, const Node& node) {
  return s.Evaluate(kFunction, {s.Tensor(node.input(0))});
}

template <Activation (*kActivation)()>
GraphValue Activate(Scope& s, const Node& node) {
  return s.Activate(s.Tensor(node.input(0)), kActivation());
}

GraphValue LeakyRelu(Scope& s, const Node& node) {
  return s.Activate(s.Tensor(node.input(0)), Activation::LeakyRelu(node.Float("alpha", 0.01F)));
}

// Its bounds are attributes before opset 11, and optional inputs from then on.
GraphValue Clip(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const float min = node.has_input(1) ? s.Float(node.input(1)) : node.Float("min", -INFINITY);
  const float max = node.has_input(2) ? s.Float(node.input(2)) : node.Float("max", INFINITY);
  return s.Activate(x, Activation::Clamp(std::min(min, max), max));
}

GraphValue Gelu(Scope& s, const Node& node) {
  const std::string form = node.Text("approximate", "none");
  Require(form == "none" || form == "tanh", "its approximation is unknown");
  return form == "none" ? Activate<Activation::Gelu>(s, node) : Unary<UnaryOp::kGeluTanh>(s, node);
}

GraphValue HardSigmoid(Scope& s, const Node& node) {
  return s.HardSigmoid(s.Tensor(node.input(0)), node.Float("alpha", 0.2F),
                       node.Float("beta", 0.5F));
}

GraphValue Elu(Scope& s, const Node& node) {
  return s.Elu(s.Tensor(node.input(0)), node.Float("alpha", 1));
}

GraphValue Selu(Scope& s, const Node& node) {
  const GraphValue elu = s.Elu(s.Tensor(node.input(0)), node.Float("alpha", 1.6732632F));
  return Scale(s, elu, node.Float("gamma", 1.050701F));
}

GraphValue Neg(Scope& s, const Node& node) { return Scale(s, s.Tensor(node.input(0)), -1); }

GraphValue Reciprocal(Scope& s, const Node& node) {
  return s.Divide(s.Scalar(1), s.Tensor(node.input(0)));
}

GraphValue Softsign(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  return s.Divide(x, s.Add(s.Unary(UnaryOp::kAbs, x), s.Scalar(1)));
}

// The powers of spelled-out norms and of tanh-GELU.
GraphValue Pow(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const float exponent = s.Float(node.input(1));
  Require(s.Floats(node.input(1)).shape().size() <= s.Rank(x), "its exponent adds an axis");
  Require(exponent == 2 || exponent == 3 || exponent == 0.5F, "its exponent is not 2, 3 or 0.5");
  if (exponent == 0.5F) return Unary<UnaryOp::kSqrt>(s, node);
  const GraphValue square = s.Multiply(x, x);
  return exponent == 2 ? square : s.Multiply(square, x);
}

// ---- Statistics

template <ReduceOp kOp>
GraphValue Reduce(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const bool keeps_axes = node.Int("keepdims", 1) != 0;
  const bool empty_is_none = node.Int("noop_with_empty_axes", 0) != 0;
  std::vector<int> axes = AxesIn(s.IntList(node, "axes", 1), s.Rank(x));
  if (axes.empty() && !empty_is_none) axes = AxesFrom(0, s.Rank(x));
  if (axes.empty()) return x;
  return keeps_axes ? s.Reduce(kOp, x, axes) : s.DropAxes(s.Reduce(kOp, x, axes), axes);
}

GraphValue Softmax(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const int axis = AxisIn(node.Int("axis", node.version() < 13 ? 1 : -1), s.Rank(x));
  if (node.version() >= 13 || axis == s.Rank(x) - 1) return s.Softmax(x, axis);
  // Before opset 13, it covers all the axes from that one on.
  return s.Reshape(s.Softmax(s.Flatten(x, axis), 1), s.ShapeOf(x));
}

// Applies inputs 1 and 2, a scale and a shift for each channel, and puts the channels second again.
GraphValue FinishNorm(Scope& s, const Node& node, GraphValue channels_last) {
  const GraphValue scaled = s.Multiply(channels_last, s.Tensor(node.input(1), 1));
  return s.ToChannelsFirst(s.Add(scaled, s.Tensor(node.input(2), 1)));
}

GraphValue BatchNormalization(Scope& s, const Node& node) {
  node.Ignore({"momentum"});
  Require(node.Int("training_mode", 0) == 0 && node.Int("spatial", 1) == 1, "it is not inference");
  const GraphValue x = s.ToChannelsLast(s.Tensor(node.input(0)));
  return FinishNorm(s, node,
                    s.BatchNorm(x, s.Floats(node.input(3)), s.Floats(node.input(4)),
                                node.Float("epsilon", 1e-5F)));
}

GraphValue InstanceNormalization(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  Require(s.Rank(x) >= 3, "its input has no spatial axis");
  const float epsilon = node.Float("epsilon", 1e-5F);
  return FinishNorm(s, node, s.Normalize(s.ToChannelsLast(x), AxesFrom(1, s.Rank(x) - 1), epsilon));
}

GraphValue GroupNormalization(Scope& s, const Node& node) {
  Require(node.Int("stash_type", 1) == 1, "its statistics are not float32");
  const GraphValue y = s.GroupNorm(s.ToChannelsLast(s.Tensor(node.input(0))),
                                   node.Int("num_groups", 0), node.Float("epsilon", 1e-5F));
  return FinishNorm(s, node, y);
}

GraphValue LayerNormalization(Scope& s, const Node& node) {
  Require(node.Int("stash_type", 1) == 1, "its statistics are not float32");
  GraphValue x = s.Tensor(node.input(0));
  const int first = AxisIn(node.Int("axis", -1), s.Rank(x));
  x = s.Normalize(x, AxesFrom(first, s.Rank(x)), node.Float("epsilon", 1e-5F));
  x = s.Multiply(x, s.Tensor(node.input(1)));
  return node.has_input(2) ? s.Add(x, s.Tensor(node.input(2))) : x;
}

// ---- Products

GraphValue MatMul(Scope& s, const Node& node) {
  return s.MultiplyByMatrix(s.Tensor(node.input(0)), s.Stored(node.input(1)), false, {});
}

GraphValue Gemm(Scope& s, const Node& node) {
  const StoredTensor matrix = s.Stored(node.input(1));
  Require(matrix.view.shape().size() == 2, "its weights are not one matrix");
  GraphValue x = s.Tensor(node.input(0), 2);
  if (node.Int("transA", 0) != 0) x = s.Transpose(x, {1, 0});
  const bool transposed = node.Int("transB", 0) != 0;
  const float alpha = node.Float("alpha", 1);
  const float beta = node.Float("beta", 1);
  const Value c = beta != 0 ? node.input(2) : Value();
  if (c != nullptr && alpha == 1 && beta == 1 && IsFixed(c) &&
      s.Stored(c).view.shape() == Shape{matrix.view.shape()[transposed ? 0 : 1]}) {
    return s.MultiplyByMatrix(x, matrix, transposed, BiasAt(s, node, 2));
  }
  const GraphValue y = Scale(s, s.MultiplyByMatrix(x, matrix, transposed, {}), alpha);
  return c != nullptr ? s.Add(y, Scale(s, s.Tensor(c), beta)) : y;
}

}  // namespace

std::vector<Row> MathRows() {
  return {
      {"Abs", 1, 13, Unary<UnaryOp::kAbs>},
      {"Add", 1, 14, Binary<BinaryOp::kAdd>},
      {"BatchNormalization", 1, 15, BatchNormalization},
      {"Clip", 1, 13, Clip},
      {"Div", 1, 14, Binary<BinaryOp::kDivide>},
      {"Elu", 1, 22, Elu},
      {"Erf", 9, 13, Unary<UnaryOp::kErf>},
      {"Exp", 1, 13, Unary<UnaryOp::kExp>},
      {"Floor", 1, 13, Evaluate<kernels::Function::kFloor>},
      {"Gelu", 20, 20, Gelu},
      {"Gemm", 1, 13, Gemm},
      {"GroupNormalization", 21, 21, GroupNormalization},
      {"HardSigmoid", 1, 22, HardSigmoid},
      {"HardSwish", 14, 22, Activate<Activation::HardSwish>},
      {"InstanceNormalization", 1, 22, InstanceNormalization},
      {"LayerNormalization", 17, 17, LayerNormalization},
      {"LeakyRelu", 1, 16, LeakyRelu},
      {"Log", 1, 13, Unary<UnaryOp::kLog>},
      {"MatMul", 1, 13, MatMul},
      {"Max", 1, 13, Binary<BinaryOp::kMaximum>},
      {"Mean", 1, 13, Mean},
      {"Min", 1, 13, Binary<BinaryOp::kMinimum>},
      {"Mish", 18, 22, Unary<UnaryOp::kMish>},
      {"Mul", 1, 14, Binary<BinaryOp::kMultiply>},
      {"Neg", 1, 13, Neg},
      {"PRelu", 1, 16, Binary<BinaryOp::kPRelu>},
      {"Pow", 1, 15, Pow},
      {"Reciprocal", 1, 13, Reciprocal},
      {"ReduceMax", 1, 20, Reduce<ReduceOp::kMax>},
      {"ReduceMean", 1, 18, Reduce<ReduceOp::kMean>},
      {"ReduceSum", 1, 13, Reduce<ReduceOp::kSum>},
      {"Relu", 1, 14, Activate<Activation::Relu>},
      {"Round", 11, 22, Evaluate<kernels::Function::kRound>},
      {"Selu", 1, 22, Selu},
      {"Sigmoid", 1, 13, Activate<Activation::Sigmoid>},
      {"Softmax", 1, 13, Softmax},
      {"Softplus", 1, 22, Unary<UnaryOp::kSoftplus>},
      {"Softsign", 1, 22, Softsign},
      {"Sqrt", 1, 13, Unary<UnaryOp::kSqrt>},
      {"Sub", 1, 14, Binary<BinaryOp::kSubtract>},
      {"Sum", 1, 13, Binary<BinaryOp::kAdd>},
      {"Tanh", 1, 13, Unary<UnaryOp::kTanh>},
  };
}

}  // namespace padless::onnx
