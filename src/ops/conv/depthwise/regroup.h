// A way around L1's few ways, for depthwise convolution.
//
// At 512 channels, all pixels of a channel fall into two of L1's sets, and a window evicts itself.
// Such an input is read through scratch instead, a block of pixels and channels at a time, with the
// pixels an odd number of lines apart. A block holds no padding: the same windows apply to it.
#ifndef PADLESS_SRC_OPS_CONV_DEPTHWISE_REGROUP_H_
#define PADLESS_SRC_OPS_CONV_DEPTHWISE_REGROUP_H_

#include <cstdint>

#include "src/ops/conv/conv_operator.h"

namespace padless::internal {

class Regrouping {
 public:
  // Adds its array to `layout`, unless the input is better read in place.
  Regrouping(const kernels::SlidingKernel& kernel, const ConvSpec& spec, const Shape& input_shape,
             const CacheSizes& caches, ScratchLayout& layout);

  // Not if the input's pixels lie well, as they do inside a chain.
  bool IsNeeded(const Operand& input) const {
    return copy_.count > 0 && WindowEvictsItself(input.strides[2]);
  }

  // Cuts `outputs` into blocks. For each, gathers the inputs that the stage reads for it into
  // scratch, and calls visit(block, copy) to compute it from there.
  void ForEachBlock(const Stage& stage, const Region& outputs, const Operand& input,
                    Scratch scratch, FunctionRef<const Region&, const Operand&> visit) const;

 private:
  bool WindowEvictsItself(int64_t pixel_bytes) const;
  Operand Gather(const Region& inputs, const Operand& source, std::span<char> room) const;

  int64_t l1_bytes_;
  int64_t window_pixels_ = 0;  // Those that two rows of a tile read.
  Dims block_outputs_ = {1};
  int64_t block_channels_ = 0;
  ScratchArray<char> copy_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DEPTHWISE_REGROUP_H_
