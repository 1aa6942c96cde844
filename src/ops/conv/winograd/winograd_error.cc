#include "src/ops/conv/winograd/winograd_error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace padless::internal {
namespace {

// The sum of term(weight), in several lanes so that it vectorizes.
template <class Term>
double SumOver(std::span<const float> weights, const Term& term) {
  constexpr size_t kLanes = 16;
  std::array<float, kLanes> sums = {};
  size_t done = 0;
  for (; done + kLanes <= weights.size(); done += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += term(weights[done + lane]);
  }
  for (const float weight : weights.subspan(done)) sums[0] += term(weight);
  return std::reduce(sums.begin(), sums.end());
}

// The kernel's taps, grouped by the phase that uses them.
std::vector<std::vector<int64_t>> TapsByPhase(const ConvSpec& spec) {
  std::vector<std::vector<int64_t>> phases = {{0}};
  for (const AxisSpec& axis : spec.axes) {
    const int64_t step = spec.transposed ? axis.stride : 1;
    for (const std::vector<int64_t>& outer_taps : std::exchange(phases, {})) {
      for (int64_t phase = 0; phase < std::min(step, axis.kernel); ++phase) {
        std::vector<int64_t>& taps = phases.emplace_back();
        for (const int64_t outer : outer_taps) {
          for (int64_t tap = phase; tap < axis.kernel; tap += step) {
            taps.push_back(outer * axis.kernel + tap);
          }
        }
      }
    }
  }
  return phases;
}

// The share of the weights that are not zero and equal the one before.
double ShareOfRepeats(std::span<const float> weights) {
  int32_t repeats = 0;
  for (size_t i = 1; i < weights.size(); ++i) {
    repeats += (weights[i] == weights[i - 1] ? 1 : 0) & (weights[i] != 0 ? 1 : 0);
  }
  return repeats / static_cast<double>(weights.size());
}

// ConcentrationOf for one output and phase. A sum over the channels grows in one of three ways:
//
// - With independent inputs, as the root of the weights' squares. The screen takes all taps to be
//   equally heavy, so each counts as the heaviest.
// - With inputs that are alike in all channels, as the weights' plain sum. Equal terms also round
//   alike, so that their errors add up and do not cancel.
// - With inputs that match the weights' signs, as the sum of their magnitudes. That can hold for
//   only a few outputs at once, so it needs a smaller margin.
double ConcentrationOfTaps(std::span<const float> row, std::span<const int64_t> taps,
                           int64_t inputs) {
  double total = 0;
  double matched = 0;
  for (const int64_t tap : taps) {
    const double sizes =
        SumOver(row.subspan(tap * inputs, inputs), [](float w) { return std::abs(w); });
    total += sizes;
    matched += sizes * sizes;
  }
  // Inputs pass the screen up to 2^64, and the transforms make both factors larger.
  if (total > 0x1p36) return std::numeric_limits<double>::infinity();
  // Training leaves dead channels whose products underflow in any algorithm.
  if (total < 0x1p-100) return 0;

  const auto unit = static_cast<float>(1 / total);
  double independent = 0;
  double alike = 0;
  double uncancelled = 0;
  for (const int64_t tap : taps) {
    const std::span<const float> weights = row.subspan(tap * inputs, inputs);
    independent =
        std::max(independent, SumOver(weights, [=](float w) { return w * unit * (w * unit); }));
    const double sum = SumOver(weights, [=](float w) { return w * unit; });
    alike += std::pow(sum * (0.8 + 2 * ShareOfRepeats(weights)), 2);
    uncancelled += sum * sum;
  }
  matched /= total * total;
  // Where the many weights of each tap share a sign, alike inputs are the usual case and not the
  // worst one, as in a blur. Its errors should stay as far inside the bound as those of noise do.
  // So one sign counts six times over. The high power leaves weights of mixed signs as they are.
  constexpr int64_t kManyInputs = 8;
  if (inputs >= kManyInputs) alike *= 1 + 35 * std::pow(uncancelled / matched, 4);
  return std::sqrt(std::max({independent * static_cast<double>(taps.size()), alike, matched / 4}));
}

}  // namespace

WeightRange RangeOf(const Filter& filter) {
  WeightRange range;
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    const WholeWeights row = SurveyWholeWeights(filter.Row(output));
    range = {std::max({range.weight, -row.least, row.most}),
             std::max({range.sum, -row.negative_sum, row.positive_sum})};
  }
  return range;
}

bool StaysExact(const Tiling& tiling, WeightRange range) {
  double input = UINT8_MAX;
  double weight = range.weight;
  for (const AxisTiling& axis : tiling.axes) {
    input *= axis.transform.InputGrowth();
    weight *= axis.transform.FilterGrowth();
  }
  // The scale's odd part has an inverse, so only its power of two costs bits.
  const int shift = std::countr_zero(static_cast<uint64_t>(tiling.Scale()));
  return std::max(input, weight) <= INT16_MAX && UINT8_MAX * range.sum <= INT32_MAX >> shift;
}

bool IsDesigned(const Filter& filter) {
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    const std::span<const float> row = filter.Row(output);
    const bool has_positive = std::ranges::any_of(row, [](float w) { return w > 0; });
    const bool has_negative = std::ranges::any_of(row, [](float w) { return w < 0; });
    if (has_positive != has_negative || (has_positive && AllWhole(row))) return true;
  }
  return false;
}

double ConcentrationOf(const ConvProblem& problem) {
  const Filter& filter = problem.filter;
  double most = 0;
  const std::vector<std::vector<int64_t>> phases = TapsByPhase(problem.spec);
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    for (const std::vector<int64_t>& taps : phases) {
      most = std::max(most, ConcentrationOfTaps(filter.Row(output), taps, filter.group_inputs));
    }
  }
  return most;
}

double ExpectedError(const Tiling& tiling, const FilterShape& shape) {
  constexpr double kRoundingError = 2.5e-8;  // Of one operation, as a standard deviation.
  constexpr double kRoundingsInTransforms = 6;
  double gain = 1;
  for (const AxisTiling& axis : tiling.axes) gain *= axis.transform.ErrorGain();
  // A rounding is in proportion to the sum so far, whose square is half the last one's on average.
  const int64_t sums = CeilDiv(shape.group_inputs, tiling.slab_channels);
  // Very short sums round less on average, but their errors have longer tails.
  const int64_t length = std::max<int64_t>(CeilDiv(shape.group_inputs, sums), 32);
  const auto additions = static_cast<double>(length + sums * tiling.pieces());
  return kRoundingError * gain * std::sqrt(additions / 2 + kRoundingsInTransforms);
}

float ContrastLimit(double expected_error, double concentration) {
  constexpr double kBound = 1e-5;
  constexpr double kDeviations = 6;
  // A larger limit would let hardly any more tiles of real data pass.
  constexpr double kEnough = 8;
  return static_cast<float>(
      std::min(kBound / (kDeviations * expected_error * concentration), kEnough));
}

}  // namespace padless::internal
