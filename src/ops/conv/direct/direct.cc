// The direct algorithm, which takes any convolution: the direct tile over each pane.
#include "src/ops/conv/direct/direct.h"

#include <algorithm>
#include <utility>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/filter_forms.h"

namespace padless::internal {
namespace {

class DirectStage final : public ConvStage {
 public:
  DirectStage(const ConvOperator& op, const DirectFilter& filter, const char* algorithm,
              Geometry&& planned)
      : ConvStage(op, std::move(planned), filter.blocks()),
        filter_(filter),
        algorithm_(algorithm),
        arrays_(filter.AddArrays(mutable_scratch_layout())) {}

  const char* algorithm() const override { return algorithm_; }

  Cost CostOf(const Box& outputs) const override {
    const FilterShape& shape = spec().filter;
    const kernels::PanelLayout& layout = filter_.kernel().layout;
    // Per output pixel: the bytes of weights that it uses, since a phase or merged taps use only a
    // share, and the bytes of activations that are new to it.
    const bool merged = algorithm_ == kMergedAlgorithm.name;
    auto weight_bytes = static_cast<double>(filter_.bytes()) /
                        static_cast<double>(filter_.strip().pixels * (merged ? 4 : 1));
    auto inputs = static_cast<double>(shape.inputs());
    for (const AxisSpec& axis : spec().axes) {
      const auto hop = static_cast<double>(std::min(axis.stride, axis.kernel));
      if (spec().transposed) {
        weight_bytes /= hop;
      } else {
        inputs *= hop;
      }
    }
    const double pixel_bytes =
        (inputs + static_cast<double>(shape.outputs())) * ElementSize(spec().types.input);
    const auto pixels = static_cast<double>(outputs.Volume());
    const auto l2 = static_cast<double>(caches().l2);

    Cost cost;
    // A kernel reaches its rate once there are pixels enough to hide its latency.
    const double multiplies = weight_bytes / static_cast<double>(layout.VectorBytes());
    cost.cycles = std::max(pixels, 4.0) * multiplies / filter_.kernel().vectors_per_cycle +
                  pixels * pixel_bytes / 32;
    // Each tile of pixels passes over all of a task's panels, so those must share L2 with it.
    const double panel_bytes = weight_bytes / static_cast<double>(blocks().size()) + 1;
    // If all the inputs stay there too, smaller tasks wait less for their first weights, and fetch
    // the others ahead. But each task converts or gathers its inputs anew.
    constexpr double kSmallTaskBytes = 64 << 10;
    const bool small_tasks = layout.depth != 2 && layout.block_steps == 1 &&
                             pixels >= DirectFilter::kLeastPixelsToFetchAhead &&
                             pixels * inputs * ElementSize(spec().types.input) <= 0.4 * l2;
    const double task_bytes = std::min(0.4 * l2, small_tasks ? kSmallTaskBytes : l2);
    cost.max_blocks = static_cast<int64_t>(std::max(1.0, task_bytes / panel_bytes));
    // Border panes and further panels come back to a task's pixels, which should still be in L3.
    cost.max_pixels = static_cast<int64_t>(std::max(1024.0, 4 * l2 / pixel_bytes));
    cost.split_channels = weight_bytes > pixels * pixel_bytes / 2;
    cost.weight_bytes = static_cast<double>(filter_.bytes());
    return cost;
  }

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    filter_.Convolve(geometry().axes, region, {operands.input, operands.output, operands.residual},
                     Epilogue(), arrays_, scratch);
  }

  const DirectFilter& filter_;
  const char* algorithm_;
  DirectFilter::Arrays arrays_;
};

DirectChoice PlainChoiceFor(const ConvProblem& problem) {
  return ChooseDirectKernel(*problem.machine.kernels, problem.spec.types, problem.filter);
}

class DirectConv final : public ConvOperator {
 public:
  // `merged_taps` has an entry for each axis, empty unless the filter's taps are merged along it.
  DirectConv(const DirectChoice& choice, ConvProblem&& problem,
             std::vector<MergedTaps> merged_taps = {})
      : ConvOperator(problem.machine, std::move(problem.spec)),
        merged_taps_(std::move(merged_taps)),
        filter_(*choice.kernel, spec(), problem.filter, machine(), {}, choice.strip) {}

  int64_t PackedBytes() const override { return filter_.bytes(); }
  std::string DescribeKernel() const override { return filter_.Describe(); }

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    for (size_t i = 0; i < merged_taps_.size(); ++i) {
      if (!merged_taps_[i].empty()) UseMergedTaps(merged_taps_[i], geometry.axes[i + 1]);
    }
    return Staged<DirectStage>(*this, filter_, spec().algorithm, std::move(geometry));
  }

  std::vector<MergedTaps> merged_taps_;
  DirectFilter filter_;
};

double DirectCost(const ConvProblem& problem, const Workload& workload) {
  const DirectChoice choice = ChooseDirectKernelAndStrip(problem);
  const kernels::PanelLayout& layout = choice.kernel->layout;
  // The other tiles load an input for each multiply, and loop for each tap.
  const double slowdown = layout.use == kernels::LaneUse::kOutputs ? 1 : 2.5;
  // Each tap's inputs are widened anew, which counts where few vectors share them.
  constexpr double kMultipliesToWiden = 0.6;
  const double widening =
      layout.depth == 2 ? kMultipliesToWiden * static_cast<double>(problem.filter.inputs()) : 0;
  return CyclesToMultiplyByPanes(
      workload.taps * (choice.cost * slowdown + widening),
      choice.cost * static_cast<double>(problem.filter.taps() * layout.VectorBytes()) /
          layout.depth);
}

MadeOperator MakeDirect(ConvProblem&& problem) {
  DirectChoice choice = ChooseDirectKernelAndStrip(problem);
  if (choice.strip.pixels > 1) {
    problem.filter = RepeatGroups(problem.filter, choice.strip.pixels);
    problem.spec.requantizer.RepeatChannels(choice.strip.pixels);
  } else {
    MergeNarrowGroups(problem);
    choice = PlainChoiceFor(problem);
  }
  return Made<DirectConv>(choice, std::move(problem));
}

// By axis: the merged taps, or none where no taps share a sample, or the packed kernel would grow
// past a small multiple of the original.
std::vector<MergedTaps> TapsToMerge(const ConvSpec& spec) {
  constexpr int64_t kMaxMergedKernel = 32;
  constexpr int64_t kMaxGrowth = 8;
  std::vector<MergedTaps> merged(spec.axes.size());
  int64_t packed_taps = spec.filter.taps();
  for (size_t i = 0; i < merged.size(); ++i) {
    const AxisSpec& axis = spec.axes[i];
    const bool share_samples = axis.upsample > axis.dilation && axis.kernel > 1;
    if (!share_samples || std::max(axis.kernel, axis.upsample) > kMaxMergedKernel) continue;
    MergedTaps taps = MergeTaps(axis);
    const int64_t grown = packed_taps / axis.kernel * std::ssize(taps);
    if (grown > kMaxGrowth * spec.filter.taps()) continue;
    packed_taps = grown;
    merged[i] = std::move(taps);
  }
  return merged;
}

// The sums of weights must exist as weights, and taps that are left out must add nothing.
bool CanMerge(const ConvProblem& problem) {
  const auto merges = [](const MergedTaps& taps) { return !taps.empty(); };
  return problem.spec.types.weights == DataType::kFloat32 && problem.spec.border_value == 0 &&
         problem.filter.finite && std::ranges::any_of(TapsToMerge(problem.spec), merges);
}

double MergedCost(const ConvProblem& problem, const Workload& workload) {
  const std::vector<MergedTaps> merged = TapsToMerge(problem.spec);
  Workload fewer = workload;
  for (size_t i = 0; i < merged.size(); ++i) {
    if (merged[i].empty()) continue;
    const AxisSpec& axis = problem.spec.axes[i];
    const double mean_samples = 1 + static_cast<double>((axis.kernel - 1) * axis.dilation) /
                                        static_cast<double>(axis.upsample);
    fewer.taps *= mean_samples / static_cast<double>(axis.kernel);
  }
  constexpr double kSlowdownByPhases = 1.2;  // Each is a pass over the input.
  return kSlowdownByPhases * DirectCost(problem, fewer);
}

MadeOperator MakeMerged(ConvProblem&& problem) {
  std::vector<MergedTaps> merged = TapsToMerge(problem.spec);
  for (int i = 0; i < std::ssize(merged); ++i) {
    if (!merged[i].empty()) problem.filter = MergeFilterTaps(problem.filter, i, merged[i]);
  }
  const DirectChoice choice = PlainChoiceFor(problem);
  return Made<DirectConv>(choice, std::move(problem), std::move(merged));
}

}  // namespace

MadeOperator MakeDirectConv(const kernels::DirectKernel& kernel, ConvProblem&& problem) {
  return Made<DirectConv>(DirectChoice{&kernel, {}, 0}, std::move(problem));
}

StagePointer MakeDirectStage(const ConvOperator& op, const DirectFilter& filter,
                             Geometry&& geometry) {
  return Staged<DirectStage>(op, filter, kDirectAlgorithm.name, std::move(geometry));
}

constinit const Algorithm kDirectAlgorithm = {
    .name = "direct",
    .option = ConvAlgorithm::kDirect,
    .supports = [](const ConvProblem& /*problem*/) { return true; },
    .cost = DirectCost,
    .make = MakeDirect};

constinit const Algorithm kMergedAlgorithm = {.name = "direct_merged",
                                              .option = ConvAlgorithm::kDirect,
                                              .supports = CanMerge,
                                              .cost = MergedCost,
                                              .make = MakeMerged};

}  // namespace padless::internal
