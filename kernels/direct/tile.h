// The direct tile: kPixels x kVectors sums in registers, fed segment by segment. Inside a pane all
// pixels share their taps, and a mixed tile is told every address, so it has no bounds test and
// knows no border.
//
// A product P tells it how to multiply:
//   kName, kTypes, kLayout     as in DirectKernel
//   Input, Weights, Sum        the types of the two operands and of an accumulator
//   Output                     Floats or Ints, whichever has the bits of a Sum
//   kTilePixels[vectors]       the tallest tile for each width; 0 where there is none
//   kStepBytes                 the input that one step reads
//   P(args, panel)             may keep what the loads need in registers
//   LoadInput<kPartial>(from, bytes), LoadWeights, MultiplyAdd
//   Feeder                     optional: readies a tile's inputs for each panel; see byte_feeder.h
//   Gather(sums)               optional: makes one vector of outputs from a pixel's sums
#ifndef PADLESS_KERNELS_DIRECT_TILE_H_
#define PADLESS_KERNELS_DIRECT_TILE_H_

#include <utility>

#include "kernels/epilogue/store_bytes.h"
#include "kernels/pixel_cursor.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Eight sums hide the latency of two multiply units. More pixels would only save loads of weights,
// while each needs a general register for its pointer, and at some strides a way of L1.
inline constexpr int kTallestTile = 8;

// The tallest tile that leaves registers for its shorter side, one operand of the other, and
// `spare` more.
constexpr int TallestTile(int vectors, int limit = kTallestTile, int spare = 0) {
  int pixels = limit;
  while (pixels * vectors + (pixels < vectors ? pixels : vectors) + 1 + spare > kRegisters)
    --pixels;
  return pixels;
}

// Holds the shorter side of the tile in registers, and streams the longer one past it.
template <bool kPartial, class P, int kPixels, int kVectors>
PADLESS_INLINE void Step(const P& product, typename P::Sum (&sums)[kPixels][kVectors],
                         const char* const (&inputs)[kPixels], int64_t at, int bytes,
                         const char* weights) {
  const auto input = [&](int m) {
    return product.template LoadInput<kPartial>(inputs[m] + at, bytes);
  };
  const auto weight = [&](int v) { return P::LoadWeights(weights + v * kVectorBytes); };
  // Keeps a sum from moving into the register of an operand that is spent. A product of pairs needs
  // that register, and with 32 registers GCC spills a dot product only if it is kept.
  constexpr bool kKeeps = P::kLayout.depth == 1 || (P::kLayout.depth == 4 && kRegisters <= 16);
  const auto keep = []([[maybe_unused]] auto operand) __attribute__((always_inline)) {
    if constexpr (kKeeps) Settle(operand);
  };
  if constexpr (P::kLayout.use == LaneUse::kChannels) {
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v, at += P::kStepBytes, bytes -= P::kStepBytes) {
      const typename P::Weights w = weight(v);
      PADLESS_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        const auto x =
            v + 1 < kVectors ? product.template LoadInput<false>(inputs[m] + at, 0) : input(m);
        Settle(sums[m][v] = P::MultiplyAdd(x, w, sums[m][v]));
      }
    }
  } else if constexpr (kPixels >= kVectors) {
    typename P::Weights held[kVectors];
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) held[v] = weight(v);
    PADLESS_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      const typename P::Input x = input(m);
      PADLESS_UNROLL
      for (int v = 0; v < kVectors; ++v)
        Settle(sums[m][v] = P::MultiplyAdd(x, held[v], sums[m][v]));
      if constexpr (kVectors > 1) keep(x);
    }
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) keep(held[v]);
  } else {
    typename P::Input held[kPixels];
    PADLESS_UNROLL
    for (int m = 0; m < kPixels; ++m) held[m] = input(m);
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const typename P::Weights w = weight(v);
      PADLESS_UNROLL
      for (int m = 0; m < kPixels; ++m) Settle(sums[m][v] = P::MultiplyAdd(held[m], w, sums[m][v]));
    }
  }
}

// Weights from memory would stall the first tile that uses them, and leave the bus idle for the
// others. So the tiles fetch those of the next task, from front to back and at an even pace.
struct Fetcher {
  const char* next;
  int64_t pace;  // In bytes, for each request.
};

// In four steps. Four tiles then ask for as many lines as one reads.
template <int kVectors>
inline constexpr int kFetches = (kVectors * kVectorBytes + kLineBytes - 1) / kLineBytes;

// Whether the lanes are float outputs. Only such sums can be resumed.
template <class P>
inline constexpr bool kBroadcastsFloats =
    P::kTypes.sum == DataType::kFloat32&& P::kLayout.use == LaneUse::kOutputs;

// For a segment whose steps are listed.
template <bool kPartial, class P, int kPixels, int kVectors>
PADLESS_INLINE void StepThroughList(const P& product, typename P::Sum (&sums)[kPixels][kVectors],
                                    const char* const (&inputs)[kPixels], int64_t start, int bytes,
                                    const int64_t* offset, int64_t steps, const char* weights) {
  const int64_t* const end = offset + steps;
  do {
    int64_t at = start + *offset;
    Pin(at);
    Step<kPartial>(product, sums, inputs, at, bytes, weights);
    Pin(weights += kVectors * kVectorBytes);
  } while (++offset != end);
}

template <class P, int kPixels, int kVectors>
PADLESS_INLINE void Accumulate(const DirectArgs& args, const Panel& panel,
                               typename P::Sum (&sums)[kPixels][kVectors], const Offsets* pixels,
                               const char* (&inputs)[kPixels], Fetcher& fetcher) {
  constexpr int64_t kStepWeights = kVectors * kVectorBytes;
  constexpr bool kHasTails = !P::kLayout.JoinsTaps();  // A last step may lack some of its input.
  const P product(args, panel);
  const Segment* const end = args.segments + args.segment_count;
  for (const Segment* segment = args.segments; segment != end; ++segment) {
    if (__builtin_expect(segment->addresses != nullptr, 0)) {
      const char* const* const addresses = segment->addresses + pixels->position;
      PADLESS_UNROLL
      for (int m = 0; m < kPixels; ++m) inputs[m] = addresses[m];
    }
    const char* weights = panel.weights + segment->first_step * kStepWeights;
    int64_t at = panel.input + segment->input;
    if constexpr (P::kLayout.SpansGroups()) {
      const auto bytes = static_cast<int>(panel.tap_bytes);
      if (bytes == P::kStepBytes * (P::kLayout.use == LaneUse::kChannels ? kVectors : 1)) {
        StepThroughList<false>(product, sums, inputs, at, 0, args.step_offsets, segment->length,
                               weights);
      } else {
        StepThroughList<true>(product, sums, inputs, at, bytes, args.step_offsets, segment->length,
                              weights);
      }
    } else if (kBroadcastsFloats<P> && __builtin_expect(args.step_offsets != nullptr, 0)) {
      StepThroughList<false>(product, sums, inputs, at, 0, args.step_offsets, segment->length,
                             weights);
    } else {
      const int64_t stop = at + segment->length;
      const auto step = [&]() __attribute__((always_inline)) {
        Step<false>(product, sums, inputs, at, 0, weights);
        at += P::kStepBytes;
        weights += kStepWeights;
      };
      // NOLINTBEGIN(bugprone-infinite-loop): each step moves `at`.
      // Only the tiles that do most of the work are worth unrolling.
      if constexpr (!kHasTails && kPixels + 1 >= P::kTilePixels[kVectors]) {
        while (at <= stop - 4 * P::kStepBytes) {
          PADLESS_UNROLL
          for (int i = 0; i < kFetches<kVectors>; ++i) {
            Prefetch<2>(fetcher.next, 0);
            Pin(fetcher.next += fetcher.pace);
          }
          step();
          step();
          step();
          step();
        }
      }
      while (at <= stop - P::kStepBytes) step();
      // NOLINTEND(bugprone-infinite-loop)
      if constexpr (kHasTails) {
        if (at < stop) Step<true>(product, sums, inputs, at, static_cast<int>(stop - at), weights);
      }
    }
  }
}

// A tile's stores are scattered over its pixels, which the hardware's prefetchers do not follow.
template <int kPixels, int kVectors>
PADLESS_INLINE void PrefetchOutputs(const DirectArgs& args, const Destination& to) {
  const int64_t ahead = args.output_lookahead + to.channel * kFloatBytes;
  PADLESS_UNROLL
  for (int m = 0; m < kPixels; ++m) {
    PADLESS_UNROLL
    for (int64_t byte = 0; byte < kVectors * kVectorBytes; byte += kLineBytes) {
      Prefetch(args.buffers.output, to.pixels[m].output + ahead + byte);
    }
  }
}

template <class P, int kPixels, int kVectors>
PADLESS_INLINE void ConvTile(const DirectArgs& args, const Panel& panel, const Offsets* pixels,
                             const char* (&inputs)[kPixels], Starts starts, Fetcher& fetcher) {
  using Sum = typename P::Sum;
  using Output = typename P::Output;
  const Destination to = {pixels, kPixels, panel.channel, panel.width};
  if (P::kTypes.output == DataType::kFloat32 && args.output_lookahead != 0) {
    PrefetchOutputs<kPixels, kVectors>(args, to);
  }
  Sum sums[kPixels][kVectors];
  if constexpr (!requires { P::Gather(sums[0]); }) {
    if (kBroadcastsFloats<P> && __builtin_expect(args.resumes, 0)) {
      ForEachSum(sums, [&](Sum& sum, int m, int64_t v) {
        Settle(
            sum = Recast<Sum>(Load<Output>(starts.values + pixels[m].position + v * kVectorBytes)));
      });
    } else {
      StartSums(sums, starts, [](const char* bias) { return Recast<Sum>(Load<Output>(bias)); });
    }
    Accumulate<P>(args, panel, sums, pixels, inputs, fetcher);
    Output outputs[kPixels][kVectors];
    ForEachSum(sums, [&](Sum sum, int m, int v) { outputs[m][v] = Recast<Output>(sum); });
    if constexpr (kBroadcastsFloats<P> && kPixels + 1 >= P::kTilePixels[kVectors]) {
      StoreTile</*kTakesSlopes=*/true>(args.epilogue, args.buffers, outputs, to);
    } else {
      StoreTile(args.epilogue, args.buffers, outputs, to);
    }
  } else {
    ForEachSum(sums, [](Sum& sum, int, int) { sum = Splat(0.0F); });
    Accumulate<P>(args, panel, sums, pixels, inputs, fetcher);
    Sum outputs[kPixels][1];
    ForEachSum(outputs,
               [&](Sum& output, int m, int) { output = P::Gather(sums[m]) + Load(starts.values); });
    StoreTile(args.epilogue, args.buffers, outputs, to);
  }
}

// Computes the cursor's next tiles. Each goes through all the panels while
// its inputs are in L1.
template <class P, int kPixels, int kVectors>
static void ConvTiles(const DirectArgs& args, PixelCursor& cursor, int64_t tiles,
                      const char*& fetched, const Panel* begin, const Panel* end) {
  constexpr bool kIsFed = requires { typename P::Feeder; };
  const bool staged = kIsFed && args.staging.rows != nullptr;
  constexpr uint32_t kPaceOfOneTile = 4 * kVectorBytes * kVectors / kFetches<kVectors>;
  Fetcher fetcher = {fetched, kPaceOfOneTile * kPixels / args.task_pixels};
  if (fetcher.pace > kLineBytes) fetcher.pace = kLineBytes;
  for (; tiles > 0; --tiles) {
    Offsets pixels[kPixels];
    cursor.Next(pixels);
    const char* inputs[kPixels];
    PADLESS_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      inputs[m] = staged ? args.staging.rows + m * args.staging.row_bytes
                         : args.buffers.input + pixels[m].input;
    }
    if constexpr (kIsFed) {
      typename P::Feeder feeder(args, pixels, kPixels, end[-1]);
      for (const Panel* panel = begin; panel != end; ++panel) {
        const Panel view = feeder.Feed(*panel);
        ConvTile<P, kPixels, kVectors>(args, view, pixels, inputs, feeder.StartsFor(view), fetcher);
      }
    } else {
      for (const Panel* panel = begin; panel != end; ++panel) {
        ConvTile<P, kPixels, kVectors>(args, *panel, pixels, inputs,
                                       {BiasAt(args.epilogue, panel->channel)}, fetcher);
      }
    }
  }
  fetched = fetcher.next;
}

// ConvTiles for every shape that P has, by [(vectors - 1) * kTallestTile + pixels - 1].
template <class P, class Indices = std::make_integer_sequence<int, kMaxVectors * kTallestTile>>
struct TileTable;

template <class P, int... kIndices>
struct TileTable<P, std::integer_sequence<int, kIndices...>> {
  using Function = void (*)(const DirectArgs&, PixelCursor&, int64_t, const char*&, const Panel*,
                            const Panel*);

  template <int kPixels, int kVectors>
  static constexpr Function Entry() {
    if constexpr (kPixels <= P::kTilePixels[kVectors]) return &ConvTiles<P, kPixels, kVectors>;
    return nullptr;
  }

  static constexpr Function kFunctions[] = {
      Entry<kIndices % kTallestTile + 1, kIndices / kTallestTile + 1>()...};
};

// Makes one pass over the pixels for each stretch of equally wide panels. Remainders are spread: 14
// pixels go as 5 + 5 + 4, since 6 + 6 + 2 would leave the last tile waiting on its few sums.
template <class P>
void Convolve(const DirectArgs& args) {
  const Panel* const last = args.panels + args.panel_count;
  for (const Panel *begin = args.panels, *end = begin; begin != last; begin = end) {
    while (end != last && end->vectors == begin->vectors) ++end;
    PixelCursor cursor(args.pixels, args.mixed_pixels);
    const int tallest = P::kTilePixels[begin->vectors];
    PADLESS_CHECK(tallest > 0 && cursor.total() > 0);
    const int64_t tiles = (cursor.total() + tallest - 1) / tallest;
    const int64_t taller = cursor.total() % tiles;
    const int64_t shape = int64_t{begin->vectors - 1} * kTallestTile + cursor.total() / tiles - 1;
    if (taller > 0)
      TileTable<P>::kFunctions[shape + 1](args, cursor, taller, *args.next_weights, begin, end);
    TileTable<P>::kFunctions[shape](args, cursor, tiles - taller, *args.next_weights, begin, end);
  }
}

template <class P>
constexpr DirectKernel KernelOf(const SparseKernel* sparse = nullptr) {
  DirectKernel kernel = {P::kName, P::kTypes, P::kLayout, {}, &Convolve<P>};
  kernel.sparse = sparse;
  for (int vectors = 0; vectors <= kMaxVectors; ++vectors) {
    kernel.tile_pixels[vectors] = P::kTilePixels[vectors];
  }
  return kernel;
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DIRECT_TILE_H_
