// Pools, Pad and Resize.
#include <numeric>

#include "src/bindings/onnxruntime/geometry.h"
#include "src/bindings/onnxruntime/quantized.h"
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

template <class T>
T Named(const std::map<std::string, T>& table, const std::string& name) {
  if (!table.contains(name)) throw Declined("padless has no mode " + name);
  return table.at(name);
}

// ---- Pools

PoolOptions PoolOfKind(const Node& node, PoolKind kind) {
  PoolOptions options;
  options.kind = kind;
  if (kind == PoolKind::kLp) {
    Require(node.version() >= 2, "its exponent is not an integer");
    options.p = static_cast<float>(node.Int("p", 2));
  }
  return options;
}

template <PoolKind kKind>
void GlobalPool(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  PoolOptions options = PoolOfKind(node, kKind);
  options.global = true;
  const GraphValue x = scope.Tensor(node.input(0));
  Require(scope.Rank(x) >= 3 && scope.Rank(x) <= 5, "it does not have 1 to 3 spatial axes");
  scope.ExpectPixels(x);
  if (kKind == PoolKind::kAverage) {  // A mean takes either layout, and chains on maps of any size.
    std::vector<int> spatial(scope.Rank(x) - 2);
    std::iota(spatial.begin(), spatial.end(), 2);
    return scope.Define(node, builder.Reduce(ReduceOp::kMean, x, spatial));
  }
  scope.Define(node, builder.ToChannelsFirst(builder.Pool(builder.ToChannelsLast(x), options)));
}

// Before opset 19, ONNX Runtime's counted averages divide by the whole kernel, even where that
// overhangs the padding. After version 1.24 they no longer do so in ceil mode.
bool DividesByWholeKernel(const Node& node, const PoolOptions& options) {
  return options.count_padding && node.version() < 19 &&
         (RuntimeVersion() == 24 || !options.ceil_mode);
}

void RequireTheCpuProviderAgrees(const Node& node, const Geometry& g, const PoolOptions& options) {
  if (RuntimeVersion() == 24 && options.ceil_mode) {
    Require(!g.IsSame() && !DividesByWholeKernel(node, options),
            "the CPU provider's ceil mode differs");
  }
  for (int i = 0; i < g.rank; ++i) {
    const Pads pads = g.pads[i];
    Require(std::max(pads.lo, pads.hi) < g.kernel[i], "a pad is as large as the kernel");
    // Such a window could step over the whole input, and so hold no data.
    Require(g.dilations[i] == 1 || pads.lo == 0 ||
                (!g.declared_size.empty() && g.declared_size[i] >= g.dilations[i]),
            "a dilated window could miss the input");
    if (RuntimeVersion() > 24 && options.count_padding && node.version() >= 19 && g.rank == 2) {
      // It runs some channel counts in blocks, and then divides as before opset 19.
      Require(g.IsSame() || g.declared_size.empty() ||
                  g.declared_size[i] + pads.lo + pads.hi >= g.Extent(i),
              "the CPU provider's average over too small an input depends on the CPU");
    }
    if (RuntimeVersion() == 24 && options.count_padding && node.version() >= 19) {
      // It takes entry 2i + 1 of the attribute for the end of axis i.
      const int entry = 2 * i + 1;
      const int64_t taken = entry < g.rank ? g.pads[entry].lo : g.pads[entry - g.rank].hi;
      Require(taken == pads.hi && (!g.IsSame() || g.rank == 1),
              "the CPU provider counts other pads");
    }
  }
}

// ONNX Runtime rounds the number of windows toward zero. So a window that exceeds the padded input
// by less than a stride still gives an output. Where that can happen we round up, and then slice
// off the window too many that other sizes get.
GraphValue PoolTowardZero(GraphBuilder& builder, GraphValue x, const Geometry& g,
                          PoolOptions options, bool whole_kernel) {
  options.ceil_mode = !whole_kernel;
  for (int i = 0; whole_kernel && i < g.rank; ++i) {
    options.window.padding.pads[i].hi += g.strides[i] - 1;
  }
  GraphValue y = builder.Pool(x, options);
  for (int i = 0; i < g.rank; ++i) {
    const GraphSize room = builder.CombineSizes(BinaryOp::kAdd, builder.SizeOf(x, i + 1),
                                                g.pads[i].lo + g.pads[i].hi - g.Extent(i));
    const GraphSize steps = builder.CombineSizes(BinaryOp::kDivide, room, g.strides[i]);
    y = builder.Slice(y, i + 1, 0, builder.CombineSizes(BinaryOp::kAdd, steps, 1));
  }
  return y;
}

GraphValue PoolWindows(GraphBuilder& builder, const Node& node, const Geometry& g, PoolKind kind,
                       GraphValue input) {
  PoolOptions options = PoolOfKind(node, kind);
  options.kernel = g.kernel;
  options.window = g.ToWindow();
  options.ceil_mode = node.Int("ceil_mode", 0) != 0;
  options.count_padding = node.Int("count_include_pad", 0) != 0;
  RequireTheCpuProviderAgrees(node, g, options);

  bool may_exceed = false;
  for (int i = 0; i < g.rank && !g.IsSame() && !options.ceil_mode; ++i) {
    may_exceed |= g.strides[i] > 1 && g.Extent(i) > 1 + g.pads[i].lo + g.pads[i].hi;
  }
  const GraphValue x = builder.ToChannelsLast(input);
  const GraphValue y =
      may_exceed ? PoolTowardZero(builder, x, g, options, DividesByWholeKernel(node, options))
                 : builder.Pool(x, options);
  return builder.ToChannelsFirst(y);
}

template <PoolKind kKind>
void Pool(Scope& scope, const Node& node) {
  node.Ignore("storage_order");  // Of the indices, which we do not make.
  const Geometry g(node, node.IntList("kernel_shape"));
  const GraphValue x = scope.Tensor(node.input(0), g.rank + 2);
  scope.ExpectPixels(x);
  scope.Define(node, PoolWindows(scope.builder(), node, g, kKind, x));
}

void QLinearAveragePool(Scope& scope, const Node& node) {
  Require(node.Int("channels_last", 0) == 0, "its channels are last");
  Require(node.Int("ceil_mode", 0) == 0 || node.Int("count_include_pad", 0) == 0,
          "the CPU provider's ceil mode differs");
  const Geometry g(node, node.IntList("kernel_shape"));
  scope.Tensor(node.input(0), g.rank + 2);  // The model need not declare its rank.
  const GraphValue x = SignalAt(scope, node, 0).real;
  DefineQuantized(scope, node, PoolWindows(scope.builder(), node, g, PoolKind::kAverage, x), 3);
}

// ---- Pad and Resize

// Spreads a list that covers only `axes`, or all axes if that is empty.
template <class T>
std::vector<T> ForEachAxis(const std::vector<T>& listed, const Ints& axes, std::vector<T> all) {
  Require(listed.size() == (axes.empty() ? all.size() : axes.size()), "its lists differ in length");
  if (axes.empty()) return listed;
  for (size_t i = 0; i < axes.size(); ++i) all[AxisIn(axes[i], std::ssize(all))] = listed[i];
  return all;
}

void Pad(Scope& scope, const Node& node) {
  const Ints listed = AttributeOrInput(scope, node, "pads", 1);
  const Ints axes = node.has_input(3) ? scope.IntList(node.input(3)) : Ints();
  Require(listed.size() % 2 == 0 && AreModest(listed, -(1 << 24)), "its pads are out of range");
  const GraphValue x = node.has_input(3) ? scope.Tensor(node.input(0))
                                         : scope.Tensor(node.input(0), std::ssize(listed) / 2);
  PadOptions options;
  options.pads = ForEachAxis(PairUp(listed), axes, std::vector<Pads>(scope.Rank(x)));
  options.borders = {Named<Border>({{"constant", Border::kConstant},
                                    {"reflect", Border::kReflect},
                                    {"edge", Border::kEdge},
                                    {"wrap", Border::kWrap}},
                                   node.Text("mode", "constant"))};
  Require(options.borders[0] != Border::kWrap || AreModest(listed, 0),
          "the CPU provider wraps a cropped axis differently");
  const float value = node.has_input(2) ? scope.Float(node.input(2)) : node.Float("value", 0);
  if (options.borders[0] == Border::kConstant) options.value = value;
  scope.Define(node, scope.builder().Pad(x, options));
}

ResizeOptions ResizeModes(const Node& node) {
  for (const char* name : {"cubic_coeff_a", "exclude_outside", "extrapolation_value"}) {
    node.Ignore(name);  // Only for modes that we decline.
  }
  Require(node.Int("antialias", 0) == 0, "it antialiases");
  Require(node.Text("keep_aspect_ratio_policy", "stretch") == "stretch",
          "it keeps an aspect ratio");
  const bool is_old = node.version() < 11;
  ResizeOptions options;
  options.mode =
      Named<ResizeMode>({{"nearest", ResizeMode::kNearest}, {"linear", ResizeMode::kLinear}},
                        node.Text("mode", "nearest"));
  options.coordinates = Named<ResizeCoordinates>(
      {{"half_pixel", ResizeCoordinates::kHalfPixel},
       {"pytorch_half_pixel", ResizeCoordinates::kPytorchHalfPixel},
       {"half_pixel_symmetric", ResizeCoordinates::kHalfPixelSymmetric},
       {"align_corners", ResizeCoordinates::kAlignCorners},
       {"asymmetric", ResizeCoordinates::kAsymmetric}},
      node.Text("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel"));
  options.rounding =
      Named<NearestRounding>({{"round_prefer_floor", NearestRounding::kHalfDown},
                              {"round_prefer_ceil", NearestRounding::kHalfUp},
                              {"floor", NearestRounding::kFloor},
                              {"ceil", NearestRounding::kCeil}},
                             node.Text("nearest_mode", is_old ? "floor" : "round_prefer_floor"));
  return options;
}

// Whether a Resize's target size is meant to leave the axis as it is.
bool KeepsAxis(const Node& node, const Size& target, int axis) {
  const int64_t declared = DeclaredSize(node.input(0), axis);
  return SeemsSizeOf(target, node.input(0), axis) ||
         (declared >= 0 && declared == DeclaredSize(node.outputs()[0], axis));
}

void Resize(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  ResizeOptions options = ResizeModes(node);
  const GraphValue x = scope.Tensor(node.input(0));
  const int rank = scope.Rank(x);
  Require(rank >= 3 && rank <= 5, "it does not have 1 to 3 spatial axes");
  const Ints axes = node.IntList("axes");
  std::vector<GraphSize> output_size;
  if (node.has_input(3)) {
    const std::vector<Size> sizes = ForEachAxis(scope.Sizes(node.input(3)).sizes.value(), axes,
                                                scope.NamedShapeOf(node.input(0)));
    for (const int axis : {0, 1}) {
      Require(KeepsAxis(node, sizes[axis], axis), "it may resize the batch or the channels");
      scope.Expect(sizes[axis].value, x, axis);
    }
    output_size = Spatial(ValuesOf(sizes));
  } else {
    const size_t index = node.version() < 11 ? 1 : 2;
    const std::vector<float> scales = ForEachAxis(
        node.has_input(index) ? scope.FloatList(node.input(index)) : node.FloatList("scales"), axes,
        std::vector<float>(rank, 1));
    Require(scales[0] == 1 && scales[1] == 1, "it resizes the batch or the channels");
    Require(node.version() >= 11 || *std::min_element(scales.begin(), scales.end()) >= 1,
            "it shrinks by the rules of opset 10");
    options.scales = Spatial(scales);
  }
  // Interpolating commutes with any scale and zero point.
  const bool mixes_bytes = options.mode == ResizeMode::kLinear && IsByte(node.input(0));
  const Quantization unit = {TypeOf(node.input(0))};
  GraphValue y = builder.ToChannelsLast(mixes_bytes ? builder.Dequantize(x, unit) : x);
  y = builder.Resize(y, options, output_size);
  scope.Define(node, builder.ToChannelsFirst(mixes_bytes ? builder.Quantize(y, unit) : y));
}

}  // namespace

Translators WindowTranslators() {
  return {
      {"AveragePool", Pool<PoolKind::kAverage>},
      {"GlobalAveragePool", GlobalPool<PoolKind::kAverage>},
      {"GlobalLpPool", GlobalPool<PoolKind::kLp>},
      {"GlobalMaxPool", GlobalPool<PoolKind::kMax>},
      {"LpPool", Pool<PoolKind::kLp>},
      {"MaxPool", Pool<PoolKind::kMax>},
      {"Pad", Pad},
      {"Resize", Resize},
      {"Upsample", Resize},
      {"com.microsoft.QLinearAveragePool", QLinearAveragePool},
  };
}

}  // namespace padless::onnx
