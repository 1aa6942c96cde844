// Functions of floats or of 8-bit values, applied element by element to a small matrix that is in
// cache.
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
  kElu,    // Its alpha is the curve's slope.
  kRound,  // To the nearest whole number, with ties to even.
  kFloor,
  kSin,
  kCos,
  // Of two.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
  kPRelu,
  kLess,  // These three give 1 or 0, and 0 for NaN.
  kLessOrEqual,
  kEqual,
  // Of three.
  kMultiplyAdd,         // a * b + c, fused if the CPU can.
  kClampedMultiplyAdd,  // The same, and then the curve, which is a clamp.
  kSelect,              // a != 0 ? b : c
  // Between float32 and 16 bits. Their input does not repeat.
  kFromFloat16,
  kToFloat16,
  kFromBfloat16,
  kToBfloat16,
  // With 8 bits on one side or on both, as ElementwiseArgs::bytes describes them.
  kQuantize,  // Its input does not repeat.
  kDequantize,
  kAddBytes,
  kMultiplyBytes,
  kLookUp,  // Its input does not repeat.
};

inline constexpr int kMaxArity = 3;
inline constexpr int kTableBytes = 256;

struct Source {
  const char* data;
  int64_t row_bytes;  // May be 0.
  bool repeats;       // A row is one value, for all the columns.
};

struct ByteFunction : ByteTerms {
  char table[kTableBytes];  // For kLookUp, by the input as an unsigned byte.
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
  const ByteFunction* bytes = nullptr;
};

struct ElementwiseKernel {
  Function function;
  const char* name;
  int arity;
  float cycles;  // Roughly, for one element.
  void (*run)(const ElementwiseArgs& args);
  // Of one element.
  int input_bytes = sizeof(float);
  int output_bytes = sizeof(float);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_ELEMENTWISE_ARGS_H_
