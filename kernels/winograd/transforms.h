// Winograd's input and output transforms along one axis, a vector of channels at a time.
//
// The points a and -a share their work: one's result is the sum of an even and an odd part, and the
// other's their difference.
#ifndef PADLESS_KERNELS_WINOGRAD_TRANSFORMS_H_
#define PADLESS_KERNELS_WINOGRAD_TRANSFORMS_H_

#include <type_traits>

#include "kernels/simd.h"
#include "kernels/winograd/points.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Floats are transformed as they are. Bytes are Shorts on the way in, and Ints on the way out.
template <class Vector>
inline constexpr bool kIsWhole = !__is_same(Vector, Floats);

template <int kCount, bool kWhole>
struct Matrices {
  static constexpr Points kPoints = {kCount, kWhole};
  static constexpr int kPairs = (kCount - 1) / 2;

  constexpr Matrices() : all(Vanishing(kPoints, 0, 0)) {
    for (int pair = 0; pair < kPairs; ++pair) {
      others[pair] = Vanishing(kPoints, FirstPair(kCount) + 2 * pair, 2);
      powers[pair] = PowersOf(PointAt(kPoints, FirstPair(kCount) + 2 * pair));
    }
  }

  Coefficients all;                  // Vanishes at every finite point.
  Coefficients others[kPairs] = {};  // At all but one pair.
  Coefficients powers[kPairs] = {};
};

template <int kCount, bool kWhole>
inline constexpr Matrices<kCount, kWhole> kMatrices;

PADLESS_INLINE Floats Times(double factor, Floats x) {
  return x * Splat(static_cast<float>(factor));
}

// On the compiler's own vectors, so that it shifts where it can.
template <class Vector>
PADLESS_INLINE Vector Times(double factor, Vector x) {
  using Lane = std::conditional_t<__is_same(Vector, Shorts), int16_t, int32_t>;
  const auto lanes = __builtin_bit_cast(Lanes<Lane, sizeof(x) / sizeof(Lane)>, x);
  return __builtin_bit_cast(Vector, lanes * static_cast<Lane>(factor));
}

// The factor is known at compile time, so the tests cost nothing.
template <class Vector>
PADLESS_INLINE Vector AddTimes(Vector sum, double factor, Vector x) {
  if (factor == 1) return sum + x;
  if (factor == -1) return sum - x;
  if constexpr (kIsWhole<Vector>) {
    return factor < 0 ? sum - Times(-factor, x) : sum + Times(factor, x);
  } else {
    return Fma(Splat(static_cast<float>(factor)), x, sum);
  }
}

// The sum of x[k + shift] times coefficient k, for a polynomial that leads with 1 and has only
// every second power.
template <int kDegree, int kPoints, class Vector>
PADLESS_INLINE Vector Weigh(const Coefficients& polynomial, const Vector (&x)[kPoints], int shift) {
  Vector sum = x[kDegree + shift];
  PADLESS_UNROLL
  for (int k = kDegree - 2; k >= 0; k -= 2) {
    if (k + shift >= 0) sum = AddTimes(sum, polynomial.of[k], x[k + shift]);
  }
  return sum;
}

// Stores a vector for each point, `step` bytes apart.
template <int kPoints, class Vector>
PADLESS_INLINE void TransformInputVector(const Vector (&x)[kPoints], char* to, int64_t step) {
  constexpr const auto& kOf = kMatrices<kPoints, kIsWhole<Vector>>;
  const auto put = [&](Vector value) __attribute__((always_inline)) {
    Store(to, value);
    Pin(to += step);
  };
  if constexpr (FirstPair(kPoints) > 0) put(Weigh<kPoints - 1>(kOf.all, x, -1));
  PADLESS_UNROLL
  for (int pair = 0; pair < kOf.kPairs; ++pair) {
    const Vector low = Weigh<kPoints - 3>(kOf.others[pair], x, 0);
    const Vector high = Weigh<kPoints - 3>(kOf.others[pair], x, 1);
    put(AddTimes(high, kOf.powers[pair].of[1], low));
    put(AddTimes(high, -kOf.powers[pair].of[1], low));
  }
  put(Weigh<kPoints - 1>(kOf.all, x, 0));
}

// Stores `outputs` vectors, `step` bytes apart.
template <int kPoints, class Vector>
PADLESS_INLINE void TransformOutputVector(const Vector (&products)[kPoints], int outputs, char* to,
                                          int64_t step) {
  constexpr const auto& kOf = kMatrices<kPoints, kIsWhole<Vector>>;
  Vector parts[2][kOf.kPairs];  // For even and for odd powers.
  PADLESS_UNROLL
  for (int pair = 0; pair < kOf.kPairs; ++pair) {
    const Vector* const both = products + (FirstPair(kPoints) + 2 * pair);
    parts[0][pair] = both[0] + both[1];
    parts[1][pair] = both[0] - both[1];
  }
  PADLESS_UNROLL
  for (int i = 0; i < kPoints - 1; ++i) {
    Vector sum = Times(kOf.powers[0].of[i], parts[i % 2][0]);
    if (i == 0 && FirstPair(kPoints) > 0) sum += products[0];
    PADLESS_UNROLL
    for (int pair = 1; pair < kOf.kPairs; ++pair) {
      sum = AddTimes(sum, kOf.powers[pair].of[i], parts[i % 2][pair]);
    }
    const bool is_last = i > 0 && i + 1 == outputs;
    if (is_last) sum = AddTimes(sum, LateScale(kOf.kPoints), products[kPoints - 1]);
    Store(to, sum);
    if (is_last) break;
    Pin(to += step);
  }
}

// A Reader, made from the arguments, turns a pixel's channels into what the transforms take:
//   Vector                        that type
//   kElementBytes, kChannels      the size of an input, and how many make a Vector
//   Read<kPartial>(from, count)   all of those, or the first `count`
template <bool kPartial, int kPoints, class Reader>
PADLESS_INLINE void GatherVector(const Reader& reader, const char* const (&pixels)[kPoints],
                                 int64_t at, int count, char* to, int64_t step) {
  typename Reader::Vector x[kPoints];
  PADLESS_UNROLL
  for (int k = 0; k < kPoints; ++k) x[k] = reader.template Read<kPartial>(pixels[k] + at, count);
  TransformInputVector(x, to + at * (kVectorBytes / (Reader::kChannels * Reader::kElementBytes)),
                       step);
}

template <int kPoints, class Reader>
static void Gather(const WinogradGatherArgs& shared_args) {
  constexpr int64_t kReadBytes = Reader::kChannels * Reader::kElementBytes;
  const WinogradGatherArgs args = shared_args;  // A copy, which the stores cannot alias.
  const Reader reader(args);
  const int64_t step = args.lines * args.plane_bytes;
  const int64_t whole_bytes = args.channels / Reader::kChannels * kReadBytes;
  const auto rest = static_cast<int>(args.channels % Reader::kChannels);
  for (int64_t tile = 0; tile < args.tiles; ++tile) {
    for (int64_t line = 0; line < args.lines; ++line) {
      const char* const* list = args.pixels + (tile * kPoints * args.lines + line);
      const char* pixels[kPoints];
      PADLESS_UNROLL
      for (int k = 0; k < kPoints; ++k)
        pixels[k] = list[k * args.lines] + args.channel * Reader::kElementBytes;
      char* const to = args.planes + (tile * args.tile_bytes + line * args.plane_bytes);
      for (int64_t at = 0; at < whole_bytes; at += kReadBytes) {
        GatherVector<false>(reader, pixels, at, Reader::kChannels, to, step);
      }
      if (rest > 0) GatherVector<true>(reader, pixels, whole_bytes, rest, to, step);
    }
  }
}

// Calls transform(vectors, to, step) for each set of vectors along the axis.
template <int kPoints, class Vector, class Transform>
PADLESS_INLINE void ForEachLine(const WinogradPassArgs args, int results,
                                const Transform& transform) {
  const int64_t step = args.lines * args.plane_bytes;
  for (int64_t outer = 0; outer < args.outer; ++outer) {
    for (int64_t line = 0; line < step; line += args.plane_bytes) {
      const char* const first = args.planes + (outer * kPoints * step + line);
      char* const to = args.planes + (outer * results * step + line);
      for (int64_t at = 0; at < args.bytes; at += kVectorBytes) {
        Vector x[kPoints];
        const char* from = first + at;
        PADLESS_UNROLL
        for (Vector& vector : x) {
          vector = Load<Vector>(from);
          Pin(from += step);
        }
        transform(x, to + at, step);
      }
    }
  }
}

template <int kPoints, class Vector>
[[gnu::flatten]] static void TransformInputs(const WinogradPassArgs& args) {
  ForEachLine<kPoints, Vector>(
      args, kPoints,
      [](const Vector(&x)[kPoints], char* to, int64_t step) { TransformInputVector(x, to, step); });
}

template <int kPoints, class Vector>
[[gnu::flatten]] static void TransformOutputs(const WinogradPassArgs& args, int outputs) {
  PADLESS_CHECK(outputs >= 2 && outputs < kPoints);
  ForEachLine<kPoints, Vector>(args, outputs,
                               [&](const Vector(&x)[kPoints], char* to, int64_t step) {
                                 TransformOutputVector(x, outputs, to, step);
                               });
}

template <int kPoints, class Reader, class Sums>
constexpr WinogradKernel TransformsOf() {
  return {kPoints, Gather<kPoints, Reader>, TransformInputs<kPoints, typename Reader::Vector>,
          TransformOutputs<kPoints, Sums>};
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_WINOGRAD_TRANSFORMS_H_
