// The pieces of a stage's output channels that it cannot split.
#ifndef PADLESS_SRC_EXEC_CHANNEL_BLOCKS_H_
#define PADLESS_SRC_EXEC_CHANNEL_BLOCKS_H_

#include <algorithm>
#include <cstdint>
#include <span>

#include "src/base/integers.h"

namespace padless::internal {

class ChannelBlocks {
 public:
  // Blocks of `width`. A last one of fewer than `least` channels joins the one before.
  ChannelBlocks(int64_t channels, int64_t width, int64_t least = 1)
      : channels_(channels), width_(width), size_(CeilDiv(channels - least + 1, width)) {}

  // Blocks that begin at these channels, in rising order from 0. The list must outlive the object.
  ChannelBlocks(int64_t channels, std::span<const int64_t> starts)
      : channels_(channels), size_(std::ssize(starts)), starts_(starts) {}

  int64_t size() const { return size_; }

  Interval ChannelsOf(Interval blocks) const { return {Start(blocks.begin), Start(blocks.end)}; }

  // The blocks that start within `channels`.
  Interval BlocksOf(Interval channels) const {
    return {BlockFrom(channels.begin), BlockFrom(channels.end)};
  }

 private:
  int64_t Start(int64_t block) const {
    if (block == size_) return channels_;
    return starts_.empty() ? block * width_ : starts_[block];
  }

  int64_t BlockFrom(int64_t channel) const {
    if (starts_.empty()) return std::min(CeilDiv(channel, width_), size_);
    return std::lower_bound(starts_.begin(), starts_.end(), channel) - starts_.begin();
  }

  int64_t channels_;
  int64_t width_ = 1;
  int64_t size_;
  std::span<const int64_t> starts_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_CHANNEL_BLOCKS_H_
