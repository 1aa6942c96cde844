// The tensors that a stage computes with.
#ifndef PADLESS_SRC_EXEC_OPERANDS_H_
#define PADLESS_SRC_EXEC_OPERANDS_H_

#include <array>
#include <cstdint>
#include <span>

#include "src/exec/box.h"

namespace padless::internal {

using Strides = std::array<int64_t, kMaxRank>;  // In bytes.

// Where a tensor's elements are, by their indices in the whole tensor. The memory need hold only
// the part that is used, so a band of rows or a block in scratch is an operand like any other.
struct Operand {
  char* data = nullptr;  // Null if the operand is absent.
  int64_t origin = 0;    // Bytes from `data` to index 0 of every axis, which may lie outside.
  Strides strides = {};

  // The elements of `box`, row-major from `data` on, with the lines of its last axis `line_bytes`
  // apart.
  static Operand Holding(const Box& box, void* data, int64_t element_bytes, int64_t line_bytes) {
    Operand operand = {static_cast<char*>(data)};
    int64_t stride = element_bytes;
    for (int axis = box.rank - 1; axis >= 0; --axis) {
      operand.strides[axis] = stride;
      operand.origin -= box.ranges[axis].begin * stride;
      stride = axis == box.rank - 1 ? line_bytes : stride * Length(box.ranges[axis]);
    }
    return operand;
  }
};

// A stage ignores those that it does not take.
struct Operands {
  Operand input = {};
  Operand output = {};
  // As in RunOptions.
  Operand residual = {};
  Operand indices = {};
  Operand forward_input = {};
  Operand weights = {};  // Those that an earlier step has packed.
  // Those of an elementwise program, or the centre of a variance.
  std::span<const Operand> arguments = {};
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_OPERANDS_H_
