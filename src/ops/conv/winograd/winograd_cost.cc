#include "src/ops/conv/winograd/winograd_cost.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/winograd/tile_block.h"

namespace padless::internal {
namespace {

// For one tile and point.
constexpr int64_t kSumBytes = WinogradFilter::kMaxBlockChannels * kernels::kLaneBytes;

double AsDouble(int64_t count) { return static_cast<double>(count); }

// The pieces of a tile that are not those of its neighbour, within a long run.
int64_t DistinctPieces(const Tiling& tiling) {
  const AxisTiling& last = tiling.axes.back();
  if (!last.PiecesShareInputs()) return tiling.pieces();
  return tiling.pieces() / last.pieces * std::min(last.stride, last.pieces);
}

// This leaves out what the direct algorithm's cost leaves out too.
class WorkModel {
 public:
  WorkModel(const Tiling& tiling, const FilterShape& shape, const kernels::DirectKernel& kernel,
            const Workload& workload)
      : tiling_(tiling),
        shape_(shape),
        family_(FamilyOf(kernel)),
        lanes_(kernel.layout.lanes),
        tiles_(CountTiles(tiling, workload)),
        slabs_(CeilDiv(shape.group_inputs, tiling.slab_channels)),
        held_(SlabsToHold(tiling, shape, tiles_)),
        terms_(AsDouble(tiling.points() * tiling.pieces() * tiling.phases())),
        multiplies_(MultipliesPerTap(kernel, shape)),
        pixels_(tiles_ * AsDouble(tiling.points() * DistinctPieces(tiling))),
        readers_(AsDouble(CeilDiv(shape.group_outputs, WinogradFilter::kMaxBlockChannels) *
                          tiling.phases())),
        output_vectors_(AsDouble(shape.groups * CeilDiv(shape.group_outputs, lanes_))) {}

  double Multiplies() const {
    const double overhead = tiles_ * output_vectors_ * tuning::kMultipliesPerShortSum[family_] +
                            AsDouble(shape_.groups) * tuning::kMultipliesPerCall[family_];
    // Fewer than four tiles cannot hide a multiply's latency.
    return terms_ * (std::max(tiles_, 4.0) * multiplies_ + AsDouble(slabs_) * overhead);
  }

  double BytesFromAfar() const {
    const double block_tiles =
        std::min(tiles_, AsDouble(std::clamp<int64_t>(MostTilesInScratch(tiling_, held_), 1, 60)));
    const double weight_bytes = terms_ * multiplies_ * AsDouble(lanes_ * tiling_.ElementBytes());
    const double rereads = (std::ceil(tiles_ / block_tiles) - 1) * Uncached(weight_bytes);
    const double missed_inputs =
        held_ < slabs_ ? 0.5 : Uncached(block_tiles * AsDouble(CachedTileBytes(tiling_, held_)));
    return weight_bytes * (1 + rereads) + tuning::kInputsOverWeights[family_] * missed_inputs *
                                              readers_ * pixels_ *
                                              AsDouble(shape_.inputs() * tiling_.ElementBytes());
  }

  double TransformCycles() const {
    const int64_t together = WinogradFilter::GroupsPerBlock(shape_, tiling_.slab_channels, lanes_);
    const double gathers =
        pixels_ * AsDouble(CeilDiv(shape_.groups, together)) * (held_ < slabs_ ? readers_ : 1);
    const double inward =
        gathers * (AsDouble(CeilDiv(together * shape_.group_inputs * tiling_.ElementBytes(),
                                    lanes_ * kernels::kLaneBytes)) *
                       tuning::kCyclesPerInputVector[family_] +
                   AsDouble(slabs_ / held_) * tuning::kTransformCyclesPerPixel[family_]);

    double passes = 0;
    double stores = 1;
    for (const AxisTiling& axis : tiling_.axes) {
      passes += axis.transform.IsIdentity() ? 0 : 1;
      stores *= axis.transform.outputs;
    }
    const double outward =
        tiles_ * AsDouble(tiling_.phases()) * output_vectors_ *
        (AsDouble(tiling_.points()) * passes * tuning::kCyclesPerSumAndPass[family_] +
         stores * tuning::kCyclesPerStore[family_]);
    // A panel of one vector multiplies at half the speed that both algorithms' costs assume.
    return (inward + outward) / (shape_.group_outputs <= lanes_ ? 2 : 1);
  }

  double ScreenCycles() const {
    if (tiling_.whole) return 0;
    double pixels = 1;  // Of a tile, without those that its neighbour has measured.
    for (const AxisTiling& axis : tiling_.axes) {
      pixels *= AsDouble(axis.Reach() - (&axis == &tiling_.axes.back() ? axis.SharedPlaces() : 0));
    }
    const double vectors = AsDouble(CeilDiv(shape_.group_inputs, lanes_));
    return tiles_ * AsDouble(shape_.groups) *
           (pixels * (tuning::kScreenCyclesPerPixel[family_] + vectors / 2) +
            tuning::kScreenCyclesPerTile[family_]);
  }

 private:
  const Tiling& tiling_;
  const FilterShape& shape_;
  CpuFamily family_;
  int64_t lanes_;
  double tiles_;
  int64_t slabs_;
  int64_t held_;
  double terms_;       // The products of a tile.
  double multiplies_;  // Of one product.
  double pixels_;      // Those that the input transform makes.
  double readers_;     // Each block of channels and each phase reads those, or makes them anew.
  double output_vectors_;
};

}  // namespace

double CountTiles(const Tiling& tiling, const Workload& workload) {
  double tiles = workload.images;
  for (size_t i = 0; i < tiling.axes.size(); ++i) {
    const AxisGeometry& axis = workload.axes[i];
    tiles *= AsDouble(Length(tiling.axes[i].Covering({0, axis.output_size}, axis.pads.lo)));
  }
  return tiles;
}

int64_t MostTilesInScratch(const Tiling& tiling, int64_t slabs) {
  constexpr int64_t kMaxScratchBytes = 1900000;  // Leaves a thread's workspace under 2 MB.
  const int64_t weights = tiling.keeps_weights ? 0
                                               : tiling.axes.back().transform.points() *
                                                     tiling.slab_channels * kSumBytes;
  return ((kMaxScratchBytes - weights) / tiling.points() - (slabs + 1) * 2 * kCacheLine) /
         (slabs * tiling.pieces() * tiling.SlabBytes() + kSumBytes);
}

int64_t CachedTileBytes(const Tiling& tiling, int64_t slabs) {
  return tiling.points() * (slabs * DistinctPieces(tiling) * tiling.SlabBytes() + kSumBytes);
}

int64_t SlabsToHold(const Tiling& tiling, const FilterShape& shape, double tiles) {
  constexpr double kEnoughTiles = 24;
  const int64_t slabs = CeilDiv(shape.group_inputs, tiling.slab_channels);
  return AsDouble(MostTilesInScratch(tiling, slabs)) >= std::min(tiles, kEnoughTiles) ? slabs : 1;
}

double WinogradCycles(const Tiling& tiling, const FilterShape& shape,
                      const kernels::DirectKernel& kernel, const Workload& workload) {
  // On so few outputs, strided pieces have more terms than the kernel has taps that meet data.
  constexpr double kLeastStridedOutputs = 28;
  double outputs = workload.images;
  for (const AxisGeometry& axis : workload.axes) outputs *= AsDouble(axis.output_size);
  if (outputs < kLeastStridedOutputs &&
      std::ranges::max(tiling.axes, {}, &AxisTiling::stride).stride > 1)
    return std::numeric_limits<double>::max();
  const WorkModel model(tiling, shape, kernel, workload);
  // If tiles go both ways, both sets of weights are read. Where those come from memory, a small
  // gain is not worth that risk.
  const double plain_bytes =
      AsDouble(shape.outputs() * shape.taps() * shape.group_inputs * kFloatBytes);
  const double risk =
      tiling.whole ? 1 : 1 + tuning::kRiskOfBothWeights[FamilyOf(kernel)] * Uncached(plain_bytes);
  return risk * (model.ScreenCycles() + model.TransformCycles() +
                 CyclesToMultiply(FamilyOf(kernel), model.Multiplies(), model.BytesFromAfar()));
}

}  // namespace padless::internal
