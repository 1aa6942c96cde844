#include "src/ops/conv/direct/tap_merging.h"

#include <algorithm>
#include <utility>

#include "src/ops/conv/filter_forms.h"

namespace padless::internal {

TapMerging::TapMerging(const ConvProblem& problem) {
  const ConvSpec& spec = problem.spec;
  // The sums of weights must exist as weights, and taps that are left out must add nothing.
  if (spec.types.weights != DataType::kFloat32 || spec.border_value != 0 ||
      !problem.filter.finite) {
    return;
  }
  // The packed kernel may grow only to a small multiple of the original.
  constexpr int64_t kMaxMergedKernel = 32;
  constexpr int64_t kMaxGrowth = 8;
  int64_t packed_taps = spec.filter.taps();
  for (size_t i = 0; i < spec.axes.size(); ++i) {
    const AxisSpec& axis = spec.axes[i];
    const bool share_samples = axis.upsample > axis.dilation && axis.kernel > 1;
    if (!share_samples || std::max(axis.kernel, axis.upsample) > kMaxMergedKernel) continue;
    MergedTaps taps = MergeTaps(axis);
    const int64_t grown = packed_taps / axis.kernel * std::ssize(taps);
    if (grown > kMaxGrowth * spec.filter.taps()) continue;
    packed_taps = grown;
    axes_.resize(i + 1);
    axes_[i] = std::move(taps);
  }
}

Filter TapMerging::Merged(const Filter& filter) const {
  PADLESS_CHECK(merges());
  Filter merged;
  const Filter* source = &filter;
  for (int i = 0; i < std::ssize(axes_); ++i) {
    if (!MergesAlong(i)) continue;
    merged = MergeFilterTaps(*source, i, axes_[i]);
    source = &merged;
  }
  return merged;
}

void TapMerging::ApplyTo(Geometry& geometry) const {
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (MergesAlong(i)) UseMergedTaps(axes_[i], geometry.axes[i + 1]);
  }
}

}  // namespace padless::internal
