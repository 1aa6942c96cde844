// Large windows over few channels. The lanes take neighbouring taps of a row, and are combined once
// at the end. The loops are plain, for the compiler to vectorize.
#ifndef PADLESS_KERNELS_POOL_LONG_ROWS_H_
#define PADLESS_KERNELS_POOL_LONG_ROWS_H_

#include <type_traits>

#include "kernels/pixel_cursor.h"
#include "kernels/pool/byte_reducers.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

template <class T>
struct RowMaximum {
  using Element = T;
  using Total = T;
  static constexpr Total kStart =
      static_cast<T>(std::is_same_v<T, float> ? -kInfinity : (std::is_signed_v<T> ? -128 : 0));

  PADLESS_INLINE static Total Combine(Total best, Total x) {
    if constexpr (std::is_same_v<T, float>) best = __builtin_isnan(x) ? x : best;
    return x > best ? x : best;
  }
  PADLESS_INLINE static T Finish(Total best, const PoolArgs& /*args*/) { return best; }
};

// A double holds any sum of floats closely enough, and without overflow.
template <class T>
struct RowAverage {
  using Element = T;
  using Total = std::conditional_t<std::is_same_v<T, float>, double, int32_t>;
  static constexpr Total kStart = 0;

  PADLESS_INLINE static Total Combine(Total sum, Total x) { return sum + x; }
  PADLESS_INLINE static T Finish(Total sum, const PoolArgs& args) {
    if constexpr (std::is_same_v<T, float>) {
      return static_cast<float>(sum / static_cast<double>(args.divisor));
    } else {
      constexpr int32_t kLeast = std::is_signed_v<T> ? -128 : 0;
      int32_t means[kLanes];
      Store(means, Divider(args)(Splat(sum + args.sum_bias)));
      return static_cast<T>(
          means[0] < kLeast ? kLeast : (means[0] > kLeast + 255 ? kLeast + 255 : means[0]));
    }
  }
};

// A row's taps go round this many sets of totals, whatever their strides.
inline constexpr int64_t kTapsAtOnce = 64;

template <class R>
PADLESS_INLINE void AddTaps(typename R::Total* __restrict totals, const char* from, int64_t taps,
                            int64_t step, int64_t channels) {
  using Element = typename R::Element;
  if (step == channels * int64_t{sizeof(Element)}) {
    channels *= taps;
    taps = 1;
  }
  for (int64_t tap = 0; tap < taps; ++tap, totals += channels) {
    const auto* const values = reinterpret_cast<const Element*>(from + tap * step);
    for (int64_t i = 0; i < channels; ++i) totals[i] = R::Combine(totals[i], values[i]);
  }
}

template <class R>
void ReduceAlongRows(const PoolArgs& args) {
  const int64_t channels = args.channels;
  PADLESS_CHECK(channels <= kMaxFewChannels);
  PixelCursor cursor(args.pixels);
  for (int64_t left = cursor.total(); left > 0; --left) {
    Offsets pixel;
    cursor.NextInLine(pixel, 1);
    alignas(Floats) typename R::Total totals[kTapsAtOnce * kMaxFewChannels];
    for (int64_t i = 0; i < kTapsAtOnce * channels; ++i) totals[i] = R::kStart;
    for (const Patch* patch = args.patches; patch != args.patches + args.patch_count; ++patch) {
      const int64_t step = patch->column_step.input;
      for (int64_t row = 0; row < patch->rows; ++row) {
        const int64_t line = pixel.input + patch->first.input + row * patch->row_step.input;
        for (int64_t tap = 0; tap < patch->columns; tap += kTapsAtOnce) {
          const int64_t taps = patch->columns - tap;
          AddTaps<R>(totals, args.buffers.input + (line + tap * step),
                     taps < kTapsAtOnce ? taps : kTapsAtOnce, step, channels);
        }
      }
    }
    for (int64_t half = kTapsAtOnce / 2 * channels; half >= channels; half /= 2) {
      for (int64_t i = 0; i < half; ++i) totals[i] = R::Combine(totals[i], totals[half + i]);
    }
    auto* const output = reinterpret_cast<typename R::Element*>(args.buffers.output + pixel.output);
    for (int64_t i = 0; i < channels; ++i) output[i] = R::Finish(totals[i], args);
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_POOL_LONG_ROWS_H_
