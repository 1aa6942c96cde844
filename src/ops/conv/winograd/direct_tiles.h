// The direct way for the tiles that failed the screen.
//
// They may lie scattered, and a dilated tile is not even a box, so a call for each would leave the
// register tiles mostly empty. Their pixels are gathered into one list for each pane instead.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_DIRECT_TILES_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_DIRECT_TILES_H_

#include <span>

#include "src/ops/conv/direct/direct_filter.h"
#include "src/ops/conv/winograd/tile_list.h"
#include "src/ops/conv/winograd/tiling.h"

namespace padless::internal {

// The least box that holds the outputs of `tiles` within `region`. The axes start with the batch.
Box HullOfOutputs(const RoutedTiles& tiles, std::span<const TiledAxis> axes, const Box& region);

// A PixelPicker's work: lists the outputs of `tiles` that lie in the pane.
void PickOutputs(const RoutedTiles& tiles, std::span<const TiledAxis> axes, const Pane& pane,
                 const Addressing& addressing, PixelsVisitor visit);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_DIRECT_TILES_H_
