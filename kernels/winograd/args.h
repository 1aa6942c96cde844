// Winograd's kernels: the transforms along one axis, the products at one point, and the store.
//
// Transformed tiles lie in scratch as planes, one for each point, with the points of all axes in
// row-major order. A plane holds whole vectors of channels for each tile.
#ifndef PADLESS_KERNELS_WINOGRAD_ARGS_H_
#define PADLESS_KERNELS_WINOGRAD_ARGS_H_

#include "kernels/direct/layout.h"
#include "kernels/epilogue/args.h"
#include "padless/window.h"

namespace padless::kernels {

// Transforms some tiles' inputs into the planes, along the outermost axis that has a transform.
struct WinogradGatherArgs {
  const char* const* pixels;  // [tile][point of this axis][line]
  int64_t tiles;
  int64_t lines;    // The points of the other axes.
  int64_t channel;  // The first of each pixel's, which goes to the start of a tile in the planes.
  int64_t channels;
  char* planes;  // At the first tile.
  int64_t plane_bytes;
  int64_t tile_bytes;
  // An 8-bit input is read as (byte ^ flip) - zero_point, with the byte unsigned.
  int32_t flip;
  int32_t zero_point;
};

// Transforms a part of each plane in place. The planes are [outer][point of this axis][line], and
// become [outer][result][line].
struct WinogradPassArgs {
  char* planes;
  int64_t plane_bytes;
  int64_t outer;
  int64_t lines;
  int64_t bytes;  // Of the part, which goes on to the end of a vector.
};

// The transforms F(m, r) that have this many points.
struct WinogradKernel {
  int points;
  void (*gather)(const WinogradGatherArgs& args);
  void (*transform_inputs)(const WinogradPassArgs& args);
  void (*transform_outputs)(const WinogradPassArgs& args, int outputs);
};

// A matrix product: each row's `steps` words, times weights that are [step][vector][lane]. A word
// is a float, or a pair of 16-bit integers.
struct WinogradProductArgs {
  const char* const* rows;
  int64_t row_count;
  int64_t offset;  // Bytes from a row's address to its first word.
  int64_t steps;
  const char* weights;
  int vectors;  // One of the widths of the direct tile that broadcasts.
  bool adds;    // Whether the finished sums are added to the output, or replace it.
  char* output;
  int64_t output_bytes;  // From row to row.
  // While it runs, the product prefetches these bytes into L2 at an even pace. Any address will do.
  uintptr_t fetch = 0;
  int64_t fetch_bytes = 0;
};

inline constexpr int kMostTapsOnDemand = 7;  // Of a piece, on the last axis.

// Transforms some float weights for one point of the outer axes, and all points of the last.
struct WinogradFilterArgs {
  const char* const* taps;  // [line][tap of the last axis]. A missing one is null.
  const float* line_factors;
  int64_t lines;
  const float* factors;  // [point][tap of the last axis]
  // By point: 1 or -1 if the next one's factors are its own times that, with the odd ones negated.
  // Otherwise 0.
  const float* mirrors;
  int points;
  int last_taps;
  int64_t bytes;  // A multiple of four vectors.
  char* output;
  int64_t point_bytes;
};

// Finishes and stores the pixels that lie at the sum of any row's offsets and any column's. Their
// sums are the input, in whole vectors and from `channel` on.
struct WinogradStoreArgs {
  Buffers buffers;
  const Offsets* rows;
  int64_t row_count;
  const Offsets* columns;
  int64_t column_count;
  int64_t channel;
  int64_t channels;
  int64_t lookahead;  // If not 0, outputs are prefetched this many bytes ahead.
  Epilogue epilogue;
  // An integer sum is a multiple of the true one, modulo 2^32. Times `inverse` and then shifted
  // right, it is the true one.
  int32_t inverse;
  int32_t shift;
};

// A pixel's power is the square of the largest magnitude among some of its float channels, or NaN
// if one is NaN. It is 0 only if all are 0, and otherwise at least kLeastPower, so it cannot
// underflow.
inline constexpr float kLeastPower = 0x1p-80F;

// In place of the offset of an input: constant padding, or a place that a tile overhangs.
inline constexpr int64_t kNoInput = INT64_MIN;

// Measures the pixels of one line. Here and below, lists of columns are padded to whole vectors.
struct WinogradPowerArgs {
  const char* input;
  int64_t line;            // An offset, or kNoInput.
  const int64_t* columns;  // Likewise.
  int64_t count;
  const char* border;  // The pixel that stands for kNoInput.
  int64_t channel;     // The first.
  int64_t channels;
  float* powers;
};

// What some lines of pixels hold, for each column.
struct PowerSummary {
  const float* mean;  // Of the powers, with weights.
  const float* peak;  // A power that is reached in each window over those lines.
};

// Joins the summaries of the places that a tile reads along one axis.
struct WinogradSummaryArgs {
  const PowerSummary* places;
  const float* weights;  // By place.
  int64_t place_count;
  const Interval* windows;  // Of places. An empty one does not count.
  int window_count;
  int64_t count;  // Of the columns.
  float* mean;
  float* peak;
};

struct WinogradKernels {
  Rows<WinogradKernel> transforms;
  PanelLayout layout;  // Of the weights.
  void (*multiply)(const WinogradProductArgs& args);
  void (*store)(const WinogradStoreArgs& args);
  // Only for floats.
  void (*measure_powers)(const WinogradPowerArgs& args) = nullptr;
  void (*summarize_powers)(const WinogradSummaryArgs& args) = nullptr;
  void (*transform_filter)(const WinogradFilterArgs& args) = nullptr;
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_WINOGRAD_ARGS_H_
