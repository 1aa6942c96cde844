#include "src/ops/conv/winograd/tile_screen.h"

#include <algorithm>
#include <array>
#include <limits>

namespace padless::internal {
namespace {

// A run is judged at most so many tiles at a time, which keeps the lines of powers short.
constexpr int64_t kTilesAtOnce = 32;

std::vector<float> SharesByPlace(const AxisTiling& axis) {
  const kernels::Coefficients of_piece = axis.transform.ErrorShares();
  std::vector<float> shares(axis.Reach());
  for (int64_t piece = 0; piece < axis.pieces; ++piece) {
    for (int k = 0; k < axis.transform.points(); ++k) {
      shares[axis.FirstTap(piece) + k * axis.stride] +=
          static_cast<float>(of_piece.of[k] / static_cast<double>(axis.pieces));
    }
  }
  return shares;
}

}  // namespace

TileScreen::TileScreen(const TileLayout& tiles, float limit, int64_t group_inputs,
                       int64_t max_tiles, ScratchLayout& layout)
    : tiles_(tiles),
      least_share_(1 / (limit * limit)),
      group_inputs_(group_inputs),
      tiles_at_once_(std::min(max_tiles, kTilesAtOnce)) {
  const TiledAxis& last = tiles.axes.back();
  line_length_ = RoundUp(std::min(last.dilation, tiles_at_once_) * last.SharedPlaces() +
                             tiles_at_once_ * (last.Reach() - last.SharedPlaces()),
                         kernels::kMaxLanes);
  for (const TiledAxis& axis : tiles.axes) {
    const int64_t places = &axis != &last && axis.Reach() > 1 ? axis.Reach() : 0;
    axes_.push_back({SharesByPlace(axis), layout.Add<kernels::PowerSummary>(places),
                     layout.Add<float>(places * 2 * line_length_)});
  }
  columns_ = layout.Add<int64_t>(line_length_);
  lines_ = layout.Add<float>(2 * line_length_);
}

// The judging of a few neighbours along the last axis.
//
// The places that they read on that axis are listed once, as columns. The other axes are summarized
// for all columns at once, by the kernels, and that leaves little to do for each tile.
class TileScreen::Call {
 public:
  Call(const TileScreen& screen, const Box& run, const Addressing& addressing, Scratch scratch)
      : screen_(screen),
        run_(run),
        addressing_(addressing),
        scratch_(scratch),
        last_axis_(run.rank - 1),
        last_(screen.tiles_.axes.back()) {
    ListColumns();
  }

  // Sends those tiles the direct way whose inputs of one group have too much contrast.
  void Judge(int64_t first_channel, std::span<Route> routes) {
    first_channel_ = first_channel;
    const kernels::PowerSummary summary =
        Summarize(0, addressing_.origin.input, scratch_[screen_.lines_].data());
    int64_t tile = 0;
    last_.ForEachTile(run_.ranges[last_axis_], [&](int64_t strip) {
      if (!Passes(strip, summary.mean + starts_[tile], summary.peak + starts_[tile])) {
        routes[tile] = Route::kDirect;
      }
      ++tile;
    });
  }

 private:
  // Tiles that are a dilation apart continue each other's columns.
  void ListColumns() {
    const std::span<int64_t> columns = scratch_[screen_.columns_];
    const Interval tiles = run_.ranges[last_axis_];
    const int64_t stride = addressing_.strides[last_axis_].input;
    const int64_t reach = last_.Reach();
    const int64_t shared = last_.SharedPlaces();
    for (int64_t first = 0; first < std::min(Length(tiles), last_.dilation); ++first) {
      int64_t strip = last_.FirstStrip(tiles.begin + first);
      for (int64_t tile = first; tile < Length(tiles); tile += last_.dilation) {
        const int64_t listed = tile == first ? 0 : shared;
        starts_[tile] = count_ - listed;
        for (int64_t place = listed; place < reach; ++place) {
          columns[count_++] = last_.InputAt(strip, place, stride);
        }
        strip += last_.CellStrips();
      }
    }
    std::fill_n(columns.begin() + count_, RoundUp(count_, kernels::kMaxLanes) - count_, kNoInput);
  }

  // Over the axes from `axis` up to the last, at this offset on the axes before. The result lies in
  // the two lines at `room`.
  kernels::PowerSummary Summarize(int axis, int64_t offset, float* room) const {
    const kernels::WinogradKernels& kernels = screen_.tiles_.filter.kernels();
    if (axis == last_axis_) {
      kernels.measure_powers({addressing_.buffers.input, offset, scratch_[screen_.columns_].data(),
                              count_, screen_.tiles_.border_pixel, first_channel_,
                              screen_.group_inputs_, room});
      return {room, room};
    }
    const TiledAxis& tiled = screen_.tiles_.axes[axis];
    const int64_t strip = tiled.FirstStrip(run_.ranges[axis].begin);
    const auto summarize_place = [&](int64_t place, float* inner_room) {
      const int64_t input = tiled.InputAt(strip, place, addressing_.strides[axis].input);
      const bool is_data = input != kNoInput && offset != kNoInput;
      return Summarize(axis + 1, is_data ? offset + input : kNoInput, inner_room);
    };
    const Axis& own = screen_.axes_[axis];
    if (own.shares.size() == 1) return summarize_place(0, room);

    const std::span<kernels::PowerSummary> places = scratch_[own.summaries];
    for (int64_t place = 0; place < std::ssize(places); ++place) {
      places[place] =
          summarize_place(place, &scratch_[own.lines][place * 2 * screen_.line_length_]);
    }
    std::array<Interval, kernels::kMostPoints> windows;
    for (int i = 0; i < tiled.transform.outputs; ++i) windows[i] = tiled.WindowOf(strip, i);
    float* const peak = room + screen_.line_length_;
    kernels.summarize_powers({places.data(), own.shares.data(), std::ssize(places), windows.data(),
                              tiled.transform.outputs, count_, room, peak});
    return {room, peak};
  }

  bool Passes(int64_t strip, const float* mean, const float* peak) const {
    const std::vector<float>& shares = screen_.axes_.back().shares;
    float power = 0;
    for (size_t place = 0; place < shares.size(); ++place) power += shares[place] * mean[place];
    float needed = power * screen_.least_share_;
    if (!(needed < std::numeric_limits<float>::infinity())) return false;
    // The least power stands for any smaller one, so it proves nothing.
    if (power > 0) needed = std::max(needed, 2 * kernels::kLeastPower);

    int64_t loud = -1;  // The latest place that has enough. It often serves the next windows too.
    for (int i = 0; i < last_.transform.outputs; ++i) {
      const Interval window = last_.WindowOf(strip, i);
      if (Length(window) == 0 || loud >= window.begin) continue;
      loud = window.end - 1;
      while (loud >= window.begin && peak[loud] < needed) --loud;
      if (loud < window.begin) return false;
    }
    return true;
  }

  const TileScreen& screen_;
  const Box& run_;
  const Addressing& addressing_;
  Scratch scratch_;
  int last_axis_;
  const TiledAxis& last_;
  int64_t count_ = 0;                         // Of the columns.
  std::array<int64_t, kTilesAtOnce> starts_;  // By tile: its first column.
  int64_t first_channel_ = 0;
};

void TileScreen::Judge(const Box& run, Interval inputs, const Addressing& addressing,
                       Scratch scratch, std::span<Route> routes) const {
  const Interval along = run.ranges[run.rank - 1];
  Box part = run;
  for (int64_t first = along.begin; first < along.end; first += tiles_at_once_) {
    part.ranges[run.rank - 1] = {first, std::min(first + tiles_at_once_, along.end)};
    Call call(*this, part, addressing, scratch);
    for (int64_t channel = inputs.begin; channel < inputs.end; channel += group_inputs_) {
      call.Judge(channel, routes.subspan(first - along.begin));
    }
  }
}

}  // namespace padless::internal
