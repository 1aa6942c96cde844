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
  PADLESS_INLINE static void Finish(const Epilogue& epilogue, const Buffers& buffers,
                                    Floats (&sums)[kTile][1], Destination to) {
    StoreTile(epilogue, buffers, sums, to);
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
  PADLESS_INLINE static void Finish(const Epilogue& epilogue, const Buffers& buffers,
                                    Floats (&sums)[kTile][1], Destination to) {
    const Ints bias = LoadBias<Ints>(epilogue, to.channel);
    Ints totals[kTile][1];
    ForEachSum(totals, [&](Ints& total, int m, int) { total = Truncate(sums[m][0]) + bias; });
    StoreTile(epilogue, buffers, totals, to);
  }

  Ints exponent_and_flip;
  Floats zero_point;
};

// Wide kernels take a tile down several rows before the next channels, to find most of its inputs
// and all its weights in L1. For three taps, walking memory in order is worth more.
constexpr int RowsAtOnce(int width) { return width > 3 ? 8 : 1; }

// One tile's place along the last axis, in some rows.
struct Place {
  const Offsets* rows;
  int row_count;
  const int64_t* columns;
  Offsets first;          // The tile's first output, from the row's.
  const Offsets* pixels;  // Its outputs, from that one.
  int count;
};

// Adds one row of the kernel. In a regular tile only the columns that SAME padding could reach need
// to be looked up; those between them are `step` apart.
template <int kWidth, int kStride, bool kRegular, class Elements>
PADLESS_INLINE void AddRow(const Elements& elements, const char* row, const int64_t* columns,
                           int64_t step, int lanes, const char* packed, Floats (&sums)[kTile][1]) {
  constexpr int kColumns = (kTile - 1) * kStride + kWidth;
  Floats weights[kWidth];
  PADLESS_UNROLL
  for (int tap = 0; tap < kWidth; ++tap) weights[tap] = Load(packed + tap * kVectorBytes);
  Pin(row);
  const char* inner = kRegular ? row + columns[kWidth / 2] : row;
  PADLESS_UNROLL
  for (int column = 0; column < kColumns; ++column) {
    const bool looked_up = !kRegular || column < kWidth / 2 || column >= kColumns - kWidth / 2;
    if (looked_up && columns[column] < 0) continue;
    if (!looked_up && column > kWidth / 2) Pin(inner += step);
    const Floats x = InRegister(
        elements.template LoadInput<!kRegular>(looked_up ? row + columns[column] : inner, lanes));
    PADLESS_UNROLL
    for (int m = 0; m < kTile; ++m) {
      const int tap = column - m * kStride;
      if (tap >= 0 && tap < kWidth) sums[m][0] = Fma(x, weights[tap], sums[m][0]);
    }
  }
}

// Each panel asks for its share of the next tile's new rows, in order of address: the hardware does
// not follow a walk that goes across a tile's pixels first.
template <int kStride>
PADLESS_INLINE void PrefetchNextTile(const SlidingArgs& args, const Place& place,
                                     const Offsets& row, const Panel& panel) {
  constexpr int64_t kColumns = int64_t{kTile} * kStride;
  const int64_t ahead = row.input + place.columns[1] + (kColumns + 1) * args.column_step.input +
                        panel.input * kColumns;
  PADLESS_UNROLL
  for (int i = 1; i <= kStride; ++i) {
    const int64_t line = ahead + args.conv.segments[args.conv.segment_count - i].input;
    PADLESS_UNROLL
    for (int64_t byte = 0; byte < kColumns * kVectorBytes; byte += kLineBytes) {
      Prefetch(args.conv.buffers.input, line + byte);
    }
  }
}

// A regular tile also has all its outputs, and whole vectors of channels.
template <class Elements, int kWidth, int kStride, bool kRegular>
[[gnu::noinline]] void SlidingTile(const SlidingArgs& args, const Place& place, const Panel* panel,
                                   const Panel* end) {
  const Elements elements(args);
  const ConvArgs& conv = args.conv;
  const Segment* const segments_end = conv.segments + conv.segment_count;
  const int row_count = RowsAtOnce(kWidth) > 1 ? place.row_count : 1;
  for (; panel != end; ++panel) {
    for (const Offsets* row = place.rows; row != place.rows + row_count; ++row) {
      const int lanes = kRegular ? kLanes : panel->width;
      const char* const input = conv.buffers.input + (row->input + panel->input);
      if (kWidth == 3 && kRegular && args.prefetch)
        PrefetchNextTile<kStride>(args, place, *row, *panel);
      Floats sums[kTile][1];
      const Floats start = Elements::Start(conv.epilogue, panel->channel);
      ForEachSum(sums, [&](Floats& sum, int, int) { sum = start; });
      for (const Segment* segment = conv.segments; segment != segments_end; ++segment) {
        AddRow<kWidth, kStride, kRegular>(elements, input + segment->input, place.columns,
                                          args.column_step.input, lanes,
                                          panel->weights + segment->step * kVectorBytes, sums);
      }
      char* const extra = conv.buffers.extra;
      const Buffers buffers = {
          nullptr, conv.buffers.output + (row->output + place.first.output),
          extra != nullptr ? extra + (row->extra + place.first.extra) : nullptr};
      Elements::Finish(conv.epilogue, buffers, sums,
                       {place.pixels, kRegular ? kTile : place.count, panel->channel, lanes});
    }
  }
}

template <class Elements, int kWidth, int kStride>
void Slide(const SlidingArgs& args) {
  const Panel* const begin = args.conv.panels;
  const Panel* const end = begin + args.conv.panel_count;
  const Panel* const whole_end = end[-1].width == kLanes ? end : end - 1;
  Offsets pixels[kTile] = {};
  for (int m = 0; m < kTile; ++m) Advance(pixels[m], args.column_step, m);
  // The remainder goes first. Its tile can be a full one, since the next only writes the surplus
  // again; unless that would add a residual twice.
  const int64_t remainder = (args.outputs - 1) % kTile + 1;
  const bool overlap = args.outputs >= kTile && args.conv.buffers.extra != args.conv.buffers.output;

  PixelCursor cursor(args.conv.pixels);
  Offsets rows[RowsAtOnce(kWidth)];
  for (int64_t left = cursor.total(); left > 0; left -= RowsAtOnce(kWidth)) {
    const int row_count = left < RowsAtOnce(kWidth) ? static_cast<int>(left) : RowsAtOnce(kWidth);
    for (int i = 0; i < row_count; ++i) cursor.Next(rows[i]);
    for (int64_t done = 0; done < args.outputs; done += done == 0 ? remainder : kTile) {
      Place place = {rows, row_count, args.columns + done * kStride,
                     {},   pixels,    done > 0 || overlap ? kTile : static_cast<int>(remainder)};
      Advance(place.first, args.column_step, done);
      constexpr int64_t kInnerSteps = int64_t{kTile - 1} * kStride;
      const int64_t* const inner = place.columns + kWidth / 2;
      const bool regular = place.count == kTile && inner[0] >= 0 &&
                           inner[kInnerSteps] == inner[0] + kInnerSteps * args.column_step.input;
      const Panel* const rest = regular ? whole_end : begin;
      if (rest != begin) SlidingTile<Elements, kWidth, kStride, true>(args, place, begin, rest);
      if (rest != end) SlidingTile<Elements, kWidth, kStride, false>(args, place, rest, end);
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
