// The resize operator: its options, and the sizes that they lead to.
#include "src/ops/resize/resize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/ops/operator_impl.h"
#include "src/ops/resize/resize_stage.h"
#include "src/planner/geometry.h"

namespace padless {
namespace internal {
namespace {

Status CheckResizeOptions(const ResizeOptions& options) {
  if (!IsKnown(options.mode, ResizeMode::kLinear)) {
    return Invalid("mode is ", static_cast<int>(options.mode), "; it must be a ResizeMode");
  }
  if (!IsKnown(options.coordinates, ResizeCoordinates::kAsymmetric)) {
    return Invalid("coordinates is ", static_cast<int>(options.coordinates),
                   "; it must be a ResizeCoordinates");
  }
  if (!IsKnown(options.rounding, NearestRounding::kCeil)) {
    return Invalid("rounding is ", static_cast<int>(options.rounding),
                   "; it must be a NearestRounding");
  }
  if (ElementSize(options.type) == 0) {
    return Invalid("type is ", options.type, "; it must be a DataType");
  }
  if (options.mode == ResizeMode::kLinear && options.type != DataType::kFloat32) {
    return Unsupported("type is ", options.type, "; a linear resize takes only float32");
  }
  if (options.scales.size() > kMaxSpatialRank) {
    return Unsupported("scales has ", options.scales.size(), " axes; the limit is ",
                       kMaxSpatialRank);
  }
  for (size_t i = 0; i < options.scales.size(); ++i) {
    const float scale = options.scales[i];
    if (scale > 0 && std::isfinite(scale)) continue;
    return OnAxis(i, Invalid("scale is ", scale, "; it must be positive and finite"));
  }
  return {};
}

class ResizeOperator final : public OperatorImpl {
 public:
  ResizeOperator(const Machine& machine, ResizeOptions options,
                 std::optional<ByteResize> bytes = {}, std::vector<float> steps = {})
      : OperatorImpl(machine),
        options_(std::move(options)),
        bytes_(bytes),
        steps_(std::move(steps)) {}

  DataType OutputType(DataType input) const override { return bytes_ ? bytes_->to.type : input; }

  Result<StagePointer> Prepare(const Shape& input_shape,
                               const PrepareOptions& prepare_options) const override {
    const std::vector<int64_t>& sizes = prepare_options.output_size;
    PADLESS_RETURN_IF_ERROR(CheckRank(input_shape, sizes));
    ResizeAxes axes;
    const auto plan_axis = [&](int axis) -> Result<AxisPlan> {
      PADLESS_ASSIGN_OR_RETURN(axes[axis], Resample(axis, input_shape[axis + 1], sizes));
      return AxisPlan{{axes[axis].output_size()}};
    };
    PADLESS_ASSIGN_OR_RETURN(Geometry geometry,
                             PlanSpatialAxes(input_shape, input_shape.back(), plan_axis));
    geometry.pads.clear();
    // ONNX Runtime copies such a tensor, even if a scale is a little over 1.
    if (geometry.output_shape == input_shape) {
      for (ResampledAxis& axis : axes) axis = ResampledAxis::Identity(axis.output_size());
    }
    return MakeResizeStage(machine(), std::move(geometry), options_, axes, bytes_);
  }

 private:
  Result<ResampledAxis> Resample(int axis, int64_t size, const std::vector<int64_t>& sizes) const {
    if (sizes.empty())
      return ResampledAxis::ByScale(options_, size, AxisEntry(options_.scales, axis, 1.0F));
    if (steps_.empty()) return ResampledAxis::ToSize(options_, size, sizes[axis]);
    return ResampledAxis::ByStep(options_, size, sizes[axis], steps_[axis]);
  }

  Status CheckRank(const Shape& input_shape, const std::vector<int64_t>& sizes) const {
    const std::vector<float>& scales = options_.scales;
    if (scales.empty() && sizes.empty()) {
      return Invalid("output_size is missing; a resize without scales needs it");
    }
    if (!scales.empty() && !sizes.empty()) {
      return Invalid("output_size is ", Dims(sizes), "; a resize with scales takes none");
    }
    if (input_shape.size() < 3 || input_shape.size() > kMaxSpatialRank + 2) {
      return Invalid("input shape is ", input_shape, "; it must be [batch, 1 to ", kMaxSpatialRank,
                     " spatial sizes, channels]");
    }
    if (scales.size() == 1) return {};
    return CheckActivationRank(input_shape, std::max(scales.size(), sizes.size()));
  }

  ResizeOptions options_;
  std::optional<ByteResize> bytes_;
  std::vector<float> steps_;
};

// Whether each of `factor` outputs in a row lies closer to one sample than to its neighbours, or is
// rounded to it.
bool Repeats(const ResizeOptions& options, int64_t factor) {
  if (factor == 1) return true;
  if (options.mode != ResizeMode::kNearest) return false;
  const NearestRounding rounding = options.rounding;
  if (options.coordinates == ResizeCoordinates::kAsymmetric) {
    return rounding == NearestRounding::kFloor ||
           (rounding == NearestRounding::kHalfDown && factor == 2);
  }
  return options.coordinates != ResizeCoordinates::kAlignCorners &&
         (rounding == NearestRounding::kHalfDown || rounding == NearestRounding::kHalfUp);
}

}  // namespace

std::optional<std::vector<int64_t>> RepeatFactors(const ResizeOptions& options) {
  if (options.scales.empty() || !CheckResizeOptions(options).ok()) return std::nullopt;
  constexpr float kMaxFactor = 1 << 18;  // Past it, a sample's outermost copies count as ties.
  std::vector<int64_t> factors;
  for (const float scale : options.scales) {
    if (scale > kMaxFactor || scale != std::trunc(scale)) return std::nullopt;
    factors.push_back(static_cast<int64_t>(scale));
    if (!Repeats(options, factors.back())) return std::nullopt;
  }
  return factors;
}

Result<Operator> MakeByteResize(const ResizeOptions& options, const ByteResize& bytes) {
  return MakeOperator(options.max_isa, [&](const Machine& machine) {
    return Made<ResizeOperator>(machine, options, bytes);
  });
}

Result<Operator> MakeSteppedResize(const ResizeOptions& options, const std::vector<float>& steps) {
  return MakeOperator(options.max_isa, [&](const Machine& machine) -> MadeOperator {
    PADLESS_RETURN_IF_ERROR(CheckResizeOptions(options));
    return Made<ResizeOperator>(machine, options, std::nullopt, steps);
  });
}

}  // namespace internal

Result<Operator> MakeResize(const ResizeOptions& options) {
  return internal::MakeOperator(options.max_isa,
                                [&](const internal::Machine& machine) -> internal::MadeOperator {
                                  PADLESS_RETURN_IF_ERROR(internal::CheckResizeOptions(options));
                                  return internal::Made<internal::ResizeOperator>(machine, options);
                                });
}

}  // namespace padless
