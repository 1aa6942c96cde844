// What the graph may know of a resize.
#ifndef PADLESS_SRC_OPS_RESIZE_RESIZE_H_
#define PADLESS_SRC_OPS_RESIZE_RESIZE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "padless/conv.h"
#include "padless/resize.h"

namespace padless::internal {

// If these options only repeat each sample, whatever the input's size: how often, for each entry of
// `scales`. The list suits ConvOptions::upsample.
std::optional<std::vector<int64_t>> RepeatFactors(const ResizeOptions& options);

struct ByteResize {
  Quantization from;
  Quantization to;
};

// Dequantizes, resizes as these checked options of a linear resize say, and quantizes, line by
// line.
Result<Operator> MakeByteResize(const ResizeOptions& options, const ByteResize& bytes);

// By ResampledAxis::ByStep. It needs an output size and a finite step of at least 0 for each axis.
Result<Operator> MakeSteppedResize(const ResizeOptions& options, const std::vector<float>& steps);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_RESIZE_RESIZE_H_
