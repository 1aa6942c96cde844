// Depthwise convolution with a sliding tile: neighbouring outputs share most of their columns, so
// each input vector is loaded once per kernel row and feeds every sum whose window holds it.
//
// Every tile adds an output's taps in the same order, so the choice of tile changes no bits.
#include "kernels/pixels.h"
#include "kernels/simd.h"
#include "kernels/sliding_elements.h"
#include "kernels/sliding_tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// Seven floats, with seven weights and an input, fill 15 registers. Bytes take two for an output.
template <class E>
constexpr Tile Line(int width, int stride) {
  return {width, stride, 1, E::kVectors == 1 || kRegisters > 16 ? 7 : 4, E::kVectors};
}

// A float 3x3 is bound by the caches. This tile uses all of each cache line that it fetches, and
// finds a shared row still in L1. With 12 sums it fills 16 registers.
constexpr Tile Block(int stride) {
  if (kVectorBytes >= kLineBytes) return {3, stride, 2, 7, 1};
  return {3, stride, 2, stride == 1 && kRegisters >= 16 ? 3 : 2, 2};
}

// The rows, outputs and channels that one kind of tile computes.
struct Part {
  int64_t row;
  int64_t row_end;
  int64_t output;
  int64_t output_end;
  int64_t channel;
  int64_t channel_end;
};
using Kernel = void(const SlidingArgs&, const Part&);

// A tile's outputs, counted from its first.
template <Tile kTile>
struct Pixels {
  PADLESS_INLINE explicit Pixels(const SlidingArgs& args) {
    for (int i = 0; i < kTile.rows * kTile.outputs; ++i) {
      Advance(at[i], args.row_step, i / kTile.outputs);
      Advance(at[i], args.column_step, i % kTile.outputs);
    }
  }

  Offsets at[kTile.rows * kTile.outputs] = {};
};

// The buffers of a tile. Its input is still that of the row, which the columns count from.
PADLESS_INLINE Buffers BuffersAt(const SlidingArgs& args, int64_t row, int64_t output) {
  Offsets at = args.first;
  Advance(at, args.row_step, row);
  const auto& [input, outputs, extra] = args.buffers;
  return {input + at.input, outputs + (at.output + output * args.column_step.output),
          extra != nullptr ? extra + (at.extra + output * args.column_step.extra) : nullptr};
}

// How far a tile moves on from `at`: by its size, or less so that a regular one stops at `end`.
template <Tile kTile>
PADLESS_INLINE int64_t StepFrom(int64_t at, int64_t size, int64_t end) {
  const int64_t left = end - at - size;
  return kTile.regular && left > 0 && left < size ? left : size;
}

// Takes a tile down some rows before the next channels, to find most of its inputs and all its
// weights in L1.
template <Tile kTile, class E>
PADLESS_INLINE void SlideDown(const SlidingArgs& args, const Part& part, const Buffers& top,
                              int64_t rows, Columns<kTile> columns, const Offsets* pixels,
                              int count) {
  constexpr int kChannels = kLanes * kTile.vectors;
  const E elements(args);
  const Segment* const segments = args.segments;
  const Segment* const segments_end = segments + args.segment_count;
  const char* packed = args.weights + part.channel / kChannels * args.group_bytes;
  for (int64_t channel = part.channel; channel < part.channel_end;
       channel += StepFrom<kTile>(channel, kChannels, part.channel_end),
               packed += args.group_bytes) {
    const bool whole = kTile.regular || part.channel_end - channel >= kChannels;
    const int channels = whole ? kChannels : static_cast<int>(part.channel_end - channel);
    if (!whole) packed = args.partial_weights;
    Buffers buffers = top;
    buffers.input += channel * E::kBytes;
    for (int64_t row = 0; row < rows; ++row) {
      Sums<kTile, E> sums;
      elements.Start(channel, sums);
      for (const Segment* segment = segments; segment != segments_end; ++segment) {
        const char* lines[] = {buffers.input + segment->input};
        elements.template AddRow<kTile, true>(lines, columns, channels, packed + segment->step,
                                              sums);
      }
      elements.template Finish<kTile>(buffers, sums, {pixels, count, channel, channels});
      buffers.input += args.row_step.input;
      buffers.output += args.row_step.output;
      if (buffers.extra != nullptr) buffers.extra += args.row_step.extra;
    }
  }
}

template <Tile kTile, class E>
void SlideAnyKernel(const SlidingArgs& args, const Part& part) {
  // For three taps, walking memory in order is worth more than the reuse.
  constexpr int64_t kMaxRows = kTile.width > 3 ? 14 : 2;
  const Pixels<kTile> pixels(args);
  for (int64_t row = part.row; row < part.row_end; row += kMaxRows) {
    const int64_t rows = part.row_end - row < kMaxRows ? part.row_end - row : kMaxRows;
    for (int64_t output = part.output; output < part.output_end;
         output += StepFrom<kTile>(output, kTile.outputs, part.output_end)) {
      const int64_t left = part.output_end - output;
      const int count =
          kTile.regular || left > kTile.outputs ? kTile.outputs : static_cast<int>(left);
      SlideDown<kTile, E>(args, part, BuffersAt(args, row, output), rows, {args, output}, pixels.at,
                          count);
    }
  }
}

// Each step through the channels asks for its share of the next tile's new lines, in order of
// address: the hardware does not follow a walk that goes across a tile's pixels first.
template <Tile kTile, int kSegments>
PADLESS_INLINE void PrefetchNextTile(const char* const (&lines)[kSegments][kTile.rows],
                                     int64_t& ahead) {
  constexpr int64_t kShare = kVectorBytes * kTile.vectors * kTile.outputs * kTile.stride;
  PADLESS_UNROLL
  for (int i = 0; i < kTile.rows * kTile.stride; ++i) {
    PADLESS_UNROLL
    for (int64_t byte = 0; byte < kShare; byte += kLineBytes) {
      Prefetch(lines[kSegments - 1 - i % kTile.stride][i / kTile.stride], ahead + byte);
    }
  }
  ahead += kShare - kVectorBytes * kTile.vectors;
}

// One tile through all the channels, for kSegments rows of a 3x3 kernel. With so few taps the loops
// around them would cost half as much again, so each line of input gets a register.
template <Tile kTile, int kSegments, class E, bool kMaySkip>
PADLESS_INLINE void SlideThroughChannels(const SlidingArgs& args, const Part& part,
                                         const Buffers& buffers, Columns<kTile> columns,
                                         const Offsets* pixels) {
  constexpr int kChannels = kLanes * kTile.vectors;
  constexpr int64_t kGroupBytes = 3 * E::RowBytes(3) * kTile.vectors / E::kVectors;
  const E elements(args);
  const char* lines[kSegments][kTile.rows];
  ForEachSum(lines, [&](const char*& line, int segment, int row) {
    line = buffers.input +
           (row * args.row_step.input + args.segments[segment].input + part.channel * E::kBytes);
  });
  int64_t ahead = columns[1] + (kTile.outputs * kTile.stride + 1) * args.column_step.input;
  const char* packed =
      args.weights + part.channel / (kLanes * E::kVectors) * args.group_bytes + args.segments->step;
  for (int64_t channel = part.channel; channel < part.channel_end; packed += kGroupBytes) {
    if (E::kBytes > 1 && args.prefetch) PrefetchNextTile<kTile>(lines, ahead);
    Sums<kTile, E> sums;
    elements.Start(channel, sums);
    PADLESS_UNROLL
    for (int i = 0; i < kSegments; ++i) {
      elements.template AddRow<kTile, kMaySkip>(lines[i], columns, kChannels,
                                                packed + i * E::RowBytes(3), sums);
    }
    elements.template Finish<kTile>(buffers, sums,
                                    {pixels, kTile.rows * kTile.outputs, channel, kChannels});
    const int64_t step =
        kTile.rows > 1 ? kChannels : StepFrom<kTile>(channel, kChannels, part.channel_end);
    ForEachSum(lines, [&](const char*& line, int, int) { line += step * E::kBytes; });
    channel += step;
  }
}

template <Tile kTile, int kSegments, class E>
void Slide3x3Kernel(const SlidingArgs& args, const Part& part) {
  const Pixels<kTile> pixels(args);
  for (int64_t row = part.row; row < part.row_end; row += kTile.rows) {
    for (int64_t output = part.output; output < part.output_end;
         output += StepFrom<kTile>(output, kTile.outputs, part.output_end)) {
      const Columns<kTile> columns(args, output);
      const Buffers buffers = BuffersAt(args, row, output);
      if constexpr (kTile.rows > 1) {
        if (columns[0] >= 0 && columns[Columns<kTile>::kCount - 1] >= 0) {
          SlideThroughChannels<kTile, kSegments, E, false>(args, part, buffers, columns, pixels.at);
          continue;
        }
      }
      SlideThroughChannels<kTile, kSegments, E, true>(args, part, buffers, columns, pixels.at);
    }
  }
}

template <class E>
int64_t RowsOf3x3(const SlidingArgs& args) {
  return args.group_bytes == 3 * E::RowBytes(3) ? args.segment_count : 0;
}

template <Tile kTile, class E>
Kernel* RegularKernel(const SlidingArgs& args) {
  if constexpr (kTile.rows > 1) {
    return Slide3x3Kernel<kTile, 3, E>;
  } else {
    if constexpr (kTile.width == 3) {
      if (RowsOf3x3<E>(args) == 3) return Slide3x3Kernel<kTile, 3, E>;
      if (RowsOf3x3<E>(args) == 2) return Slide3x3Kernel<kTile, 2, E>;
    }
    return SlideAnyKernel<kTile, E>;
  }
}

// Gives regular tiles as much of the rows as they can take, and the rest to an irregular one.
template <Tile kTile, class E>
void SlideRows(const SlidingArgs& args, int64_t row, int64_t row_end) {
  const auto slide = [&](Kernel* kernel, const Part& part) {
    if (part.output < part.output_end && part.channel < part.channel_end) kernel(args, part);
  };
  const int64_t channel_end = args.channel + args.channels;
  const int64_t whole_end =
      channel_end - (args.overlap_tail ? 0 : args.channels % (kLanes * E::kVectors));
  const int64_t begin = args.regular_begin;
  int64_t end = args.regular_end;
  int64_t middle = end;
  if constexpr (kTile.outputs == 4 && kLanes > 4) {
    // Tiles of 4 would waste an eighth of 7 or 14 outputs, so the last one or two are of 3.
    constexpr Tile kShort = {kTile.width, kTile.stride, 1, 3, kTile.vectors};
    const int64_t shorts = (begin - end) & 3;
    if (shorts < 3 && end - begin >= 3 * shorts) middle -= 3 * shorts;
    slide(RegularKernel<kShort, E>(args), {row, row_end, middle, end, args.channel, whole_end});
  }
  if (middle - begin < kTile.outputs || !args.may_store_twice) {
    const int64_t spare = (middle - begin) % kTile.outputs;
    middle -= spare;
    end -= spare;
  }
  slide(RegularKernel<kTile, E>(args), {row, row_end, begin, middle, args.channel, whole_end});

  constexpr Tile kLine = Line<E>(kTile.width, kTile.stride);
  constexpr Tile kIrregular = {kLine.width, kLine.stride, 1, kLine.outputs, kLine.vectors, false};
  Kernel* const irregular = SlideAnyKernel<kIrregular, E>;
  slide(irregular, {row, row_end, begin, end, whole_end, channel_end});
  slide(irregular, {row, row_end, 0, begin, args.channel, channel_end});
  slide(irregular, {row, row_end, end, args.outputs, args.channel, channel_end});
}

template <class E, int kWidth, int kStride>
void Slide(const SlidingArgs& args) {
  constexpr Tile kLine = Line<E>(kWidth, kStride);
  int64_t done = 0;
  if constexpr (kWidth == 3 && E::kBytes > 1) {
    constexpr Tile kBlock = Block(kStride);
    // A row of exactly one line tile would waste too much of its last block.
    if (RowsOf3x3<E>(args) == 3 && args.outputs != kLine.outputs &&
        args.channels % (int64_t{kLanes} * kBlock.vectors) == 0) {
      done = args.rows - args.rows % kBlock.rows;
      SlideRows<kBlock, E>(args, 0, done);
    }
  }
  if (done < args.rows) SlideRows<kLine, E>(args, done, args.rows);
}

template <class E>
constexpr SlidingKernels::ByWindow kByWindow = {{{Slide<E, 3, 1>, Slide<E, 3, 2>},
                                                 {Slide<E, 5, 1>, Slide<E, 5, 2>},
                                                 {Slide<E, 7, 1>, Slide<E, 7, 2>}}};

}  // namespace

constinit const SlidingKernels kSlidingKernels = {
    kByWindow<FloatElements>, kByWindow<ByteElements<int8_t>>, kByWindow<ByteElements<uint8_t>>,
    kPairsInterleave};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
