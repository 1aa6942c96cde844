// Convolutions: plain, transposed and quantized.
#include "src/bindings/onnxruntime/geometry.h"
#include "src/bindings/onnxruntime/quantized.h"
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

struct ConvParts {
  ConvParts(Scope& scope, const Node& node, const Signal& input, Constant filter,
            std::vector<double> real_bias, bool transposed)
      : geometry(node, Spatial(Ints(filter.view.shape().begin(), filter.view.shape().end()))) {
    Shape shape = filter.view.shape();
    const int64_t groups = node.Int("group", 1);
    Require(node.IntList("kernel_shape", geometry.kernel) == geometry.kernel && groups >= 1 &&
                shape[0] >= groups && shape[0] % groups == 0 && shape[1] >= 1,
            "its weights do not match its attributes");
    Require(
        real_bias.empty() || std::ssize(real_bias) == (transposed ? shape[1] * groups : shape[0]),
        "its bias does not match its weights");
    options.groups = groups;
    options.input_size_hint = geometry.declared_size;
    options.batch_hint = std::max<int64_t>(DeclaredSize(node.input(0), 0), 0);
    if (scope.is_trial()) {  // One channel of the weights shows what padless makes of the window.
      shape[0] = shape[1] = options.groups = 1;
      filter = {{filter.view.data(), filter.view.type(), shape}};
      real_bias = {};
    }
    std::optional<int> output_axis = transposed ? 1 : 0;
    if (transposed && groups > 1) output_axis = {};
    const Factors factors(scope, input, filter, output_axis, real_bias);
    x = scope.builder().ToChannelsLast(factors.x);
    weights = factors.weights;
    bias = factors.bias;
    options.quantization = factors.quantization;
  }

  ConvParts(Scope& scope, const Node& node, bool transposed)
      : ConvParts(
            scope, node,
            scope.SignalOf(node.input(0), scope.ConstantOf(node.input(1)).view.shape().size()),
            scope.ConstantOf(node.input(1)), BiasAt(scope, node, 2), transposed) {}

  Geometry geometry;
  GraphValue x;
  ConstTensorView weights;
  ConstTensorView bias;
  ConvOptions options;
};

// The CPU provider refuses a result without pixels.
GraphValue Finish(Scope& scope, GraphValue channels_last) {
  const GraphValue y = scope.builder().ToChannelsFirst(channels_last);
  scope.ExpectPixels(y);
  return y;
}

GraphValue Convolve(Scope& scope, ConvParts conv) {
  conv.options.window = conv.geometry.ToWindow();
  return Finish(scope, scope.builder().Conv(conv.x, {conv.weights, WeightLayout::kOIHW}, conv.bias,
                                            conv.options));
}

void Conv(Scope& scope, const Node& node) {
  scope.Define(node, Convolve(scope, {scope, node, /*transposed=*/false}));
}

void QLinearConv(Scope& scope, const Node& node) {
  const Constant filter = ConstantAt(scope, node, 3, 0);
  scope.Tensor(node.input(0), filter.view.shape().size());  // The model need not declare its rank.
  const Signal x = SignalAt(scope, node, 0);
  const ConvParts conv(scope, node, x, filter, BiasAt(scope, node, 8, x, filter), false);
  DefineQuantized(scope, node, Convolve(scope, conv), 6);
}

// Whether we can leave out the integers, and give the readers the floats that they would make.
bool IsOnlyCastToFloat(Value value) {
  const auto casts = [](const auto& reader) {
    const Node node(reader.node);
    return node.type() == "Cast" && IsFloat(node.outputs().at(0)) && node.owner().empty();
  };
  return !value.IsGraphOutput() && std::ranges::all_of(value.GetConsumers(), casts);
}

// What a zero point adds to each sum over an input that is not padded with it: itself, times the
// weights that meet data.
GraphValue ShareOfZeroPoint(Scope& scope, const ConvParts& conv, const Constant& filter,
                            GraphValue zero_point) {
  GraphBuilder& builder = scope.builder();
  const Geometry& g = conv.geometry;
  const bool has_pads = g.IsSame() || !AllAre(g.pads, Pads{});
  const int64_t outputs = filter.view.shape()[0];
  const int64_t taps = has_pads ? filter.SizeFrom(2) : 1;
  const int64_t row = filter.SizeFrom(1);
  const std::span<float> totals = scope.Allocate<float>(outputs * taps);
  std::ranges::fill(totals, 0);
  filter.ForEach([&](int64_t i, double step, float /*scale*/) {
    totals[i / row * taps + i % taps] += static_cast<float>(step);
  });
  if (!has_pads) {
    return builder.Multiply(builder.Constant({totals.data(), {outputs}}), zero_point);
  }
  const GraphValue plane =
      builder.Dequantize(builder.Slice(conv.x, -1, 0, 1), conv.options.quantization.value().input);
  Shape shape = filter.view.shape();
  shape[1] = 1;
  return builder.Conv(builder.Add(builder.Multiply(plane, builder.Scalar(0)), zero_point),
                      {{totals.data(), shape}, WeightLayout::kOIHW}, {},
                      {.window = g.ToWindow(),
                       .algorithm = ConvAlgorithm::kDirect,
                       .precision = Precision::kFloat32});
}

// Whether a float holds that share exactly. If not, subtracting it could leave little but its
// rounding error.
bool HasExactShare(const Constant& filter) {
  if (filter.view.shape().size() < 3 || filter.size() == 0) return true;
  const int64_t taps = filter.SizeFrom(2);
  const int64_t row = filter.SizeFrom(1);
  std::vector<double> totals(filter.view.shape()[0] * taps);
  filter.ForEach(
      [&](int64_t i, double step, float /*scale*/) { totals[i / row * taps + i % taps] += step; });
  for (auto first = totals.begin(); first != totals.end(); first += taps) {
    const auto add_size = [](double sum, double total) { return sum + std::abs(total); };
    if (255 * std::accumulate(first, first + taps, 0.0, add_size) > 0x1p24) return false;
  }
  return true;
}

// A zero point that only a run knows is taken as 0, and its share then subtracted in floats.
void ConvInteger(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const Value output = node.outputs().at(0);
  const bool in_floats =
      scope.is_trial() ? IsOnlyCastToFloat(output) : scope.IsKeptInFloats(output);
  const bool is_dynamic = node.has_input(2) && !IsFixed(node.input(2));
  Require(in_floats || !is_dynamic, "its zero point is not constant, and its sums stay integers");
  const Constant filter = scope.Dequantized(node.input(1), {}, node.input(3), 0);
  Require(SumsFit(filter, 0, {}), "its sums could overflow");
  Require(!is_dynamic || !scope.is_trial() || HasExactShare(filter),
          "its zero point's share is too large for a float");

  Quantization unit = {TypeOf(node.input(0))};
  if (!is_dynamic) unit.zero_point = ZeroPointAt(scope, node, 2);
  const GraphValue bytes = scope.Tensor(node.input(0), filter.view.shape().size());
  ConvParts conv(scope, node, {builder.Dequantize(bytes, unit), bytes, unit}, filter, {}, false);
  conv.options.quantization.value().output.type = in_floats ? DataType::kFloat32 : DataType::kInt32;
  GraphValue sums = Convolve(scope, conv);
  if (is_dynamic) {
    const GraphValue zero_point =
        builder.Reshape(builder.Dequantize(scope.Tensor(node.input(2)), unit), {});
    if (!scope.is_trial()) {
      sums = builder.ToChannelsFirst(builder.Subtract(
          builder.ToChannelsLast(sums), ShareOfZeroPoint(scope, conv, filter, zero_point)));
    }
  }
  scope.DefineSums(output, sums, in_floats);
}

// With output_shape, the pads depend on the input's size. So we compute the unpadded result, and
// slice it.
GraphValue ConvTransposeToSize(GraphBuilder& builder, ConvParts& conv, const Ints& output_size) {
  const Geometry& g = conv.geometry;
  Require(std::ssize(output_size) == g.rank && AreModest(output_size, 1), "output_shape is wrong");
  Require(!g.declared_size.empty(), "it has output_shape, and an input of unknown size");
  std::vector<GraphSize> unpadded;
  for (int i = 0; i < g.rank; ++i) {
    const int64_t tail = g.Extent(i) - g.strides[i];
    Require(output_size[i] < (g.declared_size[i] + 1) * g.strides[i] + tail,
            "output_shape adds a whole stride");
    const GraphSize steps =
        builder.CombineSizes(BinaryOp::kMultiply, builder.SizeOf(conv.x, i + 1), g.strides[i]);
    const GraphSize reached =
        builder.CombineSizes(BinaryOp::kAdd, steps, tail + conv.options.output_padding[i]);
    unpadded.push_back(builder.CombineSizes(BinaryOp::kMaximum, reached, output_size[i]));
  }
  conv.options.window = {g.strides, g.dilations};
  conv.options.output_padding = {};
  GraphValue y = builder.ConvTranspose(conv.x, {conv.weights, WeightLayout::kIOHW}, conv.bias,
                                       conv.options, unpadded);
  for (int i = 0; i < g.rank; ++i) {
    const int64_t odd_goes_first = g.auto_pad == "SAME_UPPER" ? 0 : 1;
    const GraphSize begin = builder.CombineSizes(
        BinaryOp::kDivide,
        builder.CombineSizes(BinaryOp::kSubtract, unpadded[i], output_size[i] - odd_goes_first), 2);
    y = builder.Slice(y, i + 1, begin, builder.CombineSizes(BinaryOp::kAdd, begin, output_size[i]));
  }
  return y;
}

void ConvTranspose(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  ConvParts conv(scope, node, /*transposed=*/true);
  Geometry& g = conv.geometry;
  const Ints extra = conv.options.output_padding = node.IntList("output_padding", Ints(g.rank, 0));
  // From a whole stride on, ONNX Runtime's answer is not the specified one.
  Require(std::ssize(extra) == g.rank && AreModest(extra, 0) &&
              std::equal(extra.begin(), extra.end(), g.strides.begin(), std::less<>()),
          "its output padding is not below its stride");
  Ints output_size = node.IntList("output_shape");
  if (std::ssize(output_size) == g.rank + 2) output_size = Spatial(output_size);
  if (!output_size.empty()) {
    return scope.Define(node,
                        builder.ToChannelsFirst(ConvTransposeToSize(builder, conv, output_size)));
  }
  for (int i = 0; g.IsSame() && i < g.rank; ++i) {
    const int64_t total = g.Extent(i) + extra[i] - g.strides[i];
    Require(total >= 0, "the CPU provider's SAME differs");
    const int64_t lo = g.auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    g.pads[i] = {lo, total - lo};
  }
  conv.options.window = {g.strides, g.dilations, Padding::Explicit(g.pads)};
  const Weights weights(conv.weights, WeightLayout::kIOHW);
  scope.Define(node,
               Finish(scope, builder.ConvTranspose(conv.x, weights, conv.bias, conv.options)));
}

}  // namespace

Translators ConvTranslators() {
  return {
      {"Conv", Conv},
      {"ConvInteger", ConvInteger},
      {"ConvTranspose", ConvTranspose},
      {"QLinearConv", QLinearConv},
  };
}

}  // namespace padless::onnx
