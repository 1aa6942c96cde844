// Depthwise convolution with the sliding tile. Rows go by panes as everywhere; along the axis that
// it slides on, the kernel gets each column's offset instead, so that one tile can span a border.
// Under a dilation, outputs that are that far apart share their columns, and count as neighbours.
#include <algorithm>
#include <limits>
#include <utility>

#include "src/exec/panes.h"
#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/conv_operator.h"
#include "src/ops/conv/depthwise/regroup.h"
#include "src/ops/conv/depthwise/sliding_filter.h"

namespace padless::internal {
namespace {

using kernels::SlidingKernel;

constexpr int64_t kMaxOutputsAtOnce = kernels::kWholeTiles;

// The fewest channels that the kernel can take.
int64_t LeastChannels(const SlidingKernel& kernel) {
  const bool has_partial_blocks = kernel.layout.packing == kernels::SlidingPacking::kFloats;
  return has_partial_blocks ? 1 : kernel.layout.BlockChannels();
}

bool Supports(const SlidingKernel& kernel, const ConvSpec& spec) {
  const AxisSpec& axis = spec.axes[LastWideAxis(spec.filter.kernel)];
  const bool has_width =
      kernel.width == kernels::kAnyWidth ? axis.kernel > 1 : axis.kernel == kernel.width;
  if (!Serves(kernel.types, spec.types) || kernel.types.input != spec.types.input || !has_width ||
      axis.stride != kernel.stride || axis.dilation > kernel.max_dilation ||
      spec.filter.outputs() < LeastChannels(kernel)) {
    return false;
  }
  // The float tile skips constant padding, where the other multiplies it.
  if (kernel.layout.packing == kernels::SlidingPacking::kFloats) return spec.border_value == 0;
  return spec.requantizer.Args().shrinks;
}

// Null if there is none. Where sums are exact, a narrower instruction set gives the same result,
// and may take fewer channels.
const SlidingKernel* FindSlidingKernel(const ConvProblem& problem) {
  const ConvSpec& spec = problem.spec;
  if (spec.filter.group_inputs != 1 || spec.filter.group_outputs != 1 || spec.transposed) {
    return nullptr;
  }
  for (const KernelSet* set = problem.machine.kernels; set != nullptr;
       set = IsExact(spec.types.sum) ? SetBelow(*set) : nullptr) {
    for (const auto* rows : set->sliding) {
      for (const SlidingKernel& kernel : *rows) {
        if (Supports(kernel, spec)) return &kernel;
      }
    }
  }
  return nullptr;
}

// Calls visit(first, count) for all of `line`, in stretches of up to `most` outputs that are `step`
// apart.
void ForEachStretch(Interval line, int64_t step, int64_t most,
                    FunctionRef<int64_t, int64_t> visit) {
  for (int64_t start = line.begin; start < line.end; start += most * step) {
    for (int64_t first = start; first < std::min(start + step, line.end); ++first)
      visit(first, std::min(most, CeilDiv(line.end - first, step)));
  }
}

class SlidingStage final : public ConvStage {
 public:
  SlidingStage(const ConvOperator& op, const SlidingKernel& kernel, const SlidingFilter& filter,
               Geometry&& planned)
      : ConvStage(op, std::move(planned),
                  {op.spec().filter.outputs(), 4 * kCacheLine / ElementSize(kernel.types.input),
                   LeastChannels(kernel)}),
        kernel_(kernel),
        filter_(filter),
        axis_(LastWideAxis(spec().filter.kernel)),
        row_kernel_(spec().filter.kernel),
        kernel_height_(spec().filter.taps() / sliding().kernel),
        regrouping_(kernel, spec(), geometry().input_shape, caches(), mutable_scratch_layout()),
        data_rows_(mutable_scratch_layout().Add<DataRow>(kernel_height_)),
        kernel_rows_(mutable_scratch_layout().Add<kernels::KernelRow>(kernel_height_)),
        fills_(mutable_scratch_layout().Add<int64_t>(kernel_height_)),
        columns_(mutable_scratch_layout().Add<int64_t>(
            (kMaxOutputsAtOnce + kernels::kMaxTileOutputs) * kernel.stride + sliding().kernel)) {
    row_axes_.reserve(geometry().axes.size());
    for (const AxisPlan& axis : geometry().axes)
      row_axes_.push_back(std::ssize(row_axes_) == axis_ + 1 ? PlanIdentityAxis(1) : axis);
    row_kernel_[axis_] = 1;
  }

  Cost CostOf(const Box& pixels) const override {
    const FilterShape& shape = spec().filter;
    const int64_t vectors = pixels.Volume() * CeilDiv(shape.outputs(), kernel_.layout.lanes);
    // Threads take rows where there are enough: neighbouring channels share pages, and one thread's
    // prefetcher would pull in the lines that the other is writing. But on a small map a wide
    // kernel's rows of weights and of halo outweigh that.
    return {
        .cycles = static_cast<double>(vectors) * (static_cast<double>(shape.taps()) / 2 + 3),
        // Each tile passes over all of a task's weights.
        .max_blocks = std::max<int64_t>(1, blocks().size() * (caches().l2 / 4) / filter_.bytes()),
        .weights_over_inputs =
            static_cast<double>(4 * shape.taps() + 1) / static_cast<double>(pixels.Volume()),
        .weight_bytes = static_cast<double>(filter_.bytes()),
        .row_multiple = kernels::kMaxTileRows};
  }

 private:
  const AxisSpec& sliding() const { return spec().axes[axis_]; }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    const bool regroups = regrouping_.IsNeeded(operands.input);
    const bool prefetch = !regroups && ComesFromAfar(region);
    const auto slide = [&](const Region& part, const Operand& input) {
      Slide(part, {input, operands.output, operands.residual}, prefetch, scratch);
    };
    if (!regroups) return slide(region, operands.input);
    regrouping_.ForEachBlock(*this, region, operands.input, scratch, slide);
  }

  // A strided walk has more to ask for, so prefetching pays only once the input may have left L3
  // too.
  bool ComesFromAfar(const Region& region) const {
    int64_t bytes =
        region.pixels.Volume() * Length(region.channels) * ElementSize(signature().input);
    for (const AxisSpec& axis : spec().axes) bytes *= std::min(axis.stride, axis.kernel);
    return bytes > caches().l2 * (kernel_.stride == 1 ? 2 : 4);
  }

  // All that does not depend on the pixels.
  kernels::SlidingArgs ArgsFor(const Addressing& addressing, Interval channels) const {
    kernels::SlidingArgs args = {};
    args.buffers = addressing.buffers;
    args.kernel_width = sliding().kernel;
    args.kernel_height = kernel_height_;
    args.epilogue = Epilogue();
    args.channel = channels.begin;
    args.channels = Length(channels);
    filter_.SetWeights(args);
    args.may_store_twice = addressing.buffers.residual != addressing.buffers.output;
    args.overlap_tail = args.may_store_twice && Length(channels) > kernel_.layout.BlockChannels();
    return args;
  }

  // Of `count` coordinates a `step` apart, those that are plain indices of the input.
  Interval ColumnsInside(int64_t first, int64_t step, int64_t count) const {
    if (sliding().upsample > 1) return {};
    return IndicesWithin(first, step, count, {0, geometry().input_shape[axis_ + 1]});
  }

  // Of `count` neighbours from `first` on, those whose middle tap reads inside the input.
  Interval RegularOutputs(int64_t first, int64_t count) const {
    const AxisSpec& axis = sliding();
    return ColumnsInside(
        first * axis.stride - geometry().pads[axis_].lo + axis.kernel / 2 * axis.dilation,
        axis.stride * axis.dilation, count);
  }

  // Of `count` neighbours from `first` on, those whose columns are each followed by a vector's
  // worth of input that the others read. Pixels must lie back to back.
  Interval DenseOutputs(int64_t first, int64_t count) const {
    const AxisSpec& axis = sliding();
    const Interval inside = ColumnsInside(first * axis.stride - geometry().pads[axis_].lo,
                                          axis.dilation, (count - 1) * axis.stride + axis.kernel);
    const int64_t overhang = CeilDiv(kernel_.layout.lanes, spec().filter.inputs());
    const int64_t end = std::max(inside.begin, inside.end - (axis.kernel - 1) - overhang);
    return IndicesWithin(0, axis.stride, count, {inside.begin, end});
  }

  // Lists the columns of `count` neighbours from `first` on, counted from input column `origin`.
  void ListColumns(int64_t first, int64_t count, int64_t origin, int64_t stride,
                   std::span<int64_t> columns) const {
    const AxisSpec& axis = sliding();
    const PaddedAxis padded = Padded(axis_);
    const int64_t start = first * axis.stride - geometry().pads[axis_].lo;
    const int64_t used = (count - 1) * axis.stride + axis.kernel;
    const auto look_up = [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t input = padded.InputAt(start + i * axis.dilation);
        columns[i] = input < 0 ? kernels::kSkippedColumn : (input - origin) * stride;
      }
    };
    // On a long line of few channels, asking for every column would show.
    const Interval inside = ColumnsInside(start, axis.dilation, used);
    look_up(0, inside.begin);
    for (int64_t i = inside.begin; i < inside.end; ++i) {
      columns[i] = (start + i * axis.dilation - origin) * stride;
    }
    look_up(inside.end, used);
    std::ranges::fill(columns.subspan(used, kernels::kMaxTileOutputs * axis.stride),
                      kernels::kSkippedColumn);
  }

  void SetKernelRows(const Pane& pane, const Addressing& addressing, Scratch scratch,
                     kernels::SlidingArgs& args) const {
    const std::span<DataRow> data = scratch[data_rows_];
    size_t count = 0;
    ForEachTap(pane, pane.rank, row_kernel_, addressing, [&](int64_t row, const Offsets& at) {
      data[count++] = {row, at.input};
    });
    filter_.SetRows(data.first(count), scratch[kernel_rows_], scratch[fills_], args);
  }

  void Slide(const Region& region, const Addressing& addressing, bool prefetch,
             Scratch scratch) const {
    Box rows = region.pixels;
    const Interval line = std::exchange(rows.ranges[axis_ + 1], {0, 1});
    const Offsets& column_stride = addressing.strides[axis_ + 1];
    // The kernel points at the column that the others count from, so that one must be in memory.
    const int64_t first_input = InputsOf(axis_ + 1, line).begin;

    kernels::SlidingArgs args = ArgsFor(addressing, region.channels);
    args.prefetch = prefetch && axis_ + 2 == rows.rank;
    args.columns = scratch[columns_].data();
    const int64_t dilation = sliding().dilation;
    Move(args.column_step, column_stride, dilation, dilation);
    const bool is_dense =
        column_stride.input == spec().filter.inputs() * ElementSize(signature().input);
    // Down a column, one tile at a time keeps the walk in the order of memory. Each of its rows is
    // a stream for the prefetcher, and only a tall kernel gains by the longest tile.
    const int64_t tile = kernels::kMaxTileOutputs / (sliding().kernel > 7 ? 1 : 2);
    const int64_t most = axis_ + 2 == rows.rank ? kMaxOutputsAtOnce : tile;
    bool was_inside = false;
    ForEachStretch(line, dilation, most, [&](int64_t first, int64_t outputs) {
      // Inside the input, all stretches of one length have the same list.
      const int64_t start = first * sliding().stride - geometry().pads[axis_].lo;
      const int64_t used = (outputs - 1) * sliding().stride + sliding().kernel;
      const bool is_inside = Length(ColumnsInside(start, dilation, used)) == used;
      const int64_t origin = is_inside ? start : first_input;
      if (!is_inside || !was_inside || outputs != args.outputs)
        ListColumns(first, outputs, origin, column_stride.input, scratch[columns_]);
      was_inside = is_inside;
      args.outputs = outputs;
      const Interval regular = RegularOutputs(first, outputs);
      args.regular_begin = regular.begin;
      args.regular_end = regular.end;
      const Interval dense = is_dense ? DenseOutputs(first, outputs) : Interval{};
      args.dense_begin = dense.begin;
      args.dense_end = dense.end;
      ForEachPane(row_axes_, rows, [&](const Pane& pane) {
        SetKernelRows(pane, addressing, scratch, args);
        Loops loops = PaneLoops(pane, addressing);
        Move(loops.first, column_stride, pane.HasTaps() ? origin : 0, first);
        args.rows = loops.levels > 0 ? loops.counts[0] : 1;
        args.row_step = loops.levels > 0 ? loops.steps[0] : Offsets{};
        ForEachOuter(loops, 1, [&](const Offsets& at) {
          args.first = at;
          kernel_.run(args);
        });
      });
    });
  }

  const SlidingKernel& kernel_;
  const SlidingFilter& filter_;
  int axis_;  // The spatial axis that the tile slides on.
  // With that axis as a single index and a single tap.
  std::vector<AxisPlan> row_axes_;
  Dims row_kernel_;
  int64_t kernel_height_;
  Regrouping regrouping_;
  ScratchArray<DataRow> data_rows_;
  ScratchArray<kernels::KernelRow> kernel_rows_;
  ScratchArray<int64_t> fills_;
  ScratchArray<int64_t> columns_;
};

class SlidingConv final : public ConvOperator {
 public:
  SlidingConv(const SlidingKernel& kernel, ConvProblem&& problem)
      : ConvOperator(problem.machine, std::move(problem.spec)),
        kernel_(kernel),
        filter_(SlidingFilter::Pack(kernel.layout, spec(), problem.filter)) {}

  int64_t PackedBytes() const override { return filter_->bytes(); }

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    return Staged<SlidingStage>(*this, kernel_, *filter_, std::move(geometry));
  }

  const SlidingKernel& kernel_;
  std::unique_ptr<const SlidingFilter> filter_;
};

// Whether a float tile would use each input too seldom to repay its walk across the pixels. The
// direct tile goes through several vectors of one pixel instead.
bool SharesTooLittle(const ConvProblem& problem, const Workload& workload) {
  constexpr int64_t kCrowdingChannels =
      256;  // Their pixels share a quarter of L1's sets, or fewer.
  const Filter& filter = problem.filter;
  const int index = LastWideAxis(filter.kernel);
  const AxisSpec& axis = problem.spec.axes[index];
  const bool is_last = index + 1 == filter.kernel.size();
  if (axis.dilation > 1 && workload.axes[index].output_size < 6 * axis.dilation &&
      filter.taps() <= 9)
    return true;
  if (is_last && filter.taps() <= 4) return true;
  if (axis.stride == 1) return false;
  return (is_last && filter.taps() == axis.kernel && axis.kernel <= 15) ||
         (filter.outputs() % kCrowdingChannels == 0 && axis.kernel <= 5);
}

// A multiply takes one tap of a block: a vector of floats, or two taps of half a block of pairs.
double SlidingCost(const ConvProblem& problem, const Workload& workload) {
  const int64_t channels = problem.filter.outputs();
  const int64_t block = FindSlidingKernel(problem)->layout.BlockChannels();
  auto multiplies = workload.taps * static_cast<double>(CeilDiv(channels, block));
  if (channels < block) multiplies *= tuning::kSlowdownByPartialBlock[problem.family()];
  const int64_t weight_bytes = problem.filter.taps() * channels * kernels::kLaneBytes;
  if (!IsExact(problem.spec.types.sum) && problem.family() != CpuFamily::kSse2 &&
      channels >= block && SharesTooLittle(problem, workload))
    return std::numeric_limits<double>::infinity();
  return CyclesToMultiply(problem.family(), multiplies, static_cast<double>(weight_bytes));
}

MadeOperator MakeSliding(ConvProblem&& problem) {
  const SlidingKernel& kernel = *FindSlidingKernel(problem);
  return Made<SlidingConv>(kernel, std::move(problem));
}

}  // namespace

constinit const Algorithm kSlidingAlgorithm = {
    .name = "depthwise_sliding",
    .option = ConvAlgorithm::kDirect,
    .supports = [](const ConvProblem& problem) { return FindSlidingKernel(problem) != nullptr; },
    .cost = SlidingCost,
    .make = MakeSliding};

}  // namespace padless::internal
