// The products that tile.h is instantiated with, but for the 8-bit dense one.
#include "kernels/direct/float_product.h"
#if !defined(PADLESS_FEW_TILES)
#include "kernels/direct/pruned_tile.h"
#include "kernels/direct/sparse_tile.h"
#endif

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// For the products below, with one vector. Each height up to the tallest is a function of its own.
#if defined(PADLESS_FEW_TILES)
constexpr int kTallestNarrowTile = 4;
#else
constexpr int kTallestNarrowTile = kTallestTile;
#endif

struct Dot : FloatProduct {
  static constexpr const char* kName = "dot";
  static constexpr PanelLayout kLayout = {LaneUse::kInputs, kLanes};
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestNarrowTile, TallestTile(2, 6),
                                                       TallestTile(3, 4), TallestTile(4, 4)};

  using FloatProduct::FloatProduct;

  template <int kVectors>
  PADLESS_INLINE static Floats Gather(const Floats (&sums)[kVectors]) {
    Lanes<float, kLanes> outputs = {};
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) outputs[v] = SumLanes(sums[v]);
    return __builtin_bit_cast(Floats, outputs);
  }
};

// It loads an input for each multiply. Several vectors read each pixel in order, and spread over
// L1's sets whatever the pixels' stride.
struct Depthwise : FloatProduct {
  static constexpr const char* kName = "depthwise";
  static constexpr PanelLayout kLayout = {LaneUse::kChannels, kLanes};
#if defined(PADLESS_FEW_TILES)
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestNarrowTile};
#else
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestTile, 6, kRegisters > 16 ? 6 : 4,
                                                       kRegisters > 16 ? 6 : 3};
#endif

  using FloatProduct::FloatProduct;
};

// Multiplying lane by lane and rotating once at the end keeps shuffles out of the inner loop, and
// never mixes one group's NaN into another as a block-diagonal matrix would.
template <int kGroup>
struct SmallGroups : FloatProduct {
  static constexpr const char* kName = "small groups";
  static constexpr PanelLayout kLayout = {LaneUse::kGroups, kLanes, kGroup};
  static constexpr int kTile = kGroup < kLanes ? TallestTile(kGroup, 6) : 0;
  static constexpr int kTilePixels[kMaxVectors + 1] = {
      0, 0, kGroup == 2 ? kTile : 0, 0, kGroup == 4 ? kTile : 0, 0, 0, 0, kGroup == 8 ? kTile : 0};

  using FloatProduct::FloatProduct;

  // Each lane takes the value of the next one in its group.
  template <int... kLane>
  PADLESS_INLINE static Floats Rotate(Floats x, std::integer_sequence<int, kLane...> /*lanes*/) {
    const auto lanes = __builtin_bit_cast(Lanes<float, kLanes>, x);
    const Lanes<float, kLanes> rotated = {lanes[kLane / kGroup * kGroup + (kLane + 1) % kGroup]...};
    return __builtin_bit_cast(Floats, rotated);
  }

  PADLESS_INLINE static Floats Gather(const Floats (&sums)[kGroup]) {
    Floats output = sums[kGroup - 1];
    PADLESS_UNROLL
    for (int j = kGroup - 2; j >= 0; --j)
      output = Rotate(output, std::make_integer_sequence<int, kLanes>()) + sums[j];
    return output;
  }
};

struct ByteDepthwise {
  using Sum = ByteDot::Sum;
  using Output = Ints;
  using Input = Ints;
  using Weights = Ints;
  static constexpr const char* kName = "byte depthwise";
  static constexpr ElementTypes kTypes = ByteTypes(DataType::kUint8);
  static constexpr PanelLayout kLayout = {LaneUse::kChannels, kLanes};
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestNarrowTile};
  static constexpr int64_t kStepBytes = kLanes;

  ByteDepthwise(const DirectArgs& args, const Panel& /*panel*/) : flip(Splat(args.flip)) {}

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

// Narrow groups of any shape, such as depthwise with a multiplier.
template <class Base>
struct Spread : Base {
  static constexpr const char* kName = "spread";
  static constexpr PanelLayout kLayout = {LaneUse::kSpread, kLanes};
  static constexpr int kTilePixels[kMaxVectors + 1] = {0, kTallestNarrowTile};

  Spread(const DirectArgs& args, const Panel& panel)
      : Base(args, panel), lanes(Load<Ints>(args.spread + panel.channel)) {}

  template <bool kPartial>
  PADLESS_INLINE typename Base::Input LoadInput(const char* from, int bytes) const {
    const auto x = __builtin_bit_cast(Floats, Base::template LoadInput<kPartial>(from, bytes));
    return __builtin_bit_cast(typename Base::Input, Permute(x, lanes));
  }

  Ints lanes;
};

#if defined(PADLESS_FEW_TILES)
constexpr const SparseKernel* kSparse = nullptr;
#else
constexpr SparseKernel kSparseTile = {ConvolveSparse<(Broadcast::kTilePixels[4] > 0 ? 4 : 3)>,
                                      CountZeros, ConvolvePruned};
constexpr const SparseKernel* kSparse = &kSparseTile;
#endif

// Of kernels that cost the same, the earlier is chosen.
constexpr DirectKernel kRows[] = {KernelOf<Depthwise>(),        KernelOf<Spread<Depthwise>>(),
#if !defined(PADLESS_FEW_TILES)
                                  KernelOf<SmallGroups<2>>(),   KernelOf<SmallGroups<4>>(),
                                  KernelOf<SmallGroups<8>>(),
#endif
                                  KernelOf<Broadcast>(kSparse), KernelOf<Dot>(),
                                  KernelOf<ByteDepthwise>(),    KernelOf<Spread<ByteDepthwise>>()};

}  // namespace

constinit const Rows<DirectKernel> kDirectKernels(kRows);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
