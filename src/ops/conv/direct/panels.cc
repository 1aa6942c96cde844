#include "src/ops/conv/direct/panels.h"

#include <algorithm>
#include <limits>

#include "src/base/integers.h"

namespace padless::internal {
namespace {

using kernels::DirectKernel;
using kernels::LaneUse;
using kernels::Panel;

int64_t GroupBytes(const DirectKernel& kernel, const FilterShape& shape) {
  return shape.group_inputs * ElementSize(kernel.types.input);
}

// Each group gets panels of these widths, in vectors of so many outputs.
std::vector<Panel> PanelsWithinGroups(const DirectKernel& kernel, const FilterShape& shape,
                                      const std::vector<int>& widths, int64_t vector_outputs) {
  const int64_t tap_bytes = GroupBytes(kernel, shape);
  std::vector<Panel> panels;
  for (int64_t group = 0; group < shape.groups && !widths.empty(); ++group) {
    int64_t done = 0;
    for (const int vectors : widths) {
      const int64_t width = std::min(vectors * vector_outputs, shape.group_outputs - done);
      panels.push_back({nullptr, group * tap_bytes, tap_bytes, group * shape.group_outputs + done,
                        static_cast<int32_t>(width), vectors});
      done += width;
    }
  }
  return panels;
}

// One vector of output channels each.
std::vector<Panel> PanelsAcrossGroups(const DirectKernel& kernel, const FilterShape& shape) {
  const int lanes = kernel.layout.lanes;
  const int64_t group_bytes = GroupBytes(kernel, shape);
  std::vector<Panel> panels;
  for (int64_t channel = 0; channel < shape.outputs(); channel += lanes) {
    const int64_t width = std::min<int64_t>(lanes, shape.outputs() - channel);
    int64_t first_group = channel / shape.group_outputs;
    int64_t groups = (channel + width - 1) / shape.group_outputs - first_group + 1;
    if (kernel.layout.use == LaneUse::kSpread && shape.groups >= lanes) {
      // A whole vector loads fastest.
      first_group = std::min(first_group, shape.groups - lanes);
      groups = lanes;
    }
    panels.push_back({nullptr, first_group * group_bytes, groups * group_bytes, channel,
                      static_cast<int32_t>(width), kernel.layout.group});
  }
  return panels;
}

}  // namespace

std::vector<int> ChoosePanelWidths(const DirectKernel& kernel, int64_t vectors, int max_vectors) {
  std::vector<int> best;
  double best_cost = std::numeric_limits<double>::infinity();
  for (int widest = 1; widest <= max_vectors && kernel.tile_pixels[widest] > 0; ++widest) {
    const int64_t count = CeilDiv(vectors, widest);
    std::vector<int> widths;
    double cost = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto width = static_cast<int>(Length(EvenPart({0, vectors}, count, i)));
      widths.push_back(width);
      const int pixels = kernel.tile_pixels[width];
      // A step is bound by its multiplies, its loads or the latency of one multiply. Among equals,
      // the fewest loads win, and those of weights count more because they come from L2.
      const double bound = std::max({pixels * width, pixels + width, 8});
      cost += (bound + 0.01 * (pixels + 4 * width)) / pixels;
      // At a power-of-two stride, as many pixels as L1 has ways leave the weights none.
      if (pixels >= 8) cost += 0.05;
    }
    if (cost < best_cost) {
      best_cost = cost;
      best = std::move(widths);
    }
  }
  return best;
}

std::vector<Panel> ListPanels(const DirectKernel& kernel, const FilterShape& shape,
                              int max_vectors) {
  const kernels::PanelLayout& layout = kernel.layout;
  if (layout.SpansGroups()) return PanelsAcrossGroups(kernel, shape);
  if (layout.use == LaneUse::kInputs) {
    return PanelsWithinGroups(kernel, shape, {static_cast<int>(shape.group_outputs)}, 1);
  }
  const int64_t vectors = CeilDiv(shape.group_outputs, layout.lanes);
  return PanelsWithinGroups(kernel, shape, ChoosePanelWidths(kernel, vectors, max_vectors),
                            layout.lanes);
}

std::vector<int32_t> ListSpreadLanes(const DirectKernel& kernel, const FilterShape& shape,
                                     const std::vector<Panel>& panels) {
  std::vector<int32_t> spread;
  if (kernel.layout.use != LaneUse::kSpread) return spread;
  for (const Panel& panel : panels) {
    const int64_t first_group = panel.input / GroupBytes(kernel, shape);
    for (int lane = 0; lane < kernel.layout.lanes; ++lane) {
      const int64_t output = panel.channel + std::min(lane, panel.width - 1);
      spread.push_back(static_cast<int32_t>(output / shape.group_outputs - first_group));
    }
  }
  return spread;
}

}  // namespace padless::internal
