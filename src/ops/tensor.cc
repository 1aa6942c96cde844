#include "padless/tensor.h"

#include "src/base/errors.h"
#include "src/ops/checked_view.h"
#include "src/runtime/memory.h"

namespace padless {

void Tensor::Free::operator()(void* memory) const { internal::AlignedDelete()(memory); }

Result<Tensor> Tensor::Allocate(DataType type, const Shape& shape) {
  return internal::CatchOutOfMemory([&]() -> Result<Tensor> {
    if (ElementSize(type) == 0)
      return internal::Invalid("type is ", type, "; it must be a DataType");
    Tensor tensor;
    PADLESS_ASSIGN_OR_RETURN(tensor.size_, internal::CheckShape("tensor", shape));
    tensor.memory_.reset(internal::AllocateAligned(tensor.size_ * ElementSize(type)).release());
    tensor.type_ = type;
    tensor.shape_ = shape;
    return tensor;
  });
}

}  // namespace padless
