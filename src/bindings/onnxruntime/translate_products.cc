// Matrix products and attention.
#include <cmath>

#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

bool IsFixedMatrix(Scope& s, Value value) {
  return IsFixed(value) && s.Stored(value).view.shape().size() == 2;
}

GraphValue MatMul(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  if (!IsFixedMatrix(s, node.input(1)))
    return s.MultiplyValues(x, ComputedWeights(s, node.input(1)));
  return s.MultiplyByMatrix(x, s.Stored(node.input(1)), false, {});
}

GraphValue Gemm(Scope& s, const Node& node) {
  GraphValue x = s.Tensor(node.input(0), 2);
  if (node.Int("transA", 0) != 0) x = s.SwapLastAxes(x);
  const bool transposed = node.Int("transB", 0) != 0;
  const float alpha = node.Float("alpha", 1);
  const float beta = node.Float("beta", 1);
  const Value c = beta != 0 ? node.input(2) : Value();
  GraphValue y;
  if (IsFixedMatrix(s, node.input(1))) {
    const StoredTensor matrix = s.Stored(node.input(1));
    if (c != nullptr && alpha == 1 && beta == 1 && IsFixed(c) &&
        s.Stored(c).view.shape() == Shape{matrix.view.shape()[transposed ? 0 : 1]}) {
      return s.MultiplyByMatrix(x, matrix, transposed, BiasAt(s, node, 2));
    }
    y = s.MultiplyByMatrix(x, matrix, transposed, {});
  } else {
    const GraphValue matrix = ComputedWeights(s, node.input(1), 2);
    y = s.BatchMatMul(x, transposed ? s.SwapLastAxes(matrix) : matrix);
  }
  y = Scale(s, y, alpha);
  return c != nullptr ? s.Add(y, Scale(s, s.Tensor(c), beta)) : y;
}

// A query that may see no key gets what ONNX Runtime gives it. Before 1.28, that is the mean of the
// values for a mask of truths, and NaN for -infinity. From then on it is 0, and as a rule the
// lowest float masks as -infinity does. The exception is where 1.32 spells out version 25.
void AddMask(Scope& s, const Node& node, Scope::Attention& attention) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  const bool gives_zeros = runtime_version >= 28;
  const bool is_spelled_out = node.version() >= 25 && runtime_version >= 32;
  if (gives_zeros)
    attention.masked_below = is_spelled_out ? kLowest : std::nextafter(kLowest, 0.0F);
  GraphValue mask = s.Tensor(node.input(3));
  if (IsTruth(node.input(3)))
    mask = s.Where(mask, s.Scalar(0), s.Scalar(gives_zeros ? -INFINITY : kLowest));
  Require(s.Rank(mask) >= 1 && s.Rank(mask) <= 4, "its mask has the wrong rank");
  // Keys beyond its end are masked.
  std::vector<GraphSize> rest = s.ShapeOf(mask);
  rest.back() = s.Minus(s.SizeOf(attention.keys, 2), rest.back());
  attention.mask = s.Either({rest.back(), 0}, mask,
                            s.Concat({mask, s.Broadcast(s.Scalar(-INFINITY), rest)}, -1));
}

// Of three axes, each token has all its heads side by side.
GraphValue Attention(Scope& s, const Node& node) {
  node.Ignore({"qk_matmul_output_mode"});
  Require(std::none_of(node.inputs().begin() + std::min<int64_t>(4, std::ssize(node.inputs())),
                       node.inputs().end(), [](Value input) { return input != nullptr; }),
          "it has a cache of keys and values");
  Require(node.Int("is_causal", 0) == 0 && node.Float("softcap", 0) == 0 &&
              node.Int("left_window_size", -1) == -1 && node.Int("right_window_size", -1) == -1,
          "it is causal, or has a cap or a window");
  Require(node.Int("softmax_precision", 1) == 1 && TypeOf(node.output()) == DataType::kFloat32,
          "it is not float32");
  const int rank = s.Rank(s.Tensor(node.input(0)));
  Require(rank == 3 || rank == 4, "its queries have the wrong rank");
  const auto by_heads = [&](size_t index, int64_t heads) {
    const GraphValue x = s.Tensor(node.input(index), rank);
    if (rank == 4) return x;
    return s.Transpose(
        s.Reshape(x, {s.SizeOf(x, 0), s.SizeOf(x, 1), heads, s.Over(s.SizeOf(x, 2), heads)}),
        {0, 2, 1, 3});
  };
  const int64_t query_heads = node.Int("q_num_heads", 0);
  const int64_t key_heads = node.Int("kv_num_heads", 0);
  Require(rank == 4 || std::min(query_heads, key_heads) > 0,
          "it does not say how many heads it has");
  Scope::Attention attention = {by_heads(0, query_heads), by_heads(1, key_heads),
                                by_heads(2, key_heads), /*groups_heads=*/true};
  if (const float scale = node.Float("scale", NAN); !std::isnan(scale)) {
    Require(scale > 0, "its scale is not positive");
    attention.scale = s.Scalar(scale);
  }
  if (node.has_input(3)) AddMask(s, node, attention);
  const GraphValue y = s.Attend(attention);
  if (rank == 4) return y;
  return s.Reshape(s.Transpose(y, {0, 2, 1, 3}),
                   {s.SizeOf(y, 0), s.SizeOf(y, 2), s.Times(s.SizeOf(y, 1), s.SizeOf(y, 3))});
}

}  // namespace

std::vector<Row> ProductRows() {
  return {
      {"Attention", 23, 25, Attention},
      {"Gemm", 1, 13, Gemm},
      {"MatMul", 1, 13, MatMul},
  };
}

}  // namespace padless::onnx
