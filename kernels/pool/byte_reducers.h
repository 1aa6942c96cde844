// The reducers for 8-bit pooling; reducers.h has the contract. Those that keep narrow lanes have no
// partial vectors: each comes in widths down to one channel.
#ifndef PADLESS_KERNELS_POOL_BYTE_REDUCERS_H_
#define PADLESS_KERNELS_POOL_BYTE_REDUCERS_H_

#include <type_traits>

#include "kernels/pool/reducers.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

template <int kWidth = kVectorBytes>
struct ByteMaximum : Reducer<1> {
  using Narrower = ByteMaximum<kWidth / 2>;
  using State = Lanes<uint8_t, kWidth>;
  static constexpr int kChannels = kWidth;
  static constexpr int kMaxVectors = kWidth == kVectorBytes ? 4 : 1;

  explicit ByteMaximum(const PoolArgs& args)
      : Reducer(args), flip(State{} + static_cast<uint8_t>(args.flip)) {}

  PADLESS_INLINE static State Start(int64_t /*position*/) { return State{}; }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& best, const char* from, int /*count*/,
                          int64_t /*position*/) const {
    State x;
    __builtin_memcpy(&x, from, kWidth);
    x ^= flip;
    best = best > x ? best : x;
  }
  PADLESS_INLINE void Finish(State best, const Offsets& pixel, int64_t channel,
                             int /*count*/) const {
    best ^= flip;
    __builtin_memcpy(OutputAt(pixel, channel), &best, kWidth);
  }

  State flip;
};

// Divides a sum of bytes by their number, with ties away from zero; or rescales it, with ties to
// even. The result may lie outside 8 bits, but not outside 16.
class Divider {
 public:
  explicit Divider(const PoolArgs& args) {
    const auto divisor = static_cast<float>(args.divisor);
    if (const ByteTerms* const scales = args.rescaling) {
      // Any sum but 0 saturates with a larger factor too.
      factor_ =
          Min(Splat(kFar), Splat(scales->inputs[0].factor / (scales->output_scale * divisor)));
      zero_point_ = Splat(scales->output.zero_point);
      rescales_ = true;
    } else {
      factor_ = Splat((1 + kNudge) / divisor);
      divisor_ = args.divisor;
    }
  }

  PADLESS_INLINE Ints operator()(Ints sum) const {
    if (divisor_ > kMaxForFloats) return InDoubles(sum, divisor_);
    return rescales_ ? Rescale(ToFloats(sum)) : RoundToInts(ToFloats(sum) * factor_);
  }
  PADLESS_INLINE Ints Rescale(Floats sum) const {
    return RoundToInts(Min(Splat(kFar), Max(Splat(-kFar), sum * factor_))) + zero_point_;
  }

 private:
  // The nudge outweighs the two roundings, so it takes a tie outward. All three move a quotient,
  // which is below 2^8, by less than 2^-12, and any other is 1 / (2 * divisor) or more from a tie.
  static constexpr float kNudge = 0x1p-21F;
  static constexpr int64_t kMaxForFloats = 1 << 11;
  static constexpr float kFar = 256;  // In steps: beyond any output.

  [[gnu::noinline]] static Ints InDoubles(Ints sum, int64_t divisor) {
    int32_t values[kLanes];
    Store(values, sum);
    for (int32_t& x : values) {
      x = static_cast<int32_t>(x / static_cast<double>(divisor) + __builtin_copysign(0.5, x));
    }
    return Load<Ints>(values);
  }

  Floats factor_;
  Ints zero_point_ = Splat(0);
  int64_t divisor_ = 0;
  bool rescales_ = false;
};

// Sums in 16 bits for as many taps as they can hold.
template <class Byte, int kWidth = 2 * kLanes>
struct ByteAverage : Reducer<1> {
  using Narrower = ByteAverage<Byte, kWidth / 2>;
  using Sum = ByteDot::Sum;
  using Row = Lanes<int16_t, 2 * kLanes>;
  struct State {
    Row row;
    Sum totals[2];  // In Order::kPairs.
  };
  static constexpr int kChannels = kWidth;
  static constexpr int kMaxVectors = kWidth == 2 * kLanes ? 4 : 1;
  static constexpr int kGroupTaps = 128;

  explicit ByteAverage(const PoolArgs& args)
      : Reducer(args), divide(args), sum_bias(args.sum_bias) {}

  PADLESS_INLINE State Start(int64_t /*position*/) const {
    const auto bias = SplatWord<Sum>(sum_bias);
    return {Row{}, {bias, bias}};
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int /*count*/,
                          int64_t /*position*/) const {
    state.row += __builtin_bit_cast(Row, WidenPiece<kWidth>(from, Byte{}));
  }
  PADLESS_INLINE static void EndGroup(State& state) {
    const auto row = __builtin_bit_cast(Shorts, state.row);
    const Shorts zero = Splat(int16_t{0});
    const Shorts one = Splat(int16_t{1});
    state = {Row{},
             {AddPairProducts(PairUp<0>(row, zero), one, state.totals[0]),
              AddPairProducts(PairUp<1>(row, zero), one, state.totals[1])}};
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel,
                             int /*count*/) const {
    constexpr uint8_t kFlip = std::is_signed_v<Byte> ? 0x80 : 0;
    EndGroup(state);
    const Shorts averages = SaturateToShorts(divide(__builtin_bit_cast(Ints, state.totals[0])),
                                             divide(__builtin_bit_cast(Ints, state.totals[1]))) +
                            Splat(int16_t{kFlip});
    StorePiece<kWidth>(OutputAt(pixel, channel),
                       SaturateToBytes<Order::kPairs>(averages, averages) ^ Splat(kFlip), 0);
  }

  Divider divide;
  int32_t sum_bias;
};

// For reducers that rescale, which take a vector of 32-bit lanes at a time.
struct ByteSteps : Reducer<1> {
  explicit ByteSteps(const PoolArgs& args)
      : Reducer(args), flip(args.flip), scales(*args.rescaling) {}

  template <bool kPartial>
  PADLESS_INLINE Ints LoadSteps(const char* from, int count) const {
    return (LoadByteLanes<kPartial>(from, count) ^ Splat(flip)) -
           Splat(scales.inputs[0].zero_point);
  }
  PADLESS_INLINE void StoreNearest(Floats x, const Offsets& pixel, int64_t channel,
                                   int count) const {
    const Floats lowest = ToFloats(Splat(-flip));
    StoreByteLanes(OutputAt(pixel, channel),
                   RoundToInts(Min(lowest + Splat(255.0F), Max(lowest, x))), count);
  }

  int32_t flip;
  ByteTerms scales;
};

// For more than kMaxByteAverageTaps.
struct HugeByteAverage : ByteSteps {
  struct State {
    Ints row;
    int64_t totals[kLanes];
  };
  static constexpr int kMaxVectors = 1;
  static constexpr int kGroupTaps = 1 << 16;

  explicit HugeByteAverage(const PoolArgs& args) : ByteSteps(args), divide(args) {}

  PADLESS_INLINE static State Start(int64_t /*position*/) { return {Splat(0), {}}; }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    state.row += LoadSteps<kPartial>(from, count);
  }
  PADLESS_INLINE static void EndGroup(State& state) {
    int32_t row[kLanes];
    Store(row, state.row);
    for (int i = 0; i < kLanes; ++i) state.totals[i] += row[i];
    state.row = Splat(0);
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel, int count) const {
    EndGroup(state);
    float totals[kLanes];
    for (int i = 0; i < kLanes; ++i) totals[i] = static_cast<float>(state.totals[i]);
    StoreNearest(ToFloats(divide.Rescale(Load(totals))), pixel, channel, count);
  }

  Divider divide;
};

// In floats, and with the operations of ONNX Runtime's QLinearAveragePool in their order, since
// their errors decide which way the many ties of a small window go.
template <bool kAverages>
struct RealBytes : ByteSteps {
  using State = Floats;
  static constexpr int kMaxVectors = 4;

  explicit RealBytes(const PoolArgs& args)
      : ByteSteps(args), divisor(kAverages ? static_cast<float>(args.divisor) : 1) {}

  PADLESS_INLINE static State Start(int64_t /*position*/) {
    return Splat(kAverages ? 0 : -kInfinity);
  }
  template <bool kPartial>
  PADLESS_INLINE void Add(State& state, const char* from, int count, int64_t /*position*/) const {
    const Floats x = ToFloats(LoadSteps<kPartial>(from, count)) * Splat(scales.inputs[0].factor);
    state = kAverages ? state + x : Max(state, x);
  }
  PADLESS_INLINE void Finish(State state, const Offsets& pixel, int64_t channel, int count) const {
    const Floats steps = Divide(Divide(state, Splat(divisor)), Splat(scales.output_scale)) +
                         ToFloats(Splat(scales.output.zero_point));
    StoreNearest(steps, pixel, channel, count);
  }

  float divisor;
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_POOL_BYTE_REDUCERS_H_
