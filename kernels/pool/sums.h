// The reducers that sum floats; reducers.h has the contract. Their rounding error does not grow
// with the window, and they overflow or underflow only where the result itself does.
#ifndef PADLESS_KERNELS_POOL_SUMS_H_
#define PADLESS_KERNELS_POOL_SUMS_H_

#include "kernels/pool/reducers.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// No value passes through more additions in float than this, each of which errs by 2^-24 at most.
inline constexpr int kMaxAdditions = 64;

// For a window of at most so many taps.
struct ShortTotal {
  static constexpr int kGroupTaps = 0;

  PADLESS_INLINE void EndGroup() {}
  PADLESS_INLINE Floats Finish() const { return recent; }

  Floats recent = Splat(0.0F);
};

// For any window. Groups of taps are summed in float, and those sums in double.
struct LongTotal {
  static constexpr int kGroupTaps = kMaxAdditions;
  using Narrow = Lanes<float, kLanes>;
  using Wide = Lanes<double, kLanes>;

  PADLESS_INLINE void EndGroup() {
    earlier += __builtin_convertvector(__builtin_bit_cast(Narrow, recent), Wide);
    recent = Splat(0.0F);
  }
  PADLESS_INLINE Floats Finish() {
    EndGroup();
    return __builtin_bit_cast(Floats, __builtin_convertvector(earlier, Narrow));
  }

  Floats recent = Splat(0.0F);  // Only this needs a register.
  Wide earlier = {};
};

// A norm says what a tap adds to a sum, what becomes of the sum, and below which sum the terms may
// have lost bits to underflow.
struct Mean {
  // The wider a pass, the closer a global pool reads memory in order.
  static constexpr int kMaxVectors = 12;
  static constexpr float kLeastSafeSum = 0;

  PADLESS_INLINE static Floats Add(Floats sum, Floats x) { return sum + x; }
  PADLESS_INLINE static Floats Finish(Floats sum, Floats divisor) { return Divide(sum, divisor); }
};

struct L1Norm {
  static constexpr int kMaxVectors = 4;
  static constexpr float kLeastSafeSum = 0;

  PADLESS_INLINE static Floats Add(Floats sum, Floats x) { return sum + Abs(x); }
  PADLESS_INLINE static Floats Finish(Floats sum, Floats /*divisor*/) { return sum; }
};

struct L2Norm {
  static constexpr int kMaxVectors = 4;
  static constexpr float kLeastSafeSum = 0x1p-80F;

  PADLESS_INLINE static Floats Add(Floats sum, Floats x) { return Fma(x, x, sum); }
  PADLESS_INLINE static Floats Finish(Floats sum, Floats /*divisor*/) { return Sqrt(sum); }
};

// Fails if a sum may have left the range of floats.
template <class Norm, class Total>
struct Sum : Reducer<4> {
  struct State {
    Total sums;
    Ints bits = Splat(0);  // All inputs ORed, which tells zeros from an underflow.
  };
  static constexpr int kMaxVectors = Total::kGroupTaps > 0 ? 4 : Norm::kMaxVectors;
  static constexpr int kGroupTaps = Total::kGroupTaps;
  static constexpr bool kTakesPixelsAtOnce = __is_same(Norm, Mean);
  static constexpr bool kMayUnderflow = Norm::kLeastSafeSum > 0;

  explicit Sum(const PoolArgs& args)
      : Reducer(args), divisor(Splat(static_cast<float>(args.divisor))) {}

  PADLESS_INLINE static State Start(int64_t /*position*/) { return {}; }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    const Floats x = LoadLanes<kPartial>(from, count);
    state.sums.recent = Norm::Add(state.sums.recent, x);
    if constexpr (kMayUnderflow) state.bits |= AsInts(x);
  }
  PADLESS_INLINE static void EndGroup(State& state) { state.sums.EndGroup(); }
  PADLESS_INLINE void Finish(State& state, const Offsets& pixel, int64_t channel, int count) {
    const Floats sum = state.sums.Finish();
    StoreLanes(OutputAt(pixel, channel), Norm::Finish(sum, divisor), count);
    watch += sum;
    if constexpr (kMayUnderflow) {
      const Floats alarm =
          Select(AsFloats(state.bits) == Splat(0.0F), Splat(0.0F), Splat(kInfinity));
      watch += Select(sum < Splat(Norm::kLeastSafeSum), alarm, Splat(0.0F));
    }
  }
  bool Failed() const { return Any(IsNan(watch * Splat(0.0F))); }

  Floats divisor;
  Floats watch = Splat(0.0F);  // Not finite once anything has gone wrong.
};

// Where Sum has left the range, sums again with the inputs scaled by a power of two. Every other
// lane gets the bits of Sum, so it does not matter which outputs are redone together.
template <class Norm, class Total>
struct RescaledSum : Reducer<4> {
  struct State {
    Total sums;
    Floats scale;
  };
  static constexpr int kMaxVectors = 1;
  static constexpr int kGroupTaps = Total::kGroupTaps;

  explicit RescaledSum(const PoolArgs& args) : Reducer(args), survey(args) {}

  // These scales bring the squares of any floats into range, and a tensor's worth of them too.
  PADLESS_INLINE static State Start(typename Sum<Norm, Total>::State& plain) {
    const Floats sum = plain.sums.Finish();
    const Floats up = Select(Abs(sum) < Splat(Norm::kLeastSafeSum), Splat(0x1p90F), Splat(1.0F));
    return {{}, Select(IsNan(sum * Splat(0.0F)), Splat(0x1p-90F), up)};
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    const Floats x = LoadLanes<kPartial>(from, count);
    // Even a product with 1 would flush a denormal in some modes.
    state.sums.recent =
        Norm::Add(state.sums.recent, Select(state.scale == Splat(1.0F), x, x * state.scale));
  }
  PADLESS_INLINE static void EndGroup(State& state) { state.sums.EndGroup(); }
  PADLESS_INLINE void Finish(State& state, const Offsets& pixel, int64_t channel, int count) const {
    const Floats scaled = Norm::Finish(state.sums.Finish(), survey.divisor);
    StoreLanes(OutputAt(pixel, channel), Divide(scaled, state.scale), count);
  }

  Sum<Norm, Total> survey;
};

// Only a survey.
struct LargestMagnitude : Reducer<4> {
  using State = Floats;
  using Reducer::Reducer;

  PADLESS_INLINE static State Start(int64_t /*position*/) { return Splat(0.0F); }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& largest, const char* from, int count, int64_t /*position*/) const {
    largest = Max(largest, Abs(LoadLanes<kPartial>(from, count)));
  }
};

// The Lp norm for any p, as unit * (sum of (|x| / unit)^p)^(1/p). The unit is the window's largest
// magnitude, so that no power exceeds 1.
struct PowerSum : Reducer<4> {
  struct State {
    LongTotal sums;
    Floats unit;
    Floats log_unit;
  };
  static constexpr int kMaxVectors = 1;
  static constexpr int kGroupTaps = LongTotal::kGroupTaps;

  explicit PowerSum(const PoolArgs& args) : Reducer(args), survey(args), p(Splat(args.p)) {}

  PADLESS_INLINE static State Start(Floats largest) {
    // Zero, infinity and NaN need no scaling, and would not survive it.
    const Floats unit = Select(IsNan(Divide(largest, largest)), Splat(1.0F), largest);
    return {{}, unit, Log(unit)};
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    state.sums.recent += Exp(p * (Log(Abs(LoadLanes<kPartial>(from, count))) - state.log_unit));
  }
  PADLESS_INLINE static void EndGroup(State& state) { state.sums.EndGroup(); }
  PADLESS_INLINE void Finish(State& state, const Offsets& pixel, int64_t channel, int count) const {
    // In two factors: for a small p the root alone may overflow where its product does not.
    const Floats half = Exp(Divide(Splat(0.5F) * Log(state.sums.Finish()), p));
    StoreLanes(OutputAt(pixel, channel), state.unit * half * half, count);
  }

  LargestMagnitude survey;
  Floats p;
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_POOL_SUMS_H_
