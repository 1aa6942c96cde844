// Pooling: one loop over a pane's patches, for any of the reducers.
#include "kernels/pixel_cursor.h"
#include "kernels/pool/byte_reducers.h"
#include "kernels/pool/long_rows.h"
#include "kernels/pool/reducers.h"
#include "kernels/pool/running.h"
#include "kernels/pool/sums.h"
#include "kernels/pool/windows.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// Adds every tap of one pixel's window to the states, each a vector of `count` channels. They are
// its next channels, or with `next`, the same channels of the next pixels.
template <bool kPartial, class Window, class R, int kVectors>
PADLESS_INLINE void AddWindow(const Window& window, const R& reducer,
                              typename R::State (&states)[kVectors], const Offsets& pixel,
                              const Offsets* next, int64_t channel, int count) {
  constexpr int64_t kStep = R::kChannels * R::kElementBytes;
  const Offsets step = next != nullptr ? *next : Offsets{kStep, 0, 0, 0};
  const auto add = [&](const char* from, int64_t position) __attribute__((always_inline)) {
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      reducer.template Add<kPartial>(states[v], from + v * step.input, count, position);
    }
  };
  const auto end_group = [&]() __attribute__((always_inline)) {
    PADLESS_UNROLL
    for (auto& state : states) reducer.EndGroup(state);
  };
  window.template Walk<kVectors * kStep, R::kGroupTaps>(pixel, channel * R::kElementBytes, add,
                                                        end_group);
}

template <int kVectors, bool kPartial, class Window, class R>
PADLESS_INLINE void ReduceVectors(const Window& window, R& reducer, const Offsets& pixel,
                                  const Offsets* next, int64_t channel, int count) {
  const int64_t position = window.empty() ? -1 : pixel.position;
  typename R::State states[kVectors];
  if constexpr (requires { reducer.survey; }) {
    typename decltype(reducer.survey)::State surveys[kVectors];
    PADLESS_UNROLL
    for (auto& survey : surveys) survey = reducer.survey.Start(position);
    AddWindow<kPartial>(window, reducer.survey, surveys, pixel, next, channel, count);
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) states[v] = reducer.Start(surveys[v]);
  } else {
    PADLESS_UNROLL
    for (auto& state : states) state = reducer.Start(position);
  }
  AddWindow<kPartial>(window, reducer, states, pixel, next, channel, count);
  PADLESS_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    Offsets at = pixel;
    if (next != nullptr) Advance(at, *next, v);
    reducer.Finish(states[v], at, channel + (next != nullptr ? 0 : v * R::kChannels), count);
  }
}

// Neighbouring pixels, few enough to stay in cache from one pass over them to the next.
struct Stretch {
  Offsets first;
  Offsets step;
  int64_t pixels;
};

// Calls reduce(stretch) for all the pixels, or until it returns false.
template <class Reduce>
PADLESS_INLINE bool ForEachStretch(const PoolArgs& args, const Reduce& reduce) {
  constexpr int64_t kMaxStretch = 32;
  PixelCursor cursor(args.pixels);
  Stretch stretch = {{}, args.pixels.steps[0], 0};
  for (int64_t left = cursor.total(); left > 0; left -= stretch.pixels) {
    stretch.pixels = cursor.NextInLine(stretch.first, kMaxStretch);
    if (!reduce(stretch)) return false;
  }
  return true;
}

// Reduces `groups` times kVectors vectors from `channel` on, each of `count` channels. Returns
// whether the results are right.
template <class R, class Window, int kVectors, bool kPartial = false>
[[gnu::noinline]] bool ReduceStretch(const PoolArgs& args, const Stretch& stretch, int64_t channel,
                                     int64_t groups, int count = R::kChannels) {
  R reducer(args);
  const Window window(args);
  const Offsets step = stretch.step;
  const int64_t end = channel + groups * kVectors * R::kChannels;
  Offsets pixel = stretch.first;
  for (int64_t left = stretch.pixels; left > 0; --left, Advance(pixel, step)) {
    int64_t at = channel;
    do {
      ReduceVectors<kVectors, kPartial>(window, reducer, pixel, nullptr, at,
                                        kPartial ? count : R::kChannels);
    } while ((at += int64_t{kVectors} * R::kChannels) != end);
  }
  return !reducer.Failed();
}

// The same for a single vector. Its one state would wait for each tap's result, so a few pixels go
// at once. The last few overlap those before.
template <class R, class Window, bool kPartial>
[[gnu::noinline]] bool ReduceOneVector(const PoolArgs& args, const Stretch& stretch,
                                       int64_t channel, int count = R::kChannels) {
  constexpr int kPixels = 4;
  if constexpr (R::kTakesPixelsAtOnce && __is_same(Window, AnyWindow)) {
    if (stretch.pixels >= kPixels) {
      R reducer(args);
      const Window window(args);
      const Offsets step = stretch.step;
      for (int64_t done = 0; done < stretch.pixels; done += kPixels) {
        Offsets pixel = stretch.first;
        Advance(pixel, step, done + kPixels < stretch.pixels ? done : stretch.pixels - kPixels);
        ReduceVectors<kPixels, kPartial>(window, reducer, pixel, &step, channel, count);
      }
      return !reducer.Failed();
    }
  }
  return ReduceStretch<R, Window, 1, kPartial>(args, stretch, channel, 1, count);
}

// The width to try after this one, for what that leaves.
constexpr int FewerVectors(int vectors) {
#if defined(PADLESS_FEW_TILES)
  return vectors > 4 ? 4 : 1;
#else
  return vectors > 8 ? 8 : (vectors > 4 ? vectors - 2 : vectors - 1);
#endif
}

// ReduceStretch for `vectors` whole vectors, at most kVectors at a time.
template <class R, class Window,
          int kVectors = (R::kMaxVectors < Window::kMaxVectors ? R::kMaxVectors
                                                               : Window::kMaxVectors)>
PADLESS_INLINE bool ReduceWholeVectors(const PoolArgs& args, const Stretch& stretch,
                                       int64_t channel, int64_t vectors) {
  if (vectors == 1) return ReduceOneVector<R, Window, false>(args, stretch, channel);
  const int64_t groups = vectors / kVectors;
  if (groups > 0 && !ReduceStretch<R, Window, kVectors>(args, stretch, channel, groups))
    return false;
  if constexpr (kVectors > 1) {
    constexpr int kFewer = FewerVectors(kVectors);
    const int64_t done = groups * kVectors;
    return done == vectors || ReduceWholeVectors<R, Window, kFewer>(
                                  args, stretch, channel + done * R::kChannels, vectors - done);
  }
  return true;
}

// Wide takes as many channels as make whole vectors of its own, and Narrow the rest. Gives up, and
// returns false, if one of them fails.
template <class Wide, class Narrow, class Window>
bool TryToReduce(const PoolArgs& args) {
  const int64_t channels = args.channels;
  // A few vectors are done faster in one narrow pass than in one of each.
  const bool few = Wide::kChannels != kLanes && channels % Wide::kChannels != 0 &&
                   channels <= int64_t{Narrow::kMaxVectors} * kLanes;
  const int64_t wide_end = few ? 0 : channels - channels % Wide::kChannels;
  const auto tail = static_cast<int>(channels % kLanes);
  return ForEachStretch(args, [&](const Stretch& stretch) {
    return ReduceWholeVectors<Wide, Window>(args, stretch, 0, wide_end / Wide::kChannels) &&
           ReduceWholeVectors<Narrow, Window>(args, stretch, wide_end,
                                              (channels - wide_end) / kLanes) &&
           (tail == 0 ||
            ReduceOneVector<Narrow, Window, true>(args, stretch, channels - tail, tail));
  });
}

template <class R>
void Reduce(const PoolArgs& args) {
  TryToReduce<R, R, AnyWindow>(args);
}

// Takes the widest reducer that the channels fill. Its last vector overlaps the one before.
template <class R, class Window>
void ReduceBytes(const PoolArgs& args) {
  const int64_t channels = args.channels;
  if constexpr (R::kChannels > 1) {
    if (channels < R::kChannels) return ReduceBytes<typename R::Narrower, Window>(args);
  }
  ForEachStretch(args, [&](const Stretch& stretch) {
    return ReduceWholeVectors<R, Window>(args, stretch, 0, channels / R::kChannels) &&
           (channels % R::kChannels == 0 ||
            ReduceStretch<R, Window, 1>(args, stretch, channels - R::kChannels, 1));
  });
}

// Returns reduce<Window>() for the fastest walk that fits.
template <class Reduce>
PADLESS_INLINE auto WithWindow([[maybe_unused]] const PoolArgs& args, const Reduce& reduce) {
#if !defined(PADLESS_FEW_TILES)
  if (SquareWindow<2>::Fits(args)) return reduce.template operator()<SquareWindow<2>>();
  if (SquareWindow<3>::Fits(args)) return reduce.template operator()<SquareWindow<3>>();
#endif
  return reduce.template operator()<AnyWindow>();
}

void ReduceToByteMaxima(const PoolArgs& args) {
  WithWindow(args, [&]<class Window>() { ReduceBytes<ByteMaximum<>, Window>(args); });
}

template <class Byte>
void ReduceToByteAverages(const PoolArgs& args) {
  if (args.divisor > kMaxByteAverageTaps) return Reduce<HugeByteAverage>(args);
  ReduceBytes<ByteAverage<Byte>, AnyWindow>(args);
}

void ReduceToMaxima(const PoolArgs& args) {
  const auto watched = [&]<class Window>() {
    return TryToReduce<WatchedMaximum<2>, WatchedMaximum<1>, Window>(args);
  };
  if (!WithWindow(args, watched)) Reduce<Maximum>(args);
}

template <class Norm, class Total, class Window = AnyWindow>
void SumWithinRange(const PoolArgs& args) {
  using Fast = Sum<Norm, Total>;
  if (!TryToReduce<Fast, Fast, Window>(args)) Reduce<RescaledSum<Norm, Total>>(args);
}

template <class Norm>
void ReduceToSums(const PoolArgs& args) {
  int64_t taps = 0;
  for (const Patch* patch = args.patches; patch != args.patches + args.patch_count; ++patch)
    taps += patch->rows * patch->columns;
  if (taps > kMaxAdditions) return SumWithinRange<Norm, LongTotal>(args);
  if constexpr (__is_same(Norm, Mean)) {
    WithWindow(args, [&]<class Window>() { SumWithinRange<Norm, ShortTotal, Window>(args); });
  } else {
    SumWithinRange<Norm, ShortTotal>(args);
  }
}

void AddToFloats(char* sums, const float* values, float scale, int64_t count) {
  const Floats factor = Splat(scale);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes, sums += kVectorBytes) {
    Store(sums, Fma(Load(values + i), factor, Load(sums)));
  }
  if (i == count) return;
  const int tail = LanesFor(count - i);
  StoreFirst(sums, Fma(LoadFirst(values + i, tail), factor, LoadFirst(sums, tail)), tail);
}

// The compiler vectorizes this.
void AddToDoubles(char* sums, const float* values, float scale, int64_t count) {
  auto* const doubles = reinterpret_cast<double*>(sums);
  for (int64_t i = 0; i < count; ++i) doubles[i] += double{scale} * values[i];
}

constexpr PoolKernel kRows[] = {
    {Reduction::kMax, DataType::kFloat32, ReduceToMaxima, ReduceAlongRows<RowMaximum<float>>,
     PoolRunning<RunningMaximum>},
    {Reduction::kMax, DataType::kInt8, ReduceToByteMaxima, ReduceAlongRows<RowMaximum<int8_t>>},
    {Reduction::kMax, DataType::kUint8, ReduceToByteMaxima, ReduceAlongRows<RowMaximum<uint8_t>>},
    {Reduction::kArgMax, DataType::kFloat32, Reduce<ArgMaximum>, nullptr},
    {Reduction::kAverage, DataType::kFloat32, ReduceToSums<Mean>,
     ReduceAlongRows<RowAverage<float>>, PoolRunning<RunningMean>},
    {Reduction::kAverage, DataType::kInt8, ReduceToByteAverages<int8_t>,
     ReduceAlongRows<RowAverage<int8_t>>},
    {Reduction::kAverage, DataType::kUint8, ReduceToByteAverages<uint8_t>,
     ReduceAlongRows<RowAverage<uint8_t>>},
    {Reduction::kL1, DataType::kFloat32, ReduceToSums<L1Norm>, nullptr},
    {Reduction::kL2, DataType::kFloat32, ReduceToSums<L2Norm>, nullptr},
    {Reduction::kLp, DataType::kFloat32, Reduce<PowerSum>, nullptr},
    {Reduction::kRealMax, DataType::kInt8, Reduce<RealBytes<false>>, nullptr},
    {Reduction::kRealMax, DataType::kUint8, Reduce<RealBytes<false>>, nullptr},
    {Reduction::kRealAverage, DataType::kInt8, Reduce<RealBytes<true>>, nullptr},
    {Reduction::kRealAverage, DataType::kUint8, Reduce<RealBytes<true>>, nullptr}};

}  // namespace

constinit const Rows<PoolKernel> kPoolKernels(kRows);
constinit const ScatterKernels kScatterKernels = {AddToFloats, AddToDoubles};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
