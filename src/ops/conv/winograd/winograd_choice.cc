// Winograd's row in the algorithm table: where it applies, and which transforms it takes.
#include <algorithm>
#include <limits>
#include <utility>

#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/direct/tap_merging.h"
#include "src/ops/conv/winograd/winograd.h"
#include "src/ops/conv/winograd/winograd_cost.h"
#include "src/ops/conv/winograd/winograd_error.h"
#include "src/ops/conv/winograd/winograd_filter.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// For ExpectedError, so that errors are also small beside the outputs and not only beside their
// bound. On Gaussian inputs the largest error over the largest output is typically 1.3 times this.
constexpr double kMaxError = 3.3e-6;
// In trained networks, one tile in a hundred has a contrast above 2, and hardly any above 3. A
// lower limit would send so many the direct way that a smaller transform is faster.
constexpr float kLeastContrastLimit = 2.5;
// The most times that the transformed weights may outnumber the plain ones.
constexpr int64_t kMaxGrowth = 8;

// Programs stream such an axis, and cannot supply the later samples that a tile would need.
bool IsCausal(const AxisSpec& axis, bool transposed) {
  if (axis.padding == PaddingKind::kSameLower) return !transposed && axis.kernel == 2;
  if (axis.padding != PaddingKind::kExplicit) return false;
  return transposed ? axis.pads.lo == 0 && axis.pads.hi > 0 : axis.pads.lo > 0 && axis.pads.hi <= 0;
}

bool MayTransform(const ConvProblem& problem, const AxisSpec& axis) {
  return problem.allowed != ConvAlgorithm::kAuto || !IsCausal(axis, problem.spec.transposed);
}

bool IsCausalLayer(const ConvSpec& spec) {
  bool causal = false;
  for (const AxisSpec& axis : spec.axes) {
    if (IsCausal(axis, spec.transposed)) {
      causal = true;
    } else if (HasPads(axis)) {
      return false;
    }
  }
  return causal;
}

bool CanTile(const ConvProblem& problem) {
  constexpr int64_t kMaxStep = 4096;  // Of strides and dilations; it keeps coordinates small.
  const ConvSpec& spec = problem.spec;
  const auto fits = [&](const AxisSpec& axis) {
    if (std::max(axis.stride, axis.dilation) > kMaxStep) return false;
    return !spec.transposed || axis.stride == 1 ||
           (axis.dilation == 1 && axis.stride <= axis.kernel);
  };
  return !problem.filter.weights.empty() && problem.filter.finite && WindowsOverlap(spec) &&
         std::ranges::all_of(spec.axes, fits);
}

FilterShape MergedShape(const ConvProblem& problem) {
  const Filter& filter = problem.filter;
  const int64_t count = GroupsToMerge(problem);
  return {filter.groups / count, filter.group_inputs * count, filter.group_outputs * count,
          filter.kernel};
}

// The identity, and each transform that is the smallest for its number of pieces.
std::vector<AxisTiling> OptionsFor(const ConvProblem& problem, const AxisSpec& axis,
                                   int most_points) {
  const bool transposed = problem.spec.transposed;
  std::vector<AxisTiling> options = {{axis, transposed, {}}};
  if (!MayTransform(problem, axis)) return options;
  int64_t pieces = options.front().pieces;
  for (int taps = 2; taps < kernels::kMostPoints; ++taps) {
    const int64_t before = std::exchange(pieces, AxisTiling(axis, transposed, {2, taps}).pieces);
    if (pieces == before) continue;
    for (int points = std::max(kernels::kLeastPoints, taps + 1); points <= most_points; ++points) {
      const Transform transform = {points + 1 - taps, taps, IsExact(problem.spec.types.sum)};
      if (transform.whole && points != 4 && points != 6) continue;
      options.emplace_back(axis, transposed, transform);
    }
  }
  return options;
}

bool IsPlain3x3(const ConvProblem& problem) {
  const auto is_plain = [](const AxisSpec& axis) { return axis.stride == 1 && axis.dilation == 1; };
  return !IsExact(problem.spec.types.sum) && !problem.spec.transposed &&
         problem.filter.groups == 1 && problem.filter.kernel == Dims{3, 3} &&
         std::ranges::all_of(problem.spec.axes, is_plain);
}

// The smallest transforms have only powers of two as factors, so float sums of whole numbers stay
// exact in them. People who write such weights expect that.
int MostPointsFor(const ConvProblem& problem) {
  const bool keeps_exact = !IsExact(problem.spec.types.sum) && AllWhole(problem.filter.weights);
  return keeps_exact ? kernels::kLeastPoints : kernels::kMostPoints;
}

// Finds the fastest tiling within the limits on error and size. If there is none, a caller who
// insists gets the first, which is the smallest; but in 8 bits never one that could be inexact.
class TilingSearch {
 public:
  TilingSearch(const ConvProblem& problem, const Workload& workload)
      : problem_(problem),
        workload_(workload),
        kernel_(GeneralDirectKernel(*problem.machine.kernels, problem.spec.types)),
        shape_(MergedShape(problem)),
        whole_(IsExact(problem.spec.types.sum)),
        range_(whole_ ? RangeOf(problem.filter) : WeightRange()) {
    if (!whole_ && !problem.concentration) problem.concentration = ConcentrationOf(problem);
    const int most_points = MostPointsFor(problem);
    // Without a hint, rarer transforms would only be fitted to a size that is a guess.
    if (problem.size_hint.empty() && IsPlain3x3(problem)) {
      for (const Transform transform : {Transform{2, 3}, Transform{4, 3}}) {
        if (transform.points() <= most_points) TryOnEachAxis(transform);
      }
    } else {
      TryAll(most_points);
    }
  }

  double cycles() const { return cycles_; }
  const Tiling& best() const { return best_; }

 private:
  void TryAll(int most_points) {
    std::vector<std::vector<AxisTiling>> options;
    options.reserve(problem_.spec.axes.size());
    for (const AxisSpec& axis : problem_.spec.axes) {
      options.push_back(OptionsFor(problem_, axis, most_points));
    }
    Tiling tiling = {{}, 0, whole_};
    Extend(options, tiling);
  }

  void TryOnEachAxis(Transform transform) {
    Tiling tiling;
    for (const AxisSpec& axis : problem_.spec.axes) {
      if (!MayTransform(problem_, axis)) return;
      tiling.axes.emplace_back(axis, false, transform);
    }
    Try(tiling);
  }

  // For even slabs of whole vectors.
  int64_t SlabChannels(int64_t most) const {
    const int64_t inputs =
        WinogradFilter::GroupsPerBlock(shape_, most, kernel_.layout.lanes) * shape_.group_inputs;
    return RoundUp(CeilDiv(inputs, CeilDiv(inputs, most)), (whole_ ? 2L : 1L) * kernels::kMaxLanes);
  }

  void Extend(std::span<const std::vector<AxisTiling>> options, Tiling& tiling) {
    if (options.empty()) return Try(tiling);
    for (const AxisTiling& option : options.front()) {
      tiling.axes.push_back(option);
      if (tiling.points() <= kMaxTilePoints) Extend(options.subspan(1), tiling);
      tiling.axes.pop_back();
    }
  }

  // Sets the tiling's slabs and the limit that follows. Returns whether it is accurate enough.
  bool UseSlabs(Tiling& tiling, int64_t most_channels) const {
    tiling.slab_channels = SlabChannels(most_channels);
    if (whole_) return true;
    const double error = ExpectedError(tiling, shape_);
    tiling.contrast_limit = ContrastLimit(error, *problem_.concentration);
    return error <= kMaxError && tiling.contrast_limit >= kLeastContrastLimit;
  }

  void Try(Tiling& tiling) {
    if (tiling.points() == 1 || (whole_ && !StaysExact(tiling, range_))) return;
    const bool is_accurate = UseSlabs(tiling, whole_ ? 256 : 64) || UseSlabs(tiling, 32);
    const int64_t terms = tiling.points() * tiling.pieces() * tiling.phases();
    const bool within_limits =
        is_accurate && terms <= kMaxGrowth * shape_.taps() && MostTilesInScratch(tiling, 1) > 0;
    // More weights take memory and time to pack, which a small gain does not repay.
    const double surcharge =
        1 + tuning::kSurchargeByGrowth[problem_.family()] *
                (static_cast<double>(terms) / static_cast<double>(shape_.taps()) - 2);
    const double cycles =
        within_limits ? surcharge * WinogradCycles(tiling, shape_, kernel_, workload_) : kNever;
    if (cycles < cycles_ || best_.axes.empty()) {
      cycles_ = cycles;
      best_ = tiling;
    }
  }

  const ConvProblem& problem_;
  const Workload& workload_;
  const kernels::DirectKernel& kernel_;
  FilterShape shape_;
  bool whole_;
  WeightRange range_;
  double cycles_ = kNever;
  Tiling best_;
};

// Groups that do not fill a vector share one in the direct tile, but not here.
bool IsTooNarrow(const ConvProblem& problem) {
  constexpr int64_t kLeastChannels = 8;
  const FilterShape filter = MergedShape(problem);
  const int lanes = GeneralDirectKernel(*problem.machine.kernels, problem.spec.types).layout.lanes;
  return std::min(filter.group_inputs, filter.group_outputs) < kLeastChannels ||
         (filter.groups > 1 && filter.group_outputs < lanes);
}

// Any tile may fail the screen, and a layer must then take at most 1.5 times as long as a direct
// one. Such tiles go through the general kernel, which some narrow layers can beat. A dilation also
// scatters their pixels, which one vector of outputs cannot make up for.
bool HasSlowDirectTiles(const ConvProblem& problem) {
  const kernels::DirectKernel& general =
      GeneralDirectKernel(*problem.machine.kernels, problem.spec.types);
  const auto is_dilated = [](const AxisSpec& axis) { return axis.dilation > 1 && axis.kernel > 1; };
  return ChooseDirectKernelAndStrip(problem).strip.pixels > 1 ||
         (problem.filter.group_outputs <= general.layout.lanes &&
          std::ranges::any_of(problem.spec.axes, is_dilated));
}

double WinogradCost(const ConvProblem& problem, const Workload& workload) {
  // A dot product takes four bytes but only two transformed inputs, which undoes most of the gain.
  if (GeneralDirectKernel(*problem.machine.kernels, problem.spec.types).Packed() ==
      kernels::PackedType::kInt8) {
    return kNever;
  }
  if (IsTooNarrow(problem) || IsCausalLayer(problem.spec)) return kNever;
  const bool in_floats = !IsExact(problem.spec.types.sum);
  if (in_floats && (HasSlowDirectTiles(problem) || IsDesigned(problem.filter))) return kNever;
  return TilingSearch(problem, workload).cycles();
}

// Transformed weights take two to eight times the room of the plain ones. Large ones come from
// memory for each block of tiles, which takes about as long as transforming them along one axis.
// Along more axes that holds only where few tiles leave no time to fetch them in.
bool ShouldTransformOnDemand(const ConvProblem& problem, const Tiling& tiling,
                             const Workload& workload) {
  const Filter& filter = problem.filter;
  const CpuFamily family = problem.family();
  const bool is_possible = !tiling.whole && tiling.phases() == 1 && filter.group_inputs % 4 == 0 &&
                           tiling.axes.back().transform.taps <= kernels::kMostTapsOnDemand &&
                           !TapMerging(problem).merges();
  const bool has_few_tiles =
      !problem.size_hint.empty() && CountTiles(tiling, workload) <= tuning::kFewTiles[family];
  return is_possible && (tiling.axes.size() == 1 || has_few_tiles) &&
         static_cast<double>(filter.weights.size() * sizeof(float)) >=
             tuning::kLargeFilterBytes[family];
}

MadeOperator MakeWinograd(ConvProblem&& problem) {
  PADLESS_ASSIGN_OR_RETURN(const Workload workload, WorkloadOf(problem));
  Tiling tiling = TilingSearch(problem, workload).best();
  if (tiling.axes.empty()) {
    return Unsupported("algorithm is winograd; with these 8-bit weights its sums could overflow");
  }
  tiling.keeps_weights = !ShouldTransformOnDemand(problem, tiling, workload);
  MergeNarrowGroups(problem);
  return MakeWinogradConv(problem, std::move(tiling));
}

}  // namespace

constinit const Algorithm kWinogradAlgorithm = {
    .name = "winograd",
    .option = ConvAlgorithm::kWinograd,
    .refusal =
        "Winograd needs finite weights, a kernel that is longer than its stride on some axis, "
        "and strides and dilations of at most 4096. A transposed axis with a stride needs a kernel "
        "at least as long, and no dilation",
    .supports = CanTile,
    .cost = WinogradCost,
    .make = MakeWinograd};

}  // namespace padless::internal
