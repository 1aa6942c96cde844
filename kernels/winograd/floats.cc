// Winograd's kernels for floats.
#include "kernels/direct/float_product.h"
#include "kernels/winograd/powers.h"
#include "kernels/winograd/products.h"
#include "kernels/winograd/transforms.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

struct FloatReader {
  using Vector = Floats;
  static constexpr int64_t kElementBytes = kFloatBytes;
  static constexpr int kChannels = kLanes;

  explicit FloatReader(const WinogradGatherArgs& /*args*/) {}

  template <bool kPartial>
  PADLESS_INLINE Floats Read(const char* from, int count) const {
    return LoadLanes<kPartial>(from, count);
  }
};

template <class Activate>
[[gnu::flatten, gnu::noinline]] void StorePixels(const Activate activate,
                                                 const WinogradStoreArgs& shared_args) {
  const WinogradStoreArgs args = shared_args;  // A copy, which the stores cannot alias.
  const char* const bias = BiasAt(args.epilogue, args.channel);
  const bool has_residual = args.buffers.residual != nullptr;
  const int64_t first = args.channel * kFloatBytes;
  const int64_t whole_bytes = args.channels / kLanes * kVectorBytes;
  const auto rest = static_cast<int>(args.channels % kLanes);
  for (const Offsets* row = args.rows; row != args.rows + args.row_count; ++row) {
    for (const Offsets* column = args.columns; column != args.columns + args.column_count;
         ++column) {
      const char* const sums = args.buffers.input + (row->input + column->input);
      char* const output = args.buffers.output + (row->output + column->output + first);
      const int64_t residual = row->residual + column->residual + first;
      int64_t at = 0;
      const auto finish = [&]<int kCount>(Bundle<kCount> x) {
        x = x + Bundle<kCount>::From(bias + at);
        if (has_residual) x = x + Bundle<kCount>::From(args.buffers.residual + (residual + at));
        x = activate(x);
        PADLESS_UNROLL
        for (int i = 0; i < kCount; ++i, at += kVectorBytes) {
          if (args.lookahead != 0 && i * kVectorBytes % kLineBytes == 0) {
            Prefetch(output, at + args.lookahead);
          }
          Store(output + at, x.at[i]);
        }
      };
      // NOLINTBEGIN(bugprone-infinite-loop): finishing moves `at`.
      while (at <= whole_bytes - kBundled * kVectorBytes) finish(Bundle<kBundled>::From(sums + at));
      while (at < whole_bytes) finish(Bundle<1>::From(sums + at));
      // NOLINTEND(bugprone-infinite-loop)
      if (rest == 0) continue;
      Floats last = Load(sums + at) + Load(bias + at);
      if (has_residual) last += LoadFirst(args.buffers.residual + (residual + at), rest);
      StoreFirst(output + at, activate(Bundle<1>::Of(last)).at[0], rest);
    }
  }
}

void StoreOutputs(const WinogradStoreArgs& args) {
  curves::WithCurve(args.epilogue.curve, [&](auto curve) { StorePixels(curve, args); });
}

// Transforms kCount vectors, from `at` on.
template <int kTaps, int kCount>
PADLESS_INLINE void TransformWeights(const WinogradFilterArgs& args, int64_t at) {
  Floats taps[kTaps][kCount];
  ForEachSum(taps, [](Floats& tap, int, int) { tap = Splat(0.0F); });
  for (int64_t line = 0; line < args.lines; ++line) {
    const Floats factor = Splat(args.line_factors[line]);
    ForEachSum(taps, [&](Floats& tap, int k, int v) {
      const char* const from = args.taps[line * kTaps + k];
      if (from != nullptr) tap = Fma(factor, Load(from + at + v * kVectorBytes), tap);
    });
  }
  char* to = args.output + at;
  for (int64_t point = 0; point < args.points; ++point, to += args.point_bytes) {
    Floats parts[2][kCount];  // Of the even taps and of the odd ones.
    ForEachSum(parts, [](Floats& part, int, int) { part = Splat(0.0F); });
    ForEachSum(taps, [&](Floats tap, int k, int v) {
      parts[k % 2][v] = Fma(Splat(args.factors[point * kTaps + k]), tap, parts[k % 2][v]);
    });
    PADLESS_UNROLL
    for (int v = 0; v < kCount; ++v) Store(to + v * kVectorBytes, parts[0][v] + parts[1][v]);
    const float mirror = args.mirrors[point];
    if (mirror == 0) continue;
    ++point;
    to += args.point_bytes;
    PADLESS_UNROLL
    for (int v = 0; v < kCount; ++v)
      Store(to + v * kVectorBytes, Splat(mirror) * (parts[0][v] - parts[1][v]));
  }
}

template <int kTaps = 1>
void TransformFilter(const WinogradFilterArgs& shared_args) {
  if constexpr (kTaps < kMostTapsOnDemand) {
    if (shared_args.last_taps > kTaps) return TransformFilter<kTaps + 1>(shared_args);
  }
  constexpr int kCount = (kTaps + 2) * 4 < kRegisters ? 4 : 2;
  const WinogradFilterArgs args = shared_args;  // A copy, which the stores cannot alias.
  for (int64_t at = 0; at < args.bytes; at += kCount * kVectorBytes)
    TransformWeights<kTaps, kCount>(args, at);
}

template <class Indices = std::make_integer_sequence<int, kMostPoints - kLeastPoints + 1>>
struct TransformTable;

template <int... kIndices>
struct TransformTable<std::integer_sequence<int, kIndices...>> {
  static constexpr WinogradKernel kRows[] = {
      TransformsOf<kLeastPoints + kIndices, FloatReader, Floats>()...};
};

}  // namespace

constinit const WinogradKernels kWinogradKernels = {Rows(TransformTable<>::kRows),
                                                    Broadcast::kLayout,
                                                    Multiply<Broadcast>,
                                                    StoreOutputs,
                                                    MeasurePowers,
                                                    SummarizePowers,
                                                    TransformFilter<>};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
