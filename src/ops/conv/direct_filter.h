// A filter packed for the direct algorithm, and its application to a box of outputs.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_FILTER_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_FILTER_H_

#include <cstdint>
#include <optional>
#include <span>

#include "src/ops/conv/conv_base.h"
#include "src/ops/conv/packing.h"
#include "src/ops/conv/pane_bias.h"
#include "src/ops/conv/stager.h"

namespace padless::internal {

class DirectFilter {
 public:
  DirectFilter(const KernelTable& table, const ConvSpec& spec, const Filter& filter,
               kernels::Product product, int max_vectors = kernels::kMaxVectors);

  const PackedWeights& packed() const { return packed_; }
  // For a pixel whose taps all hit data; floats, or int32_t when quantized.
  const void* bias() const { return bias_.interior(); }
  int64_t ScratchBytes() const;

  // Computes the output channels of `panels` for the pixels of `box`, pane by pane.
  void Convolve(std::span<const AxisPlan> axes, const Addressing& addressing, const Box& box,
                Interval panels, const OutputStage& output_stage, Scratch scratch) const;

 private:
  int64_t ListSegments(const Pane& pane, const Addressing& addressing,
                       kernels::Segment* segments) const;

  PackedWeights packed_;
  FilterShape shape_;
  bool quantized_;
  int32_t flip_;
  PaneBias bias_;
  std::optional<Stager> stager_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_FILTER_H_
