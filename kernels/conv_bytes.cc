// The 8-bit dense product, in a file of its own because the dot-product instruction sets replace
// only this kernel. Sums may wrap on the way; the operator has checked that the total fits.
#include "kernels/conv_tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

struct ByteBroadcast {
  using Sum = ByteDot::Sum;
  using Output = Ints;
  using Input = ByteDot::Inputs;
  using Weights = ByteDot::Weights;
  static constexpr bool kWide = kRegisters > 16;
  // Widened operands take two registers each, and their products one more.
  static constexpr bool kWidened = ByteDot::kPlanes > 1;
  static constexpr bool kCramped = kWidened && !kWide;
  static constexpr int kTilePixels[kMaxVectors + 1] = {
      0, 8, kWide ? 8 : (kWidened ? 4 : 6), kWide ? 6 : (kWidened ? 4 : 3),
      kWide ? (kWidened ? 4 : 6) : (kWidened ? 3 : 0)};
  static constexpr int kMaxHeldWeights = kCramped ? 2 : kMaxVectors;
  static constexpr int64_t kStepBytes = 4;
  static constexpr int64_t kWeightBytes = sizeof(Weights);
  static constexpr bool kOneStepPerTap = false;
  static constexpr bool kHasTails = true;
  static constexpr bool kReadsBack = true;
  static constexpr bool kLanesAreOutputs = true;

  ByteBroadcast(const ConvArgs& args, const Panel& /*panel*/)
      : flip(Splat(static_cast<int32_t>(static_cast<uint32_t>(args.flip) * 0x01010101U))) {}

  // Whatever stands in for missing bytes meets weights of zero.
  template <Fill kFill>
  PADLESS_INLINE Input LoadInput(const char* from, int bytes) const {
    uint32_t quad = 0;
    if constexpr (kFill == Fill::kPart) {
      quad = LoadFewBytes(from, bytes);
    } else {
      __builtin_memcpy(&quad, kFill == Fill::kWhole ? from : from + bytes - 4, sizeof(quad));
    }
    Ints quads = Splat(static_cast<int32_t>(quad));
    if constexpr (kFill == Fill::kPartAtEnd) quads = quads >> (32 - 8 * bytes);
    return ByteDot::Unpack(quads ^ flip);
  }
  PADLESS_INLINE static Weights LoadWeights(const char* from) { return ByteDot::LoadWeights(from); }
  PADLESS_INLINE static Sum MultiplyAdd(Input x, Weights w, Sum sum) {
    return ByteDot::MultiplyAdd(x, w, sum);
  }

  Ints flip;
};

}  // namespace

constinit const ByteDotKernel kByteDotKernel = {
    MakeConvKernel<ByteBroadcast>(ByteBroadcast::kWidened ? 0.75F : 0.5F), ByteDot::kSignedInputs,
    ByteDot::kPlanes};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
