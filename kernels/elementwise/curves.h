// The functions of one float, for the elementwise kernels and the convolutions' epilogue alike.
// Each takes a Bundle. docs/functions.md states their errors.
//
// They use no approximate instruction, since CPU makers differ in those. Each polynomial is a
// minimax fit, weighted by its effect on the result; eps is 2^-23. A value that may be NaN is the
// second operand of Min and Max, which lets it through.
#ifndef PADLESS_KERNELS_ELEMENTWISE_CURVES_H_
#define PADLESS_KERNELS_ELEMENTWISE_CURVES_H_

#include "kernels/elementwise/bundle.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE::curves {

// ---- Parts

inline constexpr float kLog2OfE = 1.442695F;
// ln 2 in two parts. The first is so short that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.1219444e-4F;

// c0 + c1 x + c2 x^2 + ...
template <class V, class... Higher>
PADLESS_INLINE V Polynomial(const V& x, float c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return c0;
  } else {
    return Fma(Polynomial(x, higher...), x, c0);
  }
}

PADLESS_INLINE Floats CopySign(Floats magnitude, Floats sign) {
  return AsFloats(AsInts(Abs(magnitude)) | (AsInts(sign) & Splat(INT32_MIN)));
}

// Added to a small number, this leaves it in the low bits of the sum: 8 of fraction, and above them
// the whole part with a float's exponent bias. Masking the fraction off rounds alike in every
// rounding mode, which the addition alone would not.
inline constexpr float kExponentShifter = 0x1p15F + 127;
PADLESS_INLINE Floats DropFraction(Floats shifted) {
  return AsFloats(AsInts(shifted) & Splat(~0xFF));
}
PADLESS_INLINE Floats MoveToExponent(Floats shifted) { return AsFloats(AsInts(shifted) << 15); }

template <class V>
struct PowerOfTwo {
  V exponent;  // A whole number.
  V value;     // 0 for an exponent of -127, and infinity for 128. Beyond those it is garbage.
};

// The power whose exponent is within 0.504 of x * factor. Its value is scaled by 2^boost.
template <class V, class Boost = float>
PADLESS_INLINE PowerOfTwo<V> NearestPower(const V& x, float factor, const Boost& boost = 0) {
  const Boost shifter = boost + kExponentShifter;
  const V shifted = Fma(x, factor, shifter + 0.5F).template Each<DropFraction>();
  return {shifted - shifter, shifted.template Each<MoveToExponent>()};
}

// x + n * sign * ln 2
template <class V>
PADLESS_INLINE V AddLn2s(const V& x, const V& n, float sign) {
  return Fma(n, sign * kLn2Low, Fma(n, sign * kLn2High, x));
}

// exp(r) - 1 for |r| up to 0.35. The fit is within 0.13 eps.
template <class V>
PADLESS_INLINE V Expm1NearZero(const V& r) {
  return Fma(r * r,
             Polynomial(r, 0.49999997F, 0.16666542F, 0.041667424F, 0.008366877F, 0.0013872602F), r);
}

// exp(x) - 1 for |x| up to 87.
template <class V>
PADLESS_INLINE V Expm1(const V& x) {
  const PowerOfTwo<V> power = NearestPower(x, kLog2OfE);
  return Fma(Expm1NearZero(AddLn2s(x, power.exponent, -1)), power.value, power.value - 1.0F);
}

// log(1 + f) for f from -0.5 to 1, as 2 atanh(s), whose first term 2 s equals f - s f. The fit is
// within 0.04 eps.
template <class V>
PADLESS_INLINE V Log1p(const V& f) {
  const V s = f / (f + 2.0F);
  const V z = s * s;
  return Fma(s, Fma(z, Polynomial(z, 0.6666642F, 0.40021437F, 0.28003016F, 0.28006887F), -f), f);
}

// 1 + exp(-x), which is infinite below -88.4. The fit is within 0.82 eps.
template <class V>
PADLESS_INLINE V OnePlusExpOfMinus(const V& x) {
  const V bounded = Min(32.0F, Max(-89.0F, x));
  const PowerOfTwo<V> power = NearestPower(bounded, -kLog2OfE);
  const V rest = Polynomial(AddLn2s(bounded, power.exponent, 1), 1.0F, -0.9999997F, 0.49999118F,
                            -0.16667649F, 0.041902326F, -0.008290786F);
  return Fma(rest, power.value, 1.0F);
}

// 2^(sign * r) for |r| up to 0.504. The fit is within 0.83 eps.
template <class V>
PADLESS_INLINE V Exp2NearZero(const V& r, float sign) {
  return Polynomial(r, 1.0F, sign * 0.69314694F, 0.24022229F, sign * 0.055507693F, 9.672433e-3F,
                    sign * 1.3257568e-3F);
}

// exp(x) for a softmax, whose x is at most 0 and has been rounded already. So this allows itself
// about as much error again, and gives 0 in place of most denormals.
template <class V>
PADLESS_INLINE V ExpUpToOne(const V& x) {
  const V bounded = Max(-88.0F, x);
  const PowerOfTwo<V> power = NearestPower(bounded, kLog2OfE);
  return Exp2NearZero(Fma(bounded, -kLog2OfE, power.exponent), -1) * power.value;
}

// For a normal, positive x = m * 2^e with m from sqrt(1/2) to sqrt(2): e, and m.
PADLESS_INLINE Ints CentredExponent(Floats x) {
  return (AsInts(x) - AsInts(Splat(0.70710677F))) >> 23;
}
PADLESS_INLINE Floats ExponentOf(Floats x) { return ToFloats(CentredExponent(x)); }
PADLESS_INLINE Floats MantissaOf(Floats x) {
  return AsFloats(AsInts(x) - (CentredExponent(x) << 23));
}

// ---- The functions

template <class V>
PADLESS_INLINE V Exp(const V& x) {
  const V bounded = Min(89.0F, Max(-105.0F, x));
  // The power stays clear of both ends of the range; only the last product may leave it.
  const PowerOfTwo<V> power = NearestPower(bounded, kLog2OfE, IfLess(x, 0.0F, 64.0F, -64.0F));
  const V rest = Expm1NearZero(AddLn2s(bounded, power.exponent, -1));
  return Fma(rest, power.value, power.value) * IfLess(x, 0.0F, 0x1p-64F, 0x1p64F);
}

template <class V>
PADLESS_INLINE V Log(const V& x) {
  constexpr float kLeastNormal = 0x1p-126F;
  const V normal = x * IfLess(x, kLeastNormal, 0x1p23F, 1.0F);
  const V exponent = normal.template Each<ExponentOf>() - IfLess(x, kLeastNormal, 23.0F, 0.0F);
  const V rest = Log1p(normal.template Each<MantissaOf>() - 1.0F);
  const V log = Fma(exponent, kLn2High, Fma(exponent, kLn2Low, rest));
  const V unless_positive = IfLess(x, 0.0F, __builtin_nanf(""), -kInfinity);
  return IfLess(x, kInfinity, IfLess(0.0F, x, log, unless_positive), x);
}

// The polynomial is log(1 - erf(a)) / a. The fit is within 0.41 eps.
template <class V>
PADLESS_INLINE V Erf(const V& x) {
  const V a = Min(4.2F, Abs(x));
  const V slope = Polynomial(a, -1.1283792F, -0.63661534F, -0.10282689F, 0.019370189F,
                             -2.915021e-4F, -1.1770322e-3F, 3.4997935e-4F, -3.582954e-5F);
  return Expm1(a * slope).template Each<CopySign>(x);
}

template <class V>
PADLESS_INLINE V Tanh(const V& x) {
  const V a = Min(10.0F, Abs(x));
  const V growth = Expm1(a + a);
  return (growth / (growth + 2.0F)).template Each<CopySign>(x);
}

template <class V>
PADLESS_INLINE V Softplus(const V& x) {
  return Max(0.0F, x) + Log1p(Exp(-Abs(x)));
}

// tanh(log(1 + e)) is w / (w + 2), for w = e (e + 2).
template <class V>
PADLESS_INLINE V Mish(const V& x) {
  const V e = Exp(Min(10.0F, x));
  const V w = e * (e + 2.0F);
  return x * (w / (w + 2.0F));
}

template <class V>
PADLESS_INLINE V Sigmoid(const V& x) {
  return 1.0F / OnePlusExpOfMinus(x);
}

template <class V>
PADLESS_INLINE V Silu(const V& x) {
  return x / OnePlusExpOfMinus(x);
}

template <class V>
PADLESS_INLINE V HardSwish(const V& x) {
  return x * Min(1.0F, Max(0.0F, (x + 3.0F) * (1.0F / 6)));
}

// The polynomial is the base-2 logarithm of the normal distribution's tail beyond a. The fit is
// within eps of the whole distribution, and it reaches -127 at the bound, where the tail becomes 0.
template <class V>
PADLESS_INLINE V Gelu(const V& x) {
  const V log = Polynomial(Min(12.29F, Abs(x)), -1.0F, -1.1511168F, -0.45908278F, -0.052926652F,
                           7.7239727e-3F, -6.477317e-4F, 1.7751692e-5F);
  const V shifted = (log + (kExponentShifter + 0.5F)).template Each<DropFraction>();
  const V tail =
      shifted.template Each<MoveToExponent>() * Exp2NearZero(log - (shifted - kExponentShifter), 1);
  return x * IfLess(x, 0.0F, tail, 1.0F - tail);
}

// (1 + tanh(u)) / 2 is the sigmoid of 2 u.
template <class V>
PADLESS_INLINE V GeluTanh(const V& x) {
  return x / OnePlusExpOfMinus(x * Fma(x * x, 0.071354814F, 1.5957692F));
}

template <class V>
PADLESS_INLINE V Elu(const V& x, float alpha) {
  return IfLess(x, 0.0F, alpha * Expm1(Min(0.0F, Max(-32.0F, x))), x);
}

// From 2^23 on a float has no fraction, so adding that much rounds.
template <class V>
PADLESS_INLINE V Round(const V& x) {
  constexpr float kWhole = 0x1p23F;
  return IfLess(Abs(x), kWhole, ((Abs(x) + kWhole) - kWhole).template Each<CopySign>(x), x);
}

template <class V>
PADLESS_INLINE V RoundDown(const V& x) {
  const V nearest = Round(x);
  return IfLess(x, nearest, nearest - 1.0F, nearest);
}

// Calls use(function) with the curve's function.
template <class Use>
PADLESS_INLINE void WithCurve(const Curve& curve, const Use& use) {
  switch (curve.kind) {
    case CurveKind::kNone:  // An infinite clamp would do, but for flushing denormals in some modes.
      return use([](const auto& x) { return x; });
    case CurveKind::kFloor:
    case CurveKind::kClamp:
      return use([curve](const auto& x) { return Min(curve.max, Max(curve.min, x)); });
    case CurveKind::kLeakyRelu:
      return use([curve](const auto& x) { return IfLess(x, 0.0F, x * curve.slope, x); });
    case CurveKind::kSigmoid:
      return use([](const auto& x) { return Sigmoid(x); });
    case CurveKind::kSilu:
      return use([](const auto& x) { return Silu(x); });
    case CurveKind::kHardSwish:
      return use([](const auto& x) { return HardSwish(x); });
    case CurveKind::kGelu:
      return use([](const auto& x) { return Gelu(x); });
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE::curves

#endif  // PADLESS_KERNELS_ELEMENTWISE_CURVES_H_
