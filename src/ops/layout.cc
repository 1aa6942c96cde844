// Layout conversion: a copy with the axes in another order.
#include "padless/layout.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/exec/driver.h"
#include "src/ops/checked_view.h"
#include "src/ops/copy.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/machine.h"
#include "src/runtime/parallel.h"

namespace padless {
namespace internal {
namespace {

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
  const int moved = to_last ? 2 : expected.size() - 1;  // The input's axis that comes second.
  std::rotate(&expected[1], &expected[moved], &expected[expected.size()]);
  if (output.shape != expected) {
    return Invalid("output shape is ", output.shape, "; it must be ", expected);
  }
  PADLESS_RETURN_IF_ERROR(CheckDisjoint(output, input));
  PADLESS_RETURN_IF_ERROR(CheckExecutor(executor));
  PADLESS_ASSIGN_OR_RETURN(const Machine machine, SelectMachine(Isa::kAuto));
  if (output.extent == 0) return {};
  const ScopedFloatMode mode(FloatMode::Default());  // The driver's estimates are doubles.
  Strides from = input.strides;
  std::rotate(&from[1], &from[moved], &from[0] + expected.size());
  const CopyAxes axes(expected, from, output.strides, input.element_size);
  RunStage(CopyStage(machine, input.element_size), axes.box,
           {{input.data, 0, axes.input}, {output.data, 0, axes.output}},
           {executor, ResolveConcurrency(executor.concurrency)});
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
