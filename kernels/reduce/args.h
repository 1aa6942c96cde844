// Reductions of floats over axes.
#ifndef PADLESS_KERNELS_REDUCE_ARGS_H_
#define PADLESS_KERNELS_REDUCE_ARGS_H_

#include "kernels/common.h"

namespace padless::kernels {

// A count of at least 1, and a step in bytes through each tensor.
struct ReduceLoop {
  int64_t count;
  int64_t input;
  int64_t output;
  int64_t centre;
};

// Each output reduces the lines that `line_loops` reach. The bits depend on the number of lines and
// on their length, but not on how the loops nest.
struct ReduceArgs {
  const char* input;
  char* output;
  const char* centre;  // Only for squared distances.
  ReduceLoop outputs;
  const ReduceLoop* line_loops;  // At least one, innermost first. Only their input steps count.
  int line_loop_count;
  int64_t lines;        // The product of their counts.
  int64_t line_length;  // In contiguous elements.
  float divisor;        // Of a sum.
};

struct ReduceKernel {
  // For lines of one element, and outputs that are contiguous in every tensor.
  void (*columns)(const ReduceArgs& args);
  // For any lines and steps; fast where the lines are longer.
  void (*rows)(const ReduceArgs& args);
};

struct ReduceKernels {
  ReduceKernel sum;
  ReduceKernel mean;  // A sum whose divisor counts its terms. If those are equal, it is exact.
  ReduceKernel maximum;
  ReduceKernel squared_distances;
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_REDUCE_ARGS_H_
