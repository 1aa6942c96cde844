// Plan::Run: every check of a call, and then the driver.
#include <cstdint>

#include "padless/operator.h"
#include "src/base/limits.h"
#include "src/exec/driver.h"
#include "src/ops/operator_impl.h"
#include "src/runtime/parallel.h"
#include "src/runtime/workspace.h"

namespace padless {
namespace internal {
namespace {

// The tensors of one call, checked against the stage and against each other.
class CallTensors {
 public:
  CallTensors(const OperatorStage& stage, const RunOptions& options)
      : stage_(stage), geometry_(stage.geometry()), options_(options) {}

  Status Check(const ConstTensorView& input, const TensorView& output) {
    const Signature& signature = stage_.signature();
    PADLESS_RETURN_IF_ERROR(CheckView("input", input, signature.input, Access::kRead, input_));
    PADLESS_RETURN_IF_ERROR(CheckView("output", output, signature.output, Access::kWrite, output_));
    PADLESS_RETURN_IF_ERROR(CheckBand(input_, geometry_.input_shape, options_.input_first_row));
    PADLESS_RETURN_IF_ERROR(CheckBand(output_, geometry_.output_shape, options_.output_first_row));
    if (options_.output_rows) PADLESS_RETURN_IF_ERROR(CheckRowsCovered(*options_.output_rows));
    if (!options_.residual.absent()) PADLESS_RETURN_IF_ERROR(CheckResidual());
    if (!options_.indices.absent()) PADLESS_RETURN_IF_ERROR(CheckIndices());
    if (!options_.forward_input.absent()) return CheckForwardInput();
    if (!signature.needs_forward_input) return {};
    return Invalid("forward_input is missing; the gradient of a max pool needs it");
  }

  Status CheckOverlaps(const CheckedView& workspace) const {
    for (const CheckedView* tensor : {&input_, &output_, &residual_, &indices_, &forward_input_}) {
      if (tensor->extent == 0) continue;
      const bool in_place = tensor == &residual_ && SameElements(output_, residual_);
      if (tensor != &output_ && !in_place) PADLESS_RETURN_IF_ERROR(CheckDisjoint(output_, *tensor));
      PADLESS_RETURN_IF_ERROR(CheckDisjoint(workspace, *tensor));
    }
    return CheckDisjoint(indices_, input_);
  }

  bool OutputIsEmpty() const { return output_.extent == 0; }

  Operands AsOperands() const {
    const auto band = [&](const CheckedView& view, int64_t first_row) {
      return Operand{view.data, -first_row * view.strides[geometry_.row_axis()], view.strides};
    };
    return {.input = band(input_, options_.input_first_row),
            .output = band(output_, options_.output_first_row),
            .residual = band(residual_, options_.output_first_row),
            .indices = band(indices_, options_.output_first_row),
            .forward_input = band(forward_input_, 0)};
  }

 private:
  // Checks that `view` is a tensor of shape `whole` or, with output_rows, a band of it.
  Status CheckBand(const CheckedView& view, const Shape& whole, int64_t first_row) const {
    const int axis = geometry_.row_axis();
    Shape expected = whole;
    if (options_.output_rows && view.shape.size() == whole.size())
      expected[axis] = view.shape[axis];
    if (view.shape != expected) {
      return Invalid(view.name, " shape is ", view.shape, "; the plan needs ", whole);
    }
    if (first_row < 0 || first_row > whole[axis] - expected[axis]) {
      return Invalid(view.name, "_first_row is ", first_row, "; its ", expected[axis],
                     " rows must lie within the whole tensor's ", whole[axis]);
    }
    if (!(Checked(whole[axis] - 1) * view.strides[axis]).AtMost(kMaxElements * view.element_size)) {
      return Invalid(view.name, " strides overflow: the whole tensor may span ", kMaxElements,
                     " elements at most");
    }
    return {};
  }

  Status CheckRowsCovered(Interval rows) const {
    PADLESS_RETURN_IF_ERROR(CheckOutputRows(geometry_, rows));
    if (Length(rows) == 0) return {};
    const int axis = geometry_.row_axis();
    const auto check = [&](const CheckedView& view, int64_t first_row, Interval needed) -> Status {
      const Interval held = {first_row, first_row + view.shape[axis]};
      if (Length(needed) == 0 || (needed.begin >= held.begin && needed.end <= held.end)) return {};
      return Invalid(view.name, " holds rows ", held, "; output_rows ", rows, " need ", needed);
    };
    PADLESS_RETURN_IF_ERROR(check(output_, options_.output_first_row, rows));
    return check(input_, options_.input_first_row, stage_.InputsOf(axis, rows));
  }

  // For a tensor with the shape of the output, or of its band from `first_row` on.
  Status CheckLikeOutput(const CheckedView& view, const Shape& shape, int64_t first_row) const {
    if (view.shape != shape) {
      return Invalid(view.name, " shape is ", view.shape, "; it must be ", shape);
    }
    return CheckBand(view, geometry_.output_shape, first_row);
  }

  Status CheckResidual() {
    if (!stage_.signature().takes_residual) {
      return Invalid("residual is given; only a float convolution takes it");
    }
    PADLESS_RETURN_IF_ERROR(CheckView("residual", options_.residual, stage_.signature().output,
                                      Access::kRead, residual_));
    return CheckLikeOutput(residual_, output_.shape, options_.output_first_row);
  }

  Status CheckIndices() {
    if (!stage_.signature().takes_indices) {
      return Invalid("indices is given; only a float max pool over fewer than 2^31 pixels an ",
                     "image takes it");
    }
    PADLESS_RETURN_IF_ERROR(
        CheckView("indices", options_.indices, DataType::kInt64, Access::kWrite, indices_));
    return CheckLikeOutput(indices_, output_.shape, options_.output_first_row);
  }

  Status CheckForwardInput() {
    if (!stage_.signature().needs_forward_input) {
      return Invalid("forward_input is given; only the gradient of a max pool takes it");
    }
    PADLESS_RETURN_IF_ERROR(CheckView("forward_input", options_.forward_input,
                                      stage_.signature().output, Access::kRead, forward_input_));
    return CheckLikeOutput(forward_input_, geometry_.output_shape, 0);
  }

  const OperatorStage& stage_;
  const Geometry& geometry_;
  const RunOptions& options_;
  CheckedView input_;
  CheckedView output_;
  CheckedView residual_;
  CheckedView indices_;
  CheckedView forward_input_;
};

Status CheckAndRun(const OperatorStage& stage, const ConstTensorView& input,
                   const TensorView& output, const RunOptions& options) {
  CallTensors tensors(stage, options);
  PADLESS_RETURN_IF_ERROR(tensors.Check(input, output));
  PADLESS_RETURN_IF_ERROR(CheckExecutor(options.executor));

  const int slots = ResolveConcurrency(options.executor.concurrency);
  Workspace workspace(options.workspace, WorkspaceBytes(stage, slots));
  PADLESS_RETURN_IF_ERROR(workspace.CheckSize(options.workspace_bytes, slots));
  PADLESS_RETURN_IF_ERROR(tensors.CheckOverlaps(
      ViewOfBytes("workspace", options.workspace, workspace.callers_bytes())));

  Box pixels = stage.geometry().OutputPixels();
  if (options.output_rows) pixels.ranges[stage.geometry().row_axis()] = *options.output_rows;
  if (tensors.OutputIsEmpty() || pixels.Volume() == 0) return {};

  const ScopedFloatMode mode(ModeFor(stage.signature().output));
  RunStage(stage, pixels, tensors.AsOperands(), {options.executor, slots, workspace.Aligned()});
  return {};
}

}  // namespace
}  // namespace internal

Status Plan::Run(const ConstTensorView& input, const TensorView& output,
                 const RunOptions& options) const {
  return internal::CatchOutOfMemory(
      [&] { return internal::CheckAndRun(*impl_->stage, input, output, options); });
}

}  // namespace padless
