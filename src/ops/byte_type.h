// The two 8-bit types of quantized tensors.
#ifndef PADLESS_SRC_OPS_BYTE_TYPE_H_
#define PADLESS_SRC_OPS_BYTE_TYPE_H_

#include <cstdint>
#include <limits>
#include <string_view>

#include "padless/tensor.h"
#include "src/base/errors.h"

namespace padless::internal {

inline bool IsByteType(DataType type) {
  return type == DataType::kInt8 || type == DataType::kUint8;
}

inline int32_t LowestByte(DataType type) { return type == DataType::kInt8 ? -128 : 0; }
inline int32_t HighestByte(DataType type) { return LowestByte(type) + 255; }

// XORing with this turns a byte of one type into the other's, moved by the difference of their
// lowest values. That is how one kernel serves both types.
inline int32_t FlipBetween(DataType from, DataType to) { return from == to ? 0 : 0x80; }

inline Status CheckZeroPoint(std::string_view name, int32_t zero_point, DataType type) {
  if (zero_point >= LowestByte(type) && zero_point <= HighestByte(type)) return {};
  return Invalid(name, " is ", zero_point, "; for ", type, " it must lie between ",
                 LowestByte(type), " and ", HighestByte(type));
}

// The low end of `value`, in every lane of a word.
template <class Lane>
int32_t FillWord(int32_t value) {
  return static_cast<int32_t>(static_cast<Lane>(value) *
                              (UINT32_MAX / std::numeric_limits<Lane>::max()));
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_BYTE_TYPE_H_
