// Depthwise convolution with the sliding tile. Rows go by panes as everywhere; along the last axis
// the kernel gets each column's offset instead, so that one tile can span a border.
#include <algorithm>
#include <bit>
#include <utility>

#include "src/ops/byte_type.h"
#include "src/ops/conv/conv_base.h"
#include "src/ops/conv/packing.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxOutputsAtOnce = 448;  // A multiple of the kernels' tiles.
constexpr int64_t kMaxColumns = (kMaxOutputsAtOnce + kernels::kMaxTilePixels) * 2 + 7;

class SlidingConv final : public ConvBase {
 public:
  SlidingConv(const KernelTable& table, ConvSpec conv_spec, const Filter& filter)
      : ConvBase(table, std::move(conv_spec)),
        packed_(PackWeights(filter, kernels::Product::kDepthwise, ElementSize(spec().input_type),
                            table)),
        bias_(filter.outputs() + kernels::kMaxLanes),
        kernel_{1} {
    for (const int64_t size : filter.kernel) kernel_.push_back(size);
    std::transform(filter.bias.begin(), filter.bias.end(), bias_.begin(), [&](double bias) {
      return spec().quantized() ? static_cast<int32_t>(bias)
                                : std::bit_cast<int32_t>(static_cast<float>(bias));
    });
  }

  int64_t PackedBytes() const override { return packed_.bytes; }

  void Execute(const PlanImpl& plan, const Call& call) const override {
    // Threads take rows where there are enough: neighbouring channels share pages, and one thread's
    // prefetcher would pull in the lines that the other is writing.
    const int64_t unit = CeilDiv(4 * kCacheLine, packed_.panels.front().tap_bytes);
    const int64_t panels = std::ssize(packed_.panels);
    Work work = {call.outputs, CeilDiv(panels, unit)};
    work.cycles = static_cast<double>(call.outputs.Volume()) * static_cast<double>(panels) *
                  (static_cast<double>(spec().filter.taps()) / 2 + 4);
    Schedule(work, call.team, [&](const Task& task, Scratch scratch) {
      Slide(plan, call.addressing, task.pixels,
            {task.units.begin * unit, std::min(task.units.end * unit, panels)}, scratch);
    });
  }

 private:
  int64_t KernelRows() const { return spec().filter.taps() / kernel_.back(); }

  void Complete(PlanImpl& plan) const override {
    plan.algorithm = "depthwise_sliding";
    plan.slot_bytes =
        Scratch::BytesFor<kernels::Segment>(KernelRows()) + Scratch::BytesFor<int64_t>(kMaxColumns);
  }

  // Lists the columns of `outputs`, which count from `addressing.origin`.
  void ListColumns(const PlanImpl& plan, Interval outputs, int64_t origin, int64_t stride,
                   int64_t* columns) const {
    const AxisSpec& axis = spec().axes.back();
    const PaddedAxis padded = Padded(plan, kernel_.size() - 2);
    const int64_t start = outputs.begin * axis.stride - plan.pads.back().lo;
    const int64_t used = (Length(outputs) - 1) * axis.stride + axis.kernel;
    for (int64_t i = 0; i < used; ++i) {
      const int64_t input = padded.InputAt(start + i);
      columns[i] = input < 0 ? kernels::kSkippedColumn : origin + input * stride;
    }
    std::fill_n(columns + used, kernels::kMaxTilePixels * axis.stride, kernels::kSkippedColumn);
  }

  void Slide(const PlanImpl& plan, const Addressing& addressing, const Box& box, Interval panels,
             Scratch scratch) const {
    auto* const segments = scratch.Take<kernels::Segment>(KernelRows());
    auto* const columns = scratch.Take<int64_t>(kMaxColumns);
    const AxisSpec& axis = spec().axes.back();
    const auto kernel =
        table().sliding.run[spec().quantized()][(axis.kernel - 3) / 2][axis.stride - 1];

    Box rows = box;
    const Interval line = box.ranges[--rows.rank];
    const Offsets& column_stride = addressing.strides[rows.rank];
    // In one dimension a band is a range of columns, so its origin belongs to their offsets.
    const int64_t column_origin = rows.rank == plan.row_axis() ? addressing.origin.input : 0;

    // A strided walk has more to ask for, so it pays only once the input may have left L3 too.
    const int64_t input_bytes = Box::Whole(plan.input_shape, plan.input_shape.size()).Volume() * 4;
    const bool from_afar =
        !spec().quantized() && input_bytes > Caches().l2 * (axis.stride == 1 ? 1 : 6);

    kernels::SlidingArgs args = {};
    args.conv.buffers = addressing.buffers;
    args.conv.segments = segments;
    args.conv.panels = &packed_.panels[panels.begin];
    args.conv.panel_count = Length(panels);
    args.conv.epilogue = spec().output_stage.EpilogueWith(bias_.data());
    args.conv.flip = FlipBetween(spec().input_type, DataType::kUint8);
    args.input_zero_point = spec().input_zero_point - LowestByte(spec().input_type);
    args.column_step = column_stride;
    args.columns = columns;
    for (int64_t first = line.begin; first < line.end; first += kMaxOutputsAtOnce) {
      args.outputs = std::min(kMaxOutputsAtOnce, line.end - first);
      ListColumns(plan, {first, first + args.outputs}, column_origin, column_stride.input, columns);
      ForEachPane(plan.axes, rows, [&](const Pane& pane) {
        args.conv.pixels = PanePixels(pane, addressing);
        args.conv.pixels.first.input -= column_origin;
        Move(args.conv.pixels.first, column_stride, 0, first);
        args.conv.segment_count = 0;
        ForEachTap(pane, pane.rank, kernel_, addressing, [&](int64_t row, const Offsets& at) {
          segments[args.conv.segment_count++] = {at.input, row * axis.kernel, 1};
        });
        args.prefetch = from_afar && args.conv.segment_count >= axis.stride;
        kernel(args);
      });
    }
  }

  PackedWeights packed_;
  std::vector<int32_t> bias_;  // The bits of floats, unless quantized.
  Dims kernel_;                // With a leading 1 for the batch.
};

}  // namespace

bool CanSlide(const ConvSpec& spec) {
  // 8-bit sums are formed in floats, which hold 512 * 255 * 128 exactly.
  constexpr int64_t kMaxByteTaps = 512;
  const AxisSpec& axis = spec.axes.back();
  return spec.filter.group_inputs == 1 && spec.filter.group_outputs == 1 && !spec.transposed &&
         spec.border_value == 0 && (axis.kernel == 3 || axis.kernel == 5 || axis.kernel == 7) &&
         axis.stride <= 2 && axis.dilation == 1 &&
         (!spec.quantized() || spec.filter.taps() <= kMaxByteTaps);
}

MadeOperator MakeSlidingConv(const KernelTable& table, ConvSpec spec, const Filter& filter) {
  return Made<SlidingConv>(table, std::move(spec), filter);
}

}  // namespace padless::internal
