// Recording and running one partition.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_

#include <atomic>

#include "src/bindings/onnxruntime/scope.h"
#include "src/graph/hosting/host_threads.h"
#include "src/graph/hosting/hosted_graph.h"

namespace padless::onnx {

// Runs may be concurrent.
class Kernel {
 public:
  // Records the partition in the scope. `fused_node` is the node that stands for it.
  Kernel(const Ort::ConstGraph& partition, Ort::ConstNode fused_node, Scope& scope,
         internal::HostThreads& threads, bool profiles);

  // Takes what was built from that recording.
  void Start(std::shared_ptr<const internal::GraphImpl> built) { graph_.emplace(std::move(built)); }
  void Run(const Ort::KernelContext& context);

 private:
  internal::HostedGraph::Plan PlanFor(const Ort::KernelContext& context,
                                      std::vector<ConstTensorView>& tensors);
  std::vector<TensorView> MakeOutputs(const Ort::KernelContext& context,
                                      const internal::GraphPlanImpl& plan) const;

  std::vector<std::pair<Port, size_t>> inputs_;  // Each with its place among the fused node's.
  std::vector<Port> outputs_;
  std::optional<internal::HostedGraph> graph_;
  internal::HostThreads& threads_;
  bool profiles_;
  Ort::MemoryInfo arena_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::atomic<uint64_t> runs_ = 0;
};

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_
