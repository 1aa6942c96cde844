// Winograd's input and output transforms along one axis, a vector of channels at a time.
//
// The points a and -a share their work: one's result is the sum of an even and an odd part, and the
// other's their difference.
#ifndef PADLESS_KERNELS_WINOGRAD_TRANSFORMS_H_
#define PADLESS_KERNELS_WINOGRAD_TRANSFORMS_H_

#include "kernels/simd.h"
#include "kernels/winograd/points.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

template <int kPoints>
struct Matrices {
  static constexpr int kPairs = (kPoints - 1) / 2;

  constexpr Matrices() : all(Vanishing(kPoints, 0, 0)) {
    for (int pair = 0; pair < kPairs; ++pair) {
      others[pair] = Vanishing(kPoints, FirstPair(kPoints) + 2 * pair, 2);
      powers[pair] = PowersOf(PointAt(kPoints, FirstPair(kPoints) + 2 * pair));
    }
  }

  Coefficients all;                  // Vanishes at every finite point.
  Coefficients others[kPairs] = {};  // At all but one pair.
  Coefficients powers[kPairs] = {};
};

template <int kPoints>
inline constexpr Matrices<kPoints> kMatrices;

// The factor is known at compile time, so the tests cost nothing.
PADLESS_INLINE Floats AddTimes(Floats sum, double factor, Floats x) {
  if (factor == 1) return sum + x;
  if (factor == -1) return sum - x;
  return Fma(Splat(static_cast<float>(factor)), x, sum);
}

// The sum of x[k + shift] times coefficient k, for a polynomial that leads with 1 and has only
// every second power.
template <int kDegree, int kPoints>
PADLESS_INLINE Floats Weigh(const Coefficients& polynomial, const Floats (&x)[kPoints], int shift) {
  Floats sum = x[kDegree + shift];
  PADLESS_UNROLL
  for (int k = kDegree - 2; k >= 0; k -= 2) {
    if (k + shift >= 0) sum = AddTimes(sum, polynomial.of[k], x[k + shift]);
  }
  return sum;
}

// Stores a vector for each point, `step` bytes apart.
template <int kPoints>
PADLESS_INLINE void TransformInputVector(const Floats (&x)[kPoints], char* to, int64_t step) {
  constexpr const Matrices<kPoints>& kOf = kMatrices<kPoints>;
  const auto put = [&](Floats value) __attribute__((always_inline)) {
    Store(to, value);
    Pin(to += step);
  };
  if constexpr (FirstPair(kPoints) > 0) put(Weigh<kPoints - 1>(kOf.all, x, -1));
  PADLESS_UNROLL
  for (int pair = 0; pair < kOf.kPairs; ++pair) {
    const Floats low = Weigh<kPoints - 3>(kOf.others[pair], x, 0);
    const Floats high = Weigh<kPoints - 3>(kOf.others[pair], x, 1);
    put(AddTimes(high, kOf.powers[pair].of[1], low));
    put(AddTimes(high, -kOf.powers[pair].of[1], low));
  }
  put(Weigh<kPoints - 1>(kOf.all, x, 0));
}

// Stores `outputs` vectors, `step` bytes apart, and returns their total.
template <int kPoints>
PADLESS_INLINE Floats TransformOutputVector(const Floats (&products)[kPoints], int outputs,
                                            char* to, int64_t step) {
  constexpr const Matrices<kPoints>& kOf = kMatrices<kPoints>;
  Floats parts[2][kOf.kPairs];  // For even and for odd powers.
  PADLESS_UNROLL
  for (int pair = 0; pair < kOf.kPairs; ++pair) {
    const Floats* const both = products + (FirstPair(kPoints) + 2 * pair);
    parts[0][pair] = both[0] + both[1];
    parts[1][pair] = both[0] - both[1];
  }
  Floats total = Splat(0.0F);
  PADLESS_UNROLL
  for (int i = 0; i < kPoints - 1; ++i) {
    Floats sum = parts[i % 2][0] * Splat(static_cast<float>(kOf.powers[0].of[i]));
    if (i == 0 && FirstPair(kPoints) > 0) sum += products[0];
    PADLESS_UNROLL
    for (int pair = 1; pair < kOf.kPairs; ++pair) {
      sum = AddTimes(sum, kOf.powers[pair].of[i], parts[i % 2][pair]);
    }
    const bool is_last = i > 0 && i + 1 == outputs;
    if (is_last) sum += products[kPoints - 1];
    Store(to, sum);
    total = i == 0 ? sum : total + sum;
    if (is_last) break;
    Pin(to += step);
  }
  return total;
}

template <int kPoints, bool kPartial>
PADLESS_INLINE void GatherVector(const char* const (&pixels)[kPoints], int64_t at, int lanes,
                                 char* to, int64_t step) {
  Floats x[kPoints];
  PADLESS_UNROLL
  for (int k = 0; k < kPoints; ++k) x[k] = LoadLanes<kPartial>(pixels[k] + at, lanes);
  TransformInputVector(x, to + at, step);
}

template <int kPoints>
static void Gather(const WinogradGatherArgs& shared_args) {
  const WinogradGatherArgs args = shared_args;  // A copy, which the stores cannot alias.
  const int64_t step = args.lines * args.plane_bytes;
  const int64_t whole_bytes = args.channels / kLanes * kVectorBytes;
  const auto rest = static_cast<int>(args.channels % kLanes);
  for (int64_t tile = 0; tile < args.tiles; ++tile) {
    for (int64_t line = 0; line < args.lines; ++line) {
      const char* const* list = args.pixels + (tile * kPoints * args.lines + line);
      const char* pixels[kPoints];
      PADLESS_UNROLL
      for (int k = 0; k < kPoints; ++k)
        pixels[k] = list[k * args.lines] + args.channel * kFloatBytes;
      char* const to = args.planes + (tile * args.tile_bytes + line * args.plane_bytes);
      for (int64_t at = 0; at < whole_bytes; at += kVectorBytes) {
        if (args.lookahead != 0 && at % kLineBytes == 0) {
          PADLESS_UNROLL
          for (const char* const pixel : pixels) Prefetch(pixel, at + args.lookahead);
        }
        GatherVector<kPoints, false>(pixels, at, kLanes, to, step);
      }
      if (rest > 0) GatherVector<kPoints, true>(pixels, whole_bytes, rest, to, step);
    }
  }
}

// Calls transform(vectors, to, step) for each set of vectors along the axis.
template <int kPoints, class Transform>
PADLESS_INLINE void ForEachLine(const WinogradPassArgs args, int results,
                                const Transform& transform) {
  const int64_t step = args.lines * args.plane_bytes;
  for (int64_t outer = 0; outer < args.outer; ++outer) {
    for (int64_t line = 0; line < step; line += args.plane_bytes) {
      const char* const first = args.planes + (outer * kPoints * step + line);
      char* const to = args.planes + (outer * results * step + line);
      for (int64_t at = 0; at < args.bytes; at += kVectorBytes) {
        Floats x[kPoints];
        const char* from = first + at;
        PADLESS_UNROLL
        for (Floats& vector : x) {
          vector = Load(from);
          Pin(from += step);
        }
        transform(x, to + at, step);
      }
    }
  }
}

template <int kPoints>
[[gnu::flatten]] static void TransformInputs(const WinogradPassArgs& args) {
  ForEachLine<kPoints>(args, kPoints, [](const Floats(&x)[kPoints], char* to, int64_t step) {
    TransformInputVector(x, to, step);
  });
}

template <int kPoints>
[[gnu::flatten]] static bool TransformOutputs(const WinogradPassArgs& args, int outputs) {
  PADLESS_CHECK(outputs >= 2 && outputs < kPoints);
  Floats total = Splat(0.0F);
  ForEachLine<kPoints>(args, outputs, [&](const Floats(&x)[kPoints], char* to, int64_t step) {
    total += TransformOutputVector(x, outputs, to, step);
  });
  return !Any(IsNan(total * Splat(0.0F)));
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_WINOGRAD_TRANSFORMS_H_
