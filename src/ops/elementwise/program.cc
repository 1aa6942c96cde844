#include "src/ops/elementwise/program.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/runtime/memory.h"

namespace padless::internal {

// Some neighbouring axes of a box, which every operand steps through as if they were one.
struct MergedAxis {
  int axis = -1;  // The innermost of them; -1 for none.
  int64_t length = 1;

  int64_t StrideOf(const Operand& operand) const { return axis < 0 ? 0 : operand.strides[axis]; }
};

// Innermost first. The first is contiguous or broadcast in every operand, or else has no axis.
using MergedAxes = std::array<MergedAxis, kMaxRank + 1>;

namespace {

MergedAxes MergeAxes(const Box& box, std::span<const Operand> arguments,
                     std::span<const int64_t> argument_bytes, const Operand& output,
                     int64_t output_bytes) {
  const auto all_operands = [&](const auto& test) {
    for (size_t i = 0; i < argument_bytes.size(); ++i) {
      if (!test(arguments[i], argument_bytes[i])) return false;
    }
    return test(output, output_bytes);
  };
  MergedAxes merged;
  int last = 0;
  for (int axis = box.rank - 1; axis >= 0; --axis) {
    const int64_t length = Length(box.ranges[axis]);
    if (length == 1) continue;
    MergedAxis& inner = merged[last];
    const auto is_vector = [&](const Operand& operand, int64_t element_bytes) {
      return operand.strides[axis] == element_bytes || operand.strides[axis] == 0;
    };
    const auto continues = [&](const Operand& operand, int64_t /*element_bytes*/) {
      return operand.strides[axis] == inner.length * inner.StrideOf(operand);
    };
    if (inner.axis < 0 && all_operands(is_vector)) {
      inner = {axis, length};
    } else if (inner.axis >= 0 && all_operands(continues)) {
      inner.length *= length;
    } else {
      merged[++last] = {axis, length};
    }
  }
  return merged;
}

// Makes a matrix one long row, if all its operands allow that.
void Flatten(kernels::ElementwiseArgs& args, const kernels::ElementwiseKernel& kernel) {
  const int64_t dense = args.columns * kernel.input_bytes;
  const auto is_flat = [dense](const kernels::Source& source) {
    return source.row_bytes == (source.repeats ? 0 : dense);
  };
  if (args.output_row_bytes == args.columns * kernel.output_bytes &&
      std::all_of(args.inputs, args.inputs + kernel.arity, is_flat)) {
    args.columns *= std::exchange(args.rows, 1);
  }
}

}  // namespace

// A matrix of elements along the two innermost merged axes.
class Program::Block {
 public:
  Block(const Box& box, const MergedAxes& axes) : box_(box), axes_(axes) {
    most_columns_ = std::min(axes[0].length, kBlockElements);
    most_rows_ = kBlockElements / most_columns_;
  }

  int64_t columns() const { return std::min(most_columns_, axes_[0].length - at_[0]); }
  int64_t rows() const { return std::min(most_rows_, axes_[1].length - at_[1]); }

  // Moves on to the next block, if there is one.
  bool Advance() {
    for (size_t i = 0; i < axes_.size(); ++i) {
      at_[i] += i == 0 ? most_columns_ : (i == 1 ? most_rows_ : 1);
      if (at_[i] < axes_[i].length) return true;
      at_[i] = 0;
    }
    return false;
  }

  char* Start(const Operand& operand) const {
    int64_t offset = operand.origin;
    for (int axis = 0; axis < box_.rank; ++axis) {
      offset += box_.ranges[axis].begin * operand.strides[axis];
    }
    for (int i = 0; i <= box_.rank; ++i) offset += at_[i] * axes_[i].StrideOf(operand);
    return operand.data + offset;
  }
  int64_t RowBytes(const Operand& operand) const { return axes_[1].StrideOf(operand); }
  bool Repeats(const Operand& operand) const {
    return axes_[0].axis >= 0 && axes_[0].StrideOf(operand) == 0;
  }

 private:
  const Box& box_;
  MergedAxes axes_;
  std::array<int64_t, kMaxRank + 1> at_ = {};
  int64_t most_columns_;
  int64_t most_rows_;
};

const kernels::ElementwiseKernel& FindFunction(const KernelSet& set, kernels::Function function) {
  const auto* const row =
      std::ranges::find(set.elementwise, function, &kernels::ElementwiseKernel::function);
  PADLESS_CHECK(row != set.elementwise.end());
  return *row;
}

// A result takes the lowest register that is free, which may be that of an input read last here.
Program::Program(std::vector<Instruction> instructions) : instructions_(std::move(instructions)) {
  PADLESS_CHECK(instructions_.size() <= kMaxInstructions);
  const int count = static_cast<int>(instructions_.size());
  std::array<int, kMaxInstructions> last_reader = {};
  for (int i = 0; i < count; ++i) {
    for (int k = 0; k < instructions_[i].kernel->arity; ++k) {
      const Input input = instructions_[i].inputs[k];
      if (input.is_argument) {
        argument_bytes_.resize(std::max<size_t>(arguments(), input.index + 1));
        argument_bytes_[input.index] = instructions_[i].kernel->input_bytes;
      } else {
        last_reader[input.index] = i;
      }
    }
  }
  for (int i = 0; i + 1 < count; ++i) {
    const kernels::ElementwiseKernel& kernel = *instructions_[i].kernel;
    // Wider results would overwrite inputs that are yet to be read.
    const int first_to_matter = kernel.output_bytes > kernel.input_bytes ? i : i + 1;
    uint64_t busy = 0;
    for (int earlier = 0; earlier < i; ++earlier) {
      if (last_reader[earlier] >= first_to_matter) busy |= uint64_t{1} << registers_[earlier];
    }
    registers_[i] = std::countr_one(busy);
    register_count_ = std::max<int64_t>(register_count_, registers_[i] + 1);
  }
}

double Program::CyclesPerElement() const {
  double cycles = 0;
  for (const Instruction& instruction : instructions_) cycles += instruction.kernel->cycles;
  return cycles;
}

void Program::Run(const Box& box, std::span<const Operand> arguments, const Operand& output,
                  std::span<float> scratch) const {
  PADLESS_CHECK(box.Volume() > 0 && std::ssize(scratch) >= ScratchFloats());
  Block block(box, MergeAxes(box, arguments, argument_bytes_, output,
                             instructions_.back().kernel->output_bytes));
  do {
    RunBlock(block, arguments, output, scratch);
  } while (block.Advance());
}

void Program::RunBlock(const Block& block, std::span<const Operand> arguments,
                       const Operand& output, std::span<float> scratch) const {
  const auto result_of = [&](size_t instruction) {
    return reinterpret_cast<char*>(&scratch[registers_[instruction] * kBlockElements]);
  };
  for (size_t i = 0; i < instructions_.size(); ++i) {
    const auto& [kernel, curve, inputs, bytes] = instructions_[i];
    const bool is_last = i + 1 == instructions_.size();
    kernels::ElementwiseArgs args = {
        .inputs = {},
        .output = is_last ? block.Start(output) : result_of(i),
        .output_row_bytes =
            is_last ? block.RowBytes(output) : block.columns() * kernel->output_bytes,
        .rows = block.rows(),
        .columns = block.columns(),
        .curve = curve,
        .bytes = &bytes};
    for (int k = 0; k < kernel->arity; ++k) {
      if (inputs[k].is_argument) {
        const Operand& argument = arguments[inputs[k].index];
        args.inputs[k] = {block.Start(argument), block.RowBytes(argument), block.Repeats(argument)};
      } else {
        args.inputs[k] = {result_of(inputs[k].index), block.columns() * kernel->input_bytes, false};
      }
    }
    Flatten(args, *kernel);
    kernel->run(args);
  }
}

}  // namespace padless::internal
