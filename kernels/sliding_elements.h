// The sliding tile's arithmetic, for floats and for bytes. See sliding_tile.h for the contract.
#ifndef PADLESS_KERNELS_SLIDING_ELEMENTS_H_
#define PADLESS_KERNELS_SLIDING_ELEMENTS_H_

#include "kernels/simd.h"
#include "kernels/sliding_tile.h"
#include "kernels/store.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

class FloatElements {
 public:
  using Sum = Floats;
  static constexpr int64_t kBytes = kFloatBytes;
  static constexpr int kVectors = 1;
  static constexpr int64_t RowBytes(int width) { return width * kVectorBytes; }

  explicit FloatElements(const SlidingArgs& args) : epilogue_(args.epilogue) {}

  template <class AnySums>
  PADLESS_INLINE void Start(int64_t channel, AnySums& sums) const {
    StartSums(sums, BiasAt(epilogue_, channel), [](const char* bias) { return Load(bias); });
  }

  // Only 3x3 kernels have tiles of several vectors.
  template <Tile kTile, bool kMaySkip>
  PADLESS_INLINE void AddRow(const char* (&lines)[kTile.rows], Columns<kTile>& columns,
                             int channels, const char* packed,
                             Sums<kTile, FloatElements>& sums) const {
    PADLESS_UNROLL
    for (int64_t v = 0; v < kTile.vectors; ++v, packed += 3 * RowBytes(3)) {
      Floats weights[kTile.width];
      PADLESS_UNROLL
      for (int tap = 0; tap < kTile.width; ++tap)
        weights[tap] = InRegister(Load(packed + tap * kVectorBytes));
      PADLESS_UNROLL
      for (int row = 0; row < kTile.rows; ++row) {
        Pin(lines[row]);
        PADLESS_UNROLL
        for (int column = 0; column < Columns<kTile>::kCount; ++column) {
          if (!columns.template Has<kMaySkip>(column)) continue;
          const char* const from = columns.Address(lines[row], column) + v * kVectorBytes;
          AddColumn<kTile>(LoadLanes<!kTile.regular>(from, channels), column, weights, sums,
                           row * kTile.outputs, v);
        }
      }
      PADLESS_UNROLL
      for (const Floats weight : weights) Settle(weight);
    }
  }

  template <Tile kTile>
  PADLESS_INLINE void Finish(const Buffers& buffers, Sums<kTile, FloatElements>& sums,
                             const Destination& to) const {
    StoreTile(epilogue_, buffers, sums, to);
  }

 private:
  template <Tile kTile>
  PADLESS_INLINE static void AddColumn(Floats x, int column, const Floats (&weights)[kTile.width],
                                       Sums<kTile, FloatElements>& sums, int first, int64_t v) {
    // An input that feeds one sum is loaded by its multiply.
    const bool shared = column >= kTile.stride && column < Columns<kTile>::kCount - kTile.stride &&
                        (kTile.width > 3 || column % kTile.stride == 0);
    if (shared) x = InRegister(x);
    PADLESS_UNROLL
    for (int m = 0; m < kTile.outputs; ++m) {
      const int tap = column - m * kTile.stride;
      Floats& sum = sums[first + m][v];
      if (tap >= 0 && tap < kTile.width) Settle(sum = Fma(x, weights[tap], sum));
    }
    if (shared) Settle(x);
  }

  const Epilogue& epilogue_;
};

// Columns are widened to 16 bits and paired, 0 with 1, 2 with 3 and so on; one multiply then takes
// two taps. A window that starts on an odd column has its first tap paired with a weight of zero.
template <class Byte>
class ByteElements {
 public:
  using Sum = ByteDot::Sum;
  static constexpr int64_t kBytes = 1;
  static constexpr int kVectors = 2;
  static constexpr int64_t RowBytes(int width) { return (width + 1) * kVectorBytes * kVectors; }

  explicit ByteElements(const SlidingArgs& args)
      : epilogue_(args.epilogue), padding_(Splat(static_cast<int16_t>(args.padding_byte))) {}

  template <class AnySums>
  PADLESS_INLINE void Start(int64_t /*channel*/, AnySums& sums) const {
    ForEachSum(sums, [](Sum& sum, int, int) { sum = __builtin_bit_cast(Sum, Splat(0)); });
  }

  template <Tile kTile, bool kMaySkip>
  PADLESS_INLINE void AddRow(const char* (&lines)[1], Columns<kTile>& columns, int channels,
                             const char* packed, Sums<kTile, ByteElements>& sums) const {
    const auto load = [&](int column) __attribute__((always_inline)) {
      if (!columns.template Has<kMaySkip>(column)) return padding_;
      const char* const from = columns.Address(lines[0], column);
      if (kTile.regular || channels == kVectors * kLanes) return WidenToShorts(from, Byte{});
      return LoadFirstAsShorts(from, channels);
    };
    Pin(lines[0]);
    PADLESS_UNROLL
    for (int column = 0; column < Columns<kTile>::kCount; column += 2) {
      const Shorts left = load(column);
      const Shorts right = column + 1 < Columns<kTile>::kCount ? load(column + 1) : left;
      Pin(packed);  // So that each multiply takes its weights from memory.
      PADLESS_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Shorts pairs = v == 0 ? PairUp<0>(left, right) : PairUp<1>(left, right);
        PADLESS_UNROLL
        for (int m = 0; m < kTile.outputs; ++m) {
          const int64_t right_tap = column + 1 - m * kTile.stride;
          if (right_tap < 0 || right_tap > kTile.width) continue;
          const auto weights = Load<Shorts>(packed + (right_tap * kVectors + v) * kVectorBytes);
          sums[m][v] = AddPairProducts(pairs, weights, sums[m][v]);
        }
      }
    }
  }

  template <Tile kTile>
  PADLESS_INLINE void Finish(const Buffers& buffers, Sums<kTile, ByteElements>& sums,
                             const Destination& to) const {
    Ints totals[kTile.outputs][kVectors];
    ForEachSum(totals,
               [&](Ints& total, int m, int v) { total = __builtin_bit_cast(Ints, sums[m][v]); });
    PADLESS_UNROLL
    for (auto& pixel : totals) ToChannelOrder(pixel[0], pixel[1]);
    const char* const bias = BiasAt(epilogue_, to.channel);
    ForEachSum(totals,
               [&](Ints& total, int, int64_t v) { total += Load<Ints>(bias + v * kVectorBytes); });
    if constexpr (kTile.regular) return StoreTile(epilogue_, buffers, totals, to);
    SpillAndStore(epilogue_, buffers, totals, to);
  }

 private:
  // Only layers of very few channels come here.
  [[gnu::noinline]] static Shorts LoadFirstAsShorts(const char* from, int count) {
    uint64_t words[kVectors * kLanes / 8];
    PADLESS_UNROLL
    for (int i = 0; i < kVectors * kLanes; i += 8)
      words[i / 8] = count > i ? LoadUpToEightBytes(from + i, count - i) : 0;
    return WidenToShorts(words, Byte{});
  }

  const Epilogue& epilogue_;
  Shorts padding_;
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_SLIDING_ELEMENTS_H_
