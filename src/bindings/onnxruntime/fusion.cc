#include "src/bindings/onnxruntime/fusion.h"

#include <cmath>
#include <map>
#include <numeric>

namespace padless::onnx {
namespace {

// Clip's bounds are attributes before opset 11, and optional inputs from then on.
std::optional<Activation> ClipOf(Node node) {
  Activation clip =
      Activation::Clamp(Attribute(node, "min", -INFINITY), Attribute(node, "max", INFINITY));
  for (const auto& [index, bound] : {std::pair{1, &clip.min}, {2, &clip.max}}) {
    if (Input(node, index) == nullptr) continue;
    const std::vector<float> values = ConstantValues<float>(Input(node, index));
    if (values.size() != 1) return std::nullopt;
    *bound = values[0];
  }
  return clip;
}

std::optional<Activation> ActivationOf(Node node) {
  if (Is(node, "Relu")) return Activation::Relu();
  if (Is(node, "Clip")) return ClipOf(node);
  if (Is(node, "LeakyRelu")) return Activation::LeakyRelu(Attribute(node, "alpha", 0.01F));
  if (Is(node, "Sigmoid")) return Activation::Sigmoid();
  if (Is(node, "HardSwish")) return Activation::HardSwish();
  if (Is(node, "Gelu") && Attribute<std::string>(node, "approximate", "none") == "none")
    return Activation::Gelu();
  return std::nullopt;
}

// The activation x * gate(x).
std::optional<Activation> GatedActivationOf(Node gate) {
  if (Is(gate, "Sigmoid")) return Activation::Silu();
  if (Is(gate, "HardSigmoid") && std::abs(Attribute(gate, "alpha", 0.2F) - 1.0F / 6) < 1e-7F &&
      Attribute(gate, "beta", 0.5F) == 0.5F) {
    return Activation::HardSwish();
  }
  return std::nullopt;
}

// Whether two tensors have one shape in every run: each size is the same number or the same symbol.
bool HaveOneShape(Value a, Value b) {
  const Sizes sizes = StaticShape(a);
  if (sizes.empty() || sizes != StaticShape(b)) return false;
  const auto a_symbols = a.TypeInfo().GetTensorTypeAndShapeInfo().GetSymbolicDimensions();
  const auto b_symbols = b.TypeInfo().GetTensorTypeAndShapeInfo().GetSymbolicDimensions();
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < 0 && (*a_symbols[i] == '\0' || std::string_view(a_symbols[i]) != b_symbols[i]))
      return false;
  }
  return true;
}

// The whole factors by which a Resize repeats samples, for each dimension; empty for any other.
Sizes RepeatFactors(Node resize) {
  const auto coordinates =
      Attribute<std::string>(resize, "coordinate_transformation_mode", "half_pixel");
  const auto rounding = Attribute<std::string>(resize, "nearest_mode", "round_prefer_floor");
  const bool repeats = coordinates == "asymmetric"
                           ? rounding == "floor"
                           : (coordinates == "half_pixel" || coordinates == "pytorch_half_pixel") &&
                                 rounding.starts_with("round");
  if (resize.GetSinceVersion() < 11 || !repeats ||
      Attribute<std::string>(resize, "mode", "nearest") != "nearest" ||
      Attribute<std::string>(resize, "keep_aspect_ratio_policy", "stretch") != "stretch" ||
      !Attribute(resize, "axes", Sizes()).empty()) {
    return {};
  }
  Sizes factors;
  for (const float scale : ConstantValues<float>(Input(resize, 2))) {
    if (!(scale >= 1 && scale <= 64 && scale == std::floor(scale))) return {};
    factors.push_back(static_cast<int64_t>(scale));
  }
  const Sizes from = StaticShape(Input(resize, 0));
  const Sizes to = ConstantValues<int64_t>(Input(resize, 3));
  for (size_t i = 0; i < to.size() && from.size() == to.size(); ++i) {
    if (from[i] < 1 || to[i] < 1 || to[i] % from[i] != 0) return {};
    factors.push_back(to[i] / from[i]);
  }
  return factors;
}

class Fuser {
 public:
  Fuser(Node anchor, Recipe recipe, FreeNodes& free) : fusion_{std::move(recipe)}, free_(free) {
    Take(anchor);
    fusion_.input = Input(anchor, 0);
    fusion_.output = Output(anchor);
    fusion_.input_channels_last = fusion_.output_channels_last = IsChannelsLast(anchor);
  }

  Fusion Finish() && {
    if (fusion_.input_channels_last) {
      TakeProducer(&Fuser::WithPad);
      TakeProducer(&Fuser::WithResize);
      TakeInputTranspose();
      TakeResidual();
      TakeActivation();
      if (TakeOutputTranspose()) TakeActivation();
    }
    Recipe& recipe = fusion_.recipe;
    const Sizes size = Spatial(StaticShape(fusion_.input), fusion_.input_channels_last);
    if (size.size() == recipe.spatial_rank && std::count(size.begin(), size.end(), -1) == 0) {
      recipe.conv.input_size_hint = size;
    }
    return std::move(fusion_);
  }

 private:
  bool IsFree(Node node) const { return node != nullptr && free_.contains(node.GetId()); }

  void Take(Node node) {
    free_.erase(node.GetId());
    fusion_.nodes.push_back(node);
  }

  // All who read a value, if they are all free and it is needed nowhere else.
  std::vector<Node> Readers(Value value) const {
    std::vector<Node> readers;
    if (value.IsGraphOutput()) return {};
    for (const auto& [node, index] : value.GetConsumers()) {
      if (index < 0 || !IsFree(node)) return {};
      readers.push_back(node);
    }
    return readers;
  }

  Node SoleReader(Value value) const {
    const std::vector<Node> readers = Readers(value);
    return readers.size() == 1 ? readers[0] : Node(nullptr);
  }

  // The node that makes the chain's input, if nobody else needs that.
  Node Producer() const {
    const Value value = fusion_.input;
    if (value.IsRequiredGraphInput() || value.IsOptionalGraphInput() || value.IsFromOuterScope() ||
        value.IsGraphOutput() || value.GetConsumers().size() != 1) {
      return Node(nullptr);
    }
    const Node node = value.GetProducerNode().node;
    const bool usable =
        IsFree(node) && Input(node, 0) != nullptr && !Input(node, 0).IsConstantInitializer();
    return usable ? node : Node(nullptr);
  }

  bool Transposes(Node node, bool to_channels_last) const {
    Sizes order(fusion_.recipe.spatial_rank + 2);
    std::iota(order.begin(), order.end(), 0);
    return Is(node, "Transpose") &&
           Attribute(node, "perm", Sizes()) == Reorder(order, to_channels_last);
  }

  void TakeInputTranspose() {
    const Node node = Producer();
    if (!fusion_.input_channels_last || !Transposes(node, true)) return;
    Take(node);
    fusion_.input = Input(node, 0);
    fusion_.input_channels_last = false;
  }

  bool TakeOutputTranspose() {
    const Node node = SoleReader(fusion_.output);
    if (!Transposes(node, false)) return false;
    Take(node);
    fusion_.output = Output(node);
    fusion_.output_channels_last = false;
    return true;
  }

  void TakeProducer(std::optional<Recipe> (Fuser::*absorb)(Node) const) {
    TakeInputTranspose();
    const Node node = Producer();
    const std::optional<Recipe> recipe = (this->*absorb)(node);
    if (!recipe || !recipe->IsFeasible()) return;
    Take(node);
    fusion_.recipe = *recipe;
    fusion_.input = Input(node, 0);
  }

  // The spatial entries of a list, if those of the batch and the channels are `neutral`.
  template <class T>
  std::vector<T> OnlySpatial(const std::vector<T>& all, T neutral) const {
    if (all.size() != fusion_.recipe.spatial_rank + 2 || all[0] != neutral ||
        (fusion_.input_channels_last ? all.back() : all[1]) != neutral) {
      return {};
    }
    return Spatial(all, fusion_.input_channels_last);
  }

  bool IsUnpadded() const {
    const Recipe& recipe = fusion_.recipe;
    const Padding& padding =
        (recipe.kind == Recipe::Kind::kPool ? recipe.pool.window : recipe.conv.window).padding;
    return padding.kind == PaddingKind::kExplicit && AllAre(padding.pads, Pads{});
  }

  std::optional<Recipe> WithPad(Node node) const {
    static const std::map<std::string, Border> kBorders = {{"constant", Border::kConstant},
                                                           {"reflect", Border::kReflect},
                                                           {"edge", Border::kEdge},
                                                           {"wrap", Border::kWrap}};
    Recipe recipe = fusion_.recipe;
    if (!Is(node, "Pad") || Input(node, 3) != nullptr ||
        recipe.kind == Recipe::Kind::kConvTranspose || !IsUnpadded() || recipe.pool.ceil_mode) {
      return std::nullopt;
    }
    const auto border = kBorders.find(Attribute<std::string>(node, "mode", "constant"));
    const std::vector<Pads> pads = OnlySpatial(
        PairUp(Attribute(node, "pads", ConstantValues<int64_t>(Input(node, 1)))), Pads{});
    const std::vector<float> value = Input(node, 2) != nullptr
                                         ? ConstantValues<float>(Input(node, 2))
                                         : std::vector{Attribute(node, "value", 0.0F)};
    if (border == kBorders.end() || pads.empty() || value.size() != 1) return std::nullopt;
    if (border->second == Border::kConstant) {
      // A pool's own padding holds no value; only to a sum is that the same as zeros.
      if (recipe.kind == Recipe::Kind::kPool &&
          (value[0] != 0 || recipe.pool.kind == PoolKind::kMax))
        return std::nullopt;
      recipe.conv.border_value = value[0];
      recipe.pool.count_padding = true;
    }
    recipe.window().padding = Padding::Explicit(pads);
    recipe.window().borders = {border->second};
    return recipe;
  }

  std::optional<Recipe> WithResize(Node node) const {
    Recipe recipe = fusion_.recipe;
    if (!Is(node, "Resize") || recipe.kind != Recipe::Kind::kConv) return std::nullopt;
    recipe.conv.upsample = OnlySpatial<int64_t>(RepeatFactors(node), 1);
    return recipe.conv.upsample.empty() ? std::nullopt : std::optional(recipe);
  }

  void TakeResidual() {
    const Node node = SoleReader(fusion_.output);
    if (fusion_.recipe.kind == Recipe::Kind::kPool || !Is(node, "Add")) return;
    const Value other = Input(node, Input(node, 0).GetName() == fusion_.output.GetName() ? 1 : 0);
    if (other.IsConstantInitializer() || !IsFloat(other) || !HaveOneShape(other, fusion_.output))
      return;
    Take(node);
    fusion_.residual = other;
    fusion_.output = Output(node);
  }

  void TakeActivation() {
    Recipe recipe = fusion_.recipe;
    if (recipe.kind == Recipe::Kind::kPool || recipe.conv.activation.kind != ActivationKind::kNone)
      return;
    std::vector<Node> readers = Readers(fusion_.output);
    std::optional<Activation> activation;
    if (readers.size() == 1) activation = ActivationOf(readers[0]);
    if (readers.size() == 2) {
      if (Is(readers[0], "Mul")) std::swap(readers[0], readers[1]);
      const Node product = SoleReader(Output(readers[0]));
      if (Is(product, "Mul") && product.GetId() == readers[1].GetId())
        activation = GatedActivationOf(readers[0]);
    }
    if (!activation) return;
    recipe.conv.activation = *activation;
    if (!recipe.IsFeasible()) return;
    for (const Node& node : readers) Take(node);
    fusion_.recipe = recipe;
    fusion_.output = Output(readers.back());
  }

  Fusion fusion_;
  FreeNodes& free_;
};

}  // namespace

std::optional<Fusion> Fuse(Node anchor, FreeNodes& free) {
  if (!free.contains(anchor.GetId())) return std::nullopt;
  std::optional<Recipe> recipe = Translate(anchor);
  if (!recipe) return std::nullopt;
  return Fuser(anchor, *std::move(recipe), free).Finish();
}

}  // namespace padless::onnx
