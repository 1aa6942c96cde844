// The kernels of the screen that float tiles pass before they are transformed.
#ifndef PADLESS_KERNELS_WINOGRAD_POWERS_H_
#define PADLESS_KERNELS_WINOGRAD_POWERS_H_

#include "kernels/reduce/join_lanes.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// As integers, the bits of magnitudes have the same order, and those of a NaN are the largest.
struct LargestMagnitude {
  PADLESS_INLINE static Floats Join(Floats a, Floats b) {
    return AsFloats(Max(AsInts(a), AsInts(b)));
  }
};

static void MeasurePowers(const WinogradPowerArgs& shared_args) {
  const WinogradPowerArgs args = shared_args;  // A copy, which the stores cannot alias.
  const int64_t begin = args.channel * kFloatBytes;
  const int64_t end = begin + args.channels / kLanes * kVectorBytes;
  const auto rest = static_cast<int>(args.channels % kLanes);
  const Floats zero = Splat(0.0F);
  for (int64_t first = 0; first < args.count; first += kLanes) {
    const char* pixels[kLanes];
    for (int i = 0; i < kLanes; ++i) {
      const int64_t column = args.line != kNoInput ? args.columns[first + i] : kNoInput;
      pixels[i] = column != kNoInput ? args.input + (args.line + column) : args.border;
    }
    Floats parts[kLanes];
    PADLESS_UNROLL
    for (int i = 0; i < kLanes; ++i) parts[i] = zero;
    const auto add = [&]<bool kPartial>(int64_t at) __attribute__((always_inline)) {
      PADLESS_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        parts[i] = LargestMagnitude::Join(parts[i], Abs(LoadLanes<kPartial>(pixels[i] + at, rest)));
      }
    };
    for (int64_t at = begin; at < end; at += kVectorBytes) add.template operator()<false>(at);
    if (rest > 0) add.template operator()<true>(end);
    const Floats largest = JoinLanes<LargestMagnitude, kLanes>(parts);
    Store(args.powers + first,
          Select(largest == zero, zero, Max(Splat(kLeastPower), largest * largest)));
  }
}

// A NaN may get lost in a peak, but it stays in the mean.
static void SummarizePowers(const WinogradSummaryArgs& shared_args) {
  const WinogradSummaryArgs args = shared_args;  // A copy, which the stores cannot alias.
  for (int64_t first = 0; first < args.count; first += kLanes) {
    Floats mean = Splat(0.0F);
    for (int64_t place = 0; place < args.place_count; ++place) {
      mean = Fma(Splat(args.weights[place]), Load(args.places[place].mean + first), mean);
    }
    Floats least_peak = Splat(kInfinity);
    for (const Interval* window = args.windows; window != args.windows + args.window_count;
         ++window) {
      if (window->begin == window->end) continue;
      Floats peak = Load(args.places[window->begin].peak + first);
      for (int64_t place = window->begin + 1; place < window->end; ++place) {
        peak = Max(peak, Load(args.places[place].peak + first));
      }
      least_peak = Min(least_peak, peak);
    }
    Store(args.mean + first, mean);
    Store(args.peak + first, least_peak);
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_WINOGRAD_POWERS_H_
