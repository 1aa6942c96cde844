// Winograd's rows in the algorithm table: where it applies, and what it costs.
#include <algorithm>
#include <limits>
#include <utility>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/winograd/winograd.h"

namespace padless::internal {
namespace {

bool CanTransform(const ConvProblem& problem) {
  const ConvSpec& spec = problem.spec;
  const Filter& filter = problem.filter;
  const auto is_plain = [](const AxisSpec& axis) { return axis.stride == 1 && axis.dilation == 1; };
  return !spec.transposed && spec.types.sum == DataType::kFloat32 && filter.groups == 1 &&
         filter.kernel == Dims{3, 3} && std::ranges::all_of(spec.axes, is_plain) &&
         !filter.weights.empty() && filter.finite;
}

template <int kTile>
double WinogradCost(const ConvProblem& problem, const Workload& workload) {
  // Rounding errors grow with the root of the input channels; past this they could exceed 1e-5 of
  // the largest output.
  constexpr int64_t kMaxInputs = kTile == 4 ? 1024 : 4096;
  constexpr int64_t kLeastChannels = 8;
  const Filter& filter = problem.filter;
  if (filter.inputs() > kMaxInputs ||
      std::min(filter.inputs(), filter.outputs()) < kLeastChannels) {
    return std::numeric_limits<double>::infinity();
  }
  const kernels::DirectKernel& kernel =
      GeneralDirectKernel(*problem.machine.kernels, problem.spec.types);
  const int lanes = kernel.layout.lanes;
  constexpr double kPoints = (kTile + 2) * (kTile + 2);
  const auto tiles = static_cast<double>(CeilDiv(workload.outputs[0], kTile) *
                                         CeilDiv(workload.outputs[1], kTile));
  const auto vectors =
      static_cast<double>(CeilDiv(filter.inputs(), lanes) + CeilDiv(filter.outputs(), lanes));
  const double transforms = tiles * kPoints * (6 * vectors + 10);
  const double multiplies = kPoints * MultipliesPerTap(kernel, filter);
  // Fewer than four tiles cannot hide a multiply's latency.
  return transforms +
         CyclesToMultiply(std::max(tiles, 4.0) * multiplies,
                          multiplies * static_cast<double>(kernel.layout.VectorBytes()));
}

template <int kTile>
constexpr Algorithm RowOf(const char* name, ConvAlgorithm option) {
  return {
      .name = name,
      .option = option,
      .refusal =
          "Winograd needs a forward convolution with finite float weights, a 3x3 kernel, one "
          "group, and "
          "strides and dilations of 1",
      .supports = CanTransform,
      .cost = WinogradCost<kTile>,
      .make = [](ConvProblem&& problem) { return MakeWinogradConv(std::move(problem), kTile); }};
}

}  // namespace

constinit const Algorithm kWinograd2x2Algorithm =
    RowOf<2>("winograd2x2", ConvAlgorithm::kWinograd2x2);
constinit const Algorithm kWinograd4x4Algorithm =
    RowOf<4>("winograd4x4", ConvAlgorithm::kWinograd4x4);

}  // namespace padless::internal
