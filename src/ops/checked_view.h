// Checking the tensors that callers pass, one by one and against each other.
#ifndef PADLESS_SRC_OPS_CHECKED_VIEW_H_
#define PADLESS_SRC_OPS_CHECKED_VIEW_H_

#include <array>
#include <cstdint>

#include "padless/status.h"
#include "padless/tensor.h"

namespace padless::internal {

// A view that has passed CheckView. The default one is absent.
struct CheckedView {
  const char* name = "";
  char* data = nullptr;  // Written only where the caller's view allowed it.
  Shape shape;
  int64_t element_size = 0;
  std::array<int64_t, kMaxRank> strides = {};  // In bytes; 0 for an outer dimension of size 1.
  int64_t extent = 0;                          // Bytes from the first element to past the last.
};

enum class Access {
  kGather,  // Read element by element: any strides.
  kRead,    // The last dimension is contiguous.
  kWrite,   // Also, no two elements share memory.
};

// The number of elements, if the rank and the sizes are within the limits.
Result<int64_t> CheckShape(const char* name, const Shape& shape);

Status CheckView(const char* name, const ConstTensorView& view, DataType type, Access access,
                 CheckedView& checked);

// Raw memory as a view, for CheckDisjoint.
CheckedView ViewOfBytes(const char* name, void* data, int64_t bytes);

bool SameElements(const CheckedView& a, const CheckedView& b);

// Passes views whose memory lies apart, or that are disjoint channel slices of one buffer.
Status CheckDisjoint(const CheckedView& written, const CheckedView& other);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CHECKED_VIEW_H_
