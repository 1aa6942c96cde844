// The products that conv_tile.h is instantiated with, but for the 8-bit dense one.
#include "kernels/conv_tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// Float weights times a vector of neighbouring input channels.
struct FloatProduct {
  using Sum = Floats;
  using Output = Floats;
  using Input = Floats;
  using Weights = Floats;
  static constexpr int64_t kStepBytes = kVectorBytes;
  static constexpr int64_t kWeightBytes = kVectorBytes;
  static constexpr bool kOneStepPerTap = true;
  static constexpr bool kHasTails = true;
  static constexpr bool kLanesAreOutputs = true;

  FloatProduct(const ConvArgs& /*args*/, const Panel& /*panel*/) {}

  template <bool kPartial>
  PADLESS_INLINE Input LoadInput(const char* from, int bytes) const {
    return LoadLanes<kPartial>(from, bytes / 4);
  }
  PADLESS_INLINE static Weights LoadWeights(const char* from) { return InRegister(Load(from)); }
  PADLESS_INLINE static Sum MultiplyAdd(Input x, Weights w, Sum sum) { return Fma(x, w, sum); }
};

struct Broadcast : FloatProduct {
  static constexpr int kTilePixels[kMaxVectors + 1] = {
      0, kTallestTile, TallestTile(2), TallestTile(3), kRegisters > 16 ? TallestTile(4) : 0};
  static constexpr int64_t kStepBytes = kFloatBytes;
  static constexpr bool kOneStepPerTap = false;
  static constexpr bool kHasTails = false;

  using FloatProduct::FloatProduct;

  template <bool kPartial>
  PADLESS_INLINE Input LoadInput(const char* from, int /*bytes*/) const {
    return Splat(*reinterpret_cast<const float*>(from));
  }
};

struct Dot : FloatProduct {
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestTile, TallestTile(2, 6),
                                                       TallestTile(3, 6), TallestTile(4, 6)};
  static constexpr bool kOneStepPerTap = false;
  static constexpr bool kLanesAreOutputs = false;

  using FloatProduct::FloatProduct;

  template <int kVectors>
  PADLESS_INLINE static Floats Gather(const Floats (&sums)[kVectors]) {
    Lanes<float, kLanes> outputs = {};
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) outputs[v] = SumLanes(sums[v]);
    return __builtin_bit_cast(Floats, outputs);
  }
};

struct Depthwise : FloatProduct {
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestTile};

  using FloatProduct::FloatProduct;
};

// Multiplying lane by lane and rotating once at the end keeps shuffles out of the inner loop, and
// never mixes one group's NaN into another as a block-diagonal matrix would.
template <int kGroup>
struct SmallGroups : FloatProduct {
  static constexpr int kTile = kGroup < kLanes ? TallestTile(kGroup, 6) : 0;
  static constexpr int kTilePixels[kMaxVectors + 1] = {
      0, 0, kGroup == 2 ? kTile : 0, 0, kGroup == 4 ? kTile : 0, 0, 0, 0, kGroup == 8 ? kTile : 0};
  static constexpr bool kLanesAreOutputs = false;

  using FloatProduct::FloatProduct;

  PADLESS_INLINE static Floats Rotate(Floats x) {
    const auto lanes = __builtin_bit_cast(Lanes<float, kLanes>, x);
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
      const Lanes<float, kLanes> rotated = {
          lanes[kLane / kGroup * kGroup + (kLane + 1) % kGroup]...};
      return __builtin_bit_cast(Floats, rotated);
    }
    (std::make_integer_sequence<int, kLanes>());
  }

  PADLESS_INLINE static Floats Gather(const Floats (&sums)[kGroup]) {
    Floats output = sums[kGroup - 1];
    PADLESS_UNROLL
    for (int j = kGroup - 2; j >= 0; --j) output = Rotate(output) + sums[j];
    return output;
  }
};

struct ByteDepthwise {
  using Sum = ByteDot::Sum;
  using Output = Ints;
  using Input = Ints;
  using Weights = Ints;
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestTile};
  static constexpr int64_t kStepBytes = kLanes;
  static constexpr int64_t kWeightBytes = kVectorBytes;
  static constexpr bool kOneStepPerTap = true;
  static constexpr bool kLanesAreOutputs = true;

  ByteDepthwise(const ConvArgs& args, const Panel& /*panel*/) : flip(Splat(args.flip)) {}

  template <bool kPartial>
  PADLESS_INLINE Input LoadInput(const char* from, int bytes) const {
    return LoadByteLanes<kPartial>(from, bytes) ^ flip;
  }
  PADLESS_INLINE static Weights LoadWeights(const char* from) { return Load<Ints>(from); }
  // The high half of an input is 0, so a product of pairs will do, at half the price or less.
  PADLESS_INLINE static Sum MultiplyAdd(Input x, Weights w, Sum sum) {
    if constexpr (kPairsInterleave) {
      return AddPairProducts(__builtin_bit_cast(Shorts, x), __builtin_bit_cast(Shorts, w), sum);
    } else {
      return sum + __builtin_bit_cast(Sum, x * w);
    }
  }

  Ints flip;
};

template <class Base>
struct Spread : Base {
  Spread(const ConvArgs& args, const Panel& panel)
      : Base(args, panel), lanes(Load<Ints>(args.spread + panel.channel)) {}

  template <bool kPartial>
  PADLESS_INLINE typename Base::Input LoadInput(const char* from, int bytes) const {
    const auto x = __builtin_bit_cast(Floats, Base::template LoadInput<kPartial>(from, bytes));
    return __builtin_bit_cast(typename Base::Input, Permute(x, lanes));
  }

  Ints lanes;
};

}  // namespace

constinit const ConvKernels kConvKernels = {
    kLanes,
    {MakeConvKernel<Broadcast>(), MakeConvKernel<Dot>(), MakeConvKernel<Depthwise>(),
     MakeConvKernel<SmallGroups<2>>(), MakeConvKernel<SmallGroups<4>>(),
     MakeConvKernel<SmallGroups<8>>(), MakeConvKernel<Spread<Depthwise>>(), ConvKernel{},
     MakeConvKernel<ByteDepthwise>(), MakeConvKernel<Spread<ByteDepthwise>>()}};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
