// How Winograd's algorithm cuts up each axis: the kernel into pieces, and the outputs into tiles.
//
// A piece has as many taps as the transform takes. They lie a stride apart, so that each piece is a
// convolution of stride 1, and the pieces' products are summed before the output transform. On an
// axis that is left alone, each tap is a piece.
//
// A transposed convolution's outputs come in strips of one stride. Each place in a strip is a
// phase, with taps of its own over the same inputs. Otherwise a strip is one output.
//
// A tile's strips lie a dilation apart, so a cell of `dilation` tiles is interleaved. Tiles are
// anchored at output 0, so a result does not depend on which outputs a call asks for.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_TILING_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_TILING_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/winograd/args.h"
#include "src/base/function_ref.h"
#include "src/ops/conv/winograd/transform.h"
#include "src/planner/border.h"

namespace padless::internal {

using kernels::kNoInput;

// Of a tile, over all axes.
inline constexpr int64_t kMaxTilePoints = 256;

// What does not depend on the input's size.
struct AxisTiling {
  // If `is_transposed`, the stride or the dilation must be 1.
  AxisTiling(const AxisSpec& axis, bool is_transposed, Transform chosen);

  int64_t FirstTap(int64_t piece) const {
    return piece % stride + piece / stride * stride * transform.taps;
  }
  // Which of the kernel's taps is tap `index` of a piece. The last pieces may lack some.
  std::optional<int64_t> KernelTap(int64_t phase, int64_t piece, int64_t index) const;

  // The places that a tile reads, over all its pieces. They lie a dilation apart.
  int64_t Reach() const { return FirstTap(pieces - 1) + (transform.points() - 1) * stride + 1; }
  // So many of the first of those are also the last of the tile in the cell before.
  int64_t SharedPlaces() const {
    return std::max<int64_t>(Reach() - transform.outputs * stride, 0);
  }

  // Whether piece p + stride of a tile reads what piece p of the next cell's tile reads.
  bool PiecesShareInputs() const { return transform.outputs == transform.taps; }
  int64_t CellStrips() const { return transform.outputs * dilation; }

  // The tiles that cover some outputs. `lo` is the padding or cropping before the first output.
  Interval Covering(Interval outputs, int64_t lo) const;

  Transform transform;
  bool transposed;
  int64_t kernel;
  int64_t phases;
  int64_t phase_taps;
  int64_t stride;  // In inputs, from one strip to the next.
  int64_t dilation;
  int64_t pieces;
};

struct Tiling {
  // Each is a product over the axes, and is numbered in row-major order.
  int64_t points() const;
  int64_t pieces() const;
  int64_t phases() const;
  int64_t Scale() const;  // As in Transform.

  // Of one transformed input or weight.
  int64_t ElementBytes() const { return whole ? sizeof(int16_t) : sizeof(float); }
  int64_t SlabBytes() const { return slab_channels * ElementBytes(); }

  std::vector<AxisTiling> axes;  // The spatial ones.
  // A group's inputs are transformed and summed in slabs of so many channels, and then those sums
  // are added. Short sums round less.
  int64_t slab_channels = 0;
  bool whole = false;  // For 8 bits.
  // Whether the transformed weights are packed. If not, each block of tiles makes them anew.
  bool keeps_weights = true;
  float contrast_limit = 0;  // For floats; see tile_screen.h.
};

// An axis of a known size.
class TiledAxis : public AxisTiling {
 public:
  TiledAxis(const AxisTiling& tiling, const AxisSpec& sized, const AxisGeometry& geometry);

  Interval Covering(Interval outputs) const { return AxisTiling::Covering(outputs, lo_); }

  int64_t FirstStrip(int64_t tile) const {
    return dilation == 1 ? tile * CellStrips() : tile / dilation * CellStrips() + tile % dilation;
  }

  // Calls visit(first strip) for each tile.
  template <class Visit>
  void ForEachTile(Interval tiles, const Visit& visit) const {
    int64_t strip = FirstStrip(tiles.begin);
    int64_t place = dilation == 1 ? 0 : tiles.begin % dilation;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      visit(strip++);
      if (++place < dilation) continue;
      place = 0;
      strip += CellStrips() - dilation;
    }
  }

  // The inputs of a tile's piece that starts at `first_tap`, as multiples of `step`, or kNoInput.
  void ListInputs(int64_t first_strip, int64_t first_tap, int64_t step,
                  std::span<int64_t> inputs) const {
    const int64_t first = Coordinate(first_strip, first_tap, 0);
    const int64_t spacing = stride * dilation;
    const int64_t points = transform.points();
    if (first >= 0 && first + (points - 1) * spacing < plain_size_) {
      for (int64_t i = 0; i < points; ++i) inputs[i] = (first + i * spacing) * step;
      return;
    }
    for (int64_t i = 0; i < points; ++i) {
      const int64_t input = padded_.InputAt(first + i * spacing);
      inputs[i] = input < 0 ? kNoInput : input * step;
    }
  }
  // The input at one of the places that a tile reads, as a multiple of `step`, or kNoInput.
  int64_t InputAt(int64_t first_strip, int64_t place, int64_t step) const {
    const int64_t coordinate = Coordinate(first_strip, place, 0);
    const int64_t input =
        Contains({0, plain_size_}, coordinate) ? coordinate : padded_.InputAt(coordinate);
    return input < 0 ? kNoInput : input * step;
  }
  // The places that all outputs of a tile's strip `index` read. It is empty if the strip lies past
  // the end of the output.
  Interval WindowOf(int64_t first_strip, int64_t index) const {
    const int64_t strip_outputs = std::min(phases, output_size_ - OutputAt(first_strip, 0, index));
    if (strip_outputs <= 0) return {};
    const bool last_phase_lacks_a_tap = strip_outputs + (phase_taps - 1) * phases > kernel;
    return {index * stride + (last_phase_lacks_a_tap ? 1 : 0), index * stride + phase_taps};
  }
  // Output `index` of a tile's phase, which may lie outside the tensor.
  int64_t OutputAt(int64_t first_strip, int64_t phase, int64_t index) const {
    return (first_strip + index * dilation) * phases + phase - cropped_;
  }

  // Visits intervals, possibly overlapping, that cover what the tiles read.
  void VisitInputs(Interval tiles, FunctionRef<Interval> visit) const;
  // Visits disjoint intervals that make up the tiles' share of `outputs`.
  void VisitOutputs(Interval tiles, Interval outputs, FunctionRef<Interval> visit) const;

 private:
  int64_t Coordinate(int64_t first_strip, int64_t first_tap, int64_t index) const {
    return origin_ + first_strip * stride + (first_tap + index * stride) * dilation;
  }

  PaddedAxis padded_;
  int64_t upsample_;
  int64_t plain_size_;  // Up to here a coordinate is its input.
  int64_t output_size_;
  int64_t lo_;
  int64_t origin_;   // The coordinate that the first tap of strip 0 reads.
  int64_t cropped_;  // The phases of strip 0 that lie before output 0.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_TILING_H_
