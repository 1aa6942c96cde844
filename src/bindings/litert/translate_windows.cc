// Convolutions, pools, resizes and pads.
#include "src/bindings/litert/scope.h"

namespace padless::litert {
namespace {

Window WindowOf(TfLitePadding padding, const Ints& strides, const Ints& dilations = {}) {
  Require(padding != kTfLitePaddingUnknown, "its padding is unknown");
  return {strides, dilations, padding == kTfLitePaddingSame ? Padding::Same() : Padding::Valid()};
}

// An 8-bit layer's bias is in units of its sums, whatever scale the file gives it.
std::vector<double> BiasOf(Scope& s, const Node& node, size_t place, int input,
                           const StoredTensor& weights) {
  const DataType type = s.model().TypeOf(input);
  // LiteRT would quantize a float input on the fly, and so give other results.
  Require(s.model().TypeOf(node.input(1)) == type, "its weights and its input differ in type");
  if (!node.has_input(place)) return {};
  const DataType sum = type == DataType::kFloat32 ? type : DataType::kInt32;
  Require(s.model().TypeOf(node.input(place)) == sum, "its bias has an unusual type");
  const std::vector<double> bias = s.Weights(node.input(place)).Reals();
  return sum == type ? bias : weights.RealBias(bias, s.model().QuantizationOf(input).scale);
}

// A transposed one's inputs are its output's shape, the weights, the image and the bias.
GraphValue Convolve(Scope& s, const Node& node, WeightLayout layout, const Window& window,
                    bool transposed = false) {
  const int input = node.input(transposed ? 2 : 0);
  const Ints shape = s.model().DeclaredShapeOf(input);
  const Ints filter = s.model().DeclaredShapeOf(node.input(1));
  Require(shape.size() == filter.size() && shape.size() == window.strides.size() + 2 &&
              shape.back() > 0 && filter.back() > 0,
          "a rank is wrong, or its channels may vary");
  ConvOptions options = {window};
  if (layout == WeightLayout::k1HWO) options.groups = shape.back();
  if (layout == WeightLayout::kOHWI && !transposed)
    options.groups = std::max<int64_t>(shape.back() / filter.back(), 1);
  if (!s.model().IsConstant(node.input(1)) && !transposed && shape.size() == 4) {
    const auto y = s.ConvolveByValue(s.Stored(input), s.Stored(node.input(1)), layout, options);
    return node.has_input(2) ? s.Add(y, s.Stored(node.input(2))) : y;
  }
  if (std::count(shape.begin() + 1, shape.end(), -1) == 0) {
    options.input_size_hint.assign(shape.begin() + 1, shape.end() - 1);
    options.batch_hint = std::max<int64_t>(shape[0], 1);
  }
  const Ints sizes = transposed ? s.Integers(node.input(0)) : Ints(2);
  Require(!transposed || sizes.size() == shape.size(), "its output's shape has the wrong length");
  const StoredTensor weights = s.Weights(node.input(1));
  const std::vector<double> bias = BiasOf(s, node, transposed ? 3 : 2, input, weights);
  return s.Convolve(s.Real(input), {weights, layout, bias, options, transposed},
                    {sizes.begin() + 1, sizes.end() - 1});
}

template <class Params, WeightLayout kLayout>
GraphValue Conv2d(Scope& s, const Node& node) {
  const auto& p = node.params<Params>();
  const Window window = WindowOf(p.padding, {p.stride_height, p.stride_width},
                                 {p.dilation_height_factor, p.dilation_width_factor});
  return s.Fused(Convolve(s, node, kLayout, window), p.activation);
}

GraphValue TransposeConv(Scope& s, const Node& node) {
  const auto& p = node.params<TfLiteTransposeConvParams>();
  const Window window = WindowOf(p.padding, {p.stride_height, p.stride_width});
  return s.Fused(Convolve(s, node, WeightLayout::kOHWI, window, true), p.activation);
}

GraphValue Conv3d(Scope& s, const Node& node) {
  const auto& p = node.params<TfLiteConv3DParams>();
  const Window window =
      WindowOf(p.padding, {p.stride_depth, p.stride_height, p.stride_width},
               {p.dilation_depth_factor, p.dilation_height_factor, p.dilation_width_factor});
  const bool transposed = node.code == kTfLiteBuiltinConv3dTranspose;
  const WeightLayout layout = transposed ? WeightLayout::kHWOI : WeightLayout::kHWIO;
  return s.Fused(Convolve(s, node, layout, window, transposed), p.activation);
}

GraphValue FullyConnected(Scope& s, const Node& node) {
  const auto& p = node.params<TfLiteFullyConnectedParams>();
  const StoredTensor weights = s.Weights(node.input(1));
  Require(p.weights_format == kTfLiteFullyConnectedWeightsFormatDefault, "it is shuffled");
  Require(weights.view.shape().size() == 2, "its weights are no matrix");
  GraphValue x = s.Stored(node.input(0));
  if (!p.keep_num_dims) x = s.Reshape(x, {-1, weights.view.shape().back()});
  const std::vector<double> bias = BiasOf(s, node, 2, node.input(0), weights);
  return s.Fused(s.MultiplyByMatrix(s.Real(node.input(0), x), weights, true, bias), p.activation);
}

GraphValue BatchMatMul(Scope& s, const Node& node) {
  const auto& p = node.params<TfLiteBatchMatMulParams>();
  const GraphValue x = p.adj_x ? s.SwapLastAxes(s.Stored(node.input(0))) : s.Stored(node.input(0));
  const int y = node.input(1);
  if (!s.model().IsConstant(y) || s.model().ShapeOf(y).size() != 2)
    return s.BatchMatMul(x, p.adj_y ? s.SwapLastAxes(s.Stored(y)) : s.Stored(y));
  return s.MultiplyByMatrix(x, s.Weights(y), p.adj_y, BiasOf(s, node, 2, node.input(0), {}));
}

GraphValue Pool2d(Scope& s, const Node& node) {
  const auto& p = node.params<TfLitePoolParams>();
  const auto kind = node.code == kTfLiteBuiltinMaxPool2d ? PoolKind::kMax : PoolKind::kAverage;
  const Window window = WindowOf(p.padding, {p.stride_height, p.stride_width});
  const PoolOptions options = {kind, {p.filter_height, p.filter_width}, window};
  // LiteRT takes 8-bit inputs to have the output's scale.
  return s.Fused(s.Pool(s.Real(node.outputs[0], s.Stored(node.input(0))), options), p.activation);
}

template <class Params>
GraphValue Resize(Scope& s, const Node& node) {
  const auto& p = node.params<Params>();
  const Ints to = s.Integers(node.input(1));
  const Ints shape = s.model().ShapeOf(node.input(0));
  const DataType type = s.model().TypeOf(node.input(0));
  Require(to.size() == 2 && shape.size() == 4 && !(p.align_corners && p.half_pixel_centers),
          "its ranks or its options are wrong");
  ResizeOptions options = {.coordinates = ResizeCoordinates::kAsymmetric};
  if (p.half_pixel_centers) options.coordinates = ResizeCoordinates::kHalfPixel;
  if (p.align_corners) options.coordinates = ResizeCoordinates::kAlignCorners;
  if (node.code == kTfLiteBuiltinResizeBilinear) {
    for (size_t i = 0; i < 2 && type == DataType::kInt8; ++i) {
      const int64_t steps = std::max<int64_t>(to[i] - p.align_corners, 1);
      Require(512 * (shape[i + 1] - p.align_corners) % steps == 0, "LiteRT rounds its step");
    }
    options.mode = ResizeMode::kLinear;
    return s.Resize(s.Real(node.outputs[0], s.Stored(node.input(0))), options, {to[0], to[1]});
  }
  options.rounding = p.align_corners ? NearestRounding::kHalfUp : NearestRounding::kFloor;
  options.type = type;
  return s.ResizeBySteps(s.Stored(node.input(0)), options, {0, 0}, {to[0], to[1]});
}

GraphValue Pad(Scope& s, const Node& node) {
  const Ints amounts = s.Integers(node.input(1));
  Require(amounts.size() % 2 == 0 && std::ranges::min(amounts) >= 0, "its pads are wrong");
  PadOptions options;
  for (size_t i = 0; i < amounts.size(); i += 2)
    options.pads.emplace_back(amounts[i], amounts[i + 1]);
  const DataType type = s.model().TypeOf(node.input(0));
  if (node.code == kTfLiteBuiltinMirrorPad) {
    const TfLiteMirrorPaddingMode mode = node.params<TfLiteMirrorPaddingParams>().mode;
    options.borders = {mode == kTfLiteMirrorPaddingReflect ? Border::kReflect : Border::kSymmetric};
  } else if (node.has_input(2)) {
    const StoredTensor value = s.Weights(node.input(2));
    Require(s.model().TypeOf(node.input(2)) == type && value.size() == 1, "its value is wrong");
    options.value = (type == DataType::kFloat32 ? value : StoredTensor{value.view}).Reals()[0];
  } else if (type != DataType::kFloat32) {
    options.value = s.model().QuantizationOf(node.outputs[0]).zero_point;
  }
  return s.Pad(s.Stored(node.input(0)), options);
}

}  // namespace

std::vector<Row> WindowRows() {
  return {
      {kTfLiteBuiltinAveragePool2d, "AVERAGE_POOL_2D", 3, kReals, Pool2d},
      {kTfLiteBuiltinBatchMatmul, "BATCH_MATMUL", 4, kFloats, BatchMatMul},
      {kTfLiteBuiltinConv2d, "CONV_2D", 8, kReals, Conv2d<TfLiteConvParams, WeightLayout::kOHWI>},
      {kTfLiteBuiltinConv3d, "CONV_3D", 1, kFloats, Conv3d},
      {kTfLiteBuiltinConv3dTranspose, "CONV_3D_TRANSPOSE", 1, kFloats, Conv3d},
      {kTfLiteBuiltinDepthwiseConv2d, "DEPTHWISE_CONV_2D", 7, kReals,
       Conv2d<TfLiteDepthwiseConvParams, WeightLayout::k1HWO>},
      {kTfLiteBuiltinFullyConnected, "FULLY_CONNECTED", 14, kReals, FullyConnected},
      {kTfLiteBuiltinMaxPool2d, "MAX_POOL_2D", 3, kReals, Pool2d},
      {kTfLiteBuiltinMirrorPad, "MIRROR_PAD", 3, kStored, Pad},
      {kTfLiteBuiltinPad, "PAD", 6, kStored, Pad},
      {kTfLiteBuiltinPadv2, "PADV2", 6, kStored, Pad},
      {kTfLiteBuiltinResizeBilinear, "RESIZE_BILINEAR", 4, kReals,
       Resize<TfLiteResizeBilinearParams>},
      {kTfLiteBuiltinResizeNearestNeighbor, "RESIZE_NEAREST_NEIGHBOR", 4, kStored,
       Resize<TfLiteResizeNearestNeighborParams>},
      {kTfLiteBuiltinTransposeConv, "TRANSPOSE_CONV", 5, kReals, TransposeConv},
  };
}

}  // namespace padless::litert
