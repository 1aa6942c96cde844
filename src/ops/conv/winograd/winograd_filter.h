// A filter transformed for Winograd's algorithm: one matrix product for each point.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_FILTER_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_FILTER_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "src/exec/channel_blocks.h"
#include "src/ops/conv/direct/direct_filter.h"
#include "src/ops/conv/winograd/filter_transform.h"
#include "src/ops/conv/winograd/lookahead.h"
#include "src/ops/conv/winograd/tiling.h"

namespace padless::internal {

// Transformed tiles in scratch, as [point][tile][channel].
struct Planes {
  char* data;
  int64_t tile_bytes;
  int64_t plane_bytes;
};

// The left side of the products: some tiles' transformed inputs, for one slab of channels.
struct TransformedSlab {
  std::span<const char* const> rows;  // [piece][tile]
  int64_t offset;                     // From those to the slab's first plane.
  int64_t plane_bytes;
};

// Output channels come in blocks, each multiplied at every point and then transformed back. The
// weights are stored in the order of their use, so that they stream from memory:
// [block][phase][slab][point][piece][panel][step][output].
//
// With Tiling::keeps_weights unset they are not stored, and each use transforms the direct ones.
class WinogradFilter {
 public:
  static constexpr int64_t kMaxBlockChannels = 64;

  // The panels are those of `direct`, so that it can take over any block.
  WinogradFilter(const KernelSet& kernels, const Filter& filter, const Tiling& tiling,
                 const DirectFilter& direct);

  // Narrow groups share a block and a slab, if their outputs fill their vectors.
  static int64_t GroupsPerBlock(const FilterShape& shape, int64_t slab_channels, int64_t lanes);

  const kernels::WinogradKernels& kernels() const { return products_; }
  // Of the transformed weights, whether they are kept or not.
  int64_t bytes() const { return bytes_; }
  int64_t KeptBytes() const { return memory_ != nullptr ? bytes_ : 0; }
  int64_t ScratchBytes() const;
  ChannelBlocks blocks() const { return {outputs_, block_starts_}; }
  // A block's sums for one tile and point: whole vectors.
  int64_t SumBytes(int64_t block) const { return blocks_[block].sum_bytes; }

  // A block reads one group, whose slab starts at input `first` of it; or whole groups that share
  // one slab. The first slab sets the sums, and the others add to them.
  void Multiply(int64_t block, int64_t phase, int64_t first, const TransformedSlab& slab,
                const Planes& sums, Lookahead& lookahead, char* scratch) const;

 private:
  struct Block {
    std::span<const kernels::Panel> panels;
    int64_t sum_bytes;
    int64_t offset;  // Of its weights.
  };

  void ListBlocks(const FilterShape& shape, std::span<const kernels::Panel> panels);
  int64_t SlabInputs(int64_t first) const {
    return std::min(slab_channels_, group_inputs_ - first);
  }
  int64_t Steps(int64_t inputs) const { return CeilDiv(inputs, products_.layout.depth); }
  char* SlabWeights(const Block& block, int64_t phase, int64_t first) const {
    return memory_.get() + block.offset +
           (phase * Steps(group_inputs_) + Steps(first)) * points_ * pieces_ * block.sum_bytes;
  }
  void TransformPiece(const Filter& filter, std::span<const char* const> matrix,
                      std::span<const int64_t> taps, int64_t phase, int64_t piece);

  // One product for each of the block's panels, whose weights follow each other.
  void MultiplyPanels(const Block& block, int64_t point, int64_t piece, int64_t first,
                      const char* weights, const TransformedSlab& slab, const Planes& sums,
                      Lookahead& lookahead, int64_t all_bytes) const;
  void TransformAndMultiply(int64_t block, int64_t first, const TransformedSlab& slab,
                            const Planes& sums, char* scratch) const;

  const KernelSet& kernels_;
  const kernels::WinogradKernels& products_;
  int64_t vector_bytes_;
  int64_t outputs_;
  int64_t group_inputs_;
  int64_t taps_;
  int64_t points_;
  int64_t pieces_;
  int64_t slab_channels_;
  // By phase, point and piece. A piece that lacks its last tap is 0 at infinity.
  std::vector<bool> is_zero_;
  std::vector<int64_t> block_starts_;
  std::vector<Block> blocks_;
  int64_t bytes_ = 0;
  AlignedBytes memory_;
  std::optional<FilterTransform> on_demand_;  // Where there is no memory_.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_FILTER_H_
