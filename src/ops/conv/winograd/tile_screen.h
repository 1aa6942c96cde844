// Finds the tiles that Winograd's transforms would spoil, before any work is spent on them.
//
// The transforms mix all the inputs of a tile, so each output gets a rounding error in proportion
// to all of them, also to those outside its own window. A tile's contrast says how much that
// matters: it is the size of its inputs, over the largest input of its quietest window. A tile
// takes the transforms only if its contrast is within a limit. A window of zeros beside data, a NaN
// and an infinity are beyond any limit.
//
// A verdict depends on nothing but the tile's own inputs, so no schedule changes a result's bits.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_SCREEN_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_SCREEN_H_

#include <cstdint>
#include <span>
#include <vector>

#include "src/ops/conv/winograd/tile_block.h"

namespace padless::internal {

class TileScreen {
 public:
  // `limit` is the largest contrast that passes. The groups of channels are judged one by one.
  TileScreen(const TileLayout& tiles, float limit, int64_t group_inputs, int64_t max_tiles,
             ScratchLayout& layout);

  // Sets the route of each tile of a run, for the outputs that read these whole groups of `inputs`.
  void Judge(const Box& run, Interval inputs, const Addressing& addressing, Scratch scratch,
             std::span<Route> routes) const;

 private:
  class Call;

  struct Axis {
    // By place in a tile: the weight of a power there, in the square of the tile's size.
    std::vector<float> shares;
    // By place: the summary of the axes after this one, and room for its two lines.
    ScratchArray<kernels::PowerSummary> summaries;
    ScratchArray<float> lines;
  };

  const TileLayout& tiles_;
  float least_share_;  // Of a tile's power, that each of its windows must have somewhere.
  int64_t group_inputs_;
  int64_t tiles_at_once_;
  int64_t line_length_;
  std::vector<Axis> axes_;  // As in the layout.
  ScratchArray<int64_t> columns_;
  ScratchArray<float> lines_;  // For the summary of all axes but the last.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_SCREEN_H_
