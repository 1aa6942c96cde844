// The epilogue of every convolution kernel: from a register tile of sums to the output.
//
// A clamp is inline. Curves go through one shared function, and so does a channel tail without
// masks, so that each of the many tile shapes stays small. store_bytes.h has the part for 8-bit
// outputs.
#ifndef PADLESS_KERNELS_STORE_H_
#define PADLESS_KERNELS_STORE_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Where a tile goes: `width` channels from `channel` on, of the first `count` pixels. Only the
// tile's last vector may be partial.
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

// Stores the first `bytes` of a vector for each of `count` pixels; fewer than a whole one.
void StoreTails(const Floats* tails, int64_t bytes, char* output, const Offsets* pixels, int count);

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

// Sets each sum to load(address of its bias). Loading for every pixel costs no more than copying,
// and GCC spills while it deals copies out.
template <class Vector, int kPixels, int kVectors, class Load>
PADLESS_INLINE void StartSums(Vector (&sums)[kPixels][kVectors], const char* bias,
                              const Load& load) {
  ForEachSum(sums, [&](Vector& sum, int, int64_t v) {
    Pin(bias);
    Settle(sum = load(bias + v * kVectorBytes));
  });
}

// Passes copies, because whatever has its address taken is kept out of registers.
template <class Vector, int kPixels, int kVectors>
PADLESS_INLINE void SpillAndStore(const Epilogue& epilogue, const Buffers& buffers,
                                  Vector (&sums)[kPixels][kVectors], const Destination& to) {
  Vector spilled[kPixels * kVectors];
  ForEachSum(sums, [&](Vector sum, int m, int v) { spilled[m * kVectors + v] = sum; });
  StoreAnyTile(epilogue, {nullptr, buffers.output, buffers.extra}, spilled, kVectors,
               {to.pixels, to.count, to.channel, to.width});
}

// Calls store<kCount>(address, pixel, first) to store kCount of a pixel's vectors from address()
// on, for all of a tile of kBytes elements.
template <int kPixels, int kVectors, int64_t kBytes, class Store>
PADLESS_INLINE void StoreVectors(const Buffers& buffers, const Destination& to,
                                 const Store& store) {
  constexpr int kLast = kVectors - 1;
  char* output = buffers.output + to.channel * kBytes;
  Pin(output);
  const auto store_up_to = [&]<int kWhole>() __attribute__((always_inline)) {
    PADLESS_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      if (m >= to.count) break;
      int64_t offset = to.pixels[m].output;
      store.template operator()<kWhole>(
          [&]() __attribute__((always_inline)) {
            Pin(offset);  // So that the store does the addition.
            return output + offset;
          },
          m, 0);
    }
  };
  if (__builtin_expect(to.width == kVectors * kLanes, 1)) {
    return store_up_to.template operator()<kVectors>();
  }
  store_up_to.template operator()<kLast>();
  const int lanes = to.width - kLast * kLanes;
  output += kBytes * kLanes * kLast;
#if defined(PADLESS_HAS_BYTE_MASKS)
  PADLESS_UNROLL
  for (int m = 0; m < kPixels; ++m) {
    if (m >= to.count) break;
    alignas(Floats) char tail[kBytes * kLanes];
    store.template operator()<1>([&] { return tail; }, m, kLast);
    if constexpr (kBytes == 1) {
      StoreFirstBytes(output + to.pixels[m].output, tail, lanes);
    } else {
      StoreFirst(output + to.pixels[m].output, Load(tail), lanes);
    }
  }
#else
  Floats tails[kPixels];
  PADLESS_UNROLL
  for (int m = 0; m < kPixels; ++m)
    store.template operator()<1>([&] { return reinterpret_cast<char*>(tails + m); }, m, kLast);
  StoreTails(tails, lanes * kBytes, output, to.pixels, to.count);
#endif
}

template <int kPixels, int kVectors>
PADLESS_INLINE void StoreTile(const Epilogue& epilogue, const Buffers& buffers,
                              Floats (&sums)[kPixels][kVectors], const Destination& to) {
  const Curve curve = epilogue.curve;
  if (__builtin_expect(curve > Curve::kClamp || buffers.extra != nullptr, 0)) {
    if (curve > Curve::kClamp || to.width != kVectors * kLanes) {
      return SpillAndStore(epilogue, buffers, sums, to);
    }
    const char* residual = buffers.extra + to.channel * kFloatBytes;
    ForEachSum(sums, [&](Floats& sum, int m, int v) {
      if (m < to.count) sum += Load(residual + to.pixels[m].extra + v * kVectorBytes);
    });
  }
  if (__builtin_expect(curve != Curve::kNone, 1)) {
    const Floats min = Splat(epilogue.min);
    ForEachSum(sums, [&](Floats& sum, int, int) { sum = Max(min, sum); });
  }
  if (curve == Curve::kClamp) {
    const Floats max = Splat(epilogue.max);
    ForEachSum(sums, [&](Floats& sum, int, int) { sum = Min(max, sum); });
  }
  StoreVectors<kPixels, kVectors, kFloatBytes>(
      buffers,
      to, [&]<int kCount>(const auto& address, int m, int first) __attribute__((always_inline)) {
        PADLESS_UNROLL
        for (int v = 0; v < kCount; ++v) Store(address() + v * kVectorBytes, sums[m][first + v]);
      });
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_STORE_H_
