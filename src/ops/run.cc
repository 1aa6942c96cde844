// Plan::Run: every check of a call, and then the operator.
#include <cstdint>
#include <limits>

#include "padless/operator.h"
#include "src/base/limits.h"
#include "src/ops/operator_impl.h"
#include "src/runtime/parallel.h"

namespace padless {
namespace internal {
namespace {

// Checks that `operand` is a tensor of shape `whole` or, with output_rows, a band of it.
Status CheckBand(const PlanImpl& plan, const RunOptions& options, const Operand& operand,
                 const Shape& whole, int64_t first_row) {
  const int axis = plan.row_axis();
  Shape expected = whole;
  if (options.output_rows && operand.shape.size() == whole.size()) {
    expected[axis] = operand.shape[axis];
  }
  if (operand.shape != expected) {
    return Invalid(operand.name, " shape is ", operand.shape, "; the plan needs ", whole);
  }
  if (first_row < 0 || first_row > whole[axis] - expected[axis]) {
    return Invalid(operand.name, "_first_row is ", first_row, "; its ", expected[axis],
                   " rows must lie within the whole tensor's ", whole[axis]);
  }
  if (!(Checked(whole[axis] - 1) * operand.strides[axis])
           .AtMost(kMaxElements * operand.element_size)) {
    return Invalid(operand.name, " strides overflow: the whole tensor may span ", kMaxElements,
                   " elements at most");
  }
  return {};
}

Status CheckRowsCovered(const PlanImpl& plan, const RunOptions& options, const Operand& input,
                        const Operand& output) {
  const Interval rows = *options.output_rows;
  PADLESS_RETURN_IF_ERROR(CheckOutputRows(plan, rows));
  if (Length(rows) == 0) return {};
  const auto check = [&](const Operand& operand, int64_t first_row, Interval needed) -> Status {
    const Interval held = {first_row, first_row + operand.shape[plan.row_axis()]};
    if (needed.begin >= held.begin && needed.end <= held.end) return {};
    return Invalid(operand.name, " holds rows ", held, "; output_rows ", rows, " need ", needed);
  };
  PADLESS_RETURN_IF_ERROR(check(output, options.output_first_row, rows));
  Interval needed = {std::numeric_limits<int64_t>::max(), 0};
  plan.op->VisitInputRows(plan, rows, [&](Interval read) {
    needed = {std::min(needed.begin, read.begin), std::max(needed.end, read.end)};
  });
  return check(input, options.input_first_row, needed);
}

// Checks the residual, the indices or the forward input, whichever the plan takes.
Status CheckExtra(const PlanImpl& plan, const RunOptions& options, const Operand& output,
                  Operand& extra) {
  const auto check = [&](Extra kind, const char* name, const ConstTensorView& view, DataType type,
                         const char* taker) -> Status {
    if (view.absent()) return {};
    if (plan.extra != kind) return Invalid(name, " is given; only ", taker, " takes it");
    PADLESS_RETURN_IF_ERROR(CheckView(
        name, view, type, kind == Extra::kIndices ? Access::kWrite : Access::kRead, extra));
    const bool whole = kind == Extra::kForwardInput;
    const Shape& shape = whole ? plan.output_shape : output.shape;
    if (extra.shape != shape)
      return Invalid(name, " shape is ", extra.shape, "; it must be ", shape);
    return CheckBand(plan, options, extra, plan.output_shape, whole ? 0 : options.output_first_row);
  };
  PADLESS_RETURN_IF_ERROR(check(Extra::kResidual, "residual", options.residual, DataType::kFloat32,
                                "a float convolution"));
  PADLESS_RETURN_IF_ERROR(check(Extra::kIndices, "indices", options.indices, DataType::kInt64,
                                "a float max pool over fewer than 2^31 pixels an image"));
  if (plan.extra == Extra::kForwardInput && options.forward_input.absent()) {
    return Invalid("forward_input is missing; the gradient of a max pool needs it");
  }
  return check(Extra::kForwardInput, "forward_input", options.forward_input, DataType::kFloat32,
               "the gradient of a max pool");
}

Status CheckOverlaps(const PlanImpl& plan, const Operand& input, const Operand& output,
                     const Operand& extra, const Operand& workspace) {
  PADLESS_RETURN_IF_ERROR(CheckDisjoint(output, input));
  PADLESS_RETURN_IF_ERROR(CheckDisjoint(workspace, input));
  PADLESS_RETURN_IF_ERROR(CheckDisjoint(workspace, output));
  if (extra.extent == 0) return {};
  if (plan.extra != Extra::kResidual || !SameElements(output, extra)) {
    PADLESS_RETURN_IF_ERROR(CheckDisjoint(output, extra));
  }
  if (plan.extra == Extra::kIndices) PADLESS_RETURN_IF_ERROR(CheckDisjoint(extra, input));
  return CheckDisjoint(workspace, extra);
}

Addressing Address(const PlanImpl& plan, const RunOptions& options, const Operand& input,
                   const Operand& output, const Operand& extra) {
  Addressing addressing = {{input.data, output.data, extra.data}};
  for (int axis = 0; axis < input.shape.size(); ++axis) {
    addressing.strides[axis] = {input.strides[axis], output.strides[axis], extra.strides[axis], 0};
  }
  Move(addressing.origin, addressing.strides[plan.row_axis()], -options.input_first_row,
       -options.output_first_row);
  return addressing;
}

Status CheckAndRun(const PlanImpl& plan, const ConstTensorView& input_view,
                   const TensorView& output_view, const RunOptions& options) {
  Operand input;
  Operand output;
  Operand extra;
  PADLESS_RETURN_IF_ERROR(CheckView("input", input_view, plan.input_type, Access::kRead, input));
  PADLESS_RETURN_IF_ERROR(
      CheckView("output", output_view, plan.output_type, Access::kWrite, output));
  PADLESS_RETURN_IF_ERROR(
      CheckBand(plan, options, input, plan.input_shape, options.input_first_row));
  PADLESS_RETURN_IF_ERROR(
      CheckBand(plan, options, output, plan.output_shape, options.output_first_row));
  if (options.output_rows) PADLESS_RETURN_IF_ERROR(CheckRowsCovered(plan, options, input, output));
  PADLESS_RETURN_IF_ERROR(CheckExtra(plan, options, output, extra));
  PADLESS_RETURN_IF_ERROR(CheckExecutor(options.executor));

  const int slots = ResolveConcurrency(options.executor.concurrency);
  const int64_t needed = WorkspaceBytes(plan, slots);
  char* workspace = static_cast<char*>(options.workspace);
  if (workspace != nullptr && options.workspace_bytes < static_cast<size_t>(needed)) {
    return Invalid("workspace has ", options.workspace_bytes, " bytes; the plan needs ", needed,
                   " for a concurrency of ", slots);
  }
  PADLESS_RETURN_IF_ERROR(
      CheckOverlaps(plan, input, output, extra,
                    BytesOperand("workspace", workspace, workspace != nullptr ? needed : 0)));

  Box outputs = Box::Whole(plan.output_shape, static_cast<int>(plan.axes.size()));
  if (options.output_rows) outputs.ranges[plan.row_axis()] = *options.output_rows;
  if (output.extent == 0 || outputs.Volume() == 0) return {};

  AlignedBytes own_workspace;
  if (workspace == nullptr && needed > 0) {
    own_workspace = AllocateAligned(needed);
    workspace = own_workspace.get();
  }
  if (needed > 0) workspace += -reinterpret_cast<uintptr_t>(workspace) % kCacheLine;

  // Quantized results are exact by definition, so the caller's rounding mode must not reach them.
  const ScopedFloatMode mode(plan.output_type == DataType::kFloat32 ? FloatMode::Current()
                                                                    : FloatMode::Default());
  const bool gradient = plan.extra == Extra::kForwardInput;
  plan.op->Execute(plan, {Address(plan, options, input, output, gradient ? Operand{} : extra),
                          extra,
                          outputs,
                          {options.executor, slots, workspace, plan.slot_bytes}});
  return {};
}

}  // namespace
}  // namespace internal

Status Plan::Run(const ConstTensorView& input, const TensorView& output,
                 const RunOptions& options) const {
  return internal::CatchOutOfMemory(
      [&] { return internal::CheckAndRun(*impl_, input, output, options); });
}

}  // namespace padless
