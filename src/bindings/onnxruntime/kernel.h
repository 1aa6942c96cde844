// Running one fused node.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_

#include <mutex>
#include <optional>

#include "src/bindings/onnxruntime/fusion.h"

namespace padless::onnx {

// The size of a session's thread pool, which ONNX Runtime does not tell a plugin.
class PoolSize {
 public:
  // 0 means: find out at the first run.
  explicit PoolSize(int threads) : threads_(threads) {}

  int Get(const Ort::KernelContext& context);

 private:
  std::once_flag counted_;
  int threads_;
};

// Immutable, so runs may be concurrent. Preparing takes microseconds, so each run plans for itself.
class Kernel {
 public:
  // Packs the weights. `fused_node` is the node that stands for the chain.
  Kernel(const Fusion& fusion, Node fused_node, PoolSize& pool_size);

  void Run(const Ort::KernelContext& context) const;

 private:
  Plan Prepare(const Shape& shape) const;

  Operator op_;
  std::optional<PoolOptions> floor_pool_;  // The options of a sliding pool without ceil mode.
  size_t input_;
  std::optional<size_t> residual_;
  bool input_channels_last_;
  bool output_channels_last_;
  PoolSize& pool_size_;
};

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_KERNEL_H_
