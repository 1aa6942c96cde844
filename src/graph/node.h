// A graph as a list of nodes, each after those that it reads. A node is a tensor, or a size that
// Prepare works out.
#ifndef PADLESS_SRC_GRAPH_NODE_H_
#define PADLESS_SRC_GRAPH_NODE_H_

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "padless/graph.h"
#include "src/ops/conv/spec.h"
#include "src/ops/reduce/reduce.h"

namespace padless::internal {

using NodeId = int32_t;
inline constexpr NodeId kNoNode = -1;

// Axis i of a result is axis order[i] of its source. Entries past the rank stay as they are.
using AxisOrder = std::array<int, kMaxRank>;
inline constexpr AxisOrder kSameOrder = {0, 1, 2, 3, 4, 5};

struct SizeOperand {
  int64_t constant = 0;
  NodeId node = kNoNode;  // If there is one, its value stands in for the constant.
};

struct InputNode {
  int index;
};

struct ConstantNode {
  std::shared_ptr<const Tensor> elements;
  Shape shape;  // The tensor's, perhaps with leading ones.
};

// It reads the input, and then any forward input. Its sizes are PrepareOptions::output_size.
struct OperatorNode {
  std::optional<Operator> op;  // A convolution has none until it is packed.
  // What it was made from, for folding.
  std::variant<std::monostate, std::unique_ptr<ConvProblem>, PoolOptions, PadOptions, ResizeOptions>
      source = {};
  std::string folded = {};  // For Describe.
};

// Its inputs have its own rank.
struct ElementwiseNode {
  kernels::Function function;
  kernels::Curve curve = {};  // For an 8-bit result, a clamp that comes first.
  // Of the inputs and the result, where they are 8-bit.
  std::array<Quantization, 2> bytes = {};
  Quantization result = {};
  std::vector<char> table = {};  // For kLookUp.
};

// A variance reads the mean too.
struct ReduceNode {
  Statistic statistic;
  std::array<bool, kMaxRank> axes;
};

struct TransposeNode {
  AxisOrder order;
};

// Its sizes are the new shape.
struct ReshapeNode {};

struct ConcatNode {
  int axis;
};

// Its sizes are the begin and the end.
struct SliceNode {
  int axis;
  int64_t step;
};

// Reads only the shape of its input.
struct SizeOfNode {
  int axis;
};

struct CombinedSizeNode {
  BinaryOp op;
};

// The third of its sizes, provided that the first two are equal.
struct CheckedSizeNode {
  const char* subject;  // What the first is.
};

struct Node {
  std::variant<InputNode, ConstantNode, OperatorNode, ElementwiseNode, ReduceNode, TransposeNode,
               ReshapeNode, ConcatNode, SliceNode, SizeOfNode, CombinedSizeNode, CheckedSizeNode>
      what;
  std::vector<NodeId> inputs = {};
  std::vector<SizeOperand> sizes = {};
  DataType type = DataType::kFloat32;
  int rank = 0;
  // For messages: the builder's function that added it, and the number of that call.
  const char* origin = "";
  int call = 0;

  template <class What>
  What* As() {
    return std::get_if<What>(&what);
  }
  template <class What>
  const What* As() const {
    return std::get_if<What>(&what);
  }
  bool Is(kernels::Function function) const {
    return As<ElementwiseNode>() != nullptr && As<ElementwiseNode>()->function == function;
  }
  bool IsClamp() const {
    return Is(kernels::Function::kCurve) &&
           (As<ElementwiseNode>()->curve.kind == kernels::CurveKind::kFloor ||
            As<ElementwiseNode>()->curve.kind == kernels::CurveKind::kClamp);
  }
  // The options that an operator was made from, or null.
  template <class Options>
  const Options* SourceAs() const {
    const auto* const op = As<OperatorNode>();
    return op != nullptr ? std::get_if<Options>(&op->source) : nullptr;
  }
  // The convolution that is still to be packed, or null.
  ConvProblem* UnpackedConv() const {
    const auto* const op = As<OperatorNode>();
    if (op == nullptr || op->op) return nullptr;
    return std::get<std::unique_ptr<ConvProblem>>(op->source).get();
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
  std::vector<Node> nodes = {};
  std::vector<NodeId> inputs = {};
  std::vector<NodeId> outputs = {};
  Uses uses = {};
};

// The error of one node, as the error of the graph.
Status AtNode(const char* origin, int call, const Status& error);

// Such as "add" or "silu".
const char* NameOf(const KernelSet& kernels, const ElementwiseNode& node);

// One of the types is float32, and the other a 16-bit float.
kernels::Function CastFunction(DataType from, DataType to);

kernels::ByteTerms ByteTermsOf(const ElementwiseNode& node);

Result<int64_t> CombinedSize(BinaryOp op, int64_t a, int64_t b);

Uses FindUses(const GraphImpl& graph);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_NODE_H_
