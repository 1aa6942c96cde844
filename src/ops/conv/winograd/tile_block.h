// Takes a block of tiles through the input transform, the products and the output transform while
// it is in cache.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_BLOCK_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_BLOCK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "src/exec/panes.h"
#include "src/ops/conv/winograd/tile_list.h"
#include "src/ops/conv/winograd/winograd_filter.h"

namespace padless::internal {

// What the blocks of one stage share.
struct TileLayout {
  // The transform along one axis.
  struct Pass {
    const kernels::WinogradKernel* kernel;
    int outputs;
    int64_t outer_points;  // Of the axes before it.
    int64_t outer_outputs;
    int64_t lines;  // The points of the axes after it.
  };

  struct Arrays {
    ScratchArray<char> inputs;
    ScratchArray<char> sums;
    ScratchArray<const char*> rows;
    ScratchArray<char> weights;
  };

  TileLayout(const Tiling& tiling, const WinogradFilter& transformed, const ConvSpec& spec,
             std::span<const char> border, std::vector<TiledAxis> tiled_axes);

  // Scratch holds all the slabs of a group's transformed inputs, or just one. Then a block has room
  // for more tiles, but transforms them anew for each block of channels and each phase.
  void AddArrays(int64_t max_tiles, int64_t slabs, ScratchLayout& layout);

  const WinogradFilter& filter;
  const char* border_pixel;  // Constant padding, and whatever a tile overhangs, reads as this.
  int64_t points;
  int64_t pieces;
  int64_t slab_channels;
  int64_t element_bytes;  // Of a transformed input.
  // As in the kernels' arguments.
  int32_t flip;
  int32_t zero_point;
  int32_t shift;
  int32_t inverse;
  int64_t held_slabs = 0;
  std::vector<TiledAxis> axes;  // The batch, then the spatial ones.
  std::vector<Pass> passes;
  Arrays arrays = {};
};

class TileBlock {
 public:
  // `prefetches` is for tensors that are far larger than L2.
  TileBlock(const TileLayout& layout, const RoutedTiles& tiles, const Addressing& addressing,
            bool prefetches, Scratch scratch);

  // Makes the sums of one block of channels, which reads `inputs`, and one phase.
  void Multiply(int64_t block, int64_t phase, Interval inputs, Lookahead& lookahead);

  // Transforms those sums, and stores the outputs that lie in `pixels`.
  void StoreOutputs(int64_t block, int64_t phase, const Box& pixels,
                    const kernels::Epilogue& epilogue) const;

 private:
  // One block of channels and one phase, on its way out.
  struct Outputs {
    Planes sums;
    Interval channels;
    std::array<int64_t, kernels::kBoxLevels> phases;  // By axis.
    const Box& pixels;
    const kernels::Epilogue& epilogue;
  };

  int last_axis() const { return static_cast<int>(layout_.axes.size()) - 1; }

  Planes SumsOf(int64_t block) const;

  void TransformInputs(Interval channels);
  // Lists where the axes before the last put each line of a piece, from `axis` and `offset` on.
  int64_t* ListInputLines(const Box& run, int64_t piece, int64_t pieces, int axis, int64_t offset,
                          int64_t* lines) const;
  // Transforms one piece of some tiles on the last axis into the inputs' planes, from `to` on.
  void TransformPiece(std::span<const int64_t> lines, int64_t first_tap, Interval tiles,
                      char* to) const;
  void TransformPixels(const char* const* pixels, int64_t tiles, char* to) const;

  void TransformSums(const Planes& sums, int64_t tiles) const;
  Offsets* ListOutputLines(const Box& run, const Outputs& outputs, int axis, Offsets at,
                           Offsets* lines) const;
  void Store(std::span<const Offsets> lines, Interval tiles, const char* results,
             const Outputs& outputs) const;

  const TileLayout& layout_;
  const RoutedTiles& tiles_;
  const Addressing& addressing_;
  bool prefetches_;
  Scratch scratch_;
  Planes inputs_;  // Those of the first slab.
  Interval held_channels_ = {};
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_BLOCK_H_
