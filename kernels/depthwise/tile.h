// What the depthwise kernels for floats and for bytes share. Neighbouring outputs have most of
// their columns in common, so a sliding tile loads each input once per kernel row, and feeds every
// sum whose window holds it.
#ifndef PADLESS_KERNELS_DEPTHWISE_TILE_H_
#define PADLESS_KERNELS_DEPTHWISE_TILE_H_

#include "kernels/pixel_cursor.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// A register tile of outputs, and the window that it slides.
struct Tile {
  int width;
  int stride;
  int rows;
  int outputs;  // In a row.
  int vectors;
  // A regular tile has all its outputs and channels, and only the columns that SAME padding could
  // reach can be skipped or out of step. The last of a row overlaps the one before.
  bool regular = true;
};

// The columns that a tile reads: a copy, which can stay in registers.
template <Tile kTile>
class Columns {
 public:
  static constexpr int kCount = (kTile.outputs - 1) * kTile.stride + kTile.width;
  static_assert(kTile.rows <= kMaxTileRows);
  static_assert(kTile.outputs <= kMaxTileOutputs && kWholeTiles % kTile.outputs == 0);

  // A walk along one line of input, from left to right.
  struct Walk {
    const char* line;
    const char* anchor = nullptr;  // The latest inner column whose number is kEdge + 3 * n.
  };

  PADLESS_INLINE Columns(const SlidingArgs& args, int64_t output)
      : step_(args.column_step.input), three_steps_(3 * step_) {
    if (kTile.regular) Pin(three_steps_);
    PADLESS_UNROLL
    for (int i = 0; i < kCount; ++i) at_[i] = args.columns[output * kTile.stride + i];
  }

  PADLESS_INLINE int64_t operator[](int column) const { return at_[column]; }

  template <bool kMaySkip = true>
  PADLESS_INLINE bool Has(int column) {
    if (kAllHeld) Pin(at_[column]);
    return !kMaySkip || IsInner(column) || __builtin_expect(at_[column] >= 0, 1);
  }

  // Moves on to `column` and returns its address. No inner column may be passed over.
  //
  // Inner columns are a step apart, and a load adds one or two steps to its address for free, so a
  // walk takes one addition for three columns. Computed from the line alone, as line + n * step,
  // their offsets spill, and float layers measure up to 13% slower on AVX2.
  PADLESS_INLINE const char* MoveTo(Walk& walk, int column) {
    if (kAllHeld || !IsInner(column)) return walk.line + at_[column];
    const int steps = (column - kEdge) % 3;
    if (steps == 0) {
      walk.anchor = column == kEdge ? walk.line + at_[column] : walk.anchor + three_steps_;
      Pin(walk.anchor);
    }
    if (steps == 2) Pin(step_);  // Or GCC adds a step to the previous address.
    return walk.anchor + steps * step_;
  }

 private:
  // So many columns at each end may be skipped or out of step; the others are inner.
  static constexpr int kEdge = kTile.regular ? kTile.width / 2 : kCount;
  // Each offset has a register. More would not leave one for each line.
  static constexpr bool kAllHeld = kTile.regular && kCount <= 6;

  static constexpr bool IsInner(int column) {
    return (column < kCount / 2 ? column : kCount - 1 - column) >= kEdge;
  }

  int64_t at_[kCount];
  int64_t step_;
  int64_t three_steps_;
};

// The rows, outputs and channels that one kind of tile computes.
struct Part {
  int64_t row;
  int64_t row_end;
  int64_t output;
  int64_t output_end;
  int64_t channel;
  int64_t channel_end;
};
using TileKernel = void(const SlidingArgs&, const Part&);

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
  const auto& [input, outputs, residual] = args.buffers;
  return {input + at.input, outputs + (at.output + output * args.column_step.output),
          residual != nullptr ? residual + (at.residual + output * args.column_step.residual)
                              : nullptr};
}

// How far a tile moves on from `at`: by its size, or with kOverlap less, so as to stop at `end`.
template <bool kOverlap>
PADLESS_INLINE int64_t StepFrom(int64_t at, int64_t size, int64_t end) {
  const int64_t left = end - at - size;
  return kOverlap && left > 0 && left < size ? left : size;
}

// How many outputs of a row the tile at `output` stores.
template <Tile kTile>
PADLESS_INLINE int OutputsAt(int64_t output, const Part& part) {
  const int64_t left = part.output_end - output;
  return kTile.regular || left > kTile.outputs ? kTile.outputs : static_cast<int>(left);
}

PADLESS_INLINE void RunUnlessEmpty(TileKernel* kernel, const SlidingArgs& args, const Part& part) {
  if (part.output < part.output_end && part.channel < part.channel_end) kernel(args, part);
}

// All that regular tiles could take of some rows, where a block has `block` channels.
PADLESS_INLINE Part RegularPart(const SlidingArgs& args, int64_t row, int64_t row_end, int block) {
  const int64_t spare = args.overlap_tail ? 0 : args.channels % block;
  return {row,
          row_end,
          args.regular_begin,
          args.regular_end,
          args.channel,
          args.channel + args.channels - spare};
}

// Gives an irregular tile what is left of the rows once regular ones have `done` their part.
PADLESS_INLINE void SlideAround(const Part& done, TileKernel* irregular, const SlidingArgs& args) {
  const auto [row, row_end, begin, end, channel, whole_end] = done;
  const int64_t channel_end = channel + args.channels;
  RunUnlessEmpty(irregular, args, {row, row_end, begin, end, whole_end, channel_end});
  RunUnlessEmpty(irregular, args, {row, row_end, 0, begin, channel, channel_end});
  RunUnlessEmpty(irregular, args, {row, row_end, end, args.outputs, channel, channel_end});
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DEPTHWISE_TILE_H_
