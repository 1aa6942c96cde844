// Winograd's F(2,3) and F(4,3). A task takes a block of tiles through the input transform, the
// products and the output transform while it is in cache. Tiles are anchored at output 0, so a
// result does not depend on which rows a call asks for.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "src/ops/conv/conv_base.h"
#include "src/ops/conv/direct_filter.h"
#include "src/ops/conv/winograd_filter.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxScratchBytes = 1900000;  // Leaves a thread's workspace under 2 MB.

int64_t OddLines(int64_t floats) { return RoundUpToOddLines(floats * kFloatBytes) / kFloatBytes; }

// Scratch for one side of the products: [point][tile][channel], in floats.
struct Planes {
  Planes(int64_t tiles, int64_t channels)
      : tile_stride(RoundUp(channels, kernels::kMaxLanes)),
        point_stride(OddLines(tiles * tile_stride)) {}

  int64_t tile_stride;
  int64_t point_stride;
  float* data = nullptr;
};

struct TilePlace {
  int64_t image;
  int64_t row;  // Of its first output.
  int64_t column;
};

// Numbers the tiles that cover a box of outputs.
class TileGrid {
 public:
  TileGrid(const Box& outputs, int tile)
      : tile_(tile),
        images_(Length(outputs.ranges[0])),
        first_row_(outputs.ranges[1].begin / tile),
        rows_(CeilDiv(outputs.ranges[1].end, tile) - first_row_),
        columns_(CeilDiv(outputs.ranges[2].end, tile)) {}

  int64_t size() const { return images_ * rows_ * columns_; }
  TilePlace operator[](int64_t index) const {
    const int64_t line = index / columns_;
    return {line / rows_, (first_row_ + line % rows_) * tile_, index % columns_ * tile_};
  }

 private:
  int64_t tile_;
  int64_t images_;
  int64_t first_row_;
  int64_t rows_;
  int64_t columns_;
};

class WinogradConv final : public ConvBase {
 public:
  WinogradConv(const KernelTable& table, ConvSpec conv_spec, const Filter& filter, int tile)
      : ConvBase(table, std::move(conv_spec)),
        tile_(tile),
        side_(tile + 2),
        points_(side_ * side_),
        kernel_(tile == 2 ? table.winograd.tile2 : table.winograd.tile4),
        filter_(table, filter, tile),
        max_tiles_(TilesPerBlock()),
        direct_(table, spec(), filter, kernels::Product::kBroadcast, /*max_vectors=*/1),
        border_pixel_(filter.inputs(), spec().border_value) {}

  int64_t PackedBytes() const override { return filter_.bytes() + direct_.packed().bytes; }

  std::string DescribeKernel() const override {
    return Concat("blocks of up to ", max_tiles_, " tiles, ", filter_.block_count(),
                  " blocks of channels");
  }

  void VisitInputRows(const PlanImpl& plan, Interval rows,
                      FunctionRef<Interval> visit) const override {
    const Interval tiled = {rows.begin / tile_ * tile_, RoundUp(rows.end, tile_)};
    VisitInputsRead(plan.axes[1], tiled, visit);
  }

  void Execute(const PlanImpl& plan, const Call& call) const override {
    const TileGrid grid(call.outputs, tile_);
    // Whole tiles of the microkernel are the unit, so that only the last block has a remainder.
    const int64_t group = std::min<int64_t>(filter_.tile_pixels(), max_tiles_);
    const bool weights_dominate =
        grid.size() <= 3 * max_tiles_ && filter_.bytes() > 4 * Caches().l2;
    const int64_t unit = grid.size() < 8 * max_tiles_ ? 1 : group;
    Work work = {Box::Whole({CeilDiv(grid.size(), unit)}, 1), filter_.block_count()};
    work.cycles = static_cast<double>(grid.size()) * static_cast<double>(filter_.bytes()) /
                  (2.0 * kFloatBytes * table().conv.lanes);
    work.max_pixels = max_tiles_ / unit;
    work.few_tasks = true;
    work.split_channels = weights_dominate && filter_.block_count() > 1;
    Schedule(work, call.team, [&](const Task& task, Scratch scratch) {
      const Interval units = task.pixels.ranges[0];
      const Interval tiles = {units.begin * unit, std::min(units.end * unit, grid.size())};
      Planes inputs(Length(tiles), spec().filter.inputs());
      Planes products(Length(tiles), WinogradFilter::kMaxBlockChannels);
      inputs.data = scratch.Take<float>(points_ * inputs.point_stride);
      products.data = scratch.Take<float>(points_ * products.point_stride);
      for (int64_t i = 0; i < Length(tiles); ++i) {
        TransformInput(plan, call.addressing, grid[tiles.begin + i], inputs, i);
      }
      for (int64_t block = task.units.begin; block < task.units.end; ++block) {
        Multiply(block, Length(tiles), inputs, products);
        for (int64_t i = 0; i < Length(tiles); ++i) {
          TransformOutput(plan, call, grid[tiles.begin + i], block, products, i, scratch);
        }
      }
    });
  }

 private:
  // As many as stay in L2; but every block reads all the weights, so never too few to repay that.
  int64_t TilesPerBlock() const {
    const int64_t tile_bytes =
        points_ * kFloatBytes *
        (RoundUp(spec().filter.inputs(), kernels::kMaxLanes) + WinogradFilter::kMaxBlockChannels);
    const int64_t group = filter_.tile_pixels();
    const int64_t cached = Caches().l2 / 2 / tile_bytes / group * group;
    const int64_t least = filter_.bytes() > 8 * Caches().l2 ? 60 : 36;
    return std::clamp<int64_t>(kMaxScratchBytes / tile_bytes, 1, std::max(cached, least));
  }

  void Complete(PlanImpl& plan) const override {
    plan.algorithm = tile_ == 2 ? "winograd2x2" : "winograd4x4";
    const int64_t tiles =
        std::min(max_tiles_, TileGrid(Box::Whole(plan.output_shape, 3), tile_).size());
    plan.slot_bytes = direct_.ScratchBytes();
    for (const int64_t channels : {spec().filter.inputs(), WinogradFilter::kMaxBlockChannels}) {
      plan.slot_bytes += Scratch::BytesFor<float>(points_ * Planes(tiles, channels).point_stride);
    }
  }

  // Constant padding, and whatever a tile overhangs, reads as border_pixel_.
  void TransformInput(const PlanImpl& plan, const Addressing& addressing, const TilePlace& place,
                      const Planes& inputs, int64_t index) const {
    const PaddedAxis rows = Padded(plan, 0);
    const PaddedAxis columns = Padded(plan, 1);
    std::array<int64_t, kMaxSide> column_of = {};
    for (int j = 0; j < side_; ++j)
      column_of[j] = columns.InputAt(place.column + j - plan.pads[1].lo);
    std::array<const char*, size_t{kMaxSide} * kMaxSide> pixels;
    for (int i = 0; i < side_; ++i) {
      const int64_t row = rows.InputAt(place.row + i - plan.pads[0].lo);
      const int64_t line = addressing.origin.input + place.image * addressing.strides[0].input +
                           row * addressing.strides[1].input;
      for (int j = 0; j < side_; ++j) {
        pixels[i * side_ + j] =
            row < 0 || column_of[j] < 0
                ? reinterpret_cast<const char*>(border_pixel_.data())
                : addressing.buffers.input + (line + column_of[j] * addressing.strides[2].input);
      }
    }
    const bool from_afar = plan.input_shape[1] * addressing.strides[1].input > 4 * Caches().l2;
    kernel_.transform_input({pixels.data(), from_afar ? tile_ * addressing.strides[2].input : 0,
                             spec().filter.inputs(), inputs.data + index * inputs.tile_stride,
                             inputs.point_stride});
  }

  // At each point, a 1x1 convolution whose pixels are the tiles.
  void Multiply(int64_t block, int64_t tiles, const Planes& inputs, const Planes& products) const {
    static constexpr std::array<float, WinogradFilter::kMaxBlockChannels> kNoBias = {};
    static constexpr kernels::Segment kAllChannels = {0, 0, 1};
    kernels::ConvArgs args = {};
    args.pixels = {{},
                   {tiles, 1, 1, 1},
                   {{inputs.tile_stride * kFloatBytes, products.tile_stride * kFloatBytes, 0, 0}}};
    args.segments = &kAllChannels;
    args.segment_count = 1;
    args.epilogue.bias = kNoBias.data();
    args.epilogue.min = -INFINITY;
    args.epilogue.max = INFINITY;
    for (int point = 0; point < points_; ++point) {
      const std::span<const kernels::Panel> panels = filter_.Panels(block, point);
      args.panels = panels.data();
      args.weights_lookahead = (panels.back().channel + panels.back().width) *
                               panels.back().tap_bytes;  // The next point's.
      args.panel_count = std::ssize(panels);
      args.buffers.input = reinterpret_cast<const char*>(inputs.data + point * inputs.point_stride);
      args.buffers.output = reinterpret_cast<char*>(products.data + point * products.point_stride);
      direct_.packed().kernel->run(args);
    }
  }

  void TransformOutput(const PlanImpl& plan, const Call& call, const TilePlace& place,
                       int64_t block, const Planes& products, int64_t index,
                       Scratch scratch) const {
    const Addressing& addressing = call.addressing;
    const Interval rows = IndicesWithin(place.row, 1, tile_, call.outputs.ranges[1]);
    const int64_t columns = std::min<int64_t>(tile_, call.outputs.ranges[2].end - place.column);
    std::array<Offsets, size_t{kMaxTile} * kMaxTile> pixels;
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      Offsets at = addressing.origin;
      Move(at, addressing.strides[0], 0, place.image);
      Move(at, addressing.strides[1], 0, place.row + i);
      Move(at, addressing.strides[2], 0, place.column);
      for (int64_t j = 0; j < columns; ++j, Move(at, addressing.strides[2], 0, 1)) {
        pixels[i * tile_ + j] = at;
      }
    }
    const Interval channels = filter_.Channels(block);
    uint64_t unstored = kernel_.transform_output(
        {products.data + index * products.tile_stride, products.point_stride, channels.begin,
         Length(channels), addressing.buffers, pixels.data(), static_cast<int>(rows.begin),
         static_cast<int>(rows.end), static_cast<int>(columns), addressing.strides[2].output,
         spec().output_stage.EpilogueWith(direct_.bias())});

    // The transforms smear a NaN or an infinity over the tile, so such a tile is done directly.
    for (; unstored != 0; unstored &= unstored - 1) {
      const int64_t panel = channels.begin / table().conv.lanes + std::countr_zero(unstored);
      const Box box = {3,
                       {{{place.image, place.image + 1},
                         {place.row + rows.begin, place.row + rows.end},
                         {place.column, place.column + columns}}}};
      direct_.Convolve(plan.axes, addressing, box, {panel, panel + 1}, spec().output_stage,
                       scratch);
    }
  }

  int tile_;
  int side_;
  int points_;
  const kernels::WinogradKernel& kernel_;
  WinogradFilter filter_;
  int64_t max_tiles_;
  DirectFilter direct_;  // With panels of one vector, the unit in which tiles are redone.
  std::vector<float> border_pixel_;
};

}  // namespace

bool CanUseWinograd(const ConvSpec& spec, const Filter& filter) {
  const auto is_plain = [](const AxisSpec& axis) { return axis.stride == 1 && axis.dilation == 1; };
  return !spec.transposed && !spec.quantized() && filter.groups == 1 &&
         filter.kernel == Dims{3, 3} && std::all_of(spec.axes.begin(), spec.axes.end(), is_plain) &&
         !filter.weights.empty() && filter.IsFinite();
}

MadeOperator MakeWinogradConv(const KernelTable& table, ConvSpec spec, const Filter& filter,
                              int tile) {
  return Made<WinogradConv>(table, std::move(spec), filter, tile);
}

}  // namespace padless::internal
