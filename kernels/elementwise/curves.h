// The functions of one float, for the elementwise kernels and the convolutions' epilogue alike.
#ifndef PADLESS_KERNELS_ELEMENTWISE_CURVES_H_
#define PADLESS_KERNELS_ELEMENTWISE_CURVES_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

PADLESS_INLINE Floats OverOnePlusExp(Floats a, Floats x) { return Divide(a, Splat(1.0F) + Exp(x)); }
PADLESS_INLINE Floats Tanh(Floats x) { return Splat(1.0F) - OverOnePlusExp(Splat(2.0F), x + x); }
PADLESS_INLINE Floats Softplus(Floats x) {
  return Max(Splat(0.0F), x) + Log(Splat(1.0F) + Exp(-Abs(x)));
}
PADLESS_INLINE Floats Mish(Floats x) { return x * Tanh(Softplus(x)); }
PADLESS_INLINE Floats GeluTanh(Floats x) {
  return OverOnePlusExp(x, x * Fma(x * x, Splat(-0.071354816F), Splat(-1.5957691F)));
}
PADLESS_INLINE Floats Elu(Floats x, Floats alpha) {
  return Select(x < Splat(0.0F), alpha * (Exp(x) - Splat(1.0F)), x);
}

// Calls use(function) with the curve's function.
template <class Use>
PADLESS_INLINE void WithCurve(const Curve& curve, const Use& use) {
  const Floats zero = Splat(0.0F);
  const Floats one = Splat(1.0F);
  switch (curve.kind) {
    case CurveKind::kNone:  // An infinite clamp would do, but for flushing denormals in some modes.
      return use([](Floats x) { return x; });
    case CurveKind::kFloor:
    case CurveKind::kClamp:
      return use([min = Splat(curve.min), max = Splat(curve.max)](Floats x) {
        return Min(max, Max(min, x));
      });
    case CurveKind::kLeakyRelu:
      return use(
          [&, slope = Splat(curve.slope)](Floats x) { return Select(x < zero, x * slope, x); });
    case CurveKind::kSigmoid:
      return use([&](Floats x) { return OverOnePlusExp(one, -x); });
    case CurveKind::kSilu:
      return use([](Floats x) { return OverOnePlusExp(x, -x); });
    case CurveKind::kHardSwish:
      return use(
          [&](Floats x) { return x * Min(one, Max(zero, (x + Splat(3.0F)) * Splat(1.0F / 6))); });
    case CurveKind::kGelu:
      return use([&](Floats x) {
        constexpr float kInverseSqrt2 = 0.70710678F;
        return x * Splat(0.5F) * (one + Erf(x * Splat(kInverseSqrt2)));
      });
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ELEMENTWISE_CURVES_H_
