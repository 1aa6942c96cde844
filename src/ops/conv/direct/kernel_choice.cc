#include "src/ops/conv/direct/kernel_choice.h"

#include <algorithm>
#include <limits>

#include "src/base/integers.h"
#include "src/ops/conv/direct/row_ends.h"
#include "src/ops/conv/filter_forms.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

using kernels::DirectKernel;
using kernels::LaneUse;

bool HasTileOf(const DirectKernel& kernel, int64_t vectors) {
  return vectors <= kernels::kMaxVectors && kernel.tile_pixels[vectors] > 0;
}

// `shape` has the strip's groups.
bool Supports(const DirectKernel& kernel, const ElementTypes& types, const FilterShape& shape,
              Strip strip) {
  const kernels::PanelLayout& layout = kernel.layout;
  if (!Serves(kernel.types, types) || (strip.pixels > 1 && !layout.SpansGroups())) return false;
  switch (layout.use) {
    case LaneUse::kOutputs:
      return true;
    case LaneUse::kInputs:
      return HasTileOf(kernel, shape.group_outputs);
    case LaneUse::kChannels:
    case LaneUse::kGroups:
      return shape.group_inputs == layout.group && shape.group_outputs == layout.group &&
             (shape.groups > 1 || layout.group == 1) && strip.stride == 1 &&
             HasTileOf(kernel, layout.group);
    case LaneUse::kSpread:
      // Dot products take several 8-bit inputs at once, and are then the faster.
      return shape.groups > 1 && Contains({1, layout.lanes}, shape.group_outputs) &&
             Contains({1, IsExact(types.sum) ? 2 : layout.lanes}, shape.group_inputs);
  }
  return false;
}

// The share of a row's outputs whose windows reach its ends, and are not gathered. Without a hint,
// rows are long.
double ShareOfEdges(const ConvProblem& problem) {
  const AxisSpec& axis = problem.spec.axes.back();
  const auto width = AxisEntry<int64_t>(problem.size_hint, problem.spec.axes.size() - 1, 0);
  if (width == 0 || axis.padding == PaddingKind::kValid || axis.kernel >= RowEnds::kLeastKernel)
    return 0;
  return std::min(
      0.9, static_cast<double>((axis.kernel - 1) * axis.dilation) / static_cast<double>(width));
}

}  // namespace

// A depth does not count: what it saves in multiplies, it costs in staging so few inputs.
double MultipliesPerTap(const DirectKernel& kernel, const FilterShape& shape, Strip strip) {
  const kernels::PanelLayout& layout = kernel.layout;
  const auto vectors = [&](int64_t channels) {
    return static_cast<double>(CeilDiv(channels, layout.lanes));
  };
  if (layout.use == LaneUse::kChannels || layout.use == LaneUse::kGroups)
    return vectors(shape.outputs()) * layout.group;
  if (layout.use == LaneUse::kSpread) {
    const int64_t panels = std::ssize(ListPanels(kernel, shape, strip, 1));
    return tuning::kSlowdownByPermutes[FamilyOf(kernel)] *
           static_cast<double>(panels * shape.group_inputs);
  }
  if (layout.use == LaneUse::kOutputs) {
    return vectors(shape.group_outputs) * static_cast<double>(shape.inputs());
  }
  return static_cast<double>(shape.outputs()) *
         (vectors(shape.group_inputs) + tuning::kMultipliesPerSumAcrossLanes[FamilyOf(kernel)] /
                                            static_cast<double>(shape.taps()));
}

DirectChoice ChooseDirectKernel(const KernelSet& set, const ElementTypes& types,
                                const FilterShape& shape, Strip strip) {
  FilterShape repeated = shape;
  repeated.groups *= strip.pixels;
  DirectChoice best = {nullptr, strip, std::numeric_limits<double>::infinity()};
  for (const auto* rows : set.direct) {
    for (const DirectKernel& kernel : *rows) {
      if (!Supports(kernel, types, repeated, strip)) continue;
      const double cost =
          MultipliesPerTap(kernel, repeated, strip) / static_cast<double>(strip.pixels);
      if (cost < best.cost) best = {&kernel, strip, cost};
    }
  }
  PADLESS_CHECK(best.kernel != nullptr || strip.pixels > 1);
  return best;
}

DirectChoice ChooseDirectKernelAndStrip(const ConvProblem& problem) {
  const KernelSet& set = *problem.machine.kernels;
  const ConvSpec& spec = problem.spec;
  const DirectChoice plain = ChooseDirectKernel(set, spec.types, spec.filter);
  const int lanes = plain.kernel->layout.lanes;
  const AxisSpec& axis = spec.axes.back();
  if (spec.transposed || axis.upsample > 1 || spec.filter.outputs() >= lanes) return plain;
  DirectChoice best = plain;
  for (int64_t pixels = 2; pixels <= lanes; ++pixels) {
    const DirectChoice choice =
        ChooseDirectKernel(set, spec.types, spec.filter, {pixels, axis.stride});
    if (choice.cost < best.cost) best = choice;
  }
  // A pixel at the end of a row is a strip by itself, and pays for a loop around each step.
  const auto steps = static_cast<double>(spec.filter.group_inputs);
  const double edge_cost =
      std::max(plain.cost, steps > 1 ? tuning::kSlowdownByLoops[problem.family()] * steps : 0);
  const double edges = ShareOfEdges(problem);
  const bool pays =
      (1 - edges) * best.cost * tuning::kLeastGainByStrips[problem.family()] + edges * edge_cost <=
      plain.cost;
  return pays ? best : plain;
}

int64_t GroupsToMerge(const ConvProblem& problem) {
  const Filter& filter = problem.filter;
  if (!IsExact(problem.spec.types.sum) || filter.weights.empty()) return 1;
  const kernels::PanelLayout& layout =
      ChooseDirectKernel(*problem.machine.kernels, problem.spec.types, filter).kernel->layout;
  if (layout.SpansGroups()) return 1;
  constexpr int64_t kMaxWindowInputs = 2048;  // So that a staged tile stays in L1.
  int64_t count = std::min(layout.lanes / filter.group_outputs,
                           kMaxWindowInputs / (filter.taps() * filter.group_inputs));
  while (count > 1 && filter.groups % count != 0) --count;
  return std::max<int64_t>(count, 1);
}

void MergeNarrowGroups(ConvProblem& problem) {
  const int64_t count = GroupsToMerge(problem);
  if (count > 1) problem.filter = MergeGroups(problem.filter, count);
}

const DirectKernel& GeneralDirectKernel(const KernelSet& set, const ElementTypes& types) {
  constexpr int64_t kMany = 1024;  // Too many channels for any special kernel.
  return *ChooseDirectKernel(set, types, {1, kMany, kMany, {1}}).kernel;
}

}  // namespace padless::internal
