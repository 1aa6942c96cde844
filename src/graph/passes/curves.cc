// SiLU, hard-swish and GELU are all x times a gate of x. Exporters differ in where they put the
// constants, so those are multiplied out before the gate is compared.
#include <cmath>
#include <limits>
#include <numbers>

#include "src/graph/passes/affine.h"
#include "src/graph/passes/passes.h"

namespace padless::internal {
namespace {

using kernels::CurveKind;
using kernels::Function;

// A constant that went through a float, or through seven decimal digits, is still meant.
bool IsAbout(double value, double meant) {
  return std::abs(value - meant) <= 1e-6 * std::abs(meant);
}

// scale * x + shift, with scalars.
struct Line {
  NodeId x;
  double scale = 1;
  double shift = 0;
};

class Recognizer {
 public:
  explicit Recognizer(const Rewriter& g) : g_(g) {}

  // The curve of which node `id` is a spelling, and its argument; else kNone.
  std::pair<CurveKind, NodeId> Match(NodeId id) const {
    std::vector<NodeId> factors;
    double constant = 1;
    Factor(id, 0, factors, constant);
    for (size_t i = 0; i < 2 && factors.size() == 2; ++i) {
      const CurveKind kind = MatchGate(factors[i], factors[1 - i], constant);
      if (kind != CurveKind::kNone) return {kind, factors[i]};
    }
    return {CurveKind::kNone, kNoNode};
  }

 private:
  static constexpr int kMaxDepth = 4;

  std::optional<Line> AsLine(NodeId id) const {
    const std::optional<Affine> affine = AsAffine(g_, id);
    if (!affine || affine->scale.size() != 1) return std::nullopt;
    return Line{affine->x, affine->scale[0], affine->shift[0]};
  }

  // The argument has two readers, so it stays whole even if it is a product itself.
  void Factor(NodeId id, int depth, std::vector<NodeId>& factors, double& constant) const {
    const bool may_open = depth == 0 || (depth < kMaxDepth && g_.Readers(id) == 1);
    if (const std::optional<Line> line = AsLine(id); may_open && line && line->shift == 0) {
      constant *= line->scale;
      Factor(line->x, depth + 1, factors, constant);
    } else if (may_open && g_[id].Is(Function::kMultiply)) {
      for (const NodeId input : g_[id].inputs) Factor(input, depth + 1, factors, constant);
    } else {
      factors.push_back(id);
    }
  }

  // Goes back from `id` through scalar arithmetic, but not past `stop`.
  Line Unwind(NodeId id, NodeId stop) const {
    Line whole = {id};
    for (int depth = 0; depth < kMaxDepth && whole.x != stop; ++depth) {
      const std::optional<Line> line = AsLine(whole.x);
      if (!line) break;
      whole = {line->x, whole.scale * line->scale, whole.scale * line->shift + whole.shift};
    }
    return whole;
  }

  // For constant * x * gate, where the gate is outer(core(inner(x))).
  CurveKind MatchGate(NodeId x, NodeId gate, double constant) const {
    const Line outer = Unwind(gate, x);
    const auto* const core = g_[outer.x].As<ElementwiseNode>();
    if (core == nullptr) return CurveKind::kNone;
    const Line inner = Unwind(g_[outer.x].inputs[0], x);
    if (inner.x != x) return CurveKind::kNone;
    const double scale = constant * outer.scale;
    const double shift = constant * outer.shift;
    if (core->function == Function::kErf) {
      const bool is_gelu = IsAbout(inner.scale, 1 / std::numbers::sqrt2) && inner.shift == 0 &&
                           IsAbout(scale, 0.5) && IsAbout(shift, 0.5);
      return is_gelu ? CurveKind::kGelu : CurveKind::kNone;
    }
    if (core->function != Function::kCurve) return CurveKind::kNone;
    const kernels::Curve& curve = core->curve;
    if (curve.kind == CurveKind::kSigmoid) {
      const bool is_silu = inner.scale == 1 && inner.shift == 0 && scale == 1 && shift == 0;
      return is_silu ? CurveKind::kSilu : CurveKind::kNone;
    }
    // Multiplied out, the gate must be clamp(x / 6 + 1 / 2, 0, 1).
    const bool is_hard_swish =
        curve.kind == CurveKind::kClamp && scale > 0 && IsAbout(scale * inner.scale, 1.0 / 6) &&
        IsAbout(scale * inner.shift + shift, 0.5) && scale * curve.min + shift == 0 &&
        IsAbout(scale * curve.max + shift, 1);
    return is_hard_swish ? CurveKind::kHardSwish : CurveKind::kNone;
  }

  const Rewriter& g_;
};

}  // namespace

// A spelled-out SiLU, hard-swish or GELU becomes one function, which a convolution's kernel can
// apply.
Status FindCurves(Rewriter& g) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return g.ForEachNode([&](NodeId id) -> Status {
    if (g.Readers(id) == 0) return {};
    if (const auto [kind, x] = Recognizer(g).Match(id); kind != CurveKind::kNone) {
      g.Replace(id, g.Apply(Function::kCurve, {x}, {kind, -kInfinity, kInfinity, 0}));
    }
    return {};
  });
}

}  // namespace padless::internal
