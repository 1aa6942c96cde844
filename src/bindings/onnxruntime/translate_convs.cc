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

// All but the window.
StoredConv LayerOf(const Node& node, const Geometry& g, const StoredTensor& weights,
                   std::vector<double> bias) {
  return {weights,
          WeightLayout::kOIHW,
          std::move(bias),
          {.groups = node.Int("group", 1),
           .input_size_hint = g.declared_size,
           .batch_hint = std::max<int64_t>(DeclaredSize(node.input(0), 0), 0)}};
}

StoredConv ForwardLayerOf(const Node& node, const StoredTensor& weights, std::vector<double> bias) {
  const Geometry g = GeometryOf(node, weights);
  StoredConv conv = LayerOf(node, g, weights, std::move(bias));
  conv.options.window = g.ToWindow();
  return conv;
}

GraphValue Finish(Scope& s, GraphValue channels_last) {
  const GraphValue y = s.ToChannelsFirst(channels_last);
  s.ExpectPixels(y);
  return y;
}

GraphValue Conv(Scope& s, const Node& node) {
  const StoredConv conv = ForwardLayerOf(node, s.Stored(node.input(1)), BiasAt(s, node, 2));
  const GraphValue x = s.Tensor(node.input(0), conv.weights.view.shape().size());
  return Finish(s, s.Convolve(s.ToChannelsLast(x), conv));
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
GraphValue ConvTransposeToSize(Scope& s, GraphValue x, StoredConv conv, const Geometry& g,
                               const Ints& output_size) {
  Require(std::ssize(output_size) == g.rank && AreModest(output_size, 1), "output_shape is wrong");
  Require(!g.declared_size.empty(), "it has output_shape, and an input of unknown size");
  std::vector<GraphSize> unpadded;
  for (int i = 0; i < g.rank; ++i) {
    const int64_t tail = g.Extent(i) - g.strides[i];
    Require(output_size[i] < (g.declared_size[i] + 1) * g.strides[i] + tail,
            "output_shape adds a whole stride");
    const GraphSize reached =
        s.Plus(s.Times(s.SizeOf(x, i + 1), g.strides[i]), tail + conv.options.output_padding[i]);
    unpadded.push_back(s.CombineSizes(BinaryOp::kMaximum, reached, output_size[i]));
  }
  conv.options.window = {g.strides, g.dilations};
  conv.options.output_padding = {};
  GraphValue y = s.Convolve(x, conv, unpadded);
  for (int i = 0; i < g.rank; ++i) {
    const int64_t odd_goes_first = g.auto_pad == "SAME_UPPER" ? 0 : 1;
    const GraphSize begin = s.Over(s.Minus(unpadded[i], output_size[i] - odd_goes_first), 2);
    y = s.Slice(y, i + 1, begin, s.Plus(begin, output_size[i]));
  }
  return y;
}

GraphValue ConvTranspose(Scope& s, const Node& node) {
  const StoredTensor weights = s.Stored(node.input(1));
  Geometry g = GeometryOf(node, weights);
  StoredConv conv = LayerOf(node, g, weights, BiasAt(s, node, 2));
  conv.layout = WeightLayout::kIOHW;
  conv.transposed = true;
  const GraphValue x = s.ToChannelsLast(s.Tensor(node.input(0), g.rank + 2));
  const Ints extra = conv.options.output_padding = node.IntList("output_padding", Ints(g.rank, 0));
  // From a whole stride on, ONNX Runtime's answer is not the specified one.
  Require(std::ssize(extra) == g.rank && AreModest(extra, 0) &&
              std::equal(extra.begin(), extra.end(), g.strides.begin(), std::less<>()),
          "its output padding is not below its stride");
  Ints output_size = node.IntList("output_shape");
  if (std::ssize(output_size) == g.rank + 2) output_size = Spatial(output_size);
  if (!output_size.empty())
    return s.ToChannelsFirst(ConvTransposeToSize(s, x, conv, g, output_size));
  for (int i = 0; g.IsSame() && i < g.rank; ++i) {
    const int64_t total = g.Extent(i) + extra[i] - g.strides[i];
    Require(total >= 0, "the CPU provider's SAME differs");
    const int64_t lo = g.auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    g.pads[i] = {lo, total - lo};
  }
  conv.options.window = {g.strides, g.dilations, Padding::Explicit(g.pads)};
  return Finish(s, s.Convolve(x, conv));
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
