// Where a kernel is large beside the map, most outputs have a pattern of their own, and their panes
// are too small to fill a tile. A mixed tile takes pixels from panes that differ along one axis,
// and gives the kernel each pixel's own address for every tap along it.
//
// At a constant border those panes also differ in which taps they have. A few more are then added
// to each, which read a single line that holds the border's value.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_MIXED_TILE_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_MIXED_TILE_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/direct/args.h"
#include "src/base/function_ref.h"
#include "src/exec/panes.h"
#include "src/ops/conv/direct/tap_list.h"
#include "src/ops/conv/spec.h"

namespace padless::internal {

// What an operator's mixed tiles have in common.
class Mixing {
 public:
  Mixing(const ConvSpec& spec, const Filter& filter);

  int64_t ScratchAddresses() const;

  // The axis that a tile's pixels may differ on, counting the batch; 0 if there are no mixed tiles.
  // It is the last but one if that is long enough, so that the taps of a row stay together.
  int AxisFor(std::span<const AxisPlan> axes) const;

 private:
  friend class MixedTile;

  Dims kernel_;
  // By spatial axis: the taps that a pixel lacks at either end are rounded down to a multiple of
  // this. It is 0 where panes cannot mix.
  Dims multiples_;
  std::vector<char> border_line_;
};

class MixedTile {
 public:
  // The kernel shares so many out among its register tiles.
  static constexpr int kMaxPixels = 24;

  MixedTile(const Mixing& mixing, int axis, const Addressing& addressing,
            std::span<const char*> addresses)
      : mixing_(mixing), axis_(axis), addressing_(addressing), addresses_(addresses) {}

  // Makes it the pane whose pixels come next, or returns false if it is better run by itself.
  // Whenever the next pixel cannot join those in the tile, run() must compute them and clear it.
  bool StartPaneIfSmall(const Pane& pane, FunctionRef<> run);
  void Add(const Offsets& pixel, FunctionRef<> run);

  std::span<const Offsets> pixels() const { return std::span(pixels_).first(count_); }
  void Clear() { count_ = 0; }

  void ListTaps(TapList& list) const;

 private:
  const char** AddressesOf(int64_t tap) const { return &addresses_[tap * kMaxPixels]; }
  void ListColumns(int64_t row, int64_t input, TapList& list) const;
  void KeepOnBorderLine(std::span<kernels::TapRange> ranges) const;

  const Mixing& mixing_;
  int axis_;
  const Addressing& addressing_;
  // kMaxPixels for each tap of the axis, and then for KeepOnBorderLine.
  std::span<const char*> addresses_;
  Pane pane_ = {};      // The latest pixel's.
  Interval taps_ = {};  // Along the axis.
  std::array<Offsets, kMaxPixels> pixels_;
  int count_ = 0;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_MIXED_TILE_H_
