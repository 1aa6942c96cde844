#include "src/ops/conv/winograd/winograd_cost.h"

#include <algorithm>
#include <cmath>

#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/winograd/tile_block.h"

namespace padless::internal {
namespace {

double AsDouble(int64_t count) { return static_cast<double>(count); }

double CountTiles(const Tiling& tiling, const Workload& workload) {
  double tiles = workload.images;
  for (size_t i = 0; i < tiling.axes.size(); ++i) {
    const AxisGeometry& axis = workload.axes[i];
    tiles *= AsDouble(Length(tiling.axes[i].Covering({0, axis.output_size}, axis.pads.lo)));
  }
  return tiles;
}

// The pieces of a tile that are not those of its neighbour, within a long run.
int64_t DistinctPieces(const Tiling& tiling) {
  const AxisTiling& last = tiling.axes.back();
  if (!last.PiecesShareInputs()) return tiling.pieces();
  return tiling.pieces() / last.pieces * std::min(last.stride, last.pieces);
}

}  // namespace

int64_t MostTilesInScratch(const Tiling& tiling, int64_t slabs) {
  constexpr int64_t kMaxScratchBytes = 1900000;  // Leaves a thread's workspace under 2 MB.
  const int64_t channels =
      slabs * tiling.pieces() * tiling.slab_channels + WinogradFilter::kMaxBlockChannels;
  return (kMaxScratchBytes / tiling.points() - (slabs + 1) * 2 * kCacheLine) /
         (channels * kFloatBytes);
}

int64_t CachedTileBytes(const Tiling& tiling, int64_t slabs) {
  return tiling.points() * kFloatBytes *
         (slabs * DistinctPieces(tiling) * tiling.slab_channels +
          WinogradFilter::kMaxBlockChannels);
}

int64_t SlabsToHold(const Tiling& tiling, const FilterShape& shape, double tiles) {
  constexpr double kEnoughTiles = 24;
  const int64_t slabs = CeilDiv(shape.group_inputs, tiling.slab_channels);
  return AsDouble(MostTilesInScratch(tiling, slabs)) >= std::min(tiles, kEnoughTiles) ? slabs : 1;
}

// The constants are fitted so that the choice is right, not the time. They leave out the reading of
// inputs and the storing of outputs, as the direct algorithm's cost does.
double WinogradCycles(const Tiling& tiling, const FilterShape& shape,
                      const kernels::DirectKernel& kernel, const Workload& workload) {
  const double tiles = CountTiles(tiling, workload);
  const int64_t slabs = CeilDiv(shape.group_inputs, tiling.slab_channels);
  const int64_t held = SlabsToHold(tiling, shape, tiles);
  const double block_tiles =
      std::min(tiles, AsDouble(std::clamp<int64_t>(MostTilesInScratch(tiling, held), 1, 60)));
  const double blocks = std::ceil(tiles / block_tiles);
  const double points = AsDouble(tiling.points());
  const double terms = points * AsDouble(tiling.pieces() * tiling.phases());
  const int64_t lanes = kernel.layout.lanes;
  const double output_vectors = AsDouble(shape.groups * CeilDiv(shape.group_outputs, lanes));

  // Fewer than four tiles cannot hide a multiply's latency.
  constexpr double kMultipliesPerShortSum = 8;
  const double multiplies = MultipliesPerTap(kernel, shape);
  const double all_multiplies =
      terms * (std::max(tiles, 4.0) * multiplies +
               tiles * output_vectors * AsDouble(slabs) * kMultipliesPerShortSum);

  // Each block of channels and each phase reads the transformed inputs, or makes them anew.
  const double readers =
      AsDouble(CeilDiv(shape.group_outputs, WinogradFilter::kMaxBlockChannels) * tiling.phases());
  const double pixels = tiles * points * AsDouble(DistinctPieces(tiling));
  const double weight_bytes = terms * multiplies * AsDouble(kernel.layout.VectorBytes());
  constexpr double kInputsOverWeights = 0.4;  // Inputs come from nearer.
  const double bytes =
      weight_bytes * (1 + (blocks - 1) * Uncached(weight_bytes)) +
      kInputsOverWeights * readers * pixels * AsDouble(shape.inputs() * kFloatBytes) *
          (held < slabs ? 0.5 : Uncached(block_tiles * AsDouble(CachedTileBytes(tiling, held))));

  const int64_t together = WinogradFilter::GroupsPerBlock(shape, tiling.slab_channels, lanes);
  const double gathers = pixels * AsDouble(CeilDiv(shape.groups, together));
  const double input_vectors = AsDouble(CeilDiv(together * shape.group_inputs, lanes));
  const auto transformed = [](const AxisTiling& axis) { return !axis.transform.IsIdentity(); };
  const double passes = AsDouble(std::ranges::count_if(tiling.axes, transformed));
  constexpr double kCyclesPerInputVector = 4;
  constexpr double kCyclesPerPixel = 25;
  constexpr double kCyclesPerSumAndPass = 1.5;
  double transforms =
      gathers * (held < slabs ? readers : 1) *
          (input_vectors * kCyclesPerInputVector + AsDouble(slabs / held) * kCyclesPerPixel) +
      tiles * points * AsDouble(tiling.phases()) * output_vectors * passes * kCyclesPerSumAndPass;
  // A panel of one vector multiplies at half the speed that both algorithms' costs assume.
  if (shape.group_outputs <= lanes) transforms /= 2;
  return transforms + CyclesToMultiply(all_multiplies, bytes);
}

double ExpectedError(const Tiling& tiling, const FilterShape& shape, double gain) {
  constexpr double kRoundingError = 2.5e-8;  // Of one operation, as a standard deviation.
  constexpr double kRoundingsInTransforms = 6;
  // A rounding is in proportion to the sum so far, whose square is half the last one's on average.
  const int64_t sums = CeilDiv(shape.group_inputs, tiling.slab_channels);
  // Very short sums round less on average, but their errors have longer tails.
  const int64_t length = std::max<int64_t>(CeilDiv(shape.group_inputs, sums), 32);
  const double additions = AsDouble(length + sums * tiling.pieces());
  return kRoundingError * gain * std::sqrt(additions / 2 + kRoundingsInTransforms);
}

}  // namespace padless::internal
