// A convolution whose weights are another tensor: the direct tile over each pane, tap by tap.
#include "src/exec/panes.h"
#include "src/ops/conv/conv.h"
#include "src/ops/conv/conv_operator.h"
#include "src/ops/product/panel_matrix.h"
#include "src/ops/product/product.h"

namespace padless::internal {
namespace {

PanelMatrix MatrixOf(const ConvOperator& op) {
  const FilterShape& filter = op.spec().filter;
  const bool is_depthwise = filter.group_inputs == 1 && filter.group_outputs == 1;
  return {op.machine(), filter.taps() * filter.group_inputs,
          is_depthwise ? filter.groups : filter.group_outputs, is_depthwise};
}

// Where each group has a matrix, it is one block.
ChannelBlocks BlocksFor(const FilterShape& filter, const PanelMatrix& matrix) {
  return {filter.outputs(),
          matrix.columns() < filter.outputs() ? matrix.columns() : matrix.panel_width()};
}

class ComputedConvStage final : public ConvStage {
 public:
  ComputedConvStage(std::shared_ptr<const ConvOperator> op, const PanelMatrix& matrix,
                    Geometry&& planned)
      : ConvStage(*op, std::move(planned), BlocksFor(op->spec().filter, matrix)),
        owner_(std::move(op)),
        matrix_(matrix),
        segments_(mutable_scratch_layout().Add<kernels::Segment>(spec().filter.taps())) {}

  const char* algorithm() const override { return "direct_computed"; }
  const PanelMatrix* computed_weights() const override { return &matrix_; }

  // Every pane reads the weights again, so a task takes no more of them than stay in L2.
  Cost CostOf(const Box& pixels) const override {
    const FilterShape& filter = spec().filter;
    const int64_t block_bytes = matrix_.rows() * Length(blocks().ChannelsOf({0, 1})) * kFloatBytes;
    constexpr int64_t kManyPixels = 1024;
    return {.cycles = matrix_.CostOf(pixels.Volume(), filter.outputs() / matrix_.columns()).cycles,
            .max_pixels = kManyPixels,
            .max_blocks = std::max<int64_t>(caches().l2 / 2 / (block_bytes + 1), 1),
            .weights_over_inputs = static_cast<double>(filter.taps() * filter.group_outputs) /
                                   static_cast<double>(pixels.Volume())};
  }

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    // A depthwise tile needs a list of each segment's steps.
    static constexpr int64_t kOneStep = 0;
    const FilterShape& filter = spec().filter;
    const int64_t tap_length = matrix_.is_depthwise() ? 1 : filter.group_inputs * kFloatBytes;
    const Addressing addressing(operands.input, operands.output, operands.residual);
    const std::span<kernels::Segment> segments = scratch[segments_];
    kernels::DirectArgs args = {};
    args.buffers = addressing.buffers;
    args.segments = segments.data();
    args.step_offsets = matrix_.is_depthwise() ? &kOneStep : nullptr;
    args.epilogue = Epilogue();
    ForEachPane(geometry().axes, region.pixels, [&](const Pane& pane) {
      args.segment_count = 0;
      args.pixels = PaneLoops(pane, addressing).AsBox();
      ForEachTap(pane, pane.rank, filter.kernel, addressing, [&](int64_t tap, const Offsets& at) {
        segments[args.segment_count++] = {at.input, tap_length, tap * filter.group_inputs, nullptr};
      });
      MultiplyGroups(args, region.channels, operands.weights);
    });
  }

  void MultiplyGroups(kernels::DirectArgs args, Interval channels, const Operand& weights) const {
    const int64_t columns = matrix_.columns();
    const Offsets corner = args.pixels.first;
    const Offsets step = {spec().filter.group_inputs * kFloatBytes, columns * kFloatBytes,
                          columns * kFloatBytes, 0};
    for (int64_t group = channels.begin / columns; group * columns < channels.end; ++group) {
      args.pixels.first = corner;
      Move(args.pixels.first, step, group, group);
      matrix_.Multiply(args, weights.data + group * weights.strides[0],
                       IndicesWithin(group * columns, 1, columns, channels));
    }
  }

  std::shared_ptr<const ConvOperator> owner_;
  PanelMatrix matrix_;
  ScratchArray<kernels::Segment> segments_;
};

// It is made for one plan, so its stage keeps it alive.
class ComputedConv final : public ConvOperator, public std::enable_shared_from_this<ComputedConv> {
 public:
  using ConvOperator::ConvOperator;

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    return Staged<ComputedConvStage>(shared_from_this(), MatrixOf(*this), std::move(geometry));
  }
};

}  // namespace

Result<StagePointer> MakeComputedConvStage(const Machine& machine, const Shape& input_shape,
                                           const Shape& weights_shape, const ConvOptions& options,
                                           bool transposed) {
  const Weights weights({nullptr, DataType::kFloat32, weights_shape}, WeightLayout::kOHWI);
  PADLESS_ASSIGN_OR_RETURN(ConvProblem problem, CheckConv(machine, weights, options, transposed));
  return std::make_shared<ComputedConv>(machine, std::move(problem.spec))->Prepare(input_shape, {});
}

}  // namespace padless::internal
