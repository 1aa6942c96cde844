// The epilogue of every convolution kernel: from a register tile of sums to the output.
//
// A clamp is inline, and in large tiles so are hard-swish and PReLU, which cost less than the call
// would. Other curves go through one shared function, and so does a channel tail without masks, so
// that each of the many tile shapes stays small. store_bytes.h has the part for 8-bit outputs.
#ifndef PADLESS_KERNELS_EPILOGUE_STORE_H_
#define PADLESS_KERNELS_EPILOGUE_STORE_H_

#include "kernels/elementwise/curves.h"

// A set that only adds dot products calls those of the set that it adds them to.
namespace padless::kernels::PADLESS_BASE_NAMESPACE {

// The general cases. `tile` holds `vectors` aligned vectors for each pixel.
void StoreFloatTile(const Epilogue& epilogue, const Buffers& buffers, const void* tile, int vectors,
                    const Destination& to);
void StoreIntTile(const Epilogue& epilogue, const Buffers& buffers, const void* tile, int vectors,
                  const Destination& to);

// Stores the first `bytes` of a vector for each of `count` pixels; fewer than a whole one.
void StoreTails(const void* tails, int64_t bytes, char* output, const Offsets* pixels, int count);

}  // namespace padless::kernels::PADLESS_BASE_NAMESPACE

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

PADLESS_INLINE const char* BiasAt(const Epilogue& epilogue, int64_t channel) {
  return static_cast<const char*>(epilogue.bias) + channel * kFloatBytes;
}

// Calls visit(sum, pixel, vector) over a tile, unrolled.
template <class Vector, int kPixels, int kVectors, class Visit>
PADLESS_INLINE void ForEachSum(Vector (&sums)[kPixels][kVectors], const Visit& visit) {
  PADLESS_UNROLL
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    PADLESS_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) visit(sums[pixel][vector], pixel, vector);
  }
}

// What a tile's sums start from.
struct Starts {
  const char* values;
  int64_t pixel_bytes = 0;  // 0 if all pixels share them, as they do a bias.
};

// Sets each sum to load(address of its start). Loading for every pixel costs no more than copying,
// and GCC spills while it deals copies out.
template <class Vector, int kPixels, int kVectors, class Load>
PADLESS_INLINE void StartSums(Vector (&sums)[kPixels][kVectors], Starts starts, const Load& load) {
  const char* values = starts.values;
  ForEachSum(sums, [&](Vector& sum, int m, int64_t v) {
    if (m > 0 && v == 0) values += starts.pixel_bytes;
    Pin(values);
    Settle(sum = load(values + v * kVectorBytes));
  });
}

// Passes copies, because whatever has its address taken is kept out of registers.
template <class Vector, int kPixels, int kVectors>
PADLESS_INLINE void SpillAndStore(const Epilogue& epilogue, const Buffers& buffers,
                                  Vector (&sums)[kPixels][kVectors], const Destination& to) {
  Vector spilled[kPixels * kVectors];
  ForEachSum(sums, [&](Vector sum, int m, int v) { spilled[m * kVectors + v] = sum; });
  constexpr auto kStore = __is_same(Vector, Floats) ? PADLESS_BASE_NAMESPACE::StoreFloatTile
                                                    : PADLESS_BASE_NAMESPACE::StoreIntTile;
  kStore(epilogue, {nullptr, buffers.output, buffers.residual}, spilled, kVectors,
         {to.pixels, to.count, to.channel, to.width});
}

// The next functions store a tile of finished results, whose type has:
//   kPixels, kVectors, kElementBytes   its shape, and the size of an output
//   AtOnce(count)                      how many of a pixel's `count` vectors one store can take
//   Put<kCount>(to, pixel, vector)     stores that many, from `vector` on

// Stores the first kCount vectors of each pixel.
template <int kCount, class Results>
PADLESS_INLINE void StoreWholeVectors(const Results& results, char* output, const Destination& to) {
  constexpr int kAtOnce = Results::AtOnce(kCount);
  PADLESS_UNROLL
  for (int m = 0; m < Results::kPixels; ++m) {
    if (m >= to.count) break;
    int64_t offset = to.pixels[m].output;
    PADLESS_UNROLL
    for (int v = 0; v < kCount; v += kAtOnce) {
      Pin(offset);  // So that the store does the addition.
      results.template Put<kAtOnce>(output + offset + Results::kElementBytes * kLanes * v, m, v);
    }
  }
}

// Stores the first lanes of each pixel's last vector.
template <class Results>
PADLESS_INLINE void StorePartialVectors(const Results& results, char* output,
                                        const Destination& to) {
  constexpr int kLast = Results::kVectors - 1;
  const int lanes = to.width - kLast * kLanes;
  output += Results::kElementBytes * kLanes * kLast;
#if defined(PADLESS_HAS_BYTE_MASKS)
  PADLESS_UNROLL
  for (int m = 0; m < Results::kPixels; ++m) {
    if (m >= to.count) break;
    alignas(Floats) char tail[Results::kElementBytes * kLanes];
    results.template Put<1>(tail, m, kLast);
    if constexpr (Results::kElementBytes == 1) {
      StoreFirstBytes(output + to.pixels[m].output, tail, lanes);
    } else {
      StoreFirst(output + to.pixels[m].output, Load(tail), lanes);
    }
  }
#else
  Floats tails[Results::kPixels];
  PADLESS_UNROLL
  for (int m = 0; m < Results::kPixels; ++m) {
    results.template Put<1>(reinterpret_cast<char*>(tails + m), m, kLast);
  }
  PADLESS_BASE_NAMESPACE::StoreTails(tails, lanes * Results::kElementBytes, output, to.pixels,
                                     to.count);
#endif
}

template <class Results>
PADLESS_INLINE void StoreResults(const Results& results, const Buffers& buffers,
                                 const Destination& to) {
  char* output = buffers.output + to.channel * Results::kElementBytes;
  Pin(output);
  if (__builtin_expect(to.width == Results::kVectors * kLanes, 1)) {
    return StoreWholeVectors<Results::kVectors>(results, output, to);
  }
  StoreWholeVectors<Results::kVectors - 1>(results, output, to);
  StorePartialVectors(results, output, to);
}

template <int kTilePixels, int kTileVectors>
struct FloatResults {
  static constexpr int kPixels = kTilePixels;
  static constexpr int kVectors = kTileVectors;
  static constexpr int64_t kElementBytes = kFloatBytes;

  static constexpr int AtOnce(int /*count*/) { return 1; }

  template <int kCount>
  PADLESS_INLINE void Put(char* to, int pixel, int vector) const {
    Store(to, values[pixel][vector]);
  }

  const Floats (&values)[kPixels][kVectors];
};

PADLESS_INLINE Floats PRelu(Floats x, Floats slope) {
  return Select(x < Splat(0.0F), x * slope, x);
}

// kTakesSlopes is for the tiles that mostly come before a PReLU.
template <bool kTakesSlopes = false, int kPixels, int kVectors>
PADLESS_INLINE void StoreTile(const Epilogue& epilogue, const Buffers& buffers,
                              Floats (&sums)[kPixels][kVectors], const Destination& to) {
  constexpr bool kIsLarge = kPixels * kVectors >= 7;
  CurveKind curve = epilogue.curve.kind;
  if (__builtin_expect(curve > CurveKind::kClamp || buffers.residual != nullptr, 0)) {
    const bool has_slopes = kTakesSlopes && kIsLarge && epilogue.slopes != nullptr;
    if (kIsLarge && curve == CurveKind::kHardSwish && buffers.residual == nullptr) {
      ForEachSum(sums, [](Floats& sum, int, int) {
        Settle(sum = curves::HardSwish(Bundle<1>::Of(sum)).at[0]);
      });
      curve = CurveKind::kNone;
    } else if ((curve > CurveKind::kClamp && !has_slopes) || to.width != kVectors * kLanes) {
      return SpillAndStore(epilogue, buffers, sums, to);
    } else if (!has_slopes || buffers.residual != nullptr) {
      const char* residual = buffers.residual + to.channel * kFloatBytes;
      ForEachSum(sums, [&](Floats& sum, int m, int v) {
        if (m < to.count) sum += Load(residual + to.pixels[m].residual + v * kVectorBytes);
      });
    }
    if (has_slopes) {
      const float* const slopes = epilogue.slopes + to.channel;
      ForEachSum(sums, [&](Floats& sum, int, int64_t v) {
        Settle(sum = PRelu(sum, Load(slopes + v * kLanes)));
      });
      curve = CurveKind::kNone;
    }
  }
  if (__builtin_expect(curve != CurveKind::kNone, 1)) {
    const Floats min = Splat(epilogue.curve.min);
    ForEachSum(sums, [&](Floats& sum, int, int) { sum = Max(min, sum); });
  }
  if (curve == CurveKind::kClamp) {
    const Floats max = Splat(epilogue.curve.max);
    ForEachSum(sums, [&](Floats& sum, int, int) { sum = Min(max, sum); });
  }
  StoreResults(FloatResults<kPixels, kVectors>{sums}, buffers, to);
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_EPILOGUE_STORE_H_
