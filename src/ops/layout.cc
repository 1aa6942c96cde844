// Layout conversion: for each image, a transposition of channels and pixels.
#include "padless/layout.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/ops/operand.h"
#include "src/ops/schedule.h"
#include "src/runtime/cpu.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/parallel.h"

namespace padless {
namespace internal {
namespace {

// `first` is the channels-first tensor and `last` the channels-last one.
void Transpose(const KernelTable& table, const Operand& first, const Operand& last, bool to_last,
               const Executor& executor) {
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

  constexpr int64_t kUnit = 64;  // Whole cache lines of the channels-first tensor, for any type.
  const int64_t channels = last.shape.back();
  Work work = {Box::Whole(last.shape, inner + 1)};
  work.pixels.ranges[work.pixels.rank++] = {0, CeilDiv(line, kUnit)};
  work.cycles =
      static_cast<double>(work.pixels.Volume()) * static_cast<double>(kUnit * channels * size) / 8;
  work.max_pixels = std::max<int64_t>(1, Caches().l2 / 4 / (kUnit * channels * size));
  Schedule(work, {executor, ResolveConcurrency(executor.concurrency)},
           [&](const Task& task, Scratch) {
             Box outer = task.pixels;
             const Interval units = outer.ranges[--outer.rank];
             const int64_t pixels = std::min(units.end * kUnit, line) - units.begin * kUnit;
             const Grid lines(outer, 1);
             for (int64_t i = 0; i < lines.size(); ++i) {
               char* planar = first.data + units.begin * kUnit * size;
               char* interleaved = last.data + units.begin * kUnit * pixel_stride;
               const Box at = lines[i];
               for (int axis = 0; axis < at.rank; ++axis) {
                 planar += at.ranges[axis].begin * first.strides[axis == 0 ? 0 : axis + 1];
                 interleaved += at.ranges[axis].begin * last.strides[axis];
               }
               if (to_last) {
                 table.layout.transpose(
                     {planar, first.strides[1], interleaved, pixel_stride, channels, pixels, size});
               } else {
                 table.layout.transpose(
                     {interleaved, pixel_stride, planar, first.strides[1], pixels, channels, size});
               }
             }
           });
}

Status Convert(const ConstTensorView& input_view, const TensorView& output_view, bool to_last,
               const Executor& executor) {
  const DataType type = input_view.type();
  if (ElementSize(type) == 0) return Invalid("input type is ", type, "; it must be a DataType");
  Operand input;
  Operand output;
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
  PADLESS_ASSIGN_OR_RETURN(const KernelTable* table, SelectKernels(Isa::kAuto));
  if (output.extent == 0) return {};
  const ScopedFloatMode mode(FloatMode::Default());  // The scheduler's estimates are doubles.
  Transpose(*table, to_last ? input : output, to_last ? output : input, to_last, executor);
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
