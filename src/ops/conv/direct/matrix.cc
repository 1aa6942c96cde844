// The direct algorithm on a machine's extensions: 8 bits on AMX, and bfloat16 on request.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/conv.h"
#include "src/ops/conv/direct/direct.h"
#include "src/ops/conv/direct/kernel_choice.h"

namespace padless::internal {
namespace {

struct MatrixChoice {
  const kernels::DirectKernel* kernel = nullptr;
  size_t unit = 0;
};

// The fastest for the problem's input, if there is any.
MatrixChoice ChooseMatrixKernel(const ConvProblem& problem) {
  const auto& units = problem.machine.extensions.units;
  for (size_t unit = 0; unit < units.size(); ++unit) {
    if (units[unit].kernels == nullptr) continue;
    for (const kernels::DirectKernel& kernel : *units[unit].kernels) {
      if (kernel.types.input == problem.spec.types.input) return {&kernel, unit};
    }
  }
  return {};
}

bool RunsOnAmx(const ConvProblem& problem) {
  return IsExact(problem.spec.types.sum) && !problem.filter.weights.empty() &&
         ChooseMatrixKernel(problem).kernel != nullptr;
}

// Weights must stay finite, since they meet the zeros that fill up a block of inputs.
bool RunsInBfloat16(const ConvProblem& problem) {
  constexpr float kLargestBfloat16 = 0x1.FEp127F;
  const auto fits = [](float weight) { return std::abs(weight) <= kLargestBfloat16; };
  return problem.precision == Precision::kBfloat16 && !IsExact(problem.spec.types.sum) &&
         !problem.filter.weights.empty() && ChooseMatrixKernel(problem).kernel != nullptr &&
         std::ranges::all_of(problem.filter.weights, fits);
}

double CountPanes(const ConvProblem& problem, const Workload& workload) {
  double panes = 1;
  for (size_t i = 0; i < workload.axes.size(); ++i) {
    const AxisGeometry& axis = workload.axes[i];
    const int64_t hop = std::max(problem.spec.axes[i].stride, problem.spec.axes[i].dilation);
    const int64_t runs = 1 + CeilDiv(std::max<int64_t>(axis.pads.lo, 0), hop) +
                         CeilDiv(std::max<int64_t>(axis.pads.hi, 0), hop);
    panes *= static_cast<double>(std::min(runs, axis.output_size));
  }
  return panes;
}

double MatrixCost(const ConvProblem& problem, const Workload& workload) {
  if (problem.machine.extensions.ignores_cost) return 0;
  constexpr std::array<double, 2> kPixelsAtOnce = {16, 4};  // By unit.
  const MatrixChoice choice = ChooseMatrixKernel(problem);
  const kernels::DirectKernel& kernel = *choice.kernel;
  const FilterShape& shape = problem.filter;
  const auto columns =
      static_cast<double>(shape.groups * CeilDiv(shape.group_outputs, kernel.layout.lanes));
  const double weight_bytes = columns * static_cast<double>(ColumnBytes(kernel.layout, shape));
  const bool taps_adjoin = shape.groups == 1 && problem.spec.axes.back().dilation == 1;
  const int64_t rows = taps_adjoin ? shape.taps() / shape.kernel.back() : shape.taps();
  const int64_t input_bytes = shape.taps() * shape.inputs() * ElementSize(kernel.types.input);
  const double pixel_cycles =
      weight_bytes / static_cast<double>(kernel.layout.VectorBytes()) / kernel.vectors_per_cycle +
      tuning::kCyclesToStageRow[problem.family()] * static_cast<double>(shape.groups * rows) +
      static_cast<double>(input_bytes) / kCacheLine +
      tuning::kCyclesToPassSums[problem.family()] * columns;
  // A pane's last batch of pixels is half empty, on average.
  const double pane_cycles =
      tuning::kCyclesToStartPane[problem.family()] + pixel_cycles * kPixelsAtOnce[choice.unit] / 2;
  const double cycles = workload.taps / static_cast<double>(shape.taps()) * pixel_cycles +
                        CountPanes(problem, workload) * pane_cycles;
  // The other algorithms count a dot product as one multiply for each of its inputs.
  const kernels::DirectKernel& plain =
      *ChooseDirectKernel(*problem.machine.kernels, problem.spec.types, shape).kernel;
  return CyclesToMultiplyByPanes(
      problem.family(), cycles * plain.vectors_per_cycle * plain.layout.depth, weight_bytes);
}

// Rounding must pay, so float32 gets the benefit of the doubt where its own estimate is often too
// high: in the tiles for a few outputs, and in Winograd's, which need windows that overlap.
double BfloatCost(const ConvProblem& problem, const Workload& workload) {
  constexpr int64_t kFewOutputs = 8;
  if (problem.machine.extensions.ignores_cost) return 0;
  // A single pixel gains only by halving weights that come from memory.
  const Filter& filter = problem.filter;
  const bool is_tiny = workload.taps <= static_cast<double>(filter.taps()) &&
                       Uncached(static_cast<double>(filter.weights.size() * sizeof(float))) == 0;
  if (is_tiny || filter.group_outputs <= kFewOutputs)
    return std::numeric_limits<double>::infinity();
  return MatrixCost(problem, workload) *
         (WindowsOverlap(problem.spec) ? tuning::kLeastGainWithOverlap[problem.family()] : 1);
}

MadeOperator MakeOnMatrixTile(ConvProblem&& problem) {
  const auto [kernel, unit] = ChooseMatrixKernel(problem);
  Extension& extension = problem.machine.extensions.units[unit];
  if (extension.acquire()) return MakeDirectConv(*kernel, std::move(problem));
  extension = {};  // It was refused, so choose again without it.
  return PackConv(std::move(problem));
}

}  // namespace

constinit const Algorithm kAmxAlgorithm = {.name = "direct_amx",
                                           .option = ConvAlgorithm::kDirect,
                                           .supports = RunsOnAmx,
                                           .cost = MatrixCost,
                                           .make = MakeOnMatrixTile};

constinit const Algorithm kBfloatAlgorithm = {.name = "direct_bf16",
                                              .option = ConvAlgorithm::kDirect,
                                              .supports = RunsInBfloat16,
                                              .cost = BfloatCost,
                                              .make = MakeOnMatrixTile};

}  // namespace padless::internal
