// Adding nodes to a graph, for the builder and for the passes alike. Nothing here checks its
// arguments or simplifies anything.
#ifndef PADLESS_SRC_GRAPH_MODEL_WRITER_H_
#define PADLESS_SRC_GRAPH_MODEL_WRITER_H_

#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/graph/model/node.h"

namespace padless::internal {

class NodeWriter {
 public:
  explicit NodeWriter(GraphImpl* graph) : graph_(*graph) {}

  const Machine& machine() const { return graph_.machine; }
  const Node& operator[](NodeId id) const { return graph_.nodes[id]; }

  // New nodes that have no origin of their own get this one.
  void SetOrigin(const char* origin, int call) {
    origin_ = origin;
    call_ = call;
  }

  NodeId Add(Node node);
  // A node of the type and rank of its first input.
  NodeId AddLikeInput(Node::Kind what, std::vector<NodeId> inputs,
                      std::vector<SizeOperand> sizes = {});
  // A copy of node `id` that reads other inputs.
  NodeId AddCopy(NodeId id, std::vector<NodeId> inputs);

  // The operator that these options make for x's type.
  template <class Options>
  Result<NodeId> AddOperator(Result<Operator> (*make)(const Options&), Options options, NodeId x,
                             std::vector<SizeOperand> output_size = {}) {
    options.type = graph_.nodes[x].type;
    PADLESS_ASSIGN_OR_RETURN(const Operator op, make(options));
    return AddLikeInput(OperatorNode{op, std::move(options)}, {x}, std::move(output_size));
  }

  NodeId Scalar(float value);
  // A function from floats to floats. Inputs of a lower rank get leading axes.
  NodeId Apply(kernels::Function function, std::vector<NodeId> inputs, kernels::Curve curve = {});
  NodeId Reshape(NodeId x, std::vector<SizeOperand> shape);
  NodeId Broadcast(NodeId x, std::vector<SizeOperand> shape);
  // x with leading axes of size 1, up to this rank.
  NodeId WithRank(NodeId x, int rank);
  NodeId Transpose(NodeId x, const AxisOrder& order);

  SizeOperand SizeOf(NodeId x, int axis);
  std::vector<SizeOperand> ShapeOf(NodeId x);
  SizeOperand Combine(BinaryOp op, SizeOperand a, SizeOperand b);
  // Of sizes `first` to `end`.
  SizeOperand Product(const std::vector<SizeOperand>& sizes, int first, int end);
  // `then`, once Prepare has found that `actual` equals `wanted`.
  SizeOperand Assert(const char* subject, SizeOperand actual, SizeOperand wanted, SizeOperand then);

 protected:
  GraphImpl& graph_;  // NOLINT(readability-identifier-naming)

 private:
  const char* origin_ = "";
  int call_ = 0;
};

// ---- What both the builder and a pass spell in other nodes. Channels are last.

// The order that moves the channels of a channels-first tensor to the end, or back.
AxisOrder ChannelsLastOrder(int rank);
AxisOrder Inverse(const AxisOrder& order);
AxisOrder LastTwoSwapped(int rank);

NodeId WriteNorm(NodeWriter& w, NodeId x, const NormNode& norm);
NodeId WriteSoftmax(NodeWriter& w, NodeId x, int axis);
NodeId WriteGroupNorm(NodeWriter& w, NodeId x, SizeOperand groups, float epsilon);
NodeId WriteShuffle(NodeWriter& w, NodeId x, SizeOperand groups);
// The number of x's channels over `groups`, which Prepare checks to divide it.
SizeOperand GroupWidth(NodeWriter& w, NodeId x, SizeOperand groups);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_MODEL_WRITER_H_
