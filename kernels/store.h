// The epilogue of every convolution kernel: from a register tile of sums to the output.
//
// Whole vectors with a clamp are stored inline. Channel tails, curves and fixed-point rounding go
// through one shared function, so that each of the many tile shapes stays small.
#ifndef PADLESS_KERNELS_STORE_H_
#define PADLESS_KERNELS_STORE_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Where a tile goes: `width` channels from `channel` on, of the first `count` pixels.
struct Destination {
  const Offsets* pixels;
  int count;
  int64_t channel;
  int width;
};

// The general case. `sums` holds `vectors` vectors for each pixel.
void StoreAnyTile(const Epilogue& epilogue, const Buffers& buffers, const Floats* sums, int vectors,
                  const Destination& to);
void StoreAnyTile(const Epilogue& epilogue, const Buffers& buffers, const Ints* sums, int vectors,
                  const Destination& to);

template <class Vector = Floats>
PADLESS_INLINE Vector LoadBias(const Epilogue& epilogue, int64_t channel) {
  return Load<Vector>(static_cast<const char*>(epilogue.bias) + channel * kFloatBytes);
}

// Rounding::kFp32. Clamping first keeps the conversion in range; the bounds are whole numbers, so
// the result is the same.
PADLESS_INLINE Ints Requantize(Ints sum, Floats scale, Floats min, Floats max, Ints zero_point) {
  return RoundToInts(Min(max, Max(min, ToFloats(sum) * scale))) + zero_point;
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

// Works on a copy, because taking the tile's own address would keep it out of registers.
template <class Vector, int kPixels, int kVectors>
PADLESS_INLINE void SpillAndStore(const Epilogue& epilogue, const Buffers& buffers,
                                  Vector (&sums)[kPixels][kVectors], Destination to) {
  Vector spilled[kPixels * kVectors];
  ForEachSum(sums, [&](Vector sum, int m, int v) { spilled[m * kVectors + v] = sum; });
  StoreAnyTile(epilogue, buffers, spilled, kVectors, to);
}

template <int kPixels, int kVectors>
PADLESS_INLINE void StoreTile(const Epilogue& epilogue, const Buffers& buffers,
                              Floats (&sums)[kPixels][kVectors], Destination to) {
  if (to.width != kVectors * kLanes || epilogue.curve != Curve::kNone) {
    SpillAndStore(epilogue, buffers, sums, to);
    return;
  }
  if (buffers.extra != nullptr) {
    const char* residual = buffers.extra + to.channel * kFloatBytes;
    ForEachSum(sums, [&](Floats& sum, int m, int v) {
      if (m < to.count) sum += Load(residual + to.pixels[m].extra + v * kVectorBytes);
    });
  }
  if (epilogue.min != -kInfinity) {
    const Floats min = Splat(epilogue.min);
    ForEachSum(sums, [&](Floats& sum, int, int) { sum = Max(min, sum); });
  }
  if (epilogue.max != kInfinity) {
    const Floats max = Splat(epilogue.max);
    ForEachSum(sums, [&](Floats& sum, int, int) { sum = Min(max, sum); });
  }
  char* const output = buffers.output + to.channel * kFloatBytes;
  char* pixel = nullptr;
  ForEachSum(sums, [&](Floats sum, int m, int v) {
    if (m >= to.count) return;
    if (v == 0) pixel = output + to.pixels[m].output;
    Store(pixel + v * kVectorBytes, sum);
  });
}

template <int kPixels, int kVectors>
PADLESS_INLINE void StoreTile(const Epilogue& epilogue, const Buffers& buffers,
                              Ints (&sums)[kPixels][kVectors], Destination to) {
  if (to.width != kVectors * kLanes || epilogue.scales == nullptr) {
    SpillAndStore(epilogue, buffers, sums, to);
    return;
  }
  const float* const scales = epilogue.scales + to.channel;
  const Floats min = Splat(epilogue.min);
  const Floats max = Splat(epilogue.max);
  const Ints zero_point = Splat(epilogue.output_zero_point);
  char* const output = buffers.output + to.channel;
  char* pixel = nullptr;
  ForEachSum(sums, [&](Ints sum, int m, int64_t v) {
    if (m >= to.count) return;
    if (v == 0) pixel = output + to.pixels[m].output;
    StoreLowBytes(pixel + v * kLanes,
                  Requantize(sum, Load(scales + v * kLanes), min, max, zero_point));
  });
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_STORE_H_
