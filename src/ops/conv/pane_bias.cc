#include "src/ops/conv/pane_bias.h"

#include <bit>
#include <numeric>

namespace padless::internal {

// The kernel multiplies raw bytes, so the bias takes the zero point off every tap. A tap that is
// left out must then give it back, along with the border's own value.
PaneBias::PaneBias(const ConvSpec& spec, const Filter& filter, int32_t zero_point)
    : taps_(filter.taps()),
      quantized_(spec.quantized()),
      bias_(filter.outputs() + kernels::kMaxOverread) {
  const double fill = zero_point + double{spec.border_value};
  if (fill != 0) tap_fills_.resize(taps_ * bias_.size());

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
      if (fill != 0) tap_fills_[tap * bias_.size() + output] = bits(fill * sum);
    }
    bias_[output] = bits(bias);
  }
}

int64_t PaneBias::ScratchBytes() const {
  return tap_fills_.empty() ? 0 : Scratch::BytesFor<uint32_t>(std::ssize(bias_));
}

const void* PaneBias::For(std::span<const kernels::Segment> segments, Interval channels,
                          Scratch scratch) const {
  if (tap_fills_.empty()) return interior();
  int64_t present = 0;
  for (const kernels::Segment& segment : segments) present += segment.taps;
  if (present == taps_) return interior();
  channels.end += kernels::kMaxOverread;
  if (quantized_) return AddMissingTaps(segments, channels, scratch.Take<uint32_t>(0));
  return AddMissingTaps(segments, channels, scratch.Take<float>(0));
}

template <class T>
const T* PaneBias::AddMissingTaps(std::span<const kernels::Segment> segments, Interval channels,
                                  T* bias) const {
  for (int64_t c = channels.begin; c < channels.end; ++c) bias[c] = std::bit_cast<T>(bias_[c]);
  int64_t tap = 0;
  const auto fill_up_to = [&](int64_t end) {
    for (; tap < end; ++tap) {
      const uint32_t* const fills = &tap_fills_[tap * bias_.size()];
      for (int64_t c = channels.begin; c < channels.end; ++c) bias[c] += std::bit_cast<T>(fills[c]);
    }
  };
  for (const kernels::Segment& segment : segments) {
    fill_up_to(segment.step);
    tap += segment.taps;
  }
  fill_up_to(taps_);
  return bias;
}

}  // namespace padless::internal
