#include "src/ops/conv/conv_operator.h"

#include <cstring>
#include <optional>

#include "src/planner/geometry.h"
#include "src/runtime/memory.h"

namespace padless::internal {

std::vector<char> BorderValues(const ConvSpec& spec, int64_t count) {
  if (IsByteType(spec.types.input)) {
    return std::vector(
        count, static_cast<char>(spec.input_zero_point + static_cast<int>(spec.border_value)));
  }
  std::vector<char> bytes(count * kFloatBytes);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(&bytes[i * kFloatBytes], &spec.border_value, kFloatBytes);
  }
  return bytes;
}

Result<StagePointer> ConvOperator::Prepare(const Shape& input_shape,
                                           const PrepareOptions& options) const {
  const size_t rank = spec_.axes.size();
  PADLESS_RETURN_IF_ERROR(CheckActivationRank(input_shape, rank));
  if (input_shape.back() != spec_.filter.inputs()) {
    return Invalid("input has ", input_shape.back(), " channels; the weights take ",
                   spec_.filter.group_inputs, " in each of ", spec_.filter.groups, " groups");
  }
  if (!spec_.transposed) PADLESS_RETURN_IF_ERROR(RefuseOutputSize(options));
  PADLESS_RETURN_IF_ERROR(CheckAxisList("output_size", options.output_size, rank));

  const auto plan_axis = [&](int i) -> Result<AxisPlan> {
    AxisSpec axis = spec_.axes[i];
    axis.input_size = input_shape[i + 1];
    if (!spec_.transposed) return PlanAxis(axis);
    std::optional<int64_t> output_size;
    if (!options.output_size.empty()) output_size = AxisEntry<int64_t>(options.output_size, i, 0);
    PADLESS_ASSIGN_OR_RETURN(const AxisGeometry geometry,
                             MeasureTransposedAxis(axis, spec_.output_padding[i], output_size));
    PADLESS_RETURN_IF_ERROR(CheckShape("output", {geometry.output_size}).status());
    return PlanTransposedAxis(axis, geometry);
  };
  PADLESS_ASSIGN_OR_RETURN(Geometry geometry,
                           PlanSpatialAxes(input_shape, spec_.filter.outputs(), plan_axis));
  return MakeStage(std::move(geometry));
}

ConvStage::ConvStage(const ConvOperator& op, Geometry&& planned, ChannelBlocks blocks)
    : OperatorStage(std::move(planned),
                    {.input = op.spec().types.input,
                     .output = op.spec().types.output,
                     .takes_residual = op.spec().types.output == DataType::kFloat32},
                    blocks),
      op_(op),
      curve_(op.spec().curve) {}

double ConvStage::Multiplies() const {
  auto multiplies = static_cast<double>(spec().filter.group_inputs * spec().filter.outputs());
  for (const AxisPlan& axis : geometry().axes) multiplies *= TotalTaps(axis);
  return multiplies;
}

bool ConvStage::IsPointwise() const {
  for (size_t i = 0; i < spec().axes.size(); ++i) {
    const AxisSpec& axis = spec().axes[i];
    if (axis.kernel * axis.stride * axis.upsample != 1 || geometry().pads[i] != Pads{})
      return false;
  }
  return !spec().transposed;
}

kernels::Curve* ConvStage::FreeCurve() {
  return signature().takes_residual && curve_.kind == kernels::CurveKind::kNone ? &curve_ : nullptr;
}

bool ConvStage::TakeSlopes(const float* slopes) {
  if (!NumbersChannelsPlainly()) return false;
  curve_.kind = kernels::CurveKind::kLeakyRelu;
  slopes_.resize(spec().filter.outputs() + kernels::kMaxOverread);
  std::copy_n(slopes, spec().filter.outputs(), slopes_.data());
  return true;
}

Interval ConvStage::InputChannels(Interval outputs) const {
  const FilterShape& filter = spec().filter;
  return {outputs.begin / filter.group_outputs * filter.group_inputs,
          CeilDiv(outputs.end, filter.group_outputs) * filter.group_inputs};
}

}  // namespace padless::internal
