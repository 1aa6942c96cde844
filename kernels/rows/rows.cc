// Softmax and layer norm. Several rows go side by side, so that one's sum across the lanes and its
// division do not hold up the others, however short they are.
#include "kernels/elementwise/curves.h"
#include "kernels/reduce/join_lanes.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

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

  // Of `tail`, and of term(at) for the whole vectors; in every lane. Parts are added up in double,
  // so that the rounding error does not grow with the row.
  template <class Term>
  PADLESS_INLINE V Sum(const V& tail, const Term& term) const {
    constexpr int64_t kPartBytes = 32 * kVectorBytes;
    double totals[kRows] = {};
    V part = WithinTail(tail, 0);
    int64_t at = 0;
    do {
      const int64_t end = at + kPartBytes < whole_bytes_ ? at + kPartBytes : whole_bytes_;
      for (; at < end; at += kVectorBytes) part = part + term(at);
      PADLESS_UNROLL
      for (int i = 0; i < kRows; ++i) totals[i] += SumLanes(part.at[i]);
      part = 0.0F;
    } while (at < whole_bytes_);
    return ByRow([&](int i) { return Splat(static_cast<float>(totals[i])); });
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

// The maximum may lose a NaN, which then spoils the whole row by way of the sum.
template <int kRows>
[[gnu::flatten]] void Softmax(const RowArgs& args, int64_t first) {
  using V = Bundle<kRows>;
  const RowBundle<kRows> rows(args, first);
  V tail = rows.InputTail();
  V top = rows.WithinTail(tail, -kInfinity);
  for (int64_t at = 0; at < rows.whole_bytes(); at += kVectorBytes) top = Max(top, rows.Input(at));
  top = top.template Each<Larger::OfLanes>();
  top = IfLess(top, args.setting, kInfinity, top);

  if (rows.has_tail()) tail = curves::ExpUpToOne(tail - top);
  const V sum = rows.Sum(tail, [&](int64_t at) {
    const V power = curves::ExpUpToOne(rows.Input(at) - top);
    rows.Put(at, power);
    return power;
  });

  const V factor = 1.0F / Max(1.0F, sum);  // Only a masked row lacks a term of 1.
  for (int64_t at = 0; at < rows.whole_bytes(); at += kVectorBytes)
    rows.Put(at, rows.Output(at) * factor);
  rows.PutTail(tail * factor);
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

}  // namespace

constinit const RowKernels kRowKernels = {ForEachRow<Softmax<kBundled>, Softmax<1>>,
                                          ForEachRow<Normalize<kBundled>, Normalize<1>>};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
