// What every user of 8-bit tensors needs to know of their scales and zero points.
#ifndef PADLESS_SRC_OPS_QUANTIZATION_H_
#define PADLESS_SRC_OPS_QUANTIZATION_H_

#include <string_view>

#include "kernels/epilogue/args.h"
#include "padless/conv.h"

namespace padless::internal {

inline bool IsSame(const Quantization& a, const Quantization& b) {
  return a.type == b.type && a.scale == b.scale && a.zero_point == b.zero_point;
}

Status CheckScale(std::string_view name, float scale);
Status CheckZeroPoint(std::string_view name, int32_t zero_point, DataType type);
Status CheckQuantization(std::string_view name, const Quantization& quantization);

// How a kernel writes the tensor, within a clamp or with no curve.
kernels::ByteOutput ByteOutputOf(const Quantization& quantization,
                                 const kernels::Curve& clamp = {});

// How a kernel reads the tensor's steps from its zero point, times `factor`.
kernels::ByteInput ByteInputOf(const Quantization& quantization, float factor);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_QUANTIZATION_H_
