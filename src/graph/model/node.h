// A graph as a list of nodes, each after those that it reads. A node is either a tensor, whose type
// and rank are known at once, or a size, which is a whole number that Prepare works out.
#ifndef PADLESS_SRC_GRAPH_MODEL_NODE_H_
#define PADLESS_SRC_GRAPH_MODEL_NODE_H_

#include <array>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "padless/graph.h"
#include "src/base/one_of.h"
#include "src/graph/model/plain_weights.h"
#include "src/graph/model/stored_tensor.h"
#include "src/ops/conv/spec.h"
#include "src/ops/reduce/reduce.h"

namespace padless::internal {

using NodeId = int32_t;
inline constexpr NodeId kNoNode = -1;

// Axis i of a result is axis order[i] of its source. Entries past the rank stay as they are.
using AxisOrder = std::array<int, kMaxRank>;
inline constexpr AxisOrder kSameOrder = {0, 1, 2, 3, 4, 5};

using AxisSet = std::array<bool, kMaxRank>;

struct SizeOperand {
  bool Is(int64_t value) const { return node == kNoNode && constant == value; }

  int64_t constant = 0;
  NodeId node = kNoNode;  // If there is one, its value stands in for the constant.
};

// ---- Tensors

struct InputNode {
  int index;
};

struct ConstantNode {
  // They are dense. Where a front end has lent them, the pointer owns nothing until the last pass.
  std::shared_ptr<const void> elements;
  Shape shape;
};

// Its one size as a float, of rank 0.
struct NumberNode {};

// The next three kinds are the forms that a convolution goes through, and the last is also any
// other operator. The sizes of each are PrepareOptions::output_size.

// A convolution as a model file holds it. Its weights are still where the front end keeps them.
struct StoredConv {
  StoredTensor weights;
  WeightLayout layout = WeightLayout::kOIHW;
  std::vector<double> bias = {};  // In real values. It is empty, or has one for each output.
  ConvOptions options = {};
  bool transposed = false;
  std::function<void()> after_reading = [] {};  // FrontEnd::release_weights
};

// Its weights have been read, but not yet packed, so other nodes can be folded into them.
struct ConvNode {
  // The filter's weights are kept apart, so that nodes with equal ones hold a single copy.
  std::shared_ptr<const ConvProblem> problem;
  std::shared_ptr<PlainWeights> weights;
  std::string folded = {};  // For Describe.
};

// It reads the input, and then any forward input.
struct OperatorNode {
  using Options = std::variant<PoolOptions, PadOptions, ResizeOptions>;

  Operator op;
  std::optional<Options> options = {};  // What it was made from, if a pass may remake it.
  std::string folded = {};              // For Describe.
};

// A float convolution without a bias, whose weights are its second input: [groups, taps * inputs,
// outputs], counting the channels of one group. Its sizes are their shape in the layout kOHWI.
struct ComputedConvNode {
  ConvOptions options;
  bool transposed;
};

// [batch..., rows, depth] times [batch..., depth, columns]. The batches broadcast.
struct ProductNode {};

// Its inputs have its own rank, and broadcast where they have a size of 1.
struct ElementwiseNode {
  kernels::Function function;
  kernels::Curve curve = {};  // For an 8-bit result, a clamp that comes first.
  // Of the inputs and the result, where they are 8-bit.
  std::array<Quantization, 2> bytes = {};
  Quantization result = {};
  std::vector<char> table = {};  // For kLookUp.
};

// A statistic that has a centre reads that too.
struct ReduceNode {
  Statistic statistic;
  AxisSet axes;
};

// A pass spells the next two out in other nodes, unless they are over the last axis alone.
struct NormNode {
  AxisSet axes;
  float epsilon;
};

struct SoftmaxNode {
  int axis;
  // Only for the last axis: a row whose maximum is less than this gives zeros.
  float masked_below = -std::numeric_limits<float>::infinity();
};

struct TransposeNode {
  AxisOrder order;
};

// Its sizes are the new shape.
struct ReshapeNode {};

// Its input gets leading axes up to its rank, and is then broadcast with the shape that its sizes
// give. A size of 1 thus leaves an axis as it is.
struct BroadcastNode {};

struct ConcatNode {
  int axis;
};

// Its sizes are the begin and the end.
struct SliceNode {
  int axis;
  int64_t step;
};

// Two ways to one tensor, of which Prepare keeps one. Its sizes come in pairs. It is its first
// input if the sizes of each pair are equal and that input is sound, and otherwise its second.
struct EitherNode {};

// ---- Sizes

// A number that the host passes to Prepare.
struct SizeInputNode {
  int index;
};

// Reads only the shape of its input.
struct SizeOfNode {
  int axis;
};

struct CombinedSizeNode {
  BinaryOp op;
};

// Prepare fails unless its first size equals the second, or is at least that. Its value is the
// third size, so that whoever uses that one depends on the test. It may name tensors as inputs,
// only so that their shapes are checked too.
struct AssertNode {
  const char* subject;  // What the first size is, for the message.
  bool allows_more = false;
};

struct Node {
  using Kind = OneOf<InputNode, ConstantNode, NumberNode, StoredConv, ConvNode, OperatorNode,
                     ComputedConvNode, ProductNode, ElementwiseNode, ReduceNode, NormNode,
                     SoftmaxNode, TransposeNode, ReshapeNode, BroadcastNode, ConcatNode, SliceNode,
                     EitherNode, SizeInputNode, SizeOfNode, CombinedSizeNode, AssertNode>;

  Kind what;
  std::vector<NodeId> inputs = {};
  std::vector<SizeOperand> sizes = {};
  DataType type = DataType::kFloat32;
  int rank = 0;
  // For messages: the builder's function that added it, and the number of that call.
  const char* origin = "";
  int call = 0;

  template <class What>
  const What* As() const {
    return what.As<What>();
  }
  bool IsSize() const {
    return As<SizeInputNode>() || As<SizeOfNode>() || As<CombinedSizeNode>() || As<AssertNode>();
  }
  bool Is(kernels::Function function) const {
    return As<ElementwiseNode>() != nullptr && As<ElementwiseNode>()->function == function;
  }
  bool IsClamp() const {
    return Is(kernels::Function::kCurve) &&
           (As<ElementwiseNode>()->curve.kind == kernels::CurveKind::kFloor ||
            As<ElementwiseNode>()->curve.kind == kernels::CurveKind::kClamp);
  }
  // Whether it is a norm or a softmax over the last axis alone.
  bool GoesByRows() const;
  // The options that an operator was made from, or null.
  template <class Options>
  const Options* OptionsAs() const {
    const auto* const op = As<OperatorNode>();
    return op != nullptr && op->options ? std::get_if<Options>(&*op->options) : nullptr;
  }

  // Calls visit(id) for each input, and for each size that is a node.
  template <class Visit>
  void ForEachOperand(const Visit& visit) const {
    for (const NodeId input : inputs) visit(input);
    for (const SizeOperand& size : sizes) {
      if (size.node != kNoNode) visit(size.node);
    }
  }
  // Puts rename(id) in the place of each of those.
  template <class Rename>
  void RenameOperands(const Rename& rename) {
    for (NodeId& input : inputs) input = rename(input);
    for (SizeOperand& size : sizes) {
      if (size.node != kNoNode) size.node = rename(size.node);
    }
  }
};

// Who needs each node.
struct Uses {
  // Its elements are read so often, by the nodes that are computed and by the outputs.
  std::vector<int> readers;
  // Its shape or its size is needed, if not its elements.
  std::vector<bool> measured;
};

struct GraphImpl {
  Machine machine;
  Precision precision = Precision::kDefault;
  std::deque<Node> nodes = {};  // Adding one leaves references to the others valid.
  std::vector<NodeId> inputs = {};
  std::vector<NodeId> outputs = {};
  int size_inputs = 0;
  std::vector<NodeId> size_outputs = {};
  std::vector<NodeId> assertions = {};  // Prepare tests these, although nothing may use them.
  Uses uses = {};

  // Puts rename(id) in the place of each node in the four lists above.
  template <class Rename>
  void RenameEdges(const Rename& rename) {
    for (std::vector<NodeId>* list : {&inputs, &outputs, &size_outputs, &assertions}) {
      for (NodeId& id : *list) id = rename(id);
    }
  }
};

Uses FindUses(const GraphImpl& graph);

// Whether the nodes are in order, and each has the operands, the type and the rank that its kind
// needs. A checked build asks after every pass.
Status Verify(const GraphImpl& graph);

// The error of one node, as the error of the graph.
Status AtNode(const char* origin, int call, const Status& error);

// Such as "add" or "silu".
const char* NameOf(const KernelSet& kernels, const ElementwiseNode& node);

// One of the types is float32, and the other a 16-bit float.
kernels::Function CastFunction(DataType from, DataType to);

kernels::ByteFunction ByteFunctionOf(const ElementwiseNode& node);

Result<int64_t> CombinedSize(BinaryOp op, int64_t a, int64_t b);

inline int64_t Volume(const Shape& shape) { return Box::Whole(shape, shape.size()).Volume(); }

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_MODEL_NODE_H_
