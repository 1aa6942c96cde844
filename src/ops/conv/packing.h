// Choosing how the microkernel multiplies, and laying the weights out for it.
#ifndef PADLESS_SRC_OPS_CONV_PACKING_H_
#define PADLESS_SRC_OPS_CONV_PACKING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/args.h"
#include "src/ops/conv/filter.h"
#include "src/runtime/cpu.h"
#include "src/runtime/memory.h"

namespace padless::internal {

// The product that wastes the fewest lanes on this filter.
kernels::Product ChooseProduct(const FilterShape& shape, bool quantized, const KernelTable& table);

// The widths, in vectors, of the panels that cover `vectors` vectors of output channels fastest.
std::vector<int> ChoosePanelWidths(const kernels::ConvKernel& kernel, int64_t vectors,
                                   int max_vectors);

struct PackedWeights {
  kernels::Product product = kernels::Product::kBroadcast;
  const kernels::ConvKernel* kernel = nullptr;
  std::vector<kernels::Panel> panels;
  std::vector<int32_t> spread;  // ConvArgs::spread.
  int64_t steps_per_tap = 1;    // Does not apply to staged inputs.
  // Taps this many bytes apart continue each other in one segment; -1 if taps never do.
  int64_t adjacent_tap_bytes = -1;
  AlignedBytes memory;
  int64_t bytes = 0;

  std::string Describe() const;
};

// `element_size` is the input's. `max_vectors` limits a panel's width where there is a choice.
PackedWeights PackWeights(const Filter& filter, kernels::Product product, int64_t element_size,
                          const KernelTable& table, int max_vectors = kernels::kMaxVectors);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_PACKING_H_
