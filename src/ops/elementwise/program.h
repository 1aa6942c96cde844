// A group of elementwise functions, applied block by block so that its inner values stay in L1.
#ifndef PADLESS_SRC_OPS_ELEMENTWISE_PROGRAM_H_
#define PADLESS_SRC_OPS_ELEMENTWISE_PROGRAM_H_

#include <array>
#include <span>
#include <vector>

#include "src/exec/operands.h"
#include "src/exec/scratch.h"
#include "src/runtime/kernel_sets.h"

namespace padless::internal {

const kernels::ElementwiseKernel& FindFunction(const KernelSet& set, kernels::Function function);

class Program {
 public:
  static constexpr int kMaxInstructions = 32;
  static constexpr int kMaxArguments = kMaxInstructions * (kernels::kMaxArity - 1) + 1;

  // An argument of Run, or the result of an earlier instruction.
  struct Input {
    bool is_argument = false;
    int index = 0;
  };

  struct Instruction {
    const kernels::ElementwiseKernel* kernel;
    kernels::Curve curve;
    std::array<Input, kernels::kMaxArity> inputs;
    kernels::ByteFunction bytes = {};
  };

  Program() = default;
  // The last instruction gives the output.
  explicit Program(std::vector<Instruction> instructions);

  bool empty() const { return instructions_.empty(); }
  size_t arguments() const { return argument_bytes_.size(); }
  double CyclesPerElement() const;
  // The floats of scratch that Run needs.
  int64_t ScratchFloats() const { return register_count_ * kBlockElements; }

  // Computes the elements of `box`. An argument has a stride of 0 where it is broadcast, and may be
  // the output itself. It is fast if along the last axis all are contiguous or broadcast.
  void Run(const Box& box, std::span<const Operand> arguments, const Operand& output,
           std::span<float> scratch) const;

 private:
  static constexpr int64_t kBlockElements = 2048;

  class Block;
  void RunBlock(const Block& block, std::span<const Operand> arguments, const Operand& output,
                std::span<float> scratch) const;

  std::vector<Instruction> instructions_;
  std::array<int, kMaxInstructions> registers_ = {};  // Where each instruction's result is.
  int64_t register_count_ = 0;
  std::vector<int64_t> argument_bytes_;  // Of one element.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_ELEMENTWISE_PROGRAM_H_
