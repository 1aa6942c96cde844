// What follows a convolution's sum: the activation, or the scaling back to 8 bits.
#ifndef PADLESS_SRC_OPS_CONV_OUTPUT_STAGE_H_
#define PADLESS_SRC_OPS_CONV_OUTPUT_STAGE_H_

#include <cstdint>
#include <vector>

#include "kernels/args.h"
#include "padless/conv.h"
#include "src/ops/conv/filter.h"

namespace padless::internal {

class OutputStage {
 public:
  // Checks the activation and the quantization, including that no sum can overflow.
  static Result<OutputStage> Make(const ConvOptions& options, const Filter& filter);

  // Points into this object.
  kernels::Epilogue EpilogueWith(const void* bias) const;

 private:
  Status Quantize(const ConvQuantization& quantization, const Filter& filter);
  Status SetFloatScale(int64_t channel, float scale);
  void SetFixedPointScale(int64_t channel, double scale);

  kernels::Epilogue epilogue_ = {};
  std::vector<uint32_t> factors_;
  std::vector<int32_t> shifts_;
};

// What a constant border holds, in input steps from the zero point. The options must be quantized.
Result<int32_t> QuantizeBorderValue(const ConvOptions& options);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_OUTPUT_STAGE_H_
