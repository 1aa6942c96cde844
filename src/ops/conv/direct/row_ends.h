// The ends of a row, where pixels have few channels and the kernel is wide.
//
// Near an end each output has taps of its own, so it can share neither a strip nor a tile with its
// neighbours. The few inputs that those outputs read are therefore gathered by coordinate, for some
// rows at a time, as Winograd's tiles gather theirs. All then have one pattern. The other axes keep
// their runs, and the rest of the row is read in place.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_ROW_ENDS_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_ROW_ENDS_H_

#include <vector>

#include "src/ops/conv/direct/direct_filter.h"
#include "src/ops/operator_stage.h"

namespace padless::internal {

class RowEnds {
 public:
  // A narrower one has too few such outputs, with too little work, to repay the copy.
  static constexpr int64_t kLeastKernel = 5;

  using Convolve = FunctionRef<std::span<const AxisPlan>, const Box&, const Operand&>;

  // It goes by nothing but the layer and the size of an image.
  static bool Pays(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry);

  // The geometry must outlive it.
  RowEnds(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry,
          ScratchLayout& layout);

  // Calls convolve(axes, part, input) for parts that make up `pixels`.
  void ForEachPart(const Box& pixels, const Operand& input, Scratch scratch,
                   Convolve convolve) const;

 private:
  Operand Gather(const Box& pixels, const Operand& input, std::span<char> room) const;

  const Geometry& geometry_;
  AxisSpec axis_;  // The last.
  int64_t pixel_bytes_;
  std::vector<char> border_pixel_;
  Interval middle_;  // The outputs that are read in place.
  std::vector<AxisPlan> gathered_axes_;
  Dims block_outputs_;
  ScratchArray<char> room_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_ROW_ENDS_H_
