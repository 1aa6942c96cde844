#include "src/ops/conv/direct/panels.h"

#include <algorithm>
#include <limits>

#include "src/base/check.h"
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

// The first input of an output channel's group, counted in elements from a tap of the strip.
int64_t FirstInput(const FilterShape& shape, Strip strip, int64_t output) {
  const int64_t pixel_groups = shape.groups / strip.pixels;
  const int64_t group = output / shape.group_outputs;
  return (group / pixel_groups * pixel_groups * strip.stride + group % pixel_groups) *
         shape.group_inputs;
}

// Their channels are the inputs' too, and fill so many vectors in each.
std::vector<Panel> PanelsAcrossGroups(const DirectKernel& kernel, const FilterShape& shape,
                                      const std::vector<int>& widths) {
  const int64_t element = ElementSize(kernel.types.input);
  std::vector<Panel> panels;
  int64_t channel = 0;
  for (const int64_t vectors : widths) {
    const int64_t width = std::min(vectors * kernel.layout.lanes, shape.outputs() - channel);
    panels.push_back({nullptr, channel * element, width * element, channel,
                      static_cast<int32_t>(width),
                      static_cast<int32_t>(vectors * kernel.layout.group)});
    channel += width;
  }
  return panels;
}

// As wide as the kernel has them, but for the last. Those of a strip are narrow, since they must be
// shortened.
std::vector<int> WidthsAcrossGroups(const DirectKernel& kernel, int64_t channels, Strip strip) {
  int widest = 1;
  while (kernel.layout.use == LaneUse::kChannels && strip.pixels == 1 &&
         kernel.tile_pixels[widest + 1] > 0)
    ++widest;
  const int64_t vectors = CeilDiv(channels, kernel.layout.lanes);
  std::vector<int> widths(vectors / widest, widest);
  if (vectors % widest != 0) widths.push_back(static_cast<int>(vectors % widest));
  return widths;
}

// Each has as many outputs as fit a vector, and find their inputs within one.
std::vector<Panel> SpreadPanels(const DirectKernel& kernel, const FilterShape& shape, Strip strip) {
  const int64_t lanes = kernel.layout.lanes;
  const int64_t element = ElementSize(kernel.types.input);
  const auto input_of = [&](int64_t output) { return FirstInput(shape, strip, output); };
  // A whole vector loads fastest, so the last panels start early if need be.
  const int64_t loaded = std::min(lanes, input_of(shape.outputs() - 1) + 1);
  const int64_t last_start = input_of(shape.outputs() - 1) + 1 - loaded;
  std::vector<Panel> panels;
  for (int64_t channel = 0, end = 0; channel < shape.outputs(); channel = end) {
    const int64_t first = std::min(input_of(channel), last_start);
    end = std::min(channel + lanes, shape.outputs());
    while (input_of(end - 1) - first >= lanes) --end;
    panels.push_back({nullptr, first * element, loaded * element, channel,
                      static_cast<int32_t>(end - channel), 1});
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

std::vector<Panel> ListPanels(const DirectKernel& kernel, const FilterShape& shape, Strip strip,
                              int max_vectors) {
  const kernels::PanelLayout& layout = kernel.layout;
  if (layout.use == LaneUse::kSpread) return SpreadPanels(kernel, shape, strip);
  if (layout.SpansGroups())
    return PanelsAcrossGroups(kernel, shape, WidthsAcrossGroups(kernel, shape.outputs(), strip));
  if (layout.use == LaneUse::kInputs) {
    return PanelsWithinGroups(kernel, shape, {static_cast<int>(shape.group_outputs)}, 1);
  }
  const int64_t vectors = CeilDiv(shape.group_outputs, layout.lanes);
  return PanelsWithinGroups(kernel, shape, ChoosePanelWidths(kernel, vectors, max_vectors),
                            layout.lanes);
}

std::vector<Panel> ShortenPanels(const DirectKernel& kernel, const FilterShape& shape, Strip strip,
                                 std::vector<Panel> panels, int64_t pixels) {
  PADLESS_CHECK(kernel.layout.SpansGroups());
  const int64_t outputs = shape.outputs() / strip.pixels * pixels;
  const int64_t input_bytes = (FirstInput(shape, strip, outputs - 1) + kernel.layout.group) *
                              ElementSize(kernel.types.input);
  std::erase_if(panels, [&](const Panel& panel) { return panel.channel >= outputs; });
  for (Panel& panel : panels) {
    panel.width = static_cast<int32_t>(std::min<int64_t>(panel.width, outputs - panel.channel));
    panel.tap_bytes = std::min(panel.tap_bytes, input_bytes - panel.input);
  }
  return panels;
}

std::vector<int32_t> ListSpreadLanes(const DirectKernel& kernel, const FilterShape& shape,
                                     Strip strip, const std::vector<Panel>& panels) {
  if (kernel.layout.use != LaneUse::kSpread) return {};
  std::vector<int32_t> spread(shape.outputs() + kernels::kMaxOverread);
  for (const Panel& panel : panels) {
    const int64_t first = panel.input / ElementSize(kernel.types.input);
    for (int64_t output = panel.channel; output < panel.channel + panel.width; ++output) {
      spread[output] = static_cast<int32_t>(FirstInput(shape, strip, output) - first);
    }
  }
  return spread;
}

}  // namespace padless::internal
