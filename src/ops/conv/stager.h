// The operator's side of kernels::Staging: the scratch, and the segments that describe it.
#ifndef PADLESS_SRC_OPS_CONV_STAGER_H_
#define PADLESS_SRC_OPS_CONV_STAGER_H_

#include <cstdint>
#include <span>

#include "kernels/args.h"
#include "src/ops/conv/filter.h"
#include "src/runtime/memory.h"

namespace padless::internal {

class Stager {
 public:
  // Whether the inputs are of another type than the kernel's, or a tap ends inside a step.
  static bool IsNeeded(const kernels::ByteDotKernel& kernel, const FilterShape& shape,
                       int32_t flip);

  Stager(const kernels::ByteDotKernel& kernel, const FilterShape& shape);

  int64_t ScratchBytes() const;

  // Sets the staging and the segments of `args`, which has a pane's pixels. The steps of `sources`
  // are tap numbers in rising order.
  void Route(std::span<const kernels::Segment> sources, Scratch scratch,
             kernels::ConvArgs& args) const;

 private:
  int64_t depth_;
  int64_t channels_;
  int64_t taps_;
  int64_t rows_;
  int64_t row_bytes_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_STAGER_H_
