#include "src/ops/conv/direct_filter.h"

#include <bit>
#include <numeric>

#include "src/ops/byte_type.h"

namespace padless::internal {

DirectFilter::DirectFilter(const KernelTable& table, const ConvSpec& spec, const Filter& filter,
                           kernels::Product product, int max_vectors)
    : packed_(PackWeights(filter, product, ElementSize(spec.input_type), table, max_vectors)),
      kernel_{1},
      taps_(filter.taps()),
      padded_outputs_(filter.outputs() + kernels::kMaxLanes),
      quantized_(spec.quantized()),
      bias_(padded_outputs_) {
  for (const int64_t size : filter.kernel) kernel_.push_back(size);

  // The kernel multiplies raw bytes, so the bias takes the zero point off every tap. A tap that is
  // left out must then give it back, along with the border's own value.
  double zero_point = 0;
  if (quantized_) {
    const bool wants_signed = product == kernels::Product::kByteDot && table.byte_dot.signed_inputs;
    const DataType kernel_type = wants_signed ? DataType::kInt8 : DataType::kUint8;
    flip_ = FlipBetween(spec.input_type, kernel_type);
    zero_point = spec.input_zero_point - LowestByte(spec.input_type) + LowestByte(kernel_type);
  }
  const double fill = zero_point + spec.border_value;
  if (fill != 0) tap_fills_.resize(taps_ * padded_outputs_);

  const auto bits = [&](double value) {
    return quantized_ ? static_cast<uint32_t>(static_cast<int64_t>(value))
                      : std::bit_cast<uint32_t>(static_cast<float>(value));
  };
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    double bias = filter.bias[output];
    for (int64_t tap = 0; tap < taps_ && (quantized_ || fill != 0); ++tap) {
      const auto weights =
          filter.Row(output).subspan(tap * filter.group_inputs, filter.group_inputs);
      const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
      if (quantized_) bias -= zero_point * sum;
      if (fill != 0) tap_fills_[tap * padded_outputs_ + output] = bits(fill * sum);
    }
    bias_[output] = bits(bias);
  }
}

int64_t DirectFilter::ScratchBytes() const {
  return Scratch::BytesFor<kernels::Segment>(taps_) +
         (tap_fills_.empty() ? 0 : Scratch::BytesFor<uint32_t>(padded_outputs_));
}

// Leaves tap numbers in Segment::step.
int64_t DirectFilter::ListSegments(const Pane& pane, const Addressing& addressing,
                                   kernels::Segment* segments) const {
  int64_t count = 0;
  ForEachTap(pane, pane.rank, kernel_, addressing, [&](int64_t tap, const Offsets& at) {
    if (count > 0 && packed_.adjacent_tap_bytes > 0) {
      kernels::Segment& last = segments[count - 1];
      if (tap == last.step + last.taps &&
          at.input == last.input + last.taps * packed_.adjacent_tap_bytes) {
        ++last.taps;
        return;
      }
    }
    segments[count++] = {at.input, tap, 1};
  });
  return count;
}

// The taps between the segments are the ones left out.
template <class T>
void DirectFilter::FillBias(std::span<const kernels::Segment> segments, Interval channels,
                            T* bias) const {
  for (int64_t c = channels.begin; c < channels.end; ++c) bias[c] = std::bit_cast<T>(bias_[c]);
  int64_t tap = 0;
  const auto fill_up_to = [&](int64_t end) {
    for (; tap < end; ++tap) {
      const uint32_t* const fills = &tap_fills_[tap * padded_outputs_];
      for (int64_t c = channels.begin; c < channels.end; ++c) bias[c] += std::bit_cast<T>(fills[c]);
    }
  };
  for (const kernels::Segment& segment : segments) {
    fill_up_to(segment.step);
    tap += segment.taps;
  }
  fill_up_to(taps_);
}

void DirectFilter::Convolve(std::span<const AxisPlan> axes, const Addressing& addressing,
                            const Box& box, Interval panels, const OutputStage& output_stage,
                            Scratch scratch) const {
  auto* const segments = scratch.Take<kernels::Segment>(taps_);
  void* const pane_bias = scratch.Take<uint32_t>(0);
  const kernels::Panel& last = packed_.panels[panels.end - 1];
  const Interval channels = {packed_.panels[panels.begin].channel,
                             last.channel + last.width + kernels::kMaxLanes};

  constexpr int64_t kPixelsAhead = 12;
  const bool outgrows_l2 = !quantized_ && box.Volume() * Length(channels) * 4 > Caches().l2;

  kernels::ConvArgs args;
  args.buffers = addressing.buffers;
  args.segments = segments;
  args.panels = &packed_.panels[panels.begin];
  args.panel_count = Length(panels);
  args.epilogue = output_stage.EpilogueWith(nullptr);
  args.flip = flip_;
  args.spread = packed_.spread.data();
  ForEachPane(axes, box, [&](const Pane& pane) {
    args.pixels = PanePixels(pane, addressing);
    args.output_lookahead = outgrows_l2 ? args.pixels.steps[0].output * kPixelsAhead : 0;
    args.segment_count = ListSegments(pane, addressing, segments);
    const std::span listed(segments, args.segment_count);
    args.epilogue.bias = tap_fills_.empty() ? bias() : pane_bias;
    if (!tap_fills_.empty() && quantized_) {
      FillBias(listed, channels, static_cast<uint32_t*>(pane_bias));
    } else if (!tap_fills_.empty()) {
      FillBias(listed, channels, static_cast<float*>(pane_bias));
    }
    for (kernels::Segment& segment : listed) segment.step *= packed_.steps_per_tap;
    packed_.kernel->run(args);
  });
}

}  // namespace padless::internal
