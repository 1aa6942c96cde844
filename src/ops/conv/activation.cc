#include "src/ops/conv/activation.h"

#include <cmath>
#include <limits>

#include "src/base/errors.h"

namespace padless::internal {

Result<kernels::Curve> CurveOf(const Activation& activation) {
  using kernels::CurveKind;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  // Zeros are what a C initializer leaves.
  const bool has_bounds = (activation.min != -kInfinity || activation.max != kInfinity) &&
                          (activation.min != 0 || activation.max != 0);
  if (has_bounds && activation.kind != ActivationKind::kClamp) {
    return Invalid("activation has the bounds [", activation.min, ", ", activation.max,
                   "]; only a clamp takes them");
  }
  const auto unbounded = [](CurveKind kind, float slope = 0) {
    return kernels::Curve{kind, -kInfinity, kInfinity, slope};
  };
  switch (activation.kind) {
    case ActivationKind::kNone:
      return unbounded(CurveKind::kNone);
    case ActivationKind::kClamp:
      if (!(activation.min <= activation.max)) {
        return Invalid("activation clamps to [", activation.min, ", ", activation.max,
                       "]; the bounds must be numbers, with min at most max");
      }
      return kernels::Curve{activation.max == kInfinity ? CurveKind::kFloor : CurveKind::kClamp,
                            activation.min, activation.max, 0};
    case ActivationKind::kLeakyRelu:
      if (!std::isfinite(activation.slope)) {
        return Invalid("activation.slope is ", activation.slope, "; it must be finite");
      }
      return unbounded(CurveKind::kLeakyRelu, activation.slope);
    case ActivationKind::kSigmoid:
      return unbounded(CurveKind::kSigmoid);
    case ActivationKind::kSilu:
      return unbounded(CurveKind::kSilu);
    case ActivationKind::kHardSwish:
      return unbounded(CurveKind::kHardSwish);
    case ActivationKind::kGelu:
      return unbounded(CurveKind::kGelu);
  }
  return Invalid("activation.kind is ", static_cast<int>(activation.kind),
                 "; it must be an ActivationKind");
}

}  // namespace padless::internal
