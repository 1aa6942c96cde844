// Over an upsampled input, neighbouring taps often read the same sample, so the sum of their
// weights can do for them all. This names those sums and rewrites runs to use them.
#ifndef PADLESS_SRC_PLANNER_MERGED_TAPS_H_
#define PADLESS_SRC_PLANNER_MERGED_TAPS_H_

#include <vector>

#include "padless/planner.h"

namespace padless::internal {

// The taps of the packed kernel along one axis: entry i is the sum of these original taps.
using MergedTaps = std::vector<Interval>;

// Each tap alone.
MergedTaps UnmergedTaps(int64_t kernel);

// Every group of taps that shares a sample somewhere inside the input, and each tap alone, since a
// border may break any group. It does not depend on the input size.
MergedTaps MergeTaps(const AxisSpec& axis);

// Replaces the runs' taps by indices into `merged`, taking the longest group wherever one fits.
void UseMergedTaps(const MergedTaps& merged, AxisPlan& plan);

}  // namespace padless::internal

#endif  // PADLESS_SRC_PLANNER_MERGED_TAPS_H_
