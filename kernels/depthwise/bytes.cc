// The sliding tile for 8-bit inputs. They are widened to 16 bits and paired, so that one multiply
// takes two taps: those of two rows where it can, or else two of a row. See PairBlock for the
// weights. Sums may wrap on the way; the operator has checked that the total fits.
#include "kernels/depthwise/tile.h"
#include "kernels/epilogue/store_bytes.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

constexpr SlidingLayout kLayout = {SlidingPacking::kPairs, kLanes, !kPairsInterleave};
constexpr int kBlockVectors = PairBlock::kVectors;
constexpr int kBlockChannels = kLayout.BlockChannels();

// The places of the bias, the factors and the shifts are the same for every kernel.
constexpr PairBlock kBlock3x3 = {kLanes, 3, 3};

// A tile's sums for one block of channels, in Order::kPairs.
template <Tile kTile, class Byte>
class PairSums {
 public:
  PADLESS_INLINE PairSums(const SlidingArgs& args, Columns<kTile>& columns, const char* block,
                          int64_t fill_count)
      : args_(args), columns_(columns) {
    Ints bias[kBlockVectors] = {Splat(0), Splat(0)};
    const auto add = [&](const char* entry) {
      bias[0] += Load<Ints>(entry);
      bias[1] += Load<Ints>(entry + kVectorBytes);
    };
    add(block + kBlock3x3.Bias());
    for (int64_t i = 0; i < fill_count; ++i) add(block + args.fills[i]);
    ForEachSum(sums_, [&](Sum& sum, int, int v) { sum = __builtin_bit_cast(Sum, bias[v]); });
  }

  // Adds one row, two paired rows, or two and the third of a 3x3 kernel. Going column by column,
  // it finishes each sum early, and one that finds no register is stored only once.
  template <int kRows>
  PADLESS_INLINE void AddRows(const char* input, const KernelRow* rows, const char* packed) {
    constexpr int kColumns = Columns<kTile>::kCount;
    constexpr int64_t kToOddRow = kRows == 3 ? kBlock3x3.OneRow(2) - kBlock3x3.TwoRows(0) : 0;
    Walk walks[kRows];
    for (int i = 0; i < kRows; ++i) walks[i].line = input + rows[i].input;
    PADLESS_UNROLL
    for (Walk& walk : walks) Pin(walk.line);
    Shorts left = Splat(int16_t{0});
    PADLESS_UNROLL
    for (int column = 0; column < kColumns; ++column) {
      Shorts x[kRows];
      LoadColumn(walks, column, x);
      if constexpr (kRows > 1) AddPairs(x[0], x[1], packed, 0, column, kTile.width);
      if constexpr (kRows % 2 == 1) {
        // Column 0 goes with 1, 2 with 3 and so on, whether a window starts at the left or right.
        if (column % 2 == 0) left = x[kRows - 1];
        if (column % 2 == 0 && column + 1 < kColumns) continue;
        AddPairs(left, x[kRows - 1], packed, kToOddRow, column | 1, kTile.width + 1);
      }
    }
  }

  PADLESS_INLINE void Finish(const char* block, const Buffers& buffers, const Destination& to) {
    Ints totals[kTile.outputs][kBlockVectors];
    ForEachSum(totals,
               [&](Ints& total, int m, int v) { total = __builtin_bit_cast(Ints, sums_[m][v]); });
    const Requantization& requantization = args_.epilogue.requantization;
    Shrink(requantization, block + kBlock3x3.Factors(), block + kBlock3x3.Shifts(), totals);
    StoreSteps<Order::kPairs>(requantization, buffers, totals, to);
  }

 private:
  using Sum = ByteDot::Sum;
  using Walk = typename Columns<kTile>::Walk;

  template <int kRows>
  PADLESS_INLINE void LoadColumn(Walk (&walks)[kRows], int column, Shorts (&x)[kRows]) {
    if (columns_.Has(column)) {
      PADLESS_UNROLL
      for (int row = 0; row < kRows; ++row)
        x[row] = WidenToShorts(columns_.MoveTo(walks[row], column), Byte{});
    } else {
      PADLESS_UNROLL
      for (Shorts& padding : x) padding = SplatWord<Shorts>(args_.padding);
    }
  }

  // There are `count` entries of weights at `packed + offset`. The first output takes number
  // `index`, and each next output the one that is a stride earlier.
  PADLESS_INLINE void AddPairs(Shorts first, Shorts second, const char*& packed, int64_t offset,
                               int index, int count) {
    Pin(packed);  // So that each multiply takes its weights from memory.
    PADLESS_UNROLL
    for (int v = 0; v < kBlockVectors; ++v) {
      Shorts pairs = v == 0 ? PairUp<0>(first, second) : PairUp<1>(first, second);
      // Or the compiler takes the halves apart again for each multiply.
      if constexpr (!kPairsInterleave) {
        pairs = __builtin_bit_cast(Shorts, InRegister(__builtin_bit_cast(Floats, pairs)));
      }
      PADLESS_UNROLL
      for (int m = 0; m < kTile.outputs; ++m) {
        const int entry = index - m * kTile.stride;
        if (entry < 0 || entry >= count) continue;
        const auto weights =
            Load<Shorts>(packed + offset + entry * kBlock3x3.EntryBytes() + v * kVectorBytes);
        sums_[m][v] = AddPairProducts(pairs, weights, sums_[m][v]);
#if defined(__clang__) || defined(__aarch64__)
        Settle(sums_[m][v]);  // Or all multiplies move past the last column, and the inputs spill.
#endif
      }
    }
  }

  const SlidingArgs& args_;
  Columns<kTile>& columns_;
  Sum sums_[kTile.outputs][kBlockVectors];
};

// One tile through all the channels. kRows is 0 for any kernel rows, or else as in
// RegularByteKernel.
template <Tile kTile, class Byte, int kRows>
PADLESS_INLINE void SlideThroughBlocks(const SlidingArgs& args, const Part& part,
                                       const Buffers& buffers, Columns<kTile> columns,
                                       const Offsets* pixels, int count) {
  const KernelRow* const kernel_rows = args.kernel_rows;
  const char* block = args.weights + part.channel / kBlockChannels * args.block_bytes;
  for (int64_t channel = part.channel; channel < part.channel_end; block += args.block_bytes) {
    const char* const input = buffers.input + channel;
    PairSums<kTile, Byte> sums(args, columns, block, kRows == 3 ? 0 : args.fill_count);
    if constexpr (kRows > 0) {
      sums.template AddRows<kRows>(
          input, kernel_rows, block + (kRows == 3 ? kBlock3x3.TwoRows(0) : kernel_rows->weights));
    } else {
      const KernelRow* row = kernel_rows;
      for (; row != kernel_rows + args.paired_count; row += 2) {
        sums.template AddRows<2>(input, row, block + row->weights);
      }
      for (; row != kernel_rows + args.kernel_row_count; ++row) {
        sums.template AddRows<1>(input, row, block + row->weights);
      }
    }
    sums.Finish(block, buffers, {pixels, count, channel, kBlockChannels});
    channel += StepFrom</*kOverlap=*/true>(channel, kBlockChannels, part.channel_end);
  }
}

template <Tile kTile, class Byte, int kRows = 0>
[[gnu::noinline]] void SlideByteTile(const SlidingArgs& args, const Part& part) {
  const Pixels<kTile> pixels(args);
  for (int64_t row = part.row; row < part.row_end; ++row) {
    for (int64_t output = part.output; output < part.output_end;
         output += StepFrom<kTile.regular>(output, kTile.outputs, part.output_end)) {
      SlideThroughBlocks<kTile, Byte, kRows>(args, part, BuffersAt(args, row, output),
                                             {args, output}, pixels.at,
                                             OutputsAt<kTile>(output, part));
    }
  }
}

// With three taps to a row, the loops over the rows would cost a fifth. So two paired rows have a
// kernel of their own, and so does the whole of a 3x3.
template <Tile kTile, class Byte>
TileKernel* RegularByteKernel(const SlidingArgs& args) {
  if constexpr (kTile.width == 3) {
    if (args.paired_count == 2 && args.kernel_row_count == 2) return SlideByteTile<kTile, Byte, 2>;
    if (args.kernel_height == 3 && args.kernel_row_count == 3) return SlideByteTile<kTile, Byte, 3>;
  }
  return SlideByteTile<kTile, Byte>;
}

// With 16 registers a few of these 14 sums spill, which costs less than a narrower tile's halo.
constexpr Tile RegularTile(int width, int stride) { return {width, stride, 1, 7, kBlockVectors}; }

template <class Byte, int kWidth, int kStride>
void SlideBytes(const SlidingArgs& args) {
  PADLESS_CHECK(args.epilogue.requantization.shrinks);
  PADLESS_CHECK(args.channel % kBlockChannels == 0 && args.channels >= kBlockChannels);
  PADLESS_CHECK(args.overlap_tail || args.channels % kBlockChannels == 0);
  constexpr Tile kIrregular = {kWidth, kStride, 1, 4, kBlockVectors, false};
  Part part = RegularPart(args, 0, args.rows, kBlockChannels);
#if defined(PADLESS_FEW_TILES)
  part.output_end = part.output;
#else
  constexpr Tile kRegular = RegularTile(kWidth, kStride);
  const int64_t outputs = part.output_end - part.output;
  int64_t rest = outputs % kRegular.outputs;
  if (outputs > kRegular.outputs) {
    if (rest > kIrregular.outputs) rest = 0;  // One more tile, which overlaps.
    if (rest == 1) rest += kRegular.outputs;  // Two full irregular tiles.
  }
  part.output_end -= rest;
  RunUnlessEmpty(RegularByteKernel<kRegular, Byte>(args), args, part);
#endif
  SlideAround(part, SlideByteTile<kIrregular, Byte>, args);
}

template <int kWidth, int kStride>
int TileColumns(int64_t /*kernel_height*/) {
  return Columns<RegularTile(kWidth, kStride)>::kCount;
}

template <class Byte, int kWidth, int kStride>
constexpr SlidingKernel kKernel = {.types = ByteTypes(DataTypeOf<Byte>()),
                                   .width = kWidth,
                                   .stride = kStride,
                                   .max_dilation = 16,
                                   .layout = kLayout,
                                   .tile_columns = TileColumns<kWidth, kStride>,
                                   .run = SlideBytes<Byte, kWidth, kStride>};

constexpr SlidingKernel kAllRows[] = {
    kKernel<int8_t, 3, 1>,  kKernel<int8_t, 3, 2>,  kKernel<int8_t, 5, 1>,  kKernel<int8_t, 5, 2>,
    kKernel<int8_t, 7, 1>,  kKernel<int8_t, 7, 2>,  kKernel<uint8_t, 3, 1>, kKernel<uint8_t, 3, 2>,
    kKernel<uint8_t, 5, 1>, kKernel<uint8_t, 5, 2>, kKernel<uint8_t, 7, 1>, kKernel<uint8_t, 7, 2>};

}  // namespace

constinit const Rows<SlidingKernel> kByteSlidingKernels(kAllRows);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
