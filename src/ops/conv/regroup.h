// A way around L1's few ways, for depthwise convolution.
//
// At 512 channels, all pixels of a channel fall into two of L1's sets, and a window evicts itself.
// Such an input is read through scratch instead, a block of pixels and channels at a time, with the
// pixels an odd number of lines apart. A block holds no padding: the same windows apply to it.
#ifndef PADLESS_SRC_OPS_CONV_REGROUP_H_
#define PADLESS_SRC_OPS_CONV_REGROUP_H_

#include <cstdint>

#include "src/ops/conv/conv_base.h"

namespace padless::internal {

class Regrouping {
 public:
  // The plan must outlive this object.
  Regrouping(const ConvSpec& spec, const PlanImpl& plan);

  // 0 where the input is better read in place.
  int64_t scratch_bytes() const { return scratch_bytes_; }

  // Cuts `outputs` and `channels` into blocks. For each, gathers the inputs that it reads into
  // `scratch`, and calls visit(outputs, channels, addressing) to compute it from there.
  void ForEachBlock(const Addressing& addressing, const Box& outputs, Interval channels,
                    char* scratch,
                    FunctionRef<const Box&, Interval, const Addressing&> visit) const;

 private:
  Addressing Gather(const Addressing& source, const Box& outputs, Interval channels,
                    char* scratch) const;

  const PlanImpl& plan_;
  Dims block_outputs_ = {1};
  int64_t block_channels_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_REGROUP_H_
