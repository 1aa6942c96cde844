// Elementwise nodes, statistics, and products with constant weights.
#include <cmath>
#include <numeric>

#include "src/bindings/onnxruntime/quantized.h"
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

GraphValue Scale(GraphBuilder& builder, GraphValue x, float factor) {
  return factor == 1 ? x : builder.Multiply(x, builder.Scalar(factor));
}

// ---- Element by element

GraphValue CombineInputs(Scope& scope, const Node& node, BinaryOp op) {
  GraphValue result = scope.Tensor(node.input(0));
  for (size_t i = 1; i < node.inputs().size(); ++i) {
    result = scope.builder().Binary(op, result, scope.Tensor(node.input(i)));
  }
  return result;
}

template <BinaryOp kOp>
void Binary(Scope& scope, const Node& node) {
  scope.Define(node, CombineInputs(scope, node, kOp));
}

void Mean(Scope& scope, const Node& node) {
  const GraphValue sum = CombineInputs(scope, node, BinaryOp::kAdd);
  scope.Define(node, Scale(scope.builder(), sum, 1 / static_cast<float>(node.inputs().size())));
}

template <UnaryOp kOp>
void Unary(Scope& scope, const Node& node) {
  scope.Define(node, scope.builder().Unary(kOp, scope.Tensor(node.input(0))));
}

template <Activation (*kActivation)()>
void Activate(Scope& scope, const Node& node) {
  scope.Define(node, scope.builder().Activate(scope.Tensor(node.input(0)), kActivation()));
}

void LeakyRelu(Scope& scope, const Node& node) {
  const Activation activation = Activation::LeakyRelu(node.Float("alpha", 0.01F));
  scope.Define(node, scope.builder().Activate(scope.Tensor(node.input(0)), activation));
}

// Its bounds are attributes before opset 11, and optional inputs from then on.
void Clip(Scope& scope, const Node& node) {
  const GraphValue x = scope.Tensor(node.input(0));
  const float min = node.has_input(1) ? scope.Float(node.input(1)) : node.Float("min", -INFINITY);
  const float max = node.has_input(2) ? scope.Float(node.input(2)) : node.Float("max", INFINITY);
  scope.Define(node, scope.builder().Activate(x, Activation::Clamp(std::min(min, max), max)));
}

void Gelu(Scope& scope, const Node& node) {
  const std::string form = node.Text("approximate", "none");
  Require(form == "none" || form == "tanh", "its approximation is unknown");
  return form == "none" ? Activate<Activation::Gelu>(scope, node)
                        : Unary<UnaryOp::kGeluTanh>(scope, node);
}

void HardSigmoid(Scope& scope, const Node& node) {
  scope.Define(node,
               scope.builder().HardSigmoid(scope.Tensor(node.input(0)), node.Float("alpha", 0.2F),
                                           node.Float("beta", 0.5F)));
}

void Elu(Scope& scope, const Node& node) {
  scope.Define(node, scope.builder().Elu(scope.Tensor(node.input(0)), node.Float("alpha", 1)));
}

void Selu(Scope& scope, const Node& node) {
  const GraphValue elu =
      scope.builder().Elu(scope.Tensor(node.input(0)), node.Float("alpha", 1.6732632F));
  scope.Define(node, Scale(scope.builder(), elu, node.Float("gamma", 1.050701F)));
}

void Neg(Scope& scope, const Node& node) {
  scope.Define(node, Scale(scope.builder(), scope.Tensor(node.input(0)), -1));
}

void Reciprocal(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  scope.Define(node, builder.Divide(builder.Scalar(1), scope.Tensor(node.input(0))));
}

void Softsign(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const GraphValue x = scope.Tensor(node.input(0));
  const GraphValue divisor = builder.Add(builder.Unary(UnaryOp::kAbs, x), builder.Scalar(1));
  scope.Define(node, builder.Divide(x, divisor));
}

// The powers of spelled-out norms and of tanh-GELU.
void Pow(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const GraphValue x = scope.Tensor(node.input(0));
  const float exponent = scope.Float(node.input(1));
  Require(scope.Floats(node.input(1)).shape().size() <= scope.Rank(x), "its exponent adds an axis");
  Require(exponent == 2 || exponent == 3 || exponent == 0.5F, "its exponent is not 2, 3 or 0.5");
  if (exponent == 0.5F) return Unary<UnaryOp::kSqrt>(scope, node);
  const GraphValue square = builder.Multiply(x, x);
  scope.Define(node, exponent == 2 ? square : builder.Multiply(square, x));
}

// ---- Statistics

std::vector<int> AxesFrom(int first, int rank) {
  std::vector<int> axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

template <ReduceOp kOp>
void Reduce(Scope& scope, const Node& node) {
  const GraphValue x = scope.Tensor(node.input(0));
  const int rank = scope.Rank(x);
  const bool keeps_axes = node.Int("keepdims", 1) != 0;
  const bool empty_is_none = node.Int("noop_with_empty_axes", 0) != 0;
  std::vector<int> axes;
  for (const int64_t axis : AttributeOrInput(scope, node, "axes", 1)) {
    axes.push_back(AxisIn(axis, rank));
  }
  if (axes.empty() && !empty_is_none) axes = AxesFrom(0, rank);
  if (axes.empty()) return scope.Define(node, x);

  const GraphValue y = scope.builder().Reduce(kOp, x, axes);
  if (keeps_axes) return scope.Define(node, y);
  std::vector<GraphSize> shape;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::count(axes.begin(), axes.end(), axis) == 0) {
      shape.push_back(scope.builder().SizeOf(x, axis));
    }
  }
  scope.Define(node, scope.builder().Reshape(y, shape));
}

void Softmax(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const GraphValue x = scope.Tensor(node.input(0));
  const int rank = scope.Rank(x);
  const int axis = AxisIn(node.Int("axis", node.version() < 13 ? 1 : -1), rank);
  if (node.version() >= 13 || axis == rank - 1) return scope.Define(node, builder.Softmax(x, axis));
  // Before opset 13, it covers all the axes from that one on.
  const std::vector<GraphSize> shape = scope.ShapeOf(x);
  std::vector<GraphSize> rows(shape.begin(), shape.begin() + axis + 1);
  for (int i = axis + 1; i < rank; ++i) {
    rows.back() = builder.CombineSizes(BinaryOp::kMultiply, rows.back(), shape[i]);
  }
  scope.Define(node, builder.Reshape(builder.Softmax(builder.Reshape(x, rows), axis), shape));
}

// Applies inputs 1 and 2, a scale and a shift for each channel, and puts the channels second again.
GraphValue FinishNorm(Scope& scope, const Node& node, GraphValue channels_last) {
  GraphBuilder& builder = scope.builder();
  const GraphValue scaled = builder.Multiply(channels_last, scope.Tensor(node.input(1), 1));
  const GraphValue y = builder.Add(scaled, scope.Tensor(node.input(2), 1));
  return scope.Rank(y) > 2 ? builder.ToChannelsFirst(y) : y;
}

void BatchNormalization(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  node.Ignore("momentum");
  Require(node.Int("training_mode", 0) == 0 && node.Int("spatial", 1) == 1, "it is not inference");
  GraphValue x = scope.Tensor(node.input(0));
  Require(scope.Rank(x) >= 2, "its input has no channels");
  if (scope.Rank(x) > 2) x = builder.ToChannelsLast(x);
  x = builder.BatchNorm(x, scope.Floats(node.input(3)), scope.Floats(node.input(4)),
                        node.Float("epsilon", 1e-5F));
  scope.Define(node, FinishNorm(scope, node, x));
}

// Exporters spell a group norm as a Reshape to [batch, groups, rest], a plain instance norm, and a
// Reshape back. The number of groups, or 0 for another instance norm.
int64_t NormalizedGroups(Scope& scope, const Node& node) {
  const std::optional<Reshaped> from = scope.ReshapedFrom(node.input(0));
  if (!from || from->shape.size() != 3 || scope.Rank(from->source) < 3 ||
      !node.input(1).IsConstantInitializer() || !node.input(2).IsConstantInitializer()) {
    return 0;
  }
  const std::vector<float> scale = scope.FloatList(node.input(1));
  const int64_t groups = std::ssize(scale);
  const int64_t channels = DeclaredSize(from->like, 1);
  const bool whole_channels = groups > 0 && channels > 0 && channels % groups == 0 &&
                              SeemsSizeOf(from->shape[0], from->like, 0);
  const bool plain = AllAre(scale, 1.0F) && AllAre(scope.FloatList(node.input(2)), 0.0F);
  return whole_channels && plain ? groups : 0;
}

void InstanceNormalization(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const GraphValue x = scope.Tensor(node.input(0));
  const int rank = scope.Rank(x);
  const float epsilon = node.Float("epsilon", 1e-5F);
  Require(rank >= 3, "its input has no spatial axis");
  const int64_t groups = NormalizedGroups(scope, node);
  if (groups == 0) {
    const GraphValue y =
        builder.Normalize(builder.ToChannelsLast(x), AxesFrom(1, rank - 1), epsilon);
    return scope.Define(node, FinishNorm(scope, node, y));
  }
  Reshaped from = scope.ReshapedFrom(node.input(0)).value();
  scope.Expect(from.shape[0].value, from.source, 0);
  from.source = builder.ToChannelsFirst(
      builder.GroupNorm(builder.ToChannelsLast(from.source), groups, epsilon));
  from.awaits_restoring = true;
  scope.Define(node, builder.Reshape(from.source, ValuesOf(from.shape)), from);
}

void GroupNormalization(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  Require(node.version() >= 21, "its scales are for groups, not channels");
  Require(node.Int("stash_type", 1) == 1, "its statistics are not float32");
  const GraphValue y = builder.GroupNorm(builder.ToChannelsLast(scope.Tensor(node.input(0))),
                                         node.Int("num_groups", 0), node.Float("epsilon", 1e-5F));
  scope.Define(node, FinishNorm(scope, node, y));
}

void LayerNormalization(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  Require(node.Int("stash_type", 1) == 1, "its statistics are not float32");
  GraphValue x = scope.Tensor(node.input(0));
  const int rank = scope.Rank(x);
  x = builder.Normalize(x, AxesFrom(AxisIn(node.Int("axis", -1), rank), rank),
                        node.Float("epsilon", 1e-5F));
  x = builder.Multiply(x, scope.Tensor(node.input(1)));
  scope.Define(node, node.has_input(2) ? builder.Add(x, scope.Tensor(node.input(2))) : x);
}

// ---- Products

GraphValue Product(Scope& scope, GraphValue x, const ConstTensorView& weights,
                   const ConstTensorView& bias) {
  Require(weights.shape()[0] > 0 && weights.shape()[1] > 0, "its weights are empty");
  if (!scope.is_trial()) return scope.builder().MatMul(x, weights, bias);
  return scope.builder().MatMul(x, {weights.data(), weights.type(), {1, 1}});
}

ConstTensorView Matrix(Scope& scope, Value value, bool transposed) {
  const ConstTensorView view = scope.Floats(value);
  const Shape& shape = view.shape();
  Require(shape.size() == 2, "its weights are not one matrix");
  if (!transposed) return view;
  return {view.data(), view.type(), {shape[1], shape[0]}, {1, shape[1]}};
}

// Whether the weights are quantized, and the rest is plain enough for a product in 8 bits.
bool IsQuantizedProduct(Scope& scope, const Node& node) {
  const Value c = node.input(2);
  if (!DequantizerOf(node.input(1)) || node.Int("transA", 0) != 0 || node.Float("alpha", 1) != 1 ||
      node.Float("beta", 1) != 1 || scope.Rank(scope.Tensor(node.input(0))) == 0) {
    return false;
  }
  const Shape matrix = scope.ConstantOf(node.input(1)).view.shape();
  if (c == nullptr || matrix.size() != 2) return true;
  return IsFixed(c) &&
         scope.ConstantOf(c).view.shape() == Shape{matrix[node.Int("transB", 0) != 0 ? 0 : 1]};
}

void DefineQuantizedProduct(Scope& scope, const Node& node) {
  scope.Define(
      node, MultiplyByMatrix(scope, scope.SignalOf(node.input(0)), scope.ConstantOf(node.input(1)),
                             node.Int("transB", 0) != 0, BiasAt(scope, node, 2)));
}

void MatMul(Scope& scope, const Node& node) {
  if (IsQuantizedProduct(scope, node)) return DefineQuantizedProduct(scope, node);
  const ConstTensorView weights = Matrix(scope, node.input(1), false);
  scope.Define(node, Product(scope, scope.Tensor(node.input(0)), weights, {}));
}

// ONNX Runtime turns a MatMul and an Add into a Reshape to two axes, a Gemm, and a Reshape back.
// Multiplying the first tensor instead lets the product fuse with what follows.
void DefineProduct(Scope& scope, const Node& node, GraphValue x, const ConstTensorView& weights,
                   const ConstTensorView& bias) {
  std::optional<Reshaped> from = scope.ReshapedFrom(node.input(0));
  const int last = from ? scope.Rank(from->source) - 1 : 0;
  if (!from || from->last_size || last < 2 || node.Int("transA", 0) != 0 ||
      !SeemsSizeOf({weights.shape()[0]}, from->like, last)) {
    return scope.Define(node, Product(scope, x, weights, bias));
  }
  from->source = Product(scope, from->source, weights, bias);
  from->awaits_restoring = true;
  from->last_size = weights.shape()[1];
  from->shape = {{-1}, {weights.shape()[1]}};
  scope.Define(node, scope.builder().Reshape(from->source, ValuesOf(from->shape)), from);
}

void Gemm(Scope& scope, const Node& node) {
  if (IsQuantizedProduct(scope, node)) return DefineQuantizedProduct(scope, node);
  GraphBuilder& builder = scope.builder();
  const ConstTensorView weights = Matrix(scope, node.input(1), node.Int("transB", 0) != 0);
  GraphValue x = scope.Tensor(node.input(0), 2);
  if (node.Int("transA", 0) != 0) x = builder.Transpose(x, {1, 0});
  const float alpha = node.Float("alpha", 1);
  const float beta = node.Float("beta", 1);
  const Value c = beta != 0 ? node.input(2) : Value();
  if (c != nullptr && alpha == 1 && beta == 1 && c.IsConstantInitializer() &&
      scope.Floats(c).shape() == Shape{weights.shape()[1]}) {
    return DefineProduct(scope, node, x, weights, scope.Floats(c));
  }
  const GraphValue y = Scale(builder, Product(scope, x, weights, {}), alpha);
  scope.Define(node, c != nullptr ? builder.Add(y, Scale(builder, scope.Tensor(c), beta)) : y);
}

}  // namespace

Translators MathTranslators() {
  return {
      {"Abs", Unary<UnaryOp::kAbs>},
      {"Add", Binary<BinaryOp::kAdd>},
      {"BatchNormalization", BatchNormalization},
      {"Clip", Clip},
      {"Div", Binary<BinaryOp::kDivide>},
      {"Elu", Elu},
      {"Erf", Unary<UnaryOp::kErf>},
      {"Exp", Unary<UnaryOp::kExp>},
      {"Gelu", Gelu},
      {"Gemm", Gemm},
      {"GroupNormalization", GroupNormalization},
      {"HardSigmoid", HardSigmoid},
      {"HardSwish", Activate<Activation::HardSwish>},
      {"InstanceNormalization", InstanceNormalization},
      {"LayerNormalization", LayerNormalization},
      {"LeakyRelu", LeakyRelu},
      {"Log", Unary<UnaryOp::kLog>},
      {"MatMul", MatMul},
      {"Max", Binary<BinaryOp::kMaximum>},
      {"Mean", Mean},
      {"Min", Binary<BinaryOp::kMinimum>},
      {"Mish", Unary<UnaryOp::kMish>},
      {"Mul", Binary<BinaryOp::kMultiply>},
      {"Neg", Neg},
      {"PRelu", Binary<BinaryOp::kPRelu>},
      {"Pow", Pow},
      {"Reciprocal", Reciprocal},
      {"ReduceMax", Reduce<ReduceOp::kMax>},
      {"ReduceMean", Reduce<ReduceOp::kMean>},
      {"ReduceSum", Reduce<ReduceOp::kSum>},
      {"Relu", Activate<Activation::Relu>},
      {"Selu", Selu},
      {"Sigmoid", Activate<Activation::Sigmoid>},
      {"Softmax", Softmax},
      {"Softplus", Unary<UnaryOp::kSoftplus>},
      {"Softsign", Softsign},
      {"Sqrt", Unary<UnaryOp::kSqrt>},
      {"Sub", Binary<BinaryOp::kSubtract>},
      {"Sum", Binary<BinaryOp::kAdd>},
      {"Tanh", Unary<UnaryOp::kTanh>},
  };
}

}  // namespace padless::onnx
