// Folding nodes into the operator beside them, where it can do their work for nothing.
#include "src/graph/passes/fold_affine.h"
#include "src/graph/passes/fold_window.h"
#include "src/graph/passes/passes.h"

namespace padless::internal {
namespace {

// The next form of a convolution, while other nodes are being folded into it. It borrows the node's
// weights, or works on a copy if other nodes have them too.
class ConvDraft {
 public:
  ConvDraft(Rewriter& g, NodeId id)
      : g_(g),
        id_(id),
        are_shared_(g[id].As<ConvNode>()->weights.use_count() > 1),
        may_change_(!SharesLargeWeights(*g[id].As<ConvNode>())),
        conv_(*g[id].As<ConvNode>()),
        problem_(*conv_.problem) {}

  ConvProblem& problem() { return problem_; }

  bool HasFiniteWeights() const {
    std::vector<float> weights = conv_.weights->Take();
    const bool are_finite = AllFinite(weights);
    conv_.weights->GiveBack(std::move(weights), /*are_changed=*/false);
    return are_finite;
  }

  // Returns fold(), which finds the weights in problem(), and returns whether it has changed them.
  template <class Fold>
  bool ChangeWeights(const Fold& fold) {
    if (!may_change_ || problem_.spec.types.weights != DataType::kFloat32) return false;
    const auto before = conv_.weights;
    if (are_shared_) conv_.weights = std::make_shared<PlainWeights>(before->Copy());
    problem_.filter.weights = conv_.weights->Take();
    const bool folds = AllFinite(problem_.filter.weights) && fold();
    conv_.weights->GiveBack(std::exchange(problem_.filter.weights, {}), folds);
    if (!folds) {
      conv_.weights = before;
      return false;
    }
    are_shared_ = false;
    return true;
  }

  void Note(const char* folded) {
    constexpr size_t kLongestNote = 200;
    std::string& notes = conv_.folded;
    if (!notes.ends_with("..."))
      notes += Concat(notes.empty() ? "" : ", ", notes.size() < kLongestNote ? folded : "...");
  }
  void NoteFunction(NodeId id) {
    Note(NameOf(*g_.machine().kernels, *g_[id].As<ElementwiseNode>()));
  }

  // Replaces the convolution, and returns the new one.
  NodeId Commit(NodeId input) {
    Node node = g_[id_];
    node.inputs = {input};
    node.type = problem_.spec.types.output;
    conv_.problem = std::make_shared<const ConvProblem>(std::move(problem_));
    node.what = std::move(conv_);
    const NodeId folded = g_.Add(std::move(node));
    g_.Replace(id_, folded);
    return folded;
  }

 private:
  Rewriter& g_;
  NodeId id_;
  bool are_shared_;
  bool may_change_;
  ConvNode conv_;
  ConvProblem problem_;
};

void FoldIntoProducer(Rewriter& g, NodeId id) {
  const std::optional<Affine> affine = AsAffine(g, id);
  if (!affine || !g[affine->x].As<ConvNode>() || g.Readers(affine->x) != 1) return;
  ConvDraft draft(g, affine->x);
  if (!draft.ChangeWeights([&] { return FoldAfter(*affine, draft.problem().filter); })) return;
  draft.NoteFunction(id);
  g.Replace(id, draft.Commit(g[affine->x].inputs[0]));
}

// Folds x into the window if it is a Pad or a Resize that fits.
bool FoldIntoWindow(const Node& x, ConvDraft& draft) {
  const auto* const pad = x.OptionsAs<PadOptions>();
  const auto* const resize = x.sizes.empty() ? x.OptionsAs<ResizeOptions>() : nullptr;
  if ((pad == nullptr && resize == nullptr) || !draft.HasFiniteWeights()) return false;
  const bool folds =
      pad != nullptr ? FoldPad(*pad, draft.problem()) : FoldResize(*resize, draft.problem());
  if (folds) draft.Note(pad != nullptr ? "pad" : "resize");
  return folds;
}

void FoldInputsOfConv(Rewriter& g, NodeId id) {
  ConvDraft draft(g, id);
  const int64_t channels = draft.problem().filter.inputs();
  // A reshape in front of the convolution stays, and scales and shifts are folded through it. Those
  // for each channel fix the last axis before the reshape, as the convolution does after it.
  NodeId x = g[id].inputs[0];
  const NodeId reshape = g[x].As<ReshapeNode>() && g.Readers(x) == 1 ? x : kNoNode;
  if (reshape != kNoNode) x = g[x].inputs[0];
  const NodeId start = x;
  std::vector<double> gains;
  bool made_channels = false;
  while (true) {
    if (reshape == kNoNode && FoldIntoWindow(g[x], draft)) {
      x = g[x].inputs[0];
      continue;
    }
    const std::optional<Affine> affine = g.Readers(x) == 1 ? AsAffine(g, x) : std::nullopt;
    if (!affine || (affine->scale.size() != 1 && std::ssize(affine->scale) != channels) ||
        !draft.ChangeWeights([&] { return FoldBefore(*affine, draft.problem(), gains); })) {
      break;
    }
    draft.NoteFunction(x);
    made_channels |= affine->scale.size() > 1;
    x = affine->x;
  }
  if (x == start) return;
  // Constants for each channel would also have made channels of a single one.
  if (made_channels) {
    std::vector<SizeOperand> shape(g[x].rank, {1});
    shape.back() = {channels};
    x = g.Broadcast(x, std::move(shape));
  }
  draft.Commit(reshape != kNoNode ? g.AddCopy(reshape, {x}) : x);
}

Status FoldInputOfPool(Rewriter& g, NodeId id) {
  const Node& before = g[g[id].inputs[0]];
  const auto* const pad = before.OptionsAs<PadOptions>();
  const std::optional<PoolOptions> padded =
      pad != nullptr ? WithPad(*g[id].OptionsAs<PoolOptions>(), *pad) : std::nullopt;
  if (!padded) return {};
  PADLESS_ASSIGN_OR_RETURN(const Operator op, MakePool(*padded));
  g.Replace(id, g.AddLikeInput(OperatorNode{op, {}, "pad"}, before.inputs));
  return {};
}

}  // namespace

// A constant scale or shift goes into the weights of a convolution on either side of it, and a Pad
// or a repetition into the window that reads it. The first is limited by accuracy; see
// fold_affine.h.
Status FoldIntoOperators(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    if (g.Readers(id) == 0) return {};
    if (g[id].OptionsAs<PoolOptions>()) return FoldInputOfPool(g, id);
    if (g[id].As<ConvNode>()) {
      FoldInputsOfConv(g, id);
    } else {
      FoldIntoProducer(g, id);
    }
    return {};
  });
}

// A resize takes weighted means of pixels, so a 1x1 convolution may as well come before it. That
// saves multiplies wherever the resize at least doubles the pixels, unless it then has far more
// channels.
Status ConvolveBeforeEnlarging(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const auto* const conv = g[id].As<ConvNode>();
    if (conv == nullptr || g.Readers(id) == 0 || conv->problem->quantization) return {};
    const NodeId resize = g[id].inputs[0];
    const ConvSpec& spec = conv->problem->spec;
    const auto stays_in_place = [](const AxisSpec& axis) {
      return axis.kernel * axis.stride * axis.upsample == 1 && !HasPads(axis);
    };
    constexpr int64_t kManyInputs = 32;
    if (!g[resize].OptionsAs<ResizeOptions>() || g.Readers(resize) != 1 || spec.transposed ||
        !std::ranges::all_of(spec.axes, stays_in_place) ||
        spec.curve.kind != kernels::CurveKind::kNone ||
        spec.filter.group_inputs < std::min(spec.filter.group_outputs, kManyInputs)) {
      return {};
    }
    const NodeId small = g[resize].inputs[0];
    const auto pixels = [&](NodeId x) { return g.Product(g.ShapeOf(x), 1, g[x].rank - 1); };
    const SizeOperand twice = g.Combine(BinaryOp::kMultiply, pixels(small), {2});
    const SizeOperand capped = g.Combine(BinaryOp::kMinimum, pixels(resize), twice);
    // Unlike AddCopy, this counts as another user of the weights.
    const NodeId first = g.AddLikeInput(ConvNode(*conv), {small});
    const std::vector<NodeId> ways = {g.AddCopy(resize, {first}), g.AddCopy(id, {resize})};
    g.Replace(id, g.AddLikeInput(EitherNode{}, ways, {capped, twice}));
    return {};
  });
}

// An 8-bit convolution whose result is only quantized, perhaps after a clamp, rounds its sums
// itself.
Status FoldQuantizers(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    if (!g[id].Is(kernels::Function::kQuantize) || g.Readers(id) == 0) return {};
    NodeId source = g[id].inputs[0];
    kernels::Curve clamp = {};
    if (g[source].IsClamp() && g.Readers(source) == 1) {
      clamp = g[source].As<ElementwiseNode>()->curve;
      source = g[source].inputs[0];
    }
    const auto* const conv = g[source].As<ConvNode>();
    if (conv == nullptr || !conv->problem->quantization || g.Readers(source) != 1) return {};
    ConvDraft draft(g, source);
    ConvProblem& problem = draft.problem();
    ConvQuantization& quantization = problem.quantization.value();
    quantization.output = g[id].As<ElementwiseNode>()->result;
    quantization.rounding = Rounding::kFp32;
    Result<Requantizer> requantizer =
        Requantizer::Make(quantization, clamp, problem.filter.outputs());
    if (!requantizer.ok()) return {};
    problem.spec.requantizer = *std::move(requantizer);
    problem.spec.types.output = quantization.output.type;
    problem.spec.curve = clamp;
    if (clamp.kind != kernels::CurveKind::kNone) draft.Note("clamp");
    draft.NoteFunction(id);
    g.Replace(id, draft.Commit(g[source].inputs[0]));
    return {};
  });
}

}  // namespace padless::internal
