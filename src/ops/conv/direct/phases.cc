// Transposed convolution to few channels. The `stride` neighbours of a strip read the same inputs,
// so the direct tile computes them as the channels of one pixel. A strip may overhang the region,
// so results go through scratch.
#include <algorithm>
#include <utility>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/conv_operator.h"
#include "src/ops/conv/direct/direct_filter.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/filter_forms.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxStripChannels = 4096;
constexpr int64_t kStripsAtOnce = 240;

// Copies the elements of `box`, whose last axis is the channels.
void CopyBox(const Box& box, const Operand& from, const Operand& to, int64_t element_bytes) {
  const Loops loops = BoxLoops(box, {from, to});
  const bool contiguous = loops.levels > 0 && loops.steps[0].input == element_bytes &&
                          loops.steps[0].output == element_bytes;
  const int64_t bytes = (contiguous ? loops.counts[0] : 1) * element_bytes;
  ForEachOuter(loops, contiguous ? 1 : 0, [&](const Offsets& at) {
    std::copy_n(from.data + at.input, bytes, to.data + at.output);
  });
}

class PhasesStage final : public ConvStage {
 public:
  PhasesStage(const ConvOperator& op, const DirectFilter& filter, Geometry&& planned,
              AxisPlan strips)
      : ConvStage(op, std::move(planned), {op.spec().filter.outputs(), op.spec().filter.outputs()}),
        filter_(filter),
        stride_(spec().axes.back().stride),
        axes_(geometry().axes),
        arrays_(filter.AddArrays(mutable_scratch_layout())),
        results_(mutable_scratch_layout().Add<char>(
            kStripsAtOnce * stride_ * spec().filter.outputs() * ElementSize(signature().output))) {
    axes_.back() = std::move(strips);
  }

  Cost CostOf(const Box& pixels) const override {
    const auto weight_bytes = static_cast<double>(filter_.bytes());
    double multiplies = weight_bytes / static_cast<double>(filter_.kernel().layout.VectorBytes());
    for (const AxisSpec& axis : spec().axes) {
      multiplies /= static_cast<double>(std::min(axis.stride, axis.kernel));
    }
    return {.cycles = static_cast<double>(pixels.Volume()) * (multiplies / 2 + 1),
            .few_tasks = true,
            .weight_bytes = weight_bytes};
  }

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    const int last = region.pixels.rank - 1;
    const int64_t crop = geometry().pads.back().lo;
    const Interval wanted = region.pixels.ranges[last];
    Box all_strips = region.pixels;
    all_strips.ranges[last] = {(wanted.begin + crop) / stride_,
                               CeilDiv(wanted.end + crop, stride_)};
    const Grid grid(all_strips, kStripsAtOnce);
    for (int64_t i = 0; i < grid.size(); ++i) {
      const Box strips = grid[i];
      Box box = strips.With(region.channels);
      Interval& line = box.ranges[last];
      line = {line.begin * stride_ - crop, line.end * stride_ - crop};
      const int64_t element = ElementSize(signature().output);
      const Operand results = Operand::Holding(box, scratch[results_].data(), element,
                                               Length(region.channels) * element);
      line = {std::max(line.begin, wanted.begin), std::min(line.end, wanted.end)};
      const bool has_residual = operands.residual.data != nullptr;
      if (has_residual) CopyBox(box, operands.residual, results, element);
      ComputeStrips(strips, operands.input, has_residual, scratch);
      CopyBox(box, results, operands.output, element);
    }
  }

  // A panel at a time, which stays in cache for all the strips.
  void ComputeStrips(const Box& strips, const Operand& input, bool add, Scratch scratch) const {
    const int64_t channels = stride_ * spec().filter.outputs();
    const int64_t element = ElementSize(signature().output);
    const Operand results = Operand::Holding(strips.With({0, channels}), scratch[results_].data(),
                                             element, channels * element);
    const Addressing addressing(input, results, add ? results : Operand());
    const ChannelBlocks panels = filter_.blocks();
    for (int64_t panel = 0; panel < panels.size(); ++panel) {
      filter_.Convolve(axes_, {strips, panels.ChannelsOf({panel, panel + 1})}, addressing,
                       Epilogue(), arrays_, scratch);
    }
  }

  const DirectFilter& filter_;
  int64_t stride_;
  std::vector<AxisPlan> axes_;  // The last one counts strips.
  DirectFilter::Arrays arrays_;
  ScratchArray<char> results_;
};

class PhasesConv final : public ConvOperator {
 public:
  explicit PhasesConv(ConvProblem&& problem)
      : ConvOperator(problem.machine, std::move(problem.spec)),
        filter_(GeneralDirectKernel(*machine().kernels, spec().types), spec(), problem.filter,
                machine()) {}

  int64_t PackedBytes() const override { return filter_.bytes(); }
  std::string DescribeKernel() const override { return filter_.Describe(); }

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    const AxisSpec& axis = spec().axes.back();
    AxisSpec by_strip;
    by_strip.input_size = geometry.input_shape[geometry.input_shape.size() - 2];
    by_strip.kernel = axis.kernel / axis.stride;
    const AxisGeometry& outputs = geometry.axes.back().geometry;
    PADLESS_ASSIGN_OR_RETURN(
        AxisPlan strips,
        PlanTransposedAxis(by_strip,
                           {CeilDiv(outputs.output_size + outputs.pads.lo, axis.stride)}));
    return Staged<PhasesStage>(*this, filter_, std::move(geometry), std::move(strips));
  }

  DirectFilter filter_;
};

// If the stride did not divide the kernel, some phases would need zero weights, which let in a NaN.
bool HasEqualPhases(const ConvProblem& problem) {
  const AxisSpec& axis = problem.spec.axes.back();
  return problem.spec.transposed && problem.filter.groups == 1 && axis.dilation == 1 &&
         axis.stride > 1 && axis.kernel % axis.stride == 0 && !problem.filter.weights.empty() &&
         axis.stride * problem.filter.outputs() <= kMaxStripChannels;
}

double PhasesCost(const ConvProblem& problem, const Workload& workload) {
  const kernels::PanelLayout& layout =
      GeneralDirectKernel(*problem.machine.kernels, problem.spec.types).layout;
  const int64_t stride = problem.spec.axes.back().stride;
  const int64_t vectors = CeilDiv(stride * problem.filter.outputs(), layout.lanes);
  const double per_tap =
      static_cast<double>(vectors * problem.filter.inputs()) / static_cast<double>(stride);
  return tuning::kSlowdownByCopying[problem.family()] *
         CyclesToMultiplyByPanes(
             problem.family(), workload.taps * per_tap,
             per_tap * static_cast<double>(problem.filter.taps() * layout.VectorBytes()) /
                 layout.depth);
}

MadeOperator MakePhases(ConvProblem&& problem) {
  const int64_t stride = problem.spec.axes.back().stride;
  problem.filter = PhasesAsOutputs(problem.filter, stride);
  problem.spec.requantizer.RepeatChannels(stride);
  return Made<PhasesConv>(std::move(problem));
}

}  // namespace

constinit const Algorithm kPhasesAlgorithm = {.name = "direct_phases",
                                              .option = ConvAlgorithm::kDirect,
                                              .supports = HasEqualPhases,
                                              .cost = PhasesCost,
                                              .make = MakePhases};

}  // namespace padless::internal
