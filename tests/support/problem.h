// One call of any operator, with its data held as doubles. Conformance files, random tests, the
// fuzzer and the benchmark all describe their work this way, and share one reference.
#ifndef PADLESS_TESTS_SUPPORT_PROBLEM_H_
#define PADLESS_TESTS_SUPPORT_PROBLEM_H_

#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "padless/padless.h"

namespace padless::testing {

inline int64_t Volume(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

// Dense and row-major. One without dimensions is absent.
struct Array {
  Array() = default;
  explicit Array(const Shape& array_shape, double fill = 0)
      : shape(array_shape), values(Volume(shape), fill) {}

  bool absent() const { return shape.empty(); }

  Shape shape;
  std::vector<double> values;
};

enum class Op { kConv, kConvTranspose, kPool, kPoolGradient, kPad, kPadGradient, kResize };

struct Problem {
  Op op = Op::kConv;
  // Only the options of `op` count.
  ConvOptions conv = {};
  PoolOptions pool = {};
  PadOptions pad = {};
  ResizeOptions resize = {};
  PrepareOptions prepare = {};

  Array input = {};
  Array weights = {};  // kOHWI.
  Array bias = {};
  Array residual = {};
  Array forward_input = {};
  bool with_indices = false;
  DataType byte_weights = DataType::kInt8;  // Their type, if the convolution is quantized.

  bool IsConv() const { return op == Op::kConv || op == Op::kConvTranspose; }
  bool IsPad() const { return op == Op::kPad || op == Op::kPadGradient; }
  DataType WeightsType() const { return conv.quantization ? byte_weights : DataType::kFloat32; }
  DataType InputType() const {
    if (op == Op::kResize) return resize.type;
    if (!IsConv()) return IsPad() ? pad.type : pool.type;
    return conv.quantization ? conv.quantization->input.type : DataType::kFloat32;
  }
};

struct Answer {
  Array output = {};
  Array indices = {};
};

// The plain way, in doubles: it builds the upsampled, padded copy and shares no code with the
// library. The problem must be one that the library accepts.
Answer Reference(const Problem& problem);

// For each output of a float convolution: the largest input in its own window, times the sum of the
// magnitudes of its weights.
Array WindowScales(const Problem& problem);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_PROBLEM_H_
