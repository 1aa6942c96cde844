#include "src/ops/conv/algorithm.h"

#include <algorithm>
#include <array>
#include <vector>

#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

constexpr std::array kAlgorithms = {&kDirectAlgorithm,      &kMergedAlgorithm,
                                    &kPhasesAlgorithm,      &kSlidingAlgorithm,
                                    &kWinograd2x2Algorithm, &kWinograd4x4Algorithm};

// Without a hint, the algorithm is chosen for maps of this size, the middle of a typical network.
constexpr int64_t kDefaultSizeHint = 20;
constexpr int64_t kMaxSizeHint = 4096;
constexpr int64_t kLeastTransposedSize = 256;

// Plans the hinted size, to count the taps that a border leaves.
Result<Workload> WorkloadOf(const ConvSpec& spec, const std::vector<int64_t>& size_hint) {
  Workload workload = {{}, 1};
  for (size_t i = 0; i < spec.axes.size(); ++i) {
    AxisSpec axis = spec.axes[i];
    axis.input_size =
        std::clamp<int64_t>(AxisEntry(size_hint, i, kDefaultSizeHint), 1, kMaxSizeHint);
    if (spec.transposed) {  // Every input meets every tap. Few such layers are small.
      const int64_t inputs = std::max(axis.input_size, kLeastTransposedSize);
      workload.outputs.push_back(inputs * axis.stride);
      workload.taps *= static_cast<double>(inputs * axis.kernel);
      continue;
    }
    const Result<AxisPlan> plan = PlanAxis(axis);
    if (plan.status().code() == StatusCode::kOutOfMemory) return plan.status();
    // A hint that the window does not fit stands for one whole window.
    const bool fits = plan.ok() && TotalTaps(*plan) > 0;
    workload.outputs.push_back(fits ? plan->geometry.output_size : 1);
    workload.taps *= fits ? TotalTaps(*plan) : static_cast<double>(axis.kernel);
  }
  return workload;
}

}  // namespace

std::span<const Algorithm* const> Algorithms() { return kAlgorithms; }

Status CheckAlgorithm(ConvAlgorithm option) {
  const auto has_option = [option](const Algorithm* row) { return row->option == option; };
  if (option == ConvAlgorithm::kAuto || std::ranges::any_of(kAlgorithms, has_option)) return {};
  return Invalid("algorithm is ", static_cast<int>(option), "; it must be a ConvAlgorithm");
}

Result<const Algorithm*> ChooseAlgorithm(const ConvProblem& problem) {
  std::vector<const Algorithm*> candidates;
  const Algorithm* refused = nullptr;
  for (const Algorithm* row : kAlgorithms) {
    if (problem.allowed != ConvAlgorithm::kAuto && problem.allowed != row->option) continue;
    if (row->supports(problem)) {
      candidates.push_back(row);
    } else {
      refused = row;
    }
  }
  if (candidates.empty())
    return Unsupported("algorithm is ", refused->name, "; ", refused->refusal);
  if (candidates.size() == 1) return candidates.front();
  PADLESS_ASSIGN_OR_RETURN(const Workload workload, WorkloadOf(problem.spec, problem.size_hint));
  return std::ranges::min(candidates, {},
                          [&](const Algorithm* row) { return row->cost(problem, workload); });
}

double CyclesToMultiply(double multiplies, double weight_bytes) {
  constexpr double kMultipliesPerCycle = 2;
  constexpr double kWeightBytesPerCycle = 3.5;
  const double compute = multiplies / kMultipliesPerCycle;
  const double memory = weight_bytes / kWeightBytesPerCycle;
  return std::max(compute, memory) + std::min(compute, memory) / 2;  // They overlap in part.
}

}  // namespace padless::internal
