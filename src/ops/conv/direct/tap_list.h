// Collecting a tile's taps into ranges.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_TAP_LIST_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_TAP_LIST_H_

#include <cstdint>
#include <span>

#include "kernels/direct/args.h"
#include "padless/planner.h"

namespace padless::internal {

class TapList {
 public:
  // Taps are joined where they lie `tap_bytes` apart, unless that is 0.
  TapList(std::span<kernels::TapRange> room, int64_t tap_bytes)
      : room_(room), tap_bytes_(tap_bytes) {}

  int64_t tap_bytes() const { return tap_bytes_; }
  std::span<kernels::TapRange> ranges() const { return room_.first(count_); }

  // Adds the taps of the last axis, whose pixels are `stride` bytes apart. The row's taps are
  // numbered from `first_tap`, and the first that it has lies at `input`.
  void AddRow(std::span<const TapSpan> spans, int64_t first_tap, int64_t input, int64_t stride,
              const char* const* addresses = nullptr) {
    for (const TapSpan& span : spans) {
      const int64_t step = span.input_step * stride;
      const int64_t start = input + (span.first_input - spans.front().first_input) * stride;
      const int64_t joined = step == tap_bytes_ && step > 0 && span.tap_step == 1 ? span.count : 1;
      for (int64_t i = 0; i < span.count; i += joined) {
        Add({start + i * step, first_tap + span.first_tap + i * span.tap_step, joined, addresses});
      }
    }
  }

  void Add(const kernels::TapRange& range) {
    if (count_ > 0 && tap_bytes_ > 0) {
      kernels::TapRange& last = room_[count_ - 1];
      if (range.first_tap == last.first_tap + last.taps && range.addresses == last.addresses &&
          range.input == last.input + last.taps * tap_bytes_) {
        last.taps += range.taps;
        return;
      }
    }
    room_[count_++] = range;
  }

 private:
  std::span<kernels::TapRange> room_;
  int64_t tap_bytes_;
  size_t count_ = 0;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_TAP_LIST_H_
