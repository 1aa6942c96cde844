// Convolution and transposed convolution over one to three spatial axes, in float32 or 8 bits:
// output = activation(convolution + bias + residual).
#ifndef PADLESS_CONV_H_
#define PADLESS_CONV_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "padless/export.h"
#include "padless/isa.h"
#include "padless/operator.h"
#include "padless/status.h"
#include "padless/tensor.h"
#include "padless/window.h"

namespace padless {

// The order of a weight tensor's dimensions. "HW" stands for all one to three kernel axes; `in` and
// `out` are the channels of the operator's own input and output, transposed or not.
enum class WeightLayout : int32_t {
  kOHWI = 0,  // [out, kernel..., in / groups]    TFLite
  kHWIO = 1,  // [kernel..., in / groups, out]    TensorFlow
  kOIHW = 2,  // [out, in / groups, kernel...]    ONNX, PyTorch
  kHWIM = 3,  // [kernel..., in, multiplier]      TensorFlow depthwise; groups = in
  k1HWO = 4,  // [1, kernel..., out]              TFLite depthwise; groups = in
  kIOHW = 5,  // [in, out / groups, kernel...]    ONNX and PyTorch transposed
  kHWOI = 6,  // [kernel..., out / groups, in]    TensorFlow transposed
};

// Weights and their layout, which is never guessed.
struct Weights {
  Weights(const ConstTensorView& tensor_view, WeightLayout tensor_layout)
      : tensor(tensor_view), layout(tensor_layout) {}

  ConstTensorView tensor;
  WeightLayout layout;
};

enum class ActivationKind : int32_t {
  kNone = 0,
  kClamp = 1,      // Into [min, max].
  kLeakyRelu = 2,  // x < 0 ? slope * x : x
  kSigmoid = 3,    // 1 / (1 + exp(-x))
  kSilu = 4,       // x * sigmoid(x)
  kHardSwish = 5,  // x * clamp(x + 3, 0, 6) / 6
  kGelu = 6,       // x * (1 + erf(x / sqrt(2))) / 2
};

// Build one with a function below. NaN passes through every activation.
struct Activation {
  ActivationKind kind = ActivationKind::kNone;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
  float slope = 0;

  static Activation None() { return {}; }
  static Activation Clamp(float min, float max) { return {ActivationKind::kClamp, min, max}; }
  static Activation Relu() { return {ActivationKind::kClamp, 0}; }
  static Activation Relu6() { return Clamp(0, 6); }
  static Activation LeakyRelu(float slope) {
    Activation activation = {ActivationKind::kLeakyRelu};
    activation.slope = slope;
    return activation;
  }
  static Activation Sigmoid() { return {ActivationKind::kSigmoid}; }
  static Activation Silu() { return {ActivationKind::kSilu}; }
  static Activation HardSwish() { return {ActivationKind::kHardSwish}; }
  static Activation Gelu() { return {ActivationKind::kGelu}; }
};

enum class ConvAlgorithm : int32_t {
  kAuto = 0,
  kDirect = 1,  // Never Winograd.
  // The best of Winograd's transforms for each axis, also where kAuto would not take any, as in a
  // causal layer or for a filter of one sign. It needs finite weights, and a kernel that is longer
  // than its stride. In 8 bits it is exact. Float weights that are all whole numbers get only the
  // smallest transforms, in which small whole inputs give exact sums.
  kWinograd = 4,
};

// What a float convolution may multiply in. Its tensors and sums are float32 in any case.
enum class Precision : int32_t {
  kDefault = 0,  // The graph's, or else kFloat32.
  kFloat32 = 1,
  // Allows rounding inputs and weights to bfloat16 where that is faster. If a plan does, its
  // algorithm() ends in "_bf16". docs/precision.md has the error.
  kBfloat16 = 2,
};

// An 8-bit tensor stands for scale * (q - zero_point).
struct Quantization {
  DataType type = DataType::kInt8;  // Or kUint8; but see ConvQuantization::output.
  float scale = 1;
  int32_t zero_point = 0;
};

// How an exact 32-bit sum is scaled to the output; docs/quantization.md has the arithmetic.
enum class Rounding : int32_t {
  kFp32 = 0,          // In float, ties to even: XNNPACK and ONNX Runtime.
  kTfliteDouble = 1,  // In fixed point, rounding twice: TFLite's reference kernels.
};

// Weights are kInt8 or kUint8. The bias is kInt32, in input scale * weight scale.
struct ConvQuantization {
  Quantization input = {};
  // Its type may also be kFloat32, for the real values, or kInt32, for the sums.
  Quantization output = {};
  std::vector<float> weight_scales = {};  // One, or one per output channel.
  Rounding rounding = Rounding::kFp32;
  std::vector<int32_t> weight_zero_points = {};  // None for 0, one, or one per output channel.
};

struct ConvOptions {
  // For a transposed convolution, the window of the forward convolution that it reverses.
  Window window = {};
  int64_t groups = 1;
  // Only kNone and kClamp when quantized; the bounds are real values, not quantized ones.
  Activation activation = {};
  // What a constant border holds, as a finite real value. At 0 the taps there are skipped.
  float border_value = 0;
  // Per axis: nearest upsampling by a whole factor, before padding. Not when transposed.
  std::vector<int64_t> upsample = {};
  // Per axis: outputs added at the end, below max(stride, dilation). Only when transposed.
  std::vector<int64_t> output_padding = {};
  // Makes the operator 8-bit.
  std::optional<ConvQuantization> quantization = {};
  ConvAlgorithm algorithm = ConvAlgorithm::kAuto;
  // The input's likely spatial size, which guides kAuto. Any other size still works.
  std::vector<int64_t> input_size_hint = {};
  Isa max_isa = Isa::kAuto;
  // The likely number of images in a call, which guides kAuto too; 0 if it is not known.
  int64_t batch_hint = 0;
  Precision precision = Precision::kDefault;
};

// The bias has the shape [out], or is `{}`. Weights and bias are copied. Those of a float
// convolution may be float32, float16 or bfloat16.
PADLESS_API Result<Operator> MakeConv(const Weights& weights, const ConstTensorView& bias,
                                      const ConvOptions& options = {});

// Adds input[i] * weights[t] to output i * stride - pads.lo + t * dilation. Unless
// PrepareOptions::output_size says otherwise, SAME padding gives size * stride outputs, and the
// others (size - 1) * stride + (kernel - 1) * dilation + 1 - pads.lo - pads.hi + output_padding.
PADLESS_API Result<Operator> MakeConvTranspose(const Weights& weights, const ConstTensorView& bias,
                                               const ConvOptions& options = {});

// One call each, for scripts and tests: they pack the weights every time.
PADLESS_API Result<Tensor> Conv(const ConstTensorView& input, const Weights& weights,
                                const ConstTensorView& bias, const ConvOptions& options = {});
PADLESS_API Result<Tensor> ConvTranspose(const ConstTensorView& input, const Weights& weights,
                                         const ConstTensorView& bias,
                                         const ConvOptions& options = {});

}  // namespace padless

#endif  // PADLESS_CONV_H_
