#include "src/bindings/onnxruntime/kernel.h"

#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

constexpr size_t kMaxPlans = 16;

size_t IndexOf(const std::string& name, const std::vector<Value>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != nullptr && values[i].GetName() == name) return i;
  }
  throw std::logic_error("padless: the fused node lacks the input " + name);
}

}  // namespace

Kernel::Kernel(const Ort::ConstGraph& partition, Ort::ConstNode fused_node, const Forms& forms,
               Precision precision, SessionThreads& threads)
    : graph_(Build(partition, fused_node, forms, precision)), threads_(threads) {}

Graph Kernel::Build(const Ort::ConstGraph& partition, Ort::ConstNode fused_node, const Forms& forms,
                    Precision precision) {
  Scope scope(forms, Scope::Purpose::kRun, precision);
  for (const Node& node : SortedNodes(partition)) {
    if (!DequantizesWeights(node)) Translate(scope, node);
  }
  for (const Value& output : fused_node.GetOutputs()) outputs_.push_back(scope.Export(output));
  const std::vector<Value> offered = fused_node.GetInputs();
  for (const InputPort& port : scope.inputs())
    inputs_.push_back({port, IndexOf(port.name, offered)});
  return Checked(scope.Build());
}

std::vector<ConstTensorView> Kernel::InputViews(const Ort::KernelContext& context) const {
  std::vector<ConstTensorView> views;
  views.reserve(inputs_.size());
  for (const auto& [port, index] : inputs_) {
    const Ort::ConstValue value = context.GetInput(index);
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    if (!port.form.sizes) {
      views.emplace_back(value.GetTensorRawData(), port.type, info.GetShape());
    } else if (info.GetElementCount() == port.form.sizes->size()) {
      views.emplace_back(nullptr, DataType::kFloat32, CarrierShape(IntegerAt(value, port.element)));
    } else {
      throw std::runtime_error("padless: " + port.name + " is not as long as the model declares");
    }
  }
  return views;
}

GraphPlan Kernel::PlanFor(const std::vector<ConstTensorView>& inputs,
                          const Ort::KernelContext& context) {
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const ConstTensorView& input : inputs) shapes.push_back(input.shape());

  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(plans_.begin(), plans_.end(),
                                  [&](const auto& entry) { return entry.first == shapes; });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return found->second;
  }
  const GraphPlan plan = Checked(graph_.Prepare(shapes));
  if (CarriedSize(plan.output_shapes().end()[-2]) != 0) {
    throw std::runtime_error(
        "padless: an input is too short for the window of a convolution or a pool");
  }
  if (CarriedSize(plan.output_shapes().back()) != 0) {
    throw std::runtime_error(
        "padless: the input of a Resize or a Reshape does not have the shape "
        "that the model declares; remove the model's stale value_info");
  }
  if (IsHeard(context.GetLogger())) Log(context.GetLogger(), "plan\n" + Checked(plan.Describe()));
  plans_.emplace_front(std::move(shapes), plan);
  if (plans_.size() > kMaxPlans) plans_.pop_back();
  return plan;
}

// Integers are written at once, since the plan knows them.
std::vector<TensorView> Kernel::MakeOutputs(const Ort::KernelContext& context,
                                            const GraphPlan& plan) const {
  const std::vector<Shape>& shapes = plan.output_shapes();
  std::vector<TensorView> views;
  views.reserve(shapes.size());
  for (const Shape& shape : shapes) views.emplace_back(nullptr, DataType::kFloat32, shape);
  size_t next = 0;
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const auto& [form, type] = outputs_[index];
    if (!form.sizes) {
      const Shape& shape = shapes[next];
      Ort::UnownedValue tensor = context.GetOutput(index, shape.begin(), shape.size());
      views[next] = {tensor.GetTensorMutableRawData(), plan.output_types()[next], shape};
      ++next;
      continue;
    }
    const int64_t length = std::ssize(*form.sizes);
    Ort::UnownedValue list = context.GetOutput(index, &length, form.rank);
    for (int64_t i = 0; i < length; ++i) {
      const GraphSize size = (*form.sizes)[i].value;
      const int64_t value = IsConstant(size) ? size.constant : CarriedSize(shapes[next++]);
      if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32) {
        list.GetTensorMutableData<int32_t>()[i] = static_cast<int32_t>(value);
      } else {
        list.GetTensorMutableData<int64_t>()[i] = value;
      }
    }
  }
  return views;
}

void Kernel::Run(const Ort::KernelContext& context) {
  const std::vector<ConstTensorView> inputs = InputViews(context);
  const GraphPlan plan = PlanFor(inputs, context);
  const std::vector<TensorView> outputs = MakeOutputs(context, plan);

  SessionThreads::Team team(threads_, context, runs_++);
  GraphRunOptions options;
  options.executor = team.executor();
  options.workspace_bytes = plan.WorkspaceBytes(options.executor.concurrency);
  // From the session's arena, which keeps the memory warm between runs.
  Ort::Allocator allocator = context.GetAllocator(*arena_);
  Ort::MemoryAllocation workspace = allocator.GetAllocation(options.workspace_bytes);
  options.workspace = workspace.get();
  Check(plan.Run(inputs, outputs, options));
}

}  // namespace padless::onnx
