// Softmax and layer norm. Several rows go side by side, so that one's sum across the lanes and its
// division do not hold up the others, however short they are. Long rows of a softmax go in turn.
#include "kernels/elementwise/curves.h"
#include "kernels/reduce/join_lanes.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// The sum of `part` and of term(at) at each step up to `bytes`, in every lane. Parts are added up
// in double, so that the rounding error does not grow with the row.
template <int64_t kStepBytes, int kRows, class Term>
PADLESS_INLINE Bundle<kRows> SumOf(Bundle<kRows> part, int64_t bytes, const Term& term) {
  constexpr int64_t kPartBytes = 32 * kStepBytes;
  double totals[kRows] = {};
  int64_t at = 0;
  do {
    const int64_t end = at + kPartBytes < bytes ? at + kPartBytes : bytes;
    for (; at < end; at += kStepBytes) part = part + term(at);
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i) totals[i] += SumLanes(part.at[i]);
    part = 0.0F;
  } while (at < bytes);
  PADLESS_UNROLL
  for (int i = 0; i < kRows; ++i) part.at[i] = Splat(static_cast<float>(totals[i]));
  return part;
}

// Each function handles one vector of each row. A row is whole vectors, and then perhaps a tail.
template <int kRows>
class RowBundle {
 public:
  using V = Bundle<kRows>;

  PADLESS_INLINE RowBundle(const RowArgs& args, int64_t first)
      : input_(args.input + first * args.input_row_bytes),
        output_(args.output + first * args.output_row_bytes),
        input_step_(args.input_row_bytes),
        output_step_(args.output_row_bytes),
        whole_bytes_(args.length / kLanes * kVectorBytes),
        tail_(static_cast<int>(args.length % kLanes)) {}

  const char* input() const { return input_; }
  char* output() const { return output_; }
  int64_t whole_bytes() const { return whole_bytes_; }
  bool has_tail() const { return tail_ > 0; }

  PADLESS_INLINE V Input(int64_t at) const {
    return ByRow([&](int i) { return Load(input_ + i * input_step_ + at); });
  }
  PADLESS_INLINE V Output(int64_t at) const {
    return ByRow([&](int i) { return Load(output_ + i * output_step_ + at); });
  }
  PADLESS_INLINE V FirstInput() const {
    return ByRow(
        [&](int i) { return Splat(*reinterpret_cast<const float*>(input_ + i * input_step_)); });
  }
  PADLESS_INLINE V InputTail() const {
    if (!has_tail()) return 0.0F;
    return ByRow([&](int i) { return LoadFirst(input_ + i * input_step_ + whole_bytes_, tail_); });
  }
  // x in the lanes that the tail has, and `rest` in the others.
  PADLESS_INLINE V WithinTail(const V& x, float rest) const {
    return IfLess(V::Of(ToFloats(LaneNumbers())), static_cast<float>(tail_), x, rest);
  }

  PADLESS_INLINE void Put(int64_t at, const V& y) const {
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i) Store(output_ + i * output_step_ + at, y.at[i]);
  }
  PADLESS_INLINE void PutTail(const V& y) const {
    if (!has_tail()) return;
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i)
      StoreFirst(output_ + i * output_step_ + whole_bytes_, y.at[i], tail_);
  }

  // Of `tail`, and of term(at) for the whole vectors.
  template <class Term>
  PADLESS_INLINE V Sum(const V& tail, const Term& term) const {
    return SumOf<kVectorBytes>(WithinTail(tail, 0), whole_bytes_, term);
  }

 private:
  template <class OfRow>
  PADLESS_INLINE static V ByRow(const OfRow& of_row) {
    V result;
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i) result.at[i] = of_row(i);
    return result;
  }

  const char* input_;
  char* output_;
  int64_t input_step_;
  int64_t output_step_;
  int64_t whole_bytes_;
  int tail_;
};

struct Larger {
  PADLESS_INLINE static Floats Join(Floats a, Floats b) { return Max(a, b); }
  PADLESS_INLINE static Floats OfLanes(Floats x) { return JoinLanes<Larger, 1>(&x); }
};

// What a softmax takes from its terms, given each lane's maximum. That may have lost a NaN, which
// then spoils the whole row by way of the sum.
template <class V>
PADLESS_INLINE V Top(const V& largest, float masked_below) {
  const V top = largest.template Each<Larger::OfLanes>();
  return IfLess(top, masked_below, kInfinity, top);
}

template <int kRows>
PADLESS_INLINE Bundle<kRows> TopOf(const RowBundle<kRows>& rows, float masked_below) {
  Bundle<kRows> largest = rows.WithinTail(rows.InputTail(), -kInfinity);
  for (int64_t at = 0; at < rows.whole_bytes(); at += kVectorBytes)
    largest = Max(largest, rows.Input(at));
  return Top(largest, masked_below);
}

// Only a masked row lacks a term of 1.
template <class V>
PADLESS_INLINE V FactorFor(const V& sum) {
  return 1.0F / Max(1.0F, sum);
}

template <int kRows>
PADLESS_INLINE void Scale(const RowBundle<kRows>& rows, const Bundle<kRows>& factor) {
  for (int64_t at = 0; at < rows.whole_bytes(); at += kVectorBytes)
    rows.Put(at, rows.Output(at) * factor);
}

template <int kRows>
[[gnu::flatten]] void ShortSoftmax(const RowArgs& args, int64_t first) {
  using V = Bundle<kRows>;
  const RowBundle<kRows> rows(args, first);
  const V top = TopOf(rows, args.setting);
  const V tail = rows.has_tail() ? curves::ExpUpToOne(rows.InputTail() - top) : 0.0F;
  const V factor = FactorFor(rows.Sum(tail, [&](int64_t at) {
    const V power = curves::ExpUpToOne(rows.Input(at) - top);
    rows.Put(at, power);
    return power;
  }));
  Scale(rows, factor);
  rows.PutTail(tail * factor);
}

// Three rows are under way at once. While the powers of one keep the multipliers busy, the row
// after it is searched for its maximum and the row before it is scaled, which then cost little even
// from memory.
struct SoftmaxPipeline {
  const char* after;
  const char* input;
  char* output;
  const char* unscaled;
  char* scaled;
  Floats top;
  Floats factor;
  Floats largest_after;

  // Returns the lanes' sums of the powers of kCount vectors.
  template <int kCount>
  PADLESS_INLINE Floats Advance(int64_t at) {
    using V = Bundle<kCount>;
    const V power = curves::ExpUpToOne(V::From(input + at) - V::Of(top));
    Floats sum = power.at[0];
    PADLESS_UNROLL
    for (int i = 0; i < kCount; ++i, at += kVectorBytes) {
      largest_after = Max(largest_after, Load(after + at));
      Store(scaled + at, Load(unscaled + at) * factor);
      Store(output + at, power.at[i]);
      if (i > 0) sum += power.at[i];
    }
    return sum;
  }
};

[[gnu::flatten]] void LongSoftmax(const RowArgs& args) {
  using V = Bundle<1>;
  constexpr int64_t kBundleBytes = kBundled * kVectorBytes;
  V top = TopOf(RowBundle<1>(args, 0), args.setting);
  V factor = 1.0F;
  for (int64_t i = 0; i < args.rows; ++i) {
    // The first and the last row stand in for the neighbours that they lack, to no effect.
    const RowBundle<1> row(args, i);
    const RowBundle<1> before(args, i > 0 ? i - 1 : i);
    const RowBundle<1> after(args, i + 1 < args.rows ? i + 1 : i);
    SoftmaxPipeline pipeline = {
        .after = after.input(),
        .input = row.input(),
        .output = row.output(),
        .unscaled = i > 0 ? before.output() : row.input(),
        .scaled = before.output(),
        .top = top.at[0],
        .factor = factor.at[0],
        .largest_after = after.WithinTail(after.InputTail(), -kInfinity).at[0]};
    const V tail = row.has_tail() ? curves::ExpUpToOne(row.InputTail() - top) : 0.0F;
    const int64_t bundled_bytes = row.whole_bytes() / kBundleBytes * kBundleBytes;
    V rest = row.WithinTail(tail, 0);
    for (int64_t at = bundled_bytes; at < row.whole_bytes(); at += kVectorBytes)
      rest.at[0] += pipeline.Advance<1>(at);
    factor = FactorFor(SumOf<kBundleBytes>(
        rest, bundled_bytes, [&](int64_t at) { return V::Of(pipeline.Advance<kBundled>(at)); }));
    row.PutTail(tail * factor);
    top = Top(V::Of(pipeline.largest_after), args.setting);
  }
  Scale(RowBundle<1>(args, args.rows - 1), factor);
}

template <int kRows>
[[gnu::flatten]] void Normalize(const RowArgs& args, int64_t first) {
  using V = Bundle<kRows>;
  const RowBundle<kRows> rows(args, first);
  const V tail = rows.InputTail();
  const auto mean_of = [&](const auto& term) {
    return rows.Sum(term(tail), [&](int64_t at) { return term(rows.Input(at)); }) /
           static_cast<float>(args.length);
  };
  V mean = mean_of([](const V& x) { return x; });

  // Nearly equal terms are treated as by ReduceToMeans in reduce.cc, and for the same reason.
  const V gap = Abs(mean - rows.FirstInput());
  const V close = Abs(mean) * 0x1p-13F;
  bool is_any_close = false;
  for (int i = 0; i < kRows; ++i) is_any_close |= Any(gap.at[i] < close.at[i]);
  if (is_any_close)
    mean = IfLess(gap, close, mean + mean_of([&](const V& x) { return x - mean; }), mean);

  const V variance = mean_of([&](const V& x) { return (x - mean) * (x - mean); });
  const V factor = 1.0F / Sqrt(variance + args.setting);
  for (int64_t at = 0; at < rows.whole_bytes(); at += kVectorBytes)
    rows.Put(at, (rows.Input(at) - mean) * factor);
  rows.PutTail((tail - mean) * factor);
}

template <auto kForBundle, auto kForOne>
void ForEachRow(const RowArgs& args) {
  int64_t row = 0;
  for (; row + kBundled <= args.rows; row += kBundled) kForBundle(args, row);
  for (; row < args.rows; ++row) kForOne(args, row);
}

void Softmax(const RowArgs& args) {
  constexpr int64_t kLongRow = int64_t{24} * kLanes;
  if (args.length >= kLongRow) {
    LongSoftmax(args);
  } else {
    ForEachRow<ShortSoftmax<kBundled>, ShortSoftmax<1>>(args);
  }
}

}  // namespace

constinit const RowKernels kRowKernels = {Softmax, ForEachRow<Normalize<kBundled>, Normalize<1>>};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
