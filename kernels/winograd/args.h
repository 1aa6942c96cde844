// Winograd's input and output transforms. The products between them are the direct tile's.
#ifndef PADLESS_KERNELS_WINOGRAD_ARGS_H_
#define PADLESS_KERNELS_WINOGRAD_ARGS_H_

#include "kernels/epilogue/args.h"

namespace padless::kernels {

// The interpolation points of F(4,3) are 0, ±kNear, ±kFar and infinity. They give half the error of
// the textbook 1 and 2. Those of F(2,3) are 0, ±1 and infinity.
inline constexpr float kWinogradNear = 0.625F;
inline constexpr float kWinogradFar = 1.5F;

struct WinogradInputArgs {
  const char* const* pixels;  // The tile's inputs, row-major.
  int64_t lookahead;  // If not 0, the next tile's are this many bytes on, and are prefetched.
  int64_t channels;
  float* points;  // Point p of channel c goes to points[p * point_stride + c], in whole vectors.
  int64_t point_stride;
};

struct WinogradOutputArgs {
  const float* points;  // As above, with c counted from `channel`.
  int64_t point_stride;
  int64_t channel;
  int64_t channels;  // At most 64 vectors.
  Buffers buffers;
  // The part of the tile that is stored. Row r of it has its outputs from pixels[r * tile] on.
  const Offsets* pixels;
  int first_row;
  int rows;
  int first_column;
  int columns;
  int64_t pixel_bytes;  // The output's step along a row, for prefetching.
  Epilogue epilogue;
};

struct WinogradKernel {
  int tile;  // Outputs along each side.
  void (*transform_input)(const WinogradInputArgs& args);
  // Returns a bit for each vector of channels that it left unstored because a sum was not finite.
  uint64_t (*transform_output)(const WinogradOutputArgs& args);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_WINOGRAD_ARGS_H_
