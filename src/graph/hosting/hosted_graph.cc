#include "src/graph/hosting/hosted_graph.h"

#include <algorithm>
#include <cstring>

#include "src/graph/model/builder_impl.h"
#include "src/graph/passes/passes.h"
#include "src/runtime/workspace.h"

namespace padless::internal {
namespace {

// The addresses that a dense tensor takes.
Interval MemoryOf(const ConstTensorView& tensor) {
  const auto begin = static_cast<int64_t>(reinterpret_cast<uintptr_t>(tensor.data()));
  return {begin, begin + Volume(tensor.shape()) * ElementSize(tensor.type())};
}

bool NeedsCopy(const ConstTensorView& tensor, std::span<const TensorView> written) {
  const Interval own = MemoryOf(tensor);
  const auto overlaps = [&](const TensorView& other) {
    return own.begin < MemoryOf(other).end && MemoryOf(other).begin < own.end;
  };
  return Length(own) > 0 &&
         (own.begin % ElementSize(tensor.type()) != 0 || std::ranges::any_of(written, overlaps));
}

}  // namespace

Result<std::vector<std::shared_ptr<const GraphImpl>>> HostedGraph::BuildTogether(
    std::span<FrontEnd* const> builders, PackingHistory* history) {
  std::vector<GraphImpl> graphs;
  graphs.reserve(builders.size());  // Growing would copy them.
  for (FrontEnd* const builder : builders) {
    PADLESS_ASSIGN_OR_RETURN(graphs.emplace_back(), BuilderImpl::TakeGraph(*builder));
  }
  PADLESS_RETURN_IF_ERROR(RunPasses(graphs, {}, history));
  std::vector<std::shared_ptr<const GraphImpl>> built(graphs.size());
  std::ranges::transform(graphs, built.begin(), [](GraphImpl& graph) {
    return std::make_shared<const GraphImpl>(std::move(graph));
  });
  return built;
}

Result<HostedGraph::Plan> HostedGraph::PlanFor(
    const std::vector<ConstTensorView>& inputs, const std::vector<int64_t>& sizes,
    const std::function<void(const GraphPlanImpl&)>& on_new) {
  constexpr size_t kMaxPlans = 16;
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(plans_, [&](const Entry& entry) {
    return entry.sizes == sizes &&
           std::ranges::equal(entry.plan->input_shapes, inputs, {}, {}, &ConstTensorView::shape);
  });
  if (found != plans_.end()) {
    found->was_reused = true;
    plans_.splice(plans_.begin(), plans_, found);
    return found->plan;
  }
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), &ConstTensorView::shape);
  PADLESS_ASSIGN_OR_RETURN(
      const Plan plan,
      PreparePlan(graph_, shapes, sizes, plans_.empty() ? nullptr : plans_.front().plan.get()));
  on_new(*plan);
  if (plans_.size() == kMaxPlans) {
    // Where each call has new shapes, dropping the latest plan hands the next one memory that is in
    // cache. Now and then the oldest goes, so that other shapes can settle in.
    constexpr int kDropsInARow = 8;
    const bool drops_latest = !plans_.front().was_reused && ++drops_ % kDropsInARow != 0;
    plans_.erase(drops_latest ? plans_.begin() : std::prev(plans_.end()));
  }
  plans_.push_front({sizes, plan});
  return plan;
}

Status HostedGraph::Run(const GraphPlanImpl& plan, std::vector<ConstTensorView> inputs,
                        const std::vector<TensorView>& outputs, const Executor& executor,
                        const std::function<void*(size_t)>& allocate, const Profiler& profiler) {
  // The copies lie behind the workspace. This gives each its offset there, by edge.
  std::vector<std::pair<size_t, int64_t>> copies;
  const int64_t workspace_bytes = plan.WorkspaceBytes(executor.concurrency);
  int64_t bytes = workspace_bytes;
  for (size_t edge = 0; edge < plan.edges(); ++edge) {
    const bool is_input = edge < inputs.size();
    const size_t earlier_outputs = is_input ? outputs.size() : edge - inputs.size();
    const ConstTensorView tensor =
        is_input ? inputs[edge] : ConstTensorView(outputs[earlier_outputs]);
    if (!NeedsCopy(tensor, std::span(outputs).first(earlier_outputs))) continue;
    copies.emplace_back(edge, RoundUp(bytes, kCacheLine));
    bytes = copies.back().second + Length(MemoryOf(tensor));
  }
  auto* const memory = static_cast<char*>(allocate(bytes));
  const GraphRunOptions options = {memory, static_cast<size_t>(workspace_bytes), executor,
                                   profiler};
  if (copies.empty()) return RunPlan(plan, inputs, outputs, options);

  std::vector<TensorView> written = outputs;
  for (const auto& [edge, offset] : copies) {
    if (edge < inputs.size()) {
      ConstTensorView& input = inputs[edge];
      std::memcpy(memory + offset, input.data(), Length(MemoryOf(input)));
      input = {memory + offset, input.type(), input.shape()};
    } else {
      TensorView& output = written[edge - inputs.size()];
      output = {memory + offset, output.type(), output.shape()};
    }
  }
  PADLESS_RETURN_IF_ERROR(RunPlan(plan, inputs, written, options));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (written[i].data() == outputs[i].data()) continue;
    std::memcpy(outputs[i].data(), written[i].data(), Length(MemoryOf(outputs[i])));
  }
  return {};
}

}  // namespace padless::internal
