#include "src/ops/conv/direct/direct_filter.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/ops/conv/direct/panels.h"

namespace padless::internal {
namespace {

// A panel is read once per tile, so it should stay in L2.
int VectorsInCache(const kernels::PanelLayout& layout, const FilterShape& shape,
                   const CacheSizes& caches) {
  const int64_t vectors = caches.l2 * 5 / 8 / std::max<int64_t>(ColumnBytes(layout, shape), 1);
  return static_cast<int>(std::clamp<int64_t>(vectors, 2, kernels::kMaxVectors));
}

}  // namespace

DirectFilter::DirectFilter(const kernels::DirectKernel& kernel, const ConvSpec& spec,
                           const Filter& filter, const Machine& machine, int max_vectors)
    : kernel_(kernel),
      output_bytes_(ElementSize(spec.types.output)),
      shape_(static_cast<const FilterShape&>(filter)),
      caches_(machine.caches),
      tap_bytes_(filter.group_inputs * ElementSize(spec.types.input)),
      steps_per_tap_(CeilDiv(filter.group_inputs, kernel.layout.StepInputs())),
      taps_adjoin_(
          tap_bytes_ > 0 && !kernel.layout.SpansGroups() &&
          (kernel.layout.JoinsTaps() || filter.group_inputs % kernel.layout.StepInputs() == 0)),
      flip_(FlipBetween(spec.types.input, kernel.types.input)),
      panels_(ListPanels(kernel, filter,
                         std::min(max_vectors, VectorsInCache(kernel.layout, filter, caches_)))),
      spread_(ListSpreadLanes(kernel, filter, panels_)),
      packed_(PackWeights(machine.kernels->layout, kernel, filter, panels_)),
      bias_(spec, filter,
            spec.input_zero_point - LowestByte(spec.types.input) + LowestByte(kernel.types.input)) {
  for (const kernels::Panel& panel : panels_) panel_starts_.push_back(panel.channel);
  if (Stager::IsNeeded(kernel, filter, flip_)) stager_.emplace(kernel, filter);
}

std::string DirectFilter::Describe() const {
  const int vectors = panels_.empty() ? 1 : panels_.front().vectors;
  return Concat(kernel_.name, " tiles of ", kernel_.tile_pixels[vectors], " pixels x ", vectors,
                " vectors, ", panels_.size(), " panels");
}

DirectFilter::Arrays DirectFilter::AddArrays(ScratchLayout& layout) const {
  return {layout.Add<kernels::TapRange>(shape_.taps()), layout.Add<kernels::Segment>(shape_.taps()),
          layout.Add<char>(stager_ ? stager_->ScratchBytes() : 0),
          layout.Add<uint32_t>(bias_.ScratchWords())};
}

std::span<const kernels::TapRange> DirectFilter::ListTaps(const Pane& pane,
                                                          const Addressing& addressing,
                                                          std::span<kernels::TapRange> room) const {
  size_t count = 0;
  ForEachTap(pane, pane.rank, shape_.kernel, addressing, [&](int64_t tap, const Offsets& at) {
    if (count > 0 && taps_adjoin_) {
      kernels::TapRange& last = room[count - 1];
      if (tap == last.first_tap + last.taps && at.input == last.input + last.taps * tap_bytes_) {
        ++last.taps;
        return;
      }
    }
    room[count++] = {at.input, tap, 1};
  });
  return room.first(count);
}

void DirectFilter::Convolve(std::span<const AxisPlan> axes, const Region& region,
                            const Addressing& addressing, const kernels::Epilogue& epilogue,
                            const Arrays& arrays, Scratch scratch) const {
  constexpr int64_t kPixelsAhead = 12;
  const bool outgrows_l2 =
      region.pixels.Volume() * Length(region.channels) * output_bytes_ > caches_.l2;
  const Interval panels = blocks().BlocksOf(region.channels);
  const std::span<kernels::Segment> segments = scratch[arrays.segments];

  kernels::DirectArgs args;
  args.buffers = addressing.buffers;
  args.panels = &panels_[panels.begin];
  args.panel_count = Length(panels);
  args.epilogue = epilogue;
  // The next task most likely takes as many panels again.
  const bool is_last = panels.end == std::ssize(panels_);
  args.weights_lookahead = is_last ? 0 : panels_[panels.end].weights - args.panels->weights;
  args.flip = flip_;
  args.staging = {};
  args.spread = spread_.data();
  ForEachPane(axes, region.pixels, [&](const Pane& pane) {
    args.pixels = PanePixels(pane, addressing);
    args.output_lookahead = outgrows_l2 ? args.pixels.steps[0].output * kPixelsAhead : 0;
    const auto ranges = ListTaps(pane, addressing, scratch[arrays.ranges]);
    args.epilogue.bias = bias_.For(ranges, region.channels, scratch[arrays.bias]);
    if (stager_) {
      stager_->Route(ranges, scratch[arrays.staged], segments, args);
    } else {
      for (size_t i = 0; i < ranges.size(); ++i) {
        segments[i] = {ranges[i].input, ranges[i].taps * tap_bytes_,
                       ranges[i].first_tap * steps_per_tap_};
      }
      args.segments = segments.data();
      args.segment_count = std::ssize(ranges);
    }
    kernel_.run(args);
  });
}

}  // namespace padless::internal
