// The value that a pane's sums start from: the bias, and what its left-out taps stand for.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_PANE_BIAS_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_PANE_BIAS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/direct/args.h"
#include "src/ops/conv/spec.h"

namespace padless::internal {

// Its arrays are those of Epilogue::bias.
class PaneBias {
 public:
  // `zero_point` is the input's as the kernel sees it; 0 for floats.
  PaneBias(const ConvSpec& spec, const Filter& filter, int32_t zero_point);

  // For a pixel whose taps all hit data.
  const void* interior() const { return bias_.data(); }

  // The length of the scratch that For needs.
  int64_t ScratchWords() const { return tap_fills_.empty() ? 0 : std::ssize(bias_); }

  // For a pane that has only these taps, in rising order. Valid for `channels`, and until the
  // scratch is used again.
  const void* For(std::span<const kernels::TapRange> ranges, Interval channels,
                  std::span<uint32_t> scratch) const;

 private:
  template <class Sum>
  void AddMissingTaps(std::span<const kernels::TapRange> ranges, Interval channels,
                      std::span<uint32_t> bias) const;

  int64_t taps_;
  DataType sum_type_;
  // These hold the bits of floats, or integers that may wrap.
  std::vector<uint32_t> bias_;
  // [tap][output]: what a tap adds where it is left out. Empty if that is nothing.
  std::vector<uint32_t> tap_fills_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_PANE_BIAS_H_
