#include "padless/tensor.h"

namespace padless {

int ElementSize(DataType type) {
  switch (type) {
    case DataType::kInt8:
    case DataType::kUint8:
      return 1;
    case DataType::kFloat16:
    case DataType::kBfloat16:
      return 2;
    case DataType::kFloat32:
    case DataType::kInt32:
      return 4;
    case DataType::kInt64:
    case DataType::kFloat64:
      return 8;
  }
  if (type < OpaqueType(1) || type > OpaqueType(255)) return 0;
  return static_cast<int>(type) - static_cast<int>(OpaqueType(0));
}

}  // namespace padless
