// The 8-bit dense product, Winograd's included. Sums may wrap on the way; the operator has checked
// that the total fits.
#ifndef PADLESS_KERNELS_DIRECT_BYTE_PRODUCT_H_
#define PADLESS_KERNELS_DIRECT_BYTE_PRODUCT_H_

#include "kernels/direct/byte_feeder.h"
#include "kernels/direct/tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// A word of inputs goes to all lanes: four bytes, or two that staging has widened to 16 bits.
struct ByteBroadcast {
  using Sum = ByteDot::Sum;
  using Output = Ints;
  using Input = Operand<ByteDot::Words>;
  using Weights = ByteDot::Words;
  using Feeder = ByteFeeder;
  static constexpr const char* kName = "byte dot";
  static constexpr ElementTypes kTypes =
      ByteTypes(ByteDot::kSignedInputs ? DataType::kInt8 : DataType::kUint8);
  static constexpr PanelLayout kLayout = {.use = LaneUse::kOutputs,
                                          .lanes = kLanes,
                                          .depth = ByteDot::kDepth,
                                          .planar = ByteDot::kDepth == 2 && !kPairsInterleave};
  static constexpr int kSpare = ByteDot::kDepth == 2 ? 1 : 0;  // For a product, until it is added.
  static constexpr int kTilePixels[kMaxVectors + 1] = {
      0, kTallestTile, TallestTile(2, kTallestTile, kSpare), TallestTile(3, kTallestTile, kSpare),
      kRegisters > 16 ? TallestTile(4, kTallestTile, kSpare) : 0};
  static constexpr int64_t kStepBytes = kLaneBytes;

  ByteBroadcast() = default;
  ByteBroadcast(const DirectArgs& /*args*/, const Panel& /*panel*/) {}

  template <bool kPartial>
  PADLESS_INLINE Input LoadInput(const char* from, int /*bytes*/) const {
    return LoadOperand<ByteDot::Words>(from);
  }
  PADLESS_INLINE static Weights LoadWeights(const char* from) {
    return Recast<Weights>(Load<Ints>(from));
  }
  PADLESS_INLINE static Sum MultiplyAdd(Input x, Weights w, Sum sum) {
    return ByteDot::MultiplyAdd(x, w, sum);
  }
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DIRECT_BYTE_PRODUCT_H_
