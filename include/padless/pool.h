// Pooling over one to three spatial axes, and its gradients.
#ifndef PADLESS_POOL_H_
#define PADLESS_POOL_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "padless/export.h"
#include "padless/isa.h"
#include "padless/operator.h"
#include "padless/status.h"
#include "padless/tensor.h"
#include "padless/window.h"

namespace padless {

// A constant border is not data; every other border is. A ceil-mode overhang never is.
enum class PoolKind : int32_t {
  kMax = 0,      // NaN wins. Without data: -infinity, or the lowest 8-bit value.
  kAverage = 1,  // Without data: 0, or the zero point.
  kLp = 2,       // (sum |x|^p)^(1/p). Float only.
};

// For an 8-bit pool whose output has a scale and a zero point of its own. Averages then round as
// ONNX Runtime's do; docs/quantization.md has the arithmetic.
struct PoolQuantization {
  float input_scale = 1;  // The input's zero point is PoolOptions::zero_point.
  float output_scale = 1;
  int32_t output_zero_point = 0;
};

// Set exactly one of `kernel`, `adaptive_size` and `global`.
struct PoolOptions {
  PoolKind kind = PoolKind::kMax;

  // A sliding window: one size for each spatial axis, which also fixes their number.
  std::vector<int64_t> kernel = {};
  Window window = {};
  bool ceil_mode = false;
  // An average divides by the taps on declared padding too, not only by those on data.
  bool count_padding = false;

  // The output's size on each spatial axis: output i of m covers inputs
  // [floor(i * n / m), ceil((i + 1) * n / m)).
  std::vector<int64_t> adaptive_size = {};

  // One window over all spatial axes, which stay in the output with size 1.
  bool global = false;

  // The exponent of kLp; positive and finite.
  float p = 2;

  // kFloat32, kInt8 or kUint8, for both the input and the output.
  DataType type = DataType::kFloat32;
  // An 8-bit input's, which counted padding reads as.
  int32_t zero_point = 0;

  Isa max_isa = Isa::kAuto;

  // Without it, an 8-bit output keeps the input's scale and zero point, and an average's ties round
  // away from zero.
  std::optional<PoolQuantization> quantization = {};
};

PADLESS_API Result<Operator> MakePool(const PoolOptions& options);

// The gradient of a float max or average pool, given the forward options. Its input is the gradient
// of the pool's output. See PrepareOptions::output_size and RunOptions::forward_input.
PADLESS_API Result<Operator> MakePoolGradient(const PoolOptions& options);

// One call, for scripts and tests. The input's type replaces `options.type`.
PADLESS_API Result<Tensor> Pool(const ConstTensorView& input, const PoolOptions& options);

}  // namespace padless

#endif  // PADLESS_POOL_H_
