#include "src/ops/conv/winograd/tile_block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace padless::internal {
namespace {

// Tiles go through the passes of a transform in groups that stay in L1.
constexpr int64_t kGroupBytes = 16 << 10;
constexpr int64_t kMaxGroupPoints = 2 * kMaxTilePoints;

int64_t TilesPerGroup(int64_t points, int64_t tile_bytes) {
  return std::clamp<int64_t>(kGroupBytes / (points * tile_bytes), 1, kMaxGroupPoints / points);
}

int64_t PlaneBytes(int64_t tiles, int64_t tile_bytes) {
  return RoundUpToOddLines(tiles * tile_bytes);
}

// Modulo 2^32. Each of Newton's steps doubles the bits that are right.
int32_t InverseOfOdd(uint32_t x) {
  uint32_t inverse = 1;
  while (x * inverse != 1) inverse *= 2 - x * inverse;
  return static_cast<int32_t>(inverse);
}

}  // namespace

TileLayout::TileLayout(const Tiling& tiling, const WinogradFilter& transformed,
                       const ConvSpec& spec, std::span<const char> border,
                       std::vector<TiledAxis> tiled_axes)
    : filter(transformed),
      border_pixel(border.data()),
      points(tiling.points()),
      pieces(tiling.pieces()),
      slab_channels(tiling.slab_channels),
      element_bytes(tiling.ElementBytes()),
      flip(FlipBetween(spec.types.input, DataType::kUint8)),
      zero_point(spec.input_zero_point + flip),
      shift(std::countr_zero(static_cast<uint64_t>(tiling.Scale()))),
      inverse(InverseOfOdd(static_cast<uint32_t>(tiling.Scale() >> shift))),
      axes(std::move(tiled_axes)) {
  int64_t outer_points = 1;
  int64_t outer_outputs = 1;
  for (const TiledAxis& axis : axes) {
    const Transform transform = axis.transform;
    if (transform.IsIdentity()) continue;
    passes.push_back({std::ranges::find(filter.kernels().transforms, transform.points(),
                                        &kernels::WinogradKernel::points),
                      transform.outputs, outer_points, outer_outputs,
                      points / outer_points / transform.points()});
    outer_points *= transform.points();
    outer_outputs *= transform.outputs;
  }
}

void TileLayout::AddArrays(int64_t max_tiles, int64_t slabs, ScratchLayout& layout) {
  held_slabs = slabs;
  const int64_t sum_bytes = WinogradFilter::kMaxBlockChannels * kFloatBytes;
  arrays = {layout.Add<char>(held_slabs * points *
                             PlaneBytes(max_tiles * pieces, slab_channels * element_bytes)),
            layout.Add<char>(points * PlaneBytes(max_tiles, sum_bytes)),
            layout.Add<const char*>(max_tiles * pieces), layout.Add<char>(filter.ScratchBytes())};
}

TileBlock::TileBlock(const TileLayout& layout, const RoutedTiles& tiles,
                     const Addressing& addressing, bool prefetches, Scratch scratch)
    : layout_(layout),
      tiles_(tiles),
      addressing_(addressing),
      prefetches_(prefetches),
      scratch_(scratch),
      inputs_{
          scratch[layout.arrays.inputs].data(), layout.slab_channels * layout.element_bytes,
          PlaneBytes(tiles.size() * layout.pieces, layout.slab_channels * layout.element_bytes)} {
  PADLESS_CHECK(tiles.size() * layout.pieces <= layout.arrays.rows.count);
}

Planes TileBlock::SumsOf(int64_t block) const {
  const int64_t tile_bytes = layout_.filter.SumBytes(block);
  return {scratch_[layout_.arrays.sums].data(), tile_bytes, PlaneBytes(tiles_.size(), tile_bytes)};
}

void TileBlock::Multiply(int64_t block, int64_t phase, Interval inputs, Lookahead& lookahead) {
  const std::span<const char*> rows =
      scratch_[layout_.arrays.rows].first(tiles_.size() * layout_.pieces);
  for (int64_t first = inputs.begin; first < inputs.end; first += layout_.slab_channels) {
    if (!Contains(held_channels_, first)) {
      TransformInputs(
          {first, std::min(first + layout_.held_slabs * layout_.slab_channels, inputs.end)});
    }
    const int64_t slab = (first - held_channels_.begin) / layout_.slab_channels;
    layout_.filter.Multiply(
        block, phase, first - inputs.begin,
        {rows, slab * layout_.points * inputs_.plane_bytes, inputs_.plane_bytes}, SumsOf(block),
        lookahead, scratch_[layout_.arrays.weights].data());
  }
}

void TileBlock::TransformInputs(Interval channels) {
  held_channels_ = channels;
  const int64_t count = tiles_.size();
  const TiledAxis& last = layout_.axes.back();
  const int64_t outer_pieces = layout_.pieces / last.pieces;
  char* free = inputs_.data;
  tiles_.ForEachRun([&](const Box& run, int64_t before) {
    const Interval along = run.ranges[last_axis()];
    const char** rows = &scratch_[layout_.arrays.rows][before];
    for (int64_t outer = 0; outer < outer_pieces; ++outer) {
      std::array<int64_t, kMaxTilePoints> lines;
      const int64_t* const end =
          ListInputLines(run, outer, outer_pieces, 0, addressing_.origin.input, lines.data());
      for (int64_t piece = 0; piece < last.pieces; ++piece, rows += count) {
        int64_t shared = 0;
        if (last.PiecesShareInputs() && piece >= last.stride && Length(along) > last.dilation) {
          shared = Length(along) - last.dilation;
          std::copy_n(rows - last.stride * count + last.dilation, shared, rows);
        }
        TransformPiece({lines.cbegin(), end}, last.FirstTap(piece),
                       {along.begin + shared, along.end}, free);
        for (int64_t i = shared; i < Length(along); ++i, free += inputs_.tile_bytes) rows[i] = free;
      }
    }
  });
}

int64_t* TileBlock::ListInputLines(const Box& run, int64_t piece, int64_t pieces, int axis,
                                   int64_t offset, int64_t* lines) const {
  if (axis == last_axis()) {
    *lines = offset;
    return lines + 1;
  }
  const TiledAxis& tiled = layout_.axes[axis];
  const int64_t inner_pieces = pieces / tiled.pieces;
  std::array<int64_t, kernels::kMostPoints> inputs;
  tiled.ListInputs(tiled.FirstStrip(run.ranges[axis].begin), tiled.FirstTap(piece / inner_pieces),
                   addressing_.strides[axis].input, inputs);
  for (const int64_t input : std::span(inputs).first(tiled.transform.points())) {
    const bool is_data = input != kNoInput && offset != kNoInput;
    lines = ListInputLines(run, piece % inner_pieces, inner_pieces, axis + 1,
                           is_data ? offset + input : kNoInput, lines);
  }
  return lines;
}

void TileBlock::TransformPiece(std::span<const int64_t> lines, int64_t first_tap, Interval tiles,
                               char* to) const {
  const TiledAxis& last = layout_.axes.back();
  const int64_t stride = addressing_.strides[last_axis()].input;
  const char* const data = addressing_.buffers.input;
  const char* const border = layout_.border_pixel;
  const int64_t group = TilesPerGroup(layout_.points, inputs_.tile_bytes);
  for (int64_t first = tiles.begin; first < tiles.end; first += group) {
    const int64_t count = std::min(group, tiles.end - first);
    std::array<const char*, kMaxGroupPoints> pixels;
    const char** pixel = pixels.data();
    last.ForEachTile({first, first + count}, [&](int64_t strip) {
      std::array<int64_t, kernels::kMostPoints> list;
      const std::span<int64_t> columns = std::span(list).first(last.transform.points());
      last.ListInputs(strip, first_tap, stride, columns);
      for (const int64_t line : lines) {
        for (const int64_t column : columns) {
          *pixel++ = line == kNoInput || column == kNoInput ? border : data + (line + column);
        }
      }
    });
    TransformPixels(pixels.data(), count, to);
    to += count * inputs_.tile_bytes;
  }
}

// The first pass reads the pixels, and the others work in place.
void TileBlock::TransformPixels(const char* const* pixels, int64_t tiles, char* to) const {
  for (int64_t channel = held_channels_.begin; channel < held_channels_.end;
       channel += layout_.slab_channels, to += layout_.points * inputs_.plane_bytes) {
    const int64_t channels = std::min(layout_.slab_channels, held_channels_.end - channel);
    const int64_t bytes = (tiles - 1) * inputs_.tile_bytes + channels * layout_.element_bytes;
    for (const TileLayout::Pass& pass : layout_.passes) {
      if (&pass != &layout_.passes.front()) {
        pass.kernel->transform_inputs(
            {to, inputs_.plane_bytes, pass.outer_points, pass.lines, bytes});
        continue;
      }
      pass.kernel->gather({.pixels = pixels,
                           .tiles = tiles,
                           .lines = pass.lines,
                           .channel = channel,
                           .channels = channels,
                           .planes = to,
                           .plane_bytes = inputs_.plane_bytes,
                           .tile_bytes = inputs_.tile_bytes,
                           .flip = layout_.flip,
                           .zero_point = layout_.zero_point});
    }
  }
}

void TileBlock::StoreOutputs(int64_t block, int64_t phase, const Box& pixels,
                             const kernels::Epilogue& epilogue) const {
  Outputs outputs = {
      SumsOf(block), layout_.filter.blocks().ChannelsOf({block, block + 1}), {}, pixels, epilogue};
  const int64_t tile_bytes = outputs.sums.tile_bytes;
  for (int axis = last_axis(); phase > 0; phase /= layout_.axes[axis--].phases) {
    outputs.phases[axis] = phase % layout_.axes[axis].phases;
  }

  const int64_t group = TilesPerGroup(layout_.points, tile_bytes);
  tiles_.ForEachRun([&](const Box& run, int64_t before) {
    std::array<Offsets, kMaxTilePoints> list;
    Offsets origin = addressing_.origin;
    origin.input = 0;
    const std::span<const Offsets> lines = {list.data(),
                                            ListOutputLines(run, outputs, 0, origin, list.data())};
    const Interval along = run.ranges[last_axis()];
    Planes sums = outputs.sums;
    for (int64_t first = along.begin; first < along.end; first += group) {
      const Interval tiles = {first, std::min(first + group, along.end)};
      sums.data = outputs.sums.data + (before + first - along.begin) * tile_bytes;
      TransformSums(sums, Length(tiles));
      Store(lines, tiles, sums.data, outputs);
    }
  });
}

// The results take the first planes, in row-major order.
void TileBlock::TransformSums(const Planes& sums, int64_t tiles) const {
  for (const TileLayout::Pass& pass : layout_.passes) {
    pass.kernel->transform_outputs(
        {sums.data, sums.plane_bytes, pass.outer_outputs, pass.lines, tiles * sums.tile_bytes},
        pass.outputs);
  }
}

// The inputs of the offsets count planes of results, as far as the axes so far go.
Offsets* TileBlock::ListOutputLines(const Box& run, const Outputs& outputs, int axis, Offsets at,
                                    Offsets* lines) const {
  const TiledAxis& tiled = layout_.axes[axis];
  at.input *= tiled.transform.outputs;
  if (axis == last_axis()) {
    *lines = at;
    return lines + 1;
  }
  const int64_t strip = tiled.FirstStrip(run.ranges[axis].begin);
  for (int i = 0; i < tiled.transform.outputs; ++i, at.input += outputs.sums.plane_bytes) {
    const int64_t output = tiled.OutputAt(strip, outputs.phases[axis], i);
    if (!Contains(outputs.pixels.ranges[axis], output)) continue;
    Offsets inner = at;
    Move(inner, addressing_.strides[axis], 0, output);
    lines = ListOutputLines(run, outputs, axis + 1, inner, lines);
  }
  return lines;
}

void TileBlock::Store(std::span<const Offsets> lines, Interval tiles, const char* results,
                      const Outputs& outputs) const {
  const TiledAxis& last = layout_.axes.back();
  const Offsets& stride = addressing_.strides[last_axis()];
  std::array<Offsets, kMaxGroupPoints> columns;
  int64_t count = 0;
  int64_t tile_offset = 0;
  last.ForEachTile(tiles, [&](int64_t strip) {
    for (int i = 0; i < last.transform.outputs; ++i) {
      const int64_t output = last.OutputAt(strip, outputs.phases[last_axis()], i);
      if (!Contains(outputs.pixels.ranges[last_axis()], output)) continue;
      columns[count++] = {tile_offset + i * outputs.sums.plane_bytes, output * stride.output,
                          output * stride.residual, 0};
    }
    tile_offset += outputs.sums.tile_bytes;
  });
  const int64_t next_tile = last.phases * (last.dilation == 1 ? last.transform.outputs : 1);
  layout_.filter.kernels().store(
      {.buffers = {results, addressing_.buffers.output, addressing_.buffers.residual},
       .rows = lines.data(),
       .row_count = std::ssize(lines),
       .columns = columns.data(),
       .column_count = count,
       .channel = outputs.channels.begin,
       .channels = Length(outputs.channels),
       .lookahead = prefetches_ ? Length(tiles) * next_tile * stride.output : 0,
       .epilogue = outputs.epilogue,
       .inverse = layout_.inverse,
       .shift = layout_.shift});
}

}  // namespace padless::internal
