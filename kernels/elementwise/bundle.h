// A few vectors that go through a formula side by side.
//
// A curve is one long chain of steps, each waiting for the last. A CPU looks ahead too little to
// overlap enough such chains by itself, so the code interleaves them.
#ifndef PADLESS_KERNELS_ELEMENTWISE_BUNDLE_H_
#define PADLESS_KERNELS_ELEMENTWISE_BUNDLE_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// More vectors would not fit in 16 registers.
inline constexpr int kBundled = 4;

// Returns the bundle whose vector i is the expression.
#define PADLESS_RETURN_EACH(expression)                         \
  Bundle result;                                                \
  PADLESS_UNROLL                                                \
  for (int i = 0; i < kCount; ++i) result.at[i] = (expression); \
  return result

// The operations are those of simd.h. They are friends so that a float can stand for a bundle.
template <int kCount>
struct Bundle {
  Bundle() = default;
  PADLESS_INLINE Bundle(float value) {  // NOLINT(google-explicit-constructor)
    PADLESS_UNROLL
    for (Floats& vector : at) vector = Splat(value);
  }

  // Applies a function of single vectors.
  template <auto kFunction, class... Others>
  PADLESS_INLINE Bundle Each(const Others&... others) const {
    PADLESS_RETURN_EACH(kFunction(at[i], others.at[i]...));
  }

  PADLESS_INLINE static Bundle Of(Floats vector) { PADLESS_RETURN_EACH(vector); }
  PADLESS_INLINE static Bundle From(const char* from) {
    PADLESS_RETURN_EACH(Load(from + i * kVectorBytes));
  }

  using In = const Bundle&;
  PADLESS_INLINE friend Bundle operator-(In a) { PADLESS_RETURN_EACH(-a.at[i]); }
  PADLESS_INLINE friend Bundle operator+(In a, In b) { PADLESS_RETURN_EACH(a.at[i] + b.at[i]); }
  PADLESS_INLINE friend Bundle operator-(In a, In b) { PADLESS_RETURN_EACH(a.at[i] - b.at[i]); }
  PADLESS_INLINE friend Bundle operator*(In a, In b) { PADLESS_RETURN_EACH(a.at[i] * b.at[i]); }
  PADLESS_INLINE friend Bundle operator/(In a, In b) {
    PADLESS_RETURN_EACH(Divide(a.at[i], b.at[i]));
  }
  PADLESS_INLINE friend Bundle Abs(In a) { PADLESS_RETURN_EACH(Abs(a.at[i])); }
  PADLESS_INLINE friend Bundle Sqrt(In a) { PADLESS_RETURN_EACH(Sqrt(a.at[i])); }
  PADLESS_INLINE friend Bundle Min(In a, In b) { PADLESS_RETURN_EACH(Min(a.at[i], b.at[i])); }
  PADLESS_INLINE friend Bundle Max(In a, In b) { PADLESS_RETURN_EACH(Max(a.at[i], b.at[i])); }
  PADLESS_INLINE friend Bundle Fma(In a, In b, In c) {
    PADLESS_RETURN_EACH(Fma(a.at[i], b.at[i], c.at[i]));
  }
  PADLESS_INLINE friend Bundle IfLess(In a, In b, In yes, In no) {
    PADLESS_RETURN_EACH(Select(a.at[i] < b.at[i], yes.at[i], no.at[i]));
  }
  PADLESS_INLINE friend Bundle IfEqual(In a, In b, In yes, In no) {
    PADLESS_RETURN_EACH(Select(a.at[i] == b.at[i], yes.at[i], no.at[i]));
  }
  PADLESS_INLINE friend Bundle IfNan(In a, In yes, In no) {
    PADLESS_RETURN_EACH(Select(IsNan(a.at[i]), yes.at[i], no.at[i]));
  }

  Floats at[kCount];
};

#undef PADLESS_RETURN_EACH

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ELEMENTWISE_BUNDLE_H_
