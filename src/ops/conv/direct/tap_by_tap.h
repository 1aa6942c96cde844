// Another order for the direct tile, for large weights on a small map. There each pane has a few
// pixels, and would read all the weights for them. So the taps go one after the other instead, each
// over all the pixels that have it, while their sums wait in scratch. A sum still takes its taps in
// the same order.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_TAP_BY_TAP_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_TAP_BY_TAP_H_

#include <vector>

#include "src/ops/conv/direct/direct_filter.h"
#include "src/ops/operator_stage.h"

namespace padless::internal {

class TapByTap {
 public:
  // It goes by nothing but the layer and the size of an image.
  static bool Pays(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry);

  // The filter must outlive it.
  TapByTap(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry,
           ScratchLayout& layout);

  // Fewer would leave too little to do with each tap.
  int64_t PanelsAtOnce() const { return panels_at_once_; }

  // As DirectFilter::Convolve.
  void Convolve(const Region& region, const Addressing& addressing,
                const kernels::Epilogue& epilogue, Scratch scratch) const;

 private:
  struct Axis {
    AxisSpec spec;
    Pads pads;
  };

  // Adds one tap to the pixels of `box` that have it. `loops` has the axes after `axis`.
  void AddTap(int64_t tap, const Box& box, int axis, const Loops& loops, const Addressing& to_sums,
              kernels::DirectArgs& args) const;
  void ConvolveBlock(const Box& pixels, std::span<const kernels::Panel> panels,
                     const Addressing& addressing, const kernels::Epilogue& epilogue,
                     Scratch scratch) const;

  const DirectFilter& filter_;
  bool transposed_;
  std::vector<Axis> axes_;  // The batch, and then the spatial ones.
  int64_t panels_at_once_;
  ScratchArray<char> sums_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_TAP_BY_TAP_H_
