// Making a convolution: checking its options, and handing it to an algorithm.
#include "src/ops/conv/conv.h"

#include <algorithm>
#include <cmath>

#include "src/ops/conv/activation.h"
#include "src/ops/conv/algorithm.h"
#include "src/planner/geometry.h"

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

ElementTypes TypesOf(const ConvOptions& options) {
  if (!options.quantization) return {};
  return {.input = options.quantization->input.type,
          .weights = DataType::kInt8,
          .sum = DataType::kInt32,
          .output = options.quantization->output.type};
}

Status ReadValues(const ConvOptions& options, ConvSpec& spec) {
  PADLESS_ASSIGN_OR_RETURN(spec.curve, CurveOf(options.activation));
  if (!std::isfinite(options.border_value)) {
    return Invalid("border_value is ", options.border_value, "; it must be finite");
  }
  if (spec.transposed && options.border_value != 0) {
    return Unsupported("border_value is ", options.border_value,
                       "; a transposed convolution has no border to fill");
  }
  spec.border_value = options.border_value;
  if (!options.quantization) return {};
  const Quantization& input = options.quantization->input;
  PADLESS_ASSIGN_OR_RETURN(spec.requantizer, Requantizer::Make(*options.quantization, spec.curve,
                                                               spec.filter.outputs()));
  PADLESS_ASSIGN_OR_RETURN(const int32_t steps, QuantizeBorderValue(input, options.border_value));
  spec.input_zero_point = input.zero_point;
  spec.border_value = static_cast<float>(steps);
  return {};
}

}  // namespace

Status CheckPrecision(Precision precision) {
  if (IsKnown(precision, Precision::kBfloat16)) return {};
  return Invalid("precision is ", static_cast<int>(precision), "; it must be a Precision");
}

Result<ConvProblem> CheckConv(const Machine& machine, const Weights& weights,
                              const ConvOptions& options, bool transposed) {
  ConvProblem problem = {machine, {}, {}};
  ConvSpec& spec = problem.spec;
  spec.transposed = transposed;
  spec.types = TypesOf(options);
  PADLESS_ASSIGN_OR_RETURN(spec.filter, MeasureFilter(weights, options.groups));
  PADLESS_RETURN_IF_ERROR(ReadAxes(options, spec));
  PADLESS_RETURN_IF_ERROR(CheckAlgorithm(options.algorithm));
  PADLESS_RETURN_IF_ERROR(CheckPrecision(options.precision));
  if (options.batch_hint < 0) {
    return Invalid("batch_hint is ", options.batch_hint, "; it must not be negative");
  }
  return problem;
}

Result<ConvProblem> ReadConv(const Machine& machine, const Weights& weights,
                             const ConstTensorView& bias, const ConvOptions& options,
                             bool transposed, WeightUse use) {
  PADLESS_ASSIGN_OR_RETURN(ConvProblem problem, CheckConv(machine, weights, options, transposed));
  ConvSpec& spec = problem.spec;
  PADLESS_ASSIGN_OR_RETURN(problem.filter, ReadFilter(machine.kernels->layout, spec.filter, weights,
                                                      bias, spec.types, use));
  if (options.quantization) {
    PADLESS_RETURN_IF_ERROR(SubtractZeroPoints(options.quantization->weight_zero_points,
                                               weights.tensor.type(), problem.filter));
  }
  PADLESS_RETURN_IF_ERROR(ReadValues(options, spec));
  if (options.quantization && use == WeightUse::kCopy)
    PADLESS_RETURN_IF_ERROR(CheckSumsFit(options.quantization->input, problem.filter));
  problem.quantization = options.quantization;
  problem.allowed = options.algorithm;
  problem.precision = options.precision;
  problem.size_hint = options.input_size_hint;
  problem.batch_hint = std::max<int64_t>(options.batch_hint, 1);
  return problem;
}

MadeOperator PackConv(ConvProblem&& problem) {
  problem.filter.finite = problem.quantization || AllFinite(problem.filter.weights);
  PADLESS_ASSIGN_OR_RETURN(const Algorithm* algorithm, ChooseAlgorithm(problem));
  problem.spec.algorithm = algorithm->name;
  return algorithm->make(std::move(problem));
}

namespace {

Result<Operator> MakeAnyConv(const Weights& weights, const ConstTensorView& bias,
                             const ConvOptions& options, bool transposed) {
  return MakeOperator(options.max_isa, [&](const Machine& machine) -> MadeOperator {
    PADLESS_ASSIGN_OR_RETURN(ConvProblem problem,
                             ReadConv(machine, weights, bias, options, transposed));
    return PackConv(std::move(problem));
  });
}

}  // namespace
}  // namespace internal

Result<Operator> MakeConv(const Weights& weights, const ConstTensorView& bias,
                          const ConvOptions& options) {
  return internal::MakeAnyConv(weights, bias, options, /*transposed=*/false);
}

Result<Operator> MakeConvTranspose(const Weights& weights, const ConstTensorView& bias,
                                   const ConvOptions& options) {
  return internal::MakeAnyConv(weights, bias, options, /*transposed=*/true);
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
