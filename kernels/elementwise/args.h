// Functions of floats, applied element by element to a small matrix that is in cache.
#ifndef PADLESS_KERNELS_ELEMENTWISE_ARGS_H_
#define PADLESS_KERNELS_ELEMENTWISE_ARGS_H_

#include "kernels/epilogue/args.h"

namespace padless::kernels {

enum class Function : int32_t {
  // Of one input.
  kCurve,  // ElementwiseArgs::curve, with the bits of a convolution's epilogue.
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kErf,
  kTanh,
  kSoftplus,
  kMish,
  kGeluTanh,
  kElu,  // Its alpha is the curve's slope.
  // Of two.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
  kPRelu,
  // Of three: a * b + c, fused if the CPU can.
  kMultiplyAdd,
};

inline constexpr int kMaxArity = 3;

struct Source {
  const char* data;
  int64_t row_bytes;  // May be 0.
  bool repeats;       // A row is one value, for all the columns.
};

// An element's result does not depend on its place. The output may be an input that does not
// repeat, with the same row_bytes.
struct ElementwiseArgs {
  Source inputs[kMaxArity];
  char* output;
  int64_t output_row_bytes;
  int64_t rows;     // At least 1.
  int64_t columns;  // At least 1.
  Curve curve;
};

struct ElementwiseKernel {
  Function function;
  const char* name;
  int arity;
  float cycles;  // Roughly, for one element.
  void (*run)(const ElementwiseArgs& args);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_ELEMENTWISE_ARGS_H_
