#include "src/ops/conv/direct/stager.h"

#include <algorithm>
#include <cstring>

#include "src/runtime/memory.h"

namespace padless::internal {

bool Stager::IsNeeded(const kernels::DirectKernel& kernel, const FilterShape& shape, int32_t flip) {
  const int64_t depth = kernel.layout.depth;
  const bool widens = depth * ElementSize(kernel.types.input) < kernels::kLaneBytes;
  return depth > 1 && shape.group_inputs > 0 &&
         (flip != 0 || widens || shape.group_inputs % depth != 0);
}

Stager::Stager(const kernels::DirectKernel& kernel, const FilterShape& shape)
    : depth_(kernel.layout.depth),
      channels_(shape.group_inputs),
      rows_(std::ranges::max(kernel.tile_pixels)),
      row_bytes_(
          RoundUpToOddLines(CeilDiv(shape.taps() * channels_, depth_) * kernels::kLaneBytes)) {}

void Stager::Route(std::span<const kernels::TapRange> ranges, std::span<char> rows,
                   std::span<kernels::Segment> segments, kernels::DirectArgs& args) const {
  args.staging = {rows.data(), row_bytes_, ranges.data(), std::ssize(ranges)};
  if (channels_ % depth_ != 0) {  // A step may then reach into a left-out tap.
    int64_t pixels = 1;
    for (const int64_t count : args.pixels.counts) pixels *= count;
    std::memset(rows.data(), 0, std::min(pixels, rows_) * row_bytes_);
  }

  int64_t count = 0;
  int64_t end_step = -1;
  for (const kernels::TapRange& range : ranges) {
    const int64_t step = range.first_tap * channels_ / depth_;
    if (step > end_step) segments[count++] = {step * kernels::kLaneBytes, 0, step, nullptr};
    end_step = CeilDiv((range.first_tap + range.taps) * channels_, depth_);
    kernels::Segment& last = segments[count - 1];
    last.input_bytes = (end_step - last.first_step) * kernels::kLaneBytes;
  }
  args.segments = segments.data();
  args.segment_count = count;
}

}  // namespace padless::internal
