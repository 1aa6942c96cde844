#include "src/ops/conv/stager.h"

#include <algorithm>
#include <cstring>

namespace padless::internal {
namespace {

constexpr int64_t kStepBytes = 4;

}  // namespace

bool Stager::IsNeeded(const kernels::ByteDotKernel& kernel, const FilterShape& shape,
                      int32_t flip) {
  return shape.group_inputs > 0 &&
         (flip != 0 || kernel.depth != kStepBytes || shape.group_inputs % kernel.depth != 0);
}

Stager::Stager(const kernels::ByteDotKernel& kernel, const FilterShape& shape)
    : depth_(kernel.depth),
      channels_(shape.group_inputs),
      taps_(shape.taps()),
      rows_(std::ranges::max(kernel.kernel.tile_pixels)),
      row_bytes_(RoundUpToOddLines(CeilDiv(taps_ * channels_, depth_) * kStepBytes)) {}

int64_t Stager::ScratchBytes() const {
  return rows_ * row_bytes_ + Scratch::BytesFor<kernels::Segment>(taps_);
}

void Stager::Route(std::span<const kernels::Segment> sources, Scratch scratch,
                   kernels::ConvArgs& args) const {
  char* const rows = scratch.Take<char>(rows_ * row_bytes_);
  args.staging = {rows, row_bytes_, sources.data(), std::ssize(sources)};
  if (channels_ % depth_ != 0) {  // A step may then reach into a left-out tap.
    int64_t pixels = 1;
    for (const int64_t count : args.pixels.counts) pixels *= count;
    std::memset(rows, 0, std::min(pixels, rows_) * row_bytes_);
  }

  auto* const segments = scratch.Take<kernels::Segment>(taps_);
  int64_t count = 0;
  int64_t end = -1;
  for (const kernels::Segment& source : sources) {
    const int64_t begin = source.step * channels_ / depth_;
    if (begin > end) segments[count++] = {begin * kStepBytes, begin, 0};
    end = CeilDiv((source.step + source.taps) * channels_, depth_);
    segments[count - 1].taps = end - segments[count - 1].step;
  }
  args.segments = segments;
  args.segment_count = count;
}

}  // namespace padless::internal
