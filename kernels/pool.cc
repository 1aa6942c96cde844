// Pooling: one loop over a pane's patches, for any of the reducers.
#include "kernels/byte_reducers.h"
#include "kernels/pixels.h"
#include "kernels/reducers.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// A window of any patches. Like the next, it copies the arguments so that stores cannot alias them.
class AnyWindow {
 public:
  explicit AnyWindow(const PoolArgs& args)
      : input_(args.buffers.input), begin_(args.patches), end_(begin_ + args.patch_count) {}

  bool empty() const { return begin_ == end_; }

  // Calls add(address, position) for kBytes of each tap of a pixel, and end_row() as reducers.h
  // says.
  template <int64_t kBytes, int kRowTaps, class Add, class EndRow>
  PADLESS_INLINE void Walk(const Offsets& pixel, int64_t offset, const Add& add,
                           const EndRow& end_row) const {
    int room = kRowTaps;
    for (const Patch* patch = begin_; patch != end_; ++patch) {
      Offsets row = patch->first;
      Advance(row, pixel);
      row.input += offset;
      int64_t rows = patch->rows;
      do {
        Offsets tap = row;
        int64_t taps = patch->columns;
        do {
          add(input_ + tap.input, tap.position);
          Advance(tap, patch->column_step);
          if (kRowTaps > 0 && __builtin_expect(--room == 0, 0)) {
            end_row();
            room = kRowTaps;
          }
        } while (--taps != 0);
        if (kRowTaps == 0) end_row();
        Advance(row, patch->row_step);
      } while (--rows != 0);
    }
  }

 private:
  const char* input_;
  const Patch* begin_;
  const Patch* end_;
};

// One square patch, unrolled: around so few taps, loops would cost as much as the taps themselves.
// It does not track positions.
template <int kSide>
class SquareWindow {
 public:
  static bool Fits(const PoolArgs& args) {
    return args.patch_count == 1 && args.patches->rows == kSide && args.patches->columns == kSide;
  }

  explicit SquareWindow(const PoolArgs& args)
      : input_(args.buffers.input),
        first_(args.patches->first.input),
        column_step_(args.patches->column_step.input),
        line_feed_(args.patches->row_step.input - (kSide - 1) * column_step_),
        ahead_(2 * args.pixels.steps[0].input) {}

  static bool empty() { return false; }

  template <int64_t kBytes, int kRowTaps, class Add, class EndRow>
  PADLESS_INLINE void Walk(const Offsets& pixel, int64_t offset, const Add& add,
                           const EndRow& end_row) const {
    static_assert(kRowTaps == 0 || kRowTaps >= kSide * kSide);
    const char* tap = input_ + (first_ + pixel.input + offset);
    PADLESS_UNROLL
    for (int row = 0; row < kSide; ++row) {
      PADLESS_UNROLL
      for (int column = 0; column < kSide; ++column) {
        if (row + column > 0) tap += column > 0 ? column_step_ : line_feed_;
        Pin(tap);
        // The hardware follows rows that are read in order, but not windows that overlap.
        if (kSide > 2 && kBytes >= 2 * kLineBytes && row > 0 && column > 0) {
          PADLESS_UNROLL
          for (int64_t byte = 0; byte + kLineBytes <= kBytes; byte += kLineBytes)
            Prefetch(tap, ahead_ + byte);
        }
        add(tap, 0);
      }
      if (kRowTaps == 0) end_row();
    }
  }

 private:
  const char* input_;
  int64_t first_;
  int64_t column_step_;
  int64_t line_feed_;  // From the end of a row to the start of the next.
  int64_t ahead_;
};

// Reduces kVectors vectors of one pixel, each of `count` channels.
template <int kVectors, bool kPartial, class Window, class R>
PADLESS_INLINE void ReduceVectors(const Window& window, R& reducer, const Offsets& pixel,
                                  int64_t channel, int count) {
  constexpr int64_t kStep = R::kChannels * R::kElementBytes;
  typename R::State states[kVectors];
  PADLESS_UNROLL
  for (auto& state : states) state = reducer.Start(window.empty() ? -1 : pixel.position);
  const auto add = [&](const char* from, int64_t position) __attribute__((always_inline)) {
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      reducer.template Add<kPartial>(states[v], from + v * kStep, count, position);
    }
  };
  const auto end_row = [&]() __attribute__((always_inline)) {
    PADLESS_UNROLL
    for (auto& state : states) reducer.EndRow(state);
  };
  window.template Walk<kVectors * kStep, R::kRowTaps>(pixel, channel * R::kElementBytes, add,
                                                      end_row);
  PADLESS_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    reducer.Finish(states[v], pixel, channel + v * R::kChannels, count);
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
      ReduceVectors<kVectors, kPartial>(window, reducer, pixel, at,
                                        kPartial ? count : R::kChannels);
    } while ((at += int64_t{kVectors} * R::kChannels) != end);
  }
  return !reducer.Failed();
}

// The same for `vectors` whole vectors, at most kVectors at a time.
template <class R, class Window, int kVectors = R::kMaxVectors>
PADLESS_INLINE bool ReduceWholeVectors(const PoolArgs& args, const Stretch& stretch,
                                       int64_t channel, int64_t vectors) {
  const int64_t groups = vectors / kVectors;
  if (groups > 0 && !ReduceStretch<R, Window, kVectors>(args, stretch, channel, groups))
    return false;
  if constexpr (kVectors > 1) {
    constexpr int kFewer = kVectors > 8 ? 8 : (kVectors > 4 ? kVectors - 2 : kVectors - 1);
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
            ReduceStretch<Narrow, Window, 1, true>(args, stretch, channels - tail, 1, tail));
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

void ReduceToByteMaxima(const PoolArgs& args) {
  if (SquareWindow<2>::Fits(args)) return ReduceBytes<ByteMaximum<>, SquareWindow<2>>(args);
  if (SquareWindow<3>::Fits(args)) return ReduceBytes<ByteMaximum<>, SquareWindow<3>>(args);
  ReduceBytes<ByteMaximum<>, AnyWindow>(args);
}

void ReduceToByteAverages(const PoolArgs& args) {
  if (args.flip != 0) return ReduceBytes<ByteAverage<int8_t>, AnyWindow>(args);
  ReduceBytes<ByteAverage<uint8_t>, AnyWindow>(args);
}

void ReduceToMaxima(const PoolArgs& args) {
  using Wide = WatchedMaximum<2>;
  using Narrow = WatchedMaximum<1>;
  auto* fast = TryToReduce<Wide, Narrow, AnyWindow>;
  if (SquareWindow<2>::Fits(args)) fast = TryToReduce<Wide, Narrow, SquareWindow<2>>;
  if (SquareWindow<3>::Fits(args)) fast = TryToReduce<Wide, Narrow, SquareWindow<3>>;
  if (!fast(args)) Reduce<Maximum>(args);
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
    {ReduceToMaxima, Reduce<ArgMaximum>, Reduce<Sum<Reduction::kAverage>>,
     Reduce<Sum<Reduction::kL1>>, Reduce<Sum<Reduction::kL2>>, Reduce<Sum<Reduction::kLp>>,
     ReduceToByteMaxima, ReduceToByteAverages},
    Accumulate};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
