// Pooling: one loop over a pane's patches, and a reducer for each Reduction. A reducer R has:
//   State                              what it keeps for one vector of channels
//   kChannels, kElementBytes           that vector's size
//   kMaxVectors                        how many states fit in the registers
//   Start(position)                    the position is the first tap's, or -1 without taps
//   Add<kPartial>(state, from, count, position)
//   EndRow(state)
//   Finish(state, pixel, channel, count)
#include "kernels/pixels.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

template <int kBytes>
struct Reducer {
  static constexpr int kChannels = kLanes;
  static constexpr int64_t kElementBytes = kBytes;
  static constexpr int kMaxVectors = kRegisters > 16 ? 8 : 6;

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
    Floats nans;
  };
  using Reducer::Reducer;

  PADLESS_INLINE static State Start(int64_t /*position*/) {
    return {Splat(-kInfinity), Splat(0.0F)};
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    const Floats x = LoadLanes<kPartial>(from, count);
    state = {Max(state.best, x), MarkNans(state.nans, x)};
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel, int count) const {
    StoreLanes(OutputAt(pixel, channel), Select(IsNan(state.nans), state.nans, state.best), count);
  }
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
  static constexpr int kMaxVectors =
      kKind == Reduction::kAverage ? Reducer::kMaxVectors : (kKind == Reduction::kLp ? 1 : 4);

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
    if constexpr (kKind == Reduction::kAverage) result = result / parameter;
    if constexpr (kKind == Reduction::kL2) result = Sqrt(result);
    if constexpr (kKind == Reduction::kLp) result = Power(result, Splat(1.0F) / parameter);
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
      return Truncate((x + Select(x < Splat(0.0F), -away, away)) /
                      Splat(static_cast<float>(divisor)));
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

// Reduces kVectors vectors of one pixel, each of `count` channels.
template <class R, int kVectors, bool kPartial>
PADLESS_INLINE void ReduceVectors(const PoolArgs& args, const R& reducer, const Offsets& pixel,
                                  int64_t channel, int count) {
  constexpr int64_t kStep = R::kChannels * R::kElementBytes;
  typename R::State states[kVectors];
  PADLESS_UNROLL
  for (auto& state : states) state = reducer.Start(args.patch_count > 0 ? pixel.position : -1);

  const Patch* const end = args.patches + args.patch_count;
  for (const Patch* patch = args.patches; patch != end; ++patch) {
    Offsets row = patch->first;
    Advance(row, pixel);
    row.input += channel * R::kElementBytes;
    for (int64_t rows = patch->rows; rows > 0; --rows, Advance(row, patch->row_step)) {
      Offsets tap = row;
      for (int64_t taps = patch->columns; taps > 0; --taps, Advance(tap, patch->column_step)) {
        const char* const from = args.buffers.input + tap.input;
        PADLESS_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          reducer.template Add<kPartial>(states[v], from + v * kStep, count, tap.position);
        }
      }
      PADLESS_UNROLL
      for (auto& state : states) reducer.EndRow(state);
    }
  }
  PADLESS_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    reducer.Finish(states[v], pixel, channel + v * R::kChannels, count);
  }
}

// Reduces `vectors` whole vectors, at most kVectors at a time.
template <class R, int kVectors = R::kMaxVectors>
PADLESS_INLINE void ReduceWholeVectors(const PoolArgs& args, const R& reducer, const Offsets& pixel,
                                       int64_t channel, int64_t vectors) {
  // The last eight go as 4 + 4: two vectors alone cannot hide the latency of their sums.
  for (; vectors >= kVectors && (kVectors != 6 || vectors != 8); vectors -= kVectors) {
    ReduceVectors<R, kVectors, false>(args, reducer, pixel, channel, R::kChannels);
    channel += int64_t{kVectors} * R::kChannels;
  }
  if constexpr (kVectors > 1) {
    constexpr int kFewer = kVectors > 4 ? kVectors - 2 : kVectors - 1;
    if (vectors > 0) ReduceWholeVectors<R, kFewer>(args, reducer, pixel, channel, vectors);
  }
}

template <class R>
void ReduceChannels(const PoolArgs& args, int64_t begin, int64_t end) {
  if (begin == end) return;
  const R reducer(args);
  const auto tail = static_cast<int>((end - begin) % R::kChannels);
  PixelCursor cursor(args.pixels);
  for (int64_t left = cursor.total(); left > 0; --left) {
    const Offsets pixel = cursor.Next();
    ReduceWholeVectors(args, reducer, pixel, begin, (end - begin) / R::kChannels);
    if (tail != 0) ReduceVectors<R, 1, true>(args, reducer, pixel, end - tail, tail);
  }
}

template <class R>
void Reduce(const PoolArgs& args) {
  ReduceChannels<R>(args, 0, args.channels);
}

void ReduceByteMaximum(const PoolArgs& args) {
  const int64_t whole = args.channels - args.channels % ByteMaximum::kChannels;
  ReduceChannels<ByteMaximum>(args, 0, whole);
  ReduceChannels<WidenedMaximum>(args, whole, args.channels);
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
    {Reduce<Maximum>, Reduce<ArgMaximum>, Reduce<Sum<Reduction::kAverage>>,
     Reduce<Sum<Reduction::kL1>>, Reduce<Sum<Reduction::kL2>>, Reduce<Sum<Reduction::kLp>>,
     ReduceByteMaximum, Reduce<ByteAverage>},
    Accumulate};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
