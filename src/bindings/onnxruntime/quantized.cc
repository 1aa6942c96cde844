#include "src/bindings/onnxruntime/quantized.h"

#include <cmath>
#include <limits>

namespace padless::onnx {
namespace {

template <class T>
T EntryFor(const std::vector<T>& one_or_each, size_t output) {
  return one_or_each[one_or_each.size() == 1 ? 0 : output];
}

// For each output: the most that its products can sum to. Without an axis, one bound for all.
std::vector<double> Reaches(const Constant& weights, std::optional<int> output_axis) {
  const int64_t outputs = output_axis ? weights.view.shape()[*output_axis] : 1;
  const int64_t line = output_axis ? weights.SizeFrom(*output_axis + 1) : weights.size();
  std::vector<double> reaches(outputs);
  weights.ForEach([&](int64_t i, double step, float /*scale*/) {
    reaches[i / line % outputs] += 255 * std::abs(step);
  });
  return reaches;
}

// The bias in units of the sums, unless it is finer than those, or a sum could then overflow.
std::optional<ConstTensorView> WholeBias(Scope& scope, float input_scale, const Constant& weights,
                                         std::optional<int> output_axis,
                                         std::span<const double> real_bias) {
  std::vector<double> whole(real_bias.size());
  for (size_t i = 0; i < whole.size(); ++i) {
    const double units = real_bias[i] / (input_scale * EntryFor(weights.scales, i));
    whole[i] = std::round(units);
    constexpr double kErrorOfScales = 4 * std::numeric_limits<float>::epsilon();
    if (std::abs(units - whole[i]) > kErrorOfScales * std::abs(units)) return std::nullopt;
  }
  if (!SumsFit(weights, output_axis, whole)) return std::nullopt;
  if (whole.empty()) return ConstTensorView();
  const std::span<int32_t> bias = scope.Allocate<int32_t>(std::ssize(whole));
  std::ranges::transform(whole, bias.begin(), [](double b) { return static_cast<int32_t>(b); });
  return ConstTensorView(bias.data(), {std::ssize(bias)});
}

}  // namespace

bool SumsFit(const Constant& weights, std::optional<int> output_axis,
             const std::vector<double>& whole_bias) {
  const auto fits = [&](const std::vector<double>& reaches) {
    for (size_t i = 0; i < std::max(whole_bias.size(), reaches.size()); ++i) {
      const double most = EntryFor(reaches, i) + (whole_bias.empty() ? 0 : std::abs(whole_bias[i]));
      if (std::isnan(most) || most > std::numeric_limits<int32_t>::max()) return false;
    }
    return true;
  };
  if (weights.size() == 0) return fits({0});
  // Quantizers give a dead channel a bias near the limit. Only then are the weights worth reading.
  const int64_t depth = weights.size() / (output_axis ? weights.view.shape()[*output_axis] : 1);
  return fits({255.0 * 255 * static_cast<double>(depth)}) || fits(Reaches(weights, output_axis));
}

int32_t ZeroPointAt(Scope& scope, const Node& node, size_t index) {
  if (!node.has_input(index)) return 0;
  const std::vector<double> zero_points = scope.Reals(node.input(index));
  Require(zero_points.size() == 1, "its zero point is not one number");
  return static_cast<int32_t>(zero_points[0]);
}

Quantization QuantizationAt(Scope& scope, const Node& node, size_t scale, Value tensor) {
  Require(IsByte(tensor), "its quantized tensor is not int8 or uint8");
  const std::vector<float> scales = scope.FloatList(node.input(scale));
  Require(scales.size() == 1, "a tensor that is not constant has several scales");
  return {TypeOf(tensor), scales[0], ZeroPointAt(scope, node, scale + 1)};
}

Signal SignalAt(Scope& scope, const Node& node, size_t index) {
  const Value input = node.input(index);
  Require(input != nullptr, "an input is missing");
  const Quantization quantization = QuantizationAt(scope, node, index + 1, input);
  const GraphValue bytes = scope.Tensor(input);
  return {scope.builder().Dequantize(bytes, quantization), bytes, quantization};
}

Constant ConstantAt(Scope& scope, const Node& node, size_t index, int axis) {
  return scope.Dequantized(node.input(index), node.input(index + 1), node.input(index + 2), axis);
}

void DefineQuantized(Scope& scope, const Node& node, GraphValue real, size_t scale) {
  if (!node.has_input(scale)) return scope.Define(node, real);
  scope.Define(node, scope.builder().Quantize(
                         real, QuantizationAt(scope, node, scale, node.outputs().at(0))));
}

Factors::Factors(Scope& scope, const Signal& signal, const Constant& constant,
                 std::optional<int> output_axis, std::span<const double> real_bias)
    : x(signal.real) {
  const auto is_usable = [&](float scale) {
    return scale > 0 && std::isnormal(scale * signal.quantization.scale);
  };
  if (signal.bytes.id != 0 && ElementSize(constant.view.type()) == 1 &&
      (constant.scales.size() == 1 || constant.axis == output_axis) &&
      std::ranges::all_of(constant.scales, is_usable)) {
    const std::optional<ConstTensorView> sums =
        WholeBias(scope, signal.quantization.scale, constant, output_axis, real_bias);
    if (sums) {
      x = signal.bytes;
      weights = constant.view;
      bias = *sums;
      quantization = {signal.quantization, {DataType::kFloat32}, constant.scales};
      for (const double zero_point : constant.zero_points) {
        quantization->weight_zero_points.push_back(static_cast<int32_t>(zero_point));
      }
      return;
    }
  }
  weights = constant.is_float() ? constant.view : scope.Floats(constant);
  if (real_bias.empty()) return;
  const std::span<float> floats = scope.Allocate<float>(std::ssize(real_bias));
  std::ranges::transform(real_bias, floats.begin(), [](double b) { return static_cast<float>(b); });
  bias = {floats.data(), {std::ssize(floats)}};
}

std::vector<double> BiasAt(Scope& scope, const Node& node, size_t index) {
  if (!node.has_input(index)) return {};
  Require(scope.ConstantOf(node.input(index)).view.shape().size() == 1, "its bias is not a list");
  return scope.Reals(node.input(index));
}

std::vector<double> BiasAt(Scope& scope, const Node& node, size_t index, const Signal& x,
                           const Constant& weights) {
  std::vector<double> bias = BiasAt(scope, node, index);
  Require(bias.empty() || weights.scales.size() == 1 || weights.scales.size() == bias.size(),
          "its bias does not match its weights");
  for (size_t i = 0; i < bias.size(); ++i)
    bias[i] *= x.quantization.scale * EntryFor(weights.scales, i);
  return bias;
}

GraphValue MultiplyByMatrix(Scope& scope, const Signal& x, const Constant& matrix, bool transposed,
                            std::span<const double> bias) {
  const Shape shape = matrix.view.shape();
  const int output_axis = transposed ? 0 : 1;
  Require(shape.size() == 2 && matrix.size() > 0, "its weights are not one matrix");
  Require(bias.empty() || std::ssize(bias) == shape[output_axis],
          "its bias does not match its weights");
  if (scope.is_trial()) return x.real;  // It has the result's rank.
  const Factors factors(scope, x, matrix, output_axis, bias);
  const ConstTensorView& stored = factors.weights;
  const ConstTensorView weights = transposed ? ConstTensorView(stored.data(), stored.type(),
                                                               {shape[1], shape[0]}, {1, shape[1]})
                                             : stored;
  return scope.builder().MatMul(factors.x, weights, factors.bias, factors.quantization);
}

}  // namespace padless::onnx
