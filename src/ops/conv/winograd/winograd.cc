// Winograd's F(2,3) and F(4,3). A task takes a block of tiles through the input transform, the
// products and the output transform while it is in cache. Tiles are anchored at output 0, so a
// result does not depend on which rows a call asks for.
#include "src/ops/conv/winograd/winograd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "src/ops/conv/conv_operator.h"
#include "src/ops/conv/direct/direct_filter.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/winograd/winograd_filter.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxScratchBytes = 1900000;  // Leaves a thread's workspace under 2 MB.

// One side of the products, in scratch: [point][tile][channel], in floats.
struct Planes {
  Planes(int64_t tiles, int64_t channels, float* memory = nullptr)
      : tile_stride(RoundUp(channels, kernels::kMaxLanes)),
        point_stride(RoundUpToOddLines(tiles * tile_stride * kFloatBytes) / kFloatBytes),
        data(memory) {}

  int64_t tile_stride;
  int64_t point_stride;
  float* data;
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
        images_(outputs.ranges[0]),
        rows_(Covering(outputs.ranges[1], tile)),
        columns_(Covering(outputs.ranges[2], tile)) {}

  // The tiles of one axis that cover some outputs.
  static Interval Covering(Interval outputs, int tile) {
    return {outputs.begin / tile, CeilDiv(outputs.end, tile)};
  }

  int64_t size() const { return Length(images_) * Length(rows_) * Length(columns_); }
  TilePlace operator[](int64_t index) const {
    const int64_t line = index / Length(columns_);
    return {images_.begin + line / Length(rows_), (rows_.begin + line % Length(rows_)) * tile_,
            (columns_.begin + index % Length(columns_)) * tile_};
  }

 private:
  int64_t tile_;
  Interval images_;
  Interval rows_;
  Interval columns_;
};

// What the stages of one operator share.
struct WinogradParts {
  WinogradParts(const Machine& machine, const ConvSpec& spec, const Filter& weights, int tile_side)
      : tile(tile_side),
        points((tile + 2) * (tile + 2)),
        transforms(
            *std::ranges::find(machine.kernels->winograd, tile, &kernels::WinogradKernel::tile)),
        direct(GeneralDirectKernel(*machine.kernels, spec.types), spec, weights, machine,
               /*max_vectors=*/1),
        filter(machine.kernels->layout, direct.kernel(), weights, tile),
        max_tiles(TilesPerBlock(weights.inputs(), machine.caches)),
        border_pixel(weights.inputs(), spec.border_value) {}

  // As many as stay in L2; but every block reads all the weights, so never too few to repay that.
  int64_t TilesPerBlock(int64_t inputs, const CacheSizes& caches) const {
    const int64_t tile_bytes =
        points * kFloatBytes *
        (RoundUp(inputs, kernels::kMaxLanes) + WinogradFilter::kMaxBlockChannels);
    const int64_t group = filter.tile_pixels();
    const int64_t cached = caches.l2 / 2 / tile_bytes / group * group;
    const int64_t least = filter.bytes() > 8 * caches.l2 ? 60 : 36;
    return std::clamp<int64_t>(kMaxScratchBytes / tile_bytes, 1, std::max(cached, least));
  }

  int tile;
  int points;
  const kernels::WinogradKernel& transforms;
  DirectFilter direct;  // With panels of one vector, the unit in which tiles are redone.
  WinogradFilter filter;
  int64_t max_tiles;
  std::vector<float> border_pixel;
};

class WinogradStage final : public ConvStage {
 public:
  WinogradStage(const ConvOperator& op, const WinogradParts& parts, Geometry&& planned)
      : ConvStage(op, std::move(planned), parts.filter.blocks()),
        parts_(parts),
        tile_(parts.tile),
        inputs_(AddPlanes(spec().filter.inputs())),
        products_(AddPlanes(WinogradFilter::kMaxBlockChannels)),
        direct_arrays_(parts.direct.AddArrays(mutable_scratch_layout())) {}

  void VisitInputs(int axis, Interval outputs, FunctionRef<Interval> visit) const override {
    if (axis == 0) return visit(outputs);
    const Interval tiles = TileGrid::Covering(outputs, tile_);
    VisitInputsRead(geometry().axes[axis], {tiles.begin * tile_, tiles.end * tile_}, visit);
  }

  Cost CostOf(const Box& pixels) const override {
    const int64_t tiles = TileGrid(pixels, tile_).size();
    const int64_t weight_bytes = parts_.filter.bytes();
    const bool weights_dominate = tiles <= 3 * parts_.max_tiles && weight_bytes > 4 * caches().l2;
    return {.cycles = static_cast<double>(tiles) * static_cast<double>(weight_bytes) /
                      static_cast<double>(2 * parts_.direct.kernel().layout.VectorBytes()),
            .max_pixels = parts_.max_tiles / TilesPerItem(tiles),
            .list_length = CeilDiv(tiles, TilesPerItem(tiles)),
            .split_channels = weights_dominate && blocks().size() > 1,
            .few_tasks = true,
            .weight_bytes = static_cast<double>(weight_bytes),
            .row_multiple = tile_};
  }

  void VisitPixels(const Region& region, FunctionRef<const Box&> visit) const override {
    const TileGrid grid(region.pixels, tile_);
    const Interval items = ItemsOf(region, grid);
    const int64_t end = std::min(items.end * TilesPerItem(grid.size()), grid.size());
    for (int64_t tile = items.begin * TilesPerItem(grid.size()), count = 0; tile < end;
         tile += count) {
      const TilePlace place = grid[tile];
      const Interval rows = region.pixels.ranges[1];
      const Interval columns = region.pixels.ranges[2];
      count = std::min(end - tile, CeilDiv(columns.end - place.column, tile_));
      visit({3,
             {{{place.image, place.image + 1},
               Intersection({place.row, place.row + tile_}, rows),
               Intersection({place.column, place.column + count * tile_}, columns)}}});
    }
  }

 private:
  Interval ItemsOf(const Region& region, const TileGrid& grid) const {
    const int64_t all = CeilDiv(grid.size(), TilesPerItem(grid.size()));
    return {region.items.begin, std::min(region.items.end, all)};
  }

  ScratchArray<float> AddPlanes(int64_t channels) {
    const int64_t tiles =
        std::min(parts_.max_tiles, TileGrid(geometry().OutputPixels(), tile_).size());
    return mutable_scratch_layout().Add<float>(parts_.points *
                                               Planes(tiles, channels).point_stride);
  }

  // Many tiles go in multiples of the direct tile, so that only the last block has a remainder.
  int64_t TilesPerItem(int64_t tiles) const {
    if (tiles < 8 * parts_.max_tiles) return 1;
    return std::min<int64_t>(parts_.filter.tile_pixels(), parts_.max_tiles);
  }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    const Addressing addressing(operands.input, operands.output, operands.residual);
    const TileGrid grid(region.pixels, tile_);
    const int64_t unit = TilesPerItem(grid.size());
    const Interval items = ItemsOf(region, grid);
    const int64_t count = CeilDiv(Length(items), parts_.max_tiles / unit);
    for (int64_t i = 0; i < count; ++i) {
      const Interval some = EvenPart(items, count, i);
      ComputeTiles(region, addressing, grid,
                   {some.begin * unit, std::min(some.end * unit, grid.size())}, scratch);
    }
  }

  void ComputeTiles(const Region& region, const Addressing& addressing, const TileGrid& grid,
                    Interval tiles, Scratch scratch) const {
    const Planes inputs(Length(tiles), spec().filter.inputs(), scratch[inputs_].data());
    const Planes products(Length(tiles), WinogradFilter::kMaxBlockChannels,
                          scratch[products_].data());
    PADLESS_CHECK(parts_.points * inputs.point_stride <= inputs_.count);
    PADLESS_CHECK(parts_.points * products.point_stride <= products_.count);
    for (int64_t i = 0; i < Length(tiles); ++i) {
      TransformInput(addressing, grid[tiles.begin + i], inputs, i);
    }
    const Interval all = blocks().BlocksOf(region.channels);
    for (int64_t block = all.begin; block < all.end; ++block) {
      Multiply(block, Length(tiles), inputs, products);
      const Region outputs = {region.pixels, blocks().ChannelsOf({block, block + 1})};
      for (int64_t i = 0; i < Length(tiles); ++i) {
        TransformOutput(addressing, outputs, grid[tiles.begin + i], products, i, scratch);
      }
    }
  }

  // Constant padding, and whatever a tile overhangs, reads as the border pixel.
  void TransformInput(const Addressing& addressing, const TilePlace& place, const Planes& inputs,
                      int64_t index) const {
    const int side = tile_ + 2;
    const std::vector<Pads>& pads = geometry().pads;
    const PaddedAxis rows = Padded(0);
    const PaddedAxis columns = Padded(1);
    std::array<int64_t, kMaxSide> column_of = {};
    for (int j = 0; j < side; ++j) column_of[j] = columns.InputAt(place.column + j - pads[1].lo);
    std::array<const char*, size_t{kMaxSide} * kMaxSide> pixels;
    for (int i = 0; i < side; ++i) {
      const int64_t row = rows.InputAt(place.row + i - pads[0].lo);
      const int64_t line = addressing.origin.input + place.image * addressing.strides[0].input +
                           row * addressing.strides[1].input;
      for (int j = 0; j < side; ++j) {
        pixels[i * side + j] =
            row < 0 || column_of[j] < 0
                ? reinterpret_cast<const char*>(parts_.border_pixel.data())
                : addressing.buffers.input + (line + column_of[j] * addressing.strides[2].input);
      }
    }
    const bool from_afar =
        geometry().input_shape[1] * addressing.strides[1].input > 4 * caches().l2;
    parts_.transforms.transform_input(
        {pixels.data(), from_afar ? tile_ * addressing.strides[2].input : 0, spec().filter.inputs(),
         inputs.data + index * inputs.tile_stride, inputs.point_stride});
  }

  // At each point, a 1x1 convolution whose pixels are the tiles.
  void Multiply(int64_t block, int64_t tiles, const Planes& inputs, const Planes& products) const {
    static constexpr std::array<float, WinogradFilter::kMaxBlockChannels> kNoBias = {};
    const kernels::Segment all_channels = {0, spec().filter.inputs() * kFloatBytes, 0, nullptr};
    kernels::DirectArgs args = {};
    args.pixels = {{},
                   {tiles, 1, 1, 1},
                   {{inputs.tile_stride * kFloatBytes, products.tile_stride * kFloatBytes, 0, 0}}};
    args.segments = &all_channels;
    args.segment_count = 1;
    args.epilogue.bias = kNoBias.data();
    for (int point = 0; point < parts_.points; ++point) {
      const std::span<const kernels::Panel> panels = parts_.filter.Panels(block, point);
      args.panels = panels.data();
      args.weights_lookahead = (panels.back().channel + panels.back().width) *
                               panels.back().tap_bytes;  // The next point's.
      args.panel_count = std::ssize(panels);
      args.buffers.input = reinterpret_cast<const char*>(inputs.data + point * inputs.point_stride);
      args.buffers.output = reinterpret_cast<char*>(products.data + point * products.point_stride);
      parts_.direct.kernel().run(args);
    }
  }

  // Stores the part of one tile that lies in `outputs`, which has one block of channels.
  void TransformOutput(const Addressing& addressing, const Region& outputs, const TilePlace& place,
                       const Planes& products, int64_t index, Scratch scratch) const {
    const Interval rows = IndicesWithin(place.row, 1, tile_, outputs.pixels.ranges[1]);
    const Interval columns = IndicesWithin(place.column, 1, tile_, outputs.pixels.ranges[2]);
    std::array<Offsets, size_t{kMaxTile} * kMaxTile> pixels;
    for (int64_t i = 0; i < Length(rows); ++i) {
      Offsets at = addressing.origin;
      Move(at, addressing.strides[0], 0, place.image);
      Move(at, addressing.strides[1], 0, place.row + rows.begin + i);
      Move(at, addressing.strides[2], 0, place.column + columns.begin);
      for (int64_t j = 0; j < Length(columns); ++j, Move(at, addressing.strides[2], 0, 1)) {
        pixels[i * tile_ + j] = at;
      }
    }
    uint64_t unstored =
        parts_.transforms.transform_output({.points = products.data + index * products.tile_stride,
                                            .point_stride = products.point_stride,
                                            .channel = outputs.channels.begin,
                                            .channels = Length(outputs.channels),
                                            .buffers = addressing.buffers,
                                            .pixels = pixels.data(),
                                            .first_row = static_cast<int>(rows.begin),
                                            .rows = static_cast<int>(Length(rows)),
                                            .first_column = static_cast<int>(columns.begin),
                                            .columns = static_cast<int>(Length(columns)),
                                            .pixel_bytes = addressing.strides[2].output,
                                            .epilogue = {parts_.direct.bias(), curve(), {}}});

    // The transforms smear a NaN or an infinity over the tile, so such a tile is done directly.
    for (; unstored != 0; unstored &= unstored - 1) {
      const ChannelBlocks panels = parts_.direct.blocks();
      const int64_t panel = panels.BlocksOf(outputs.channels).begin + std::countr_zero(unstored);
      const Box box = {3,
                       {{{place.image, place.image + 1},
                         {place.row + rows.begin, place.row + rows.end},
                         {place.column + columns.begin, place.column + columns.end}}}};
      parts_.direct.Convolve(geometry().axes, {box, panels.ChannelsOf({panel, panel + 1})},
                             addressing, Epilogue(), direct_arrays_, scratch);
    }
  }

  const WinogradParts& parts_;
  int tile_;
  ScratchArray<float> inputs_;
  ScratchArray<float> products_;
  DirectFilter::Arrays direct_arrays_;
};

class WinogradConv final : public ConvOperator {
 public:
  WinogradConv(ConvProblem&& problem, int tile)
      : ConvOperator(problem.machine, std::move(problem.spec)),
        parts_(machine(), spec(), problem.filter, tile) {}

  int64_t PackedBytes() const override { return parts_.filter.bytes() + parts_.direct.bytes(); }

  std::string DescribeKernel() const override {
    return Concat("blocks of up to ", parts_.max_tiles, " tiles, ", parts_.filter.blocks().size(),
                  " blocks of channels");
  }

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    return Staged<WinogradStage>(*this, parts_, std::move(geometry));
  }

  WinogradParts parts_;
};

}  // namespace

MadeOperator MakeWinogradConv(ConvProblem&& problem, int tile) {
  return Made<WinogradConv>(std::move(problem), tile);
}

}  // namespace padless::internal
