// The pruned tile. It transposes a slab of its pixels' inputs into planes that stay in L1. Each
// weight that is not zero then multiplies one plane, and the sums are transposed back for the
// epilogue.
#ifndef PADLESS_KERNELS_DIRECT_PRUNED_TILE_H_
#define PADLESS_KERNELS_DIRECT_PRUNED_TILE_H_

#include "kernels/epilogue/store.h"
#include "kernels/layout/squares.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

inline constexpr int64_t kPlaneBytes = kPrunedVectors * kVectorBytes;
inline constexpr int kSquaresInVector = kLanes / kSide<float>;

// 0 where x is finite, and otherwise NaN.
PADLESS_INLINE Floats TimesZero(Floats x) { return x * InRegister(Splat(0.0F)); }

// Returns whether all are finite. The last pixel fills up its vector.
static bool MakePlanes(const PrunedArgs& args, const PrunedSlab& slab) {
  const char* const input = args.buffers.input + slab.first_input * kFloatBytes;
  const int inputs = slab.inputs;
  Floats faults[kSide<float>] = {};
  char* planes = args.planes;
  for (int first = 0; first < args.count; first += kLanes, planes += kVectorBytes) {
    const char* pixels[kLanes];
    for (int i = 0; i < kLanes; ++i)
      pixels[i] = input + args.pixels[first + i < args.count ? first + i : args.count - 1].input;
    for (int next = 0; next < inputs; next += kSide<float>) {
      const int64_t channel = next + kSide<float> > inputs ? inputs - kSide<float> : next;
      TransposeRows<float, kSquaresInVector>(
          [&](int i) { return pixels[i] + channel * kFloatBytes; },
          [&](int i, auto column) {
            const auto x = __builtin_bit_cast(Floats, column);
            Store(planes + (channel + i) * kPlaneBytes, x);
            faults[i] = Fma(x, Splat(0.0F), faults[i]);
          });
    }
  }
  const Floats all = Abs(faults[0] + faults[1] + faults[2] + faults[3]);
  return ZeroLanes(AsInts(all)) == kAllLanes;
}

// Adds a slab to the sums of these outputs, which start from the bias if it is the first.
template <int kVectors>
static void AddPlanes(const PrunedArgs& args, const PrunedSlab& slab, int64_t output, int64_t end,
                      char* place) {
  const char* const planes = args.planes;
  const float* const weights = args.weights;
  const uint16_t* const rows = args.rows;
  for (; output < end; ++output, place += kPlaneBytes) {
    Floats sums[1][kVectors];
    if (&slab == args.slabs) {
      const Floats bias = Splat(static_cast<const float*>(args.epilogue.bias)[output]);
      ForEachSum(sums, [&](Floats& sum, int, int) { sum = bias; });
    } else {
      ForEachSum(sums, [&](Floats& sum, int, int v) { sum = Load(place + v * kVectorBytes); });
    }
    for (int64_t i = slab.starts[output], stop = slab.starts[output + 1]; i < stop; ++i) {
      const auto weight = LoadOperand<Floats>(weights + i);
      const char* plane = planes + rows[i];
      Pin(plane);
      ForEachSum(sums, [&](Floats& sum, int, int v) {
        Settle(sum = Fma(weight, Load(plane + v * kVectorBytes), sum));
      });
    }
    ForEachSum(sums, [&](Floats sum, int, int v) { Store(place + v * kVectorBytes, sum); });
  }
}

// Zero times infinity or NaN is NaN. So this makes a NaN of each sum that has left out such an
// input.
[[gnu::cold]] static void AddLeftOutFaults(const PrunedArgs& args, const PrunedSlab& slab,
                                           int64_t output, int64_t end, char* place) {
  for (; output < end; ++output, place += kPlaneBytes) {
    uint32_t next = slab.starts[output];
    for (int64_t row = 0; row < slab.inputs * kPlaneBytes; row += kPlaneBytes) {
      if (next < slab.starts[output + 1] && args.rows[next] == row) {
        ++next;
        continue;
      }
      for (int64_t at = 0; at < args.count * kFloatBytes; at += kVectorBytes) {
        const Floats fault = TimesZero(Load(args.planes + row + at));
        Store(place + at, Select(IsNan(fault), fault, Load(place + at)));
      }
    }
  }
}

static void StorePlanes(const PrunedArgs& args, const char* sums, int64_t output, int width) {
  const int64_t vectors = (width + kLanes - 1) / kLanes;
  const int count = args.count;
  char* const tile = args.tile;
  for (int64_t pixel = 0; pixel < count; pixel += kSide<float>) {
    for (int64_t v = 0; v < vectors; ++v) {
      const char* const from = sums + v * kLanes * kPlaneBytes + pixel * kFloatBytes;
      TransposeRows<float, kSquaresInVector>(
          [&](int i) { return from + i * kPlaneBytes; },
          [&](int i, auto column) {
            Store(tile + ((pixel + i) * vectors + v) * kVectorBytes,
                  __builtin_bit_cast(Floats, column));
          });
    }
  }
  PADLESS_BASE_NAMESPACE::StoreFloatTile(args.epilogue, args.buffers, tile,
                                         static_cast<int>(vectors),
                                         {args.pixels, count, output, width});
}

static void ConvolvePruned(const PrunedArgs& args) {
  static constexpr decltype(&AddPlanes<1>) kAddPlanes[kPrunedVectors] = {
      AddPlanes<1>, AddPlanes<2>, AddPlanes<3>, AddPlanes<4>,
      AddPlanes<5>, AddPlanes<6>, AddPlanes<7>, AddPlanes<8>};
  const PrunedSlab* const last = args.slabs + args.slab_count - 1;
  for (const PrunedSlab* slab = args.slabs; slab <= last; ++slab) {
    const bool are_finite = MakePlanes(args, *slab);
    char* sums = args.sums;
    for (int64_t output = args.first_output; output < args.end_output; output += kPrunedOutputs) {
      const int64_t end =
          output + kPrunedOutputs < args.end_output ? output + kPrunedOutputs : args.end_output;
      kAddPlanes[(args.count - 1) / kLanes](args, *slab, output, end, sums);
      if (!are_finite) AddLeftOutFaults(args, *slab, output, end, sums);
      if (slab == last) StorePlanes(args, sums, output, static_cast<int>(end - output));
      if (args.slab_count > 1) sums += kPrunedOutputs * kPlaneBytes;
    }
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DIRECT_PRUNED_TILE_H_
