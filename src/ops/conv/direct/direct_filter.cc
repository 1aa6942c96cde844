#include "src/ops/conv/direct/direct_filter.h"

#include <algorithm>
#include <limits>

#include "src/base/errors.h"

namespace padless::internal {
namespace {

// A panel is read once per tile, so it should stay in L2.
int VectorsInCache(const kernels::PanelLayout& layout, const FilterShape& shape,
                   const CacheSizes& caches) {
  const int64_t vectors = caches.l2 * 5 / 8 / std::max<int64_t>(ColumnBytes(layout, shape), 1);
  return static_cast<int>(std::clamp<int64_t>(vectors, 2, kernels::kMaxVectors));
}

// Each tap would then be a segment, whose start takes longer than its steps.
bool HasShortTapsApart(const kernels::DirectKernel& kernel, const FilterShape& shape,
                       int64_t spacing) {
  constexpr int64_t kMaxSteps = 8;
  return kernel.Packed() == kernels::PackedType::kFloat32 && kernel.layout.JoinsTaps() &&
         (shape.groups > 1 || spacing > 1) && shape.kernel.back() > 1 &&
         Contains({1, kMaxSteps + 1}, shape.group_inputs);
}

}  // namespace

DirectFilter::DirectFilter(const kernels::DirectKernel& kernel, const ConvSpec& spec,
                           const Filter& filter, const Machine& machine,
                           std::optional<int> max_vectors, Strip strip)
    : layout_kernels_(machine.kernels->layout),
      kernel_(kernel),
      input_bytes_(ElementSize(spec.types.input)),
      output_bytes_(ElementSize(spec.types.output)),
      shape_(static_cast<const FilterShape&>(filter)),
      is_finite_(filter.finite),
      strip_(strip),
      caches_(machine.caches),
      tap_bytes_(filter.group_inputs * input_bytes_),
      steps_per_tap_(CeilDiv(filter.group_inputs, kernel.layout.StepInputs())),
      tap_spacing_(spec.axes.back().upsample > 1 ? 1 : spec.axes.back().dilation),
      lists_steps_(kernel.layout.SpansGroups() || HasShortTapsApart(kernel, filter, tap_spacing_)),
      taps_adjoin_(
          tap_bytes_ > 0 && !kernel.layout.SpansGroups() &&
          (kernel.layout.JoinsTaps() || filter.group_inputs % kernel.layout.StepInputs() == 0)),
      flip_(FlipBetween(spec.types.input, kernel.types.input)),
      panels_(ListPanels(kernel, filter, strip,
                         max_vectors.value_or(VectorsInCache(kernel.layout, filter, caches_)))),
      spread_(ListSpreadLanes(kernel, filter, strip, panels_)),
      packed_(PackWeights(machine.kernels->layout, kernel, filter, panels_)),
      bias_(spec, filter,
            spec.input_zero_point - LowestByte(spec.types.input) + LowestByte(kernel.types.input)),
      mixing_(spec, filter) {
  for (const kernels::Panel& panel : panels_) panel_starts_.push_back(panel.channel);
  if (strip.pixels > 1) panel_starts_ = {0};
  for (int64_t pixels = 1; pixels < strip.pixels; ++pixels) {
    short_panels_.push_back(ShortenPanels(kernel, filter, strip, panels_, pixels));
  }
  // Widening a panel costs about what one pixel does. A layer with panes would pay that for each.
  constexpr int64_t kLeastBytesToNarrow = 1 << 15;
  if (kernel.Packed() == kernels::PackedType::kInt16 && filter.taps() == 1 &&
      packed_.bytes >= kLeastBytesToNarrow)
    Narrow(packed_, panels_);
  if (Stager::IsNeeded(kernel, filter, flip_)) stager_.emplace(kernel, filter);
  if (stager_ && stager_->JoinsGroups()) taps_adjoin_ = false;
}

std::string DirectFilter::Describe() const {
  const int vectors = panels_.empty() ? 1 : panels_.front().vectors;
  return Concat(kernel_.name, " tiles of ", kernel_.tile_pixels[vectors], " pixels x ", vectors,
                " vectors, ", panels_.size(), " panels",
                strip_.pixels > 1 ? Concat(", on strips of ", strip_.pixels, " pixels") : "");
}

int64_t DirectFilter::WeightsToWiden() const {
  const int64_t panel_bytes = panels_.front().vectors * ColumnBytes(kernel_.layout, shape_);
  return std::min(std::max(panel_bytes, caches_.l2 / 4), packed_.bytes) / 2;
}

DirectFilter::Arrays DirectFilter::AddArrays(ScratchLayout& layout) const {
  return {layout.Add<kernels::TapRange>(shape_.taps()),
          layout.Add<kernels::Segment>(shape_.taps()),
          layout.Add<int64_t>(lists_steps_ ? shape_.taps() * steps_per_tap_ : 0),
          layout.Add<char>(stager_ ? stager_->ScratchBytes() : 0),
          layout.Add<uint32_t>(bias_.ScratchWords()),
          layout.Add<const char*>(mixing_.ScratchAddresses()),
          layout.Add<int16_t>(packed_.is_narrow ? WeightsToWiden() : 0)};
}

// The state of one call to Convolve.
class DirectFilter::Call {
 public:
  Call(const DirectFilter& filter, const Region& region, const Addressing& addressing,
       const kernels::Epilogue& epilogue, const Arrays& arrays, Scratch scratch)
      : filter_(filter),
        addressing_(addressing),
        arrays_(arrays),
        scratch_(scratch),
        outgrows_l2_(region.pixels.Volume() * Length(region.channels) * filter.output_bytes_ >
                     filter.caches_.l2) {
    args_.buffers = addressing.buffers;
    args_.epilogue = epilogue;
    args_.flip = filter.flip_;
    args_.spread = filter.spread_.data();
    if (!filter.packed_.offsets.empty()) args_.weight_offsets = filter.packed_.offsets.data();
    tap_distance_ = filter.taps_adjoin_ ? filter.tap_bytes_ : 0;
    if (filter.lists_steps_) {
      args_.step_offsets = scratch[arrays.step_offsets].data();
      const Checked bytes =
          Checked(filter.tap_spacing_) * addressing.strides[region.pixels.rank - 1].input;
      tap_distance_ = bytes.AtMost(std::numeric_limits<int32_t>::max())
                          ? std::max<int64_t>(bytes.value(), 0)
                          : 0;
    }
    args_.next_weights = &next_weights_;
    args_.task_pixels = std::numeric_limits<uint32_t>::max();
    if (filter.strip_.pixels > 1) {
      channels_ = {0, filter.shape_.outputs()};
      panels_ = filter.short_panels_.front();
      return;
    }
    channels_ = region.channels;
    const Interval panels = filter.blocks().BlocksOf(region.channels);
    panels_ = std::span(filter.panels_).subspan(panels.begin, Length(panels));
    // The next task most likely takes as many panels again.
    if (panels.end < std::ssize(filter.panels_) &&
        region.pixels.Volume() >= kLeastPixelsToFetchAhead) {
      next_weights_ = filter.panels_[panels.end].weights;
      args_.task_pixels =
          static_cast<uint32_t>(std::min<int64_t>(region.pixels.Volume(), args_.task_pixels));
    }
  }

  // Calls run_alone(pane) for each pane of the box, but for small ones that can share a tile. Of
  // those, pick(pane, add) must call add(pixel) for the pixels to compute.
  template <class RunAlone, class Pick>
  void RunPanes(std::span<const AxisPlan> axes, const Box& box, const RunAlone& run_alone,
                const Pick& pick) {
    const int axis = filter_.mixing_.AxisFor(axes);
    if (axis == 0) return ForEachPane(axes, box, run_alone);
    MixedTile tile(filter_.mixing_, axis, addressing_, scratch_[arrays_.addresses]);
    const auto run_mixed = [&] { RunMixed(tile); };
    const auto visit = [&](const Pane& pane) {
      if (!tile.StartPaneIfSmall(pane, run_mixed)) return run_alone(pane);
      pick(pane, [&](const Offsets& pixel) { tile.Add(pixel, run_mixed); });
    };
    // The panes that can share a tile must come one after the other.
    if (axis + 1 == box.rank) {
      ForEachPane(axes, box, visit);
    } else {
      ForEachPaneByColumns(axes, box, visit);
    }
    run_mixed();
  }

  void RunPane(const Pane& pane) {
    const std::span<const kernels::TapRange> ranges = ListTaps(pane);
    if (!LiesInStrips(pane)) {
      SetPixels(PaneLoops(pane, addressing_).AsBox(), nullptr, ranges);
      return RunPanels(panels_);
    }
    const int64_t pixels = filter_.strip_.pixels;
    const Interval js = pane.js[pane.rank - 1];
    const int64_t rest = Length(js) % pixels;
    if (Length(js) >= pixels) {
      SetPixels(Strips(pane, js.begin, Length(js) / pixels), nullptr, ranges);
      RunPanels(filter_.panels_);
    }
    if (rest > 0) {
      SetPixels(Strips(pane, js.end - rest, 1), nullptr, ranges);
      RunPanels(filter_.short_panels_[rest - 1]);
    }
  }

  void RunList(std::span<const Offsets> pixels, std::span<const kernels::TapRange> ranges) {
    SetPixels({{}, {std::ssize(pixels), 1, 1, 1}, {}}, pixels.data(), ranges);
    RunPanels(panels_);
  }

  std::span<const kernels::TapRange> ListTaps(const Pane& pane) const {
    TapList list(scratch_[arrays_.ranges], tap_distance_);
    const int last = pane.rank - 1;
    const std::vector<TapSpan>& spans = pane.runs[last]->taps;
    const int64_t stride = addressing_.strides[last].input;
    const Dims& kernel = filter_.shape_.kernel;
    ForEachTap(pane, last, kernel, addressing_, [&](int64_t row, const Offsets& at) {
      list.AddRow(spans, row * kernel.back(), at.input, stride);
    });
    return list.ranges();
  }

 private:
  static constexpr size_t kMostWidenedPanels = 32;

  void RunMixed(MixedTile& tile) {
    if (tile.pixels().empty()) return;
    // Some taps may read the border's line, whose pixels lie back to back.
    const bool joins = tap_distance_ <= filter_.shape_.inputs() * filter_.input_bytes_;
    TapList list(scratch_[arrays_.ranges], joins ? tap_distance_ : 0);
    tile.ListTaps(list);
    RunList(tile.pixels(), list.ranges());
    tile.Clear();
  }

  // Whether neighbours along the last axis lie as the panels of a strip expect. If not, each is a
  // strip of one pixel, and has the same bits.
  bool LiesInStrips(const Pane& pane) const {
    const auto [pixels, stride] = filter_.strip_;
    if (pixels == 1) return false;
    const AxisRun& run = *pane.runs[pane.rank - 1];
    const Offsets& step = addressing_.strides[pane.rank - 1];
    const int64_t output_bytes = filter_.shape_.outputs() / pixels * filter_.output_bytes_;
    return run.input_step == stride && run.output_step == 1 &&
           step.input == filter_.shape_.inputs() / pixels * filter_.input_bytes_ &&
           step.output == output_bytes &&
           (addressing_.buffers.residual == nullptr || step.residual == output_bytes);
  }

  // `count` strips in each of the pane's rows, from output `j` of its last run on.
  kernels::PixelBox Strips(Pane pane, int64_t j, int64_t count) const {
    pane.js[pane.rank - 1] = {j, j + 1};
    kernels::PixelBox box = PaneLoops(pane, addressing_).AsBox();
    if (count == 1) return box;
    std::shift_right(std::begin(box.counts), std::end(box.counts), 1);
    std::shift_right(std::begin(box.steps), std::end(box.steps), 1);
    const auto [pixels, stride] = filter_.strip_;
    box.counts[0] = count;
    box.steps[0] = {};
    Move(box.steps[0], addressing_.strides[pane.rank - 1], pixels * stride, pixels);
    return box;
  }

  void SetPixels(const kernels::PixelBox& pixels, const Offsets* mixed,
                 std::span<const kernels::TapRange> ranges) {
    constexpr int64_t kPixelsAhead = 12;
    args_.pixels = pixels;
    args_.mixed_pixels = mixed;
    args_.output_lookahead = outgrows_l2_ ? pixels.steps[0].output * kPixelsAhead : 0;
    args_.epilogue.bias = filter_.bias_.For(ranges, channels_, scratch_[arrays_.bias]);
    const std::span<kernels::Segment> segments = scratch_[arrays_.segments];
    if (filter_.stager_) {
      return filter_.stager_->Route(ranges, scratch_[arrays_.staged], segments, args_);
    }
    const int64_t tap_length = filter_.lists_steps_ ? filter_.steps_per_tap_ : filter_.tap_bytes_;
    args_.segments = segments.data();
    args_.segment_count = std::ssize(ranges);
    std::ranges::transform(ranges, segments.begin(), [&](const kernels::TapRange& range) {
      if (filter_.lists_steps_ && range.taps > listed_taps_) ListSteps(range.taps);
      return kernels::Segment{range.input, range.taps * tap_length,
                              range.first_tap * filter_.steps_per_tap_, range.addresses};
    });
  }

  void ListSteps(int64_t taps) {
    const int64_t steps = filter_.steps_per_tap_;
    const std::span<int64_t> offsets = scratch_[arrays_.step_offsets];
    for (; listed_taps_ < taps; ++listed_taps_) {
      for (int64_t i = 0; i < steps; ++i)
        offsets[listed_taps_ * steps + i] = listed_taps_ * tap_distance_ + i * filter_.input_bytes_;
    }
  }

  void RunPanels(std::span<const kernels::Panel> panels) {
    std::array<kernels::Panel, kMostWidenedPanels> widened;
    for (; !panels.empty(); panels = panels.subspan(args_.panel_count)) {
      const bool is_narrow = filter_.packed_.is_narrow;
      args_.panels = is_narrow ? widened.data() : panels.data();
      args_.panel_count = is_narrow ? Widen(panels, widened) : std::ssize(panels);
      filter_.kernel_.run(args_);
    }
  }

  // Of as many of the panels as scratch has room for. Returns their number.
  int64_t Widen(std::span<const kernels::Panel> panels, std::span<kernels::Panel> widened) const {
    std::span<int16_t> room = scratch_[arrays_.widened];
    const int64_t column = ColumnBytes(filter_.kernel_.layout, filter_.shape_) / 2;
    int64_t count = 0;
    for (const kernels::Panel& panel : panels.first(std::min(panels.size(), widened.size()))) {
      const int64_t weights = panel.vectors * column;
      if (weights > std::ssize(room)) break;
      filter_.layout_kernels_.widen(reinterpret_cast<const int8_t*>(panel.weights), room.data(),
                                    weights);
      widened[count] = panel;
      widened[count++].weights = reinterpret_cast<const char*>(room.data());
      room = room.subspan(weights);
    }
    PADLESS_CHECK(count > 0);
    return count;
  }

  const DirectFilter& filter_;
  const Addressing& addressing_;
  const Arrays& arrays_;
  Scratch scratch_;
  bool outgrows_l2_;
  int64_t tap_distance_;  // Taps that lie so many bytes apart share a segment, unless it is 0.
  int64_t listed_taps_ = 0;
  Interval channels_;                       // Of the packed filter.
  std::span<const kernels::Panel> panels_;  // Those of a single pixel.
  const char* next_weights_ = filter_.packed_.memory.get();
  kernels::DirectArgs args_ = {};
};

void DirectFilter::Convolve(std::span<const AxisPlan> axes, const Region& region,
                            const Addressing& addressing, const kernels::Epilogue& epilogue,
                            const Arrays& arrays, Scratch scratch) const {
  Call call(*this, region, addressing, epilogue, arrays, scratch);
  call.RunPanes(
      axes, region.pixels, [&](const Pane& pane) { call.RunPane(pane); },
      [&](const Pane& pane, const auto& add) {
        ForEachOuter(PaneLoops(pane, addressing), 0, add);
      });
}

void DirectFilter::ConvolvePicked(std::span<const AxisPlan> axes, const Region& region,
                                  PixelPicker pick, const Addressing& addressing,
                                  const kernels::Epilogue& epilogue, const Arrays& arrays,
                                  Scratch scratch) const {
  PADLESS_CHECK(strip_.pixels == 1);
  Call call(*this, region, addressing, epilogue, arrays, scratch);
  const auto run_alone = [&](const Pane& pane) {
    pick(pane, [&](std::span<const Offsets> pixels) { call.RunList(pixels, call.ListTaps(pane)); });
  };
  call.RunPanes(axes, region.pixels, run_alone, [&](const Pane& pane, const auto& add) {
    pick(pane, [&](std::span<const Offsets> pixels) { std::ranges::for_each(pixels, add); });
  });
}

}  // namespace padless::internal
