// Dividing a filter's output channels into panels, each of which one register tile computes.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_PANELS_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_PANELS_H_

#include <cstdint>
#include <vector>

#include "kernels/direct/args.h"
#include "src/ops/conv/filter.h"

namespace padless::internal {

// Where channels are few, the tile takes a strip of neighbours along the last axis as one pixel,
// and the filter has its groups repeated for each of them.
struct Strip {
  int64_t pixels = 1;
  int64_t stride = 1;  // From one's window to the next one's, in input pixels.
};

// For LaneUse::kOutputs: the widths, in vectors, that cover `vectors` vectors of channels fastest.
std::vector<int> ChoosePanelWidths(const kernels::DirectKernel& kernel, int64_t vectors,
                                   int max_vectors);

// In order of channel, and without their weights. `max_vectors` limits their width where there is a
// choice.
std::vector<kernels::Panel> ListPanels(const kernels::DirectKernel& kernel,
                                       const FilterShape& shape, Strip strip, int max_vectors);

// Cuts the panels of a strip down to its first `pixels`.
std::vector<kernels::Panel> ShortenPanels(const kernels::DirectKernel& kernel,
                                          const FilterShape& shape, Strip strip,
                                          std::vector<kernels::Panel> panels, int64_t pixels);

// DirectArgs::spread for these panels; empty unless the layout spreads.
std::vector<int32_t> ListSpreadLanes(const kernels::DirectKernel& kernel, const FilterShape& shape,
                                     Strip strip, const std::vector<kernels::Panel>& panels);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_PANELS_H_
