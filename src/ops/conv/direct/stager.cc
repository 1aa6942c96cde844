#include "src/ops/conv/direct/stager.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

using kernels::kLaneBytes;

int64_t GroupsToStage(const FilterShape& shape, const kernels::PanelLayout& layout, int64_t rows) {
  constexpr int64_t kMaxTileBytes = 20 << 10;
  const int64_t group_bytes = shape.group_inputs / layout.depth * kLaneBytes;
  if (layout.block_steps > 1 || shape.group_inputs % layout.depth != 0 ||
      group_bytes > kCacheLine) {
    return 1;
  }
  const int64_t groups = kMaxTileBytes / (rows * shape.taps() * group_bytes);
  return std::clamp<int64_t>(std::bit_floor(static_cast<uint64_t>(groups)), 1, shape.groups);
}

}  // namespace

bool Stager::IsNeeded(const kernels::DirectKernel& kernel, const FilterShape& shape, int32_t flip) {
  const int64_t depth = kernel.layout.depth;
  const bool widens = kernel.Packed() == kernels::PackedType::kInt16;
  return depth > 1 && shape.group_inputs > 0 &&
         (flip != 0 || widens || shape.group_inputs % depth != 0 || kernel.layout.block_steps > 1);
}

Stager::Stager(const kernels::DirectKernel& kernel, const FilterShape& shape)
    : layout_(kernel.layout),
      group_inputs_(shape.group_inputs),
      rows_(std::ranges::max(kernel.tile_pixels)),
      channels_(group_inputs_ * GroupsToStage(shape, layout_, rows_)),
      row_bytes_(RoundUpToOddLines(layout_.StepsFor(shape.taps() * channels_) * kLaneBytes)) {}

void Stager::Route(std::span<const kernels::TapRange> ranges, std::span<char> rows,
                   std::span<kernels::Segment> segments, kernels::DirectArgs& args) const {
  args.staging = {rows.data(), row_bytes_, channels_, ranges.data(), std::ssize(ranges)};
  args.segments = segments.data();
  if (JoinsGroups()) {
    const int64_t steps = group_inputs_ / layout_.depth;
    args.segment_count = std::ssize(ranges);
    std::ranges::transform(ranges, segments.begin(), [&](const kernels::TapRange& tap) {
      return kernels::Segment{tap.first_tap * channels_ / layout_.depth * kLaneBytes,
                              steps * kLaneBytes, tap.first_tap * steps, nullptr};
    });
    return;
  }
  const int64_t block = layout_.BlockInputs();
  if (channels_ % block != 0) {  // A block may then reach into a left-out tap.
    int64_t pixels = 1;
    for (const int64_t count : args.pixels.counts) pixels *= count;
    std::memset(rows.data(), 0, std::min(pixels, rows_) * row_bytes_);
  }

  // A kernel that may read the sources in place needs a segment for each, unless they overlap.
  const int64_t least_gap = layout_.block_steps > 1 ? 0 : 1;
  int64_t count = 0;
  int64_t end_step = -1;
  for (const kernels::TapRange& range : ranges) {
    const int64_t step = range.first_tap * channels_ / block * layout_.block_steps;
    if (step >= end_step + least_gap) segments[count++] = {step * kLaneBytes, 0, step, nullptr};
    end_step = layout_.StepsFor((range.first_tap + range.taps) * channels_);
    kernels::Segment& last = segments[count - 1];
    last.length = (end_step - last.first_step) * kLaneBytes;
  }
  args.segment_count = count;
}

}  // namespace padless::internal
