// Running one partition.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_

#include <atomic>
#include <list>
#include <mutex>

#include "src/bindings/onnxruntime/scope.h"
#include "src/bindings/onnxruntime/threads.h"

namespace padless::onnx {

// Runs may be concurrent.
class Kernel {
 public:
  // Packs the weights. `fused_node` is the node that stands for the partition.
  Kernel(const Ort::ConstGraph& partition, Ort::ConstNode fused_node, const Forms& forms,
         Precision precision, SessionThreads& threads);

  void Run(const Ort::KernelContext& context);

 private:
  struct Input {
    InputPort port;
    size_t index;  // Among the fused node's inputs.
  };

  Graph Build(const Ort::ConstGraph& partition, Ort::ConstNode fused_node, const Forms& forms,
              Precision precision);
  std::vector<ConstTensorView> InputViews(const Ort::KernelContext& context) const;
  std::vector<TensorView> MakeOutputs(const Ort::KernelContext& context,
                                      const GraphPlan& plan) const;
  GraphPlan PlanFor(const std::vector<ConstTensorView>& inputs, const Ort::KernelContext& context);

  std::vector<Input> inputs_;
  std::vector<OutputPort> outputs_;
  Graph graph_;  // Building it fills the two above.
  SessionThreads& threads_;
  Ort::MemoryInfo arena_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::atomic<uint64_t> runs_ = 0;

  std::mutex mutex_;
  std::list<std::pair<std::vector<Shape>, GraphPlan>> plans_;  // The latest used comes first.
};

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_
