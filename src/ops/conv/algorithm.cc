#include "src/ops/conv/algorithm.h"

#include <algorithm>
#include <array>
#include <vector>

#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

constexpr std::array kAlgorithms = {&kDirectAlgorithm,  &kMergedAlgorithm,  &kPhasesAlgorithm,
                                    &kPrunedAlgorithm,  &kAmxAlgorithm,     &kBfloatAlgorithm,
                                    &kSlidingAlgorithm, &kWinogradAlgorithm};

// Without a hint, the algorithm is chosen for the middle of a typical network: a map of this size,
// or a signal of this length.
constexpr int64_t kDefaultMapSize = 20;
constexpr int64_t kDefaultLength = 1024;
// Larger hints would change no choice.
constexpr int64_t kMaxHint = 1 << 16;

Result<AxisPlan> PlanHintedAxis(const AxisSpec& axis, bool transposed) {
  if (!transposed) return PlanAxis(axis);
  PADLESS_ASSIGN_OR_RETURN(const AxisGeometry geometry, MeasureTransposedAxis(axis, 0, {}));
  return PlanTransposedAxis(axis, geometry);
}

}  // namespace

void Workload::AddAxis(const AxisPlan& plan, int64_t kernel) {
  axes.push_back(plan.geometry);
  taps *= TotalTaps(plan);
  Interval used = {};
  for (const AxisRun& run : plan.runs) {
    for (const TapSpan& span : run.taps) {
      used = Hull(used, {span.first_tap, span.first_tap + (span.count - 1) * span.tap_step + 1});
    }
  }
  share_of_kernel *= std::min(1.0, static_cast<double>(Length(used)) / static_cast<double>(kernel));
}

// Plans the hinted size, to count the taps that a border leaves.
Result<Workload> WorkloadOf(const ConvProblem& problem) {
  const ConvSpec& spec = problem.spec;
  const int64_t default_size = spec.axes.size() == 1 ? kDefaultLength : kDefaultMapSize;
  Workload workload = {static_cast<double>(std::min(problem.batch_hint, kMaxHint))};
  for (size_t i = 0; i < spec.axes.size(); ++i) {
    AxisSpec axis = spec.axes[i];
    axis.input_size =
        std::clamp<int64_t>(AxisEntry(problem.size_hint, i, default_size), 1, kMaxHint);
    const Result<AxisPlan> plan = PlanHintedAxis(axis, spec.transposed);
    if (plan.status().code() == StatusCode::kOutOfMemory) return plan.status();
    if (plan.ok() && TotalTaps(*plan) > 0) {
      workload.AddAxis(*plan, axis.kernel);
    } else {  // A hint that the window does not fit stands for one whole window.
      workload.axes.push_back({1});
      workload.taps *= static_cast<double>(axis.kernel);
    }
  }
  return workload;
}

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
  PADLESS_ASSIGN_OR_RETURN(const Workload workload, WorkloadOf(problem));
  return std::ranges::min(candidates, {},
                          [&](const Algorithm* row) { return row->cost(problem, workload); });
}

double CyclesToMultiply(CpuFamily family, double multiplies, double weight_bytes) {
  const double compute = multiplies / tuning::kMultipliesPerCycle[family];
  const double memory = weight_bytes / tuning::kWeightBytesPerCycle[family];
  return std::max(compute, memory) + std::min(compute, memory) / 2;  // They overlap in part.
}

double CyclesToMultiplyByPanes(CpuFamily family, double multiplies, double weight_bytes) {
  return CyclesToMultiply(
      family, multiplies,
      weight_bytes * (1 + tuning::kRereadsByPanes[family] * Uncached(weight_bytes)));
}

double Uncached(double bytes) { return std::clamp(bytes / 1e6 - 0.5, 0.0, 1.0); }

}  // namespace padless::internal
