// The sine and the cosine. docs/functions.md states their errors.
#ifndef PADLESS_KERNELS_ELEMENTWISE_WAVES_H_
#define PADLESS_KERNELS_ELEMENTWISE_WAVES_H_

#include "kernels/elementwise/curves.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE::curves {

// Up to here, the product of the half turns and the first part of pi is exact in a double.
inline constexpr float kLargestQuickAngle = 0x1p28F;

// An angle from -pi / 2 to pi / 2 whose sine is that of x, or with kIsCosine, the cosine of x. It
// is found in double, since a vocoder's phases run to many thousand turns.
template <bool kIsCosine>
[[gnu::noinline]] Floats FoldAngle(Floats x) {
  constexpr double kPiHigh = 0x1.921fb4p1;
  constexpr double kPiLow = 1.5099579909783765e-7;
  float angles[kLanes];
  int32_t half_turns[kLanes];
  Store(angles, Min(Abs(x), Splat(kLargestQuickAngle)));
  for (int i = 0; i < kLanes; ++i) {
    const double angle = angles[i];
    half_turns[i] = static_cast<int32_t>(angle * (1 / (kPiHigh + kPiLow)) + (kIsCosine ? 0 : 0.5));
    const double zero = half_turns[i] + (kIsCosine ? 0.5 : 0);  // The nearest, in half turns.
    angles[i] = static_cast<float>((angle - zero * kPiHigh) - zero * kPiLow);
  }
  const Ints sign = kIsCosine ? Splat(INT32_MIN) : AsInts(x) & Splat(INT32_MIN);
  return AsFloats(AsInts(Load(angles)) ^ (Load<Ints>(half_turns) << 31) ^ sign);
}

// y, but with the C library's results for the angles beyond that, and for NaN.
template <bool kIsCosine>
[[gnu::noinline]] Floats MendHugeAngles(Floats y, Floats x) {
  float angles[kLanes];
  float results[kLanes];
  Store(angles, x);
  Store(results, y);
  for (int i = 0; i < kLanes; ++i) {
    if (__builtin_fabsf(angles[i]) <= kLargestQuickAngle) continue;
    results[i] = kIsCosine ? __builtin_cosf(angles[i]) : __builtin_sinf(angles[i]);
  }
  return Load(results);
}

// The fit is within 0.19 eps.
template <bool kIsCosine, int kCount>
PADLESS_INLINE Bundle<kCount> Wave(const Bundle<kCount>& x) {
  const Bundle<kCount> r = x.template Each<FoldAngle<kIsCosine>>();
  const Bundle<kCount> z = r * r;
  Bundle<kCount> y = Fma(
      r * z,
      Polynomial(z, -0.16666667F, 8.333331e-3F, -1.9840861e-4F, 2.7525043e-6F, -2.3882782e-8F), r);
  constexpr float kSquareAtPeak = 2.466635F;  // Beyond it, the sine rounds to 1. So cos(0) is 1.
  y = IfLess(kSquareAtPeak, z, Bundle<kCount>(1.0F).template Each<CopySign>(r), y);
  Floats sizes = Splat(0.0F);
  for (const Floats angles : x.at) sizes += Abs(angles);
  if (!Any(IsNan(sizes)) && !Any(Splat(kLargestQuickAngle) < sizes)) return y;
  return y.template Each<MendHugeAngles<kIsCosine>>(x);
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE::curves

#endif  // PADLESS_KERNELS_ELEMENTWISE_WAVES_H_
