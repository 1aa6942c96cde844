#include "src/ops/conv/sliding_filter.h"

#include <cstring>
#include <span>

namespace padless::internal {
namespace {

// Each writes one row of one channel's weights into its group's zeros.

void WriteFloats(std::span<const float> taps, int64_t lane, int64_t lanes, float* row) {
  for (const float weight : taps) {
    row[lane] = weight;
    row += lanes;
  }
}

void WritePairs(std::span<const float> taps, int64_t channel, int64_t lanes, bool interleaved,
                int16_t* row) {
  const int64_t vector = channel / 4 % 2;
  const int64_t lane = channel / 8 * 4 + channel % 4;
  const int64_t left = vector * 2 * lanes + (interleaved ? 2 * lane : lane);
  const int64_t right = left + (interleaved ? 1 : lanes);
  for (const float weight : taps) {
    row[right] = static_cast<int16_t>(weight);
    row += 4 * lanes;
    row[left] = static_cast<int16_t>(weight);
  }
}

}  // namespace

SlidingFilter::SlidingFilter(const KernelTable& table, const Filter& filter, bool quantized) {
  const int64_t lanes = table.conv.lanes;
  const int64_t width = filter.kernel.back();
  const int64_t channels = filter.outputs();
  group_channels = quantized ? 2 * lanes : lanes;
  row_bytes = (quantized ? width + 1 : width) * group_channels * kFloatBytes;
  group_bytes = filter.taps() / width * row_bytes;
  const int64_t spare = channels % group_channels;
  const bool overlaps = spare > 0 && channels > group_channels;
  bytes = (CeilDiv(channels, group_channels) + (overlaps ? 1 : 0)) * group_bytes;
  memory = AllocateAligned(bytes);
  std::memset(memory.get(), 0, bytes);

  char* group = memory.get();
  const auto write_group = [&](int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t row = 0; row * width < filter.taps(); ++row) {
        const std::span<const float> taps = filter.Row(first + i).subspan(row * width, width);
        char* const to = group + row * row_bytes;
        if (quantized) {
          WritePairs(taps, i, lanes, table.sliding.pairs_interleave,
                     reinterpret_cast<int16_t*>(to));
        } else {
          WriteFloats(taps, i, lanes, reinterpret_cast<float*>(to));
        }
      }
    }
    group += group_bytes;
  };
  for (int64_t first = 0; first + spare < channels; first += group_channels)
    write_group(first, group_channels);
  if (overlaps) write_group(channels - group_channels, group_channels);
  partial_group = group;
  if (spare > 0) write_group(channels - spare, spare);
}

}  // namespace padless::internal
