// How the sliding tile's weights are packed; the kernels and the packers both go by this.
//
// The channels come in blocks, each packed by itself. A kernel is `rows` rows of `width` taps.
// All places are in bytes from the start of a block.
#ifndef PADLESS_KERNELS_DEPTHWISE_LAYOUT_H_
#define PADLESS_KERNELS_DEPTHWISE_LAYOUT_H_

#include "kernels/common.h"

namespace padless::kernels {

// A block of one vector of channels, as [row][tap][lane].
struct FloatBlock {
  int lanes;
  int64_t rows;
  int64_t width;

  PADLESS_INLINE constexpr int64_t Tap(int64_t row, int64_t tap = 0) const {
    return (row * width + tap) * lanes * kLaneBytes;
  }
  PADLESS_INLINE constexpr int64_t Bytes() const { return Tap(rows); }
};

// A block of two vectors of channels, for a tile that multiplies 16-bit taps in pairs. It is a list
// of entries, each with a 32-bit lane for every channel. What a window without borders reads comes
// first, in order.
struct PairBlock {
  static constexpr int kVectors = 2;

  int lanes;
  int64_t rows;
  int64_t width;
  bool planar = false;  // A vector has the first halves of its pairs, then the second.

  PADLESS_INLINE constexpr int64_t EntryBytes() const { return kLaneBytes * kVectors * lanes; }

  // Which 32-bit word of an entry belongs to a channel. This is the order that PairUp leaves.
  PADLESS_INLINE constexpr int64_t WordOf(int64_t channel) const {
    return channel / 4 % 2 * lanes + channel / 8 * 4 + channel % 4;
  }
  // The same for the first or second 16 bits of a pair.
  PADLESS_INLINE constexpr int64_t HalfOf(int64_t channel, int half) const {
    const int64_t word = WordOf(channel);
    return planar ? word + (word / lanes + half) * lanes : 2 * word + half;
  }

  // One entry each, in place of the epilogue's arrays.
  PADLESS_INLINE constexpr int64_t Shifts() const { return 0; }
  PADLESS_INLINE constexpr int64_t Factors() const { return EntryBytes(); }
  PADLESS_INLINE constexpr int64_t Bias() const { return 2 * EntryBytes(); }

  // `width` entries: entry t pairs tap t of `row` with tap t of the next row.
  PADLESS_INLINE constexpr int64_t TwoRows(int64_t row) const {
    return (row % 2 == 0 ? Bias() + EntryBytes() : OddRows()) + row / 2 * width * EntryBytes();
  }
  // `width + 1` entries: entry t pairs taps t - 1 and t, with 0 for one that does not exist.
  PADLESS_INLINE constexpr int64_t OneRow(int64_t row) const {
    return OddRows() - (row + 1) * (width + 1) * EntryBytes();
  }
  // One entry: what the row adds to the sums where it lies on constant padding.
  PADLESS_INLINE constexpr int64_t Fill(int64_t row) const {
    return OddRows() + ((rows - 1) / 2 * width + row) * EntryBytes();
  }
  PADLESS_INLINE constexpr int64_t Bytes() const { return Fill(rows); }

  // Where TwoRows(1) starts, after the pairs of even rows and all single rows.
  PADLESS_INLINE constexpr int64_t OddRows() const {
    return Bias() + (1 + rows / 2 * width + rows * (width + 1)) * EntryBytes();
  }
};

enum class SlidingPacking { kFloats, kPairs };

struct SlidingLayout {
  SlidingPacking packing;
  int lanes;
  bool planar = false;  // As in PairBlock.

  PADLESS_INLINE constexpr int64_t BlockChannels() const {
    return packing == SlidingPacking::kPairs ? PairBlock::kVectors * lanes : lanes;
  }
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_DEPTHWISE_LAYOUT_H_
