// What pooling and its gradients share: planning the windows, and reducing them over a region.
#ifndef PADLESS_SRC_OPS_POOL_POOLER_H_
#define PADLESS_SRC_OPS_POOL_POOLER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "padless/pool.h"
#include "src/exec/panes.h"
#include "src/ops/operator_impl.h"

namespace padless::internal {

// Indices are tracked in 32-bit lanes.
inline constexpr int64_t kMaxIndexedPixels = (int64_t{1} << 31) - 1;

// The pixels in one image of an activation.
int64_t ImagePixels(const Shape& shape);

// Of a sliding window, padding included.
int64_t KernelTaps(const PoolOptions& options);

// The most taps that a window of these axes has.
int64_t LargestWindow(std::span<const AxisPlan> axes);

// The scratch that a Pooler needs for these axes.
int64_t MostPatches(std::span<const AxisPlan> axes);

class Pooler {
 public:
  // Checks the options.
  static Result<Pooler> Make(const KernelSet& kernels, const PoolOptions& options);

  const PoolOptions& options() const { return options_; }
  const kernels::PoolKernel& kernel() const { return *reduce_; }
  // Without input sizes. There are none for a global or an adaptive pool.
  std::span<const AxisSpec> axes() const { return axes_; }
  bool can_locate() const { return locate_ != nullptr; }

  // The geometry of pooling a tensor of this shape.
  Result<Geometry> PlanWindows(const Shape& shape) const;

  void Reduce(std::span<const AxisPlan> axes, const Region& region, const Operand& input,
              const Operand& output, std::span<kernels::Patch> patches) const;

  // Whether channels are so few, and windows so large and far apart, that the next is the faster.
  bool PrefersRows(const Geometry& geometry) const;
  void ReduceAlongRows(std::span<const AxisPlan> axes, const Region& region, const Operand& input,
                       const Operand& output, std::span<kernels::Patch> patches) const;

  // Writes each maximum's position in its image, of which `input_shape` gives the size.
  void Locate(std::span<const AxisPlan> axes, const Region& region, const Operand& input,
              const Shape& input_shape, const Operand& indices,
              std::span<kernels::Patch> patches) const;

 private:
  // Calls run(pane, addressing, args) for each pane, with all of `args` set.
  template <class Run>
  void RunPanes(std::span<const AxisPlan> axes, const Region& region, Addressing addressing,
                std::span<kernels::Patch> patches, const Run& run) const;

  PoolOptions options_;
  std::vector<AxisSpec> axes_;
  const kernels::PoolKernel* reduce_ = nullptr;
  const kernels::PoolKernel* locate_ = nullptr;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_POOL_POOLER_H_
