// Winograd's operator and stage: which tiles a region has, and how many of them go in a block.
#include "src/ops/conv/winograd/winograd.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "src/ops/conv/direct/direct.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/direct/tap_merging.h"
#include "src/ops/conv/winograd/direct_tiles.h"
#include "src/ops/conv/winograd/tile_screen.h"
#include "src/ops/conv/winograd/winograd_cost.h"

namespace padless::internal {
namespace {

DirectFilter PackForDirectTiles(const ConvProblem& problem, const TapMerging& merging) {
  const auto pack = [&](const Filter& filter) {
    return DirectFilter(GeneralDirectKernel(*problem.machine.kernels, problem.spec.types),
                        problem.spec, filter, problem.machine, kernels::kMaxVectors);
  };
  return merging.merges() ? pack(merging.Merged(problem.filter)) : pack(problem.filter);
}

// What the stages of one operator share.
struct WinogradParts {
  WinogradParts(const ConvProblem& problem, Tiling chosen)
      : tiling(std::move(chosen)),
        shape(static_cast<const FilterShape&>(problem.filter)),
        merging(problem),
        direct(PackForDirectTiles(problem, merging)),
        filter(*problem.machine.kernels, problem.filter, tiling, direct),
        tile_rows(direct.kernel().tile_pixels[direct.panels().front().vectors]),
        bias(problem.spec, problem.filter, /*zero_point=*/0),
        border_pixel(BorderValues(problem.spec, shape.inputs())) {}

  Tiling tiling;
  FilterShape shape;  // As packed: groups may have been merged.
  TapMerging merging;
  DirectFilter direct;  // For tiles that fail the screen, and inputs that are too small to gain.
  WinogradFilter filter;
  int64_t tile_rows;  // Of the register tile that multiplies.
  PaneBias bias;
  std::vector<char> border_pixel;
};

// As many as stay in L2, beside the weights if those can stay too. Otherwise every block reads them
// anew, and needs enough tiles to repay that.
int64_t TilesPerBlock(const WinogradParts& parts, int64_t slabs, const CacheSizes& caches) {
  const int64_t weight_bytes = parts.filter.bytes();
  const bool weights_stay = weight_bytes <= caches.l2 / 2;
  const int64_t room = caches.l2 / 2 - (weights_stay ? weight_bytes / 2 : 0);
  const int64_t cached = room / CachedTileBytes(parts.tiling, slabs);
  const int64_t repaying = weight_bytes > 4 * caches.l2 ? 60 : 36;
  return std::max(cached / parts.tile_rows * parts.tile_rows, weights_stay ? 18 : repaying);
}

class WinogradStage final : public ConvStage {
 public:
  WinogradStage(const ConvOperator& op, const WinogradParts& parts, Geometry&& planned)
      : ConvStage(op, std::move(planned), parts.filter.blocks()),
        parts_(parts),
        layout_(parts.tiling, parts.filter, spec(), parts.border_pixel, TileAxes()),
        direct_arrays_(parts.direct.AddArrays(mutable_scratch_layout())) {
    const Box all = geometry().OutputPixels();
    const int64_t tiles = all.Volume() > 0 ? Covering(all).Volume() : 0;
    const int64_t slabs = SlabsToHold(parts.tiling, parts.shape, static_cast<double>(tiles));
    max_tiles_ = std::clamp<int64_t>(std::min(tiles, MostTilesInScratch(parts.tiling, slabs)), 1,
                                     TilesPerBlock(parts, slabs, caches()));
    layout_.AddArrays(max_tiles_, slabs, mutable_scratch_layout());
    routes_ = mutable_scratch_layout().Add<Route>(max_tiles_);
    if (!parts.tiling.whole) {
      screen_.emplace(layout_, parts.tiling.contrast_limit, parts.shape.group_inputs, max_tiles_,
                      mutable_scratch_layout());
    }
  }

  void VisitInputs(int axis, Interval outputs, FunctionRef<Interval> visit) const override {
    if (Length(outputs) == 0) return;
    layout_.axes[axis].VisitInputs(layout_.axes[axis].Covering(outputs), visit);
  }

  Cost CostOf(const Box& pixels) const override {
    const int64_t tiles = Covering(pixels).Volume();
    const int64_t weight_bytes = parts_.filter.bytes();
    const TiledAxis& rows = layout_.axes[1];
    return {.cycles = static_cast<double>(tiles) * static_cast<double>(weight_bytes) /
                      static_cast<double>(2 * parts_.direct.kernel().layout.VectorBytes()),
            .max_pixels = max_tiles_ / TilesPerItem(tiles),
            .list_length = CeilDiv(tiles, TilesPerItem(tiles)),
            .weights_over_inputs =
                tuning::kWeightOverTransform[HostFamily()] *
                static_cast<double>(parts_.shape.group_outputs * parts_.tiling.phases()) /
                static_cast<double>(tiles),
            .few_tasks = true,
            .weight_bytes = static_cast<double>(weight_bytes),
            .row_multiple = (rows.transform.IsIdentity() ? 1 : rows.CellStrips()) * rows.phases,
            .row_shift = -rows.OutputAt(0, 0, 0)};
  }

  void VisitPixels(const Region& region, FunctionRef<const Box&> visit) const override {
    const Box tiles = Covering(region.pixels);
    ForEachRun(tiles, NumbersOf(ItemsOf(region, tiles), tiles),
               [&](const Box& run, int64_t /*before*/) { VisitRun(run, region.pixels, 0, visit); });
  }

 private:
  // One call of ComputeRegion.
  struct Task {
    const Box& tiles;
    const Box& pixels;
    const Addressing& addressing;
    bool prefetches;
    Scratch scratch;
  };

  std::vector<TiledAxis> TileAxes() const {
    const AxisSpec batch = {.input_size = geometry().input_shape[0]};
    std::vector<TiledAxis> axes = {
        {AxisTiling(batch, false, {}), batch, geometry().axes[0].geometry}};
    for (int i = 0; i < std::ssize(spec().axes); ++i) {
      axes.emplace_back(parts_.tiling.axes[i], SizedAxis(i), geometry().axes[i + 1].geometry);
    }
    return axes;
  }

  Box Covering(Box pixels) const {
    for (int axis = 0; axis < pixels.rank; ++axis) {
      pixels.ranges[axis] = layout_.axes[axis].Covering(pixels.ranges[axis]);
    }
    return pixels;
  }

  // From `axis` on, `run` holds tiles; before it, their pixels.
  void VisitRun(const Box& run, const Box& pixels, int axis, FunctionRef<const Box&> visit) const {
    if (axis == run.rank) return visit(run);
    layout_.axes[axis].VisitOutputs(run.ranges[axis], pixels.ranges[axis], [&](Interval outputs) {
      Box inner = run;
      inner.ranges[axis] = outputs;
      VisitRun(inner, pixels, axis + 1, visit);
    });
  }

  // Many tiles go in multiples of the register tile, so that only the last block has a remainder.
  int64_t TilesPerItem(int64_t tiles) const {
    return tiles < 8 * max_tiles_ ? 1 : std::min(parts_.tile_rows, max_tiles_);
  }

  Interval ItemsOf(const Region& region, const Box& tiles) const {
    return Intersection(region.items, {0, CeilDiv(tiles.Volume(), TilesPerItem(tiles.Volume()))});
  }

  Interval NumbersOf(Interval items, const Box& tiles) const {
    const int64_t unit = TilesPerItem(tiles.Volume());
    return {items.begin * unit, std::min(items.end * unit, tiles.Volume())};
  }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    const Addressing addressing(operands.input, operands.output, operands.residual);
    const Box tiles = Covering(region.pixels);
    const Interval items = ItemsOf(region, tiles);
    const int64_t count = CeilDiv(Length(items), max_tiles_ / TilesPerItem(tiles.Volume()));
    const int64_t pixel_bytes = spec().filter.inputs() * ElementSize(spec().types.input) +
                                spec().filter.outputs() * ElementSize(spec().types.output);
    const bool prefetches = region.pixels.Volume() * pixel_bytes > 2 * caches().l2;
    const Task task = {tiles, region.pixels, addressing, prefetches, scratch};
    const Interval all = blocks().BlocksOf(region.channels);
    for (int64_t i = 0; i < count; ++i) {
      const Interval numbers = NumbersOf(EvenPart(items, count, i), tiles);
      Lookahead lookahead;
      if (prefetches && FetchesInputsAhead(addressing)) {
        // The next tiles in the list are most likely this thread's too.
        const Interval next = {numbers.end,
                               std::min(numbers.end + Length(numbers), tiles.Volume())};
        ForEachRun(tiles, next, [&](const Box& run, int64_t /*before*/) {
          ListInputs(run, 0, addressing.origin.input, addressing, lookahead);
        });
      }
      for (int64_t first = all.begin, end = first; first < all.end; first = end) {
        while (end < all.end && InputsOfBlock(end) == InputsOfBlock(first)) ++end;
        ComputeTiles(task, numbers, {first, end}, lookahead);
      }
    }
  }

  // Weights that do not stay in L2 have the greater need. Inputs must lie close together.
  bool FetchesInputsAhead(const Addressing& addressing) const {
    const int64_t pixel_bytes = spec().filter.inputs() * ElementSize(spec().types.input);
    return parts_.filter.bytes() <= caches().l2 &&
           addressing.strides[layout_.axes.size() - 1].input * layout_.axes.back().stride <=
               4 * pixel_bytes;
  }

  // Adds what a run reads, from `axis` and `offset` on.
  void ListInputs(const Box& run, int axis, int64_t offset, const Addressing& addressing,
                  Lookahead& lookahead) const {
    const TiledAxis& tiled = layout_.axes[axis];
    const int64_t stride = addressing.strides[axis].input;
    if (axis + 1 == run.rank) {
      return tiled.VisitInputs(run.ranges[axis], [&](Interval inputs) {
        lookahead.AddInputs(
            reinterpret_cast<uintptr_t>(addressing.buffers.input) + offset + inputs.begin * stride,
            Length(inputs) * stride);
      });
    }
    // The tiles before it have read the first places already.
    const int64_t strip = tiled.FirstStrip(run.ranges[axis].begin);
    for (int64_t place = tiled.SharedPlaces(); place < tiled.Reach(); ++place) {
      const int64_t input = tiled.InputAt(strip, place, stride);
      if (input != kNoInput) ListInputs(run, axis + 1, offset + input, addressing, lookahead);
    }
  }

  Interval InputsOfBlock(int64_t block) const {
    return InputChannels(blocks().ChannelsOf({block, block + 1}));
  }

  // Computes `numbers` of the task's tiles, for blocks of channels that read the same inputs.
  void ComputeTiles(const Task& task, Interval numbers, Interval channel_blocks,
                    Lookahead& lookahead) const {
    const Interval inputs = InputsOfBlock(channel_blocks.begin);
    const std::span<Route> routes = task.scratch[routes_].first(Length(numbers));
    std::ranges::fill(routes, Route::kTransformed);
    if (screen_) {
      ForEachRun(task.tiles, numbers, [&](const Box& run, int64_t before) {
        screen_->Judge(run, inputs, task.addressing, task.scratch, routes.subspan(before));
      });
    }
    const RoutedTiles transformed(task.tiles, numbers, routes, Route::kTransformed);
    const RoutedTiles direct(task.tiles, numbers, routes, Route::kDirect);
    if (transformed.size() > 0) ComputeTransformed(task, transformed, channel_blocks, lookahead);
    if (direct.size() > 0) ComputeDirectly(task, direct, channel_blocks);
  }

  void ComputeTransformed(const Task& task, const RoutedTiles& tiles, Interval channel_blocks,
                          Lookahead& lookahead) const {
    kernels::Epilogue epilogue = Epilogue();
    epilogue.bias = parts_.bias.interior();
    TileBlock block(layout_, tiles, task.addressing, task.prefetches, task.scratch);
    for (int64_t index = channel_blocks.begin; index < channel_blocks.end; ++index) {
      for (int64_t phase = 0; phase < parts_.tiling.phases(); ++phase) {
        block.Multiply(index, phase, InputsOfBlock(index), lookahead);
        block.StoreOutputs(index, phase, task.pixels, epilogue);
      }
    }
  }

  // Takes as many channels at a time as keep their weights in L2 from one pane to the next.
  void ComputeDirectly(const Task& task, const RoutedTiles& tiles, Interval channel_blocks) const {
    const Box hull = HullOfOutputs(tiles, layout_.axes, task.pixels);
    const auto pick = [&](const Pane& pane, PixelsVisitor visit) {
      PickOutputs(tiles, layout_.axes, pane, task.addressing, visit);
    };
    const int64_t step =
        std::max<int64_t>(caches().l2 / 2 * blocks().size() / parts_.direct.bytes(), 1);
    for (int64_t first = channel_blocks.begin; first < channel_blocks.end; first += step) {
      const Interval channels =
          blocks().ChannelsOf({first, std::min(first + step, channel_blocks.end)});
      parts_.direct.ConvolvePicked(geometry().axes, {hull, channels}, pick, task.addressing,
                                   Epilogue(), direct_arrays_, task.scratch);
    }
  }

  const WinogradParts& parts_;
  TileLayout layout_;
  int64_t max_tiles_;
  DirectFilter::Arrays direct_arrays_;
  ScratchArray<Route> routes_;
  std::optional<TileScreen> screen_;  // Whole numbers are exact, and need none.
};

class WinogradConv final : public ConvOperator {
 public:
  WinogradConv(const ConvProblem& problem, Tiling tiling)
      : ConvOperator(problem.machine, problem.spec),
        parts_(problem, std::move(tiling)),
        size_was_guessed_(problem.allowed == ConvAlgorithm::kAuto && problem.size_hint.empty()),
        images_(static_cast<double>(problem.batch_hint)) {}

  int64_t PackedBytes() const override { return parts_.filter.KeptBytes() + parts_.direct.bytes(); }

  std::string DescribeKernel() const override {
    std::string text;
    for (const AxisTiling& axis : parts_.tiling.axes) {
      text += Concat(text.empty() ? "" : " x ", "F(", axis.transform.outputs, ",",
                     axis.transform.taps, ")");
    }
    return Concat(text, ", slabs of ", parts_.tiling.slab_channels, " inputs, ",
                  parts_.filter.blocks().size(), " blocks of channels");
  }

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    parts_.merging.ApplyTo(geometry);
    if (size_was_guessed_ && !Gains(geometry)) {
      return MakeDirectStage(*this, parts_.direct, parts_.merging.merges(), std::move(geometry));
    }
    return Staged<WinogradStage>(*this, parts_, std::move(geometry));
  }

  // It takes the hinted batch, so that an image has the same bits in any batch.
  bool Gains(const Geometry& geometry) const {
    Workload workload = {images_};
    for (size_t i = 1; i < geometry.axes.size(); ++i) {
      workload.AddAxis(geometry.axes[i], spec().axes[i - 1].kernel);
    }
    if (workload.taps == 0) return false;
    const kernels::DirectKernel& kernel = parts_.direct.kernel();
    return WinogradCycles(parts_.tiling, parts_.shape, kernel, workload) <
           CyclesToMultiplyByPanes(
               FamilyOf(kernel), workload.taps * MultipliesPerTap(kernel, parts_.shape),
               workload.share_of_kernel * static_cast<double>(parts_.direct.bytes()));
  }

  WinogradParts parts_;
  bool size_was_guessed_;
  double images_;
};

}  // namespace

MadeOperator MakeWinogradConv(const ConvProblem& problem, Tiling tiling) {
  return Made<WinogradConv>(problem, std::move(tiling));
}

}  // namespace padless::internal
