// The scaling of a convolution's 32-bit sums to its output.
#ifndef PADLESS_SRC_OPS_CONV_REQUANTIZER_H_
#define PADLESS_SRC_OPS_CONV_REQUANTIZER_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/epilogue/args.h"
#include "padless/conv.h"
#include "src/ops/conv/filter.h"

namespace padless::internal {

class Requantizer {
 public:
  // Checks the quantization, and folds the curve into it.
  static Result<Requantizer> Make(const ConvQuantization& quantization, const kernels::Curve& curve,
                                  int64_t outputs);

  // For a filter whose output channels are these, `count` times over.
  void RepeatChannels(int64_t count);

  // Points into this object.
  kernels::Requantization Args() const;

 private:
  void SetBounds(const Quantization& output, const kernels::Curve& curve);
  Status SetScales(const ConvQuantization& quantization, int64_t channels);
  Status SetFloatScale(int64_t channel, float scale);
  void SetFixedPointScale(int64_t channel, double scale);

  kernels::Requantization args_ = {};
  std::vector<uint32_t> factors_;
  std::vector<int32_t> shifts_;
};

// Refuses weights whose sums could overflow.
Status CheckSumsFit(const Quantization& input, const Filter& filter);

// What a constant border of `value` holds, in steps from the zero point.
Result<int32_t> QuantizeBorderValue(const Quantization& input, float value);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_REQUANTIZER_H_
