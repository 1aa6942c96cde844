// The functions that read or write 8-bit elements. None fuses a multiply with an addition, so all
// instruction sets give the same results.
#ifndef PADLESS_KERNELS_ELEMENTWISE_BYTE_FUNCTIONS_H_
#define PADLESS_KERNELS_ELEMENTWISE_BYTE_FUNCTIONS_H_

#include "kernels/elementwise/args.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Calls visit(row, column, lanes) for each vector of the matrix.
template <class Visit>
PADLESS_INLINE void ForEachVectorOf(const ElementwiseArgs& args, const Visit& visit) {
  const int64_t whole = args.columns / kLanes * kLanes;
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t column = 0; column < whole; column += kLanes) visit(row, column, kLanes);
    if (whole < args.columns) visit(row, whole, static_cast<int>(args.columns - whole));
  }
}

// Gives an 8-bit input's steps from its zero point, times its factor.
class ByteReader {
 public:
  PADLESS_INLINE ByteReader(const Source& source, const ByteInput& input)
      : source_(source),
        flip_(Splat(input.flip)),
        zero_point_(Splat(input.zero_point)),
        factor_(Splat(input.factor)) {}

  PADLESS_INLINE Floats At(int64_t row, int64_t column, int lanes) const {
    const char* const line = source_.data + row * source_.row_bytes;
    Ints bytes;
    if (source_.repeats) {
      bytes = Splat(int32_t{static_cast<uint8_t>(*line)});
    } else {
      bytes = lanes == kLanes ? WidenBytes(line + column) : WidenFirstBytes(line + column, lanes);
    }
    return ToFloats((bytes ^ flip_) - zero_point_) * factor_;
  }

 private:
  Source source_;
  Ints flip_;
  Ints zero_point_;
  Floats factor_;
};

// Stores steps(row, column, lanes), which counts from the zero point and is not NaN.
template <class Steps>
PADLESS_INLINE void StoreAllSteps(const ElementwiseArgs& shared_args, const Steps& steps) {
  const ElementwiseArgs args = shared_args;  // A copy, which the stores cannot alias.
  const Floats least = Splat(args.bytes->output.min);
  const Floats most = Splat(args.bytes->output.max);
  const Ints zero_point = Splat(args.bytes->output.zero_point);
  // Four vectors are narrowed together, counting from the least step so that they fit a byte.
  const Shorts above_least = Splat(static_cast<int16_t>(-args.bytes->output.min));
  const Bytes lowest = Splat(static_cast<uint8_t>(static_cast<int32_t>(args.bytes->output.min) +
                                                  args.bytes->output.zero_point));
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto rounded = [&](int64_t column, int lanes) {
      return RoundToInts(Min(most, Max(least, steps(row, column, lanes))));
    };
    const auto two = [&](int64_t column) {
      return SaturateToShorts(rounded(column, kLanes), rounded(column + kLanes, kLanes)) +
             above_least;
    };
    char* const output = args.output + row * args.output_row_bytes;
    int64_t column = 0;
    for (; column + kVectorBytes <= args.columns; column += kVectorBytes) {
      Store(
          output + column,
          SaturateToBytes<Order::kChannels>(two(column), two(column + kVectorBytes / 2)) + lowest);
    }
    for (; column < args.columns; column += kLanes) {
      const int lanes = LanesFor(args.columns - column);
      StoreByteLanes(output + column, rounded(column, lanes) + zero_point, lanes);
    }
  }
}

[[gnu::flatten]] static inline void Quantize(const ElementwiseArgs& args) {
  const Source source = args.inputs[0];
  const Floats scale = Splat(args.bytes->output_scale);
  StoreAllSteps(args, [=](int64_t row, int64_t column, int lanes) {
    const char* const from = source.data + (row * source.row_bytes + column * kFloatBytes);
    const Floats x = lanes == kLanes ? Load(from) : LoadFirst(from, lanes);
    return Select(IsNan(x), Splat(0.0F), Divide(x, scale));
  });
}

[[gnu::flatten]] static inline void Dequantize(const ElementwiseArgs& shared_args) {
  const ElementwiseArgs args = shared_args;
  const ByteReader x(args.inputs[0], args.bytes->inputs[0]);
  ForEachVectorOf(args, [&](int64_t row, int64_t column, int lanes) {
    StoreLanes(args.output + (row * args.output_row_bytes + column * kFloatBytes),
               x.At(row, column, lanes), lanes);
  });
}

template <bool kAdds>
[[gnu::flatten]] static void CombineBytes(const ElementwiseArgs& args) {
  const ByteReader a(args.inputs[0], args.bytes->inputs[0]);
  const ByteReader b(args.inputs[1], args.bytes->inputs[1]);
  StoreAllSteps(args, [&](int64_t row, int64_t column, int lanes) {
    const Floats first = a.At(row, column, lanes);
    const Floats second = b.At(row, column, lanes);
    return kAdds ? first + second : first * second;
  });
}

static inline void LookUp(const ElementwiseArgs& shared_args) {
  const ElementwiseArgs args = shared_args;
  const char* const entries = args.bytes->table;
#if defined(PADLESS_HAS_BYTE_TABLE)
  const ByteTable table(entries);
#endif
  for (int64_t row = 0; row < args.rows; ++row) {
    const char* const from = args.inputs[0].data + row * args.inputs[0].row_bytes;
    char* const to = args.output + row * args.output_row_bytes;
    int64_t i = 0;
#if defined(PADLESS_HAS_BYTE_TABLE)
    for (; i + kVectorBytes <= args.columns; i += kVectorBytes) {
      Store(to + i, table[Load<Bytes>(from + i)]);
    }
#endif
    for (; i < args.columns; ++i) to[i] = entries[static_cast<uint8_t>(from[i])];
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ELEMENTWISE_BYTE_FUNCTIONS_H_
