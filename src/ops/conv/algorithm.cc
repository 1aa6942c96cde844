#include "src/ops/conv/algorithm.h"

#include <algorithm>
#include <array>
#include <utility>

#include "src/planner/geometry.h"
#include "src/planner/runs.h"

namespace padless::internal {
namespace {

// Without a hint, the algorithm is chosen for maps of this size, the middle of a typical network.
constexpr int64_t kDefaultSizeHint = 20;

// Rounding errors grow with the root of the input channels; past this, F(4,3)'s could exceed 1e-5
// of the largest output.
constexpr int64_t kMaxInputsForTile4 = 1024;
constexpr int64_t kMaxInputs = 4096;

// The fastest output tile, 2 or 4, for an output of this size; 0 where direct is faster.
int ChooseWinogradTile(const KernelTable& table, const FilterShape& filter, int64_t height,
                       int64_t width, double direct_taps) {
  if (filter.inputs() > kMaxInputs || filter.inputs() < 8 || filter.outputs() < 8) return 0;
  // In cycles: two vector multiplies each, and weights from memory at a few bytes each.
  constexpr double kWeightBytesPerCycle = 3.5;
  const int64_t lanes = table.conv.lanes;
  const auto inputs = static_cast<double>(filter.inputs());
  const auto input_vectors = static_cast<double>(CeilDiv(filter.inputs(), lanes));
  const auto output_vectors = static_cast<double>(CeilDiv(filter.outputs(), lanes));
  const auto cycles = [&](double products, double matrices) {
    const double compute = products * inputs * output_vectors / 2;
    const double memory = matrices * inputs * output_vectors *
                          static_cast<double>(lanes * kFloatBytes) / kWeightBytesPerCycle;
    return std::max(compute, memory) + std::min(compute, memory) / 2;
  };
  int best = 0;
  double best_cycles = cycles(direct_taps, 9);
  for (const int tile : {2, 4}) {
    if (tile == 4 && filter.inputs() > kMaxInputsForTile4) break;
    const double points = (tile + 2) * (tile + 2);
    const auto tiles = static_cast<double>(CeilDiv(height, tile) * CeilDiv(width, tile));
    const double transforms = tiles * points * (6 * (input_vectors + output_vectors) + 10);
    const double total = cycles(points * std::max(tiles, 4.0), points) + transforms;
    if (total < best_cycles) {
      best = tile;
      best_cycles = total;
    }
  }
  return best;
}

// Plans the hinted size, to count the taps that the direct algorithm would not skip or merge.
int WinogradTileForHint(const KernelTable& table, const ConvSpec& spec,
                        const ConvOptions& options) {
  std::array<int64_t, 2> outputs = {};
  double direct_taps = 1;
  for (int i = 0; i < 2; ++i) {
    AxisSpec axis = spec.axes[i];
    axis.input_size =
        std::clamp<int64_t>(AxisEntry(options.input_size_hint, i, kDefaultSizeHint), 1, 4096);
    Result<AxisPlan> plan = PlanAxis(axis);
    if (plan.status().code() == StatusCode::kOutOfMemory) throw std::bad_alloc();
    if (!plan.ok()) return 0;
    // Merged, the three taps read 1 + 2 / upsample samples on average.
    direct_taps *= TotalTaps(*plan) * (1 + 2 / static_cast<double>(axis.upsample)) / 3;
    outputs[i] = plan->geometry.output_size;
  }
  return ChooseWinogradTile(table, spec.filter, outputs[0], outputs[1], direct_taps);
}

}  // namespace

MadeOperator MakeChosenConv(const KernelTable& table, ConvSpec spec, Filter filter,
                            const ConvOptions& options) {
  int winograd_tile = 0;
  if (options.algorithm >= ConvAlgorithm::kWinograd2x2) {
    if (!CanUseWinograd(spec, filter)) {
      return Unsupported("algorithm is Winograd, which needs a forward convolution with finite ",
                         "float weights, a 3x3 kernel, one group, and strides and dilations of 1");
    }
    winograd_tile = options.algorithm == ConvAlgorithm::kWinograd2x2 ? 2 : 4;
  } else if (options.algorithm == ConvAlgorithm::kAuto && CanUseWinograd(spec, filter)) {
    winograd_tile = WinogradTileForHint(table, spec, options);
  }
  if (winograd_tile > 0) return MakeWinogradConv(table, std::move(spec), filter, winograd_tile);
  if (CanSlide(table, spec)) return MakeSlidingConv(table, std::move(spec), filter);
  return MakeDirectConv(table, std::move(spec), std::move(filter));
}

}  // namespace padless::internal
