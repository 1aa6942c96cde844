// GraphPlan::Run: every check of a call, and then the steps.
#include <algorithm>

#include "padless/graph.h"
#include "src/exec/driver.h"
#include "src/graph/plan/measure.h"
#include "src/graph/plan/plan.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/parallel.h"
#include "src/runtime/workspace.h"

namespace padless {
namespace internal {
namespace {

// The tensors of one call, numbered as the plan's buffers are.
class Edges {
 public:
  Edges(const GraphPlanImpl& plan, ListView<ConstTensorView> inputs, ListView<TensorView> outputs)
      : plan_(plan), inputs_(inputs), outputs_(outputs) {}

  char* Data(size_t edge) const {
    return static_cast<char*>(IsInput(edge) ? const_cast<void*>(inputs_[edge].data())
                                            : outputs_[edge - inputs_.size()].data());
  }

  Status Check() const {
    if (inputs_.size() != plan_.input_shapes.size() ||
        outputs_.size() != plan_.output_shapes.size()) {
      return Invalid("there are ", inputs_.size(), " inputs and ", outputs_.size(),
                     " outputs; the graph has ", plan_.input_shapes.size(), " and ",
                     plan_.output_shapes.size());
    }
    for (size_t edge = 0; edge < plan_.edges(); ++edge) {
      if (const Status status = CheckTensor(edge); !status.ok()) {
        return {status.code(), Concat(Name(edge), ": ", status.message())};
      }
    }
    return {};
  }

  Status CheckOverlaps(const void* workspace, int64_t workspace_bytes) const {
    for (size_t edge = 0; edge < plan_.edges(); ++edge) {
      if (Overlaps(edge, workspace, workspace_bytes)) {
        return Invalid("workspace overlaps ", Name(edge), "; they must lie apart");
      }
      for (size_t other = 0; other < edge && edge >= inputs_.size(); ++other) {
        if (!Overlaps(edge, Data(other), Bytes(other))) continue;
        return Invalid(Name(edge), " overlaps ", Name(other), "; they must lie apart");
      }
    }
    return {};
  }

 private:
  bool IsInput(size_t edge) const { return edge < inputs_.size(); }
  ConstTensorView View(size_t edge) const {
    return IsInput(edge) ? inputs_[edge] : ConstTensorView(outputs_[edge - inputs_.size()]);
  }
  std::string Name(size_t edge) const {
    return IsInput(edge) ? Concat("input ", edge) : Concat("output ", edge - inputs_.size());
  }
  int64_t Bytes(size_t edge) const { return plan_.buffers[edge].bytes; }

  bool Overlaps(size_t edge, const void* data, int64_t bytes) const {
    const uint64_t first = reinterpret_cast<uintptr_t>(Data(edge));
    const uint64_t other = reinterpret_cast<uintptr_t>(data);
    return bytes > 0 && Bytes(edge) > 0 && first < other + bytes && other < first + Bytes(edge);
  }

  Status CheckTensor(size_t edge) const {
    const size_t output = edge - inputs_.size();
    const GraphImpl& graph = *plan_.graph;
    const DataType type =
        graph.nodes[IsInput(edge) ? graph.inputs[edge] : graph.outputs[output]].type;
    const Shape& shape = IsInput(edge) ? plan_.input_shapes[edge] : plan_.output_shapes[output];
    CheckedView view;
    PADLESS_RETURN_IF_ERROR(CheckView("its", View(edge), type, Access::kGather, view));
    if (view.shape != shape)
      return Invalid("its shape is ", view.shape, "; the plan needs ", shape);
    if (view.extent == 0 ||
        SamePlace(shape, {0, 0, view.strides}, {0, 0, DenseStrides(shape, view.element_size)})) {
      return {};
    }
    return Unsupported("its strides are ", View(edge).strides(),
                       "; a graph's tensors must be dense");
  }

  const GraphPlanImpl& plan_;
  ListView<ConstTensorView> inputs_;
  ListView<TensorView> outputs_;
};

void Report(const Step& step, int threads, int64_t begin, const Profiler& profiler) {
  StepProfile profile = {nullptr, 0, threads, begin, Nanoseconds()};
  std::string description;
  for (const Step& part : step.links.empty() ? std::span(&step, 1) : std::span(step.links)) {
    description += Concat(description.empty() ? "" : " + ", part.shape, " ", part.text);
    profile.multiplies += part.multiplies;
  }
  profile.description = description.c_str();
  profiler.on_step(profiler.context, profile);
}

void RunSteps(const GraphPlanImpl& plan, std::span<const Step> steps, const Edges& edges,
              char* arena, Team team) {
  const auto locate = [&](const Placement& placement) -> Operand {
    if (placement.buffer == kNoBuffer) return {};
    const Buffer& buffer = plan.buffers[placement.buffer];
    char* data = static_cast<char*>(const_cast<void*>(buffer.constant));
    if (data == nullptr) {
      const bool is_edge = static_cast<size_t>(placement.buffer) < plan.edges();
      data = is_edge ? edges.Data(placement.buffer) : arena + buffer.offset;
    }
    return {data + placement.offset, 0, placement.strides};
  };
  std::array<Operand, Step::kMaxArguments> arguments;
  for (const Step& step : steps) {
    if (team.slots > step.most_slots) {
      RunSteps(plan, step.links, edges, arena, team);
      continue;
    }
    const bool is_profiled = team.profiler.on_step != nullptr;
    const int64_t begin = is_profiled ? Nanoseconds() : 0;
    std::ranges::transform(step.arguments, arguments.begin(), locate);
    const ScopedFloatMode mode(ModeFor(plan.graph->nodes[step.node].type));
    const int threads = RunStage(*step.stage, step.pixels,
                                 {.input = locate(step.input),
                                  .output = locate(step.output),
                                  .residual = locate(step.residual),
                                  .forward_input = locate(step.forward_input),
                                  .weights = locate(step.weights),
                                  .arguments = std::span(arguments).first(step.arguments.size())},
                                 team);
    team.has_just_worked = threads > 1;
    if (is_profiled) Report(step, threads, begin, team.profiler);
  }
}

}  // namespace

Status RunPlan(const GraphPlanImpl& plan, ListView<ConstTensorView> inputs,
               ListView<TensorView> outputs, const GraphRunOptions& options) {
  const Edges edges(plan, inputs, outputs);
  PADLESS_RETURN_IF_ERROR(edges.Check());
  PADLESS_RETURN_IF_ERROR(CheckExecutor(options.executor));
  const int slots = ResolveConcurrency(options.executor.concurrency);
  Workspace workspace(options.workspace, plan.WorkspaceBytes(slots));
  PADLESS_RETURN_IF_ERROR(workspace.CheckSize(options.workspace_bytes, slots));
  PADLESS_RETURN_IF_ERROR(edges.CheckOverlaps(options.workspace, workspace.callers_bytes()));
  char* const arena = workspace.Aligned();
  RunSteps(plan, plan.steps, edges, arena,
           {options.executor, slots, arena + plan.ArenaBytes(slots), options.profiler});
  return {};
}

}  // namespace internal

Status GraphPlan::Run(ListView<ConstTensorView> inputs, ListView<TensorView> outputs,
                      const GraphRunOptions& options) const {
  return internal::CatchOutOfMemory(
      [&] { return internal::RunPlan(*impl_, inputs, outputs, options); });
}

}  // namespace padless
