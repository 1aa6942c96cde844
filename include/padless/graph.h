// A convolutional network as a whole, in the three steps of one operator:
//
//   GraphBuilder builder;
//   const GraphValue x = builder.Input(DataType::kFloat32, /*rank=*/4);
//   const GraphValue y = builder.Conv(x, weights, bias, options);
//   builder.Output(builder.Activate(builder.Add(y, x), Activation::Silu()));
//
//   Result<Graph> graph = builder.Build();              // Per model: folds and packs.
//   Result<GraphPlan> plan = graph->Prepare({shape});   // Per shape: fuses, and lays out memory.
//   Status status = plan->Run({input}, {output}, run);  // Per inference.
//
// Graphs and their plans are immutable handles, like operators and theirs. docs/graphs.md says what
// is folded, fused and copied.
#ifndef PADLESS_GRAPH_H_
#define PADLESS_GRAPH_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "padless/conv.h"
#include "padless/executor.h"
#include "padless/export.h"
#include "padless/isa.h"
#include "padless/operator.h"
#include "padless/pad.h"
#include "padless/pool.h"
#include "padless/profiler.h"
#include "padless/resize.h"
#include "padless/status.h"
#include "padless/tensor.h"

namespace padless {

namespace internal {
class BuilderImpl;
struct GraphImpl;
struct GraphPlanImpl;
}  // namespace internal

// A tensor in a graph, meaningful only to the builder that returned it. Its type and rank are known
// at once, its sizes only to a plan. The default one is absent.
struct GraphValue {
  int64_t id = 0;
};

// A whole number that may depend on the input shapes: a constant, or what GraphBuilder::SizeOf or
// GraphBuilder::CombineSizes returned.
struct GraphSize {
  GraphSize(int64_t value = 0) : constant(value) {}  // NOLINT(google-explicit-constructor)

  int64_t constant;
  int64_t id = 0;  // 0 for a constant.
};

// NaN passes through all of these.
enum class UnaryOp : int32_t {
  kAbs = 0,
  kSqrt = 1,
  kExp = 2,
  kLog = 3,
  kErf = 4,
  kTanh = 5,
  kSoftplus = 6,  // log(1 + exp(x))
  kMish = 7,      // x * tanh(softplus(x))
  kGeluTanh = 8,  // x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2
  kSin = 9,
  kCos = 10,
};

enum class BinaryOp : int32_t {
  kAdd = 0,
  kSubtract = 1,
  kMultiply = 2,
  kDivide = 3,   // Sizes are divided toward zero.
  kMinimum = 4,  // In these two, NaN wins.
  kMaximum = 5,
  kPRelu = 6,  // a < 0 ? a * b : a. Not for sizes.
};

// Over no elements these give 0, 0 and -infinity.
enum class ReduceOp : int32_t { kSum = 0, kMean = 1, kMax = 2 };

// Which part of an input channel's number is the place within a block.
enum class BlockOrder : int32_t {
  kBlockMajor = 0,    // channel = place * outputs + output    TensorFlow; ONNX's DCR
  kChannelMajor = 1,  // channel = output * places + place     PyTorch; ONNX's CRD
};

// For parameters only: it points at the caller's list, and one in braces lasts only for the call.
template <class T>
class ListView {
 public:
  ListView(const T* data, size_t size) : data_(data), size_(size) {}
  ListView(std::initializer_list<T> list) : ListView(list.begin(), list.size()) {}
  ListView(const std::vector<T>& list)  // NOLINT(google-explicit-constructor)
      : ListView(list.data(), list.size()) {}

  size_t size() const { return size_; }
  const T& operator[](size_t index) const { return data_[index]; }

 private:
  const T* data_;
  size_t size_;
};

// As in RunOptions. The workspace also holds the graph's inner tensors.
struct GraphRunOptions {
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  Executor executor = {};
  Profiler profiler = {};
};

// A graph fitted to one set of input shapes.
class PADLESS_API GraphPlan {
 public:
  // Moving copies, so that no handle is ever empty.
  GraphPlan(const GraphPlan&) = default;
  GraphPlan& operator=(const GraphPlan&) = default;

  // In the order of the calls to GraphBuilder::Output. They last as long as the plan.
  const std::vector<Shape>& output_shapes() const;
  const std::vector<DataType>& output_types() const;

  // The steps that Run takes, with what was folded and fused into each, for people.
  Result<std::string> Describe() const;

  // As Plan::WorkspaceBytes.
  size_t WorkspaceBytes(int concurrency) const;

  // As Plan::Run. The tensors must be dense and row-major, with or without explicit strides.
  // Inputs may overlap each other; an output may overlap nothing.
  Status Run(ListView<ConstTensorView> inputs, ListView<TensorView> outputs,
             const GraphRunOptions& options = {}) const;

 private:
  friend class Graph;
  explicit GraphPlan(std::shared_ptr<const internal::GraphPlanImpl> impl);

  std::shared_ptr<const internal::GraphPlanImpl> impl_;
};

class PADLESS_API Graph {
 public:
  // Moving copies, so that no handle is ever empty.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

  // The shapes are in the order of the calls to GraphBuilder::Input. Never repacks the weights.
  Result<GraphPlan> Prepare(const std::vector<Shape>& input_shapes) const;

 private:
  friend class GraphBuilder;
  explicit Graph(std::shared_ptr<const internal::GraphImpl> impl);

  std::shared_ptr<const internal::GraphImpl> impl_;
};

struct GraphOptions {
  // It applies to every node, beside any cap in a node's own options.
  Isa max_isa = Isa::kAuto;
  // For MatMul, and for each convolution whose own is kDefault.
  Precision precision = Precision::kDefault;
};

// Each function adds a node and returns its result. After an error they do nothing and return an
// absent value; status() and Build report that first error. What depends on sizes is checked by
// Graph::Prepare.
//
// Tensors are copied. A negative axis counts from the end. Arithmetic, convolutions, pools and
// resizes widen float16 and bfloat16 values, and give float32. Arithmetic refuses other types; the
// functions that only move elements take any. A builder is for one thread at a time.
class PADLESS_API GraphBuilder {
 public:
  explicit GraphBuilder(const GraphOptions& options = {});
  // These leave `other` as if new.
  GraphBuilder(GraphBuilder&& other) noexcept;
  GraphBuilder& operator=(GraphBuilder&& other) noexcept;
  ~GraphBuilder();

  const Status& status() const { return status_; }

  // ---- The edges

  // Prepare and Run take every input, also one that no output needs. The rank may be 0.
  GraphValue Input(DataType type, int rank);
  GraphValue Constant(const ConstTensorView& tensor);
  GraphValue Scalar(float value);  // A constant of rank 0.
  void Output(GraphValue x);

  // Drops what no output needs. The builder is then as if new, also after an error.
  Result<Graph> Build();

  // ---- Operators. They take [batch, spatial..., channels], and the input's type replaces
  // any `options.type`; a convolution's quantization must match it. `output_size` is that of
  // PrepareOptions.

  GraphValue Conv(GraphValue x, const Weights& weights, const ConstTensorView& bias,
                  const ConvOptions& options = {});
  GraphValue ConvTranspose(GraphValue x, const Weights& weights, const ConstTensorView& bias,
                           const ConvOptions& options = {},
                           const std::vector<GraphSize>& output_size = {});
  GraphValue Pool(GraphValue x, const PoolOptions& options);
  GraphValue Pad(GraphValue x, const PadOptions& options);
  GraphValue Resize(GraphValue x, const ResizeOptions& options,
                    const std::vector<GraphSize>& output_size = {});
  // Any operator, such as a gradient. It is shared, and nothing is folded into its weights. x must
  // have the very type that it takes.
  GraphValue Apply(const Operator& op, GraphValue x, const std::vector<GraphSize>& output_size = {},
                   GraphValue forward_input = {});

  // x[..., in] times weights[in, out], plus a bias of shape [out] or `{}`. With a quantization, the
  // types are those of an 8-bit convolution.
  GraphValue MatMul(GraphValue x, const ConstTensorView& weights, const ConstTensorView& bias = {},
                    const std::optional<ConvQuantization>& quantization = {});

  // The product of two values, a[..., rows, in] times b[..., in, out], whose leading axes broadcast
  // as in NumPy. Attention is two of these around a Softmax.
  GraphValue BatchMatMul(GraphValue a, GraphValue b);

  // Among float32, float16 and bfloat16, to nearest even. A 16-bit output needs one.
  GraphValue Cast(GraphValue x, DataType type);

  // ---- Between floats and 8 bits. Spell an 8-bit operation as Dequantize, the float function and
  // Quantize; docs/quantization.md says which of those then need no float tensor.

  // x / scale, rounded with ties to even, plus the zero point, within the type's range. NaN gives
  // the zero point.
  GraphValue Quantize(GraphValue x, const Quantization& quantization);
  // scale * (x - zero_point).
  GraphValue Dequantize(GraphValue x, const Quantization& quantization);

  // ---- Element by element. Two operands broadcast as in NumPy.

  GraphValue Binary(BinaryOp op, GraphValue a, GraphValue b);
  GraphValue Add(GraphValue a, GraphValue b) { return Binary(BinaryOp::kAdd, a, b); }
  GraphValue Subtract(GraphValue a, GraphValue b) { return Binary(BinaryOp::kSubtract, a, b); }
  GraphValue Multiply(GraphValue a, GraphValue b) { return Binary(BinaryOp::kMultiply, a, b); }
  GraphValue Divide(GraphValue a, GraphValue b) { return Binary(BinaryOp::kDivide, a, b); }

  GraphValue Unary(UnaryOp op, GraphValue x);
  GraphValue Activate(GraphValue x, const Activation& activation);
  // clamp(slope * x + offset, 0, 1)
  GraphValue HardSigmoid(GraphValue x, float slope, float offset);
  // x < 0 ? alpha * (exp(x) - 1) : x
  GraphValue Elu(GraphValue x, float alpha);

  // ---- Statistics, over one axis or more, each named once. Multiply and Add give a norm its
  // learned scale and shift.

  // The axes stay, with size 1.
  GraphValue Reduce(ReduceOp op, GraphValue x, const std::vector<int>& axes);
  GraphValue Softmax(GraphValue x, int axis);
  // (x - mean) / sqrt(variance + epsilon) over the axes: the last for a layer norm, the spatial
  // ones for an instance norm.
  GraphValue Normalize(GraphValue x, const std::vector<int>& axes, float epsilon);
  // The same over the spatial axes and each group of neighbouring channels, which are the last
  // axis.
  GraphValue GroupNorm(GraphValue x, int64_t groups, float epsilon);
  // The same with a given mean and variance for each index of the last axis.
  GraphValue BatchNorm(GraphValue x, const ConstTensorView& mean, const ConstTensorView& variance,
                       float epsilon);

  // ---- Moving elements. Most of these cost nothing; see GraphPlan::Describe.

  // Axis i of the result is axis order[i] of x.
  GraphValue Transpose(GraphValue x, const std::vector<int>& order);
  // Between [batch, channels, spatial...] and [batch, spatial..., channels].
  GraphValue ToChannelsLast(GraphValue x);
  GraphValue ToChannelsFirst(GraphValue x);
  // In row-major order. 0 is a size like any other. One size may be -1, or come to -1, and is then
  // inferred, unless another is 0.
  GraphValue Reshape(GraphValue x, const std::vector<GraphSize>& shape);
  // The parts have one type, or are floats of different widths, which gives float32.
  GraphValue Concat(const std::vector<GraphValue>& parts, int axis);
  // As x[begin:end:step] in Python, for a positive step: a negative bound counts from the end,
  // and bounds are clamped.
  GraphValue Slice(GraphValue x, int axis, GraphSize begin, GraphSize end, int64_t step = 1);
  // Into parts of these lengths, which must add up to the axis's. It returns a value for each,
  // unless memory runs out.
  std::vector<GraphValue> Split(GraphValue x, int axis, const std::vector<GraphSize>& lengths);
  // The last axis is read as [groups, rest], and written as [rest, groups].
  GraphValue ShuffleChannels(GraphValue x, int64_t groups);
  // Each pixel's channels become a block of pixels, `block` long on each of 1 to 3 spatial axes.
  GraphValue DepthToSpace(GraphValue x, int64_t block, BlockOrder order);

  // ---- Sizes

  // -1 for a value that is absent or not this builder's.
  int RankOf(GraphValue x) const;
  GraphSize SizeOf(GraphValue x, int axis);
  // Two constants give a constant.
  GraphSize CombineSizes(BinaryOp op, GraphSize a, GraphSize b);

 private:
  friend class internal::BuilderImpl;

  GraphOptions options_;
  Status status_;
  std::unique_ptr<internal::BuilderImpl> impl_;
};

}  // namespace padless

#endif  // PADLESS_GRAPH_H_
