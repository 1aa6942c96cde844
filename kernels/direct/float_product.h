// What the float products share, and the one that serves dense layers, Winograd's included.
#ifndef PADLESS_KERNELS_DIRECT_FLOAT_PRODUCT_H_
#define PADLESS_KERNELS_DIRECT_FLOAT_PRODUCT_H_

#include "kernels/direct/tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Float weights times a vector of neighbouring input channels.
struct FloatProduct {
  using Sum = Floats;
  using Output = Floats;
  using Input = Floats;
  using Weights = Floats;
  static constexpr ElementTypes kTypes = {};
  static constexpr int64_t kStepBytes = kVectorBytes;

  FloatProduct() = default;
  FloatProduct(const DirectArgs& /*args*/, const Panel& /*panel*/) {}

  template <bool kPartial>
  PADLESS_INLINE Input LoadInput(const char* from, int bytes) const {
    return LoadLanes<kPartial>(from, bytes / 4);
  }
  PADLESS_INLINE static Weights LoadWeights(const char* from) { return InRegister(Load(from)); }
  PADLESS_INLINE static Sum MultiplyAdd(Input x, Weights w, Sum sum) { return Fma(x, w, sum); }
};

struct Broadcast : FloatProduct {
  using Input = Operand<Floats>;
  static constexpr const char* kName = "broadcast";
  static constexpr PanelLayout kLayout = {LaneUse::kOutputs, kLanes};
  static constexpr int kTilePixels[kMaxVectors + 1] = {
      0, kTallestTile, TallestTile(2), TallestTile(3), kRegisters > 16 ? TallestTile(4) : 0};
  static constexpr int64_t kStepBytes = kFloatBytes;

  using FloatProduct::FloatProduct;

  template <bool kPartial>
  PADLESS_INLINE Input LoadInput(const char* from, int /*bytes*/) const {
    return LoadOperand<Floats>(from);
  }
  PADLESS_INLINE static Sum MultiplyAdd(Input x, Weights w, Sum sum) { return Fma(x, w, sum); }
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DIRECT_FLOAT_PRODUCT_H_
