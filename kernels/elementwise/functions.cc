// The elementwise kernels: one loop over a matrix, and a function for each row of the table.
#include "kernels/elementwise/curves.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

constexpr int kUnrolled = 4;

// Reads an input row by row. One that repeats is spread over a few vectors, which every step reads
// again, so one loop serves all mixes of inputs and tests for none.
class Reader {
 public:
  using Spread = Floats[kUnrolled];

  PADLESS_INLINE Reader(const Source& source, Spread& spread)
      : row_(source.repeats ? reinterpret_cast<const char*>(spread) : source.data),
        row_bytes_(source.repeats ? 0 : source.row_bytes),
        column_mask_(source.repeats ? 0 : -1) {}

  PADLESS_INLINE const char* At(int64_t byte) const { return row_ + (byte & column_mask_); }
  PADLESS_INLINE void NextRow() { row_ += row_bytes_; }

 private:
  const char* row_;
  int64_t row_bytes_;
  int64_t column_mask_;
};

template <class Apply, class... Readers>
PADLESS_INLINE void MapRows(const ElementwiseArgs& args, char* output, int64_t rows,
                            const Apply& apply, Readers... readers) {
  const int64_t bytes = args.columns * kFloatBytes;
  const int64_t row_bytes = args.output_row_bytes;
  const int tail = static_cast<int>(args.columns % kLanes);
  while (true) {
    int64_t at = 0;
    for (; at + kUnrolled * kVectorBytes <= bytes; at += kUnrolled * kVectorBytes) {
      PADLESS_UNROLL
      for (int64_t v = 0; v < kUnrolled * kVectorBytes; v += kVectorBytes) {
        Store(output + at + v, apply(Load(readers.At(at) + v)...));
      }
    }
    for (; at + kVectorBytes <= bytes; at += kVectorBytes) {
      Store(output + at, apply(Load(readers.At(at))...));
    }
    if (tail != 0) StoreFirst(output + at, apply(LoadFirst(readers.At(at), tail)...), tail);
    if (--rows == 0) return;
    output += row_bytes;
    (readers.NextRow(), ...);
  }
}

// kInputs counts the function's inputs, from 0.
template <int... kInputs, class Apply>
[[gnu::flatten]] void Map(const ElementwiseArgs& args, const Apply apply) {
  const Source* const inputs = args.inputs;
  // Rows go together for as long as the repeated values stay the same.
  const bool values_change = ((inputs[kInputs].repeats && inputs[kInputs].row_bytes != 0) || ...);
  const int64_t rows = values_change ? 1 : args.rows;
  for (int64_t row = 0; row < args.rows; row += rows) {
    Reader::Spread spreads[sizeof...(kInputs)];
    const auto reader = [&](int input) {
      Source source = inputs[input];
      source.data += row * source.row_bytes;
      if (source.repeats) {
        const Floats value = Splat(*reinterpret_cast<const float*>(source.data));
        for (Floats& vector : spreads[input]) vector = value;
      }
      return Reader(source, spreads[input]);
    };
    MapRows(args, args.output + row * args.output_row_bytes, rows, apply, reader(kInputs)...);
  }
}

template <auto kApply>
void Unary(const ElementwiseArgs& args) {
  Map<0>(args, [](auto x) { return kApply(x); });
}

template <auto kApply>
void Binary(const ElementwiseArgs& args) {
  Map<0, 1>(args, kApply);
}

void MapCurve(const ElementwiseArgs& args) {
  WithCurve(args.curve, [&](const auto& curve) { Map<0>(args, curve); });
}

void MapElu(const ElementwiseArgs& args) {
  Map<0>(args, [alpha = Splat(args.curve.slope)](Floats x) { return Elu(x, alpha); });
}

void MapMultiplyAdd(const ElementwiseArgs& args) {
  Map<0, 1, 2>(args, [](auto a, auto b, auto c) { return Fma(a, b, c); });
}

constexpr auto kAdd = [](auto a, auto b) { return a + b; };
constexpr auto kSubtract = [](auto a, auto b) { return a - b; };
constexpr auto kMultiply = [](auto a, auto b) { return a * b; };
constexpr auto kDivide = [](auto a, auto b) { return Divide(a, b); };
constexpr auto kMinimum = [](auto a, auto b) { return Select(IsNan(a), a, Min(a, b)); };
constexpr auto kMaximum = [](auto a, auto b) { return Select(IsNan(a), a, Max(a, b)); };
constexpr auto kPRelu = [](auto a, auto b) { return Select(a < Splat(0.0F), a * b, a); };

constexpr float PerVector(float cycles) { return cycles / kLanes; }

constexpr ElementwiseKernel kRows[] = {
    {Function::kCurve, "curve", 1, PerVector(6), MapCurve},
    {Function::kAbs, "abs", 1, PerVector(1), Unary<Abs>},
    {Function::kSqrt, "sqrt", 1, PerVector(6), Unary<Sqrt>},
    {Function::kExp, "exp", 1, PerVector(8), Unary<Exp>},
    {Function::kLog, "log", 1, PerVector(12), Unary<Log>},
    {Function::kErf, "erf", 1, PerVector(10), Unary<Erf>},
    {Function::kTanh, "tanh", 1, PerVector(8), Unary<Tanh>},
    {Function::kSoftplus, "softplus", 1, PerVector(14), Unary<Softplus>},
    {Function::kMish, "mish", 1, PerVector(10), Unary<Mish>},
    {Function::kGeluTanh, "gelu_tanh", 1, PerVector(10), Unary<GeluTanh>},
    {Function::kElu, "elu", 1, PerVector(8), MapElu},
    {Function::kAdd, "add", 2, PerVector(1), Binary<kAdd>},
    {Function::kSubtract, "subtract", 2, PerVector(1), Binary<kSubtract>},
    {Function::kMultiply, "multiply", 2, PerVector(1), Binary<kMultiply>},
    {Function::kDivide, "divide", 2, PerVector(5), Binary<kDivide>},
    {Function::kMinimum, "minimum", 2, PerVector(2), Binary<kMinimum>},
    {Function::kMaximum, "maximum", 2, PerVector(2), Binary<kMaximum>},
    {Function::kPRelu, "prelu", 2, PerVector(2), Binary<kPRelu>},
    {Function::kMultiplyAdd, "multiply_add", 3, PerVector(2), MapMultiplyAdd},
};

}  // namespace

constinit const Rows<ElementwiseKernel> kElementwiseKernels(kRows);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
