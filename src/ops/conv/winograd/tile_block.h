// Takes a block of tiles through the input transform, the products and the output transform while
// it is in cache.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_BLOCK_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_BLOCK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "src/exec/panes.h"
#include "src/ops/conv/winograd/winograd_filter.h"

namespace padless::internal {

// Numbers the tiles of a box in row-major order, and calls visit(run, count of those before) for
// each run of `numbers` along the last axis.
template <class Visit>
void ForEachRun(const Box& tiles, Interval numbers, const Visit& visit) {
  const int last = tiles.rank - 1;
  for (int64_t number = numbers.begin; number < numbers.end;) {
    Box run = tiles;
    int64_t rest = number;
    for (int axis = last; axis >= 0; --axis) {
      const int64_t first = tiles.ranges[axis].begin + rest % Length(tiles.ranges[axis]);
      run.ranges[axis] = {first, first + 1};
      rest /= Length(tiles.ranges[axis]);
    }
    Interval& along = run.ranges[last];
    along.end = std::min(tiles.ranges[last].end, along.begin + numbers.end - number);
    visit(std::as_const(run), number - numbers.begin);
    number += Length(along);
  }
}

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
  int64_t outputs = 1;  // Of a tile's phase.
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
  // The block is `numbers` of `tiles`. `prefetches` is for tensors that are far larger than L2.
  TileBlock(const TileLayout& layout, const Box& tiles, Interval numbers,
            const Addressing& addressing, bool prefetches, Scratch scratch);

  // Makes the sums of one block of channels, which reads `inputs`, and one phase.
  void Multiply(int64_t block, int64_t phase, Interval inputs);

  // Transforms those sums, and stores the outputs that lie in `pixels`. The transforms smear a NaN
  // or an infinity over a tile, so the pixels of such a tile go to `redo` instead.
  void StoreOutputs(int64_t block, int64_t phase, const Box& pixels,
                    const kernels::Epilogue& epilogue, FunctionRef<const Box&> redo) const;

 private:
  // One block of channels and one phase, on its way out.
  struct Outputs {
    Planes sums;
    Interval channels;
    std::array<int64_t, kernels::kBoxLevels> phases;  // By axis.
    const Box& pixels;
    const kernels::Epilogue& epilogue;
  };

  int last_axis() const { return tiles_.rank - 1; }

  Planes SumsOf(int64_t block) const;

  void TransformInputs(Interval channels);
  // Lists where the axes before the last put each line of a piece, from `axis` and `offset` on.
  int64_t* ListInputLines(const Box& run, int64_t piece, int64_t pieces, int axis, int64_t offset,
                          int64_t* lines) const;
  // Transforms one piece of some tiles on the last axis into the inputs' planes, from `to` on.
  void TransformPiece(std::span<const int64_t> lines, int64_t first_tap, Interval tiles,
                      char* to) const;
  void TransformPixels(const char* const* pixels, int64_t tiles, char* to) const;

  // Returns whether all results are finite.
  bool TransformSums(const Planes& sums, int64_t tiles) const;
  bool IsFinite(const char* tile, const Outputs& outputs) const;
  Offsets* ListOutputLines(const Box& run, const Outputs& outputs, int axis, Offsets at,
                           Offsets* lines) const;
  void Store(std::span<const Offsets> lines, Interval tiles, const char* results,
             const Outputs& outputs) const;
  void VisitPixels(Box tile, const Outputs& outputs, int axis, FunctionRef<const Box&> visit) const;

  const TileLayout& layout_;
  const Box& tiles_;
  Interval numbers_;
  const Addressing& addressing_;
  bool prefetches_;
  Scratch scratch_;
  Planes inputs_;  // Those of the first slab.
  Interval held_channels_ = {};
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_BLOCK_H_
