#include "src/graph/passes/fold_window.h"

#include <algorithm>
#include <cmath>

#include "src/base/limits.h"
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

}  // namespace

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

}  // namespace padless::internal
