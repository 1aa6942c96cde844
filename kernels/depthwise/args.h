// The sliding tile, for depthwise convolution. It slides along the last axis on which the kernel
// has several taps, whose indices are called columns here. It gets each column's offset in place of
// a pane, so that one tile can span a border.
#ifndef PADLESS_KERNELS_DEPTHWISE_ARGS_H_
#define PADLESS_KERNELS_DEPTHWISE_ARGS_H_

#include "kernels/depthwise/layout.h"
#include "kernels/epilogue/args.h"

namespace padless::kernels {

inline constexpr int64_t kSkippedColumn = -1;

// No tile has more outputs in a row, and each tile's count divides the second number.
inline constexpr int kMaxTileOutputs = 14;
inline constexpr int64_t kWholeTiles = 420;

inline constexpr int kMaxTileRows = 2;

inline constexpr int kAnyWidth = 0;

// A row of the kernel that meets data.
struct KernelRow {
  int64_t input;    // Bytes from the first such row's.
  int64_t weights;  // Its place in a block.
};

// Computes `outputs` neighbouring columns, in each of some rows.
struct SlidingArgs {
  Buffers buffers;
  Offsets first;  // The first row's first output, and the input that `columns` count from.
  int64_t rows;
  Offsets row_step;

  int64_t kernel_width;
  int64_t kernel_height;         // All of the kernel's rows, over every other axis.
  const KernelRow* kernel_rows;  // With FloatBlock, in rising order.
  int64_t kernel_row_count;
  // PairBlock only. The first kernel rows go in twos, and the first of each names both's weights.
  int64_t paired_count;
  const int64_t* fills;  // The places of the fills of the rows that are left out.
  int64_t fill_count;
  int32_t padding;  // What a skipped column reads as, in both halves of the word.

  int64_t outputs;
  Offsets column_step;  // From one column, or output, to its neighbour.
  // Byte offsets within a row: tap t of output o reads columns[o * stride + t]. The list goes on,
  // with kSkippedColumn, for kMaxTileOutputs more outputs.
  const int64_t* columns;
  // From the middle tap of the first of these outputs to that of the last, columns are a step
  // apart.
  int64_t regular_begin;
  int64_t regular_end;
  // These outputs may load a whole vector where channels are left over: its other lanes lie in the
  // next pixels.
  int64_t dense_begin;
  int64_t dense_end;

  int64_t channel;  // The first of a block.
  int64_t channels;
  // The whole blocks from channel 0 on, and then the one that ends with the last channel.
  const char* weights;
  int64_t block_bytes;
  const char* partial_weights;  // FloatBlock only: of the channels after the whole blocks.
  Epilogue epilogue;

  bool may_store_twice;  // Not if the residual is the output.
  bool overlap_tail;     // Channels past the whole blocks go with the block that ends with them.
  bool prefetch;
};

// With PairBlock, a kernel needs Requantization::shrinks, and a block of channels or more.
struct SlidingKernel {
  ElementTypes types;
  int width;  // Or kAnyWidth.
  int stride;
  // Beyond this a row seldom has the neighbours to fill a tile, and the direct tile is as fast.
  int max_dilation;
  SlidingLayout layout;
  // The input columns that the main tile reads, for a kernel of this many rows.
  int (*tile_columns)(int64_t kernel_height);
  void (*run)(const SlidingArgs& args);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_DEPTHWISE_ARGS_H_
