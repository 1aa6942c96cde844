// The value that a pane's sums start from: the bias, and what the taps that it leaves out stand
// for.
#ifndef PADLESS_SRC_OPS_CONV_PANE_BIAS_H_
#define PADLESS_SRC_OPS_CONV_PANE_BIAS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "src/ops/conv/conv_base.h"

namespace padless::internal {

// Its arrays are those of Epilogue::bias: floats, or int32_t when quantized.
class PaneBias {
 public:
  // `zero_point` is the input's as the kernel sees it; 0 for floats.
  PaneBias(const ConvSpec& spec, const Filter& filter, int32_t zero_point);

  // For a pixel whose taps all hit data.
  const void* interior() const { return bias_.data(); }

  int64_t ScratchBytes() const;

  // For a pane that has only the taps of `segments`, whose steps are tap numbers in rising order.
  // Valid for `channels`, and until the scratch is used again.
  const void* For(std::span<const kernels::Segment> segments, Interval channels,
                  Scratch scratch) const;

 private:
  template <class T>
  const T* AddMissingTaps(std::span<const kernels::Segment> segments, Interval channels,
                          T* bias) const;

  int64_t taps_;
  bool quantized_;
  // These hold the bits of floats, or integers that may wrap.
  std::vector<uint32_t> bias_;
  // [tap][output]: what a tap adds where it is left out. Empty if that is nothing.
  std::vector<uint32_t> tap_fills_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_PANE_BIAS_H_
