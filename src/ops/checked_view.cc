#include "src/ops/checked_view.h"

#include <algorithm>
#include <numeric>

#include "src/base/errors.h"
#include "src/base/integers.h"
#include "src/base/limits.h"

namespace padless::internal {
namespace {

// True if, taken in order of stride, each dimension steps over all that the smaller ones span.
bool IsNested(const CheckedView& checked) {
  const int rank = checked.shape.size();
  for (int i = 0; i < rank; ++i) {
    if (checked.shape[i] == 1) continue;
    int64_t spanned = checked.element_size;
    for (int j = 0; j < rank; ++j) {
      if (j != i && checked.strides[j] <= checked.strides[i]) {
        spanned += (checked.shape[j] - 1) * checked.strides[j];
      }
    }
    if (checked.strides[i] < spanned) return false;
  }
  return true;
}

Status CheckStrides(const ConstTensorView& view, Access access, CheckedView& checked) {
  const int last = checked.shape.size() - 1;
  Checked span = 1;
  int64_t dense_stride = 1;
  for (int i = last; i >= 0; --i) {
    const int64_t size = checked.shape[i];
    const int64_t stride = view.strides().empty() ? dense_stride : view.strides()[i];
    dense_stride *= size;
    if (size == 1) {
      checked.strides[i] = i == last ? checked.element_size : 0;
      continue;
    }
    if (stride < 0 || (i == last && stride != 1 && access != Access::kGather)) {
      return Invalid(checked.name, " strides are ", view.strides(),
                     stride < 0 ? "; they must not be negative" : "; the last must be 1");
    }
    span = span + Checked(size - 1) * stride;
    if (!span.AtMost(kMaxElements)) {
      return Invalid(checked.name, " strides ", view.strides(), " overflow: a tensor may span ",
                     kMaxElements, " elements at most");
    }
    checked.strides[i] = stride * checked.element_size;
  }
  checked.extent = span.value() * checked.element_size;
  if (access == Access::kWrite && !view.strides().empty() && !IsNested(checked)) {
    return Invalid(checked.name, " strides are ", view.strides(), " for shape ", checked.shape,
                   "; elements that are written must not overlap each other");
  }
  return {};
}

}  // namespace

Result<int64_t> CheckShape(const char* name, const Shape& shape) {
  if (shape.size() > kMaxRank) {
    return Unsupported(name, " shape is ", shape, "; the rank must be at most ", kMaxRank);
  }
  Checked bound = 1;  // Without zeros, so that an empty tensor's other sizes are limited too.
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) return Invalid(name, " shape is ", shape, "; sizes must not be negative");
    bound = bound * std::max<int64_t>(size, 1);
    empty = empty || size == 0;
  }
  if (!bound.AtMost(kMaxElements)) {
    return Invalid(name, " shape ", shape, " overflows: a tensor may have ", kMaxElements,
                   " elements at most");
  }
  return empty ? 0 : bound.value();
}

Status CheckView(const char* name, const ConstTensorView& view, DataType type, Access access,
                 CheckedView& checked) {
  if (view.type() != type) return Invalid(name, " type is ", view.type(), "; it must be ", type);
  PADLESS_ASSIGN_OR_RETURN(const int64_t elements, CheckShape(name, view.shape()));
  if (!view.strides().empty() && view.strides().size() != view.shape().size()) {
    return Invalid(name, " strides are ", view.strides(), "; there must be one for each dimension ",
                   "of ", view.shape(), ", or none");
  }
  checked.name = name;
  checked.data = static_cast<char*>(const_cast<void*>(view.data()));
  checked.shape = view.shape();
  checked.element_size = ElementSize(type);
  if (elements == 0) return {};
  if (checked.data == nullptr) {
    return Invalid(name, " data is null; shape ", view.shape(), " needs memory");
  }
  // Opaque elements are only ever copied as bytes; the other sizes are powers of two.
  const auto address = reinterpret_cast<uintptr_t>(checked.data);
  if (type < OpaqueType(0) && (address & (checked.element_size - 1)) != 0) {
    return Invalid(name, " data is misaligned; ", type, " needs a multiple of ",
                   checked.element_size, " bytes");
  }
  return CheckStrides(view, access, checked);
}

CheckedView ViewOfBytes(const char* name, void* data, int64_t bytes) {
  return {name, static_cast<char*>(data), {bytes}, 1, {1}, bytes};
}

bool SameElements(const CheckedView& a, const CheckedView& b) {
  return a.data == b.data && a.shape == b.shape && a.strides == b.strides;
}

Status CheckDisjoint(const CheckedView& written, const CheckedView& other) {
  if (written.extent == 0 || other.extent == 0) return {};
  // Widened first, so that the difference keeps its sign where addresses have 32 bits.
  const auto address = [](const char* data) { return uint64_t{reinterpret_cast<uintptr_t>(data)}; };
  const auto distance = static_cast<int64_t>(address(other.data) - address(written.data));
  if (distance >= written.extent || distance <= -other.extent) return {};

  // Within each tensor, pixels start a multiple of `pitch` bytes apart. Seen modulo the pitch, each
  // tensor is then one range of channels.
  int64_t pitch = 0;
  for (const CheckedView* checked : {&written, &other}) {
    for (int i = 0; i + 1 < checked->shape.size(); ++i)
      pitch = std::gcd(pitch, checked->strides[i]);
  }
  if (pitch > 0) {
    const int64_t offset = FloorMod(distance, pitch);
    if (offset >= written.shape.back() * written.element_size &&
        offset + other.shape.back() * other.element_size <= pitch) {
      return {};
    }
  }
  return Invalid(written.name, " overlaps ", other.name,
                 "; they must lie apart, or be disjoint channel slices of one buffer");
}

}  // namespace padless::internal
