// A 3x3 filter transformed for Winograd's algorithm: one matrix product per interpolation point.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_FILTER_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_FILTER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/direct/args.h"
#include "src/exec/channel_blocks.h"
#include "src/ops/conv/filter.h"
#include "src/runtime/memory.h"

namespace padless::internal {

inline constexpr int kMaxTile = 4;
inline constexpr int kMaxSide = kMaxTile + 2;

// Output channels come in blocks, each multiplied at every point and then transformed back. The
// weights are stored in that order, so that they stream from memory front to back.
class WinogradFilter {
 public:
  static constexpr int64_t kMaxBlockChannels = 64;

  // `kernel` makes the products.
  WinogradFilter(const kernels::LayoutKernels& kernels, const kernels::DirectKernel& kernel,
                 const Filter& filter, int tile);

  int64_t bytes() const { return bytes_; }
  ChannelBlocks blocks() const { return {channels_, block_starts_}; }
  // The height of the direct tile for these panels.
  int tile_pixels() const { return tile_pixels_; }

  // Their channels count from the block's first, and their widths are whole vectors.
  std::span<const kernels::Panel> Panels(int64_t block, int point) const {
    const Block& b = blocks_[block];
    return std::span(panels_).subspan(b.first_panel + point * b.panel_count, b.panel_count);
  }

 private:
  struct Block {
    int64_t first_panel;
    int64_t panel_count;
  };

  int64_t channels_;
  std::vector<int64_t> block_starts_;
  std::vector<Block> blocks_;
  std::vector<kernels::Panel> panels_;  // [block][point][panel]
  AlignedBytes memory_;
  int64_t bytes_;
  int tile_pixels_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_FILTER_H_
