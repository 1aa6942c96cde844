// Depthwise convolution with the sliding tile. Rows go by panes as everywhere; along the last axis
// the kernel gets each column's offset instead, so that one tile can span a border. Under a
// dilation, outputs that are that far apart share their columns, and count as neighbours.
#include <algorithm>
#include <utility>

#include "src/ops/conv/conv_base.h"
#include "src/ops/conv/regroup.h"
#include "src/ops/conv/sliding_filter.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxOutputsAtOnce = 420;  // A multiple of the kernels' tiles.
constexpr int64_t kMaxColumns = (kMaxOutputsAtOnce + kernels::kMaxTilePixels) * 2 + 7;

// Beyond these a row seldom has the neighbours to fill a tile, and the direct algorithm is as fast.
constexpr int64_t kMaxFloatDilation = 6;
constexpr int64_t kMaxByteDilation = 16;

// The tile for bytes needs two full vectors of channels. Its sums are exact, so where there are
// fewer, a narrower instruction set gives the same result.
const KernelTable& TableForTile(const KernelTable& table, const ConvSpec& spec) {
  return spec.quantized() ? NarrowKernels(table, spec.filter.outputs() / 2) : table;
}

// Calls visit(first, count) for all of `line`, in stretches of outputs that are `step` apart.
void ForEachStretch(Interval line, int64_t step, FunctionRef<int64_t, int64_t> visit) {
  for (int64_t start = line.begin; start < line.end; start += kMaxOutputsAtOnce * step) {
    for (int64_t first = start; first < std::min(start + step, line.end); ++first)
      visit(first, std::min(kMaxOutputsAtOnce, CeilDiv(line.end - first, step)));
  }
}

class SlidingConv final : public ConvBase {
 public:
  SlidingConv(const KernelTable& table, ConvSpec conv_spec, const Filter& filter)
      : ConvBase(table, std::move(conv_spec)),
        tile_table_(TableForTile(table, spec())),
        packed_(tile_table_, spec(), filter) {}

  int64_t PackedBytes() const override { return packed_.bytes(); }

  void Execute(const PlanImpl& plan, const Call& call) const override {
    // Threads take rows where there are enough: neighbouring channels share pages, and one thread's
    // prefetcher would pull in the lines that the other is writing.
    const int64_t unit = 4 * kCacheLine / ElementSize(spec().input_type);
    const int64_t all = spec().filter.outputs();
    // Bytes have no partial groups, so a shorter tail stays with the unit before it.
    const int64_t tail = spec().quantized() ? packed_.group_channels() - 1 : 0;
    Work work = {call.outputs, CeilDiv(all - tail, unit)};
    work.cycles = static_cast<double>(call.outputs.Volume() * CeilDiv(all, table().conv.lanes)) *
                  (static_cast<double>(spec().filter.taps()) / 2 + 3);
    // But on a small map a wide kernel's rows of weights and of halo outweigh that.
    work.split_channels = 4 * spec().filter.taps() >= call.outputs.Volume();
    const Regrouping regrouping(spec(), plan);
    Schedule(work, call.team, [&](const Task& task, Scratch scratch) {
      const Interval channels = {task.units.begin * unit,
                                 task.units.end == work.units ? all : task.units.end * unit};
      if (regrouping.scratch_bytes() == 0) {
        return Slide(plan, call.addressing, task.pixels, channels, ComesFromAfar(plan), scratch);
      }
      char* const gathered = scratch.Take<char>(regrouping.scratch_bytes());
      regrouping.ForEachBlock(call.addressing, task.pixels, channels, gathered,
                              [&](const Box& block, Interval some, const Addressing& addressing) {
                                Slide(plan, addressing, block, some, /*prefetch=*/false, scratch);
                              });
    });
  }

 private:
  void Complete(PlanImpl& plan) const override {
    plan.algorithm = "depthwise_sliding";
    plan.slot_bytes = Regrouping(spec(), plan).scratch_bytes() +
                      Scratch::BytesFor<kernels::Segment>(packed_.rows()) +
                      Scratch::BytesFor<int64_t>(kMaxColumns);
  }

  auto Kernel() const {
    const kernels::ByteSlidingKernels& kernels = tile_table_.byte_sliding;
    const auto& bytes = spec().input_type == DataType::kInt8 ? kernels.int8 : kernels.uint8;
    const AxisSpec& axis = spec().axes.back();
    return (spec().quantized() ? bytes : tile_table_.sliding)
        .run[(axis.kernel - 3) / 2][axis.stride - 1];
  }

  // A strided walk has more to ask for, so prefetching pays only once the input may have left L3
  // too.
  bool ComesFromAfar(const PlanImpl& plan) const {
    const int64_t bytes =
        Box::Whole(plan.input_shape, plan.input_shape.size()).Volume() * kFloatBytes;
    return bytes > Caches().l2 * (spec().axes.back().stride == 1 ? 2 : 4);
  }

  // All that does not depend on the pixels.
  kernels::SlidingArgs ArgsFor(const Addressing& addressing, Interval channels) const {
    kernels::SlidingArgs args = {};
    args.buffers = addressing.buffers;
    args.epilogue = spec().output_stage.EpilogueWith(nullptr);
    args.channel = channels.begin;
    args.channels = Length(channels);
    packed_.Describe(args);
    args.may_store_twice = addressing.buffers.extra != addressing.buffers.output;
    args.overlap_tail = args.may_store_twice && Length(channels) > packed_.group_channels();
    return args;
  }

  // Of `count` neighbours from `first` on, those whose middle tap reads inside the input.
  Interval RegularOutputs(const PlanImpl& plan, int64_t first, int64_t count) const {
    const AxisSpec& axis = spec().axes.back();
    if (axis.upsample > 1) return {};
    return IndicesWithin(
        first * axis.stride - plan.pads.back().lo + axis.kernel / 2 * axis.dilation,
        axis.stride * axis.dilation, count, {0, plan.input_shape[plan.input_shape.size() - 2]});
  }

  // Lists the columns of `count` neighbours from `first` on, counted from input column `origin`.
  void ListColumns(const PlanImpl& plan, int64_t first, int64_t count, int64_t origin,
                   int64_t stride, int64_t* columns) const {
    const AxisSpec& axis = spec().axes.back();
    const PaddedAxis padded = Padded(plan, static_cast<int>(spec().axes.size()) - 1);
    const int64_t start = first * axis.stride - plan.pads.back().lo;
    const int64_t used = (count - 1) * axis.stride + axis.kernel;
    for (int64_t i = 0; i < used; ++i) {
      const int64_t input = padded.InputAt(start + i * axis.dilation);
      columns[i] = input < 0 ? kernels::kSkippedColumn : origin + input * stride;
    }
    std::fill_n(columns + used, kernels::kMaxTilePixels * axis.stride, kernels::kSkippedColumn);
  }

  void Slide(const PlanImpl& plan, const Addressing& addressing, const Box& box, Interval channels,
             bool prefetch, Scratch scratch) const {
    auto* const segments = scratch.Take<kernels::Segment>(packed_.rows());
    auto* const columns = scratch.Take<int64_t>(kMaxColumns);

    Box rows = box;
    const Interval line = box.ranges[--rows.rank];
    const Offsets& column_stride = addressing.strides[rows.rank];
    // In one dimension a band is a range of columns, so its origin belongs to their offsets.
    const int64_t column_origin = rows.rank == plan.row_axis() ? addressing.origin.input : 0;

    kernels::SlidingArgs args = ArgsFor(addressing, channels);
    args.columns = columns;
    const int64_t dilation = spec().axes.back().dilation;
    Move(args.column_step, column_stride, dilation, dilation);
    args.prefetch = prefetch;
    ForEachStretch(line, dilation, [&](int64_t first, int64_t outputs) {
      args.outputs = outputs;
      ListColumns(plan, first, outputs, column_origin, column_stride.input, columns);
      const Interval regular = RegularOutputs(plan, first, args.outputs);
      args.regular_begin = regular.begin;
      args.regular_end = regular.end;
      ForEachPane(plan.axes, rows, [&](const Pane& pane) {
        int64_t count = 0;
        ForEachTap(pane, pane.rank, spec().filter.kernel, addressing,
                   [&](int64_t row, const Offsets& at) {
                     segments[count++] = {at.input, row, 1};
                   });
        packed_.SetSegments(segments, count, args);
        Loops loops = PaneLoops(pane, addressing);
        loops.first.input -= column_origin;
        Move(loops.first, column_stride, 0, first);
        args.rows = loops.levels > 0 ? loops.counts[0] : 1;
        args.row_step = loops.levels > 0 ? loops.steps[0] : Offsets{};
        ForEachOuter(loops, 1, [&](const Offsets& at) {
          args.first = at;
          Kernel()(args);
        });
      });
    });
  }

  const KernelTable& tile_table_;
  SlidingFilter packed_;
};

}  // namespace

bool CanSlide(const KernelTable& table, const ConvSpec& spec) {
  const AxisSpec& axis = spec.axes.back();
  if (spec.filter.group_inputs != 1 || spec.filter.group_outputs != 1 || spec.transposed ||
      (axis.kernel != 3 && axis.kernel != 5 && axis.kernel != 7) || axis.stride > 2 ||
      axis.dilation > (spec.quantized() ? kMaxByteDilation : kMaxFloatDilation)) {
    return false;
  }
  if (!spec.quantized()) return spec.border_value == 0;
  return spec.output_stage.EpilogueWith(nullptr).shrinks &&
         spec.filter.outputs() / 2 >= TableForTile(table, spec).conv.lanes;
}

MadeOperator MakeSlidingConv(const KernelTable& table, ConvSpec spec, const Filter& filter) {
  return Made<SlidingConv>(table, std::move(spec), filter);
}

}  // namespace padless::internal
