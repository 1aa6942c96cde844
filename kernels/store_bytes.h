// The epilogue for 8-bit outputs: scale, round, clamp and narrow. It is inline where every scale is
// below 1, as in nearly all models.
#ifndef PADLESS_KERNELS_STORE_BYTES_H_
#define PADLESS_KERNELS_STORE_BYTES_H_

#include "kernels/store.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Turns sums into output steps. Needs Epilogue::shrinks. The factors and shifts are in the order
// of the sums.
template <int kPixels, int kVectors>
PADLESS_INLINE void Shrink(const Epilogue& epilogue, const char* factors, const char* shifts,
                           Ints (&sums)[kPixels][kVectors]) {
  if (__builtin_expect(!epilogue.fixed_point, 1)) {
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
PADLESS_INLINE void NarrowToBytes(const Epilogue& epilogue, Ints (&steps)[kPixels][kVectors],
                                  Bytes (&bytes)[kCount]) {
  constexpr int kLast = kPixels * kVectors - 1;
  const auto at = [&](int i) __attribute__((always_inline)) {
    return i < kLast ? steps[i / kVectors][i % kVectors] : steps[kPixels - 1][kVectors - 1];
  };
  Shorts shorts[kLast / 2 + 1];
  PADLESS_UNROLL
  for (int i = 0; i <= kLast / 2; ++i) shorts[i] = SaturateToShorts(at(2 * i), at(2 * i + 1));
  if (epilogue.narrow.minus_min != 0) {  // Not after a ReLU.
    const auto minus_min = SplatWord<Shorts>(epilogue.narrow.minus_min);
    PADLESS_UNROLL
    for (Shorts& x : shorts) x = AddSaturating(x, minus_min);
  }
  const auto range = SplatWord<Bytes>(epilogue.narrow.range);
  const auto lowest = SplatWord<Bytes>(epilogue.narrow.lowest);
  PADLESS_UNROLL
  for (int i = 0; i < kCount; ++i) {
    const Shorts second = shorts[2 * i < kLast / 2 ? 2 * i + 1 : 2 * i];
    bytes[i] = Min(range, SaturateToBytes<kOrder>(shorts[2 * i], second)) + lowest;
  }
}

// Order::kPairs needs all the channels of both vectors.
template <Order kOrder, int kPixels, int kVectors>
PADLESS_INLINE void StoreSteps(const Epilogue& epilogue, const Buffers& buffers,
                               Ints (&steps)[kPixels][kVectors], const Destination& to) {
  Bytes bytes[(kPixels * kVectors + 3) / 4];
  NarrowToBytes<kOrder>(epilogue, steps, bytes);
  StoreVectors<kPixels, kVectors, 1>(
      buffers,
      to, [&]<int kCount>(const auto& address, int m, int first) __attribute__((always_inline)) {
        constexpr int kAtOnce =
            (kVectors | kCount) % 4 == 0 ? 4 : ((kVectors | kCount) % 2 == 0 ? 2 : 1);
        PADLESS_UNROLL
        for (int64_t v = 0; v < kCount; v += kAtOnce) {
          const int64_t index = m * kVectors + first + v;
          StorePiece<kAtOnce * kLanes>(address() + v * kLanes, bytes[index / 4],
                                       index % 4 / kAtOnce);
        }
      });
}

template <int kPixels, int kVectors>
PADLESS_INLINE void StoreTile(const Epilogue& epilogue, const Buffers& buffers,
                              Ints (&sums)[kPixels][kVectors], const Destination& to) {
  if (!epilogue.shrinks) return SpillAndStore(epilogue, buffers, sums, to);
  Shrink(epilogue, reinterpret_cast<const char*>(epilogue.factors + to.channel),
         reinterpret_cast<const char*>(epilogue.shifts + to.channel), sums);
  StoreSteps<Order::kChannels>(epilogue, buffers, sums, to);
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_STORE_BYTES_H_
