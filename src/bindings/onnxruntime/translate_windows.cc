// Pools, Pad and Resize.

#include "src/bindings/onnxruntime/geometry.h"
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
  PoolOptions options = {kind};
  if (kind == PoolKind::kLp) options.p = static_cast<float>(node.Int("p", 2));
  return options;
}

template <PoolKind kKind>
GraphValue GlobalPool(Scope& s, const Node& node) {
  PoolOptions options = PoolOfKind(node, kKind);
  options.global = true;
  const GraphValue x = s.Tensor(node.input(0));
  Require(s.Rank(x) >= 3 && s.Rank(x) <= 5, "it does not have 1 to 3 spatial axes");
  s.ExpectPixels(x);
  // A mean takes either layout, and chains on maps of any size.
  if (kKind == PoolKind::kAverage) return s.Reduce(ReduceOp::kMean, x, AxesFrom(2, s.Rank(x)));
  return s.ToChannelsFirst(s.Pool(s.ToChannelsLast(x), options));
}

// Before opset 19, ONNX Runtime's counted averages divide by the whole kernel, even where that
// overhangs the padding. After version 1.24 they no longer do so in ceil mode.
bool DividesByWholeKernel(const Node& node, const PoolOptions& options) {
  return options.count_padding && node.version() < 19 &&
         (runtime_version == 24 || !options.ceil_mode);
}

void RequireTheCpuProviderAgrees(const Node& node, const Geometry& g, const PoolOptions& options) {
  if (runtime_version == 24 && options.ceil_mode) {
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
    if (runtime_version > 24 && options.count_padding && node.version() >= 19 && g.rank == 2) {
      // It runs some channel counts in blocks, and then divides as before opset 19.
      Require(g.IsSame() || g.declared_size.empty() ||
                  g.declared_size[i] + pads.lo + pads.hi >= g.Extent(i),
              "the CPU provider's average over too small an input depends on the CPU");
    }
    if (runtime_version == 24 && options.count_padding && node.version() >= 19) {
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
GraphValue PoolTowardZero(Scope& s, GraphValue x, const Geometry& g, PoolOptions options,
                          bool whole_kernel) {
  options.ceil_mode = !whole_kernel;
  for (int i = 0; whole_kernel && i < g.rank; ++i) {
    options.window.padding.pads[i].hi += g.strides[i] - 1;
  }
  GraphValue y = s.Pool(x, options);
  for (int i = 0; i < g.rank; ++i) {
    const GraphSize room = s.Plus(s.SizeOf(x, i + 1), g.pads[i].lo + g.pads[i].hi - g.Extent(i));
    y = s.Slice(y, i + 1, 0, s.Plus(s.Over(room, g.strides[i]), 1));
  }
  return y;
}

GraphValue PoolWindows(Scope& s, const Node& node, const Geometry& g, PoolKind kind,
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
  const GraphValue x = s.ToChannelsLast(input);
  if (!may_exceed) return s.ToChannelsFirst(s.Pool(x, options));
  return s.ToChannelsFirst(PoolTowardZero(s, x, g, options, DividesByWholeKernel(node, options)));
}

template <PoolKind kKind>
GraphValue Pool(Scope& s, const Node& node) {
  node.Ignore({"storage_order"});  // Of the indices, which we do not make.
  const Geometry g(node, node.IntList("kernel_shape"));
  const GraphValue x = s.Tensor(node.input(0), g.rank + 2);
  s.ExpectPixels(x);
  return PoolWindows(s, node, g, kKind, x);
}

GraphValue QLinearAveragePool(Scope& s, const Node& node) {
  Require(node.Int("channels_last", 0) == 0, "its channels are last");
  Require(node.Int("ceil_mode", 0) == 0 || node.Int("count_include_pad", 0) == 0,
          "the CPU provider's ceil mode differs");
  const Geometry g(node, node.IntList("kernel_shape"));
  const GraphValue x = RealAt(s, node, 0, g.rank + 2);
  return QuantizedBy(s, node, 3, PoolWindows(s, node, g, PoolKind::kAverage, x));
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

GraphValue Pad(Scope& s, const Node& node) {
  const Ints listed = s.IntList(node, "pads", 1);
  const Ints axes = node.has_input(3) ? s.IntList(node.input(3)) : Ints();
  Require(listed.size() % 2 == 0 && AreModest(listed, -(1 << 24)), "its pads are out of range");
  const GraphValue x =
      node.has_input(3) ? s.Tensor(node.input(0)) : s.Tensor(node.input(0), std::ssize(listed) / 2);
  PadOptions options;
  options.pads = ForEachAxis(PairUp(listed), axes, std::vector<Pads>(s.Rank(x)));
  options.borders = {Named<Border>({{"constant", Border::kConstant},
                                    {"reflect", Border::kReflect},
                                    {"edge", Border::kEdge},
                                    {"wrap", Border::kWrap}},
                                   node.Text("mode", "constant"))};
  Require(options.borders[0] != Border::kWrap || AreModest(listed, 0),
          "the CPU provider wraps a cropped axis differently");
  const float value = node.has_input(2) ? s.Float(node.input(2)) : node.Float("value", 0);
  if (options.borders[0] == Border::kConstant) options.value = value;
  return s.Pad(x, options);
}

ResizeOptions ResizeModes(const Node& node) {
  // These are only for modes that we decline.
  node.Ignore({"cubic_coeff_a", "exclude_outside", "extrapolation_value"});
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

// Whether a Resize's target size seems meant to leave the axis as it is. Only speed depends on it.
bool KeepsAxis(const Node& node, const Size& target, int axis) {
  const int64_t declared = DeclaredSize(node.input(0), axis);
  if (declared >= 0 && declared == DeclaredSize(node.output(), axis)) return true;
  if (IsConstant(target.value)) return declared >= 0 && target.value.constant == declared;
  return target.axis == axis && target.of == node.input(0).GetName();
}

GraphValue Resize(Scope& s, const Node& node) {
  ResizeOptions options = ResizeModes(node);
  const GraphValue x = s.Tensor(node.input(0));
  const int rank = s.Rank(x);
  Require(rank >= 3 && rank <= 5, "it does not have 1 to 3 spatial axes");
  const Ints axes = node.IntList("axes");
  std::vector<GraphSize> shape;
  if (node.has_input(3)) {
    const std::vector<Size> sizes =
        ForEachAxis(s.Sizes(node.input(3)).sizes.value(), axes, s.NamedShapeOf(node.input(0)));
    Require(KeepsAxis(node, sizes[0], 0) && KeepsAxis(node, sizes[1], 1),
            "it may resize the batch or the channels");
    shape = ValuesOf(sizes);
  } else {
    const size_t index = node.version() < 11 ? 1 : 2;
    const std::vector<float> scales = ForEachAxis(
        node.has_input(index) ? s.FloatList(node.input(index)) : node.FloatList("scales"), axes,
        std::vector<float>(rank, 1));
    Require(scales[0] == 1 && scales[1] == 1, "it resizes the batch or the channels");
    Require(node.version() >= 11 || std::ranges::min(scales) >= 1,
            "it shrinks by the rules of opset 10");
    options.scales = Spatial(scales);
  }
  // Interpolating commutes with any scale and zero point.
  const bool mixes_bytes = options.mode == ResizeMode::kLinear && IsByte(node.input(0));
  const Quantization unit = {TypeOf(node.input(0)).value()};
  GraphValue y = mixes_bytes ? s.Dequantize(x, unit) : x;
  y = shape.empty() ? s.ToChannelsFirst(s.Resize(s.ToChannelsLast(y), options))
                    : s.ResizeToShape(y, options, shape);
  return mixes_bytes ? s.Quantize(y, unit) : y;
}

}  // namespace

std::vector<Row> WindowRows() {
  return {
      {"AveragePool", 1, 22, Pool<PoolKind::kAverage>},
      {"GlobalAveragePool", 1, 22, GlobalPool<PoolKind::kAverage>},
      {"GlobalLpPool", 2, 22, GlobalPool<PoolKind::kLp>},
      {"GlobalMaxPool", 1, 22, GlobalPool<PoolKind::kMax>},
      {"LpPool", 2, 22, Pool<PoolKind::kLp>},
      {"MaxPool", 1, 22, Pool<PoolKind::kMax>},
      {"Pad", 2, 25, Pad},
      {"Resize", 10, 19, Resize},
      {"Upsample", 7, 10, Resize},
      {"com.microsoft.QLinearAveragePool", 1, 1, QLinearAveragePool},
  };
}

}  // namespace padless::onnx
