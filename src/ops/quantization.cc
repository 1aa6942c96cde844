#include "src/ops/quantization.h"

#include <algorithm>
#include <cmath>

#include "src/base/errors.h"
#include "src/ops/element_types.h"

namespace padless::internal {

Status CheckScale(std::string_view name, float scale) {
  if (scale > 0 && std::isfinite(scale)) return {};
  return Invalid(name, " is ", scale, "; it must be positive and finite");
}

Status CheckZeroPoint(std::string_view name, int32_t zero_point, DataType type) {
  if (zero_point >= LowestByte(type) && zero_point <= HighestByte(type)) return {};
  return Invalid(name, " is ", zero_point, "; for ", type, " it must lie between ",
                 LowestByte(type), " and ", HighestByte(type));
}

Status CheckQuantization(std::string_view name, const Quantization& quantization) {
  if (!IsByteType(quantization.type)) {
    return Invalid(name, ".type is ", quantization.type, "; it must be int8 or uint8");
  }
  PADLESS_RETURN_IF_ERROR(CheckScale(Concat(name, ".scale"), quantization.scale));
  return CheckZeroPoint(Concat(name, ".zero_point"), quantization.zero_point, quantization.type);
}

kernels::ByteOutput ByteOutputOf(const Quantization& quantization, const kernels::Curve& clamp) {
  const auto least = static_cast<float>(LowestByte(quantization.type) - quantization.zero_point);
  const auto most = static_cast<float>(HighestByte(quantization.type) - quantization.zero_point);
  if (clamp.kind == kernels::CurveKind::kNone) return {least, most, quantization.zero_point};
  return {std::clamp(std::round(clamp.min / quantization.scale), least, most),
          std::clamp(std::round(clamp.max / quantization.scale), least, most),
          quantization.zero_point};
}

kernels::ByteInput ByteInputOf(const Quantization& quantization, float factor) {
  return {FlipBetween(quantization.type, DataType::kUint8),
          quantization.zero_point - LowestByte(quantization.type), factor};
}

}  // namespace padless::internal
