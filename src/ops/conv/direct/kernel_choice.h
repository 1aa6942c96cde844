// Choosing a row of the kernel table for the direct tile.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_KERNEL_CHOICE_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_KERNEL_CHOICE_H_

#include "src/ops/conv/direct/panels.h"
#include "src/ops/conv/spec.h"
#include "src/runtime/kernel_sets.h"

namespace padless::internal {

// The kernel's cost: the vector multiplies for one tap of one pixel or strip, over all channels.
double MultipliesPerTap(const kernels::DirectKernel& kernel, const FilterShape& shape,
                        Strip strip = {});

struct DirectChoice {
  const kernels::DirectKernel* kernel;
  Strip strip;
  double cost;  // The multiplies for one tap of one pixel.
};

// The cheapest that supports the filter. Every set has one for the types that MakeConv accepts.
DirectChoice ChooseDirectKernel(const KernelSet& set, const ElementTypes& types,
                                const FilterShape& shape, Strip strip = {});

// The same, with the strip that suits the convolution best.
DirectChoice ChooseDirectKernelAndStrip(const ConvProblem& problem);

// The one that takes any filter, with output channels in its lanes.
const kernels::DirectKernel& GeneralDirectKernel(const KernelSet& set, const ElementTypes& types);

// How many groups that are narrower than a vector should share one. The multiplies stay as many,
// but their loops and stores become whole. Only for exact sums: a zero weight would let in another
// group's NaN.
int64_t GroupsToMerge(const ConvProblem& problem);
// Merges that many in the problem's filter.
void MergeNarrowGroups(ConvProblem& problem);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_KERNEL_CHOICE_H_
