#include "src/ops/conv/output_stage.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "src/base/errors.h"
#include "src/ops/byte_type.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Result<kernels::Epilogue> ActivationEpilogue(const Activation& activation) {
  // Zeros are what a C initializer leaves.
  const bool has_bounds = (activation.min != -kInfinity || activation.max != kInfinity) &&
                          (activation.min != 0 || activation.max != 0);
  if (has_bounds && activation.kind != ActivationKind::kClamp) {
    return Invalid("activation has the bounds [", activation.min, ", ", activation.max,
                   "]; only a clamp takes them");
  }
  kernels::Epilogue epilogue = {};
  epilogue.min = -kInfinity;
  epilogue.max = kInfinity;
  switch (activation.kind) {
    case ActivationKind::kNone:
      return epilogue;
    case ActivationKind::kClamp:
      if (!(activation.min <= activation.max)) {
        return Invalid("activation clamps to [", activation.min, ", ", activation.max,
                       "]; the bounds must be numbers, with min at most max");
      }
      epilogue.min = activation.min;
      epilogue.max = activation.max;
      epilogue.curve =
          activation.max == kInfinity ? kernels::Curve::kFloor : kernels::Curve::kClamp;
      return epilogue;
    case ActivationKind::kLeakyRelu:
      if (!std::isfinite(activation.slope)) {
        return Invalid("activation.slope is ", activation.slope, "; it must be finite");
      }
      epilogue.slope = activation.slope;
      epilogue.curve = kernels::Curve::kLeakyRelu;
      return epilogue;
    case ActivationKind::kSigmoid:
      epilogue.curve = kernels::Curve::kSigmoid;
      return epilogue;
    case ActivationKind::kSilu:
      epilogue.curve = kernels::Curve::kSilu;
      return epilogue;
    case ActivationKind::kHardSwish:
      epilogue.curve = kernels::Curve::kHardSwish;
      return epilogue;
    case ActivationKind::kGelu:
      epilogue.curve = kernels::Curve::kGelu;
      return epilogue;
  }
  return Invalid("activation.kind is ", static_cast<int>(activation.kind),
                 "; it must be an ActivationKind");
}

Status CheckScale(std::string_view name, float scale) {
  if (scale > 0 && std::isfinite(scale)) return {};
  return Invalid(name, " is ", scale, "; it must be positive and finite");
}

Status CheckQuantization(std::string_view name, const Quantization& quantization) {
  if (!IsByteType(quantization.type)) {
    return Invalid(name, ".type is ", quantization.type, "; it must be int8 or uint8");
  }
  PADLESS_RETURN_IF_ERROR(CheckScale(Concat(name, ".scale"), quantization.scale));
  return CheckZeroPoint(Concat(name, ".zero_point"), quantization.zero_point, quantization.type);
}

// The steps from the zero point that a tensor can hold.
std::pair<float, float> StepRange(const Quantization& quantization) {
  return {static_cast<float>(LowestByte(quantization.type) - quantization.zero_point),
          static_cast<float>(HighestByte(quantization.type) - quantization.zero_point)};
}

Status CheckSumsFit(const Quantization& input, const Filter& filter) {
  const auto [least, most] = StepRange(input);
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    double positive = 0;
    double negative = 0;
    for (const float weight : filter.Row(output)) (weight > 0 ? positive : negative) += weight;
    for (const double extreme : {filter.bias[output] + positive * most + negative * least,
                                 filter.bias[output] + positive * least + negative * most}) {
      if (extreme < std::numeric_limits<int32_t>::min() ||
          extreme > std::numeric_limits<int32_t>::max()) {
        return Unsupported("the weights and bias of output channel ", output, " can sum to ",
                           static_cast<int64_t>(extreme), ", which overflows 32 bits");
      }
    }
  }
  return {};
}

}  // namespace

Result<OutputStage> OutputStage::Make(const ConvOptions& options, const Filter& filter) {
  OutputStage stage;
  PADLESS_ASSIGN_OR_RETURN(stage.epilogue_, ActivationEpilogue(options.activation));
  if (options.quantization) PADLESS_RETURN_IF_ERROR(stage.Quantize(*options.quantization, filter));
  return stage;
}

Status OutputStage::Quantize(const ConvQuantization& quantization, const Filter& filter) {
  const auto& [input, output, weight_scales, rounding] = quantization;
  if (epilogue_.curve > kernels::Curve::kClamp) {
    return Unsupported("activation is not a clamp; a quantized convolution fuses only that");
  }
  PADLESS_RETURN_IF_ERROR(CheckQuantization("quantization.input", input));
  PADLESS_RETURN_IF_ERROR(CheckQuantization("quantization.output", output));
  if (!IsKnown(rounding, Rounding::kTfliteDouble)) {
    return Invalid("rounding is ", static_cast<int>(rounding), "; it must be a Rounding");
  }
  if (weight_scales.size() != 1 && std::ssize(weight_scales) != filter.outputs()) {
    return Invalid("weight_scales has ", weight_scales.size(),
                   " entries; it needs one, or one for ", "each of ", filter.outputs(),
                   " output channels");
  }
  for (const float scale : weight_scales) {
    PADLESS_RETURN_IF_ERROR(CheckScale("an entry of weight_scales", scale));
  }
  PADLESS_RETURN_IF_ERROR(CheckSumsFit(input, filter));

  const auto [least, most] = StepRange(output);
  epilogue_.min = std::clamp(std::round(epilogue_.min / output.scale), least, most);
  epilogue_.max = std::clamp(std::round(epilogue_.max / output.scale), least, most);
  epilogue_.output_zero_point = output.zero_point;
  const auto min = static_cast<int32_t>(epilogue_.min);
  epilogue_.narrow = {FillWord<uint16_t>(-min),
                      FillWord<uint8_t>(static_cast<int32_t>(epilogue_.max) - min),
                      FillWord<uint8_t>(min + output.zero_point)};

  epilogue_.fixed_point = rounding == Rounding::kTfliteDouble;
  epilogue_.shrinks = true;
  factors_.resize(filter.outputs() + kernels::kMaxOverread);
  shifts_.resize(factors_.size());
  for (int64_t channel = 0; channel < filter.outputs(); ++channel) {
    const float weight_scale = AxisEntry(weight_scales, channel, 0.0F);
    if (epilogue_.fixed_point) {
      SetFixedPointScale(channel, double{input.scale} * weight_scale / output.scale);
    } else {
      PADLESS_RETURN_IF_ERROR(SetFloatScale(channel, input.scale * weight_scale / output.scale));
    }
  }
  return {};
}

Status OutputStage::SetFloatScale(int64_t channel, float scale) {
  if (!std::isfinite(scale)) {
    return Invalid("input scale * weight scale / output scale overflows a float in channel ",
                   channel, "; it must be finite");
  }
  factors_[channel] = std::bit_cast<uint32_t>(scale);
  if (scale >= 1) epilogue_.shrinks = false;
  return {};
}

void OutputStage::SetFixedPointScale(int64_t channel, double scale) {
  int exponent = 0;
  const int64_t factor = std::llround(std::ldexp(std::frexp(scale, &exponent), 31));
  const bool fits = factor <= std::numeric_limits<int32_t>::max();
  // Every sum rounds to 0, as it does with the factor of 0 that is there.
  if (exponent < (fits ? -31 : -32)) return;
  factors_[channel] = static_cast<uint32_t>(factor);
  shifts_[channel] = -std::min(exponent, 16);  // From there on, every sum but 0 saturates.
  if (exponent > 0 || !fits) epilogue_.shrinks = false;
}

kernels::Epilogue OutputStage::EpilogueWith(const void* bias) const {
  kernels::Epilogue epilogue = epilogue_;
  epilogue.bias = bias;
  epilogue.factors = factors_.data();
  epilogue.shifts = shifts_.data();
  return epilogue;
}

Result<int32_t> QuantizeBorderValue(const ConvOptions& options) {
  const Quantization& input = options.quantization->input;
  const auto [least, most] = StepRange(input);
  const float steps = std::round(options.border_value / input.scale);
  if (steps >= least && steps <= most) return static_cast<int32_t>(steps);
  return Invalid("border_value is ", options.border_value, "; the input can hold only ",
                 least * input.scale, " to ", most * input.scale);
}

}  // namespace padless::internal
