#include "src/ops/conv/sliding_filter.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "src/ops/byte_type.h"

namespace padless::internal {
namespace {

template <class T>
void Put(char* array, int64_t index, T value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

}  // namespace

SlidingFilter::SlidingFilter(const KernelTable& table, const ConvSpec& spec, const Filter& filter)
    : quantized_(spec.quantized()),
      pairs_interleave_(table.byte_sliding.pairs_interleave),
      padding_(spec.input_zero_point + static_cast<int32_t>(spec.border_value)),
      group_channels_(int64_t{quantized_ ? 2 : 1} * table.conv.lanes),
      places_(filter.taps() / filter.kernel.back()) {
  LayOutGroup(filter.kernel.back());
  const int64_t channels = filter.outputs();
  const int64_t spare = channels % group_channels_;
  const bool overlaps = spare > 0 && channels > group_channels_;
  const bool partial = spare > 0 && !quantized_;
  bytes_ = (channels / group_channels_ + (overlaps ? 1 : 0) + (partial ? 1 : 0)) * group_bytes_;
  memory_ = AllocateAligned(bytes_);
  std::memset(memory_.get(), 0, bytes_);

  char* group = memory_.get();
  const auto write_group = [&](int64_t first, int64_t count) {
    for (int64_t slot = 0; slot < count; ++slot) {
      if (quantized_) {
        WritePairs(filter, spec, first + slot, slot, group);
      } else {
        WriteFloats(filter, first + slot, slot, group);
      }
    }
    group += group_bytes_;
  };
  for (int64_t first = 0; first + spare < channels; first += group_channels_)
    write_group(first, group_channels_);
  if (overlaps) write_group(channels - group_channels_, group_channels_);
  partial_group_ = group;
  if (partial) write_group(channels - spare, spare);

  if (quantized_) return;
  float_bias_.resize(channels + kernels::kMaxOverread);
  std::transform(filter.bias.begin(), filter.bias.end(), float_bias_.begin(),
                 [](double bias) { return static_cast<float>(bias); });
}

void SlidingFilter::LayOutGroup(int64_t width) {
  const auto take = [&](int64_t entries) {
    return std::exchange(group_bytes_, group_bytes_ + entries * group_channels_ * kFloatBytes);
  };
  if (!quantized_) {
    for (Places& row : places_) row.alone = take(width);
    return;
  }
  // What a window without borders reads comes first, in order.
  take(kernels::kGroupHeaderEntries);
  for (int64_t row = 0; row + 1 < rows(); row += 2) places_[row].with_next = take(width);
  for (int64_t row = rows() - 1; row >= 0; --row) places_[row].alone = take(width + 1);
  for (int64_t row = 1; row + 1 < rows(); row += 2) places_[row].with_next = take(width);
  for (Places& row : places_) row.fill = take(1);
}

void SlidingFilter::WriteFloats(const Filter& filter, int64_t output, int64_t slot,
                                char* group) const {
  for (int64_t tap = 0; tap < filter.taps(); ++tap)
    Put(group, tap * group_channels_ + slot, filter.Row(output)[tap]);
}

void SlidingFilter::WritePairs(const Filter& filter, const ConvSpec& spec, int64_t output,
                               int64_t slot, char* group) const {
  const int64_t lanes = group_channels_ / 2;
  const int64_t vector = slot / 4 % 2;
  const int64_t lane = slot / 8 * 4 + slot % 4;
  const auto put_word = [&](int64_t place, double value) {
    Put(group + place, vector * lanes + lane, static_cast<uint32_t>(static_cast<int64_t>(value)));
  };
  const auto put_half = [&](int64_t place, int64_t pair, int64_t half, float weight) {
    const int64_t within = pairs_interleave_ ? 2 * lane + half : half * lanes + lane;
    Put(group + place, (2 * pair + vector) * 2 * lanes + within, static_cast<int16_t>(weight));
  };
  const auto sum = [](std::span<const float> taps) {
    return std::accumulate(taps.begin(), taps.end(), 0.0);
  };
  const int64_t entry = group_channels_ * kFloatBytes;
  const kernels::Epilogue epilogue = spec.output_stage.EpilogueWith(nullptr);
  put_word(kernels::kShiftEntry * entry, epilogue.shifts[output]);
  put_word(kernels::kFactorEntry * entry, epilogue.factors[output]);
  // The kernel multiplies raw bytes, so the bias takes the zero point off every tap.
  put_word(kernels::kBiasEntry * entry,
           filter.bias[output] - spec.input_zero_point * sum(filter.Row(output)));
  const int64_t width = filter.kernel.back();
  for (int64_t row = 0; row < rows(); ++row) {
    const std::span<const float> taps = filter.Row(output).subspan(row * width, width);
    put_word(places_[row].fill, padding_ * sum(taps));
    for (int64_t tap = 0; tap < width; ++tap) {
      put_half(places_[row].alone, tap, 1, taps[tap]);
      put_half(places_[row].alone, tap + 1, 0, taps[tap]);
      if (row + 1 < rows()) put_half(places_[row].with_next, tap, 0, taps[tap]);
      if (row > 0) put_half(places_[row - 1].with_next, tap, 1, taps[tap]);
    }
  }
}

void SlidingFilter::Describe(kernels::SlidingArgs& args) const {
  args.weights = memory_.get();
  args.group_bytes = group_bytes_;
  args.partial_weights = partial_group_;
  args.epilogue.bias = float_bias_.data();
  args.padding = FillWord<uint16_t>(padding_);
}

void SlidingFilter::SetSegments(kernels::Segment* segments, int64_t count,
                                kernels::SlidingArgs& args) const {
  args.segments = segments;
  args.segment_count = count;
  args.fill_count = 0;
  for (int64_t row = 0, i = 0; row < rows() && padding_ != 0; ++row) {
    if (i < count && segments[i].step == row) {
      ++i;
    } else {
      segments[count + args.fill_count++].step = places_[row].fill;
    }
  }
  args.paired_count = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = segments[i].step;
    if (quantized_ && i + 1 < count && segments[i + 1].step == row + 1) {
      segments[i].step = places_[row].with_next;
      std::swap(segments[args.paired_count++], segments[i]);
      std::swap(segments[args.paired_count++], segments[++i]);
    } else {
      segments[i].step = places_[row].alone;
    }
  }
}

}  // namespace padless::internal
