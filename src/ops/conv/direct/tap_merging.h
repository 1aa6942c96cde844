// After upsampling, the direct tile multiplies once by the summed weights of the taps that read one
// sample. This keeps the filter and the runs in step about which taps those are.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_TAP_MERGING_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_TAP_MERGING_H_

#include <vector>

#include "src/ops/conv/spec.h"
#include "src/ops/operator_stage.h"
#include "src/planner/merged_taps.h"

namespace padless::internal {

class TapMerging {
 public:
  // Merges nothing.
  TapMerging() = default;
  // Merges all that can be.
  explicit TapMerging(const ConvProblem& problem);

  bool merges() const { return !axes_.empty(); }
  bool MergesAlong(size_t axis) const { return axis < axes_.size() && !axes_[axis].empty(); }

  // Only if it merges.
  Filter Merged(const Filter& filter) const;
  // Makes the runs name the taps of that filter.
  void ApplyTo(Geometry& geometry) const;

 private:
  std::vector<MergedTaps> axes_;  // Up to the last spatial axis that merges.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_TAP_MERGING_H_
