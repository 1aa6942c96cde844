// The operators that quantize or dequantize, and the QLinear operators that have no window. Each is
// recorded as its float operation between the two, which the graph's passes turn back into 8 bits.
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {

int32_t ZeroPointAt(Scope& s, const Node& node, size_t index) {
  if (!node.has_input(index)) return 0;
  const std::vector<double> zero_points = s.Stored(node.input(index)).Reals();
  Require(zero_points.size() == 1, "its zero point is not one number");
  return static_cast<int32_t>(zero_points[0]);
}

static Quantization QuantizationAt(Scope& s, const Node& node, size_t scale, Value tensor) {
  Require(IsByte(tensor), "its quantized tensor is not int8 or uint8");
  const std::vector<float> scales = s.FloatList(node.input(scale));
  Require(scales.size() == 1, "a tensor that is not constant has several scales");
  return {TypeOf(tensor).value(), scales[0], ZeroPointAt(s, node, scale + 1)};
}

GraphValue RealAt(Scope& s, const Node& node, size_t index, std::optional<int> rank) {
  const Quantization quantization = QuantizationAt(s, node, index + 1, node.input(index));
  return s.Dequantize(s.Tensor(node.input(index), rank), quantization);
}

StoredTensor WeightsAt(Scope& s, const Node& node, size_t index, int axis) {
  return s.Stored(node.input(index), node.input(index + 1), node.input(index + 2), axis);
}

std::vector<double> BiasAt(Scope& s, const Node& node, size_t index, const StoredTensor& weights) {
  std::vector<double> bias = BiasAt(s, node, index);
  const std::vector<float>& scales = weights.scales;
  Require(bias.empty() || scales.size() == 1 || scales.size() == bias.size(),
          "its bias does not match its weights");
  return weights.RealBias(std::move(bias), s.Float(node.input(1)));
}

GraphValue QuantizedBy(Scope& s, const Node& node, size_t scale, GraphValue real) {
  if (!node.has_input(scale)) return real;
  return s.Quantize(real, QuantizationAt(s, node, scale, node.output()));
}

namespace {

void ReadScaleAttributes(const Node& node) {
  // One scale has no axis, the types are those of the values, and only 8-bit floats can fail to
  // saturate.
  node.Ignore({"axis", "output_dtype", "saturate"});
  Require(node.Int("block_size", 0) == 0, "its scales are by blocks");
  Require(node.Int("precision", 0) == 0, "it divides in another type");
}

GraphValue QuantizeLinear(Scope& s, const Node& node) {
  ReadScaleAttributes(node);
  return QuantizedBy(s, node, 1, s.Tensor(node.input(0)));
}

GraphValue DequantizeLinear(Scope& s, const Node& node) {
  ReadScaleAttributes(node);
  return RealAt(s, node, 0);
}

GraphValue DynamicQuantizeLinear(Scope& s, const Node& node) {
  const auto [bytes, scale, zero_point] = s.QuantizeToRange(s.Tensor(node.input(0)));
  s.Define(node.outputs().at(1), scale);
  s.Define(node.outputs().at(2), zero_point);
  return bytes;
}

template <BinaryOp kOp>
GraphValue QLinearBinary(Scope& s, const Node& node) {
  const GraphValue a = RealAt(s, node, 0);
  return QuantizedBy(s, node, 6, s.Binary(kOp, a, RealAt(s, node, 3)));
}

GraphValue QLinearSigmoid(Scope& s, const Node& node) {
  return QuantizedBy(s, node, 3, s.Activate(RealAt(s, node, 0), Activation::Sigmoid()));
}

GraphValue QLinearLeakyRelu(Scope& s, const Node& node) {
  const Activation activation = Activation::LeakyRelu(node.Float("alpha", 0.01F));
  return QuantizedBy(s, node, 3, s.Activate(RealAt(s, node, 0), activation));
}

GraphValue QLinearSoftmax(Scope& s, const Node& node) {
  const GraphValue x = RealAt(s, node, 0);
  const int axis = AxisIn(node.Int("axis", -1), s.Rank(x));
  Require(node.Int("opset", 0) >= 13 || axis + 1 == s.Rank(x), "it spans several axes");
  return QuantizedBy(s, node, 3, s.Softmax(x, axis));
}

GraphValue QLinearConcat(Scope& s, const Node& node) {
  std::vector<GraphValue> parts;
  for (size_t i = 2; i < node.inputs().size(); i += 3) parts.push_back(RealAt(s, node, i));
  Require(!parts.empty(), "it has no parts");
  return QuantizedBy(s, node, 0, s.Concat(parts, AxisIn(node.Int("axis", 0), s.Rank(parts[0]))));
}

GraphValue QLinearGlobalAveragePool(Scope& s, const Node& node) {
  const GraphValue x = RealAt(s, node, 0);
  Require(s.Rank(x) >= 3, "it has no spatial axis");
  const int first = node.Int("channels_last", 0) != 0 ? 1 : 2;
  return QuantizedBy(s, node, 3,
                     s.Reduce(ReduceOp::kMean, x, AxesFrom(first, first + s.Rank(x) - 2)));
}

GraphValue QLinearMatMul(Scope& s, const Node& node) {
  const GraphValue x = RealAt(s, node, 0);
  return QuantizedBy(s, node, 6, s.MultiplyByMatrix(x, WeightsAt(s, node, 3, 1), false, {}));
}

GraphValue QGemm(Scope& s, const Node& node) {
  Require(node.Int("transA", 0) == 0 && node.Float("alpha", 1) == 1,
          "it transposes its input or scales its product");
  const bool transposed = node.Int("transB", 0) != 0;
  const GraphValue x = RealAt(s, node, 0, 2);
  const StoredTensor matrix = WeightsAt(s, node, 3, transposed ? 0 : 1);
  return QuantizedBy(s, node, 7,
                     s.MultiplyByMatrix(x, matrix, transposed, BiasAt(s, node, 6, matrix)));
}

}  // namespace

std::vector<Row> QuantizedRows() {
  return {
      {"DequantizeLinear", 10, 28, DequantizeLinear},
      {"DynamicQuantizeLinear", 11, 11, DynamicQuantizeLinear},
      {"QLinearMatMul", 10, 21, QLinearMatMul},
      {"QuantizeLinear", 10, 28, QuantizeLinear},
      {"com.microsoft.QGemm", 1, 1, QGemm},
      {"com.microsoft.QLinearAdd", 1, 1, QLinearBinary<BinaryOp::kAdd>},
      {"com.microsoft.QLinearConcat", 1, 1, QLinearConcat},
      {"com.microsoft.QLinearGlobalAveragePool", 1, 1, QLinearGlobalAveragePool},
      {"com.microsoft.QLinearLeakyRelu", 1, 1, QLinearLeakyRelu},
      {"com.microsoft.QLinearMul", 1, 1, QLinearBinary<BinaryOp::kMultiply>},
      {"com.microsoft.QLinearSigmoid", 1, 1, QLinearSigmoid},
      {"com.microsoft.QLinearSoftmax", 1, 1, QLinearSoftmax},
  };
}

}  // namespace padless::onnx
