#include "kernels/epilogue/store.h"

#include "kernels/elementwise/curves.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// Calls finish(sum, pixel, channel, lanes) for each vector that holds any of the tile's channels.
template <class Vector, class Finish>
PADLESS_INLINE void ForEachVector(const Vector* sums, int vectors, const Destination& to,
                                  const Finish& finish) {
  for (int done = 0; done < to.width; done += kLanes, ++sums) {
    const int lanes = LanesFor(to.width - done);
    for (int64_t m = 0; m < to.count; ++m) {
      finish(sums[m * vectors], to.pixels[m], to.channel + done, lanes);
    }
  }
}

// Rounding::kFp32. Clamping first keeps the conversion in range; the bounds are whole numbers, so
// the result is the same.
Ints RequantizeInFloats(const Requantization& requantization, Ints sum, int64_t channel) {
  const Floats scaled = ToFloats(sum) * Load(requantization.factors + channel);
  return RoundToInts(Min(Splat(requantization.max), Max(Splat(requantization.min), scaled)));
}

// Rounding::kTfliteDouble. A scale of 1 or more needs 64 bits, so this goes lane by lane.
Ints RequantizeFixedPoint(const Requantization& requantization, Ints sum, int64_t channel) {
  int32_t values[kLanes];
  Store(values, sum);
  const auto min = static_cast<int64_t>(requantization.min);
  const auto max = static_cast<int64_t>(requantization.max);
  // A sum this large is clamped whatever the multiplier, so cutting it off only prevents overflow.
  constexpr int64_t kSaturated = int64_t{1} << 31;
  for (int i = 0; i < kLanes; ++i) {
    const int64_t shift = requantization.shifts[channel + i];
    const int64_t right = shift > 0 ? shift : 0;
    const int64_t left = right - shift;
    int64_t x = int64_t{values[i]} << left;
    x = x > kSaturated ? kSaturated : (x < -kSaturated ? -kSaturated : x);
    x = (x * requantization.factors[channel + i] + (int64_t{1} << 30)) >> 31;
    const int64_t magnitude = ((x < 0 ? -x : x) + (int64_t{1} << right >> 1)) >> right;
    x = x < 0 ? -magnitude : magnitude;
    values[i] = static_cast<int32_t>(x < min ? min : (x > max ? max : x));
  }
  return Load<Ints>(values);
}

}  // namespace

void StoreAnyTile(const Epilogue& epilogue, const Buffers& buffers, const Floats* sums, int vectors,
                  const Destination& to) {
  const char* const residual = buffers.residual;
  char* const output = buffers.output;
  const auto store_with = [&](const auto& activate) {
    ForEachVector(sums, vectors, to, [&](Floats x, const Offsets& at, int64_t channel, int lanes) {
      if (residual != nullptr) {
        const char* from = residual + at.residual + channel * kFloatBytes;
        x += lanes == kLanes ? Load(from) : LoadFirst(from, lanes);
      }
      StoreLanes(output + at.output + channel * kFloatBytes, activate(x), lanes);
    });
  };
  WithCurve(epilogue.curve, store_with);
}

void StoreAnyTile(const Epilogue& epilogue, const Buffers& buffers, const Ints* sums, int vectors,
                  const Destination& to) {
  const Requantization& requantization = epilogue.requantization;
  ForEachVector(sums, vectors, to, [&](Ints sum, const Offsets& at, int64_t channel, int lanes) {
    const Ints steps = requantization.fixed_point
                           ? RequantizeFixedPoint(requantization, sum, channel)
                           : RequantizeInFloats(requantization, sum, channel);
    StoreByteLanes(buffers.output + at.output + channel, steps + Splat(requantization.zero_point),
                   lanes);
  });
}

void StoreTails(const Floats* tails, int64_t bytes, char* output, const Offsets* pixels,
                int count) {
  const char* from = reinterpret_cast<const char*>(tails);
  PADLESS_UNROLL
  for (int64_t piece = kVectorBytes / 2; piece > 0; piece /= 2) {
    if ((bytes & piece) == 0) continue;
    for (int64_t m = 0; m < count; ++m) {
      __builtin_memcpy(output + pixels[m].output, from + m * kVectorBytes, piece);
    }
    from += piece;
    output += piece;
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
