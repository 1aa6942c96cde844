// Copying a tensor from one set of strides to another: transposition, slicing, concatenation.
#ifndef PADLESS_SRC_OPS_COPY_H_
#define PADLESS_SRC_OPS_COPY_H_

#include "src/exec/stage.h"
#include "src/runtime/machine.h"

namespace padless::internal {

// The same copy with as few axes as can be, in the order that a CopyStage works best on.
struct CopyAxes {
  // `shape` must not be empty of elements.
  CopyAxes(const Shape& shape, const Strides& from, const Strides& to, int64_t element_size);

  Box box;  // Of rank 2 or more.
  Strides input = {};
  Strides output = {};
};

// Its pixels are the elements, with two axes or more.
class CopyStage final : public Stage {
 public:
  CopyStage(const Machine& machine, int64_t element_size)
      : Stage({1, 1}), machine_(machine), element_size_(element_size) {}

  Cost CostOf(const Box& pixels) const override;

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override;

  Machine machine_;
  int64_t element_size_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_COPY_H_
