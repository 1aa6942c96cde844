// Transposition in registers.
#ifndef PADLESS_KERNELS_LAYOUT_SQUARES_H_
#define PADLESS_KERNELS_LAYOUT_SQUARES_H_

#include <utility>

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// The side of a square whose rows have 128 bits, within which shuffles are cheap on every CPU.
template <class T>
constexpr int kSide = 16 / sizeof(T);

template <int kCount>
using Indices = std::make_integer_sequence<int, kCount>;

template <class Vector, int... kLane>
PADLESS_INLINE auto Join(Vector low, Vector high, std::integer_sequence<int, kLane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, kLane...);
}

// The same row of some squares, side by side.
template <class T, int kSquares, class RowAt>
PADLESS_INLINE Lanes<T, kSquares * kSide<T>> LoadRows(const RowAt& row_at, int first) {
  if constexpr (kSquares == 1) {
    Lanes<T, kSide<T>> row;
    __builtin_memcpy(&row, row_at(first), sizeof(row));
    return row;
  } else {
    constexpr int kHalf = kSquares / 2;
    return Join(LoadRows<T, kHalf>(row_at, first),
                LoadRows<T, kHalf>(row_at, first + kHalf * kSide<T>),
                Indices<kSquares * kSide<T>>());
  }
}

// In each square, interleaves the first or the second halves of two rows.
template <class T, int kHalf, class Vector, int... kLane>
PADLESS_INLINE Vector ZipRows(Vector a, Vector b, std::integer_sequence<int, kLane...> /*lanes*/) {
  constexpr int kCount = sizeof...(kLane);
  return __builtin_shufflevector(a, b,
                                 (kLane % 2 * kCount + kLane / kSide<T> * kSide<T> +
                                  (kHalf * kSide<T> + kLane % kSide<T>) / 2)...);
}

// Transposes squares that lie one below the other, so that each store is a whole vector. A round
// interleaves row i with row i + kSide / 2, and log2(kSide) rounds transpose a square.
// It reads row i at row_at(i), and calls take(i, column) for each column.
template <class T, int kSquares, class RowAt, class Take>
PADLESS_INLINE void TransposeRows(const RowAt& row_at, const Take& take) {
  constexpr int kRows = kSide<T>;
  using Vector = Lanes<T, kSquares * kRows>;
  Vector rows[kRows];
  PADLESS_UNROLL
  for (int i = 0; i < kRows; ++i) rows[i] = LoadRows<T, kSquares>(row_at, i);
  PADLESS_UNROLL
  for (int round = 1; round < kRows; round *= 2) {
    Vector zipped[kRows];
    PADLESS_UNROLL
    for (int64_t i = 0; i < kRows / 2; ++i) {
      zipped[2 * i] = ZipRows<T, 0>(rows[i], rows[i + kRows / 2], Indices<kSquares * kRows>());
      zipped[2 * i + 1] = ZipRows<T, 1>(rows[i], rows[i + kRows / 2], Indices<kSquares * kRows>());
    }
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i) rows[i] = zipped[i];
  }
  PADLESS_UNROLL
  for (int i = 0; i < kRows; ++i) take(i, rows[i]);
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_LAYOUT_SQUARES_H_
