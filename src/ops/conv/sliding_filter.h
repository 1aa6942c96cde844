// A depthwise filter packed for the sliding tile, as SlidingArgs describes it.
#ifndef PADLESS_SRC_OPS_CONV_SLIDING_FILTER_H_
#define PADLESS_SRC_OPS_CONV_SLIDING_FILTER_H_

#include <cstdint>

#include "src/ops/conv/filter.h"
#include "src/runtime/cpu.h"
#include "src/runtime/memory.h"

namespace padless::internal {

struct SlidingFilter {
  SlidingFilter(const KernelTable& table, const Filter& filter, bool quantized);

  int64_t group_channels;  // Those that are packed together.
  int64_t row_bytes;       // Of one group, for one row of the kernel.
  int64_t group_bytes;
  int64_t bytes;
  AlignedBytes memory;
  const char* partial_group = nullptr;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_SLIDING_FILTER_H_
