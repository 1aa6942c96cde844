// Convolutions: plain, transposed and quantized.
#include "src/bindings/onnxruntime/geometry.h"
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

using internal::StoredConv;

Geometry GeometryOf(const Node& node, const StoredTensor& weights) {
  const Ints kernel = Spatial(Ints(weights.view.shape().begin(), weights.view.shape().end()));
  Require(node.IntList("kernel_shape", kernel) == kernel,
          "its weights do not match its attributes");
  return {node, kernel};
}

// Of a Conv or a ConvTranspose, whose weights may be computed. The node must then state its kernel,
// unless its pads do not depend on that.
Geometry GeometryOf(Scope& s, const Node& node) {
  if (IsFixed(node.input(1))) return GeometryOf(node, s.Stored(node.input(1)));
  Ints kernel = node.IntList("kernel_shape");
  if (kernel.empty()) {
    Require(!node.Text("auto_pad", "").starts_with("SAME"), "its kernel is unknown");
    kernel.assign(std::max(s.Rank(s.Tensor(node.input(1))) - 2, 0), 1);
  }
  return {node, kernel};
}

// All but the window.
ConvOptions OptionsOf(const Node& node, const Geometry& g) {
  return {.groups = node.Int("group", 1),
          .input_size_hint = g.declared_size,
          .batch_hint = std::max<int64_t>(DeclaredSize(node.input(0), 0), 0)};
}

StoredConv ForwardLayerOf(const Node& node, const StoredTensor& weights, std::vector<double> bias) {
  const Geometry g = GeometryOf(node, weights);
  StoredConv conv = {weights, WeightLayout::kOIHW, std::move(bias), OptionsOf(node, g)};
  conv.options.window = g.ToWindow();
  return conv;
}

// A Conv or a ConvTranspose of a channels-last x, whether or not its weights and its bias are
// constant.
GraphValue Convolve(Scope& s, const Node& node, GraphValue x, const ConvOptions& options,
                    const std::vector<GraphSize>& output_size = {}) {
  const bool transposed = node.type() == "ConvTranspose";
  const WeightLayout layout = transposed ? WeightLayout::kIOHW : WeightLayout::kOIHW;
  const bool adds_bias = node.has_input(2) && !(IsFixed(node.input(1)) && IsFixed(node.input(2)));
  GraphValue y;
  if (IsFixed(node.input(1))) {
    const std::vector<double> bias = adds_bias ? std::vector<double>() : BiasAt(s, node, 2);
    y = s.Convolve(x, {s.Stored(node.input(1)), layout, bias, options, transposed}, output_size);
  } else {
    Require(output_size.empty(), "it has output_shape, and computed weights");
    y = s.ConvolveByValue(x, ComputedWeights(s, node.input(1), s.Rank(x)), layout, options,
                          transposed);
  }
  return adds_bias ? s.Add(y, s.Tensor(node.input(2), 1)) : y;
}

GraphValue Finish(Scope& s, GraphValue channels_last) {
  const GraphValue y = s.ToChannelsFirst(channels_last);
  s.ExpectPixels(y);
  return y;
}

GraphValue Conv(Scope& s, const Node& node) {
  const Geometry g = GeometryOf(s, node);
  ConvOptions options = OptionsOf(node, g);
  options.window = g.ToWindow();
  return Finish(s,
                Convolve(s, node, s.ToChannelsLast(s.Tensor(node.input(0), g.rank + 2)), options));
}

GraphValue QLinearConv(Scope& s, const Node& node) {
  const StoredTensor weights = WeightsAt(s, node, 3, 0);
  const StoredConv conv = ForwardLayerOf(node, weights, BiasAt(s, node, 8, weights));
  const GraphValue x = RealAt(s, node, 0, weights.view.shape().size());
  return QuantizedBy(s, node, 6, Finish(s, s.Convolve(s.ToChannelsLast(x), conv)));
}

GraphValue ConvInteger(Scope& s, const Node& node) {
  const bool in_floats = IsKeptInFloats(s, node);
  const bool is_dynamic = node.has_input(2) && !IsFixed(node.input(2));
  Require(in_floats || !is_dynamic, "its zero point is not constant, and its sums stay integers");
  const StoredConv conv = ForwardLayerOf(node, s.Stored(node.input(1), {}, node.input(3), 0), {});
  const GraphValue x = s.ToChannelsLast(s.Tensor(node.input(0), conv.weights.view.shape().size()));
  const DataType type = TypeOf(node.input(0)).value();
  const GraphValue sums = is_dynamic
                              ? s.SumProducts(x, s.Tensor(node.input(2)), type, conv)
                              : s.SumProducts(x, {type, 1, ZeroPointAt(s, node, 2)}, conv,
                                              in_floats ? DataType::kFloat32 : DataType::kInt32);
  return Finish(s, sums);
}

// With output_shape, the pads depend on the input's size. So we compute the unpadded result, and
// slice it.
GraphValue ConvTransposeToSize(Scope& s, const Node& node, GraphValue x, ConvOptions options,
                               const Geometry& g, const Ints& output_size) {
  Require(std::ssize(output_size) == g.rank && AreModest(output_size, 1), "output_shape is wrong");
  Require(!g.declared_size.empty(), "it has output_shape, and an input of unknown size");
  std::vector<GraphSize> unpadded;
  for (int i = 0; i < g.rank; ++i) {
    const int64_t tail = g.Extent(i) - g.strides[i];
    Require(output_size[i] < (g.declared_size[i] + 1) * g.strides[i] + tail,
            "output_shape adds a whole stride");
    const GraphSize reached =
        s.Plus(s.Times(s.SizeOf(x, i + 1), g.strides[i]), tail + options.output_padding[i]);
    unpadded.push_back(s.CombineSizes(BinaryOp::kMaximum, reached, output_size[i]));
  }
  options.window = {g.strides, g.dilations};
  options.output_padding = {};
  GraphValue y = Convolve(s, node, x, options, unpadded);
  for (int i = 0; i < g.rank; ++i) {
    const int64_t odd_goes_first = g.auto_pad == "SAME_UPPER" ? 0 : 1;
    const GraphSize begin = s.Over(s.Minus(unpadded[i], output_size[i] - odd_goes_first), 2);
    y = s.Slice(y, i + 1, begin, s.Plus(begin, output_size[i]));
  }
  return y;
}

GraphValue ConvTranspose(Scope& s, const Node& node) {
  Geometry g = GeometryOf(s, node);
  ConvOptions options = OptionsOf(node, g);
  const GraphValue x = s.ToChannelsLast(s.Tensor(node.input(0), g.rank + 2));
  const Ints extra = options.output_padding = node.IntList("output_padding", Ints(g.rank, 0));
  // From a whole stride on, ONNX Runtime's answer is not the specified one.
  Require(std::ssize(extra) == g.rank && AreModest(extra, 0) &&
              std::equal(extra.begin(), extra.end(), g.strides.begin(), std::less<>()),
          "its output padding is not below its stride");
  Ints output_size = node.IntList("output_shape");
  if (std::ssize(output_size) == g.rank + 2) output_size = Spatial(output_size);
  if (!output_size.empty())
    return s.ToChannelsFirst(ConvTransposeToSize(s, node, x, options, g, output_size));
  for (int i = 0; g.IsSame() && i < g.rank; ++i) {
    const int64_t total = g.Extent(i) + extra[i] - g.strides[i];
    Require(total >= 0, "the CPU provider's SAME differs");
    const int64_t lo = g.auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    g.pads[i] = {lo, total - lo};
  }
  options.window = {g.strides, g.dilations, Padding::Explicit(g.pads)};
  return Finish(s, Convolve(s, node, x, options));
}

}  // namespace

std::vector<Row> ConvRows() {
  return {
      {"Conv", 1, 22, Conv},
      {"ConvInteger", 10, 10, ConvInteger},
      {"ConvTranspose", 1, 22, ConvTranspose},
      {"QLinearConv", 10, 10, QLinearConv},
  };
}

}  // namespace padless::onnx
