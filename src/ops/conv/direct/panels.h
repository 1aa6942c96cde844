// Dividing a filter's output channels into panels, each of which one register tile computes.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_PANELS_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_PANELS_H_

#include <cstdint>
#include <vector>

#include "kernels/direct/args.h"
#include "src/ops/conv/filter.h"

namespace padless::internal {

// For LaneUse::kOutputs: the widths, in vectors, that cover `vectors` vectors of channels fastest.
std::vector<int> ChoosePanelWidths(const kernels::DirectKernel& kernel, int64_t vectors,
                                   int max_vectors);

// In order of channel, and without their weights. `max_vectors` limits their width where there is a
// choice.
std::vector<kernels::Panel> ListPanels(const kernels::DirectKernel& kernel,
                                       const FilterShape& shape, int max_vectors);

// DirectArgs::spread for these panels; empty unless the layout spreads.
std::vector<int32_t> ListSpreadLanes(const kernels::DirectKernel& kernel, const FilterShape& shape,
                                     const std::vector<kernels::Panel>& panels);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_PANELS_H_
