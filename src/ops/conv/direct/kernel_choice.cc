#include "src/ops/conv/direct/kernel_choice.h"

#include "src/base/integers.h"

namespace padless::internal {
namespace {

using kernels::DirectKernel;
using kernels::LaneUse;

bool HasTileOf(const DirectKernel& kernel, int64_t vectors) {
  return vectors <= kernels::kMaxVectors && kernel.tile_pixels[vectors] > 0;
}

}  // namespace

bool Supports(const DirectKernel& kernel, const ElementTypes& types, const FilterShape& shape) {
  if (!Serves(kernel.types, types)) return false;
  const kernels::PanelLayout& layout = kernel.layout;
  switch (layout.use) {
    case LaneUse::kOutputs:
      return true;
    case LaneUse::kInputs:
      return HasTileOf(kernel, shape.group_outputs);
    case LaneUse::kGroups:
      return shape.group_inputs == layout.group && shape.group_outputs == layout.group &&
             (shape.groups > 1 || layout.group == 1) && HasTileOf(kernel, layout.group);
    case LaneUse::kSpread:
      return shape.group_inputs == 1 && shape.groups > 1 && shape.group_outputs > 1 &&
             shape.group_outputs < layout.lanes;
  }
  return false;
}

// A depth does not count: what it saves in multiplies, it costs in staging so few inputs.
double MultipliesPerTap(const DirectKernel& kernel, const FilterShape& shape) {
  const kernels::PanelLayout& layout = kernel.layout;
  const auto vectors = [&](int64_t channels) {
    return static_cast<double>(CeilDiv(channels, layout.lanes));
  };
  if (layout.SpansGroups()) return vectors(shape.outputs()) * layout.group;
  if (layout.use == LaneUse::kOutputs) {
    return vectors(shape.group_outputs) * static_cast<double>(shape.inputs());
  }
  constexpr double kMultipliesPerSumAcrossLanes = 8;
  return static_cast<double>(shape.outputs()) *
         (vectors(shape.group_inputs) +
          kMultipliesPerSumAcrossLanes / static_cast<double>(shape.taps()));
}

const DirectKernel& ChooseDirectKernel(const KernelSet& set, const ElementTypes& types,
                                       const FilterShape& shape) {
  const DirectKernel* best = nullptr;
  for (const auto* rows : set.direct) {
    for (const DirectKernel& kernel : *rows) {
      if (!Supports(kernel, types, shape)) continue;
      if (best == nullptr || MultipliesPerTap(kernel, shape) < MultipliesPerTap(*best, shape)) {
        best = &kernel;
      }
    }
  }
  PADLESS_CHECK(best != nullptr);
  return *best;
}

const DirectKernel& GeneralDirectKernel(const KernelSet& set, const ElementTypes& types) {
  constexpr int64_t kMany = 1024;  // Too many channels for any special kernel.
  return ChooseDirectKernel(set, types, {1, kMany, kMany, {1}});
}

}  // namespace padless::internal
