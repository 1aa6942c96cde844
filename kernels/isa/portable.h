// All of simd.h for any little-endian CPU, on the compiler's generic vectors: xsimd 8.1 has no
// architecture for a CPU that it does not know.
#ifndef PADLESS_KERNELS_ISA_PORTABLE_H_
#define PADLESS_KERNELS_ISA_PORTABLE_H_

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

template <class T>
using Vector128 = Lanes<T, 16 / sizeof(T)>;
using Floats = Vector128<float>;
using Ints = Vector128<int32_t>;
using Shorts = Vector128<int16_t>;
using Bytes = Vector128<uint8_t>;
using Mask = Ints;

inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 15;

// The vector whose lane i is lane(i).
template <class Vector, class Lane>
PADLESS_INLINE Vector Generate(const Lane& lane) {
  Vector x = {};
  for (int i = 0; i < static_cast<int>(sizeof(x) / sizeof(x[0])); ++i) {
    auto element = x[i];
    x[i] = static_cast<decltype(element)>(lane(i));
  }
  return x;
}

template <class Vector = Floats>
PADLESS_INLINE Vector Load(const void* from) {
  Vector x;
  __builtin_memcpy(&x, from, sizeof(x));
  return x;
}
template <class Vector>
PADLESS_INLINE void Store(void* to, Vector x) {
  __builtin_memcpy(to, &x, sizeof(x));
}
template <class T>
PADLESS_INLINE Vector128<T> Splat(T value) {
  return Generate<Vector128<T>>([=](int) { return value; });
}

PADLESS_INLINE Floats Select(Mask mask, Floats yes, Floats no) { return mask ? yes : no; }
PADLESS_INLINE Mask IsNan(Floats x) { return x != x; }  // NOLINT(misc-redundant-expression)
PADLESS_INLINE bool Any(Mask mask) { return (mask[0] | mask[1] | mask[2] | mask[3]) != 0; }
PADLESS_INLINE uint32_t ZeroLanes(Ints x) {
  const Ints bits = (x == 0) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
}
PADLESS_INLINE Floats Fma(Floats a, Floats b, Floats c) { return a * b + c; }
template <class Vector>
PADLESS_INLINE Vector Max(Vector a, Vector b) {
  return a > b ? a : b;
}
PADLESS_INLINE Floats Divide(Floats a, Floats b) { return a / b; }
template <class Vector>
PADLESS_INLINE Vector Min(Vector a, Vector b) {
  return a < b ? a : b;
}
PADLESS_INLINE Floats MarkNans(Floats marks, Floats x) { return Select(IsNan(x), x, marks); }
PADLESS_INLINE Floats ToFloats(Ints x) { return __builtin_convertvector(x, Floats); }
PADLESS_INLINE Ints Truncate(Floats x) { return __builtin_convertvector(x, Ints); }
PADLESS_INLINE float SumLanes(Floats x) { return (x[0] + x[1]) + (x[2] + x[3]); }

#define PADLESS_BY_LANE(Name, function)                             \
  PADLESS_INLINE Floats Name(Floats x) {                            \
    return Generate<Floats>([=](int i) { return function(x[i]); }); \
  }
PADLESS_BY_LANE(Abs, __builtin_fabsf)
PADLESS_BY_LANE(Sqrt, __builtin_sqrtf)
PADLESS_BY_LANE(Exp, __builtin_expf)
PADLESS_BY_LANE(Log, __builtin_logf)
PADLESS_BY_LANE(Round, __builtin_nearbyintf)
#undef PADLESS_BY_LANE

PADLESS_INLINE Ints RoundToInts(Floats x) { return Truncate(Round(x)); }

[[gnu::noinline]] inline Ints ScaleFixedPoint(Ints x, Ints multiplier, Ints shift) {
  return Generate<Ints>([=](int i) {
    const int64_t high = (int64_t{x[i]} * multiplier[i] + (1 << 30)) >> 31;
    const int64_t size = ((high < 0 ? -high : high) + (int64_t{1} << shift[i] >> 1)) >> shift[i];
    return static_cast<int32_t>(high < 0 ? -size : size);
  });
}

template <bool kHigh, class Vector>
PADLESS_INLINE Vector Zip(Vector a, Vector b) {
  constexpr int kFirst = kHigh ? 8 / sizeof(a[0]) : 0;
  return Generate<Vector>([=](int i) { return (i % 2 == 0 ? a : b)[kFirst + i / 2]; });
}

PADLESS_INLINE Ints WidenBytes(const void* from) {
  return Generate<Ints>([=](int i) { return static_cast<const uint8_t*>(from)[i]; });
}
PADLESS_INLINE void StoreLowBytes(void* to, Ints x) {
  for (int i = 0; i < kLanes; ++i) static_cast<uint8_t*>(to)[i] = static_cast<uint8_t>(x[i]);
}

// The lanes of both vectors, clamped to a range of a narrower type.
template <class Narrow, class Wide>
PADLESS_INLINE Narrow Saturate(Wide a, Wide b, Wide least, Wide most) {
  constexpr int kHalf = sizeof(a) / sizeof(a[0]);
  a = Min(most, Max(least, a));
  b = Min(most, Max(least, b));
  return Generate<Narrow>([=](int i) { return i < kHalf ? a[i] : b[i - kHalf]; });
}
PADLESS_INLINE Shorts SaturateToShorts(Ints a, Ints b) {
  return Saturate<Shorts>(a, b, Splat(INT16_MIN), Splat(INT16_MAX));
}
template <Order>
PADLESS_INLINE Bytes SaturateToBytes(Shorts a, Shorts b) {
  return Saturate<Bytes>(a, b, Shorts{}, Splat(int16_t{UINT8_MAX}));
}
PADLESS_INLINE Shorts AddSaturating(Shorts a, Shorts b) {
  const Shorts zero = {};
  return Min(INT16_MAX - Max(b, zero), Max(INT16_MIN - Min(b, zero), a)) + b;
}

template <class Byte>
PADLESS_INLINE Shorts WidenToShorts(const void* from, Byte /*tag*/) {
  Byte bytes __attribute__((vector_size(2 * kLanes)));
  __builtin_memcpy(&bytes, from, sizeof(bytes));
  return __builtin_convertvector(bytes, Shorts);
}
inline constexpr bool kPairsInterleave = true;
template <int kHalf>
PADLESS_INLINE Shorts PairUp(Shorts a, Shorts b) {
  return Zip<kHalf == 1>(a, b);
}
PADLESS_INLINE Ints AddPairProducts(Shorts x, Shorts w, Ints sum) {
  const auto a = __builtin_bit_cast(Ints, x);
  const auto b = __builtin_bit_cast(Ints, w);
  return sum + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
}

struct ByteDot {
  using Sum = Ints;
  using Words = Ints;
  static constexpr bool kSignedInputs = false;
  static constexpr int kDepth = 2;

  PADLESS_INLINE static Sum MultiplyAdd(Ints x, Ints w, Sum sum) {
    return AddPairProducts(__builtin_bit_cast(Shorts, x), __builtin_bit_cast(Shorts, w), sum);
  }
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#include "kernels/isa/four_lanes.h"

#endif  // PADLESS_KERNELS_ISA_PORTABLE_H_
