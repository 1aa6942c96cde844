#include "src/bindings/onnxruntime/kernel.h"

#include <chrono>
#include <condition_variable>
#include <set>
#include <thread>

namespace padless::onnx {
namespace {

template <class Task>
void ParallelFor(const Ort::KernelContext& context, size_t count, Task task) {
  context.ParallelFor([](void* erased, size_t index) { (*static_cast<Task*>(erased))(index); },
                      count, 0, &task);
}

Executor ExecutorOf(const Ort::KernelContext& context, int threads) {
  const auto parallel_for = [](void* ort, int count, Executor::Task task, void* task_context) {
    ParallelFor(Ort::KernelContext(static_cast<OrtKernelContext*>(ort)), count,
                [=](size_t index) { task(task_context, static_cast<int>(index)); });
  };
  return {threads, parallel_for, context.GetOrtKernelContext()};
}

size_t IndexOf(Value value, Node fused_node) {
  const std::vector<Value> inputs = fused_node.GetInputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].GetName() == value.GetName()) return i;
  }
  throw std::logic_error("padless: the fused node lacks the input " + value.GetName());
}

ConstTensorView InputView(const Ort::KernelContext& context, size_t index) {
  const Ort::ConstValue value = context.GetInput(index);
  return {value.GetTensorData<float>(), value.GetTensorTypeAndShapeInfo().GetShape()};
}

size_t BytesOf(const Shape& shape) {
  size_t bytes = sizeof(float);
  for (const int64_t size : shape) bytes *= size;
  return bytes;
}

}  // namespace

// Each task holds its thread until every core has shown up or the time is over, so that no thread
// can take two tasks while another is still waking.
int PoolSize::Get(const Ort::KernelContext& context) {
  std::call_once(counted_, [&] {
    if (threads_ > 0) return;
    const size_t cores = std::max(1U, std::thread::hardware_concurrency());
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(30);
    std::mutex mutex;
    std::condition_variable arrived;
    std::set<std::thread::id> seen;
    ParallelFor(context, cores, [&](size_t /*index*/) {
      std::unique_lock lock(mutex);
      seen.insert(std::this_thread::get_id());
      arrived.notify_all();
      arrived.wait_until(lock, deadline, [&] { return seen.size() == cores; });
    });
    threads_ = static_cast<int>(seen.size());
  });
  return threads_;
}

Kernel::Kernel(const Fusion& fusion, Node fused_node, PoolSize& pool_size)
    : op_(Checked(fusion.recipe.Make())),
      input_(IndexOf(fusion.input, fused_node)),
      input_channels_last_(fusion.input_channels_last),
      output_channels_last_(fusion.output_channels_last),
      pool_size_(pool_size) {
  if (fusion.residual != nullptr) residual_ = IndexOf(fusion.residual, fused_node);
  const PoolOptions& pool = fusion.recipe.pool;
  if (!pool.kernel.empty() && !pool.ceil_mode) floor_pool_ = pool;
}

// ONNX Runtime divides toward zero. A window that overshoots the input by less than a stride thus
// gives one output, and by less than two strides none; more padding gets us the same.
Plan Kernel::Prepare(const Shape& shape) const {
  std::optional<PoolOptions> widened;
  const size_t rank = floor_pool_ ? floor_pool_->window.padding.pads.size() : 0;
  for (size_t i = 0; i < rank && shape.size() == static_cast<int>(rank) + 2; ++i) {
    const Window& window = floor_pool_->window;
    const Pads pads = window.padding.pads[i];
    const int64_t overshoot = (floor_pool_->kernel[i] - 1) * window.dilations[i] + 1 -
                              (shape[static_cast<int>(i) + 1] + pads.lo + pads.hi);
    if (overshoot <= 0) continue;
    if (!widened) widened = floor_pool_;
    widened->window.padding.pads[i].hi += overshoot % window.strides[i];
  }
  return Checked((widened ? Checked(MakePool(*widened)) : op_).Prepare(shape));
}

void Kernel::Run(const Ort::KernelContext& context) const {
  const ConstTensorView given = InputView(context, input_);
  const Shape input_shape = input_channels_last_ ? given.shape() : Reorder(given.shape(), true);
  const Plan plan = Prepare(input_shape);
  const Shape shape =
      output_channels_last_ ? plan.output_shape() : Reorder(plan.output_shape(), false);
  const TensorView wanted(
      context.GetOutput(0, shape.begin(), shape.size()).GetTensorMutableData<float>(), shape);

  RunOptions options;
  options.executor = ExecutorOf(context, pool_size_.Get(context));
  options.workspace_bytes = plan.WorkspaceBytes(options.executor.concurrency);
  if (residual_) options.residual = InputView(context, *residual_);

  // From the session's arena, which keeps the memory warm between runs.
  Ort::Allocator allocator =
      context.GetAllocator(*Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
  const auto allocate = [&](bool needed, size_t bytes) {
    return allocator.GetAllocation(needed ? bytes : 0);
  };
  Ort::MemoryAllocation workspace = allocate(true, options.workspace_bytes);
  Ort::MemoryAllocation input_copy = allocate(!input_channels_last_, BytesOf(input_shape));
  Ort::MemoryAllocation output_copy = allocate(!output_channels_last_, BytesOf(shape));
  options.workspace = workspace.get();

  const TensorView converted(static_cast<float*>(input_copy.get()), input_shape);
  const TensorView unconverted(static_cast<float*>(output_copy.get()), plan.output_shape());
  if (!input_channels_last_) Check(ToChannelsLast(given, converted, options.executor));
  Check(plan.Run(input_channels_last_ ? given : converted,
                 output_channels_last_ ? wanted : unconverted, options));
  if (!output_channels_last_) Check(ToChannelsFirst(unconverted, wanted, options.executor));
}

}  // namespace padless::onnx
