// The part of simd.h that xsimd provides alike in versions 8.1 to 14. The includer defines Arch.
#ifndef PADLESS_KERNELS_ISA_XSIMD_VECTORS_H_
#define PADLESS_KERNELS_ISA_XSIMD_VECTORS_H_

static_assert(XSIMD_VERSION_MAJOR * 100 + XSIMD_VERSION_MINOR >= 801,
              "padless needs xsimd 8.1 or later");

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

using Floats = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<int32_t, Arch>;
using Shorts = xsimd::batch<int16_t, Arch>;
using Bytes = xsimd::batch<uint8_t, Arch>;

inline constexpr int kLanes = Floats::size;

template <class Vector = Floats>
PADLESS_INLINE Vector Load(const void* from) {
  return Vector::load_unaligned(static_cast<const typename Vector::value_type*>(from));
}
template <class T, class A>
PADLESS_INLINE void Store(void* to, xsimd::batch<T, A> x) {
  x.store_unaligned(static_cast<T*>(to));
}
template <class T>
PADLESS_INLINE xsimd::batch<T, Arch> Splat(T value) {
  return xsimd::batch<T, Arch>(value);
}

using Mask = xsimd::batch_bool<float, Arch>;
PADLESS_INLINE Floats Select(Mask mask, Floats yes, Floats no) {
  return xsimd::select(mask, yes, no);
}
PADLESS_INLINE Mask IsNan(Floats x) { return xsimd::isnan(x); }
PADLESS_INLINE bool Any(Mask mask) { return xsimd::any(mask); }

PADLESS_INLINE Floats ToFloats(Ints x) { return xsimd::to_float(x); }
PADLESS_INLINE Ints Truncate(Floats x) { return xsimd::to_int(x); }
PADLESS_INLINE Ints Max(Ints a, Ints b) { return xsimd::max(a, b); }
PADLESS_INLINE Bytes Min(Bytes a, Bytes b) { return xsimd::min(a, b); }
PADLESS_INLINE Shorts AddSaturating(Shorts a, Shorts b) { return xsimd::sadd(a, b); }
PADLESS_INLINE Floats Abs(Floats x) { return xsimd::abs(x); }
// On NEON xsimd only refines an estimate, which is not exact and turns infinity into NaN.
#if defined(__aarch64__)
PADLESS_INLINE Floats Divide(Floats a, Floats b) { return vdivq_f32(a, b); }
PADLESS_INLINE Floats Sqrt(Floats x) { return vsqrtq_f32(x); }
#else
PADLESS_INLINE Floats Divide(Floats a, Floats b) { return a / b; }
PADLESS_INLINE Floats Sqrt(Floats x) { return xsimd::sqrt(x); }
#endif
PADLESS_INLINE Floats Exp(Floats x) { return xsimd::exp(x); }
PADLESS_INLINE Floats Log(Floats x) { return xsimd::log(x); }

PADLESS_INLINE float SumLanes(Floats x) {
#if XSIMD_VERSION_MAJOR < 9
  return xsimd::hadd(x);
#else
  return xsimd::reduce_add(x);
#endif
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ISA_XSIMD_VECTORS_H_
