// A depthwise filter packed for the sliding tile, in the layout that its kernel declares.
#ifndef PADLESS_SRC_OPS_CONV_DEPTHWISE_SLIDING_FILTER_H_
#define PADLESS_SRC_OPS_CONV_DEPTHWISE_SLIDING_FILTER_H_

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/depthwise/args.h"
#include "src/base/function_ref.h"
#include "src/ops/conv/spec.h"
#include "src/runtime/memory.h"

namespace padless::internal {

// A row of the kernel that meets data in some pane.
struct DataRow {
  int64_t row;
  int64_t input;  // As in KernelRow.
};

class SlidingFilter {
 public:
  static std::unique_ptr<const SlidingFilter> Pack(const kernels::SlidingLayout& layout,
                                                   const ConvSpec& spec, const Filter& filter);

  SlidingFilter(const SlidingFilter&) = delete;
  SlidingFilter& operator=(const SlidingFilter&) = delete;
  virtual ~SlidingFilter() = default;

  int64_t bytes() const { return bytes_; }

  // Sets the weights, the bias and the padding. They point into this object.
  virtual void SetWeights(kernels::SlidingArgs& args) const;

  // Sets the kernel rows and fills for a pane that has these rows, in rising order. The two lists
  // have room for all the kernel's rows.
  virtual void SetRows(std::span<const DataRow> data, std::span<kernels::KernelRow> rows,
                       std::span<int64_t> fills, kernels::SlidingArgs& args) const = 0;

 protected:
  SlidingFilter() = default;

  // Lays out the blocks that SlidingArgs lists, filled with zeros, and calls write(block, place in
  // it, channel) for every channel of each.
  void WriteBlocks(int64_t channels, int64_t block_channels, int64_t block_bytes, bool with_partial,
                   FunctionRef<char*, int64_t, int64_t> write);

 private:
  AlignedBytes memory_;
  int64_t bytes_ = 0;
  int64_t block_bytes_ = 0;
  const char* partial_block_ = nullptr;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DEPTHWISE_SLIDING_FILTER_H_
