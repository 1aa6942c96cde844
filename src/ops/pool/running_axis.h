// One axis of a pool, for the kernel whose time does not depend on the window's length.
#ifndef PADLESS_SRC_OPS_POOL_RUNNING_AXIS_H_
#define PADLESS_SRC_OPS_POOL_RUNNING_AXIS_H_

#include <vector>

#include "src/ops/pool/pooler.h"

namespace padless::internal {

class RunningAxis {
 public:
  // Whether the kernel takes this axis, which counts the batch, and is faster there than panes.
  static bool Pays(const Pooler& pooler, const Geometry& geometry, int axis, CpuFamily family);

  RunningAxis(const Pooler& pooler, const Geometry& geometry, int axis, ScratchLayout& layout);

  // What it reads for one output.
  int64_t Taps() const { return window_.stride + window_.kernel / window_.block_outputs + 1; }

  // On the other axes, each output reads the input in its own place.
  void Reduce(const Region& region, const Operand& input, const Operand& output,
              Scratch scratch) const;

 private:
  const kernels::PoolKernel* kernel_;
  int axis_;
  kernels::RunningWindow window_;
  std::vector<int64_t> outside_;
  ScratchArray<char> notes_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_POOL_RUNNING_AXIS_H_
