// Other filters that give the same convolution, in a form that suits a kernel better.
#ifndef PADLESS_SRC_OPS_CONV_FILTER_FORMS_H_
#define PADLESS_SRC_OPS_CONV_FILTER_FORMS_H_

#include "src/ops/conv/filter.h"
#include "src/planner/merged_taps.h"

namespace padless::internal {

// The filter whose taps along `axis` are the sums that `merged` names.
Filter MergeFilterTaps(const Filter& filter, int axis, const MergedTaps& merged);

// The same convolution with every `count` groups as one, and zeros for the weights between them.
Filter MergeGroups(const Filter& filter, int64_t count);

// `count` copies of the filter side by side, each with groups of its own.
Filter RepeatGroups(const Filter& filter, int64_t count);

// For a transposed convolution of one group whose last kernel size is a multiple of `stride`: the
// filter at stride 1 whose outputs are the channels of `stride` neighbouring pixels.
Filter PhasesAsOutputs(const Filter& filter, int64_t stride);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_FILTER_FORMS_H_
