// The sliding tile for 8-bit inputs. They are widened to 16 bits and paired, so that one multiply
// takes two taps: those of two rows where it can, or else two of a row. See SlidingArgs for the
// weights. Sums may wrap on the way; the operator has checked that the total fits.
#include "kernels/sliding_tile.h"
#include "kernels/store_bytes.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

constexpr int kGroupVectors = 2;
constexpr int kGroupChannels = kGroupVectors * kLanes;
constexpr int64_t kEntryBytes = kGroupVectors * kVectorBytes;  // Of a packed group.

// Where a whole 3x3 kernel's weights are in a group.
constexpr int64_t kTopRows = kGroupHeaderEntries * kEntryBytes;
constexpr int64_t kTopRowsToThird = 3 * kEntryBytes;

// A tile's sums for one group of channels, in Order::kPairs.
template <Tile kTile, class Byte>
class PairSums {
 public:
  PADLESS_INLINE PairSums(const SlidingArgs& args, Columns<kTile>& columns, const char* group,
                          int64_t fill_count)
      : args_(args), columns_(columns) {
    Ints bias[kGroupVectors] = {Splat(0), Splat(0)};
    const auto add = [&](const char* entry) {
      bias[0] += Load<Ints>(entry);
      bias[1] += Load<Ints>(entry + kVectorBytes);
    };
    add(group + kBiasEntry * kEntryBytes);
    for (int64_t i = 0; i < fill_count; ++i)
      add(group + args.segments[args.segment_count + i].step);
    ForEachSum(sums_, [&](Sum& sum, int, int v) { sum = __builtin_bit_cast(Sum, bias[v]); });
  }

  // Adds one row, two paired rows, or two and the third of a 3x3 kernel. Going column by column,
  // it finishes each sum early, and one that finds no register is stored only once.
  template <int kRows>
  PADLESS_INLINE void AddRows(const char* (&lines)[kRows], const char* packed) {
    constexpr int kColumns = Columns<kTile>::kCount;
    PADLESS_UNROLL
    for (const char*& line : lines) Pin(line);
    Shorts left = Splat(int16_t{0});
    PADLESS_UNROLL
    for (int column = 0; column < kColumns; ++column) {
      Shorts x[kRows];
      LoadColumn(lines, column, x);
      if constexpr (kRows > 1) AddPairs(x[0], x[1], packed, 0, column, kTile.width);
      if constexpr (kRows % 2 == 1) {
        // Column 0 goes with 1, 2 with 3 and so on, whether a window starts at the left or right.
        if (column % 2 == 0) left = x[kRows - 1];
        if (column % 2 == 0 && column + 1 < kColumns) continue;
        AddPairs(left, x[kRows - 1], packed, kRows > 1 ? kTopRowsToThird : 0, column | 1,
                 kTile.width + 1);
      }
    }
  }

  PADLESS_INLINE void Finish(const char* group, const Buffers& buffers, const Destination& to) {
    Ints totals[kTile.outputs][kGroupVectors];
    ForEachSum(totals,
               [&](Ints& total, int m, int v) { total = __builtin_bit_cast(Ints, sums_[m][v]); });
    Shrink(args_.epilogue, group + kFactorEntry * kEntryBytes, group + kShiftEntry * kEntryBytes,
           totals);
    StoreSteps<Order::kPairs>(args_.epilogue, buffers, totals, to);
  }

 private:
  using Sum = ByteDot::Sum;

  template <int kRows>
  PADLESS_INLINE void LoadColumn(const char* (&lines)[kRows], int column, Shorts (&x)[kRows]) {
    if (columns_.Has(column)) {
      PADLESS_UNROLL
      for (int row = 0; row < kRows; ++row)
        x[row] = WidenToShorts(columns_.Address(lines[row], column, row), Byte{});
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
    for (int v = 0; v < kGroupVectors; ++v) {
      const Shorts pairs = v == 0 ? PairUp<0>(first, second) : PairUp<1>(first, second);
      PADLESS_UNROLL
      for (int m = 0; m < kTile.outputs; ++m) {
        const int entry = index - m * kTile.stride;
        if (entry < 0 || entry >= count) continue;
        const auto weights = Load<Shorts>(packed + offset + entry * kEntryBytes + v * kVectorBytes);
        sums_[m][v] = AddPairProducts(pairs, weights, sums_[m][v]);
      }
    }
  }

  const SlidingArgs& args_;
  Columns<kTile>& columns_;
  Sum sums_[kTile.outputs][kGroupVectors];
};

// One tile through all the channels. kRows is 0 for any segments, or else as in RegularByteKernel.
template <Tile kTile, class Byte, int kRows>
PADLESS_INLINE void SlideThroughGroups(const SlidingArgs& args, const Part& part,
                                       const Buffers& buffers, Columns<kTile> columns,
                                       const Offsets* pixels, int count) {
  const Segment* const segments = args.segments;
  const char* group = args.weights + part.channel / kGroupChannels * args.group_bytes;
  for (int64_t channel = part.channel; channel < part.channel_end; group += args.group_bytes) {
    const char* const input = buffers.input + channel;
    PairSums<kTile, Byte> sums(args, columns, group, kRows == 3 ? 0 : args.fill_count);
    const auto add = [&]<int kCount>(const Segment* rows, int64_t step)
        __attribute__((always_inline)) {
      const char* lines[kCount];
      for (int i = 0; i < kCount; ++i) lines[i] = input + rows[i].input;
      sums.AddRows(lines, group + step);
    };
    if constexpr (kRows > 0) {
      add.template operator()<kRows>(segments, kRows == 3 ? kTopRows : segments->step);
    } else {
      const Segment* row = segments;
      for (; row != segments + args.paired_count; row += 2)
        add.template operator()<2>(row, row->step);
      for (; row != segments + args.segment_count; ++row)
        add.template operator()<1>(row, row->step);
    }
    sums.Finish(group, buffers, {pixels, count, channel, kGroupChannels});
    channel += StepFrom</*kOverlap=*/true>(channel, kGroupChannels, part.channel_end);
  }
}

template <Tile kTile, class Byte, int kRows = 0>
[[gnu::noinline]] void SlideByteTile(const SlidingArgs& args, const Part& part) {
  const Pixels<kTile> pixels(args);
  for (int64_t row = part.row; row < part.row_end; ++row) {
    for (int64_t output = part.output; output < part.output_end;
         output += StepFrom<kTile.regular>(output, kTile.outputs, part.output_end)) {
      SlideThroughGroups<kTile, Byte, kRows>(args, part, BuffersAt(args, row, output),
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
    if (args.paired_count == 2 && args.segment_count == 2) return SlideByteTile<kTile, Byte, 2>;
    if (args.paired_count == 2 && args.segment_count == 3 && args.fill_count == 0 &&
        args.segments[0].step == kTopRows && args.segments[2].step == kTopRows + kTopRowsToThird) {
      return SlideByteTile<kTile, Byte, 3>;
    }
  }
  return SlideByteTile<kTile, Byte>;
}

template <class Byte, int kWidth, int kStride>
void SlideBytes(const SlidingArgs& args) {
  // With 16 registers a few of these 14 sums spill, which costs less than a narrower tile's halo.
  constexpr Tile kRegular = {kWidth, kStride, 1, 7, kGroupVectors};
  constexpr Tile kIrregular = {kWidth, kStride, 1, 4, kGroupVectors, false};
  Part part = RegularPart(args, 0, args.rows, kGroupChannels);
  const int64_t outputs = part.output_end - part.output;
  int64_t rest = outputs % kRegular.outputs;
  if (outputs > kRegular.outputs) {
    if (rest > kIrregular.outputs) rest = 0;  // One more tile, which overlaps.
    if (rest == 1) rest += kRegular.outputs;  // Two full irregular tiles.
  }
  part.output_end -= rest;
  RunUnlessEmpty(RegularByteKernel<kRegular, Byte>(args), args, part);
  SlideAround(part, SlideByteTile<kIrregular, Byte>, args);
}

template <class Byte>
constexpr SlidingKernels kByWindow = {{{SlideBytes<Byte, 3, 1>, SlideBytes<Byte, 3, 2>},
                                       {SlideBytes<Byte, 5, 1>, SlideBytes<Byte, 5, 2>},
                                       {SlideBytes<Byte, 7, 1>, SlideBytes<Byte, 7, 2>}}};

}  // namespace

constinit const ByteSlidingKernels kByteSlidingKernels = {kByWindow<int8_t>, kByWindow<uint8_t>,
                                                          kPairsInterleave};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
