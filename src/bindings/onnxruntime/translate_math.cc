// Elementwise nodes and statistics.
#include <cmath>

#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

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

// ---- Truth values

using enum Scope::Comparison;

template <Scope::Comparison kComparison>
GraphValue Compare(Scope& s, const Node& node) {
  const GraphValue a = s.Tensor(node.input(0));
  return s.Compare(kComparison, a, s.Tensor(node.input(1)));
}

GraphValue IsNan(Scope& s, const Node& node) {
  return s.Compare(kNotEqual, s.Tensor(node.input(0)), s.Tensor(node.input(0)));
}

// Compares the number of its true inputs with kCount.
template <Scope::Comparison kComparison, int kCount>
GraphValue CountTruths(Scope& s, const Node& node) {
  GraphValue count = s.TruthAsFloat(s.Tensor(node.input(0)));
  if (node.has_input(1)) count = s.Add(count, s.TruthAsFloat(s.Tensor(node.input(1))));
  return s.Compare(kComparison, count, s.Scalar(kCount));
}

GraphValue Where(Scope& s, const Node& node) {
  const GraphValue truth = s.Tensor(node.input(0));
  const GraphValue yes = s.Tensor(node.input(1));
  return s.Where(truth, yes, s.Tensor(node.input(2)));
}

// ---- Statistics

template <ReduceOp kOp, bool kOfSquares = false>
GraphValue Reduce(Scope& s, const Node& node) {
  GraphValue x = s.Tensor(node.input(0));
  if (kOfSquares) x = s.Multiply(x, x);
  const bool keeps_axes = node.Int("keepdims", 1) != 0;
  const bool empty_is_none = node.Int("noop_with_empty_axes", 0) != 0;
  std::vector<int> axes = AxesIn(s.IntList(node, "axes", 1), s.Rank(x));
  if (axes.empty() && !empty_is_none) axes = AxesFrom(0, s.Rank(x));
  if (axes.empty()) return x;
  return keeps_axes ? s.Reduce(kOp, x, axes) : s.DropAxes(s.Reduce(kOp, x, axes), axes);
}

GraphValue ReduceL2(Scope& s, const Node& node) {
  return s.Unary(UnaryOp::kSqrt, Reduce<ReduceOp::kSum, /*kOfSquares=*/true>(s, node));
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

}  // namespace

std::vector<Row> MathRows() {
  return {
      {"Abs", 1, 13, Unary<UnaryOp::kAbs>},
      {"Add", 1, 14, Binary<BinaryOp::kAdd>},
      {"And", 7, 7, CountTruths<kEqual, 2>},
      {"BatchNormalization", 1, 15, BatchNormalization},
      {"Clip", 1, 13, Clip},
      {"Cos", 7, 22, Unary<UnaryOp::kCos>},
      {"Div", 1, 14, Binary<BinaryOp::kDivide>},
      {"Elu", 1, 22, Elu},
      {"Equal", 7, 19, Compare<kEqual>},
      {"Erf", 9, 13, Unary<UnaryOp::kErf>},
      {"Exp", 1, 13, Unary<UnaryOp::kExp>},
      {"Floor", 1, 13, Evaluate<kernels::Function::kFloor>},
      {"Gelu", 20, 20, Gelu},
      {"Greater", 7, 13, Compare<kGreater>},
      {"GreaterOrEqual", 12, 16, Compare<kGreaterOrEqual>},
      {"GroupNormalization", 21, 21, GroupNormalization},
      {"HardSigmoid", 1, 22, HardSigmoid},
      {"HardSwish", 14, 22, Activate<Activation::HardSwish>},
      {"InstanceNormalization", 1, 22, InstanceNormalization},
      {"IsNaN", 9, 20, IsNan},
      {"LayerNormalization", 17, 17, LayerNormalization},
      {"LeakyRelu", 1, 16, LeakyRelu},
      {"Less", 7, 13, Compare<kLess>},
      {"LessOrEqual", 12, 16, Compare<kLessOrEqual>},
      {"Log", 1, 13, Unary<UnaryOp::kLog>},
      {"Max", 1, 13, Binary<BinaryOp::kMaximum>},
      {"Mean", 1, 13, Mean},
      {"Min", 1, 13, Binary<BinaryOp::kMinimum>},
      {"Mish", 18, 22, Unary<UnaryOp::kMish>},
      {"Mul", 1, 14, Binary<BinaryOp::kMultiply>},
      {"Neg", 1, 13, Neg},
      {"Not", 1, 1, CountTruths<kEqual, 0>},
      {"Or", 7, 7, CountTruths<kGreater, 0>},
      {"PRelu", 1, 16, Binary<BinaryOp::kPRelu>},
      {"Pow", 1, 15, Pow},
      {"Reciprocal", 1, 13, Reciprocal},
      {"ReduceL2", 1, 18, ReduceL2},
      {"ReduceMax", 1, 20, Reduce<ReduceOp::kMax>},
      {"ReduceMean", 1, 18, Reduce<ReduceOp::kMean>},
      {"ReduceSum", 1, 13, Reduce<ReduceOp::kSum>},
      {"ReduceSumSquare", 1, 18, Reduce<ReduceOp::kSum, true>},
      {"Relu", 1, 14, Activate<Activation::Relu>},
      {"Round", 11, 22, Evaluate<kernels::Function::kRound>},
      {"Selu", 1, 22, Selu},
      {"Sigmoid", 1, 13, Activate<Activation::Sigmoid>},
      {"Sin", 7, 22, Unary<UnaryOp::kSin>},
      {"Softmax", 1, 13, Softmax},
      {"Softplus", 1, 22, Unary<UnaryOp::kSoftplus>},
      {"Softsign", 1, 22, Softsign},
      {"Sqrt", 1, 13, Unary<UnaryOp::kSqrt>},
      {"Sub", 1, 14, Binary<BinaryOp::kSubtract>},
      {"Sum", 1, 13, Binary<BinaryOp::kAdd>},
      {"Tanh", 1, 13, Unary<UnaryOp::kTanh>},
      {"Where", 9, 16, Where},
  };
}

}  // namespace padless::onnx
