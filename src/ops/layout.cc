// Layout conversion: for each image, a transposition of channels and pixels.
#include "padless/layout.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/exec/driver.h"
#include "src/ops/checked_view.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/machine.h"
#include "src/runtime/parallel.h"

namespace padless {
namespace internal {
namespace {

// Its pixels are those of the channels-last tensor, and its operands have their strides in that
// order of dimensions too. The innermost axis of pixels is contiguous in the channels-first one.
class TransposeStage final : public Stage {
 public:
  TransposeStage(const Machine& machine, int64_t channels, int64_t element_size, bool to_last)
      : Stage({channels, channels}),
        machine_(machine),
        channels_(channels),
        element_size_(element_size),
        to_last_(to_last) {}

  void VisitInputs(int /*axis*/, Interval outputs, FunctionRef<Interval> visit) const override {
    visit(outputs);
  }

  Cost CostOf(const Box& pixels) const override {
    const int64_t piece_bytes = kPiecePixels * channels_ * element_size_;
    const int64_t pieces = Lines(pixels).Volume() * PiecesOfLine(pixels);
    return {.cycles = static_cast<double>(pieces) * static_cast<double>(piece_bytes) / 8,
            .max_pixels = std::max<int64_t>(1, machine_.caches.l2 / 4 / piece_bytes),
            .list_length = pieces};
  }

 private:
  // Tasks take pieces of lines: whole cache lines of the channels-first tensor, for any type.
  static constexpr int64_t kPiecePixels = 64;

  static Box Lines(const Box& pixels) { return {pixels.rank - 1, pixels.ranges}; }
  static int64_t PiecesOfLine(const Box& pixels) {
    return CeilDiv(Length(pixels.ranges[pixels.rank - 1]), kPiecePixels);
  }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch /*scratch*/) const override {
    const Grid lines(Lines(region.pixels), 1);
    const Interval line = region.pixels.ranges[region.pixels.rank - 1];
    const int64_t per_line = PiecesOfLine(region.pixels);
    const int64_t end = std::min(region.items.end, lines.size() * per_line);
    for (int64_t piece = region.items.begin, count = 0; piece < end; piece += count) {
      count = std::min(per_line - piece % per_line, end - piece);
      const int64_t first = line.begin + piece % per_line * kPiecePixels;
      const Interval part = {first, std::min(first + count * kPiecePixels, line.end)};
      TransposeLine(lines[piece / per_line].With(part), operands.input, operands.output);
    }
  }

  void TransposeLine(const Box& line, const Operand& input, const Operand& output) const {
    const auto start = [&](const Operand& operand) {
      int64_t offset = operand.origin;
      for (int axis = 0; axis < line.rank; ++axis) {
        offset += line.ranges[axis].begin * operand.strides[axis];
      }
      return operand.data + offset;
    };
    // The input's rows become the output's columns.
    const int row_axis = to_last_ ? line.rank : line.rank - 1;
    const int column_axis = to_last_ ? line.rank - 1 : line.rank;
    const Box matrix = line.With({0, channels_});
    machine_.kernels->layout.transpose(
        {start(input), input.strides[row_axis], start(output), output.strides[column_axis],
         Length(matrix.ranges[row_axis]), Length(matrix.ranges[column_axis]), element_size_});
  }

  Machine machine_;
  int64_t channels_;
  int64_t element_size_;
  bool to_last_;
};

// `first` is the channels-first tensor and `last` the channels-last one.
void Transpose(const Machine& machine, const CheckedView& first, const CheckedView& last,
               bool to_last, const Executor& executor) {
  // The innermost spatial axes count as one line as far as both tensors allow.
  const int64_t size = first.element_size;
  int inner = last.shape.size() - 2;
  while (inner > 1 && last.shape[inner] == 1) --inner;
  const int64_t pixel_stride = last.strides[inner];
  int64_t line = 1;
  for (; inner >= 1; line *= last.shape[inner--]) {
    if (last.shape[inner] > 1 &&
        (first.strides[inner + 1] != line * size || last.strides[inner] != line * pixel_stride)) {
      break;
    }
  }
  const Box pixels = Box::Whole(last.shape, inner + 1).With({0, line});

  Operand planar = {first.data, 0, {first.strides[0]}};
  Operand interleaved = {last.data, 0, last.strides};
  for (int axis = 1; axis <= inner; ++axis) planar.strides[axis] = first.strides[axis + 1];
  planar.strides[pixels.rank - 1] = size;
  planar.strides[pixels.rank] = first.strides[1];
  interleaved.strides[pixels.rank - 1] = pixel_stride;
  interleaved.strides[pixels.rank] = size;
  RunStage(TransposeStage(machine, last.shape.back(), size, to_last), pixels,
           {to_last ? planar : interleaved, to_last ? interleaved : planar},
           {executor, ResolveConcurrency(executor.concurrency)});
}

Status Convert(const ConstTensorView& input_view, const TensorView& output_view, bool to_last,
               const Executor& executor) {
  const DataType type = input_view.type();
  if (ElementSize(type) == 0) return Invalid("input type is ", type, "; it must be a DataType");
  CheckedView input;
  CheckedView output;
  PADLESS_RETURN_IF_ERROR(CheckView("input", input_view, type, Access::kRead, input));
  PADLESS_RETURN_IF_ERROR(CheckView("output", output_view, type, Access::kWrite, output));
  if (input.shape.size() < 3) {
    return Invalid("input shape is ", input.shape,
                   "; it needs a batch, channels and a spatial axis");
  }
  Shape expected = input.shape;
  int64_t* const end = &expected[0] + expected.size();
  std::rotate(&expected[1], to_last ? &expected[2] : end - 1, end);
  if (output.shape != expected) {
    return Invalid("output shape is ", output.shape, "; it must be ", expected);
  }
  PADLESS_RETURN_IF_ERROR(CheckDisjoint(output, input));
  PADLESS_RETURN_IF_ERROR(CheckExecutor(executor));
  PADLESS_ASSIGN_OR_RETURN(const Machine machine, SelectMachine(Isa::kAuto));
  if (output.extent == 0) return {};
  const ScopedFloatMode mode(FloatMode::Default());  // The driver's estimates are doubles.
  Transpose(machine, to_last ? input : output, to_last ? output : input, to_last, executor);
  return {};
}

}  // namespace
}  // namespace internal

Status ToChannelsLast(const ConstTensorView& input, const TensorView& output,
                      const Executor& executor) {
  return internal::CatchOutOfMemory(
      [&] { return internal::Convert(input, output, /*to_last=*/true, executor); });
}

Status ToChannelsFirst(const ConstTensorView& input, const TensorView& output,
                       const Executor& executor) {
  return internal::CatchOutOfMemory(
      [&] { return internal::Convert(input, output, /*to_last=*/false, executor); });
}

}  // namespace padless
