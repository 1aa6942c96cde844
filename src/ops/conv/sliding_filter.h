// A depthwise filter packed for the sliding tile, as SlidingArgs describes it.
#ifndef PADLESS_SRC_OPS_CONV_SLIDING_FILTER_H_
#define PADLESS_SRC_OPS_CONV_SLIDING_FILTER_H_

#include <cstdint>
#include <vector>

#include "src/ops/conv/conv_base.h"
#include "src/runtime/memory.h"

namespace padless::internal {

class SlidingFilter {
 public:
  // `table` has the kernels that will read it.
  SlidingFilter(const KernelTable& table, const ConvSpec& spec, const Filter& filter);

  int64_t bytes() const { return bytes_; }
  int64_t rows() const { return std::ssize(places_); }
  int64_t group_channels() const { return group_channels_; }

  // Sets the weights, the bias and the padding. They point into this object.
  void Describe(kernels::SlidingArgs& args) const;

  // Sets the segments of a pane. The first `count` of rows() come with a row number as their step,
  // in rising order, and are rewritten.
  void SetSegments(kernels::Segment* segments, int64_t count, kernels::SlidingArgs& args) const;

 private:
  // Where a row of the kernel is, in bytes from the start of a group. Floats have only the first.
  struct Places {
    int64_t alone = 0;
    int64_t with_next = 0;
    int64_t fill = 0;
  };

  void LayOutGroup(int64_t width);
  void WriteFloats(const Filter& filter, int64_t output, int64_t slot, char* group) const;
  void WritePairs(const Filter& filter, const ConvSpec& spec, int64_t output, int64_t slot,
                  char* group) const;

  bool quantized_;
  bool pairs_interleave_;
  int32_t padding_;  // The byte that the border reads as.
  int64_t group_channels_;
  std::vector<Places> places_;
  int64_t group_bytes_ = 0;
  int64_t bytes_ = 0;
  AlignedBytes memory_;
  const char* partial_group_ = nullptr;
  std::vector<float> float_bias_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_SLIDING_FILTER_H_
