#include "src/graph/hosting/unaided_graph.h"

#include <cstdio>

#include "src/graph/hosting/declined.h"
#include "src/graph/hosting/profile_log.h"

namespace padless::internal {

bool UnaidedGraph::Takes(const std::vector<TensorView>& inputs) const {
  const auto rank_of = [](const TensorView& input) { return input.shape().size(); };
  return plan_ && std::ranges::equal(inputs, plan_->input_shapes, {}, rank_of, &Shape::size);
}

void UnaidedGraph::Build(FrontEnd& recorded) {
  plan_ = nullptr;
  FrontEnd* const builder = &recorded;
  graph_.emplace(front_ends::Checked(HostedGraph::BuildTogether({&builder, 1}))[0]);
  recorded.release_weights();
}

const std::vector<Shape>& UnaidedGraph::Prepare(const std::vector<TensorView>& inputs) {
  const auto log = [&](const GraphPlanImpl& plan) {
    if (context_.options.logs)
      std::fprintf(stderr, "padless: plan\n%s", DescribePlan(plan).c_str());
  };
  plan_ = front_ends::Checked(graph_.value().PlanFor({inputs.begin(), inputs.end()}, {}, log));
  return plan_->output_shapes;
}

void UnaidedGraph::Run(const std::vector<TensorView>& inputs,
                       const std::vector<TensorView>& outputs, int host_threads) {
  const HostOptions& options = context_.options;
  const auto allocate = [&](size_t bytes) {
    if (bytes > context_.workspace_bytes) {
      context_.workspace_bytes = 0;
      context_.workspace.reset();
      context_.workspace = AllocateAligned(static_cast<int64_t>(bytes));
      context_.workspace_bytes = bytes;
    }
    return context_.workspace.get();
  };
  const Executor executor = {options.threads > 0 ? options.threads : std::max(host_threads, 1)};
  ProfileLog log;
  front_ends::Check(HostedGraph::Run(*plan_, {inputs.begin(), inputs.end()}, outputs, executor,
                                     allocate, options.profiles ? log.profiler() : Profiler()));
  if (options.profiles)
    std::fprintf(stderr, "padless: profile\n%s", log.Text(*plan_->graph->machine.kernels).c_str());
}

}  // namespace padless::internal
