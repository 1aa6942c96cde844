#include "src/bindings/onnxruntime/translate.h"

#include <map>

namespace padless::onnx {
namespace {

// A node's geometry, with every list at full length.
struct Geometry {
  Geometry(Node node, Sizes kernel_shape)
      : kernel(std::move(kernel_shape)),
        strides(Attribute(node, "strides", Sizes(kernel.size(), 1))),
        dilations(Attribute(node, "dilations", Sizes(kernel.size(), 1))),
        pads(PairUp(Attribute(node, "pads", Sizes(2 * kernel.size(), 0)))),
        auto_pad(Attribute<std::string>(node, "auto_pad", "NOTSET")),
        input_size(Spatial(StaticShape(Input(node, 0)), IsChannelsLast(node))) {
    if (input_size.size() != kernel.size()) input_size.assign(kernel.size(), -1);
  }

  // Also keeps the arithmetic here from overflowing.
  bool IsSound() const {
    const auto fits = [&](const Sizes& list) {
      return list.size() == kernel.size() &&
             std::all_of(list.begin(), list.end(), [](int64_t x) { return x >= 1 && x < 1 << 20; });
    };
    const auto is_modest = [](int64_t size) { return size < int64_t{1} << 40; };
    return !kernel.empty() && fits(kernel) && fits(strides) && fits(dilations) &&
           std::all_of(input_size.begin(), input_size.end(), is_modest) &&
           pads.size() == kernel.size() &&
           (auto_pad == "NOTSET" || ((IsSame() || auto_pad == "VALID") && AllAre(pads, Pads{})));
  }
  bool IsSame() const { return auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER"; }
  int64_t Extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  Window ToWindow() const {
    if (!IsSame()) return {strides, dilations, Padding::Explicit(pads)};
    return {strides, dilations, auto_pad == "SAME_UPPER" ? Padding::Same() : Padding::SameLower()};
  }

  // ONNX Runtime leaves the dilation out of SAME, and lets its total go negative; from -2 on, that
  // moves the windows.
  bool SameDiffers() const {
    for (size_t i = 0; IsSame() && i < kernel.size(); ++i) {
      if (dilations[i] > 1 || strides[i] - kernel[i] >= 2) return true;
    }
    return false;
  }

  Sizes kernel;
  Sizes strides;
  Sizes dilations;
  std::vector<Pads> pads;
  std::string auto_pad;
  Sizes input_size;
};

// SAME and output_shape become explicit pads. With output_shape they depend on the input's size.
bool ResolveTransposedPads(Node node, Geometry& g, Sizes& output_padding) {
  const size_t rank = g.kernel.size();
  Sizes output_shape = Attribute(node, "output_shape", Sizes());
  if (output_shape.size() == rank + 2) output_shape = Spatial(output_shape, false);
  if (output_padding.size() != rank || (!output_shape.empty() && output_shape.size() != rank))
    return false;
  for (size_t i = 0; i < rank && (g.IsSame() || !output_shape.empty()); ++i) {
    if (output_padding[i] < 0 || output_padding[i] >= 1 << 20) return false;
    int64_t total = g.Extent(i) + output_padding[i] - g.strides[i];
    if (!output_shape.empty()) {
      if (g.input_size[i] < 1 || output_shape[i] < 0) return false;
      total += g.input_size[i] * g.strides[i] - output_shape[i];
      output_padding[i] += std::max<int64_t>(-total, 0);
    } else if (total < 0) {
      return false;
    }
    total = std::max<int64_t>(total, 0);
    const int64_t lo = g.auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    g.pads[i] = {lo, total - lo};
  }
  g.auto_pad = "NOTSET";
  // From a whole stride on, ONNX Runtime's answer is not the specified one.
  return std::equal(output_padding.begin(), output_padding.end(), g.strides.begin(), std::less<>());
}

std::optional<Recipe> TranslateConv(Node node, bool transposed) {
  const std::optional<ConstTensorView> weights = Constant<float>(Input(node, 1));
  const std::optional<ConstTensorView> bias = Constant<float>(Input(node, 2));
  if (!weights || (!bias && Input(node, 2) != nullptr)) return std::nullopt;
  const Sizes shape(weights->shape().begin(), weights->shape().end());
  Geometry g(node, Spatial(shape, false));
  if (!g.IsSound() || Attribute(node, "kernel_shape", g.kernel) != g.kernel) return std::nullopt;

  Recipe recipe = {transposed ? Recipe::Kind::kConvTranspose : Recipe::Kind::kConv, g.kernel.size(),
                   *weights, bias.value_or(ConstTensorView())};
  const int64_t groups = recipe.conv.groups = Attribute<int64_t>(node, "group", 1);
  if (groups < 1 || shape[0] < groups || shape[0] % groups != 0 || shape[1] < 1)
    return std::nullopt;
  if (bias && bias->shape() != Shape{transposed ? shape[1] * groups : shape[0]})
    return std::nullopt;
  if (transposed) {
    recipe.conv.output_padding = Attribute(node, "output_padding", Sizes(g.kernel.size(), 0));
    if (!ResolveTransposedPads(node, g, recipe.conv.output_padding)) return std::nullopt;
  }
  if (g.SameDiffers()) return std::nullopt;
  recipe.conv.window = g.ToWindow();
  return recipe;
}

// Whether ONNX Runtime's CPU provider may answer a pool differently, or its shape inference fail.
bool PoolDiffers(Node node, const Geometry& g, const PoolOptions& options) {
  if (g.SameDiffers() || (g.IsSame() && options.ceil_mode)) return true;
  // Its older averages divide by the whole kernel even where ceil mode overhangs the padding.
  if (options.ceil_mode && options.count_padding && node.GetSinceVersion() < 19) return true;
  const size_t rank = g.kernel.size();
  for (size_t i = 0; i < rank; ++i) {
    const Pads pads = g.pads[i];
    // Its newer ones take entry 2i + 1 of the attribute for the end of axis i.
    const size_t entry = 2 * i + 1;
    const int64_t taken = entry < rank ? g.pads[entry].lo : g.pads[entry - rank].hi;
    if (options.count_padding && node.GetSinceVersion() >= 19 &&
        (taken != pads.hi || (g.IsSame() && rank > 1)))
      return true;
    if (std::max(pads.lo, pads.hi) >= g.kernel[i]) return true;
    // A dilated window could step over the whole input, and so hold no data.
    if (g.dilations[i] > 1 && pads.lo > 0 && g.input_size[i] < g.dilations[i]) return true;
  }
  return false;
}

std::optional<Recipe> TranslatePool(Node node, PoolKind kind, bool global) {
  const std::vector<Value> outputs = node.GetOutputs();
  if (outputs.size() > 1 && outputs[1] != nullptr) return std::nullopt;  // Indices.
  Recipe recipe;
  PoolOptions& options = recipe.pool;
  options.kind = kind;
  options.global = global;
  if (kind == PoolKind::kLp) {
    if (node.GetSinceVersion() < 2) return std::nullopt;
    options.p = static_cast<float>(Attribute<int64_t>(node, "p", 2));
  }
  if (global) {
    // A channels-last node passed this test before it was converted.
    recipe.spatial_rank = Spatial(StaticShape(Input(node, 0)), false).size();
    const bool fits =
        IsChannelsLast(node) || (recipe.spatial_rank >= 1 && recipe.spatial_rank <= 3);
    return fits ? std::optional(recipe) : std::nullopt;
  }
  const Geometry g(node, Attribute(node, "kernel_shape", Sizes()));
  options.kernel = g.kernel;
  options.ceil_mode = Attribute<int64_t>(node, "ceil_mode", 0) != 0;
  options.count_padding = Attribute<int64_t>(node, "count_include_pad", 0) != 0;
  if (!g.IsSound() || (!IsChannelsLast(node) && PoolDiffers(node, g, options))) return std::nullopt;
  options.window = g.ToWindow();
  recipe.spatial_rank = g.kernel.size();
  return recipe;
}

std::optional<Recipe> TranslateAny(Node node) {
  static const std::map<std::string, PoolKind> kPools = {
      {"MaxPool", PoolKind::kMax}, {"AveragePool", PoolKind::kAverage}, {"LpPool", PoolKind::kLp}};
  const std::string type = node.GetOperatorType();
  const bool global = type.starts_with("Global");
  const auto pool = kPools.find(global ? type.substr(6) : type);
  if (type != "Conv" && type != "ConvTranspose" && pool == kPools.end()) return std::nullopt;
  if (!node.GetDomain().empty() && !IsChannelsLast(node)) return std::nullopt;
  if (!IsFloat(Input(node, 0)) || Input(node, 0).IsConstantInitializer()) return std::nullopt;
  // Shape inference can give up halfway, and converting such a node would fail the whole model.
  const size_t input_rank = StaticShape(Input(node, 0)).size();
  const size_t output_rank = IsFloat(Output(node)) ? StaticShape(Output(node)).size() : 0;
  if (!IsChannelsLast(node) && output_rank > 0 && output_rank != input_rank) return std::nullopt;
  return pool != kPools.end() ? TranslatePool(node, pool->second, global)
                              : TranslateConv(node, type == "ConvTranspose");
}

}  // namespace

Result<Operator> Recipe::Make() const {
  if (kind == Kind::kPool) return MakePool(pool);
  if (kind == Kind::kConv) return MakeConv({weights, WeightLayout::kOIHW}, bias, conv);
  return MakeConvTranspose({weights, WeightLayout::kIOHW}, bias, conv);
}

bool Recipe::IsFeasible() const {
  Recipe trial = *this;
  if (kind != Kind::kPool) {  // One channel of the weights.
    Shape shape = weights.shape();
    shape[0] = shape[1] = 1;
    trial.weights = {weights.data(), weights.type(), shape};
    trial.bias = {};
    trial.conv.groups = 1;
  }
  return trial.Make().ok();
}

std::optional<Recipe> Translate(Node node) {
  std::optional<Recipe> recipe = TranslateAny(node);
  return recipe && recipe->IsFeasible() ? recipe : std::nullopt;
}

}  // namespace padless::onnx
