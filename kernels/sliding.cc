// Depthwise convolution with a sliding tile: neighbouring outputs share most of their columns, so
// each input vector is loaded once per kernel row and feeds every sum whose window holds it.
#include "kernels/pixels.h"
#include "kernels/simd.h"
#include "kernels/store.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// With a row of seven weights and one input, this fills 15 registers.
constexpr int kTile = 7;

struct FloatElements {
  explicit FloatElements(const SlidingArgs& /*args*/) {}

  template <bool kPartial>
  PADLESS_INLINE Floats LoadInput(const char* from, int count) const {
    return LoadLanes<kPartial>(from, count);
  }
  PADLESS_INLINE static Floats Start(const Epilogue& epilogue, int64_t channel) {
    return LoadBias(epilogue, channel);
  }
  PADLESS_INLINE static void Finish(const ConvArgs& args, Floats (&sums)[kTile][1],
                                    Destination to) {
    StoreTile(args.epilogue, args.buffers, sums, to);
  }
};

// Bytes are multiplied as floats, which is exact while a sum stays below 2^24 and needs one
// instruction a tap where integers need two.
struct ByteElements {
  static constexpr int32_t kBitsOfTwoPow23 = 0x4B000000;

  explicit ByteElements(const SlidingArgs& args)
      : exponent_and_flip(Splat(kBitsOfTwoPow23 | args.conv.flip)),
        zero_point(AsFloats(Splat(kBitsOfTwoPow23 | args.input_zero_point))) {}

  template <bool kPartial>
  PADLESS_INLINE Floats LoadInput(const char* from, int count) const {
    return AsFloats(LoadByteLanes<kPartial>(from, count) ^ exponent_and_flip) - zero_point;
  }
  PADLESS_INLINE static Floats Start(const Epilogue& /*epilogue*/, int64_t /*channel*/) {
    return Splat(0.0F);
  }
  PADLESS_INLINE static void Finish(const ConvArgs& args, Floats (&sums)[kTile][1],
                                    Destination to) {
    const Ints bias = LoadBias<Ints>(args.epilogue, to.channel);
    Ints totals[kTile][1];
    ForEachSum(totals, [&](Ints& total, int m, int) { total = Truncate(sums[m][0]) + bias; });
    StoreTile(args.epilogue, args.buffers, totals, to);
  }

  Ints exponent_and_flip;
  Floats zero_point;
};

template <class Elements, int kWidth, int kStride, bool kPartial>
PADLESS_INLINE void SlidingTile(const SlidingArgs& args, const Elements& elements,
                                const Panel& panel, const char* input, const int64_t* columns,
                                Destination to) {
  Floats sums[kTile][1];
  const Floats start = Elements::Start(args.conv.epilogue, panel.channel);
  ForEachSum(sums, [&](Floats& sum, int, int) { sum = start; });

  const Segment* const end = args.conv.segments + args.conv.segment_count;
  for (const Segment* segment = args.conv.segments; segment != end; ++segment) {
    const char* const row = input + segment->input + panel.input;
    Floats weights[kWidth];
    PADLESS_UNROLL
    for (int tap = 0; tap < kWidth; ++tap) {
      weights[tap] = Load(panel.weights + (segment->step + tap) * kVectorBytes);
    }
    PADLESS_UNROLL
    for (int column = 0; column < (kTile - 1) * kStride + kWidth; ++column) {
      if (__builtin_expect(columns[column] < 0, 0)) continue;
      const Floats x = elements.template LoadInput<kPartial>(row + columns[column], to.width);
      PADLESS_UNROLL
      for (int m = 0; m < kTile; ++m) {
        const int tap = column - m * kStride;
        if (tap >= 0 && tap < kWidth) sums[m][0] = Fma(x, weights[tap], sums[m][0]);
      }
    }
  }
  Elements::Finish(args.conv, sums, to);
}

template <class Elements, int kWidth, int kStride>
void Slide(const SlidingArgs& args) {
  const Elements elements(args);
  const Panel* const end = args.conv.panels + args.conv.panel_count;
  PixelCursor rows(args.conv.pixels);
  for (int64_t left = rows.total(); left > 0; --left) {
    Offsets at = rows.Next();
    const char* const input = args.conv.buffers.input + at.input;
    for (int64_t done = 0; done < args.outputs; done += kTile) {
      const int count = args.outputs - done < kTile ? static_cast<int>(args.outputs - done) : kTile;
      Offsets pixels[kTile];
      for (Offsets& pixel : pixels) {
        pixel = at;
        Advance(at, args.output_step);
      }
      const int64_t* const columns = args.columns + done * kStride;
      for (const Panel* panel = args.conv.panels; panel != end; ++panel) {
        if (panel->width == kLanes) {
          SlidingTile<Elements, kWidth, kStride, false>(args, elements, *panel, input, columns,
                                                        {pixels, count, panel->channel, kLanes});
        } else {
          SlidingTile<Elements, kWidth, kStride, true>(
              args, elements, *panel, input, columns,
              {pixels, count, panel->channel, panel->width});
        }
      }
    }
  }
}

}  // namespace

constinit const SlidingKernels kSlidingKernels = {{
    {{Slide<FloatElements, 3, 1>, Slide<FloatElements, 3, 2>},
     {Slide<FloatElements, 5, 1>, Slide<FloatElements, 5, 2>},
     {Slide<FloatElements, 7, 1>, Slide<FloatElements, 7, 2>}},
    {{Slide<ByteElements, 3, 1>, Slide<ByteElements, 3, 2>},
     {Slide<ByteElements, 5, 1>, Slide<ByteElements, 5, 2>},
     {Slide<ByteElements, 7, 1>, Slide<ByteElements, 7, 2>}},
}};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
