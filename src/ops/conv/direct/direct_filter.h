// A filter packed for the direct tile, and its application to a region of outputs.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_FILTER_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_FILTER_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/exec/panes.h"
#include "src/exec/stage.h"
#include "src/ops/conv/direct/mixed_tile.h"
#include "src/ops/conv/direct/packing.h"
#include "src/ops/conv/direct/pane_bias.h"
#include "src/ops/conv/direct/panels.h"
#include "src/ops/conv/direct/stager.h"
#include "src/runtime/machine.h"

namespace padless::internal {

// Lists some of a pane's pixels, by handing the visitor a few at a time.
using PixelsVisitor = FunctionRef<std::span<const Offsets>>;
using PixelPicker = FunctionRef<const Pane&, PixelsVisitor>;

class DirectFilter {
 public:
  // Fewer pixels read the weights just once or twice, so there is no time to hide a fetch in.
  static constexpr int64_t kLeastPixelsToFetchAhead = 16;

  struct Arrays {
    ScratchArray<kernels::TapRange> ranges;
    ScratchArray<kernels::Segment> segments;
    ScratchArray<int64_t> step_offsets;
    ScratchArray<char> staged;
    ScratchArray<uint32_t> bias;
    ScratchArray<const char*> addresses;
    ScratchArray<int16_t> widened;
  };

  // `max_vectors` limits a panel's width where there is a choice; without it, L2's size does. With
  // a strip, the filter and the spec's requantizer are repeated for its pixels.
  DirectFilter(const kernels::DirectKernel& kernel, const ConvSpec& spec, const Filter& filter,
               const Machine& machine, std::optional<int> max_vectors = {}, Strip strip = {});

  const kernels::DirectKernel& kernel() const { return kernel_; }
  std::span<const kernels::Panel> panels() const { return panels_; }
  const FilterShape& shape() const { return shape_; }
  bool is_finite() const { return is_finite_; }
  const void* interior_bias() const { return bias_.interior(); }
  Strip strip() const { return strip_; }
  int64_t bytes() const { return packed_.bytes; }  // As the kernel reads them.
  int64_t held_bytes() const { return packed_.bytes / (packed_.is_narrow ? 2 : 1); }
  // One for each panel, or with a strip, one in all.
  ChannelBlocks blocks() const { return {shape_.outputs() / strip_.pixels, panel_starts_}; }
  std::string Describe() const;

  Arrays AddArrays(ScratchLayout& layout) const;

  // Goes pane by pane. The region has whole panels. The epilogue's bias is the filter's own.
  void Convolve(std::span<const AxisPlan> axes, const Region& region, const Addressing& addressing,
                const kernels::Epilogue& epilogue, const Arrays& arrays, Scratch scratch) const;
  // The same, with the same bits, for only the pixels that `pick` lists. It is for a filter without
  // strips.
  void ConvolvePicked(std::span<const AxisPlan> axes, const Region& region, PixelPicker pick,
                      const Addressing& addressing, const kernels::Epilogue& epilogue,
                      const Arrays& arrays, Scratch scratch) const;

 private:
  class Call;

  // The narrow weights that a task widens at a time.
  int64_t WeightsToWiden() const;

  const kernels::LayoutKernels& layout_kernels_;
  const kernels::DirectKernel& kernel_;
  int64_t input_bytes_;  // Of one element.
  int64_t output_bytes_;
  FilterShape shape_;  // As packed: taps or groups may have been merged.
  bool is_finite_;
  Strip strip_;
  CacheSizes caches_;
  int64_t tap_bytes_;  // Of one group's inputs.
  int64_t steps_per_tap_;
  int64_t tap_spacing_;  // In pixels, along the last axis.
  bool lists_steps_;     // See DirectArgs::step_offsets.
  bool taps_adjoin_;     // Whether a segment can run on from one tap into its neighbour.
  int32_t flip_;
  std::vector<kernels::Panel> panels_;
  std::vector<std::vector<kernels::Panel>> short_panels_;  // For 1, 2, ... of a strip's pixels.
  std::vector<int64_t> panel_starts_;
  std::vector<int32_t> spread_;
  PackedWeights packed_;
  PaneBias bias_;
  std::optional<Stager> stager_;
  Mixing mixing_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_DIRECT_FILTER_H_
