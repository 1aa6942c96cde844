// The sparse tile. A word of bits lists a pixel's inputs that are not zero, and each of those
// multiplies one row of several panels. No branch depends on a single input.
//
// A weight is loaded for each multiply, where the direct tile shares it among its pixels. So the
// weights must come from L1, and the pixels' sums wait in memory while the others use them.
#ifndef PADLESS_KERNELS_DIRECT_SPARSE_TILE_H_
#define PADLESS_KERNELS_DIRECT_SPARSE_TILE_H_

#include "kernels/epilogue/store.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Bit i is set unless float i is +0. The second takes up to 64.
PADLESS_INLINE uint64_t NonzeroBits(const char* floats) {
  uint64_t zeros = 0;
  PADLESS_UNROLL
  for (int i = 0; i < kMostSparseSteps; i += kLanes)
    zeros |= uint64_t{ZeroLanes(Load<Ints>(floats + i * kFloatBytes))} << i;
  return ~zeros;
}
[[gnu::noinline]] static uint64_t NonzeroBits(const char* floats, int count) {
  uint64_t bits = 0;
  for (int i = 0; i < count; i += kLanes, floats += kVectorBytes) {
    const Floats x = i + kLanes <= count ? Load(floats) : LoadFirst(floats, count - i);
    bits |= uint64_t{ZeroLanes(AsInts(x)) ^ kAllLanes} << i;
  }
  return bits;
}

static int64_t CountZeros(const char* floats, int64_t count) {
  int64_t zeros = count;
  for (; count > 0; count -= kMostSparseSteps, floats += kMostSparseSteps * kFloatBytes) {
    const auto steps = static_cast<int>(count < kMostSparseSteps ? count : kMostSparseSteps);
    zeros -= __builtin_popcountll(NonzeroBits(floats, steps));
  }
  return zeros;
}

// Adding a zero turns -0 into +0, and in some modes flushes a denormal. A sum that passes through
// such a value on its way ends with the same bits, so it is enough to test the first and the last.
[[gnu::noinline]] static bool ZerosLeaveAlone(const char* sums, int64_t vectors) {
  const Floats zero = InRegister(Splat(0.0F));
  Ints changes = AsInts(zero + InRegister(Splat(-0.0F)));  // Rounding down makes that -0.
  for (int64_t v = 0; v < vectors; ++v) {
    const Floats sum = Load(sums + v * kVectorBytes);
    changes |= AsInts(sum + zero) ^ AsInts(sum);
  }
  return ZeroLanes(changes) == kAllLanes;
}

// Adds `steps` steps of one tap, from its channel `first` on, to the sums of all the pixels. Those
// lie as [panel][pixel][vector].
template <int kPanels, int kVectors>
PADLESS_INLINE void AddSparseBlock(const SparseArgs& args, int64_t tap, int64_t first, int steps) {
  constexpr int64_t kRowBytes = kVectors * kVectorBytes;
  constexpr int kPixelsAhead = 3;
  const int count = args.count;
  const int64_t step = tap * args.channels + first;
  const int64_t panel_bytes = args.taps * args.channels * kRowBytes;
  const bool is_last = step + steps == args.taps * args.channels;
  const char* weights[kPanels];
  PADLESS_UNROLL
  for (int p = 0; p < kPanels; ++p) Pin(weights[p] = args.panels[p].weights + step * kRowBytes);
  // Each pixel fetches its share of the next block, which after the last is that of the next
  // panels. A few pixels would fetch more than they read.
  int64_t ahead = is_last ? kPanels * panel_bytes - step * kRowBytes : steps * kRowBytes;
  const int64_t share = count < 8 ? 0 : args.block_steps * kRowBytes / count + 1;
  int64_t fetched = ahead;

  const char* const* const inputs = args.inputs + tap * count;
  const int64_t skipped = first * kFloatBytes;
  uint64_t next_bits = inputs[0] != nullptr ? NonzeroBits(inputs[0] + skipped, steps) : 0;
  for (int m = 0; m < count; ++m) {
    // The loop below ends unpredictably, so the next pixel's bits must be ready by then.
    uint64_t bits = next_bits;
    next_bits = 0;
    if (const char* const next = m + 1 < count ? inputs[m + 1] : nullptr)
      next_bits = steps == kMostSparseSteps ? NonzeroBits(next + skipped)
                                            : NonzeroBits(next + skipped, steps);
    if (m + kPixelsAhead < count) {
      PADLESS_UNROLL
      for (int64_t byte = 0; byte < kMostSparseSteps * kFloatBytes; byte += kLineBytes)
        Prefetch(inputs[m + kPixelsAhead], skipped + byte);
    }
    for (ahead += share; fetched < ahead; fetched += kLineBytes) {
      PADLESS_UNROLL
      for (int p = 0; p < kPanels; ++p) Prefetch<2>(weights[p], fetched);
    }
    if (is_last) {
      const int64_t channel = args.panels->channel * kFloatBytes;
      PADLESS_UNROLL
      for (int64_t byte = 0; byte < kPanels * kRowBytes; byte += kLineBytes) {
        Prefetch<2>(args.buffers.output, args.pixels[m].output + channel + byte);
        if (args.buffers.residual != nullptr)
          Prefetch<2>(args.buffers.residual, args.pixels[m].residual + channel + byte);
      }
    }
    if (bits == 0 && step > 0) continue;

    const auto place = [&](int p, int v) __attribute__((always_inline)) {
      return args.sums + (p * count + m) * kRowBytes + v * kVectorBytes;
    };
    Floats sums[kPanels][kVectors];
    if (step == 0) {
      const char* const bias = BiasAt(args.epilogue, args.panels->channel);
      ForEachSum(sums, [&](Floats& sum, int p, int v) {
        sum = Load(bias + p * kRowBytes + v * kVectorBytes);
      });
    } else {
      ForEachSum(sums, [&](Floats& sum, int p, int v) { sum = Load(place(p, v)); });
    }
    const char* values = bits != 0 ? inputs[m] + skipped : nullptr;
    Pin(values);
    for (; bits != 0; bits &= bits - 1) {
      const uint64_t i = static_cast<unsigned>(__builtin_ctzll(bits));
      const auto x = LoadOperand<Floats>(reinterpret_cast<const float*>(values) + i);
      uint64_t offset = i * kRowBytes;
      Pin(offset);
      PADLESS_UNROLL
      for (int p = 0; p < kPanels; ++p) {
        const char* row = weights[p] + offset;
        if constexpr (kVectors > 2) Pin(row);  // Or GCC makes an index for each vector.
        PADLESS_UNROLL
        for (int v = 0; v < kVectors; ++v)
          Settle(sums[p][v] = Fma(x, Load(row + v * kVectorBytes), sums[p][v]));
      }
    }
    ForEachSum(sums, [&](Floats sum, int p, int v) { Store(place(p, v), sum); });
  }
}

template <int kPanels, int kVectors>
[[gnu::noinline]] static void AddSparseBlocks(const SparseArgs& shared_args) {
  const SparseArgs args = shared_args;  // A copy, which the stores cannot alias.
  for (int64_t tap = 0; tap < args.taps; ++tap) {
    for (int64_t first = 0; first < args.channels; first += args.block_steps) {
      const int64_t left = args.channels - first;
      AddSparseBlock<kPanels, kVectors>(
          args, tap, first, static_cast<int>(left < args.block_steps ? left : args.block_steps));
    }
  }
}

// Finds the instance for the panels, of those from kPanels of kVectors on.
template <int kWidest, int kVectors = 2, int kPanels = 2>
PADLESS_INLINE void AddSparse(const SparseArgs& args) {
  if constexpr (kPanels * kVectors <= kMostSparseVectors) {
    if constexpr (kPanels * kVectors >= kLeastSparseVectors) {
      if (args.panel_count == kPanels && args.panels->vectors == kVectors)
        return AddSparseBlocks<kPanels, kVectors>(args);
    }
    AddSparse<kWidest, kVectors, kPanels + 1>(args);
  } else if constexpr (kVectors < kWidest) {
    AddSparse<kWidest, kVectors + 1>(args);
  } else {
    PADLESS_CHECK(false);
  }
}

// For panels of 2 to kWidest vectors.
template <int kWidest>
static bool ConvolveSparse(const SparseArgs& args) {
  const int vectors = args.panels->vectors;
  const int64_t all_vectors = int64_t{args.panel_count} * vectors;
  if (!ZerosLeaveAlone(BiasAt(args.epilogue, args.panels->channel), all_vectors)) return false;
  AddSparse<kWidest>(args);
  if (!ZerosLeaveAlone(args.sums, all_vectors * args.count)) return false;
  for (int64_t p = 0; p < args.panel_count; ++p) {
    PADLESS_BASE_NAMESPACE::StoreFloatTile(
        args.epilogue, args.buffers, args.sums + p * args.count * vectors * kVectorBytes, vectors,
        {args.pixels, args.count, args.panels[p].channel, args.panels[p].width});
  }
  return true;
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DIRECT_SPARSE_TILE_H_
