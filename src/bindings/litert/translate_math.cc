// Arithmetic and statistics.
#include "src/bindings/litert/scope.h"

namespace padless::litert {
namespace {

template <BinaryOp kOp>
GraphValue Binary(Scope& s, const Node& node) {
  const GraphValue a = s.Real(node.input(0));
  return s.Binary(kOp, a, s.Real(node.input(1)));
}

template <BinaryOp kOp, class Params>
GraphValue Arithmetic(Scope& s, const Node& node) {
  return s.Fused(Binary<kOp>(s, node), node.params<Params>().activation);
}

GraphValue Convert(Scope& s, const Node& node) { return s.Real(node.input(0)); }

template <UnaryOp kOp>
GraphValue Unary(Scope& s, const Node& node) {
  return s.Unary(kOp, Convert(s, node));
}

template <Activation (*kActivation)()>
GraphValue Activate(Scope& s, const Node& node) {
  return s.Activate(Convert(s, node), kActivation());
}

Activation ZeroToOne() { return Activation::Clamp(0, 1); }
Activation MinusOneToOne() { return Activation::Clamp(-1, 1); }

GraphValue LeakyRelu(Scope& s, const Node& node) {
  const float slope = node.params<TfLiteLeakyReluParams>().alpha;
  return s.Activate(Convert(s, node), Activation::LeakyRelu(slope));
}

GraphValue Gelu(Scope& s, const Node& node) {
  return node.params<TfLiteGeluParams>().approximate ? Unary<UnaryOp::kGeluTanh>(s, node)
                                                     : Activate<Activation::Gelu>(s, node);
}

GraphValue Elu(Scope& s, const Node& node) { return s.Elu(Convert(s, node), 1); }
GraphValue Negate(Scope& s, const Node& node) { return s.Multiply(Convert(s, node), s.Scalar(-1)); }

GraphValue InverseRoot(Scope& s, const Node& node) {
  return s.Divide(s.Scalar(1), Unary<UnaryOp::kSqrt>(s, node));
}

GraphValue Square(Scope& s, const Node& node) {
  const auto x = node.has_input(1) ? Binary<BinaryOp::kSubtract>(s, node) : Convert(s, node);
  return s.Multiply(x, x);
}

using enum Scope::Comparison;

template <Scope::Comparison kComparison>
GraphValue Compare(Scope& s, const Node& node) {
  return s.Compare(kComparison, s.Stored(node.input(0)), s.Stored(node.input(1)));
}

// For a single element, LiteRT keeps whatever shape the output was declared with.
GraphValue Select(Scope& s, const Node& node) {
  const GraphValue truth = s.Stored(node.input(0));
  const GraphValue y = s.Where(truth, s.Stored(node.input(1)), s.Stored(node.input(2)));
  Require(s.RankOf(y) == std::ssize(s.model().ShapeOf(node.outputs[0])) &&
              (node.code != kTfLiteBuiltinSelect || s.RankOf(truth) == s.RankOf(y)),
          "ranks differ");
  return y;
}

GraphValue Softmax(Scope& s, const Node& node) {
  const float beta = node.params<TfLiteSoftmaxParams>().beta;
  const GraphValue x = Convert(s, node);
  return s.Softmax(beta == 1 ? x : s.Multiply(x, s.Scalar(beta)), -1);
}

template <ReduceOp kOp>
GraphValue Reduce(Scope& s, const Node& node) {
  const GraphValue x = Convert(s, node);
  const std::vector<int> axes = AxesIn(s.Integers(node.input(1)), s.RankOf(x));
  const GraphValue y = s.Reduce(kOp, x, axes);
  return node.params<TfLiteReducerParams>().keep_dims ? y : s.DropAxes(y, axes);
}

GraphValue Concatenate(Scope& s, const Node& node) {
  const auto& p = node.params<TfLiteConcatenationParams>();
  Require(p.activation == kTfLiteActNone, "LiteRT refuses its activation");
  std::vector<GraphValue> parts(node.inputs.size());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = s.Real(node.input(i));
  return s.Concat(parts, p.axis);
}

}  // namespace

std::vector<Row> MathRows() {
  return {
      {kTfLiteBuiltinAbs, "ABS", 5, kReals, Unary<UnaryOp::kAbs>},
      {kTfLiteBuiltinAdd, "ADD", 6, kReals, Arithmetic<BinaryOp::kAdd, TfLiteAddParams>},
      {kTfLiteBuiltinConcatenation, "CONCATENATION", 7, kReals, Concatenate},
      {kTfLiteBuiltinCos, "COS", 1, kFloats, Unary<UnaryOp::kCos>},
      {kTfLiteBuiltinDequantize, "DEQUANTIZE", 9, kConverts, Convert},
      {kTfLiteBuiltinDiv, "DIV", 2, kFloats, Arithmetic<BinaryOp::kDivide, TfLiteDivParams>},
      {kTfLiteBuiltinElu, "ELU", 1, kReals, Elu},
      {kTfLiteBuiltinEqual, "EQUAL", 4, kTruths, Compare<kEqual>},
      {kTfLiteBuiltinExp, "EXP", 2, kReals, Unary<UnaryOp::kExp>},
      {kTfLiteBuiltinGelu, "GELU", 3, kReals, Gelu},
      {kTfLiteBuiltinGreater, "GREATER", 2, kTruths, Compare<kGreater>},
      {kTfLiteBuiltinGreaterEqual, "GREATER_EQUAL", 3, kTruths, Compare<kGreaterOrEqual>},
      {kTfLiteBuiltinHardSwish, "HARD_SWISH", 1, kReals, Activate<Activation::HardSwish>},
      {kTfLiteBuiltinLeakyRelu, "LEAKY_RELU", 2, kReals, LeakyRelu},
      {kTfLiteBuiltinLess, "LESS", 3, kTruths, Compare<kLess>},
      {kTfLiteBuiltinLessEqual, "LESS_EQUAL", 2, kTruths, Compare<kLessOrEqual>},
      {kTfLiteBuiltinLog, "LOG", 2, kFloats, Unary<UnaryOp::kLog>},
      {kTfLiteBuiltinLogistic, "LOGISTIC", 3, kReals, Activate<Activation::Sigmoid>},
      {kTfLiteBuiltinMaximum, "MAXIMUM", 4, kFloats, Binary<BinaryOp::kMaximum>},
      {kTfLiteBuiltinMean, "MEAN", 3, kReals, Reduce<ReduceOp::kMean>},
      {kTfLiteBuiltinMinimum, "MINIMUM", 4, kFloats, Binary<BinaryOp::kMinimum>},
      {kTfLiteBuiltinMul, "MUL", 8, kReals, Arithmetic<BinaryOp::kMultiply, TfLiteMulParams>},
      {kTfLiteBuiltinNeg, "NEG", 1, kFloats, Negate},
      {kTfLiteBuiltinNotEqual, "NOT_EQUAL", 3, kTruths, Compare<kNotEqual>},
      {kTfLiteBuiltinPrelu, "PRELU", 1, kReals, Binary<BinaryOp::kPRelu>},
      {kTfLiteBuiltinQuantize, "QUANTIZE", 6, kConverts, Convert},
      {kTfLiteBuiltinReduceMax, "REDUCE_MAX", 3, kFloats, Reduce<ReduceOp::kMax>},
      {kTfLiteBuiltinRelu, "RELU", 3, kReals, Activate<Activation::Relu>},
      {kTfLiteBuiltinRelu6, "RELU6", 3, kReals, Activate<Activation::Relu6>},
      {kTfLiteBuiltinRelu0To1, "RELU_0_TO_1", 1, kReals, Activate<ZeroToOne>},
      {kTfLiteBuiltinReluN1To1, "RELU_N1_TO_1", 1, kReals, Activate<MinusOneToOne>},
      {kTfLiteBuiltinRsqrt, "RSQRT", 3, kFloats, InverseRoot},
      {kTfLiteBuiltinSelect, "SELECT", 4, kTruths, Select},
      {kTfLiteBuiltinSelectV2, "SELECT_V2", 2, kTruths, Select},
      {kTfLiteBuiltinSin, "SIN", 1, kFloats, Unary<UnaryOp::kSin>},
      {kTfLiteBuiltinSoftmax, "SOFTMAX", 4, kReals, Softmax},
      {kTfLiteBuiltinSqrt, "SQRT", 2, kFloats, Unary<UnaryOp::kSqrt>},
      {kTfLiteBuiltinSquare, "SQUARE", 1, kFloats, Square},
      {kTfLiteBuiltinSquaredDifference, "SQUARED_DIFFERENCE", 2, kFloats, Square},
      {kTfLiteBuiltinSub, "SUB", 5, kReals, Arithmetic<BinaryOp::kSubtract, TfLiteSubParams>},
      {kTfLiteBuiltinSum, "SUM", 2, kFloats, Reduce<ReduceOp::kSum>},
      {kTfLiteBuiltinTanh, "TANH", 3, kReals, Unary<UnaryOp::kTanh>},
  };
}

}  // namespace padless::litert
