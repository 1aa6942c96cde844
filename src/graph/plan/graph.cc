// Graph::Prepare, and what a GraphPlan says about itself.
#include "padless/graph.h"

#include <algorithm>
#include <utility>

#include "src/graph/plan/attention.h"
#include "src/graph/plan/chaining.h"
#include "src/graph/plan/lower.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/parallel.h"

namespace padless {
namespace internal {

Result<std::shared_ptr<const GraphPlanImpl>> PreparePlan(std::shared_ptr<const GraphImpl> graph,
                                                         const std::vector<Shape>& input_shapes,
                                                         const std::vector<int64_t>& input_sizes,
                                                         const GraphPlanImpl* earlier) {
  const ScopedFloatMode mode(FloatMode::Default());
  PADLESS_ASSIGN_OR_RETURN(auto measured, MeasureNodes(*graph, input_shapes, input_sizes));
  auto plan = std::make_shared<GraphPlanImpl>();
  plan->input_shapes = input_shapes;
  for (const NodeId output : graph->outputs) {
    plan->output_shapes.push_back(measured[output].shape);
    plan->output_types.push_back(graph->nodes[output].type);
  }
  for (const NodeId size : graph->size_outputs) plan->output_sizes.push_back(measured[size].number);
  plan->same_as = FindSameNodes(*graph, measured);
  if (earlier != nullptr && earlier->same_as == plan->same_as) {
    plan->graph = earlier->graph;
  } else {
    plan->graph = Settle(std::move(graph), plan->same_as);
  }
  if (earlier != nullptr) {
    plan->steps.reserve(earlier->steps.capacity());
    plan->buffers.reserve(earlier->buffers.size());
  }
  LowerToSteps(measured, FuseNodes(*plan->graph, measured), *plan);
  ChainAttention(*plan);
  ChainSteps(*plan);
  PADLESS_RETURN_IF_ERROR(LayOutWorkspace(*plan));
  return std::shared_ptr<const GraphPlanImpl>(std::move(plan));
}

std::string DescribePlan(const GraphPlanImpl& plan) {
  std::string text =
      Concat(plan.steps.size(), " steps and ", plan.views, " views on ",
             IsaName(plan.graph->machine.kernels->isa), "\nworkspace: ", plan.arena_bytes,
             " bytes, and ", plan.ScratchBytes(1), " a thread\n");
  const auto add_line = [&](const Step& step) {
    text += Concat("  ", step.shape, " ", step.text, "\n");
  };
  for (const Step& step : plan.steps) {
    if (step.links.empty()) {
      add_line(step);
    } else {
      text += Concat("  a chain of the next ", step.links.size(), ", ", step.text, ":\n");
      std::ranges::for_each(step.links, add_line);
    }
  }
  return text;
}

}  // namespace internal

Graph::Graph(std::shared_ptr<const internal::GraphImpl> impl) : impl_(std::move(impl)) {}

Result<GraphPlan> Graph::Prepare(const std::vector<Shape>& input_shapes) const {
  return internal::CatchOutOfMemory([&]() -> Result<GraphPlan> {
    PADLESS_ASSIGN_OR_RETURN(auto plan, internal::PreparePlan(impl_, input_shapes, {}));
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
  return internal::CatchOutOfMemory(
      [&]() -> Result<std::string> { return internal::DescribePlan(*impl_); });
}

}  // namespace padless
