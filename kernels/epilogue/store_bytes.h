// The epilogue for 8-bit outputs: scale, round, clamp and narrow. It is inline where every scale is
// below 1, as in nearly all models.
#ifndef PADLESS_KERNELS_EPILOGUE_STORE_BYTES_H_
#define PADLESS_KERNELS_EPILOGUE_STORE_BYTES_H_

#include "kernels/epilogue/store.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Turns sums into output steps. Needs Requantization::shrinks. The factors and shifts are in the
// order of the sums.
template <int kPixels, int kVectors>
PADLESS_INLINE void Shrink(const Requantization& requantization, const char* factors,
                           const char* shifts, Ints (&sums)[kPixels][kVectors]) {
  if (__builtin_expect(!requantization.fixed_point, 1)) {
    return ForEachSum(sums, [&](Ints& sum, int, int64_t v) {
      sum = RoundToInts(ToFloats(sum) * Load(factors + v * kVectorBytes));
    });
  }
  PADLESS_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    const auto multiplier = Load<Ints>(factors + v * kVectorBytes);
    const auto shift = Load<Ints>(shifts + v * kVectorBytes);
    PADLESS_UNROLL
    for (auto& pixel : sums) pixel[v] = ScaleFixedPoint(pixel[v], multiplier, shift);
  }
}

// Clamps output steps and adds the zero point. Four vectors become one as early as they can, so
// that they share the remaining work.
template <Order kOrder, int kPixels, int kVectors, int kCount>
PADLESS_INLINE void NarrowToBytes(const Requantization& requantization,
                                  Ints (&steps)[kPixels][kVectors], Bytes (&bytes)[kCount]) {
  constexpr int kLast = kPixels * kVectors - 1;
  const auto at = [&](int i) __attribute__((always_inline)) {
    return i < kLast ? steps[i / kVectors][i % kVectors] : steps[kPixels - 1][kVectors - 1];
  };
  Shorts shorts[kLast / 2 + 1];
  PADLESS_UNROLL
  for (int i = 0; i <= kLast / 2; ++i) shorts[i] = SaturateToShorts(at(2 * i), at(2 * i + 1));
  if (requantization.narrow.minus_min != 0) {  // Not after a ReLU.
    const auto minus_min = SplatWord<Shorts>(requantization.narrow.minus_min);
    PADLESS_UNROLL
    for (Shorts& x : shorts) x = AddSaturating(x, minus_min);
  }
  const auto range = SplatWord<Bytes>(requantization.narrow.range);
  const auto lowest = SplatWord<Bytes>(requantization.narrow.lowest);
  PADLESS_UNROLL
  for (int i = 0; i < kCount; ++i) {
    const Shorts second = shorts[2 * i < kLast / 2 ? 2 * i + 1 : 2 * i];
    bytes[i] = Min(range, SaturateToBytes<kOrder>(shorts[2 * i], second)) + lowest;
  }
}

// A tile's bytes, back to back in vectors that each hold what four vectors of sums did.
template <int kTilePixels, int kTileVectors>
struct ByteResults {
  static constexpr int kPixels = kTilePixels;
  static constexpr int kVectors = kTileVectors;
  static constexpr int64_t kElementBytes = 1;

  // A store must not straddle two pixels or two vectors of bytes.
  static constexpr int AtOnce(int count) {
    if (kVectors % 4 == 0 && count % 4 == 0) return 4;
    return kVectors % 2 == 0 && count % 2 == 0 ? 2 : 1;
  }

  template <int kCount>
  PADLESS_INLINE void Put(char* to, int pixel, int vector) const {
    const int index = pixel * kVectors + vector;
    StorePiece<kCount * kLanes>(to, bytes[index / 4], index % 4 / kCount);
  }

  Bytes bytes[(kPixels * kVectors + 3) / 4];
};

// Order::kPairs needs all the channels of both vectors.
template <Order kOrder, int kPixels, int kVectors>
PADLESS_INLINE void StoreSteps(const Requantization& requantization, const Buffers& buffers,
                               Ints (&steps)[kPixels][kVectors], const Destination& to) {
  ByteResults<kPixels, kVectors> results;
  NarrowToBytes<kOrder>(requantization, steps, results.bytes);
  StoreResults(results, buffers, to);
}

template <int kPixels, int kVectors>
PADLESS_INLINE void StoreTile(const Epilogue& epilogue, const Buffers& buffers,
                              Ints (&sums)[kPixels][kVectors], const Destination& to) {
  const Requantization& requantization = epilogue.requantization;
  if (!requantization.shrinks) return SpillAndStore(epilogue, buffers, sums, to);
  Shrink(requantization, reinterpret_cast<const char*>(requantization.factors + to.channel),
         reinterpret_cast<const char*>(requantization.shifts + to.channel), sums);
  StoreSteps<Order::kChannels>(requantization, buffers, sums, to);
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_EPILOGUE_STORE_BYTES_H_
