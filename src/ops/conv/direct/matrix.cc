// The direct algorithm on a machine's extensions: 8 bits on AMX, and bfloat16 on request.
#include <algorithm>
#include <cmath>
#include <utility>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/direct/direct.h"
#include "src/ops/conv/direct/kernel_choice.h"

namespace padless::internal {
namespace {

// The fastest for the problem's input, or null.
const kernels::DirectKernel* MatrixKernelFor(const ConvProblem& problem) {
  for (const Extension& unit : problem.machine.extensions.units) {
    if (unit.kernels == nullptr) continue;
    for (const kernels::DirectKernel& kernel : *unit.kernels) {
      if (kernel.types.input == problem.spec.types.input && unit.acquire()) return &kernel;
    }
  }
  return nullptr;
}

bool RunsOnAmx(const ConvProblem& problem) {
  return IsExact(problem.spec.types.sum) && !problem.filter.weights.empty() &&
         MatrixKernelFor(problem) != nullptr;
}

// Weights must stay finite, since they meet the zeros that fill up a block of inputs.
bool RunsInBfloat16(const ConvProblem& problem) {
  constexpr float kLargestBfloat16 = 0x1.FEp127F;
  const auto fits = [](float weight) { return std::abs(weight) <= kLargestBfloat16; };
  return problem.precision == Precision::kBfloat16 && !IsExact(problem.spec.types.sum) &&
         !problem.filter.weights.empty() && !problem.machine.extensions.empty() &&
         std::ranges::all_of(problem.filter.weights, fits) && MatrixKernelFor(problem) != nullptr;
}

// On average, a pane leaves a quarter of a tile empty.
double PixelsInTiles(const ConvProblem& problem, const Workload& workload, int tile_pixels) {
  double panes = 1;
  for (size_t i = 0; i < workload.axes.size(); ++i) {
    const AxisGeometry& axis = workload.axes[i];
    const int64_t stride = problem.spec.axes[i].stride;
    const int64_t runs = 1 + CeilDiv(std::max<int64_t>(axis.pads.lo, 0), stride) +
                         CeilDiv(std::max<int64_t>(axis.pads.hi, 0), stride);
    panes *= static_cast<double>(std::min(runs, axis.output_size));
  }
  return workload.taps / static_cast<double>(problem.filter.taps()) + panes * tile_pixels / 4;
}

// These cycles are counted from the instructions, and not measured.
double MatrixCost(const ConvProblem& problem, const Workload& workload) {
  if (problem.machine.extensions.ignores_cost) return 0;
  constexpr double kCyclesToStageRow = 4;  // Of the kernel; and then one for each line.
  constexpr double kCyclesToPassSums = 2;  // A vector of them, through memory.
  const kernels::DirectKernel& kernel = *MatrixKernelFor(problem);
  const FilterShape& shape = problem.filter;
  const auto columns =
      static_cast<double>(shape.groups * CeilDiv(shape.group_outputs, kernel.layout.lanes));
  const double weight_bytes = columns * static_cast<double>(ColumnBytes(kernel.layout, shape));
  const int64_t rows = shape.groups > 1 ? shape.taps() : shape.taps() / shape.kernel.back();
  const int64_t input_bytes = shape.taps() * shape.inputs() * ElementSize(kernel.types.input);
  const double pixel_cycles =
      weight_bytes / static_cast<double>(kernel.layout.VectorBytes()) / kernel.vectors_per_cycle +
      kCyclesToStageRow * static_cast<double>(shape.groups * rows) +
      static_cast<double>(input_bytes) / kCacheLine + kCyclesToPassSums * columns;
  // The other algorithms count a dot product as one multiply for each of its inputs.
  const kernels::DirectKernel& plain =
      *ChooseDirectKernel(*problem.machine.kernels, problem.spec.types, shape).kernel;
  return CyclesToMultiplyByPanes(PixelsInTiles(problem, workload, kernel.tile_pixels[1]) *
                                     pixel_cycles * plain.vectors_per_cycle * plain.layout.depth,
                                 weight_bytes);
}

MadeOperator MakeOnMatrixTile(ConvProblem&& problem) {
  const kernels::DirectKernel& kernel = *MatrixKernelFor(problem);
  return MakeDirectConv(kernel, std::move(problem));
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
                                              .cost = MatrixCost,
                                              .make = MakeOnMatrixTile};

}  // namespace padless::internal
