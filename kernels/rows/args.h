// Functions of whole rows of floats, each of which is read several times while it is in cache.
#ifndef PADLESS_KERNELS_ROWS_ARGS_H_
#define PADLESS_KERNELS_ROWS_ARGS_H_

#include "kernels/common.h"

namespace padless::kernels {

// A row is contiguous, and its result does not depend on the others. The output may be the input.
struct RowArgs {
  const char* input;
  char* output;
  int64_t input_row_bytes;
  int64_t output_row_bytes;
  int64_t rows;    // At least 1.
  int64_t length;  // At least 1.
  // For a norm, its epsilon. For a softmax, a row whose maximum is less than this is masked
  // throughout, and gives zeros.
  float setting;
};

struct RowKernels {
  void (*softmax)(const RowArgs& args);
  // (x - mean) / sqrt(variance + epsilon). The mean of equal terms is exact.
  void (*normalize)(const RowArgs& args);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_ROWS_ARGS_H_
