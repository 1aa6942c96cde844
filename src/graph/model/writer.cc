#include "src/graph/model/writer.h"

#include <algorithm>

namespace padless::internal {

NodeId NodeWriter::Add(Node node) {
  if (node.call == 0) {
    node.origin = origin_;
    node.call = call_;
  }
  graph_.nodes.push_back(std::move(node));
  return static_cast<NodeId>(graph_.nodes.size() - 1);
}

NodeId NodeWriter::AddLikeInput(Node::Kind what, std::vector<NodeId> inputs,
                                std::vector<SizeOperand> sizes) {
  const Node& like = graph_.nodes[inputs.front()];
  return Add({std::move(what), std::move(inputs), std::move(sizes), like.type, like.rank});
}

NodeId NodeWriter::AddCopy(NodeId id, std::vector<NodeId> inputs) {
  Node copy = graph_.nodes[id];
  copy.inputs = std::move(inputs);
  return Add(std::move(copy));
}

NodeId NodeWriter::Scalar(float value) {
  return Add({ConstantNode{std::make_shared<const float>(value), {}}});
}

NodeId NodeWriter::Apply(kernels::Function function, std::vector<NodeId> inputs,
                         kernels::Curve curve) {
  int rank = 0;
  for (const NodeId input : inputs) rank = std::max(rank, graph_.nodes[input].rank);
  for (NodeId& input : inputs) input = WithRank(input, rank);
  return AddLikeInput(ElementwiseNode{function, curve}, std::move(inputs));
}

NodeId NodeWriter::Reshape(NodeId x, std::vector<SizeOperand> shape) {
  const auto rank = static_cast<int>(shape.size());
  return Add({ReshapeNode{}, {x}, std::move(shape), graph_.nodes[x].type, rank});
}

NodeId NodeWriter::Broadcast(NodeId x, std::vector<SizeOperand> shape) {
  const auto rank = static_cast<int>(shape.size());
  return Add({BroadcastNode{}, {x}, std::move(shape), graph_.nodes[x].type, rank});
}

NodeId NodeWriter::WithRank(NodeId x, int rank) {
  return graph_.nodes[x].rank < rank ? Broadcast(x, std::vector(rank, SizeOperand{1})) : x;
}

NodeId NodeWriter::Transpose(NodeId x, const AxisOrder& order) {
  return AddLikeInput(TransposeNode{order}, {x});
}

SizeOperand NodeWriter::SizeOf(NodeId x, int axis) { return {0, Add({SizeOfNode{axis}, {x}})}; }

std::vector<SizeOperand> NodeWriter::ShapeOf(NodeId x) {
  std::vector<SizeOperand> shape(graph_.nodes[x].rank);
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = SizeOf(x, axis);
  return shape;
}

SizeOperand NodeWriter::Combine(BinaryOp op, SizeOperand a, SizeOperand b) {
  return {0, Add({CombinedSizeNode{op}, {}, {a, b}})};
}

SizeOperand NodeWriter::Product(const std::vector<SizeOperand>& sizes, int first, int end) {
  SizeOperand product = first < end ? sizes[first] : SizeOperand{1};
  for (int i = first + 1; i < end; ++i) product = Combine(BinaryOp::kMultiply, product, sizes[i]);
  return product;
}

SizeOperand NodeWriter::Assert(const char* subject, SizeOperand actual, SizeOperand wanted,
                               SizeOperand then) {
  return {0, Add({AssertNode{subject}, {}, {actual, wanted, then}})};
}

}  // namespace padless::internal
