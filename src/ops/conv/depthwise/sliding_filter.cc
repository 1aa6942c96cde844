#include "src/ops/conv/depthwise/sliding_filter.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace padless::internal {
namespace {

template <class T>
void Put(char* array, int64_t index, T value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

double Total(std::span<const float> taps) { return std::accumulate(taps.begin(), taps.end(), 0.0); }

class FloatFilter final : public SlidingFilter {
 public:
  FloatFilter(const kernels::FloatBlock& layout, const Filter& filter)
      : layout_(layout), bias_(filter.outputs() + kernels::kMaxOverread) {
    std::transform(filter.bias.begin(), filter.bias.end(), bias_.begin(),
                   [](double bias) { return static_cast<float>(bias); });
    WriteBlocks(filter.outputs(), layout.lanes, layout.Bytes(), /*with_partial=*/true,
                [&](char* block, int64_t lane, int64_t channel) {
                  for (int64_t i = 0; i < filter.taps(); ++i) {
                    Put(block + layout.Tap(i / layout.width, i % layout.width), lane,
                        filter.Row(channel)[i]);
                  }
                });
  }

  void SetWeights(kernels::SlidingArgs& args) const override {
    SlidingFilter::SetWeights(args);
    args.epilogue.bias = bias_.data();
  }

  void SetRows(std::span<const DataRow> data, std::span<kernels::KernelRow> rows,
               std::span<int64_t> /*fills*/, kernels::SlidingArgs& args) const override {
    for (size_t i = 0; i < data.size(); ++i) rows[i] = {data[i].input, layout_.Tap(data[i].row)};
    args.kernel_rows = rows.data();
    args.kernel_row_count = std::ssize(data);
  }

 private:
  kernels::FloatBlock layout_;
  std::vector<float> bias_;
};

class PairFilter final : public SlidingFilter {
 public:
  PairFilter(const kernels::PairBlock& layout, const ConvSpec& spec, const Filter& filter)
      : layout_(layout), padding_(spec.input_zero_point + static_cast<int32_t>(spec.border_value)) {
    WriteBlocks(filter.outputs(), int64_t{kernels::PairBlock::kVectors} * layout.lanes,
                layout.Bytes(), /*with_partial=*/false,
                [&](char* block, int64_t slot, int64_t channel) {
                  WriteChannel(spec, filter, channel, slot, block);
                });
  }

  void SetWeights(kernels::SlidingArgs& args) const override {
    SlidingFilter::SetWeights(args);
    args.padding = FillWord<uint16_t>(padding_);
  }

  void SetRows(std::span<const DataRow> data, std::span<kernels::KernelRow> rows,
               std::span<int64_t> fills, kernels::SlidingArgs& args) const override {
    // Pairs fill the list from its start, and single rows from its end.
    size_t paired = 0;
    size_t first_single = data.size();
    for (size_t i = 0; i < data.size(); ++i) {
      const auto [row, input] = data[i];
      if (i + 1 < data.size() && data[i + 1].row == row + 1) {
        rows[paired++] = {input, layout_.TwoRows(row)};
        rows[paired++] = {data[++i].input, 0};
      } else {
        rows[--first_single] = {input, layout_.OneRow(row)};
      }
    }
    args.kernel_rows = rows.data();
    args.kernel_row_count = std::ssize(data);
    args.paired_count = static_cast<int64_t>(paired);

    args.fills = fills.data();
    args.fill_count = 0;
    for (int64_t row = 0, i = 0; row < layout_.rows && padding_ != 0; ++row) {
      if (i < std::ssize(data) && data[i].row == row) {
        ++i;
      } else {
        fills[args.fill_count++] = layout_.Fill(row);
      }
    }
  }

 private:
  void WriteChannel(const ConvSpec& spec, const Filter& filter, int64_t channel, int64_t slot,
                    char* block) const {
    const auto put_word = [&](int64_t place, double value) {
      Put(block + place, layout_.WordOf(slot), BitsOfSum(spec.types.sum, value));
    };
    const auto put_half = [&](int64_t place, int64_t entry, int half, float weight) {
      Put(block + place + entry * layout_.EntryBytes(), layout_.HalfOf(slot, half),
          static_cast<int16_t>(weight));
    };
    const kernels::Requantization requantization = spec.requantizer.Args();
    put_word(layout_.Shifts(), requantization.shifts[channel]);
    put_word(layout_.Factors(), requantization.factors[channel]);
    // The kernel multiplies raw bytes, so the bias takes the zero point off every tap.
    put_word(layout_.Bias(),
             filter.bias[channel] - spec.input_zero_point * Total(filter.Row(channel)));
    for (int64_t row = 0; row < layout_.rows; ++row) {
      const auto taps = filter.Row(channel).subspan(row * layout_.width, layout_.width);
      put_word(layout_.Fill(row), padding_ * Total(taps));
      for (int64_t tap = 0; tap < layout_.width; ++tap) {
        put_half(layout_.OneRow(row), tap, 1, taps[tap]);
        put_half(layout_.OneRow(row), tap + 1, 0, taps[tap]);
        if (row + 1 < layout_.rows) put_half(layout_.TwoRows(row), tap, 0, taps[tap]);
        if (row > 0) put_half(layout_.TwoRows(row - 1), tap, 1, taps[tap]);
      }
    }
  }

  kernels::PairBlock layout_;
  int32_t padding_;  // The byte that the border reads as.
};

}  // namespace

std::unique_ptr<const SlidingFilter> SlidingFilter::Pack(const kernels::SlidingLayout& layout,
                                                         const ConvSpec& spec,
                                                         const Filter& filter) {
  const int64_t width = filter.kernel[LastWideAxis(filter.kernel)];
  const int64_t rows = filter.taps() / width;
  if (layout.packing == kernels::SlidingPacking::kFloats) {
    return std::make_unique<FloatFilter>(kernels::FloatBlock{layout.lanes, rows, width}, filter);
  }
  return std::make_unique<PairFilter>(kernels::PairBlock{layout.lanes, rows, width, layout.planar},
                                      spec, filter);
}

void SlidingFilter::SetWeights(kernels::SlidingArgs& args) const {
  args.weights = memory_.get();
  args.block_bytes = block_bytes_;
  args.partial_weights = partial_block_;
}

void SlidingFilter::WriteBlocks(int64_t channels, int64_t block_channels, int64_t block_bytes,
                                bool with_partial, FunctionRef<char*, int64_t, int64_t> write) {
  const int64_t spare = channels % block_channels;
  const bool overlaps = spare > 0 && channels > block_channels;
  const bool partial = spare > 0 && with_partial;
  block_bytes_ = block_bytes;
  bytes_ = (channels / block_channels + (overlaps ? 1 : 0) + (partial ? 1 : 0)) * block_bytes;
  memory_ = AllocateAligned(bytes_);
  std::memset(memory_.get(), 0, bytes_);

  char* block = memory_.get();
  const auto write_block = [&](int64_t first, int64_t count) {
    for (int64_t slot = 0; slot < count; ++slot) write(block, slot, first + slot);
    block += block_bytes;
  };
  for (int64_t first = 0; first + spare < channels; first += block_channels) {
    write_block(first, block_channels);
  }
  if (overlaps) write_block(channels - block_channels, block_channels);
  partial_block_ = block;
  if (partial) write_block(channels - spare, spare);
}

}  // namespace padless::internal
