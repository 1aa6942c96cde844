#include "src/ops/conv/requantizer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "src/base/errors.h"
#include "src/ops/element_types.h"
#include "src/ops/quantization.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

Status CheckOutput(const Quantization& output, const kernels::Curve& curve, Rounding rounding) {
  using kernels::CurveKind;
  if (output.type != DataType::kFloat32 && output.type != DataType::kInt32) {
    if (curve.kind <= CurveKind::kClamp) return CheckQuantization("quantization.output", output);
    return Unsupported("activation is not a clamp; an 8-bit output takes only that");
  }
  if (output.scale != 1 || output.zero_point != 0 || rounding != Rounding::kFp32) {
    return Invalid("quantization.output.type is ", output.type,
                   "; that is not rounded, so the scale, zero point and rounding must keep their "
                   "defaults");
  }
  if (output.type == DataType::kFloat32 || curve.kind == CurveKind::kNone) return {};
  return Unsupported("activation is set; an int32 output takes none");
}

}  // namespace

Status CheckSumsFit(const Quantization& input, const Filter& filter) {
  const auto [least, most, zero_point] = ByteOutputOf(input);
  const double bound = 255.0 * 255 * static_cast<double>(filter.taps() * filter.group_inputs);
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    if (std::abs(filter.bias[output]) + bound <= std::numeric_limits<int32_t>::max()) continue;
    const WholeWeights row = SurveyWholeWeights(filter.Row(output));
    const auto positive = static_cast<double>(row.positive_sum);
    const auto negative = static_cast<double>(row.negative_sum);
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

Result<Requantizer> Requantizer::Make(const ConvQuantization& quantization,
                                      const kernels::Curve& curve, int64_t outputs) {
  const auto& [input, output, weight_scales, rounding, weight_zero_points] = quantization;
  PADLESS_RETURN_IF_ERROR(CheckQuantization("quantization.input", input));
  PADLESS_RETURN_IF_ERROR(CheckOutput(output, curve, rounding));
  if (!IsKnown(rounding, Rounding::kTfliteDouble)) {
    return Invalid("rounding is ", static_cast<int>(rounding), "; it must be a Rounding");
  }
  if (weight_scales.size() != 1 && std::ssize(weight_scales) != outputs) {
    return Invalid("weight_scales has ", weight_scales.size(),
                   " entries; it needs one, or one for each of ", outputs, " output channels");
  }
  for (const float scale : weight_scales) {
    PADLESS_RETURN_IF_ERROR(CheckScale("an entry of weight_scales", scale));
  }

  Requantizer requantizer;
  requantizer.args_.output = output.type;
  if (IsByteType(output.type)) requantizer.SetBounds(output, curve);
  PADLESS_RETURN_IF_ERROR(requantizer.SetScales(quantization, outputs));
  return requantizer;
}

void Requantizer::SetBounds(const Quantization& output, const kernels::Curve& curve) {
  args_.bytes = ByteOutputOf(output, curve);
  const auto min = static_cast<int32_t>(args_.bytes.min);
  args_.narrow = {FillWord<uint16_t>(-min),
                  FillWord<uint8_t>(static_cast<int32_t>(args_.bytes.max) - min),
                  FillWord<uint8_t>(min + output.zero_point)};
}

Status Requantizer::SetScales(const ConvQuantization& quantization, int64_t channels) {
  const auto& [input, output, weight_scales, rounding, weight_zero_points] = quantization;
  args_.fixed_point = rounding == Rounding::kTfliteDouble;
  args_.shrinks = IsByteType(output.type);
  factors_.resize(channels + kernels::kMaxOverread);
  shifts_.resize(factors_.size());
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float weight_scale = AxisEntry(weight_scales, channel, 0.0F);
    if (args_.fixed_point) {
      SetFixedPointScale(channel, double{input.scale} * weight_scale / output.scale);
    } else {
      PADLESS_RETURN_IF_ERROR(SetFloatScale(channel, input.scale * weight_scale / output.scale));
    }
  }
  return {};
}

Status Requantizer::SetFloatScale(int64_t channel, float scale) {
  if (!std::isfinite(scale)) {
    return Invalid("input scale * weight scale / output scale overflows a float in channel ",
                   channel, "; it must be finite");
  }
  factors_[channel] = std::bit_cast<uint32_t>(scale);
  if (scale >= 1) args_.shrinks = false;
  return {};
}

void Requantizer::SetFixedPointScale(int64_t channel, double scale) {
  int exponent = 0;
  const int64_t factor = std::llround(std::ldexp(std::frexp(scale, &exponent), 31));
  const bool fits = factor <= std::numeric_limits<int32_t>::max();
  // Every sum rounds to 0, as it does with the factor of 0 that is there.
  if (exponent < (fits ? -31 : -32)) return;
  factors_[channel] = static_cast<uint32_t>(factor);
  shifts_[channel] = -std::min(exponent, 16);  // From there on, every sum but 0 saturates.
  if (exponent > 0 || !fits) args_.shrinks = false;
}

void Requantizer::RepeatChannels(int64_t count) {
  const auto repeat = [count](auto& values) {
    if (values.empty()) return;
    values.resize(values.size() - kernels::kMaxOverread);
    values = Repeated(values, count);
    values.resize(values.size() + kernels::kMaxOverread);
  };
  repeat(factors_);
  repeat(shifts_);
}

kernels::Requantization Requantizer::Args() const {
  kernels::Requantization args = args_;
  args.factors = factors_.data();
  args.shifts = shifts_.data();
  return args;
}

Result<int32_t> QuantizeBorderValue(const Quantization& input, float value) {
  const auto [least, most, zero_point] = ByteOutputOf(input);
  const float steps = std::round(value / input.scale);
  if (steps >= least && steps <= most) return static_cast<int32_t>(steps);
  return Invalid("border_value is ", value, "; the input can hold only ", least * input.scale,
                 " to ", most * input.scale);
}

}  // namespace padless::internal
