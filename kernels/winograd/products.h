// Winograd's matrix products: the direct tile's step, without its taps, panes and epilogue. Sums
// are short, which keeps their rounding errors small, so little must lie between two of them.
#ifndef PADLESS_KERNELS_WINOGRAD_PRODUCTS_H_
#define PADLESS_KERNELS_WINOGRAD_PRODUCTS_H_

#include "kernels/direct/tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Multiplies the rows from `first` on, in `tiles` register tiles.
template <class P, int kRows, int kVectors>
[[gnu::noinline]] static void MultiplyRows(const WinogradProductArgs& args, int64_t first,
                                           int64_t tiles) {
  using Sum = typename P::Sum;
  using Output = typename P::Output;
  constexpr int64_t kStepWeights = kVectors * kVectorBytes;
  // In two steps. Two tiles then reach every line.
  constexpr int kPrefetches = (kStepWeights + kLineBytes - 1) / kLineBytes;
  // The divisions are on 32 bits, which is faster.
  const uint32_t row_share =
      static_cast<uint32_t>(args.fetch_bytes) / static_cast<uint32_t>(args.row_count);
  const int64_t pace = row_share * 2 * kRows / static_cast<uint32_t>(args.steps * kPrefetches);
  const P product{};
  for (int64_t row = first; row < first + tiles * kRows; row += kRows) {
    const char* inputs[kRows];
    PADLESS_UNROLL
    for (int m = 0; m < kRows; ++m) inputs[m] = args.rows[row + m];
    Sum sums[kRows][kVectors];
    ForEachSum(sums, [](Sum& sum, int, int) { sum = SplatWord<Sum>(0); });

    const char* weights = args.weights;
    auto ahead = static_cast<int64_t>(args.fetch + row * row_share);
    int64_t at = args.offset;
    const int64_t stop = at + args.steps * kLaneBytes;
    const auto step = [&]() __attribute__((always_inline)) {
      Step<false>(product, sums, inputs, at, 0, weights);
      at += kLaneBytes;
      weights += kStepWeights;
    };
    if (args.steps % 2 != 0) step();
    while (at < stop) {  // NOLINT(bugprone-infinite-loop): each step moves `at`.
      PADLESS_UNROLL
      for (int i = 0; i < kPrefetches; ++i, Pin(ahead += pace)) Prefetch<2>(nullptr, ahead);
      step();
      step();
    }

    const int64_t output_bytes = args.output_bytes;
    const auto for_each_output = [&](const auto& visit) __attribute__((always_inline)) {
      char* output = args.output + row * output_bytes;
      ForEachSum(sums, [&](Sum& sum, int m, int v) {
        if (m > 0 && v == 0) Pin(output += output_bytes);
        visit(sum, output + v * kVectorBytes);
      });
    };
    if (args.adds)
      for_each_output(
          [](Sum& sum, const char* output) { sum += Recast<Sum>(Load<Output>(output)); });
    for_each_output([](Sum sum, char* output) { Store(output, Recast<Output>(sum)); });
  }
}

// One tile of at most kRows.
template <class P, int kRows, int kVectors>
PADLESS_INLINE void MultiplyFewRows(const WinogradProductArgs& args, int64_t first, int64_t rows) {
  if (rows == kRows) return MultiplyRows<P, kRows, kVectors>(args, first, 1);
  if constexpr (kRows > 1) MultiplyFewRows<P, kRows - 1, kVectors>(args, first, rows);
}

// The last two tiles share a remainder, so that neither waits on a few sums.
template <class P, int kVectors = 1>
static void Multiply(const WinogradProductArgs& args) {
  if constexpr (P::kTilePixels[kVectors + 1] > 0) {
    if (args.vectors > kVectors) return Multiply<P, kVectors + 1>(args);
  }
  PADLESS_CHECK(args.vectors == kVectors);
  constexpr int kTallest = P::kTilePixels[kVectors];
  int64_t tiles = args.row_count / kTallest;
  if (tiles > 0 && args.row_count % kTallest != 0) --tiles;
  if (tiles > 0) MultiplyRows<P, kTallest, kVectors>(args, 0, tiles);
  for (int64_t row = tiles * kTallest, rows = 0; row < args.row_count; row += rows) {
    const int64_t left = args.row_count - row;
    rows = left > kTallest ? (left + 1) / 2 : left;
    MultiplyFewRows<P, kTallest, kVectors>(args, row, rows);
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_WINOGRAD_PRODUCTS_H_
