#include "src/ops/conv/direct/pane_bias.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "src/base/integers.h"

namespace padless::internal {

// The kernel multiplies raw bytes, so the bias takes the zero point off every tap. A tap that is
// left out must then give it back, along with the border's own value.
PaneBias::PaneBias(const ConvSpec& spec, const Filter& filter, int32_t zero_point)
    : taps_(filter.taps()),
      sum_type_(spec.types.sum),
      bias_(filter.outputs() + kernels::kMaxOverread) {
  const double fill = zero_point + double{spec.border_value};
  if (fill != 0) tap_fills_.resize(taps_ * bias_.size());

  for (int64_t output = 0; output < filter.outputs(); ++output) {
    double bias = filter.bias[output];
    for (int64_t tap = 0; tap < taps_ && (zero_point != 0 || fill != 0); ++tap) {
      const auto weights =
          filter.Row(output).subspan(tap * filter.group_inputs, filter.group_inputs);
      const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
      if (zero_point != 0) bias -= zero_point * sum;
      if (fill != 0) tap_fills_[tap * bias_.size() + output] = BitsOfSum(sum_type_, fill * sum);
    }
    bias_[output] = BitsOfSum(sum_type_, bias);
  }
}

const void* PaneBias::For(std::span<const kernels::TapRange> ranges, Interval channels,
                          std::span<uint32_t> scratch) const {
  if (tap_fills_.empty()) return interior();
  int64_t present = 0;
  for (const kernels::TapRange& range : ranges) present += range.taps;
  if (present == taps_) return interior();
  channels.end += kernels::kMaxOverread;
  if (sum_type_ == DataType::kFloat32) {
    AddMissingTaps<float>(ranges, channels, scratch);
  } else {
    AddMissingTaps<uint32_t>(ranges, channels, scratch);
  }
  return scratch.data();
}

template <class Sum>
void PaneBias::AddMissingTaps(std::span<const kernels::TapRange> ranges, Interval channels,
                              std::span<uint32_t> bias) const {
  std::copy_n(&bias_[channels.begin], Length(channels), &bias[channels.begin]);
  int64_t tap = 0;
  const auto fill_up_to = [&](int64_t end) {
    for (; tap < end; ++tap) {
      const uint32_t* const fills = &tap_fills_[tap * bias_.size()];
      for (int64_t c = channels.begin; c < channels.end; ++c) {
        bias[c] =
            std::bit_cast<uint32_t>(std::bit_cast<Sum>(bias[c]) + std::bit_cast<Sum>(fills[c]));
      }
    }
  };
  for (const kernels::TapRange& range : ranges) {
    fill_up_to(range.first_tap);
    tap += range.taps;
  }
  fill_up_to(taps_);
}

}  // namespace padless::internal
