// A filter packed for the direct algorithm, and its application to a box of outputs.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_FILTER_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_FILTER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "src/ops/conv/conv_base.h"
#include "src/ops/conv/packing.h"

namespace padless::internal {

class DirectFilter {
 public:
  DirectFilter(const KernelTable& table, const ConvSpec& spec, const Filter& filter,
               kernels::Product product, int max_vectors = kernels::kMaxVectors);

  const PackedWeights& packed() const { return packed_; }
  // For a pixel whose taps all hit data; floats, or int32_t when quantized.
  const void* bias() const { return bias_.data(); }
  int64_t ScratchBytes() const;

  // Computes the output channels of `panels` for the pixels of `box`, pane by pane.
  void Convolve(std::span<const AxisPlan> axes, const Addressing& addressing, const Box& box,
                Interval panels, const OutputStage& output_stage, Scratch scratch) const;

 private:
  int64_t ListSegments(const Pane& pane, const Addressing& addressing,
                       kernels::Segment* segments) const;
  template <class T>
  void FillBias(std::span<const kernels::Segment> segments, Interval channels, T* bias) const;

  PackedWeights packed_;
  Dims kernel_;  // With a leading 1 for the batch.
  int64_t taps_;
  int64_t padded_outputs_;
  bool quantized_;
  int32_t flip_ = 0;
  // These hold the bits of floats, or integers that may wrap.
  std::vector<uint32_t> bias_;
  // [tap][output]: what a tap adds to the bias where it is left out. Empty if that is nothing.
  std::vector<uint32_t> tap_fills_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_FILTER_H_
