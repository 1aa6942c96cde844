// Matrix transposition and widening, for layout conversion and for packing weights.
#ifndef PADLESS_KERNELS_LAYOUT_ARGS_H_
#define PADLESS_KERNELS_LAYOUT_ARGS_H_

#include "kernels/common.h"

namespace padless::kernels {

// output[column][row] = input[row][column]. Strides and the element size are in bytes.
struct TransposeArgs {
  const char* input;
  int64_t input_stride;
  char* output;
  int64_t output_stride;
  int64_t rows;
  int64_t columns;
  int64_t element_size;
};

struct LayoutKernels {
  void (*transpose)(const TransposeArgs& args);
  void (*widen)(const int8_t* from, int16_t* to, int64_t count);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_LAYOUT_ARGS_H_
