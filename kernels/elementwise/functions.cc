// The elementwise kernels: one loop over a matrix, and a function for each row of the table.
#include "kernels/elementwise/byte_functions.h"
#include "kernels/elementwise/curves.h"
#include "kernels/elementwise/half_functions.h"
#include "kernels/elementwise/waves.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

constexpr int64_t kBundleBytes = kBundled * kVectorBytes;

// Reads an input row by row. One that repeats is spread over a bundle, which every step reads
// again, so one loop serves all mixes of inputs and tests for none.
class Reader {
 public:
  PADLESS_INLINE Reader(const Source& source, const Bundle<kBundled>& spread)
      : row_(source.repeats ? reinterpret_cast<const char*>(spread.at) : source.data),
        row_bytes_(source.repeats ? 0 : source.row_bytes),
        column_mask_(source.repeats ? 0 : -1) {}

  PADLESS_INLINE const char* At(int64_t byte) const { return row_ + (byte & column_mask_); }
  PADLESS_INLINE Bundle<1> Tail(int64_t byte, int lanes) const {
    return Bundle<1>::Of(LoadFirst(At(byte), lanes));
  }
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
    for (; at + kBundleBytes <= bytes; at += kBundleBytes) {
      const Bundle<kBundled> results = apply(Bundle<kBundled>::From(readers.At(at))...);
      PADLESS_UNROLL
      for (int v = 0; v < kBundled; ++v) Store(output + at + v * kVectorBytes, results.at[v]);
    }
    for (; at + kVectorBytes <= bytes; at += kVectorBytes) {
      Store(output + at, apply(Bundle<1>::From(readers.At(at))...).at[0]);
    }
    if (tail != 0) StoreFirst(output + at, apply(readers.Tail(at, tail)...).at[0], tail);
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
    Bundle<kBundled> spreads[sizeof...(kInputs)];
    const auto reader = [&](int input) {
      Source source = inputs[input];
      source.data += row * source.row_bytes;
      if (source.repeats) spreads[input] = *reinterpret_cast<const float*>(source.data);
      return Reader(source, spreads[input]);
    };
    MapRows(args, args.output + row * args.output_row_bytes, rows, apply, reader(kInputs)...);
  }
}

using Args = const ElementwiseArgs&;

constexpr float PerVector(float cycles) { return cycles / kLanes; }

constexpr ElementwiseKernel kRows[] = {
    {Function::kCurve, "curve", 1, PerVector(7),
     [](Args args) { curves::WithCurve(args.curve, [&](auto curve) { Map<0>(args, curve); }); }},
    {Function::kAbs, "abs", 1, PerVector(1),
     [](Args args) { Map<0>(args, [](auto x) { return Abs(x); }); }},
    {Function::kSqrt, "sqrt", 1, PerVector(5),
     [](Args args) { Map<0>(args, [](auto x) { return Sqrt(x); }); }},
    {Function::kExp, "exp", 1, PerVector(8),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Exp(x); }); }},
    {Function::kLog, "log", 1, PerVector(11),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Log(x); }); }},
    {Function::kErf, "erf", 1, PerVector(11),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Erf(x); }); }},
    {Function::kTanh, "tanh", 1, PerVector(8),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Tanh(x); }); }},
    {Function::kSoftplus, "softplus", 1, PerVector(15),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Softplus(x); }); }},
    {Function::kMish, "mish", 1, PerVector(12),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Mish(x); }); }},
    {Function::kGeluTanh, "gelu_tanh", 1, PerVector(9),
     [](Args args) { Map<0>(args, [](auto x) { return curves::GeluTanh(x); }); }},
    {Function::kElu, "elu", 1, PerVector(8),
     [](Args args) {
       Map<0>(args, [alpha = args.curve.slope](auto x) { return curves::Elu(x, alpha); });
     }},
    {Function::kRound, "round", 1, PerVector(2),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Round(x); }); }},
    {Function::kFloor, "floor", 1, PerVector(3),
     [](Args args) { Map<0>(args, [](auto x) { return curves::RoundDown(x); }); }},
    {Function::kSin, "sin", 1, PerVector(14),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Wave<false>(x); }); }},
    {Function::kCos, "cos", 1, PerVector(14),
     [](Args args) { Map<0>(args, [](auto x) { return curves::Wave<true>(x); }); }},
    {Function::kAdd, "add", 2, PerVector(1),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return a + b; }); }},
    {Function::kSubtract, "subtract", 2, PerVector(1),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return a - b; }); }},
    {Function::kMultiply, "multiply", 2, PerVector(1),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return a * b; }); }},
    {Function::kDivide, "divide", 2, PerVector(4),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return a / b; }); }},
    {Function::kMinimum, "minimum", 2, PerVector(2),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return IfNan(a, a, Min(a, b)); }); }},
    {Function::kMaximum, "maximum", 2, PerVector(2),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return IfNan(a, a, Max(a, b)); }); }},
    {Function::kPRelu, "prelu", 2, PerVector(2),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return IfLess(a, 0.0F, a * b, a); }); }},
    {Function::kLess, "less", 2, PerVector(1),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return IfLess(a, b, 1.0F, 0.0F); }); }},
    {Function::kLessOrEqual, "less_or_equal", 2, PerVector(2),
     [](Args args) {
       Map<0, 1>(args,
                 [](auto a, auto b) { return IfLess(a, b, 1.0F, IfEqual(a, b, 1.0F, 0.0F)); });
     }},
    {Function::kEqual, "equal", 2, PerVector(1),
     [](Args args) { Map<0, 1>(args, [](auto a, auto b) { return IfEqual(a, b, 1.0F, 0.0F); }); }},
    {Function::kMultiplyAdd, "multiply_add", 3, PerVector(2),
     [](Args args) { Map<0, 1, 2>(args, [](auto a, auto b, auto c) { return Fma(a, b, c); }); }},
    {Function::kClampedMultiplyAdd, "multiply_add, clamp", 3, PerVector(3),
     [](Args args) {
       Map<0, 1, 2>(args, [min = args.curve.min, max = args.curve.max](auto a, auto b, auto c) {
         return Min(max, Max(min, Fma(a, b, c)));
       });
     }},
    {Function::kSelect, "select", 3, PerVector(2),
     [](Args args) {
       Map<0, 1, 2>(args, [](auto a, auto b, auto c) { return IfEqual(a, 0.0F, c, b); });
     }},
    {Function::kFromFloat16, "from float16", 1, PerVector(4), WidenHalves<Float16Format>, 2, 4},
    {Function::kToFloat16, "to float16", 1, PerVector(7), NarrowToHalves<Float16Format>, 4, 2},
    {Function::kFromBfloat16, "from bfloat16", 1, PerVector(2), WidenHalves<Bfloat16Format>, 2, 4},
    {Function::kToBfloat16, "to bfloat16", 1, PerVector(4), NarrowToHalves<Bfloat16Format>, 4, 2},
    {Function::kQuantize, "quantize", 1, PerVector(8), Quantize, sizeof(float), 1},
    {Function::kDequantize, "dequantize", 1, PerVector(3), Dequantize, 1, sizeof(float)},
    {Function::kAddBytes, "8-bit add", 2, PerVector(8), CombineBytes<true>, 1, 1},
    {Function::kMultiplyBytes, "8-bit multiply", 2, PerVector(8), CombineBytes<false>, 1, 1},
    {Function::kLookUp, "table", 1, PerVector(4), LookUp, 1, 1},
};

}  // namespace

constinit const Rows<ElementwiseKernel> kElementwiseKernels(kRows);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
