// The convolution microkernel: a register tile of kPixels x kVectors sums, fed segment by segment.
// Inside a pane all pixels share their taps, so it has no bounds test and knows no border.
//
// A product P (see enum Product) tells it how to multiply:
//   Sum, Input, Weights           the types of an accumulator and of the two operands
//   kTilePixels[vectors]          the tallest tile for each width; 0 where there is none
//   kStepBytes, kWeightBytes      the input, and the weights per accumulator, that one step uses
//   kOneStepPerTap                whether a panel never reads more than one step from a tap
//   P(args, panel)                may keep what the loads need in registers
//   LoadInput<kPartial>(from, n)  kPartial: only n bytes are there
//   LoadWeights, MultiplyAdd
//   kLanesAreOutputs              if not, sums start at zero and Gather(sums) makes one output
//   vector
#ifndef PADLESS_KERNELS_CONV_TILE_H_
#define PADLESS_KERNELS_CONV_TILE_H_

#include <utility>

#include "kernels/pixels.h"
#include "kernels/simd.h"
#include "kernels/store.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Holds the shorter side of the tile in registers, and streams the longer one past it.
template <bool kPartial, class P, int kPixels, int kVectors>
PADLESS_INLINE void Step(const P& product, typename P::Sum (&sums)[kPixels][kVectors],
                         const char* const (&inputs)[kPixels], int64_t at, int bytes,
                         const char* weights) {
  const auto input = [&](int m) {
    return product.template LoadInput<kPartial>(inputs[m] + at, bytes);
  };
  const auto weight = [&](int v) { return P::LoadWeights(weights + v * P::kWeightBytes); };
  if constexpr (kPixels >= kVectors) {
    typename P::Weights held[kVectors];
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) held[v] = weight(v);
    PADLESS_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      const typename P::Input x = input(m);
      PADLESS_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[m][v] = P::MultiplyAdd(x, held[v], sums[m][v]);
    }
  } else {
    typename P::Input held[kPixels];
    PADLESS_UNROLL
    for (int m = 0; m < kPixels; ++m) held[m] = input(m);
    PADLESS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const typename P::Weights w = weight(v);
      PADLESS_UNROLL
      for (int m = 0; m < kPixels; ++m) sums[m][v] = P::MultiplyAdd(held[m], w, sums[m][v]);
    }
  }
}

template <class P, int kPixels, int kVectors>
PADLESS_INLINE void Accumulate(const ConvArgs& args, const Panel& panel,
                               typename P::Sum (&sums)[kPixels][kVectors],
                               const char* const (&inputs)[kPixels]) {
  constexpr int64_t kStepWeights = kVectors * P::kWeightBytes;
  const P product(args, panel);
  const Segment* const end = args.segments + args.segment_count;
  for (const Segment* segment = args.segments; segment != end; ++segment) {
    const char* weights = panel.weights + segment->step * kStepWeights;
    int64_t at = panel.input + segment->input;
    if constexpr (P::kOneStepPerTap) {
      if (panel.tap_bytes == P::kStepBytes) {
        Step<false>(product, sums, inputs, at, 0, weights);
      } else {
        Step<true>(product, sums, inputs, at, static_cast<int>(panel.tap_bytes), weights);
      }
    } else {
      const int64_t bytes = segment->taps * panel.tap_bytes;
      const int64_t rest = bytes & (P::kStepBytes - 1);
      for (const int64_t stop = at + bytes - rest; at != stop; at += P::kStepBytes) {
        Step<false>(product, sums, inputs, at, 0, weights);
        weights += kStepWeights;
      }
      if constexpr (P::kHasTails) {
        if (rest != 0) Step<true>(product, sums, inputs, at, static_cast<int>(rest), weights);
      }
    }
  }
}

// Computes kPixels pixels for the panels from `panel` on, while they are kVectors wide, so that
// those pixels' inputs stay in L1. Returns the first panel that it left.
template <class P, int kPixels, int kVectors>
const Panel* ConvTile(const ConvArgs& args, const Offsets* pixels, const Panel* panel) {
  using Sum = typename P::Sum;
  const char* inputs[kPixels];
  PADLESS_UNROLL
  for (int m = 0; m < kPixels; ++m) inputs[m] = args.buffers.input + pixels[m].input;

  const Panel* const end = args.panels + args.panel_count;
  for (; panel != end && panel->vectors == kVectors; ++panel) {
    const Destination to = {pixels, kPixels, panel->channel, panel->width};
    Sum sums[kPixels][kVectors];
    if constexpr (P::kLanesAreOutputs) {
      ForEachSum(sums, [&](Sum& sum, int, int64_t v) {
        sum = LoadBias<Sum>(args.epilogue, to.channel + v * kLanes);
      });
      Accumulate<P>(args, *panel, sums, inputs);
      StoreTile(args.epilogue, args.buffers, sums, to);
    } else {
      ForEachSum(sums, [](Sum& sum, int, int) { sum = Splat(0.0F); });
      Accumulate<P>(args, *panel, sums, inputs);
      Sum outputs[kPixels][1];
      ForEachSum(outputs, [&](Sum& output, int m, int) {
        output = P::Gather(sums[m]) + LoadBias(args.epilogue, to.channel);
      });
      StoreTile(args.epilogue, args.buffers, outputs, to);
    }
  }
  return panel;
}

// ConvTile for every shape that P has, by [(vectors - 1) * kMaxTilePixels + pixels - 1].
template <class P, class Indices = std::make_integer_sequence<int, kMaxVectors * kMaxTilePixels>>
struct TileTable;

template <class P, int... kIndices>
struct TileTable<P, std::integer_sequence<int, kIndices...>> {
  using Function = const Panel* (*)(const ConvArgs&, const Offsets*, const Panel*);

  template <int kPixels, int kVectors>
  static constexpr Function Entry() {
    if constexpr (kPixels <= P::kTilePixels[kVectors]) return &ConvTile<P, kPixels, kVectors>;
    return nullptr;
  }

  static constexpr Function kFunctions[] = {
      Entry<kIndices % kMaxTilePixels + 1, kIndices / kMaxTilePixels + 1>()...};
};

// The widest panel sets the tile's height. Remainders are spread: 14 pixels go as 5 + 5 + 4, since
// 6 + 6 + 2 would leave the last tile waiting on the latency of its few sums.
template <class P>
void Convolve(const ConvArgs& args) {
  const Panel* const end = args.panels + args.panel_count;
  int tallest = kMaxTilePixels;
  for (const Panel* panel = args.panels; panel != end; ++panel) {
    if (P::kTilePixels[panel->vectors] < tallest) tallest = P::kTilePixels[panel->vectors];
  }
  PixelCursor cursor(args.pixels);
  const int64_t tiles = (cursor.total() + tallest - 1) / tallest;
  const int64_t taller_tiles = cursor.total() % tiles;
  const auto height = static_cast<int>(cursor.total() / tiles);
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const int count = height + (tile < taller_tiles ? 1 : 0);
    Offsets pixels[kMaxTilePixels];
    for (int m = 0; m < count; ++m) pixels[m] = cursor.Next();
    for (const Panel* panel = args.panels; panel != end;) {
      const int shape = (panel->vectors - 1) * kMaxTilePixels + count - 1;
      panel = TileTable<P>::kFunctions[shape](args, pixels, panel);
    }
  }
}

template <class P>
constexpr ConvKernel MakeConvKernel() {
  ConvKernel kernel = {&Convolve<P>, {}};
  for (int vectors = 0; vectors <= kMaxVectors; ++vectors) {
    kernel.tile_pixels[vectors] = P::kTilePixels[vectors];
  }
  return kernel;
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_CONV_TILE_H_
