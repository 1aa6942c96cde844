#include "src/ops/conv/winograd/direct_tiles.h"

#include <array>

namespace padless::internal {
namespace {

// Collects the pixels that runs of tiles have in one pane.
class PanePixelList {
 public:
  PanePixelList(const Pane& pane, std::span<const TiledAxis> axes, const Addressing& addressing,
                PixelsVisitor visit)
      : pane_(pane),
        axes_(axes),
        addressing_(addressing),
        visit_(visit),
        first_(PaneLoops(pane, addressing).first),
        has_taps_(pane.HasTaps()) {}

  void Add(const Box& run) { AddFrom(0, run, {&first_, 1}); }

  void Flush() {
    if (count_ > 0) visit_(std::span(pixels_).first(std::exchange(count_, 0)));
  }

 private:
  // `lines` holds the run's pixels as far as the axes before `axis` go.
  void AddFrom(int axis, const Box& run, std::span<const Offsets> lines) {
    const bool is_last = axis + 1 == pane_.rank;
    const AxisRun& outputs = *pane_.runs[axis];
    const Interval js = pane_.js[axis];
    const Interval hull = {outputs.first_output + js.begin * outputs.output_step,
                           outputs.first_output + (js.end - 1) * outputs.output_step + 1};
    std::array<Offsets, kMaxTilePoints> inner_lines;
    size_t inner_count = 0;
    axes_[axis].VisitOutputs(run.ranges[axis], hull, [&](Interval part) {
      const Interval own = RunIndices(outputs, part);
      for (int64_t j = own.begin - js.begin; j < own.end - js.begin; ++j) {
        for (Offsets at : lines) {
          Move(at, addressing_.strides[axis], has_taps_ ? j * outputs.input_step : 0,
               j * outputs.output_step);
          (is_last ? pixels_[count_++] : inner_lines[inner_count++]) = at;
          if (count_ == pixels_.size()) Flush();
        }
      }
    });
    if (inner_count > 0) AddFrom(axis + 1, run, std::span(inner_lines).first(inner_count));
  }

  const Pane& pane_;
  std::span<const TiledAxis> axes_;
  const Addressing& addressing_;
  PixelsVisitor visit_;
  Offsets first_;
  bool has_taps_;
  std::array<Offsets, 120> pixels_;  // Register tiles of nearly every height divide this evenly.
  size_t count_ = 0;
};

}  // namespace

Box HullOfOutputs(const RoutedTiles& tiles, std::span<const TiledAxis> axes, const Box& region) {
  Box hull = {region.rank};
  tiles.ForEachRun([&](const Box& run, int64_t /*before*/) {
    for (int axis = 0; axis < run.rank; ++axis) {
      axes[axis].VisitOutputs(run.ranges[axis], region.ranges[axis], [&](Interval outputs) {
        hull.ranges[axis] = Hull(hull.ranges[axis], outputs);
      });
    }
  });
  return hull;
}

void PickOutputs(const RoutedTiles& tiles, std::span<const TiledAxis> axes, const Pane& pane,
                 const Addressing& addressing, PixelsVisitor visit) {
  PanePixelList list(pane, axes, addressing, visit);
  tiles.ForEachRun([&](const Box& run, int64_t /*before*/) { list.Add(run); });
  list.Flush();
}

}  // namespace padless::internal
