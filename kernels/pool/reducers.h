// What pooling does with each vector of a window: a reducer for each Reduction. This file has the
// float maxima. A reducer R has:
//   State                     what it keeps for one vector of channels
//   kChannels, kElementBytes  that vector's size
//   kMaxVectors               how many states fit in the registers
//   kTakesPixelsAtOnce        whether the states may be those of four pixels; not with positions
//   Start(position)           the position is the first tap's, or -1 without taps
//   survey                    optional: a reducer that walks the window first. Start then takes
//                             its state in place of a position
//   Add<kPartial>(state, from, count, position)
//   EndGroup(state)           after each kGroupTaps taps, unless that is 0
//   Finish(state, pixel, channel, count)
//   Failed()                  whether anything that it has finished may be wrong
#ifndef PADLESS_KERNELS_POOL_REDUCERS_H_
#define PADLESS_KERNELS_POOL_REDUCERS_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

template <int kBytes>
struct Reducer {
  static constexpr int kChannels = kLanes;
  static constexpr int64_t kElementBytes = kBytes;
  static constexpr int kGroupTaps = 0;
  static constexpr bool kTakesPixelsAtOnce = false;

  explicit Reducer(const PoolArgs& args) : output(args.buffers.output) {}

  template <class State>
  PADLESS_INLINE void EndGroup(State& /*state*/) const {}
  static bool Failed() { return false; }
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

// Maximum with a cheaper watch for NaN: the sum of all inputs, which infinities of both signs can
// spoil too. It takes kCount vectors at a time, which share a sum.
template <int kCount>
struct WatchedMaximum : Reducer<4> {
  struct State {
    Floats best[kCount];
    Floats sum;
  };
  static constexpr int kChannels = kCount * kLanes;
  static constexpr int kMaxVectors = kCount == 1 ? 3 : 4;
  static constexpr bool kTakesPixelsAtOnce = true;
  using Reducer::Reducer;

  PADLESS_INLINE static State Start(int64_t /*position*/) {
    State state = {{}, Splat(0.0F)};
    for (Floats& best : state.best) best = Splat(-kInfinity);
    return state;
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    if constexpr (kCount == 1) {
      // Each operation loading for itself takes an instruction less, but a vector as wide as a
      // cache line would often straddle two of them twice.
      Floats x = LoadLanes<kPartial>(from, count);
      if (kVectorBytes >= kLineBytes) x = InRegister(x);
      state.best[0] = Max(state.best[0], x);
      if (!kPartial && kVectorBytes < kLineBytes) {
        ForgetLoads();
        x = Load(from);
      }
      state.sum += x;
    } else {
      const Floats x = InRegister(Load(from));
      const Floats y = InRegister(Load(from + kVectorBytes));
      state = {{Max(state.best[0], x), Max(state.best[1], y)}, state.sum + (x + y)};
    }
  }
  PADLESS_INLINE void Finish(const State& state, const Offsets& pixel, int64_t channel, int count) {
    for (int64_t i = 0; i < kCount; ++i) {
      StoreLanes(OutputAt(pixel, channel + i * kLanes), state.best[i], count / kCount);
    }
    sum += state.sum;
  }
  bool Failed() const { return Any(IsNan(sum)); }

  Floats sum = Splat(0.0F);
};

struct ArgMaximum : Reducer<4> {
  struct State {
    Floats best;
    Floats position;  // The bits of Ints, so that a float mask can select them.
  };
  static constexpr int kMaxVectors = 4;
  using Reducer::Reducer;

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
    int32_t positions[kLanes];
    Store(positions, AsInts(state.position));
    int64_t* const to = reinterpret_cast<int64_t*>(output + pixel.output) + channel;
    for (int i = 0; i < count; ++i) to[i] = positions[i];
  }
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_POOL_REDUCERS_H_
