// Winograd's rows in the algorithm table: where it applies, and which transforms it takes.
#include <algorithm>
#include <limits>
#include <utility>

#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/winograd/winograd.h"
#include "src/ops/conv/winograd/winograd_cost.h"
#include "src/ops/conv/winograd/winograd_filter.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// For ExpectedError. The largest error over the largest output is typically 1.3 times that, and
// in thousands of trials stayed below 3 times, which is the promised 1e-5.
constexpr double kMaxError = 3.3e-6;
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
    } else if (IsSame(axis.padding) ? axis.kernel > 1 : axis.pads != Pads{}) {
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
  return !problem.filter.weights.empty() && problem.filter.finite &&
         std::ranges::all_of(spec.axes, fits);
}

FilterShape MergedShape(const ConvProblem& problem) {
  const Filter& filter = problem.filter;
  const int64_t count = GroupsToMerge(problem);
  return {filter.groups / count, filter.group_inputs * count, filter.group_outputs * count,
          filter.kernel};
}

struct AxisOption {
  AxisTiling tiling;
  double error_gain;
};

// The identity, and each transform that is the smallest for its number of pieces.
std::vector<AxisOption> OptionsFor(const ConvProblem& problem, const AxisSpec& axis) {
  const bool transposed = problem.spec.transposed;
  std::vector<AxisOption> options = {{{axis, transposed, {}}, 1}};
  if (!MayTransform(problem, axis)) return options;
  int64_t pieces = options.front().tiling.pieces;
  for (int taps = 2; taps < kernels::kMostPoints; ++taps) {
    const int64_t before = std::exchange(pieces, AxisTiling(axis, transposed, {2, taps}).pieces);
    if (pieces == before) continue;
    for (int points = std::max(kernels::kLeastPoints, taps + 1); points <= kernels::kMostPoints;
         ++points) {
      const Transform transform = {points + 1 - taps, taps, IsExact(problem.spec.types.sum)};
      if (transform.whole && points != 4 && points != 6) continue;
      options.push_back({{axis, transposed, transform}, transform.ErrorGain()});
    }
  }
  return options;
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
        range_(whole_ ? RangeOf(problem.filter) : WeightRange()) {}

  void TryAll() {
    std::vector<std::vector<AxisOption>> options;
    options.reserve(problem_.spec.axes.size());
    for (const AxisSpec& axis : problem_.spec.axes) options.push_back(OptionsFor(problem_, axis));
    Tiling tiling = {{}, 0, whole_};
    Extend(options, tiling, 1);
  }

  void TryOnEachAxis(Transform transform) {
    Tiling tiling;
    double gain = 1;
    for (const AxisSpec& axis : problem_.spec.axes) {
      if (!MayTransform(problem_, axis)) return;
      tiling.axes.emplace_back(axis, false, transform);
      gain *= transform.ErrorGain();
    }
    Try(tiling, gain);
  }

  double cycles() const { return cycles_; }
  const Tiling& best() const { return best_; }

 private:
  // For even slabs of whole vectors.
  int64_t SlabChannels(int64_t most) const {
    const int64_t inputs =
        WinogradFilter::GroupsPerBlock(shape_, most, kernel_.layout.lanes) * shape_.group_inputs;
    return RoundUp(CeilDiv(inputs, CeilDiv(inputs, most)), (whole_ ? 2L : 1L) * kernels::kMaxLanes);
  }

  void Extend(std::span<const std::vector<AxisOption>> options, Tiling& tiling, double gain) {
    if (options.empty()) return Try(tiling, gain);
    for (const AxisOption& option : options.front()) {
      tiling.axes.push_back(option.tiling);
      if (tiling.points() <= kMaxTilePoints) {
        Extend(options.subspan(1), tiling, gain * option.error_gain);
      }
      tiling.axes.pop_back();
    }
  }

  void Try(Tiling& tiling, double gain) {
    if (tiling.points() == 1 || (whole_ && !StaysExact(tiling, range_))) return;
    const auto is_accurate = [&] {
      return whole_ || ExpectedError(tiling, shape_, gain) <= kMaxError;
    };
    tiling.slab_channels = SlabChannels(whole_ ? 256 : 64);
    if (!is_accurate()) tiling.slab_channels = SlabChannels(32);
    const int64_t terms = tiling.points() * tiling.pieces() * tiling.phases();
    const bool within_limits =
        is_accurate() && terms <= kMaxGrowth * shape_.taps() && MostTilesInScratch(tiling, 1) > 0;
    // More weights take memory and time to pack, which a small gain does not repay.
    constexpr double kSurchargeByGrowth = 0.03;
    const double surcharge =
        1 +
        kSurchargeByGrowth * (static_cast<double>(terms) / static_cast<double>(shape_.taps()) - 2);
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

// A row takes F(kOutputs, 3) on both axes, or with kOutputs = 0, whatever is best.
template <int kOutputs>
TilingSearch SearchTilings(const ConvProblem& problem, const Workload& workload) {
  TilingSearch search(problem, workload);
  if (kOutputs == 0) {
    search.TryAll();
  } else {
    search.TryOnEachAxis({kOutputs, 3});
  }
  return search;
}

bool CanTilePlain3x3(const ConvProblem& problem) {
  const auto is_plain = [](const AxisSpec& axis) { return axis.stride == 1 && axis.dilation == 1; };
  return CanTile(problem) && !IsExact(problem.spec.types.sum) && !problem.spec.transposed &&
         problem.filter.groups == 1 && problem.filter.kernel == Dims{3, 3} &&
         std::ranges::all_of(problem.spec.axes, is_plain);
}

bool CanTileAnyAxis(const ConvProblem& problem) {
  return CanTile(problem) && WindowsOverlap(problem.spec);
}

// Groups that do not fill a vector share one in the direct tile, but not here.
bool IsTooNarrow(const ConvProblem& problem) {
  constexpr int64_t kLeastChannels = 8;
  const FilterShape filter = MergedShape(problem);
  const int lanes = GeneralDirectKernel(*problem.machine.kernels, problem.spec.types).layout.lanes;
  return std::min(filter.group_inputs, filter.group_outputs) < kLeastChannels ||
         (filter.groups > 1 && filter.group_outputs < lanes);
}

template <int kOutputs>
double WinogradCost(const ConvProblem& problem, const Workload& workload) {
  // A dot product takes four bytes but only two transformed inputs, which undoes most of the gain.
  if (GeneralDirectKernel(*problem.machine.kernels, problem.spec.types).layout.depth == 4) {
    return kNever;
  }
  if (IsTooNarrow(problem) || IsCausalLayer(problem.spec)) return kNever;
  // Other transforms would only be fitted to a size that is a guess.
  if (kOutputs == 0 && problem.size_hint.empty() && CanTilePlain3x3(problem)) return kNever;
  return SearchTilings<kOutputs>(problem, workload).cycles();
}

template <int kOutputs>
MadeOperator MakeWinograd(ConvProblem&& problem) {
  PADLESS_ASSIGN_OR_RETURN(const Workload workload, WorkloadOf(problem));
  Tiling tiling = SearchTilings<kOutputs>(problem, workload).best();
  if (tiling.axes.empty()) {
    return Unsupported("algorithm is winograd; with these 8-bit weights its sums could overflow");
  }
  MergeNarrowGroups(problem);
  return MakeWinogradConv(std::move(problem), std::move(tiling));
}

template <int kOutputs>
constexpr Algorithm RowFor3x3(const char* name, ConvAlgorithm option) {
  return {.name = name,
          .option = option,
          .refusal =
              "Winograd needs a forward convolution with finite float weights, a 3x3 kernel, one "
              "group, and strides and dilations of 1",
          .supports = CanTilePlain3x3,
          .cost = WinogradCost<kOutputs>,
          .make = MakeWinograd<kOutputs>};
}

}  // namespace

constinit const Algorithm kWinograd2x2Algorithm =
    RowFor3x3<2>("winograd2x2", ConvAlgorithm::kWinograd2x2);
constinit const Algorithm kWinograd4x4Algorithm =
    RowFor3x3<4>("winograd4x4", ConvAlgorithm::kWinograd4x4);
constinit const Algorithm kWinogradAlgorithm = {
    .name = "winograd",
    .option = ConvAlgorithm::kWinograd,
    .refusal =
        "Winograd needs finite weights, a kernel that is longer than its stride on some axis, "
        "and strides and dilations of at most 4096. A transposed axis with a stride needs a kernel "
        "at least as long, and no dilation",
    .supports = CanTileAnyAxis,
    .cost = WinogradCost<0>,
    .make = MakeWinograd<0>};

}  // namespace padless::internal
