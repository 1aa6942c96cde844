// Pooling along one axis, in a time that does not depend on the window's length.
//
// The outputs go in blocks whose windows all hold one tap, the pivot. One walk leads from there to
// the left, and notes what it has met at the start of each window. Another leads to the right, and
// finishes each window at its end. So an input is read twice, and nothing is ever subtracted.
// Blocks are anchored at output 0, so a result does not depend on which outputs a call asks for.
#ifndef PADLESS_KERNELS_POOL_RUNNING_H_
#define PADLESS_KERNELS_POOL_RUNNING_H_

#include "kernels/pixel_cursor.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// The lanes in use. A masked access of one float would still straddle two cache lines.
enum class Fill { kWhole, kPart, kOne };

template <Fill kFill>
PADLESS_INLINE Floats LoadFilled(const char* from, int lanes) {
  if constexpr (kFill == Fill::kOne) return Splat(*reinterpret_cast<const float*>(from));
  return LoadLanes<kFill == Fill::kPart>(from, lanes);
}

template <Fill kFill>
PADLESS_INLINE void StoreFilled(char* to, Floats x, int lanes) {
  if constexpr (kFill == Fill::kOne) return StorePiece<kFloatBytes>(to, x, 0);
  StoreLanes(to, x, kFill == Fill::kPart ? lanes : kLanes);
}

// With kCareful, these two are slower but never fail. Otherwise `watch` ends as NaN if they may
// have.

template <bool kCareful>
struct RunningMaximum {
  static constexpr bool kSums = false;
  static constexpr float kNothing = -kInfinity;

  PADLESS_INLINE static Floats Read(Floats x, Floats& watch) {
    watch += x;
    return x;
  }
  PADLESS_INLINE static Floats Join(Floats left, Floats right) {
    return kCareful ? Select(IsNan(left), left, Max(left, right)) : Max(left, right);
  }
  PADLESS_INLINE static Floats Finish(Floats best, Floats /*taps*/, const char* /*output*/,
                                      int /*lanes*/, Floats& /*watch*/) {
    return best;
  }
};

// The careful one scales its inputs down, and replaces only the results that are not finite.
template <bool kCareful>
struct RunningMean {
  static constexpr bool kSums = true;
  static constexpr float kNothing = 0;
  static constexpr float kScale = 0x1p-20F;

  PADLESS_INLINE static Floats Read(Floats x, Floats& /*watch*/) {
    return kCareful ? x * Splat(kScale) : x;
  }
  PADLESS_INLINE static Floats Join(Floats left, Floats right) { return left + right; }
  PADLESS_INLINE static Floats Finish(Floats sum, Floats taps, const char* output, int lanes,
                                      Floats& watch) {
    const Floats mean = Divide(sum, taps);
    watch = Fma(sum, Splat(0.0F), watch);
    if constexpr (!kCareful) return mean;
    const Floats earlier = LoadFirst(output, lanes);
    return Select(IsNan(earlier * Splat(0.0F)), mean * Splat(1 / kScale), earlier);
  }
};

// Some vectors of channels in one line. The last may overlap the one before.
struct RunningPart {
  Offsets line;
  int64_t last_vector;  // In bytes from the first.
  int lanes;
};

// What a walk from the pivot has met.
template <class R, int kVectors, Fill kFill, bool kInside>
class Walk {
 public:
  PADLESS_INLINE Walk(const RunningArgs& args, const RunningPart& part)
      : window_(args.window), part_(part), input_(args.buffers.input), step_(args.step.input) {
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) recent_[v] = earlier_[v] = Splat(R::kNothing);
  }

  PADLESS_INLINE int64_t PlaceOf(int v) const {
    return v > 0 && v + 1 == kVectors ? part_.last_vector : v * kVectorBytes;
  }

  template <bool kLeftward>
  PADLESS_INLINE void Take(int64_t coordinate, Floats (&watch)[kVectors]) {
    if (!kInside &&
        __builtin_expect(static_cast<uint64_t>(coordinate) >= static_cast<uint64_t>(window_.size),
                         0)) {
      const int64_t before = coordinate < 0 ? coordinate : coordinate - window_.size;
      coordinate = window_.outside[before - window_.first];
      if (coordinate < 0) return;
    }
    const char* const pixel = input_ + (part_.line.input + coordinate * step_);
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Floats x =
          R::Read(InRegister(LoadFilled<kFill>(pixel + PlaceOf(v), part_.lanes)), watch[v]);
      recent_[v] = kLeftward ? R::Join(x, recent_[v]) : R::Join(recent_[v], x);
    }
    if (!R::kSums || __builtin_expect(--room_ > 0, 1)) return;
    room_ = kRecentTaps;
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      earlier_[v] += recent_[v];
      recent_[v] = Splat(0.0F);
    }
  }

  PADLESS_INLINE Floats Total(int v) const {
    return R::kSums ? earlier_[v] + recent_[v] : recent_[v];
  }

 private:
  // A sum goes in two levels, so that it rounds less often.
  static constexpr int kRecentTaps = 32;

  const RunningWindow window_;
  const RunningPart part_;
  const char* input_;
  int64_t step_;
  Floats recent_[kVectors];
  Floats earlier_[kVectors];
  int room_ = kRecentTaps;
};

// Computes `outputs`, which lie in the block that ends with output `last`. Returns its watch.
// With kPlain, the stride is 1 and all windows lie inside the input.
template <class R, bool kPlain, int kVectors, Fill kFill = Fill::kWhole>
[[gnu::noinline]] static Floats PoolBlock(const RunningArgs& args, const RunningPart part,
                                          Interval outputs, int64_t last) {
  const RunningWindow window = args.window;
  const int64_t pivot = window.first + last * window.stride;
  Floats watch[kVectors];
  PADLESS_UNROLL
  for (Floats& lanes : watch) lanes = Splat(0.0F);

  char* notes = args.scratch;
  Walk<R, kVectors, kFill, kPlain> left(args, part);
  const int64_t stride = kPlain ? 1 : window.stride;
  int64_t at = pivot;
  // Up to the first window that a walk meets, and from there a stride for each further one.
  for (int64_t left_to_go = (last + 1 - outputs.end) * stride; left_to_go > 0; --left_to_go)
    left.template Take<true>(--at, watch);
  for (int64_t count = outputs.end - outputs.begin;;) {
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v, notes += kVectorBytes) Store(notes, left.Total(v));
    if (--count == 0) break;
    for (int64_t i = 0; i < stride; ++i) left.template Take<true>(--at, watch);
  }

  char* const buffer = args.buffers.output;
  const int64_t step = args.step.output;
  Walk<R, kVectors, kFill, kPlain> right(args, part);
  for (at = pivot; at < window.first + outputs.begin * stride + window.kernel;)
    right.template Take<false>(at++, watch);
  for (int64_t output = outputs.begin;;) {
    const int64_t begin = at - window.kernel;
    const int64_t counted = kPlain
                                ? window.kernel
                                : (at < window.counted.end ? at : window.counted.end) -
                                      (begin > window.counted.begin ? begin : window.counted.begin);
    const Floats taps = ToFloats(Splat(static_cast<int32_t>(counted > 0 ? counted : 1)));
    notes -= kVectors * kVectorBytes;
    char* const pixel = buffer + (part.line.output + output * step);
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      char* const to = pixel + right.PlaceOf(v);
      const Floats total = R::Join(Load(notes + v * kVectorBytes), right.Total(v));
      StoreFilled<kFill>(to, R::Finish(total, taps, to, part.lanes, watch[v]), part.lanes);
    }
    if (++output == outputs.end) break;
    for (int64_t i = 0; i < stride; ++i) right.template Take<false>(at++, watch);
  }
  PADLESS_UNROLL
  for (int v = 1; v < kVectors; ++v) watch[0] += watch[v];
  return watch[0];
}

#if defined(PADLESS_FEW_TILES)
inline constexpr bool kHasPlainBlocks = false;
#else
inline constexpr bool kHasPlainBlocks = true;
#endif

// By the vectors of channels; 0 stands for a part of one.
template <class R, bool kPlain>
static constexpr decltype(&PoolBlock<R, kPlain, 1>) kPoolBlocks[kRunningVectors + 1] = {
    PoolBlock<R, kPlain, 1, Fill::kPart>, PoolBlock<R, kPlain, 1>, PoolBlock<R, kPlain, 2>,
    PoolBlock<R, kPlain, 3>, PoolBlock<R, kPlain, 4>};

template <template <bool> class R>
static void PoolBlockOfLine(const RunningArgs& args, const Offsets& line, Interval outputs,
                            int64_t last) {
  const RunningWindow& window = args.window;
  const bool is_plain = window.stride == 1 && window.first + outputs.begin >= 0 &&
                        window.first + outputs.end - 1 + window.kernel <= window.size;
  const auto part_of = [&](int64_t channel, int64_t count) {
    const int64_t byte = channel * kFloatBytes;
    return RunningPart{{line.input + byte, line.output + byte, 0, 0},
                       (count - kLanes) * kFloatBytes,
                       LanesFor(count)};
  };
  Floats watch = Splat(0.0F);
  for (int64_t channel = 0, count = 0; channel < args.channels; channel += count) {
    // A remainder of less than a vector keeps a whole one for company.
    count = args.channels - channel;
    constexpr int64_t kMost = int64_t{kRunningVectors} * kLanes;
    if (count > kMost) count = count < kMost + kLanes ? kMost - kLanes : kMost;
    if (count <= kMostSingleChannels && is_plain) {
      count = 1;
      watch += PoolBlock<R<false>, true, 1, Fill::kOne>(args, part_of(channel, 1), outputs, last);
      continue;
    }
    const int64_t vectors = count < kLanes ? 0 : (count + kLanes - 1) / kLanes;
    watch +=
        (is_plain ? kPoolBlocks<R<false>, kHasPlainBlocks> : kPoolBlocks<R<false>, false>)[vectors](
            args, part_of(channel, count), outputs, last);
  }
  if (!Any(IsNan(watch))) return;
  for (int64_t channel = 0; channel < args.channels; channel += kLanes)
    PoolBlock<R<true>, false, 1, Fill::kPart>(args, part_of(channel, args.channels - channel),
                                              outputs, last);
}

template <template <bool> class R>
static void PoolRunning(const RunningArgs& args) {
  const int64_t size = args.window.block_outputs;
  const int64_t first_end = (args.outputs.begin / size + 1) * size;
  PixelCursor cursor(args.lines);
  for (int64_t left = cursor.total(); left > 0; --left) {
    Offsets line;
    cursor.NextInLine(line, 1);
    for (int64_t begin = args.outputs.begin, end = first_end; begin < args.outputs.end;
         begin = end, end += size)
      PoolBlockOfLine<R>(args, line, {begin, end < args.outputs.end ? end : args.outputs.end},
                         end - 1);
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_POOL_RUNNING_H_
