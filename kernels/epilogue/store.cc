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

// Walks a tile's place in one buffer, vector by vector in the order of the sums.
template <int64_t Offsets::*kBuffer>
class TileCursor {
 public:
  PADLESS_INLINE TileCursor(const Destination& to, int vectors)
      : pixel_(to.pixels),
        first_(to.channel * kFloatBytes),
        last_(first_ + (vectors - 1) * kVectorBytes),
        last_lanes_(to.width - (vectors - 1) * kLanes),
        byte_(first_) {}

  // Calls visit(offset, lanes) for the next vector.
  template <class Visit>
  PADLESS_INLINE void Next(const Visit& visit) {
    const int64_t offset = pixel_->*kBuffer + byte_;
    if (byte_ != last_) {
      visit(offset, kLanes);
      byte_ += kVectorBytes;
    } else {
      visit(offset, last_lanes_);
      byte_ = first_;
      ++pixel_;
    }
  }

 private:
  const Offsets* pixel_;
  int64_t first_;
  int64_t last_;
  int last_lanes_;
  int64_t byte_;
};

// For any tile. Bundles run on from pixel to pixel, so that they are full whatever its shape.
template <class Activate>
[[gnu::flatten, gnu::noinline]] void StoreByCursor(const Activate activate, const Buffers& buffers,
                                                   const Floats* sums, int vectors,
                                                   const Destination& to) {
  PADLESS_CHECK(to.width > (vectors - 1) * kLanes);
  const char* const residual = buffers.residual;
  char* const output = buffers.output;
  TileCursor<&Offsets::residual> residuals(to, vectors);
  TileCursor<&Offsets::output> outputs(to, vectors);
  const auto finish = [&]<int kCount>(Bundle<kCount> x) {
    if (residual != nullptr) {
      PADLESS_UNROLL
      for (Floats& sum : x.at) {
        residuals.Next([&](int64_t at, int lanes) {
          sum += lanes == kLanes ? Load(residual + at) : LoadFirst(residual + at, lanes);
        });
      }
    }
    x = activate(x);
    PADLESS_UNROLL
    for (const Floats& result : x.at) {
      outputs.Next([&](int64_t at, int lanes) { StoreLanes(output + at, result, lanes); });
    }
  };
  const char* from = reinterpret_cast<const char*>(sums);
  int left = to.count * vectors;
  for (; left >= kBundled; left -= kBundled, from += kBundled * kVectorBytes) {
    finish(Bundle<kBundled>::From(from));
  }
  for (; left > 0; --left, from += kVectorBytes) finish(Bundle<1>::From(from));
}

// The usual case, with whole vectors and no residual, needs no test between its stores.
template <int kVectors, class Activate>
[[gnu::flatten, gnu::noinline]] void StoreWholePixels(const Activate activate, char* output,
                                                      const Floats* sums, const Destination& to) {
  output += to.channel * kFloatBytes;
  const Offsets* pixel = to.pixels;
  const Offsets* const end = pixel + to.count;
  const char* from = reinterpret_cast<const char*>(sums);
  const auto finish = [&]<int kCount>(Bundle<kCount> x) {
    x = activate(x);
    PADLESS_UNROLL
    for (int i = 0; i < kCount; i += kVectors, ++pixel) {
      char* const first = output + pixel->output;
      PADLESS_UNROLL
      for (int v = 0; v < kVectors; ++v) Store(first + v * kVectorBytes, x.at[i + v]);
    }
    from += kCount * kVectorBytes;
  };
  constexpr int kPixels = kBundled / kVectors;
  while (end - pixel >= kPixels) finish(Bundle<kPixels * kVectors>::From(from));
  while (kPixels > 1 && pixel != end) finish(Bundle<kVectors>::From(from));
}

// Rounding::kFp32. Clamping first keeps the conversion in range; the bounds are whole numbers, so
// the result is the same.
Ints RequantizeInFloats(const Requantization& requantization, Ints sum, int64_t channel) {
  const Floats scaled = ToFloats(sum) * Load(requantization.factors + channel);
  return RoundToInts(
      Min(Splat(requantization.bytes.max), Max(Splat(requantization.bytes.min), scaled)));
}

// Rounding::kTfliteDouble. A scale of 1 or more needs 64 bits, so this goes lane by lane.
Ints RequantizeFixedPoint(const Requantization& requantization, Ints sum, int64_t channel) {
  int32_t values[kLanes];
  Store(values, sum);
  const auto min = static_cast<int64_t>(requantization.bytes.min);
  const auto max = static_cast<int64_t>(requantization.bytes.max);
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

// Without a curve or a residual, the way of floats only moves bits, so it takes integers too.
void StoreWideTile(const Epilogue& epilogue, const Buffers& buffers, const Ints* sums, int vectors,
                   const Destination& to) {
  const Requantization& requantization = epilogue.requantization;
  Floats results[kRegisters];
  PADLESS_CHECK(to.count * vectors <= kRegisters);
  for (int v = 0; v < vectors; ++v) {
    const Floats factor = Load(requantization.factors + (to.channel + int64_t{v} * kLanes));
    for (int i = v; i < to.count * vectors; i += vectors) {
      results[i] =
          requantization.output == DataType::kInt32 ? Load(sums + i) : ToFloats(sums[i]) * factor;
    }
  }
  StoreFloatTile(epilogue, buffers, results, vectors, to);
}

}  // namespace

void StoreFloatTile(const Epilogue& epilogue, const Buffers& buffers, const void* tile, int vectors,
                    const Destination& to) {
  const auto* const sums = static_cast<const Floats*>(tile);
  if (epilogue.slopes != nullptr) {
    return ForEachVector(sums, vectors, to,
                         [&](Floats sum, const Offsets& at, int64_t channel, int lanes) {
                           const int64_t byte = channel * kFloatBytes;
                           if (buffers.residual != nullptr)
                             sum += LoadFirst(buffers.residual + at.residual + byte, lanes);
                           StoreLanes(buffers.output + at.output + byte,
                                      PRelu(sum, Load(epilogue.slopes + channel)), lanes);
                         });
  }
  curves::WithCurve(epilogue.curve, [&](auto curve) {
    if (buffers.residual == nullptr && to.width == vectors * kLanes) {
      if (vectors == 1) return StoreWholePixels<1>(curve, buffers.output, sums, to);
      if (vectors == 2) return StoreWholePixels<2>(curve, buffers.output, sums, to);
      if (vectors == 3) return StoreWholePixels<3>(curve, buffers.output, sums, to);
      if (vectors == 4) return StoreWholePixels<4>(curve, buffers.output, sums, to);
    }
    StoreByCursor(curve, buffers, sums, vectors, to);
  });
}

void StoreIntTile(const Epilogue& epilogue, const Buffers& buffers, const void* tile, int vectors,
                  const Destination& to) {
  const auto* const sums = static_cast<const Ints*>(tile);
  const Requantization& requantization = epilogue.requantization;
  if (requantization.output == DataType::kFloat32 || requantization.output == DataType::kInt32) {
    return StoreWideTile(epilogue, buffers, sums, vectors, to);
  }
  ForEachVector(sums, vectors, to, [&](Ints sum, const Offsets& at, int64_t channel, int lanes) {
    const Ints steps = requantization.fixed_point
                           ? RequantizeFixedPoint(requantization, sum, channel)
                           : RequantizeInFloats(requantization, sum, channel);
    StoreByteLanes(buffers.output + at.output + channel,
                   steps + Splat(requantization.bytes.zero_point), lanes);
  });
}

void StoreTails(const void* tails, int64_t bytes, char* output, const Offsets* pixels, int count) {
  const char* from = static_cast<const char*>(tails);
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
