// Choosing a row of the kernel table for the direct tile.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_KERNEL_CHOICE_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_KERNEL_CHOICE_H_

#include "src/ops/conv/filter.h"
#include "src/runtime/kernel_sets.h"

namespace padless::internal {

bool Supports(const kernels::DirectKernel& kernel, const ElementTypes& types,
              const FilterShape& shape);

// The kernel's cost: the vector multiplies for one tap of one pixel, over all channels.
double MultipliesPerTap(const kernels::DirectKernel& kernel, const FilterShape& shape);

// The cheapest that supports the filter. Every set has one for the types that MakeConv accepts.
const kernels::DirectKernel& ChooseDirectKernel(const KernelSet& set, const ElementTypes& types,
                                                const FilterShape& shape);

// The one that takes any filter, with output channels in its lanes.
const kernels::DirectKernel& GeneralDirectKernel(const KernelSet& set, const ElementTypes& types);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_KERNEL_CHOICE_H_
