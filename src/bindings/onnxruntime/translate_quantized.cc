// The operators that quantize or dequantize, and the QLinear operators that have no window.
#include <numeric>

#include "src/bindings/onnxruntime/quantized.h"
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

void ReadScaleAttributes(const Node& node) {
  // One scale has no axis, the types are those of the values, and only 8-bit floats can fail to
  // saturate.
  for (const char* name : {"axis", "output_dtype", "saturate"}) node.Ignore(name);
  Require(node.Int("block_size", 0) == 0, "its scales are by blocks");
  Require(node.Int("precision", 0) == 0, "it divides in another type");
}

void QuantizeLinear(Scope& scope, const Node& node) {
  ReadScaleAttributes(node);
  DefineQuantized(scope, node, scope.Tensor(node.input(0)), 1);
}

void DequantizeLinear(Scope& scope, const Node& node) {
  ReadScaleAttributes(node);
  scope.Define(node, SignalAt(scope, node, 0));
}

// Before a matrix product, the CPU provider would fuse it with that.
void DynamicQuantizeLinear(Scope& scope, const Node& node) {
  const auto convolves = [](const auto& reader) {
    return reader.node.GetOperatorType() == "ConvInteger";
  };
  Require(!scope.is_trial() || std::ranges::any_of(node.outputs().at(0).GetConsumers(), convolves),
          "no ConvInteger reads it");
  GraphBuilder& b = scope.builder();
  const GraphValue x = scope.Tensor(node.input(0));
  std::vector<int> axes(scope.Rank(x));
  std::iota(axes.begin(), axes.end(), 0);
  const auto reach = [&](GraphValue y) {
    return b.Binary(BinaryOp::kMaximum, b.Reshape(b.Reduce(ReduceOp::kMax, y, axes), {}),
                    b.Scalar(0));
  };
  const GraphValue below = reach(b.Multiply(x, b.Scalar(-1)));
  const GraphValue range = b.Add(reach(x), below);
  const GraphValue one_if_empty = b.Subtract(b.Scalar(1), b.Multiply(range, b.Scalar(0x1p127F)));
  const GraphValue scale =
      b.Binary(BinaryOp::kMaximum, b.Divide(range, b.Scalar(255)), one_if_empty);
  const Quantization unit = {DataType::kUint8};
  const GraphValue zero_point = b.Quantize(b.Divide(below, scale), unit);
  // Rounding comes before the zero point. A float of this size has no fraction, so adding it
  // rounds.
  const GraphValue whole = b.Scalar(0x1.8p23F);
  const GraphValue steps =
      b.Add(b.Add(b.Divide(x, scale), whole), b.Subtract(b.Dequantize(zero_point, unit), whole));
  scope.Define(node, b.Quantize(steps, unit));
  scope.Define(node.outputs().at(1), scale);
  scope.Define(node.outputs().at(2), zero_point);
}

template <BinaryOp kOp>
void QLinearBinary(Scope& scope, const Node& node) {
  const GraphValue a = SignalAt(scope, node, 0).real;
  const GraphValue b = SignalAt(scope, node, 3).real;
  DefineQuantized(scope, node, scope.builder().Binary(kOp, a, b), 6);
}

void DefineActivated(Scope& scope, const Node& node, const Activation& activation) {
  DefineQuantized(scope, node, scope.builder().Activate(SignalAt(scope, node, 0).real, activation),
                  3);
}

void QLinearSigmoid(Scope& scope, const Node& node) {
  DefineActivated(scope, node, Activation::Sigmoid());
}

void QLinearLeakyRelu(Scope& scope, const Node& node) {
  DefineActivated(scope, node, Activation::LeakyRelu(node.Float("alpha", 0.01F)));
}

void QLinearSoftmax(Scope& scope, const Node& node) {
  const GraphValue x = SignalAt(scope, node, 0).real;
  const int axis = AxisIn(node.Int("axis", -1), scope.Rank(x));
  Require(node.Int("opset", 0) >= 13 || axis + 1 == scope.Rank(x), "it spans several axes");
  DefineQuantized(scope, node, scope.builder().Softmax(x, axis), 3);
}

void QLinearConcat(Scope& scope, const Node& node) {
  std::vector<GraphValue> parts;
  for (size_t i = 2; i < node.inputs().size(); i += 3)
    parts.push_back(SignalAt(scope, node, i).real);
  Require(!parts.empty(), "it has no parts");
  const int axis = AxisIn(node.Int("axis", 0), scope.Rank(parts[0]));
  DefineQuantized(scope, node, scope.builder().Concat(parts, axis), 0);
}

void QLinearGlobalAveragePool(Scope& scope, const Node& node) {
  const GraphValue x = SignalAt(scope, node, 0).real;
  Require(scope.Rank(x) >= 3, "it has no spatial axis");
  std::vector<int> spatial(scope.Rank(x) - 2);
  std::iota(spatial.begin(), spatial.end(), node.Int("channels_last", 0) != 0 ? 1 : 2);
  DefineQuantized(scope, node, scope.builder().Reduce(ReduceOp::kMean, x, spatial), 3);
}

void QLinearMatMul(Scope& scope, const Node& node) {
  const Signal x = SignalAt(scope, node, 0);
  Require(scope.Rank(x.real) >= 1, "its input is one number");
  DefineQuantized(scope, node, MultiplyByMatrix(scope, x, ConstantAt(scope, node, 3, 1), false, {}),
                  6);
}

void QGemm(Scope& scope, const Node& node) {
  Require(node.Int("transA", 0) == 0 && node.Float("alpha", 1) == 1,
          "it transposes its input or scales its product");
  const bool transposed = node.Int("transB", 0) != 0;
  const Signal x = SignalAt(scope, node, 0);
  Require(scope.Rank(x.real) == 2, "an input has the wrong rank");
  const Constant matrix = ConstantAt(scope, node, 3, transposed ? 0 : 1);
  const std::vector<double> bias = BiasAt(scope, node, 6, x, matrix);
  DefineQuantized(scope, node, MultiplyByMatrix(scope, x, matrix, transposed, bias), 7);
}

}  // namespace

Translators QuantizedTranslators() {
  return {
      {"DequantizeLinear", DequantizeLinear},
      {"DynamicQuantizeLinear", DynamicQuantizeLinear},
      {"QLinearMatMul", QLinearMatMul},
      {"QuantizeLinear", QuantizeLinear},
      {"com.microsoft.QGemm", QGemm},
      {"com.microsoft.QLinearAdd", QLinearBinary<BinaryOp::kAdd>},
      {"com.microsoft.QLinearConcat", QLinearConcat},
      {"com.microsoft.QLinearGlobalAveragePool", QLinearGlobalAveragePool},
      {"com.microsoft.QLinearLeakyRelu", QLinearLeakyRelu},
      {"com.microsoft.QLinearMul", QLinearBinary<BinaryOp::kMultiply>},
      {"com.microsoft.QLinearSigmoid", QLinearSigmoid},
      {"com.microsoft.QLinearSoftmax", QLinearSoftmax},
  };
}

}  // namespace padless::onnx
