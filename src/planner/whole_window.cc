// The planner's questions about all axes of a window at once.
#include <vector>

#include "padless/planner.h"
#include "src/base/errors.h"
#include "src/planner/geometry.h"

namespace padless {
namespace {

Result<std::vector<AxisSpec>> SizedAxes(const std::vector<int64_t>& input_size,
                                        const std::vector<int64_t>& kernel, const Window& window,
                                        bool ceil_mode) {
  if (input_size.size() != kernel.size()) {
    return internal::Invalid("kernel has ", kernel.size(), " entries; it needs one for each of ",
                             input_size.size(), " input sizes");
  }
  PADLESS_ASSIGN_OR_RETURN(std::vector<AxisSpec> axes,
                           internal::SplitWindow(kernel, window, ceil_mode));
  for (size_t i = 0; i < axes.size(); ++i) axes[i].input_size = input_size[i];
  return axes;
}

}  // namespace

Result<std::vector<AxisPlan>> PlanAxes(const std::vector<int64_t>& input_size,
                                       const std::vector<int64_t>& kernel, const Window& window,
                                       bool ceil_mode) {
  return internal::CatchOutOfMemory([&]() -> Result<std::vector<AxisPlan>> {
    PADLESS_ASSIGN_OR_RETURN(const auto axes, SizedAxes(input_size, kernel, window, ceil_mode));
    std::vector<AxisPlan> plans;
    for (const AxisSpec& axis : axes) {
      Result<AxisPlan> plan = PlanAxis(axis);
      if (!plan.ok()) return internal::OnAxis(plans.size(), plan.status());
      plans.push_back(*std::move(plan));
    }
    return plans;
  });
}

Result<PaddingMatches> ClassifyPadding(const std::vector<int64_t>& input_size,
                                       const std::vector<int64_t>& kernel, const Window& window) {
  return internal::CatchOutOfMemory([&]() -> Result<PaddingMatches> {
    PADLESS_ASSIGN_OR_RETURN(const auto axes, SizedAxes(input_size, kernel, window, false));
    PaddingMatches matches = {true, true, true};
    for (size_t i = 0; i < axes.size(); ++i) {
      const Result<AxisGeometry> given = MeasureAxis(axes[i]);
      if (!given.ok()) return internal::OnAxis(i, given.status());
      for (const auto& [kind, match] : {std::pair{PaddingKind::kValid, &matches.valid},
                                        {PaddingKind::kSame, &matches.same},
                                        {PaddingKind::kSameLower, &matches.same_lower}}) {
        AxisSpec axis = axes[i];
        axis.padding = kind;
        axis.pads = {};
        const Result<AxisGeometry> named = MeasureAxis(axis);
        if (named.status().code() == StatusCode::kOutOfMemory) return named.status();
        // Windows coincide if there are as many and the first ones do.
        *match = *match && named.ok() && named->output_size == given->output_size &&
                 (given->output_size == 0 || named->pads.lo == given->pads.lo);
      }
    }
    return matches;
  });
}

}  // namespace padless
