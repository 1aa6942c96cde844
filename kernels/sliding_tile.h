// The sliding tile's shape and columns, and what it asks of an element type E:
//   Sum                          a vector of sums
//   kBytes                       an input's size
//   kVectors                     how many vectors of channels the weights are packed for at a time
//   RowBytes(width)              the size of one kernel row of those weights
//   Start(channel, sums)
//   AddRow<kTile, kMaySkip>(lines, columns, channels, weights, sums)
//                                adds one row of the kernel, given each tile row's line of input
//   Finish<kTile>(buffers, sums, destination)
#ifndef PADLESS_KERNELS_SLIDING_TILE_H_
#define PADLESS_KERNELS_SLIDING_TILE_H_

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
  // reach can be skipped or out of step.
  bool regular = true;
};

template <Tile kTile, class E>
using Sums = typename E::Sum[kTile.rows * kTile.outputs][kTile.vectors];

// The columns that a tile reads: a copy, which can stay in registers.
template <Tile kTile>
class Columns {
 public:
  static constexpr int kCount = (kTile.outputs - 1) * kTile.stride + kTile.width;

  PADLESS_INLINE Columns(const SlidingArgs& args, int64_t output)
      : step_(args.column_step.input), three_steps_(3 * step_) {
    Pin(three_steps_);
    PADLESS_UNROLL
    for (int i = 0; i < kCount; ++i) at_[i] = args.columns[output * kTile.stride + i];
  }

  PADLESS_INLINE int64_t operator[](int column) const { return at_[column]; }

  template <bool kMaySkip = true>
  PADLESS_INLINE bool Has(int column) {
    if (kAllHeld) Pin(at_[column]);
    return !kMaySkip || IsInner(column) || __builtin_expect(at_[column] >= 0, 1);
  }

  // Must be asked for a line's columns in order.
  PADLESS_INLINE const char* Address(const char* line, int column) {
    if (kAllHeld || !IsInner(column)) return line + at_[column];
    // An address can add one step or two for free, if GCC does not see a chain of additions.
    const int steps = (column - kEdge) % 3;
    if (steps == 0) Pin(inner_ = column == kEdge ? line + at_[column] : inner_ + three_steps_);
    if (steps == 2) Pin(step_);
    return inner_ + steps * step_;
  }

 private:
  static constexpr int kEdge = kTile.regular ? kTile.width / 2 : kCount;
  static constexpr bool kAllHeld = kCount <= 6;  // More would not leave a register for each line.

  static constexpr bool IsInner(int column) {
    return (column < kCount / 2 ? column : kCount - 1 - column) >= kEdge;
  }

  int64_t at_[kCount];
  int64_t step_;
  int64_t three_steps_;
  const char* inner_ = nullptr;
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_SLIDING_TILE_H_
