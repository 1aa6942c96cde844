// Making a convolution: checking its options, choosing its algorithm, and planning a shape.
#include "padless/conv.h"

#include <algorithm>
#include <cmath>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/conv_base.h"
#include "src/planner/geometry.h"
#include "src/planner/runs.h"

namespace padless {
namespace internal {
namespace {

Status CheckTransposedAxis(const AxisSpec& axis, int64_t output_padding) {
  if (axis.border != Border::kConstant || axis.upsample != 1) {
    return Unsupported(axis.upsample != 1 ? "upsample is set" : "border is not constant",
                       "; a transposed convolution pads by cropping, and takes neither");
  }
  const bool same = IsSame(axis.padding);
  const int64_t most = same ? 0 : std::max(axis.stride, axis.dilation) - 1;
  if (output_padding >= 0 && output_padding <= most) return {};
  return Invalid("output_padding is ", output_padding, "; it must be ",
                 same ? "0 with SAME padding" : "at least 0 and below the stride or the dilation");
}

Status ReadAxes(const ConvOptions& options, ConvSpec& spec) {
  const Dims& kernel = spec.filter.kernel;
  PADLESS_ASSIGN_OR_RETURN(spec.axes,
                           SplitWindow({kernel.begin(), kernel.end()}, options.window, false));
  const size_t rank = spec.axes.size();
  PADLESS_RETURN_IF_ERROR(CheckAxisList("upsample", options.upsample, rank));
  PADLESS_RETURN_IF_ERROR(CheckAxisList("output_padding", options.output_padding, rank));
  PADLESS_RETURN_IF_ERROR(CheckAxisList("input_size_hint", options.input_size_hint, rank));
  if (!spec.transposed && !options.output_padding.empty()) {
    return Invalid("output_padding is set; only a transposed convolution takes it");
  }
  for (size_t i = 0; i < rank; ++i) {
    spec.axes[i].upsample = AxisEntry<int64_t>(options.upsample, i, 1);
    spec.output_padding.push_back(AxisEntry<int64_t>(options.output_padding, i, 0));
    Status status = CheckWindow(spec.axes[i]);
    if (status.ok() && spec.transposed) {
      status = CheckTransposedAxis(spec.axes[i], spec.output_padding[i]);
    }
    if (const auto hint = AxisEntry<int64_t>(options.input_size_hint, i, 0); hint < 0) {
      status = Invalid("input_size_hint is ", hint, "; it must not be negative");
    }
    if (!status.ok()) return OnAxis(i, status);
  }
  return CheckWindowLimits(spec.axes);
}

Status ReadValues(const ConvOptions& options, ConvSpec& spec) {
  if (!std::isfinite(options.border_value)) {
    return Invalid("border_value is ", options.border_value, "; it must be finite");
  }
  if (spec.transposed && options.border_value != 0) {
    return Unsupported("border_value is ", options.border_value,
                       "; a transposed convolution has no border to fill");
  }
  spec.border_value = options.border_value;
  if (options.quantization) {
    spec.input_type = options.quantization->input.type;
    spec.output_type = options.quantization->output.type;
    spec.input_zero_point = options.quantization->input.zero_point;
    PADLESS_ASSIGN_OR_RETURN(const int32_t steps, QuantizeBorderValue(options));
    spec.border_value = static_cast<float>(steps);
  }
  return {};
}

MadeOperator MakeAnyConv(const KernelTable& table, const Weights& weights,
                         const ConstTensorView& bias, const ConvOptions& options, bool transposed) {
  ConvSpec spec;
  spec.transposed = transposed;
  PADLESS_ASSIGN_OR_RETURN(spec.filter, MeasureFilter(weights, options.groups));
  PADLESS_RETURN_IF_ERROR(ReadAxes(options, spec));
  if (!IsKnown(options.algorithm, ConvAlgorithm::kWinograd4x4)) {
    return Invalid("algorithm is ", static_cast<int>(options.algorithm),
                   "; it must be a ConvAlgorithm");
  }
  PADLESS_ASSIGN_OR_RETURN(
      Filter filter, ReadFilter(spec.filter, weights, bias, options.quantization.has_value()));
  PADLESS_ASSIGN_OR_RETURN(spec.output_stage, OutputStage::Make(options, filter));
  PADLESS_RETURN_IF_ERROR(ReadValues(options, spec));
  return MakeChosenConv(table, std::move(spec), std::move(filter), options);
}

}  // namespace

Status ConvBase::Prepare(const PrepareOptions& options, PlanImpl& plan) const {
  const size_t rank = spec_.axes.size();
  PADLESS_RETURN_IF_ERROR(CheckActivationRank(plan.input_shape, rank));
  if (plan.input_shape.back() != spec_.filter.inputs()) {
    return Invalid("input has ", plan.input_shape.back(), " channels; the weights take ",
                   spec_.filter.group_inputs, " in each of ", spec_.filter.groups, " groups");
  }
  if (!spec_.transposed) PADLESS_RETURN_IF_ERROR(RefuseOutputSize(options));
  PADLESS_RETURN_IF_ERROR(CheckAxisList("output_size", options.output_size, rank));

  const auto plan_axis = [&](int i) -> Result<AxisPlan> {
    AxisSpec axis = spec_.axes[i];
    axis.input_size = plan.input_shape[i + 1];
    if (!spec_.transposed) return PlanAxis(axis);
    std::optional<int64_t> output_size;
    if (!options.output_size.empty()) output_size = AxisEntry<int64_t>(options.output_size, i, 0);
    PADLESS_ASSIGN_OR_RETURN(const AxisGeometry geometry,
                             MeasureTransposedAxis(axis, spec_.output_padding[i], output_size));
    PADLESS_RETURN_IF_ERROR(CheckShape("output", {geometry.output_size}).status());
    return PlanTransposedAxis(axis, geometry);
  };
  PADLESS_ASSIGN_OR_RETURN(plan.output_shape,
                           PlanSpatialAxes(spec_.filter.outputs(), plan, plan_axis));
  for (size_t i = 0; i < spec_.merged_taps.size(); ++i) {
    if (!spec_.merged_taps[i].empty()) UseMergedTaps(spec_.merged_taps[i], plan.axes[i + 1]);
  }
  plan.input_type = spec_.input_type;
  plan.output_type = spec_.output_type;
  plan.extra = spec_.quantized() ? Extra::kNone : Extra::kResidual;
  Complete(plan);
  return {};
}

}  // namespace internal

Result<Operator> MakeConv(const Weights& weights, const ConstTensorView& bias,
                          const ConvOptions& options) {
  return internal::MakeOperator(options.max_isa, [&](const internal::KernelTable& table) {
    return internal::MakeAnyConv(table, weights, bias, options, /*transposed=*/false);
  });
}

Result<Operator> MakeConvTranspose(const Weights& weights, const ConstTensorView& bias,
                                   const ConvOptions& options) {
  return internal::MakeOperator(options.max_isa, [&](const internal::KernelTable& table) {
    return internal::MakeAnyConv(table, weights, bias, options, /*transposed=*/true);
  });
}

Result<Tensor> Conv(const ConstTensorView& input, const Weights& weights,
                    const ConstTensorView& bias, const ConvOptions& options) {
  return internal::ApplyOnce(MakeConv(weights, bias, options), input);
}

Result<Tensor> ConvTranspose(const ConstTensorView& input, const Weights& weights,
                             const ConstTensorView& bias, const ConvOptions& options) {
  return internal::ApplyOnce(MakeConvTranspose(weights, bias, options), input);
}

}  // namespace padless
