// The sliding tile for floats. Every tile adds an output's taps in the same order, so the choice of
// tile changes no bits.
#include "kernels/depthwise/tile.h"
#include "kernels/epilogue/store.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// Seven sums, with seven weights and an input, fill 15 registers.
constexpr Tile Line(int width, int stride) { return {width, stride, 1, 7, 1}; }
constexpr int kMaxPiece = 7;

// The irregular tile, which takes any kernel, in pieces of up to kMaxPiece taps.
constexpr Tile AnyLine(int stride, int outputs = 7) {
  return {kAnyWidth, stride, 1, outputs, 1, /*regular=*/false};
}

// A 3x3 is bound by the caches. This tile uses all of each cache line that it fetches, and
// finds a shared row still in L1. With 12 sums it fills 16 registers.
constexpr Tile TwoLines(int stride) {
  if (kVectorBytes >= kLineBytes) return {3, stride, 2, 7, 1};
  return {3, stride, 2, stride == 1 && kRegisters >= 16 ? 3 : 2, 2};
}

constexpr FloatBlock kBlock3x3 = {kLanes, 3, 3};

template <Tile kTile>
using FloatSums = Floats[kTile.rows * kTile.outputs][kTile.vectors];

template <Tile kTile>
PADLESS_INLINE void AddColumn(Floats x, int column, const Floats (&weights)[kTile.width],
                              FloatSums<kTile>& sums, int first, int64_t v) {
  // An input that feeds one sum is loaded by its multiply.
  const bool shared = column >= kTile.stride && column < Columns<kTile>::kCount - kTile.stride &&
                      (kTile.width > 3 || column % kTile.stride == 0);
  if (shared) x = InRegister(x);
  PADLESS_UNROLL
  for (int m = 0; m < kTile.outputs; ++m) {
    const int tap = column - m * kTile.stride;
    Floats& sum = sums[first + m][v];
    if (tap >= 0 && tap < kTile.width) Settle(sum = Fma(x, weights[tap], sum));
  }
  if (shared) Settle(x);
}

// Adds one row of the kernel, given each tile row's line of input. Only 3x3 kernels have tiles of
// several vectors.
template <Tile kTile, bool kMaySkip>
PADLESS_INLINE void AddRow(const char* (&lines)[kTile.rows], Columns<kTile>& columns,
                           const char* packed, FloatSums<kTile>& sums) {
  PADLESS_UNROLL
  for (int64_t v = 0; v < kTile.vectors; ++v, packed += kBlock3x3.Bytes()) {
    Floats weights[kTile.width];
    PADLESS_UNROLL
    for (int tap = 0; tap < kTile.width; ++tap)
      weights[tap] = InRegister(Load(packed + tap * kVectorBytes));
    PADLESS_UNROLL
    for (int row = 0; row < kTile.rows; ++row) {
      Pin(lines[row]);
      typename Columns<kTile>::Walk walk = {lines[row]};
      PADLESS_UNROLL
      for (int column = 0; column < Columns<kTile>::kCount; ++column) {
        if (!columns.template Has<kMaySkip>(column)) continue;
        const char* const from = columns.MoveTo(walk, column) + v * kVectorBytes;
        AddColumn<kTile>(Load(from), column, weights, sums, row * kTile.outputs, v);
      }
    }
    PADLESS_UNROLL
    for (const Floats weight : weights) Settle(weight);
  }
}

// Adds kTaps neighbouring taps of one row of the kernel.
template <Tile kTile, int kTaps, bool kPartial>
PADLESS_INLINE void AddPiece(const char* line, const int64_t* columns, int channels,
                             const char* packed, FloatSums<kTile>& sums) {
  constexpr Tile kPiece = {kTaps, kTile.stride, 1, kTile.outputs, 1};
  Floats weights[kTaps];
  PADLESS_UNROLL
  for (int tap = 0; tap < kTaps; ++tap)
    weights[tap] = InRegister(Load(packed + tap * kVectorBytes));
  Pin(columns);
  PADLESS_UNROLL
  for (int column = 0; column < Columns<kPiece>::kCount; ++column) {
    if (column % kTile.stride >= kTaps || __builtin_expect(columns[column] < 0, 0)) continue;
    AddColumn<kPiece>(LoadLanes<kPartial>(line + columns[column], channels), column, weights, sums,
                      0, 0);
  }
  PADLESS_UNROLL
  for (const Floats weight : weights) Settle(weight);
}

// Adds the last `taps` of a row, which are at most kTaps.
template <Tile kTile, int kTaps, bool kPartial>
PADLESS_INLINE void AddLastPiece(int64_t taps, const char* line, const int64_t* columns,
                                 int channels, const char* packed, FloatSums<kTile>& sums) {
  if (taps == kTaps) return AddPiece<kTile, kTaps, kPartial>(line, columns, channels, packed, sums);
  if constexpr (kTaps > 1) {
    AddLastPiece<kTile, kTaps - 1, kPartial>(taps, line, columns, channels, packed, sums);
  }
}

// AddRow for the irregular tile.
template <Tile kTile, bool kPartial>
PADLESS_INLINE void AddPieces(int64_t taps, const char* line, const int64_t* columns, int channels,
                              const char* packed, FloatSums<kTile>& sums) {
  for (; taps >= kMaxPiece; taps -= kMaxPiece) {
    AddPiece<kTile, kMaxPiece, kPartial>(line, columns, channels, packed, sums);
    columns += kMaxPiece;
    packed += kMaxPiece * kVectorBytes;
  }
  AddLastPiece<kTile, kMaxPiece - 1, kPartial>(taps, line, columns, channels, packed, sums);
}

template <Tile kTile>
PADLESS_INLINE void StartWithBias(const Epilogue& epilogue, int64_t channel,
                                  FloatSums<kTile>& sums) {
  StartSums(sums, {BiasAt(epilogue, channel)}, [](const char* bias) { return Load(bias); });
}

// Asks for one line of each of `count` pixels. The hardware does not follow a walk that goes across
// a tile's pixels first.
template <int kCount>
PADLESS_INLINE void PrefetchPixels(const char* buffer, int64_t offset, int64_t step) {
  PADLESS_UNROLL
  for (int i = 0; i < kCount; ++i, Pin(offset += step)) Prefetch<2>(buffer, offset);
}

// Takes a tile down some rows before the next channels, to find most of its inputs and all its
// weights in L1. An irregular tile may be given only the channels after the whole blocks, and with
// kPartial it then loads no others.
template <Tile kTile, bool kPartial, class ColumnList>
PADLESS_INLINE void SlideDown(const SlidingArgs& args, const Part& part, const Buffers& top,
                              int64_t rows, ColumnList columns, const Offsets* pixels, int count) {
  const int channels = kTile.regular ? kLanes : LanesFor(part.channel_end - part.channel);
  const KernelRow* const first_row = args.kernel_rows;
  const KernelRow* const rows_end = first_row + args.kernel_row_count;
  const char* packed = channels < kLanes ? args.partial_weights
                                         : args.weights + part.channel / kLanes * args.block_bytes;
  for (int64_t channel = part.channel; channel < part.channel_end;
       channel += StepFrom<kTile.regular>(channel, kLanes, part.channel_end),
               packed += args.block_bytes) {
    Buffers buffers = top;
    buffers.input += channel * kFloatBytes;
    for (int64_t row = 0; row < rows; ++row) {
      if (args.prefetch && channel * kFloatBytes % kLineBytes < kVectorBytes) {
        const Offsets& step = args.column_step;
        const int64_t ahead =
            columns[(kTile.outputs - 1) * kTile.stride] + args.kernel_width * step.input;
        for (const KernelRow* fresh = rows_end;
             fresh != first_row && rows_end - fresh < kTile.stride;)
          PrefetchPixels<kTile.outputs * kTile.stride>(buffers.input, (--fresh)->input + ahead,
                                                       step.input);
        PrefetchPixels<kTile.outputs>(
            buffers.output, channel * kFloatBytes + kTile.outputs * step.output, step.output);
      }
      FloatSums<kTile> sums;
      StartWithBias<kTile>(args.epilogue, channel, sums);
      for (const KernelRow* kernel_row = first_row; kernel_row != rows_end; ++kernel_row) {
        const char* lines[] = {buffers.input + kernel_row->input};
        if constexpr (kTile.regular) {
          AddRow<kTile, true>(lines, columns, packed + kernel_row->weights, sums);
        } else {
          AddPieces<kTile, kPartial>(args.kernel_width, lines[0], columns, channels,
                                     packed + kernel_row->weights, sums);
        }
      }
      StoreTile(args.epilogue, buffers, sums, {pixels, count, channel, channels});
      buffers.input += args.row_step.input;
      buffers.output += args.row_step.output;
      if (buffers.residual != nullptr) buffers.residual += args.row_step.residual;
    }
  }
}

template <Tile kTile, bool kPartial = false>
void SlideAnyKernel(const SlidingArgs& args, const Part& part) {
  // For three taps or a single row, walking memory in order is worth more than the reuse.
  const int64_t max_rows = args.kernel_width > 3 && args.kernel_height > 1 ? 14 : 2;
  const Pixels<kTile> pixels(args);
  for (int64_t row = part.row; row < part.row_end; row += max_rows) {
    const int64_t rows = part.row_end - row < max_rows ? part.row_end - row : max_rows;
    for (int64_t output = part.output; output < part.output_end;
         output += StepFrom<kTile.regular>(output, kTile.outputs, part.output_end)) {
      const auto slide = [&](auto columns) __attribute__((always_inline)) {
        SlideDown<kTile, kPartial>(args, part, BuffersAt(args, row, output), rows, columns,
                                   pixels.at, OutputsAt<kTile>(output, part));
      };
      if constexpr (kTile.regular) {
        slide(Columns<kTile>(args, output));
      } else {
        slide(args.columns + output * kTile.stride);
      }
    }
  }
}

// For the channels after the whole blocks. A masked load can take ten times as long as a whole one.
template <Tile kTile>
void SlideTail(const SlidingArgs& args, const Part& part) {
  const auto slide = [&](TileKernel* kernel, int64_t begin, int64_t end) {
    Part some = part;
    if (begin > some.output) some.output = begin;
    if (end < some.output_end) some.output_end = end;
    RunUnlessEmpty(kernel, args, some);
  };
  // A tile loads the columns of all its outputs, also of those that it does not store.
  const int64_t begin = args.dense_begin > part.output ? args.dense_begin : part.output;
  const int64_t end =
      args.dense_end - (kTile.outputs - 1) > begin ? args.dense_end - (kTile.outputs - 1) : begin;
  slide(SlideAnyKernel<kTile, true>, 0, begin);
  slide(SlideAnyKernel<kTile>, begin, end);
  slide(SlideAnyKernel<kTile, true>, end, args.outputs);
}

template <int kStride>
void SlideIrregular(const SlidingArgs& args, const Part& part) {
  Part whole = part;
  Part tail = part;
  whole.channel_end = tail.channel = part.channel_end - (part.channel_end - part.channel) % kLanes;
  RunUnlessEmpty(SlideTail<AnyLine(kStride)>, args, tail);
  if constexpr (kRegisters >= 32 && kStride == 1) {
    // Twice the outputs halve what a wide kernel reads from L2.
    constexpr Tile kLong = AnyLine(kStride, kMaxTileOutputs);
    Part most = whole;
    const int64_t rest = (part.output_end - part.output) % kLong.outputs;
    if (rest <= AnyLine(kStride).outputs) most.output_end -= rest;
    RunUnlessEmpty(SlideAnyKernel<kLong>, args, most);
    whole.output = most.output_end;
  }
  RunUnlessEmpty(SlideAnyKernel<AnyLine(kStride)>, args, whole);
}

// Each step through the channels asks for its share of the next tile's new lines, in order of
// address: the hardware does not follow a walk that goes across a tile's pixels first.
template <Tile kTile, int kKernelRows>
PADLESS_INLINE void PrefetchNextTile(const char* const (&lines)[kKernelRows][kTile.rows],
                                     int64_t& ahead) {
  constexpr int64_t kShare = kVectorBytes * kTile.vectors * kTile.outputs * kTile.stride;
  PADLESS_UNROLL
  for (int i = 0; i < kTile.rows * kTile.stride; ++i) {
    PADLESS_UNROLL
    for (int64_t byte = 0; byte < kShare; byte += kLineBytes) {
      Prefetch(lines[kKernelRows - 1 - i % kTile.stride][i / kTile.stride], ahead + byte);
    }
  }
  ahead += kShare - kVectorBytes * kTile.vectors;
}

// One tile through all the channels, for kKernelRows rows of a 3x3 kernel. With so few taps the
// loops around them would cost half as much again, so each line of input gets a register.
template <Tile kTile, int kKernelRows, bool kMaySkip>
PADLESS_INLINE void SlideThroughChannels(const SlidingArgs& args, const Part& part,
                                         const Buffers& buffers, Columns<kTile> columns,
                                         const Offsets* pixels) {
  constexpr int kChannels = kLanes * kTile.vectors;
  const char* lines[kKernelRows][kTile.rows];
  ForEachSum(lines, [&](const char*& line, int kernel_row, int row) {
    line = buffers.input + (row * args.row_step.input + args.kernel_rows[kernel_row].input +
                            part.channel * kFloatBytes);
  });
  int64_t ahead = columns[1] + (kTile.outputs * kTile.stride + 1) * args.column_step.input;
  const char* packed =
      args.weights + part.channel / kLanes * args.block_bytes + args.kernel_rows->weights;
  for (int64_t channel = part.channel; channel < part.channel_end;
       packed += kTile.vectors * kBlock3x3.Bytes()) {
    if (args.prefetch) PrefetchNextTile<kTile>(lines, ahead);
    FloatSums<kTile> sums;
    StartWithBias<kTile>(args.epilogue, channel, sums);
    PADLESS_UNROLL
    for (int i = 0; i < kKernelRows; ++i) {
      AddRow<kTile, kMaySkip>(lines[i], columns, packed + kBlock3x3.Tap(i), sums);
    }
    StoreTile(args.epilogue, buffers, sums,
              {pixels, kTile.rows * kTile.outputs, channel, kChannels});
    const int64_t step =
        kTile.rows > 1 ? kChannels : StepFrom<kTile.regular>(channel, kChannels, part.channel_end);
    ForEachSum(lines, [&](const char*& line, int, int) { line += step * kFloatBytes; });
    channel += step;
  }
}

template <Tile kTile, int kKernelRows>
void Slide3x3Kernel(const SlidingArgs& args, const Part& part) {
  PADLESS_CHECK(args.block_bytes == kBlock3x3.Bytes());
  // A border leaves out the middle row only along with another.
  PADLESS_CHECK(args.kernel_rows[1].weights - args.kernel_rows[0].weights == kBlock3x3.Tap(1));
  const Pixels<kTile> pixels(args);
  for (int64_t row = part.row; row < part.row_end; row += kTile.rows) {
    for (int64_t output = part.output; output < part.output_end;
         output += StepFrom<kTile.regular>(output, kTile.outputs, part.output_end)) {
      const Columns<kTile> columns(args, output);
      const Buffers buffers = BuffersAt(args, row, output);
      if constexpr (kTile.rows > 1) {
        if (columns[0] >= 0 && columns[Columns<kTile>::kCount - 1] >= 0) {
          SlideThroughChannels<kTile, kKernelRows, false>(args, part, buffers, columns, pixels.at);
          continue;
        }
      }
      SlideThroughChannels<kTile, kKernelRows, true>(args, part, buffers, columns, pixels.at);
    }
  }
}

// For a kernel that is 3 wide: how many rows meet data if it is 3 high too, or else 0.
int64_t RowsOf3x3(const SlidingArgs& args) {
  return args.kernel_height == 3 ? args.kernel_row_count : 0;
}

template <Tile kTile>
TileKernel* RegularKernel(const SlidingArgs& args) {
  if constexpr (kTile.rows > 1) {
    return Slide3x3Kernel<kTile, 3>;
  } else {
    if constexpr (kTile.width == 3) {
      if (RowsOf3x3(args) == 3) return Slide3x3Kernel<kTile, 3>;
      if (RowsOf3x3(args) == 2) return Slide3x3Kernel<kTile, 2>;
    }
    return SlideAnyKernel<kTile>;
  }
}

template <Tile kTile>
void SlideRows(const SlidingArgs& args, int64_t row, int64_t row_end) {
  Part part = RegularPart(args, row, row_end, kLanes);
  const int64_t outputs = part.output_end - part.output;
  if (outputs < kTile.outputs || !args.may_store_twice) part.output_end -= outputs % kTile.outputs;
  RunUnlessEmpty(RegularKernel<kTile>(args), args, part);
  SlideAround(part, SlideIrregular<kTile.stride>, args);
}

template <int kWidth, int kStride>
void SlideFloats(const SlidingArgs& args) {
  constexpr Tile kLine = Line(kWidth, kStride);
  PADLESS_CHECK(args.channel % kLanes == 0 && args.kernel_row_count <= args.kernel_height);
  int64_t done = 0;
  if constexpr (kWidth == 3) {
    constexpr Tile kTwoLines = TwoLines(kStride);
    // A row of exactly one line tile would waste too much of the last narrower one.
    if (RowsOf3x3(args) == 3 && args.outputs != kLine.outputs &&
        args.channels % (int64_t{kLanes} * kTwoLines.vectors) == 0) {
      done = args.rows - args.rows % kTwoLines.rows;
      SlideRows<kTwoLines>(args, 0, done);
    }
  }
  if constexpr (kWidth == kAnyWidth) {
    SlideIrregular<kStride>(
        args, {0, args.rows, 0, args.outputs, args.channel, args.channel + args.channels});
  } else if (done < args.rows) {
    SlideRows<kLine>(args, done, args.rows);
  }
}

template <int kWidth, int kStride>
int TileColumns(int64_t kernel_height) {
  if (kWidth == 3 && kernel_height == 3) return Columns<TwoLines(kStride)>::kCount;
  return Columns<Line(kWidth == kAnyWidth ? kMaxPiece : kWidth, kStride)>::kCount;
}

template <int kWidth, int kStride>
constexpr SlidingKernel kKernel = {.types = {},
                                   .width = kWidth,
                                   .stride = kStride,
                                   .max_dilation = 6,
                                   .layout = {SlidingPacking::kFloats, kLanes},
                                   .tile_columns = TileColumns<kWidth, kStride>,
                                   .run = SlideFloats<kWidth, kStride>};

// The first that fits is chosen.
constexpr SlidingKernel kRows[] = {kKernel<3, 1>,         kKernel<3, 2>,
#if !defined(PADLESS_FEW_TILES)
                                   kKernel<5, 1>,         kKernel<5, 2>,
                                   kKernel<7, 1>,         kKernel<7, 2>,
#endif
                                   kKernel<kAnyWidth, 1>, kKernel<kAnyWidth, 2>};

}  // namespace

constinit const Rows<SlidingKernel> kSlidingKernels(kRows);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
