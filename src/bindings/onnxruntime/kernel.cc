#include "src/bindings/onnxruntime/kernel.h"

#include <cstring>

#include "src/bindings/onnxruntime/translate.h"
#include "src/graph/hosting/profile_log.h"

namespace padless::onnx {

Kernel::Kernel(const Ort::ConstGraph& partition, Ort::ConstNode fused_node, Scope& scope,
               internal::HostThreads& threads, bool profiles)
    : threads_(threads), profiles_(profiles) {
  for (const Node& node : SortedNodes(partition)) {
    if (!DequantizesWeights(node)) Translate(scope, node);
  }
  for (const Value& output : fused_node.GetOutputs()) outputs_.push_back(scope.Export(output));
  std::unordered_map<std::string, size_t> places;
  for (size_t i = 0; const Value& input : fused_node.GetInputs()) places[input.GetName()] = i++;
  for (const Port& port : scope.inputs()) inputs_.emplace_back(port, places.at(port.name));
}

internal::HostedGraph::Plan Kernel::PlanFor(const Ort::KernelContext& context,
                                            std::vector<ConstTensorView>& tensors) {
  Ints sizes;
  for (const auto& [port, place] : inputs_) {
    const Ort::ConstValue value = context.GetInput(place);
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    if (!port.form.sizes) {
      tensors.emplace_back(value.GetTensorRawData(), port.type, info.GetShape());
    } else if (info.GetElementCount() == port.form.sizes->size()) {
      for (size_t i = 0; i < port.form.sizes->size(); ++i) sizes.push_back(IntegerAt(value, i));
    } else {
      throw std::runtime_error("padless: " + port.name + " is not as long as the model declares");
    }
  }
  return Checked(graph_.value().PlanFor(tensors, sizes, [&](const internal::GraphPlanImpl& plan) {
    if (IsHeard(context.GetLogger())) Log(context.GetLogger(), "plan\n" + DescribePlan(plan));
  }));
}

// Integers are written at once, since the plan knows them.
std::vector<TensorView> Kernel::MakeOutputs(const Ort::KernelContext& context,
                                            const internal::GraphPlanImpl& plan) const {
  std::vector<TensorView> tensors;
  auto size = plan.output_sizes.begin();
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const auto& [name, form, type] = outputs_[index];
    if (!form.sizes) {
      const Shape& shape = plan.output_shapes[tensors.size()];
      tensors.emplace_back(
          context.GetOutput(index, shape.begin(), shape.size()).GetTensorMutableRawData(), type,
          shape);
      continue;
    }
    const int64_t length = std::ssize(*form.sizes);
    auto* const list = context.GetOutput(index, &length, form.rank).GetTensorMutableData<char>();
    for (int64_t i = 0; i < length; ++i, ++size) {
      const auto narrow = static_cast<int32_t>(*size);
      const void* const element =
          type == DataType::kInt32 ? static_cast<const void*>(&narrow) : &*size;
      std::memcpy(list + i * ElementSize(type), element, ElementSize(type));
    }
  }
  return tensors;
}

void Kernel::Run(const Ort::KernelContext& context) {
  std::vector<ConstTensorView> inputs;
  const internal::HostedGraph::Plan plan = PlanFor(context, inputs);
  const auto parallel_for = [](void* pool, int count, Executor::Task task, void* task_context) {
    auto call = [&](size_t index) { task(task_context, static_cast<int>(index)); };
    const auto work = [](void* erased, size_t index) {
      (*static_cast<decltype(call)*>(erased))(index);
    };
    static_cast<const Ort::KernelContext*>(pool)->ParallelFor(work, count, /*num_batch=*/0, &call);
  };
  const int threads_before = threads_.known();
  internal::HostThreads::Team team(
      threads_, {0, parallel_for, const_cast<Ort::KernelContext*>(&context)}, runs_++);
  // The workspace comes from the session's arena, which keeps the memory warm between runs.
  Ort::Allocator allocator = context.GetAllocator(*arena_);
  std::optional<Ort::MemoryAllocation> workspace;
  const auto allocate = [&](size_t bytes) {
    return workspace.emplace(allocator.GetAllocation(bytes)).get();
  };
  internal::ProfileLog log;
  Check(internal::HostedGraph::Run(*plan, std::move(inputs), MakeOutputs(context, *plan),
                                   team.executor(), allocate,
                                   profiles_ ? log.profiler() : Profiler()));
  if (profiles_) Log(context.GetLogger(), "profile\n" + log.Text(*plan->graph->machine.kernels));
  if (threads_.known() == threads_before) return;
  Log(context.GetLogger(), "found " + std::to_string(threads_.known()) + " threads");
}

}  // namespace padless::onnx
