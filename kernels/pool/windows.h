// The ways to walk the taps of a pooling window.
#ifndef PADLESS_KERNELS_POOL_WINDOWS_H_
#define PADLESS_KERNELS_POOL_WINDOWS_H_

#include "kernels/pixel_cursor.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// A window of any patches. Like the next, it copies the arguments so that stores cannot alias them.
class AnyWindow {
 public:
  static constexpr int kMaxVectors = kRegisters;

  explicit AnyWindow(const PoolArgs& args)
      : input_(args.buffers.input), begin_(args.patches), end_(begin_ + args.patch_count) {}

  bool empty() const { return begin_ == end_; }

  // Calls add(address, position) for kBytes of each tap of a pixel, and end_group() as reducers.h
  // says.
  template <int64_t kBytes, int kGroupTaps, class Add, class EndGroup>
  PADLESS_INLINE void Walk(const Offsets& pixel, int64_t offset, const Add& add,
                           const EndGroup& end_group) const {
    int room = kGroupTaps;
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
          if (kGroupTaps > 0 && __builtin_expect(--room == 0, 0)) {
            end_group();
            room = kGroupTaps;
          }
        } while (--taps != 0);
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
  static constexpr int kMaxVectors = 4;  // Without loops, more would gain nothing.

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

  template <int64_t kBytes, int kGroupTaps, class Add, class EndGroup>
  PADLESS_INLINE void Walk(const Offsets& pixel, int64_t offset, const Add& add,
                           const EndGroup& /*end_group*/) const {
    static_assert(kGroupTaps == 0 || kGroupTaps >= kSide * kSide);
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
    }
  }

 private:
  const char* input_;
  int64_t first_;
  int64_t column_step_;
  int64_t line_feed_;  // From the end of a row to the start of the next.
  int64_t ahead_;
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_POOL_WINDOWS_H_
