// Questions about element types. Operators go by these, and by the types that a kernel declares.
#ifndef PADLESS_SRC_OPS_ELEMENT_TYPES_H_
#define PADLESS_SRC_OPS_ELEMENT_TYPES_H_

#include <bit>
#include <cstdint>
#include <limits>

#include "kernels/common.h"
#include "kernels/half_floats.h"
#include "padless/tensor.h"
#include "src/base/check.h"
#include "src/base/errors.h"

namespace padless::internal {

using kernels::ElementTypes;

// An element of one of the 16-bit float formats.
template <class Format>
class HalfFloat {
 public:
  HalfFloat() = default;
  explicit HalfFloat(double x)
      : bits_(static_cast<uint16_t>(Format::template Narrow<uint32_t>(static_cast<float>(x)))) {}

  operator float() const {  // NOLINT(google-explicit-constructor)
    return Format::template Widen<float>(uint32_t{bits_});
  }

 private:
  uint16_t bits_ = 0;
};
using Float16 = HalfFloat<kernels::Float16Format>;
using Bfloat16 = HalfFloat<kernels::Bfloat16Format>;

// Calls visit(T()) with the C++ type of `type`, which must not be opaque.
template <class Visit>
auto VisitType(DataType type, const Visit& visit) {
  if (type == DataType::kInt8) return visit(int8_t{});
  if (type == DataType::kUint8) return visit(uint8_t{});
  if (type == DataType::kInt32) return visit(int32_t{});
  if (type == DataType::kInt64) return visit(int64_t{});
  if (type == DataType::kFloat64) return visit(double{});
  if (type == DataType::kFloat16) return visit(Float16{});
  if (type == DataType::kBfloat16) return visit(Bfloat16{});
  PADLESS_CHECK(type == DataType::kFloat32);
  return visit(float{});
}

// The element at an aligned address.
inline double ValueAt(DataType type, const char* address) {
  return VisitType(type, [address]<class T>(T /*tag*/) {
    return static_cast<double>(*reinterpret_cast<const T*>(address));
  });
}

inline bool IsHalfType(DataType type) {
  return type == DataType::kFloat16 || type == DataType::kBfloat16;
}

// Whether sums of this type are exact, so that their order and their zero terms do not matter.
inline bool IsExact(DataType sum) { return sum == DataType::kInt32; }

// A value as a lane of the sum's type holds it. Integers wrap.
inline uint32_t BitsOfSum(DataType sum, double value) {
  if (sum == DataType::kFloat32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return static_cast<uint32_t>(static_cast<int64_t>(value));
}

inline bool IsByteType(DataType type) {
  return type == DataType::kInt8 || type == DataType::kUint8;
}

// The type in which a stored tensor is read: its own, if that can stand for the wanted one.
inline DataType StoredType(DataType own, DataType wanted) {
  const bool serves =
      IsByteType(wanted) ? IsByteType(own) : wanted == DataType::kFloat32 && IsHalfType(own);
  return serves ? own : wanted;
}

// 0 for a type that is not 8-bit.
inline int32_t LowestByte(DataType type) { return type == DataType::kInt8 ? -128 : 0; }
inline int32_t HighestByte(DataType type) { return LowestByte(type) + 255; }

// XORing with this turns a byte of one type into the other's, moved by the difference of their
// lowest values. That is how one kernel serves both types.
inline int32_t FlipBetween(DataType from, DataType to) { return from == to ? 0 : 0x80; }

// Whether a kernel that declares the types `kernel` computes `wanted`, flipping bytes if need be.
inline bool Serves(const ElementTypes& kernel, const ElementTypes& wanted) {
  const auto alike = [](DataType a, DataType b) {
    return a == b || (IsByteType(a) && IsByteType(b));
  };
  return alike(kernel.input, wanted.input) && kernel.weights == wanted.weights &&
         kernel.sum == wanted.sum;
}

// The low end of `value`, in every lane of a word.
template <class Lane>
int32_t FillWord(int32_t value) {
  return static_cast<int32_t>(static_cast<Lane>(value) *
                              (UINT32_MAX / std::numeric_limits<Lane>::max()));
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_ELEMENT_TYPES_H_
