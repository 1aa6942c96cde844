// What pooling and its gradients share: the checked options, planning, and pooling a box.
#ifndef PADLESS_SRC_OPS_POOL_POOL_BASE_H_
#define PADLESS_SRC_OPS_POOL_POOL_BASE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "padless/pool.h"
#include "src/ops/operator_impl.h"

namespace padless::internal {

// Indices are tracked in 32-bit lanes.
inline constexpr int64_t kMaxIndexedPixels = (int64_t{1} << 31) - 1;

// Checks the options, and returns the axes of a sliding window; none for the other kinds.
Result<std::vector<AxisSpec>> CheckPoolOptions(const PoolOptions& options);

// Makes `position` in the strides count the pixels of an image of this shape, row-major.
void CountPositions(const Shape& shape, Addressing& addressing);

// The pixels in one image of an activation.
int64_t ImagePixels(const Shape& shape);

// The most taps that a window of these axes has.
int64_t LargestWindow(std::span<const AxisPlan> axes);

class PoolBase : public OperatorImpl {
 public:
  PoolBase(const KernelTable& table, PoolOptions options, std::vector<AxisSpec> axes)
      : OperatorImpl(table), options_(std::move(options)), axes_(std::move(axes)) {}

 protected:
  const PoolOptions& options() const { return options_; }

  // Sets the plan's axes and pads for pooling a tensor of this shape, and returns the result's.
  Result<Shape> PlanWindows(const Shape& shape, PlanImpl& plan) const;

  // The scratch that PoolBox needs for these axes.
  static int64_t PoolScratchBytes(std::span<const AxisPlan> axes);

  // Pools `channels` channels of the pixels in `box`; with indices, if the buffers have them.
  void PoolBox(std::span<const AxisPlan> axes, const Addressing& addressing, const Box& box,
               int64_t channels, Scratch scratch) const;

 private:
  kernels::Reduction ReductionFor(bool with_indices) const;

  PoolOptions options_;
  std::vector<AxisSpec> axes_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_POOL_POOL_BASE_H_
