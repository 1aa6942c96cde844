// Folding nodes into the operator beside them, where it can do their work for nothing.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/base/limits.h"
#include "src/graph/fold_affine.h"
#include "src/ops/resize/resize.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

// Whether a Pad extends only spatial axes, and by no more than a window can.
bool PadsLikeAWindow(const PadOptions& pad) {
  const auto fits = [](Pads pads) {
    return std::min(pads.lo, pads.hi) >= 0 && std::max(pads.lo, pads.hi) <= kMaxWindowValue / 2;
  };
  return pad.pads.front() == Pads{} && pad.pads.back() == Pads{} && pad.value_bytes.empty() &&
         std::ranges::all_of(pad.pads, fits);
}

// The hint was for what the folded node made.
template <class Unfold>
void ShrinkHint(ConvProblem& conv, const Unfold& unfold) {
  if (conv.size_hint.empty()) return;
  std::vector<int64_t> hint;
  hint.reserve(conv.spec.axes.size());
  for (size_t i = 0; i < conv.spec.axes.size(); ++i) {
    hint.push_back(std::max<int64_t>(unfold(i, AxisEntry<int64_t>(conv.size_hint, i, 0)), 0));
  }
  conv.size_hint = hint;
}

bool FoldPad(const PadOptions& pad, ConvProblem& conv) {
  const auto value = static_cast<float>(pad.value - conv.spec.input_zero_point);
  if (!PadsLikeAWindow(pad) || conv.spec.transposed || !std::isfinite(value)) return false;
  std::vector<AxisSpec> axes = conv.spec.axes;
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisSpec& axis = axes[i];
    // Pads of its own must continue the Pad's.
    const bool continues = axis.border == Border::kConstant && conv.spec.border_value == value &&
                           pad.borders[i + 1] == Border::kConstant &&
                           std::max(axis.pads.lo, axis.pads.hi) <= kMaxWindowValue / 2;
    if (axis.upsample != 1 || (HasPads(axis) && (IsSame(axis.padding) || !continues))) return false;
    axis.padding = PaddingKind::kExplicit;
    axis.pads = {axis.pads.lo + pad.pads[i + 1].lo, axis.pads.hi + pad.pads[i + 1].hi};
    axis.border = pad.borders[i + 1];
  }
  conv.spec.axes = axes;
  conv.spec.border_value = std::ranges::any_of(axes, HasConstantPads) ? value : 0;
  ShrinkHint(
      conv, [&](size_t i, int64_t size) { return size - pad.pads[i + 1].lo - pad.pads[i + 1].hi; });
  return true;
}

bool FoldResize(const ResizeOptions& resize, ConvProblem& conv) {
  const std::optional<std::vector<int64_t>> factors = RepeatFactors(resize);
  std::vector<AxisSpec>& axes = conv.spec.axes;
  if (!factors || conv.spec.transposed || !CheckAxisList("", *factors, axes.size()).ok())
    return false;
  const auto factor = [&](size_t i) { return AxisEntry<int64_t>(*factors, i, 1); };
  for (size_t i = 0; i < axes.size(); ++i) {
    if (factor(i) > kMaxWindowValue / axes[i].upsample) return false;
  }
  for (size_t i = 0; i < axes.size(); ++i) axes[i].upsample *= factor(i);
  ShrinkHint(conv, [&](size_t i, int64_t size) { return size / factor(i); });
  return true;
}

// A pool's constant border is not data, so only a sum can take in a Pad of zeros.
std::optional<PoolOptions> WithPad(PoolOptions pool, const PadOptions& pad) {
  const std::vector<Pads>& own = pool.window.padding.pads;
  if (!PadsLikeAWindow(pad) || pool.kernel.size() + 2 != pad.pads.size() || pool.ceil_mode ||
      IsSame(pool.window.padding.kind) || std::ranges::count(own, Pads{}) != std::ssize(own)) {
    return std::nullopt;
  }
  const bool takes_zeros =
      pool.kind != PoolKind::kMax && pool.type == DataType::kFloat32 && pad.value == 0;
  for (size_t i = 0; i < pad.pads.size(); ++i) {
    if (pad.pads[i] != Pads{} && pad.borders[i] == Border::kConstant && !takes_zeros)
      return std::nullopt;
  }
  pool.window.padding = Padding::Explicit({pad.pads.begin() + 1, pad.pads.end() - 1});
  pool.window.borders = {pad.borders.begin() + 1, pad.borders.end() - 1};
  pool.count_padding = true;
  return pool;
}

class Folder {
 public:
  explicit Folder(GraphImpl& graph)
      : graph_(graph),
        nodes_(graph.nodes),
        readers_(graph.uses.readers),
        replacement_(nodes_.size()),
        channels_(nodes_.size()) {
    std::iota(replacement_.begin(), replacement_.end(), 0);
  }

  Status Run() {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      for (NodeId& input : nodes_[id].inputs) input = replacement_[input];
      channels_[id] = KnownChannels(nodes_[id]);
      if (readers_[id] == 0) continue;
      FoldIntoProducer(id);
      FoldQuantizing(id);
      std::vector<double> gains;
      while (FoldInputOfConv(id, gains)) {
      }
      PADLESS_RETURN_IF_ERROR(FoldInputOfPool(id));
    }
    for (NodeId& output : graph_.outputs) output = replacement_[output];
    return {};
  }

 private:
  // Null unless the node is a convolution whose weights can take a fold.
  ConvProblem* FoldableConv(NodeId id) const {
    ConvProblem* const conv = nodes_[id].UnpackedConv();
    const bool foldable =
        conv != nullptr && conv->spec.types.weights == DataType::kFloat32 && conv->filter.finite;
    return foldable ? conv : nullptr;
  }

  // The length of the last axis, where it is known to exceed 1; else 0.
  int64_t KnownChannels(const Node& node) const {
    int64_t channels = 0;
    if (const ConvProblem* const conv = node.UnpackedConv()) channels = conv->filter.outputs();
    if (node.As<ElementwiseNode>() || node.SourceAs<PoolOptions>() ||
        node.SourceAs<ResizeOptions>()) {
      for (const NodeId input : node.inputs) channels = std::max(channels, channels_[input]);
    }
    return channels > 1 ? channels : 0;
  }

  void Note(NodeId host, const char* folded) {
    std::string& notes = nodes_[host].As<OperatorNode>()->folded;
    notes += Concat(notes.empty() ? "" : ", ", folded);
  }

  // Makes `host` read `source`, in place of the node that it has taken in.
  void Bypass(NodeId host, NodeId source, const char* folded) {
    NodeId& input = nodes_[host].inputs[0];
    if (--readers_[input] > 0) ++readers_[source];
    input = source;
    Note(host, folded);
  }

  const char* FunctionName(NodeId id) const {
    return NameOf(*graph_.machine.kernels, *nodes_[id].As<ElementwiseNode>());
  }

  void FoldIntoProducer(NodeId id) {
    const std::optional<Affine> affine = AsAffine(nodes_, id);
    ConvProblem* const conv =
        affine && readers_[affine->x] == 1 ? FoldableConv(affine->x) : nullptr;
    if (conv == nullptr || !FoldAfter(*affine, conv->filter)) return;
    replacement_[id] = affine->x;
    readers_[affine->x] = readers_[id];
    Note(affine->x, FunctionName(id));
  }

  // An 8-bit convolution then rounds its sums itself, within any clamp.
  void FoldQuantizing(NodeId id) {
    if (!nodes_[id].Is(kernels::Function::kQuantize)) return;
    NodeId source = nodes_[id].inputs[0];
    kernels::Curve clamp = {};
    if (nodes_[source].IsClamp() && readers_[source] == 1) {
      clamp = nodes_[source].As<ElementwiseNode>()->curve;
      source = nodes_[source].inputs[0];
    }
    ConvProblem* const conv = nodes_[source].UnpackedConv();
    if (conv == nullptr || !conv->quantization || readers_[source] != 1) return;
    ConvQuantization quantization = *conv->quantization;
    quantization.output = nodes_[id].As<ElementwiseNode>()->result;
    quantization.rounding = Rounding::kFp32;
    Result<Requantizer> requantizer = Requantizer::Make(quantization, clamp, conv->filter);
    if (!requantizer.ok()) return;
    conv->spec.requantizer = *std::move(requantizer);
    conv->spec.types.output = nodes_[source].type = quantization.output.type;
    replacement_[id] = source;
    readers_[source] = readers_[id];
    if (clamp.kind != kernels::CurveKind::kNone) Note(source, "clamp");
    Note(source, FunctionName(id));
  }

  bool FoldInputOfConv(NodeId id, std::vector<double>& gains) {
    ConvProblem* const conv = nodes_[id].UnpackedConv();
    if (conv == nullptr || !conv->filter.finite) return false;
    const NodeId input = nodes_[id].inputs[0];
    const Node& before = nodes_[input];
    if (const auto* const pad = before.SourceAs<PadOptions>(); pad && FoldPad(*pad, *conv)) {
      Bypass(id, before.inputs[0], "pad");
      return true;
    }
    const auto* const resize = before.SourceAs<ResizeOptions>();
    if (resize != nullptr && before.sizes.empty() && FoldResize(*resize, *conv)) {
      Bypass(id, before.inputs[0], "resize");
      return true;
    }
    const std::optional<Affine> affine = AsAffine(nodes_, input);
    if (!affine || readers_[input] != 1 || FoldableConv(id) == nullptr) return false;
    // Constants for each channel would also make channels of a single one.
    const bool keeps_shape =
        affine->scale.size() == 1 || (std::ssize(affine->scale) == conv->filter.inputs() &&
                                      channels_[affine->x] == conv->filter.inputs());
    if (!keeps_shape || !FoldBefore(*affine, *conv, gains)) return false;
    Bypass(id, affine->x, FunctionName(input));
    return true;
  }

  Status FoldInputOfPool(NodeId id) {
    const auto* const pool = nodes_[id].SourceAs<PoolOptions>();
    if (pool == nullptr) return {};
    const Node& before = nodes_[nodes_[id].inputs[0]];
    const auto* const pad = before.SourceAs<PadOptions>();
    const std::optional<PoolOptions> padded = pad != nullptr ? WithPad(*pool, *pad) : std::nullopt;
    if (!padded) return {};
    PADLESS_ASSIGN_OR_RETURN(nodes_[id].As<OperatorNode>()->op, MakePool(*padded));
    Bypass(id, before.inputs[0], "pad");
    return {};
  }

  GraphImpl& graph_;
  std::vector<Node>& nodes_;
  std::vector<int>& readers_;
  std::vector<NodeId> replacement_;
  std::vector<int64_t> channels_;
};

}  // namespace

Status FoldIntoOperators(GraphImpl& graph) { return Folder(graph).Run(); }

}  // namespace padless::internal
