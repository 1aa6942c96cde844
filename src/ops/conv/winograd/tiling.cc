#include "src/ops/conv/winograd/tiling.h"

#include <algorithm>

namespace padless::internal {

AxisTiling::AxisTiling(const AxisSpec& axis, bool is_transposed, Transform chosen)
    : transform(chosen),
      transposed(is_transposed),
      kernel(axis.kernel),
      phases(transposed ? axis.stride : 1),
      phase_taps(CeilDiv(kernel, phases)),
      stride(transposed ? 1 : axis.stride),
      dilation(kernel > 1 ? axis.dilation : 1),
      pieces(phase_taps / (stride * transform.taps) * stride +
             std::min(stride, phase_taps % (stride * transform.taps))) {}

std::optional<int64_t> AxisTiling::KernelTap(int64_t phase, int64_t piece, int64_t index) const {
  int64_t tap = FirstTap(piece) + index * stride;
  if (transposed) tap = phase + (phase_taps - 1 - tap) * phases;
  return Contains({0, kernel}, tap) ? std::optional(tap) : std::nullopt;
}

Interval AxisTiling::Covering(Interval outputs, int64_t lo) const {
  const int64_t first = (outputs.begin + FloorMod(lo, phases)) / phases;
  const int64_t last = (outputs.end - 1 + FloorMod(lo, phases)) / phases;
  // In the first cell some tiles may end too early, and in the last some may start too late.
  const int64_t cell = CellStrips();
  return {first / cell * dilation + std::max<int64_t>(first % cell - (cell - dilation), 0),
          last / cell * dilation + std::min(last % cell + 1, dilation)};
}

int64_t Tiling::points() const {
  int64_t product = 1;
  for (const AxisTiling& axis : axes) product *= axis.transform.points();
  return product;
}

int64_t Tiling::pieces() const {
  int64_t product = 1;
  for (const AxisTiling& axis : axes) product *= axis.pieces;
  return product;
}

int64_t Tiling::phases() const {
  int64_t product = 1;
  for (const AxisTiling& axis : axes) product *= axis.phases;
  return product;
}

int64_t Tiling::Scale() const {
  int64_t product = 1;
  for (const AxisTiling& axis : axes) product *= axis.transform.Scale();
  return product;
}

TiledAxis::TiledAxis(const AxisTiling& tiling, const AxisSpec& sized, const AxisGeometry& geometry)
    : AxisTiling(tiling),
      padded_(sized, transposed ? Pads{} : geometry.pads),
      upsample_(sized.upsample),
      plain_size_(upsample_ == 1 ? sized.input_size : 0),
      output_size_(geometry.output_size),
      lo_(geometry.pads.lo),
      origin_(transposed ? FloorDiv(lo_, phases) - (phase_taps - 1) * dilation : -lo_),
      cropped_(FloorMod(lo_, phases)) {}

void TiledAxis::VisitInputs(Interval tiles, FunctionRef<Interval> visit) const {
  const int64_t last = Coordinate(FirstStrip(tiles.end - 1), Reach() - 1, 0);
  for (int64_t at = Coordinate(FirstStrip(tiles.begin), 0, 0); at <= last; ++at) {
    const PaddedAxis::Stretch stretch = padded_.StretchAt(at);
    const int64_t further = std::min(stretch.remaining, last - at);
    at += further;
    if (stretch.sample < 0) continue;
    const int64_t other = stretch.sample + stretch.direction * further;
    visit({std::min(stretch.sample, other) / upsample_,
           std::max(stretch.sample, other) / upsample_ + 1});
  }
}

void TiledAxis::VisitOutputs(Interval tiles, Interval outputs, FunctionRef<Interval> visit) const {
  const auto visit_strips = [&](int64_t first, int64_t count) {
    const Interval part =
        Intersection({OutputAt(first, 0, 0), OutputAt(first + count, 0, 0)}, outputs);
    if (Length(part) > 0) visit(part);
  };
  for (int64_t tile = tiles.begin, count = 0; tile < tiles.end; tile += count) {
    count = std::min(tiles.end - tile, dilation - tile % dilation);
    if (count == dilation) {
      count = (tiles.end - tile) / dilation * dilation;
      visit_strips(FirstStrip(tile), count * transform.outputs);
      continue;
    }
    for (int i = 0; i < transform.outputs; ++i)
      visit_strips(FirstStrip(tile) + i * dilation, count);
  }
}

}  // namespace padless::internal
