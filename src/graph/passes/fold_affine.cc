#include "src/graph/passes/fold_affine.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace padless::internal {
namespace {

// The limits below suppose that values are not much smaller than 1 where they meet weights, as in
// any trained network.

// A sum starts from its bias, so each of its additions rounds at least as coarsely as that. This is
// the largest bias that a fold may make, over the size of the sum. Trained batch norms reach 33.
constexpr double kMaxBias = 128;

// A plain node subtracts a mean exactly. Folded, it leaves the convolution to sum values that are
// as large as the mean, and the small differences between them lose that many digits. Means of
// pixels are allowed, since all image models have them. After its scale, a trained batch norm's
// mean reaches 13.
constexpr double kMaxPixelMean = 256;
constexpr int64_t kMaxImageChannels = 4;
constexpr double kMaxScaledMean = 32;
constexpr double kMaxMeanInBias = 4096;

// Scaled weights stay this far within the range of floats, so that the smaller ones keep their
// digits and no sum overflows early.
constexpr double kWeightRange = 0x1p64;

// Calls visit(output, weights, first input) for each tap of each output.
template <class Visit>
void ForEachLine(Filter& filter, const Visit& visit) {
  const int64_t taps = filter.taps();
  for (int64_t line = 0; line < filter.outputs() * taps; ++line) {
    visit(line / taps,
          std::span(filter.weights).subspan(line * filter.group_inputs, filter.group_inputs),
          line / taps / filter.group_outputs * filter.group_inputs);
  }
}

bool AllEqual(const std::vector<double>& values, double wanted) {
  return std::ranges::count(values, wanted) == std::ssize(values);
}

std::vector<double> OneForEach(const std::vector<double>& values, int64_t count) {
  return values.size() == 1 ? std::vector(count, values[0]) : values;
}

bool IsWithinRange(double weight) {
  return weight == 0 || (weight >= 1 / kWeightRange && weight <= kWeightRange);
}

// Sums of whole weights are exact on whole inputs, and a scale that comes after them rounds once.
bool SpoilsWholeWeights(const Affine& affine, const Filter& filter) {
  const auto has_fraction = [](double scale) { return scale != std::trunc(scale); };
  return std::ranges::any_of(affine.scale, has_fraction) && AllWhole(filter.weights);
}

bool HasOneSign(const Filter& filter) {
  return std::ranges::all_of(filter.weights, [](float weight) { return weight >= 0; }) ||
         std::ranges::all_of(filter.weights, [](float weight) { return weight <= 0; });
}

// The size of a sum of these weights times inputs of size 1, but at least 1.
double SizeOfSum(std::span<const float> weights, double scale) {
  const double squares = std::transform_reduce(weights.begin(), weights.end(), 0.0, std::plus(),
                                               [](double weight) { return weight * weight; });
  return std::max(1.0, std::sqrt(squares) * std::abs(scale));
}

// The bias that takes the place of the shifts, or nothing if they must stay.
std::optional<std::vector<double>> BiasForShifts(const std::vector<double>& shifts,
                                                 ConvProblem& conv,
                                                 const std::vector<double>& gains) {
  Filter& filter = conv.filter;
  // Every output must have all its taps. Under a filter of one sign, a sum of differences that are
  // not negative must not come out below zero.
  if (conv.spec.transposed || std::ranges::any_of(conv.spec.axes, HasConstantPads) ||
      HasOneSign(filter)) {
    return std::nullopt;
  }
  const double most_scaled = filter.inputs() <= kMaxImageChannels ? kMaxPixelMean : kMaxScaledMean;
  for (size_t i = 0; i < shifts.size(); ++i) {
    const double size = std::abs(shifts[i]);
    if (size > kMaxPixelMean || size * AxisEntry(gains, i, 1.0) > most_scaled) return std::nullopt;
  }
  std::vector<double> bias = filter.bias;
  ForEachLine(filter, [&](int64_t output, std::span<const float> weights, int64_t first) {
    bias[output] +=
        std::transform_reduce(weights.begin(), weights.end(), shifts.begin() + first, 0.0);
  });
  for (size_t i = 0; i < bias.size(); ++i) {
    if (std::abs(bias[i] - filter.bias[i]) > kMaxMeanInBias) return std::nullopt;
  }
  return bias;
}

}  // namespace

bool FoldAfter(const Affine& affine, Filter& filter) {
  if (affine.scale.size() != 1 && std::ssize(affine.scale) != filter.outputs()) return false;
  const std::vector<double> scales = OneForEach(affine.scale, filter.outputs());
  std::vector<double> bias = OneForEach(affine.shift, filter.outputs());
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    const double scaled = filter.bias[output] * scales[output];
    bias[output] += scaled;
    const double size = std::abs(bias[output]);
    const bool grows_large = size > std::max(2 * std::abs(scaled), kMaxBias);
    if (grows_large && size > kMaxBias * SizeOfSum(filter.Row(output), scales[output]))
      return false;
  }
  if (!AllEqual(scales, 1)) {
    // Only the largest counts, since training leaves dead channels with scales of any smallness.
    double largest = 0;
    for (int64_t output = 0; output < filter.outputs(); ++output) {
      largest = std::max(largest, LargestMagnitude(filter.Row(output)) * std::abs(scales[output]));
    }
    if (!IsWithinRange(largest) || SpoilsWholeWeights(affine, filter)) return false;
    ForEachLine(filter, [&](int64_t output, std::span<float> weights, int64_t /*first*/) {
      const double scale = scales[output];
      for (float& weight : weights) weight = static_cast<float>(weight * scale);
    });
  }
  filter.bias = std::move(bias);
  return true;
}

bool FoldBefore(const Affine& affine, ConvProblem& conv, std::vector<double>& gains) {
  Filter& filter = conv.filter;
  // The border's value would have to take the scale's inverse.
  if (conv.spec.border_value != 0 && std::ranges::any_of(conv.spec.axes, HasConstantPads))
    return false;
  const std::vector<double> scales = OneForEach(affine.scale, filter.inputs());
  const bool has_scale = !AllEqual(scales, 1);
  if (has_scale) {
    // Each counts, since a channel with a tiny scale may hold huge values.
    const double largest = LargestMagnitude(filter.weights);
    const auto fits = [&](double scale) { return IsWithinRange(largest * std::abs(scale)); };
    if (!std::ranges::all_of(scales, fits) || SpoilsWholeWeights(affine, filter)) return false;
  }
  if (!AllEqual(affine.shift, 0)) {
    std::optional<std::vector<double>> bias =
        BiasForShifts(OneForEach(affine.shift, filter.inputs()), conv, gains);
    if (!bias) return false;
    filter.bias = *std::move(bias);
  }
  if (!has_scale) return true;
  ForEachLine(filter, [&](int64_t /*output*/, std::span<float> weights, int64_t first) {
    for (size_t i = 0; i < weights.size(); ++i) {
      weights[i] = static_cast<float>(weights[i] * scales[first + i]);
    }
  });
  gains.resize(scales.size());
  for (size_t i = 0; i < gains.size(); ++i)
    gains[i] = std::abs(scales[i]) * std::max(gains[i], 1.0);
  return true;
}

}  // namespace padless::internal
