// Writing a filter's weights in the layout that a direct kernel declares.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_PACKING_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_PACKING_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/direct/args.h"
#include "src/ops/conv/filter.h"
#include "src/runtime/memory.h"

namespace padless::internal {

// The bytes of weights for each of a panel's accumulators.
int64_t ColumnBytes(const kernels::PanelLayout& layout, const FilterShape& shape);

struct PackedWeights {
  AlignedBytes memory;
  int64_t bytes = 0;       // As the kernel reads them.
  bool is_narrow = false;  // Its 16-bit weights are held in 8 bits, and so in half as many bytes.
  std::vector<int32_t> offsets;  // For DirectArgs::weight_offsets; may be empty.
};

// Points each panel at its weights.
PackedWeights PackWeights(const kernels::LayoutKernels& kernels,
                          const kernels::DirectKernel& kernel, const Filter& filter,
                          std::span<kernels::Panel> panels);

// Makes 16-bit weights narrow if they all fit, and points the panels there.
void Narrow(PackedWeights& packed, std::span<kernels::Panel> panels);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_PACKING_H_
