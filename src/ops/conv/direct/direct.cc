// The direct algorithm, which takes any convolution: the direct tile over each pane.
#include "src/ops/conv/direct/direct.h"

#include <algorithm>
#include <utility>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/direct/row_ends.h"
#include "src/ops/conv/direct/tap_by_tap.h"
#include "src/ops/conv/direct/tap_merging.h"
#include "src/ops/conv/direct/zero_skipper.h"
#include "src/ops/conv/filter_forms.h"

namespace padless::internal {
namespace {

class DirectStage final : public ConvStage {
 public:
  DirectStage(const ConvOperator& op, const DirectFilter& filter, const char* algorithm,
              bool has_merged_taps, Geometry&& planned)
      : ConvStage(op, std::move(planned), filter.blocks()),
        filter_(filter),
        algorithm_(algorithm),
        has_merged_taps_(has_merged_taps),
        arrays_(filter.AddArrays(mutable_scratch_layout())) {
    ScratchLayout& layout = mutable_scratch_layout();
    if (RowEnds::Pays(filter, spec(), geometry())) {
      row_ends_.emplace(filter, spec(), geometry(), layout);
      return;
    }
    if (TapByTap::Pays(filter, spec(), geometry()))
      by_tap_.emplace(filter, spec(), geometry(), layout);
    if (filter.is_finite() && ZeroSkipper::Serves(filter.kernel(), filter.shape(), spec()))
      skipper_.emplace(filter, caches(), layout);
  }

  const char* algorithm() const override { return algorithm_; }
  const char* walk() const override {
    if (row_ends_) return "gathering the rows' ends";
    return by_tap_ ? "tap by tap" : "";
  }

  Cost CostOf(const Box& outputs) const override {
    Cost cost = DenseCostOf(outputs);
    if (!skipper_) return cost;
    cost.min_blocks = skipper_->PanelsAtOnce();
    cost.max_blocks = RoundUp(cost.max_blocks, cost.min_blocks);
    return cost;
  }

 private:
  bool NumbersChannelsPlainly() const override { return filter_.strip().pixels == 1; }

  Cost DenseCostOf(const Box& outputs) const {
    const FilterShape& shape = spec().filter;
    const kernels::PanelLayout& layout = filter_.kernel().layout;
    // Per output pixel: the bytes of weights that it uses, since a phase or merged taps use only a
    // share, and the bytes of activations that are new to it.
    auto weight_bytes = static_cast<double>(filter_.bytes()) /
                        static_cast<double>(filter_.strip().pixels * (has_merged_taps_ ? 4 : 1));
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
                  pixels * pixel_bytes / tuning::kCachedBytesPerCycle[HostFamily()];
    cost.cycles = std::max(cost.cycles, weight_bytes / tuning::kSharedBytesPerCycle[HostFamily()]);
    // Each tile of pixels passes over all of a task's panels, so those must share L2 with it.
    const double panel_bytes = weight_bytes / static_cast<double>(blocks().size()) + 1;
    // If all the inputs stay there too, smaller tasks wait less for their first weights, and fetch
    // the others ahead. But each task converts or gathers its inputs anew.
    const double room = tuning::kTaskShareOfL2[HostFamily()] * l2;
    const bool small_tasks = filter_.kernel().Packed() != kernels::PackedType::kInt16 &&
                             layout.block_steps == 1 &&
                             pixels >= DirectFilter::kLeastPixelsToFetchAhead &&
                             pixels * inputs * ElementSize(spec().types.input) <= room;
    const double task_bytes =
        std::min(room, small_tasks ? tuning::kSmallTaskBytes[HostFamily()] : l2);
    cost.max_blocks = static_cast<int64_t>(std::max(1.0, task_bytes / panel_bytes));
    // Border panes and further panels come back to a task's pixels, which should still be in L3.
    cost.max_pixels = static_cast<int64_t>(std::max(1024.0, 4 * l2 / pixel_bytes));
    if (by_tap_) cost.max_blocks = RoundUp(cost.max_blocks, by_tap_->PanelsAtOnce());
    cost.weights_over_inputs = 2 * weight_bytes / (pixels * pixel_bytes);
    cost.weight_bytes = static_cast<double>(filter_.bytes());
    return cost;
  }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    if (row_ends_) {
      return row_ends_->ForEachPart(
          region.pixels, operands.input, scratch,
          [&](std::span<const AxisPlan> axes, const Box& pixels, const Operand& input) {
            filter_.Convolve(axes, {pixels, region.channels},
                             {input, operands.output, operands.residual}, Epilogue(), arrays_,
                             scratch);
          });
    }
    const Addressing addressing(operands.input, operands.output, operands.residual);
    const auto convolve = [&](const Region& part) {
      if (by_tap_) return by_tap_->Convolve(part, addressing, Epilogue(), scratch);
      filter_.Convolve(geometry().axes, part, addressing, Epilogue(), arrays_, scratch);
    };
    if (!skipper_) return convolve(region);
    // The task may have more panels than suit the direct tile.
    const int64_t most = DenseCostOf(region.pixels).max_blocks;
    skipper_->Convolve(
        geometry().axes, region, addressing, Epilogue(), scratch, [&](const Region& dense) {
          const Interval panels = blocks().BlocksOf(dense.channels);
          const int64_t parts = CeilDiv(Length(panels), most);
          for (int64_t i = 0; i < parts; ++i)
            convolve({dense.pixels, blocks().ChannelsOf(EvenPart(panels, parts, i))});
        });
  }

  const DirectFilter& filter_;
  const char* algorithm_;
  bool has_merged_taps_;
  DirectFilter::Arrays arrays_;
  std::optional<RowEnds> row_ends_;
  std::optional<TapByTap> by_tap_;
  std::optional<ZeroSkipper> skipper_;
};

DirectChoice PlainChoiceFor(const ConvProblem& problem) {
  return ChooseDirectKernel(*problem.machine.kernels, problem.spec.types, problem.filter);
}

class DirectConv final : public ConvOperator {
 public:
  // The problem's filter has had its taps merged as `merging` says.
  DirectConv(const DirectChoice& choice, ConvProblem&& problem, TapMerging merging = {})
      : ConvOperator(problem.machine, std::move(problem.spec)),
        merging_(std::move(merging)),
        filter_(*choice.kernel, spec(), problem.filter, machine(), {}, choice.strip) {}

  int64_t PackedBytes() const override { return filter_.held_bytes(); }
  std::string DescribeKernel() const override { return filter_.Describe(); }

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    merging_.ApplyTo(geometry);
    return Staged<DirectStage>(*this, filter_, spec().algorithm, merging_.merges(),
                               std::move(geometry));
  }

  TapMerging merging_;
  DirectFilter filter_;
};

double DirectCost(const ConvProblem& problem, const Workload& workload) {
  const DirectChoice choice = ChooseDirectKernelAndStrip(problem);
  const kernels::PanelLayout& layout = choice.kernel->layout;
  const double slowdown =
      layout.use == kernels::LaneUse::kOutputs ? 1 : tuning::kSlowdownByLoads[problem.family()];
  // Each tap's inputs are widened anew, which counts where few vectors share them.
  const double widening = choice.kernel->Packed() == kernels::PackedType::kInt16
                              ? tuning::kMultipliesToWiden[problem.family()] *
                                    static_cast<double>(problem.filter.inputs())
                              : 0;
  const double multiplies = workload.taps * (choice.cost * slowdown + widening);
  const double weight_bytes = choice.cost * workload.share_of_kernel *
                              static_cast<double>(problem.filter.taps() * layout.VectorBytes()) /
                              layout.depth;
  // The sparse tile takes pixels from all panes at once.
  double pixels = workload.images;
  for (const AxisGeometry& axis : workload.axes) pixels *= static_cast<double>(axis.output_size);
  const double share = ZeroSkipper::LikelyShareOfTime(*choice.kernel, problem, pixels);
  if (share < 1) return CyclesToMultiply(problem.family(), share * multiplies, weight_bytes);
  return CyclesToMultiplyByPanes(problem.family(), multiplies, weight_bytes);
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

bool CanMerge(const ConvProblem& problem) { return TapMerging(problem).merges(); }

double MergedCost(const ConvProblem& problem, const Workload& workload) {
  const TapMerging merging(problem);
  Workload fewer = workload;
  for (size_t i = 0; i < problem.spec.axes.size(); ++i) {
    if (!merging.MergesAlong(i)) continue;
    const AxisSpec& axis = problem.spec.axes[i];
    const double mean_samples = 1 + static_cast<double>((axis.kernel - 1) * axis.dilation) /
                                        static_cast<double>(axis.upsample);
    fewer.taps *= mean_samples / static_cast<double>(axis.kernel);
  }
  return tuning::kSlowdownByPhases[problem.family()] * DirectCost(problem, fewer);
}

MadeOperator MakeMerged(ConvProblem&& problem) {
  TapMerging merging(problem);
  problem.filter = merging.Merged(problem.filter);
  const DirectChoice choice = PlainChoiceFor(problem);
  return Made<DirectConv>(choice, std::move(problem), std::move(merging));
}

}  // namespace

MadeOperator MakeDirectConv(const kernels::DirectKernel& kernel, ConvProblem&& problem) {
  return Made<DirectConv>(DirectChoice{&kernel, {}, 0}, std::move(problem));
}

StagePointer MakeDirectStage(const ConvOperator& op, const DirectFilter& filter,
                             bool has_merged_taps, Geometry&& geometry) {
  const Algorithm& algorithm = has_merged_taps ? kMergedAlgorithm : kDirectAlgorithm;
  return Staged<DirectStage>(op, filter, algorithm.name, has_merged_taps, std::move(geometry));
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
