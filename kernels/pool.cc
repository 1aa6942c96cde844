// Pooling: one loop over a pane's patches, and a reducer for each Reduction. A reducer R has:
//   State                              what it keeps for one vector of channels
//   kChannels, kElementBytes           that vector's size
//   kMaxVectors                        how many states fit in the registers
//   Start(position)                    the position is the first tap's, or -1 without taps
//   Add<kPartial>(state, from, count, position)
//   EndRow(state)
//   Finish(state, pixel, channel, count)
//   kMayFail, TakeFailure()            whether what it has finished since the last call may be
//   wrong
#include "kernels/pixels.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

template <int kBytes>
struct Reducer {
  static constexpr int kChannels = kLanes;
  static constexpr int64_t kElementBytes = kBytes;

  static constexpr bool kMayFail = false;

  explicit Reducer(const PoolArgs& args) : output(args.buffers.output) {}

  template <class State>
  PADLESS_INLINE void EndRow(State& /*state*/) const {}
  PADLESS_INLINE char* OutputAt(const Offsets& pixel, int64_t channel) const {
    return output + pixel.output + channel * kBytes;
  }

  char* output;
};

// x86's maximum drops a NaN in one operand, so NaNs are tracked beside it.
struct Maximum : Reducer<4> {
  struct State {
    Floats best;
    Floats nan;
  };
  static constexpr int kMaxVectors = 3;
  using Reducer::Reducer;

  PADLESS_INLINE static State Start(int64_t /*position*/) {
    return {Splat(-kInfinity), Splat(0.0F)};
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    const Floats x = LoadLanes<kPartial>(from, count);
    state = {Max(state.best, x), MarkNans(state.nan, x)};
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel, int count) const {
    StoreLanes(OutputAt(pixel, channel), AsFloats(AsInts(state.best) | AsInts(state.nan)), count);
  }
};

// Maximum for two vectors, with one cheaper watch for NaN: their sum, which infinities of both
// signs can spoil too. Then Maximum does them again.
struct PairMaximum : Reducer<4> {
  struct State {
    Floats first;
    Floats second;
    Floats sum;
  };
  static constexpr int kChannels = 2 * kLanes;
  static constexpr int kMaxVectors = 4;
  static constexpr bool kMayFail = true;
  using Reducer::Reducer;

  PADLESS_INLINE static State Start(int64_t /*position*/) {
    return {Splat(-kInfinity), Splat(-kInfinity), Splat(0.0F)};
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int /*count*/,
                          int64_t /*position*/) const {
    const Floats x = InRegister(Load(from));
    const Floats y = InRegister(Load(from + kVectorBytes));
    state = {Max(state.first, x), Max(state.second, y), state.sum + (x + y)};
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel, int /*count*/) {
    Store(OutputAt(pixel, channel), state.first);
    Store(OutputAt(pixel, channel + kLanes), state.second);
    sum += state.sum;
  }
  PADLESS_INLINE bool TakeFailure() {
    const bool failed = Any(IsNan(sum));
    sum = Splat(0.0F);
    return failed;
  }

  Floats sum = Splat(0.0F);
};

struct ArgMaximum : Reducer<4> {
  struct State {
    Floats best;
    Floats position;  // The bits of Ints, so that a float mask can select them.
  };
  static constexpr int kMaxVectors = 2;

  explicit ArgMaximum(const PoolArgs& args) : Reducer(args), indices(args.buffers.extra) {}

  PADLESS_INLINE static Floats Bits(int64_t position) {
    return AsFloats(Splat(static_cast<int32_t>(position)));
  }
  PADLESS_INLINE static State Start(int64_t position) {
    return {Splat(-kInfinity), Bits(position)};
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t position) const {
    const Floats x = LoadLanes<kPartial>(from, count);
    const Mask keep = (x <= state.best) | IsNan(state.best);
    state = {Select(keep, state.best, x), Select(keep, state.position, Bits(position))};
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel, int count) const {
    StoreLanes(OutputAt(pixel, channel), state.best, count);
    int32_t positions[kLanes];
    Store(positions, AsInts(state.position));
    int64_t* const to = reinterpret_cast<int64_t*>(indices + pixel.extra) + channel;
    for (int i = 0; i < count; ++i) to[i] = positions[i];
  }

  char* indices;
};

// Sums each row apart before adding it to the total, which keeps the error of a global pool small.
template <Reduction kKind>
struct Sum : Reducer<4> {
  struct State {
    Floats row;
    Floats total;
  };
  // Only `row` needs a register. The wider a pass, the closer a global pool reads memory in order.
  static constexpr int kMaxVectors =
      kKind == Reduction::kAverage ? 12 : (kKind == Reduction::kLp ? 1 : 4);

  explicit Sum(const PoolArgs& args)
      : Reducer(args),
        parameter(Splat(kKind == Reduction::kLp ? args.p : static_cast<float>(args.divisor))) {}

  PADLESS_INLINE static Floats Power(Floats x, Floats exponent) { return Exp(exponent * Log(x)); }
  PADLESS_INLINE static State Start(int64_t /*position*/) { return {Splat(0.0F), Splat(0.0F)}; }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    const Floats x = LoadLanes<kPartial>(from, count);
    if constexpr (kKind == Reduction::kAverage) state.row += x;
    if constexpr (kKind == Reduction::kL1) state.row += Abs(x);
    if constexpr (kKind == Reduction::kL2) state.row = Fma(x, x, state.row);
    if constexpr (kKind == Reduction::kLp) state.row += Power(Abs(x), parameter);
  }
  PADLESS_INLINE static void EndRow(State& state) {
    state = {Splat(0.0F), state.total + state.row};
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel, int count) const {
    Floats result = state.total;
    if constexpr (kKind == Reduction::kAverage) result = Divide(result, parameter);
    if constexpr (kKind == Reduction::kL2) result = Sqrt(result);
    if constexpr (kKind == Reduction::kLp) result = Power(result, Divide(Splat(1.0F), parameter));
    StoreLanes(OutputAt(pixel, channel), result, count);
  }

  Floats parameter;
};

// Whole vectors of bytes only.
struct ByteMaximum : Reducer<1> {
  using State = Bytes;
  static constexpr int kChannels = kVectorBytes;
  static constexpr int kMaxVectors = 4;

  explicit ByteMaximum(const PoolArgs& args)
      : Reducer(args), flip(Splat(static_cast<uint8_t>(args.flip))) {}

  PADLESS_INLINE static State Start(int64_t /*position*/) { return Splat(uint8_t{0}); }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& best, const char* from, int /*count*/,
                          int64_t /*position*/) const {
    best = Max(best, Load<Bytes>(from) ^ flip);
  }
  PADLESS_INLINE void Finish(State best, const Offsets& pixel, int64_t channel,
                             int /*count*/) const {
    Store(OutputAt(pixel, channel), best ^ flip);
  }

  Bytes flip;
};

// For the channels that ByteMaximum leaves over.
struct WidenedMaximum : Reducer<1> {
  using State = Ints;
  static constexpr int kMaxVectors = 3;

  explicit WidenedMaximum(const PoolArgs& args) : Reducer(args), flip(Splat(args.flip)) {}

  PADLESS_INLINE static State Start(int64_t /*position*/) { return Splat(0); }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& best, const char* from, int count, int64_t /*position*/) const {
    best = Max(best, LoadByteLanes<kPartial>(from, count) ^ flip);
  }
  PADLESS_INLINE void Finish(State best, const Offsets& pixel, int64_t channel, int count) const {
    StoreByteLanes(OutputAt(pixel, channel), best ^ flip, count);
  }

  Ints flip;
};

struct ByteAverage : Reducer<1> {
  using State = Ints;
  static constexpr int kMaxVectors = 8;

  explicit ByteAverage(const PoolArgs& args)
      : Reducer(args), flip(Splat(args.flip)), sum_bias(args.sum_bias), divisor(args.divisor) {}

  PADLESS_INLINE State Start(int64_t /*position*/) const { return Splat(sum_bias); }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& sum, const char* from, int count, int64_t /*position*/) const {
    sum += LoadByteLanes<kPartial>(from, count) ^ flip;
  }
  PADLESS_INLINE void Finish(State sum, const Offsets& pixel, int64_t channel, int count) const {
    StoreByteLanes(OutputAt(pixel, channel), DivideTiesAway(sum), count);
  }

  // A float quotient truncates to the exact one while the dividend is below 2^24.
  PADLESS_INLINE Ints DivideTiesAway(Ints sum) const {
    const int64_t half = divisor / 2;
    if (divisor < (1 << 16)) {
      const Floats x = ToFloats(sum);
      const Floats away = Splat(static_cast<float>(half));
      return Truncate(
          Divide(x + Select(x < Splat(0.0F), -away, away), Splat(static_cast<float>(divisor))));
    }
    int32_t values[kLanes];
    Store(values, sum);
    for (int32_t& x : values) x = static_cast<int32_t>((x + (x < 0 ? -half : half)) / divisor);
    return Load<Ints>(values);
  }

  Ints flip;
  int32_t sum_bias;
  int64_t divisor;
};

// The arguments that the loops read, copied so that stores cannot alias them.
struct Window {
  const char* input;
  const Patch* patches;
  const Patch* end;
};

// Reduces kVectors vectors of one pixel, each of `count` channels.
template <int kVectors, bool kPartial, class R>
PADLESS_INLINE void ReduceVectors(Window window, R& reducer, const Offsets& pixel, int64_t channel,
                                  int count) {
  constexpr int64_t kStep = R::kChannels * R::kElementBytes;
  typename R::State states[kVectors];
  PADLESS_UNROLL
  for (auto& state : states)
    state = reducer.Start(window.patches != window.end ? pixel.position : -1);

  for (const Patch* patch = window.patches; patch != window.end; ++patch) {
    Offsets row = patch->first;
    Advance(row, pixel);
    row.input += channel * R::kElementBytes;
    int64_t rows = patch->rows;
    do {
      Offsets tap = row;
      int64_t taps = patch->columns;
      do {
        const char* const from = window.input + tap.input;
        PADLESS_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          reducer.template Add<kPartial>(states[v], from + v * kStep, count, tap.position);
        }
        Advance(tap, patch->column_step);
      } while (--taps != 0);
      PADLESS_UNROLL
      for (auto& state : states) reducer.EndRow(state);
      Advance(row, patch->row_step);
    } while (--rows != 0);
  }
  PADLESS_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    reducer.Finish(states[v], pixel, channel + v * R::kChannels, count);
  }
}

// Reduces `vectors` whole vectors, at most kVectors at a time.
template <class R, int kVectors = R::kMaxVectors>
PADLESS_INLINE void ReduceWholeVectors(Window window, R& reducer, const Offsets& pixel,
                                       int64_t channel, int64_t vectors) {
  for (; vectors >= kVectors; vectors -= kVectors) {
    ReduceVectors<kVectors, false>(window, reducer, pixel, channel, R::kChannels);
    channel += int64_t{kVectors} * R::kChannels;
  }
  if constexpr (kVectors > 1) {
    constexpr int kFewer = kVectors > 8 ? 8 : (kVectors > 4 ? kVectors - 2 : kVectors - 1);
    if (vectors > 0) ReduceWholeVectors<R, kFewer>(window, reducer, pixel, channel, vectors);
  }
}

// Wide takes as many channels as make whole vectors of its own, and Narrow the rest.
template <class Wide, class Narrow = Wide>
void Reduce(const PoolArgs& args) {
  Wide wide(args);
  Narrow narrow(args);
  const Window window = {args.buffers.input, args.patches, args.patches + args.patch_count};
  const int64_t channels = args.channels;
  // A few vectors are done faster in one narrow pass than in one of each.
  const bool few = Wide::kChannels != kLanes && channels % Wide::kChannels != 0 &&
                   channels <= int64_t{Narrow::kMaxVectors} * kLanes;
  const int64_t wide_end = few ? 0 : channels - channels % Wide::kChannels;
  const auto tail = static_cast<int>(channels % kLanes);
  PixelCursor cursor(args.pixels);
  for (int64_t left = cursor.total(); left > 0; --left) {
    Offsets pixel;
    cursor.Next(pixel);
    ReduceWholeVectors(window, wide, pixel, 0, wide_end / Wide::kChannels);
    int64_t done = wide_end;
    if constexpr (Wide::kMayFail) done = wide.TakeFailure() ? 0 : done;
    if (done == channels) continue;
    if constexpr (Wide::kChannels != kLanes) {
      ReduceWholeVectors(window, narrow, pixel, done, (channels - done) / kLanes);
    }
    if (tail != 0) ReduceVectors<1, true>(window, narrow, pixel, channels - tail, tail);
  }
}

void Accumulate(float* sums, const float* values, float scale, int64_t count) {
  const Floats factor = Splat(scale);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    Store(sums + i, Fma(Load(values + i), factor, Load(sums + i)));
  }
  if (i == count) return;
  const int tail = LanesFor(count - i);
  StoreFirst(sums + i, Fma(LoadFirst(values + i, tail), factor, LoadFirst(sums + i, tail)), tail);
}

}  // namespace

constinit const PoolKernels kPoolKernels = {
    {Reduce<PairMaximum, Maximum>, Reduce<ArgMaximum>, Reduce<Sum<Reduction::kAverage>>,
     Reduce<Sum<Reduction::kL1>>, Reduce<Sum<Reduction::kL2>>, Reduce<Sum<Reduction::kLp>>,
     Reduce<ByteMaximum, WidenedMaximum>, Reduce<ByteAverage>},
    Accumulate};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
