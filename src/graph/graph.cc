// Graph::Prepare, and what a GraphPlan says about itself.
#include "padless/graph.h"

#include <algorithm>
#include <utility>

#include "src/graph/chaining.h"
#include "src/graph/lower.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/parallel.h"

namespace padless {

Graph::Graph(std::shared_ptr<const internal::GraphImpl> impl) : impl_(std::move(impl)) {}

Result<GraphPlan> Graph::Prepare(const std::vector<Shape>& input_shapes) const {
  const internal::ScopedFloatMode mode(internal::FloatMode::Default());
  return internal::CatchOutOfMemory([&]() -> Result<GraphPlan> {
    PADLESS_ASSIGN_OR_RETURN(auto measured, MeasureNodes(*impl_, input_shapes));
    auto plan = std::make_shared<internal::GraphPlanImpl>();
    plan->graph = impl_;
    plan->input_shapes = input_shapes;
    for (const internal::NodeId output : impl_->outputs) {
      plan->output_shapes.push_back(measured[output].shape);
      plan->output_types.push_back(impl_->nodes[output].type);
    }
    LowerToSteps(measured, FuseNodes(*impl_, measured), *plan);
    ChainSteps(*plan);
    PADLESS_RETURN_IF_ERROR(LayOutWorkspace(*plan));
    return GraphPlan(std::move(plan));
  });
}

GraphPlan::GraphPlan(std::shared_ptr<const internal::GraphPlanImpl> impl)
    : impl_(std::move(impl)) {}

const std::vector<Shape>& GraphPlan::output_shapes() const { return impl_->output_shapes; }

const std::vector<DataType>& GraphPlan::output_types() const { return impl_->output_types; }

size_t GraphPlan::WorkspaceBytes(int concurrency) const {
  return impl_->WorkspaceBytes(internal::ResolveConcurrency(concurrency));
}

Result<std::string> GraphPlan::Describe() const {
  using internal::Concat;
  return internal::CatchOutOfMemory([&]() -> Result<std::string> {
    const internal::GraphPlanImpl& plan = *impl_;
    std::string text =
        Concat(plan.steps.size(), " steps and ", plan.views, " views on ",
               IsaName(plan.graph->machine.kernels->isa), "\nworkspace: ", plan.arena_bytes,
               " bytes, and ", plan.ScratchBytes(1), " a thread\n");
    const auto add_line = [&](const internal::Step& step) {
      text += Concat("  ", step.shape, " ", step.text, "\n");
    };
    for (const internal::Step& step : plan.steps) {
      if (step.links.empty()) {
        add_line(step);
      } else {
        text += Concat("  a chain of the next ", step.links.size(), ", ", step.text, ":\n");
        std::ranges::for_each(step.links, add_line);
      }
    }
    return text;
  });
}

}  // namespace padless
