#include "src/ops/product/panel_matrix.h"

#include <algorithm>
#include <array>

#include "src/exec/panes.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/copy_blocks.h"

namespace padless::internal {
namespace {

constexpr int64_t kMostPanelsAtOnce = 16;

const kernels::DirectKernel& KernelForMatrix(const KernelSet& set, bool is_depthwise) {
  return *std::ranges::find(*set.direct[0],
                            is_depthwise ? kernels::LaneUse::kChannels : kernels::LaneUse::kOutputs,
                            [](const kernels::DirectKernel& kernel) { return kernel.layout.use; });
}

int64_t WidthOfPanels(const kernels::DirectKernel& kernel, int64_t columns) {
  constexpr int64_t kManyVectors = 24;  // Tiles of every width divide it.
  const int64_t vectors =
      std::clamp<int64_t>(CeilDiv(columns, kernel.layout.lanes), 1, kManyVectors);
  return int64_t{ChoosePanelWidths(kernel, vectors, kernels::kMaxVectors).front()} *
         kernel.layout.lanes;
}

class PackingStage final : public Stage {
 public:
  explicit PackingStage(const PanelMatrix& matrix) : Stage({1, 1}), matrix_(matrix) {}

  Cost CostOf(const Box& pixels) const override {
    return {.cycles =
                static_cast<double>(pixels.Volume() * matrix_.rows() * matrix_.panel_width()) / 2};
  }

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch /*scratch*/) const override {
    const int batch_rank = region.pixels.rank - 1;
    const Interval panels = region.pixels.ranges[batch_rank];
    const Addressing addressing(operands.input, operands.output);
    ForEachOuter(
        BoxLoops({batch_rank, region.pixels.ranges}, addressing), 0, [&](const Offsets& at) {
          for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
            matrix_.Pack(panel, operands.input.data + at.input, operands.input.strides[batch_rank],
                         operands.input.strides[batch_rank + 1], operands.output.data + at.output);
          }
        });
  }

  PanelMatrix matrix_;
};

}  // namespace

PanelMatrix::PanelMatrix(const Machine& machine, int64_t rows, int64_t columns, bool is_depthwise)
    : machine_(machine),
      kernel_(KernelForMatrix(*machine.kernels, is_depthwise)),
      rows_(rows),
      columns_(columns),
      panel_width_(WidthOfPanels(kernel_, columns)) {}

Cost PanelMatrix::CostOf(int64_t pixels, int64_t matrices) const {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double weights = real(matrices) * real(PackedFloats());
  const double moved = real(pixels) * real(matrices) * real(rows_ + columns_);
  // A task's inputs stay in L2 while the panels pass over them, unless that leaves too few pixels
  // to repay reading those.
  constexpr int64_t kLeastPixels = 96;
  return {.cycles = real(pixels) * weights / kernel_.layout.lanes / kernel_.vectors_per_cycle +
                    moved * kFloatBytes / tuning::kCachedBytesPerCycle[HostFamily()],
          .max_pixels = std::max(kLeastPixels, machine_.caches.l2 / 4 / kFloatBytes / (rows_ + 1))};
}

kernels::Panel PanelMatrix::PanelAt(int64_t column, const char* packed) const {
  const int64_t width = std::min(panel_width_, columns_ - column);
  return {.weights = packed + column * rows_ * kFloatBytes,
          .input = is_depthwise() ? column * kFloatBytes : 0,
          .tap_bytes = width * kFloatBytes,
          .channel = column,
          .width = static_cast<int32_t>(width),
          .vectors = static_cast<int32_t>(CeilDiv(width, kernel_.layout.lanes))};
}

void PanelMatrix::Pack(int64_t panel, const char* from, int64_t row_bytes, int64_t column_bytes,
                       char* packed) const {
  const kernels::Panel part = PanelAt(panel * panel_width_, packed);
  char* const to = packed + (part.weights - packed);
  const int64_t step_bytes = part.vectors * kernel_.layout.VectorBytes();
  if (part.tap_bytes < step_bytes) std::fill_n(to, rows_ * step_bytes, 0);
  from += part.channel * column_bytes;
  if (column_bytes == kFloatBytes || columns_ == 1) {
    CopyBlocks(to, from, part.tap_bytes, rows_, {row_bytes, step_bytes, 0, 0});
  } else {
    machine_.kernels->layout.transpose(
        {from, column_bytes, to, step_bytes, part.width, rows_, kFloatBytes});
  }
}

// Each tile of pixels passes over all the panels of a call, so those must share L2 with it.
void PanelMatrix::Multiply(kernels::DirectArgs args, const char* packed, Interval columns) const {
  static constinit std::array<float, kMostPanelsAtOnce* kernels::kMaxVectors* kernels::kMaxLanes>
      no_bias = {};
  const int64_t cached_panels = machine_.caches.l2 / 4 / (rows_ * panel_width_ * kFloatBytes + 1);
  const int64_t at_once = std::clamp<int64_t>(cached_panels, 1, kMostPanelsAtOnce) * panel_width_;
  const kernels::Buffers buffers = args.buffers;
  std::array<kernels::Panel, kMostPanelsAtOnce> panels;
  args.panels = panels.data();
  args.epilogue.bias = no_bias.data();
  args.next_weights = &packed;
  args.task_pixels = std::numeric_limits<uint32_t>::max();  // So nothing is fetched ahead.
  for (int64_t first = columns.begin; first < columns.end; first += at_once) {
    args.panel_count = CeilDiv(std::min(at_once, columns.end - first), panel_width_);
    for (int64_t i = 0; i < args.panel_count; ++i) {
      panels[i] = PanelAt(first + i * panel_width_, packed);
      panels[i].channel -= first;
    }
    args.buffers.output = buffers.output + first * kFloatBytes;
    if (buffers.residual != nullptr) args.buffers.residual = buffers.residual + first * kFloatBytes;
    kernel_.run(args);
  }
}

std::unique_ptr<const Stage> MakePackingStage(const PanelMatrix& matrix) {
  return std::make_unique<PackingStage>(matrix);
}

}  // namespace padless::internal
