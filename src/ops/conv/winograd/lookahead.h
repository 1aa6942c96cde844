// What Winograd's products prefetch. They leave the memory bus idle, while the screen and the input
// transform that follow would do little but wait for it.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_LOOKAHEAD_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_LOOKAHEAD_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/winograd/args.h"

namespace padless::internal {

class Lookahead {
 public:
  // Adds a stretch of the inputs of the next block of tiles. A few dozen are enough to pay.
  void AddInputs(uintptr_t address, int64_t bytes) {
    if (count_ == stretches_.size()) return;
    stretches_[count_++] = {address, bytes};
    input_bytes_ += bytes;
  }

  // Gives a product its part. It has `weight_bytes` of the `all_weight_bytes` that the block reads,
  // and so takes that share of the block's time.
  void Assign(int64_t weight_bytes, int64_t all_weight_bytes, kernels::WinogradProductArgs& args) {
    if (next_ == count_) {
      // Weights lie in the order of their use, so without inputs to fetch it takes the next ones.
      constexpr int64_t kWeightsAhead = 4096;
      args.fetch = reinterpret_cast<uintptr_t>(args.weights) + weight_bytes + kWeightsAhead;
      args.fetch_bytes = weight_bytes;
      return;
    }
    // A product stops at the end of a stretch, so each takes a little more than its share.
    Stretch& stretch = stretches_[next_];
    args.fetch = stretch.address;
    args.fetch_bytes =
        std::min(stretch.bytes, input_bytes_ * weight_bytes / all_weight_bytes * 5 / 4);
    stretch = {stretch.address + args.fetch_bytes, stretch.bytes - args.fetch_bytes};
    if (stretch.bytes == 0) ++next_;
  }

 private:
  struct Stretch {
    uintptr_t address;
    int64_t bytes;
  };

  std::array<Stretch, 48> stretches_;
  size_t count_ = 0;
  size_t next_ = 0;
  int64_t input_bytes_ = 0;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_LOOKAHEAD_H_
