#include "src/graph/plan/measure.h"

#include <algorithm>
#include <limits>

#include "src/graph/plan/placement.h"
#include "src/ops/operator_impl.h"
#include "src/ops/product/product.h"
#include "src/ops/reduce/row_stage.h"

namespace padless::internal {
namespace {

// One node, given those before it.
class Measurer {
 public:
  Measurer(const GraphImpl& graph, const std::vector<Measured>& earlier, size_t id,
           Measured& result)
      : graph_(graph),
        earlier_(earlier),
        node_(graph.nodes[id]),
        is_read_(graph.uses.readers[id] > 0),
        result_(result) {}

  // The caller has set these three.
  Status operator()(const InputNode& /*input*/) const { return {}; }
  Status operator()(const SizeInputNode& /*input*/) const { return {}; }
  Status operator()(const EitherNode& /*either*/) const { return {}; }

  // The passes leave none of these.
  Status operator()(const StoredConv& /*conv*/) const { return Invalid("it is not built"); }
  Status operator()(const ConvNode& /*conv*/) const { return Invalid("it is not built"); }

  Status operator()(const ConstantNode& constant) const {
    result_.shape = constant.shape;
    return {};
  }

  Status operator()(const NumberNode& /*number*/) const {
    result_.number = Size(0);
    return {};
  }

  Status operator()(const NormNode& norm) const {
    return Take(MakeNormStage(graph_.machine, Input(0), norm.epsilon));
  }

  Status operator()(const SoftmaxNode& softmax) const {
    return Take(MakeSoftmaxStage(graph_.machine, Input(0), softmax.masked_below));
  }

  Status operator()(const ComputedConvNode& conv) const {
    return Take(MakeComputedConvStage(graph_.machine, Input(0), SizesAsShape(), conv.options,
                                      conv.transposed));
  }

  Status operator()(const ProductNode& /*product*/) const {
    const int last = node_.rank - 1;
    const int64_t depth = Input(0)[last];
    Shape columns = Input(1);
    columns[last - 1] = 1;
    result_.shape = Input(0);
    result_.shape[last] = 1;
    if (depth != Input(1)[last - 1] || !BroadcastWith(columns).ok()) {
      return Invalid(
          "the shapes are ", Input(0), " and ", Input(1),
          "; they must be [..., rows, in] and [..., in, out], with leading axes that broadcast");
    }
    PADLESS_RETURN_IF_ERROR(CheckShape("result", result_.shape).status());
    return Take(MakeProductStage(graph_.machine, result_.shape, depth));
  }

  Status operator()(const OperatorNode& op) const {
    PrepareOptions options;
    for (size_t i = 0; i < node_.sizes.size(); ++i) options.output_size.push_back(Size(i));
    PADLESS_RETURN_IF_ERROR(Take(OperatorImpl::Of(op.op).Prepare(Input(0), options)));
    const Signature& signature = result_.stage->signature();
    const DataType type = graph_.nodes[node_.inputs[0]].type;
    // An operator that only gives a shape may follow a layer that has since taken in a quantizer.
    if (is_read_ && type != signature.input)
      return Invalid("input type is ", type, "; it must be ", signature.input);
    const bool has_forward_input = node_.inputs.size() > 1;
    if (has_forward_input != signature.needs_forward_input) {
      return Invalid("forward_input is ", has_forward_input ? "given" : "missing",
                     "; the gradient of a max pool needs it, and no other operator takes it");
    }
    if (!has_forward_input || Input(1) == result_.shape) return {};
    return Invalid("forward_input shape is ", Input(1), "; it must be ", result_.shape);
  }

  Status operator()(const ElementwiseNode& /*function*/) const {
    result_.shape = Input(0);
    for (size_t i = 1; i < node_.inputs.size(); ++i)
      PADLESS_RETURN_IF_ERROR(BroadcastWith(Input(i)));
    return {};
  }

  Status operator()(const BroadcastNode& /*broadcast*/) const {
    const int added = node_.rank - Input(0).size();
    for (int axis = 0; axis < node_.rank; ++axis) {
      result_.shape.push_back(axis < added ? 1 : Input(0)[axis - added]);
    }
    return BroadcastWith(SizesAsShape());
  }

  Status operator()(const ReduceNode& reduce) const {
    result_.shape = Input(0);
    for (int axis = 0; axis < node_.rank; ++axis) {
      if (reduce.axes[axis]) result_.shape[axis] = 1;
    }
    return {};
  }

  Status operator()(const TransposeNode& transpose) const {
    result_.shape = Permuted(Input(0), transpose.order);
    return {};
  }

  Status operator()(const ReshapeNode& /*reshape*/) const {
    const Shape asked = SizesAsShape();
    Shape& shape = result_.shape = asked;
    const auto inferred = static_cast<int>(std::ranges::find(asked, -1) - asked.begin());
    if (inferred < shape.size()) shape[inferred] = 1;
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
      return Invalid("shape is ", asked, "; no size may be negative, but for one -1");
    }
    PADLESS_ASSIGN_OR_RETURN(const int64_t known, CheckShape("result", shape));
    if (inferred < shape.size()) {
      if (known == 0) return Invalid("shape is ", asked, "; -1 cannot be inferred beside a 0");
      shape[inferred] = Volume(Input(0)) / known;
    }
    if (Volume(shape) == Volume(Input(0))) return {};
    return Invalid("shape is ", asked, "; it must hold the elements of ", Input(0));
  }

  Status operator()(const ConcatNode& concat) const {
    Shape& shape = result_.shape = Input(0);
    for (size_t i = 1; i < node_.inputs.size(); ++i) {
      Shape expected = Input(0);
      expected[concat.axis] = Input(i)[concat.axis];
      if (Input(i) != expected) {
        return Invalid("parts have the shapes ", Input(0), " and ", Input(i),
                       "; they may differ only along the axis");
      }
      shape[concat.axis] += expected[concat.axis];
      PADLESS_RETURN_IF_ERROR(CheckShape("result", shape).status());
    }
    return {};
  }

  Status operator()(const SliceNode& slice) const {
    const int64_t length = Input(0)[slice.axis];
    const auto bound = [&](int64_t index) {
      return std::clamp<int64_t>(index < 0 ? index + length : index, 0, length);
    };
    result_.number = bound(Size(0));
    result_.shape = Input(0);
    result_.shape[slice.axis] =
        CeilDiv(std::max<int64_t>(bound(Size(1)) - result_.number, 0), slice.step);
    return {};
  }

  Status operator()(const SizeOfNode& size) const {
    result_.number = Input(0)[size.axis];
    return {};
  }

  Status operator()(const CombinedSizeNode& combined) const {
    PADLESS_ASSIGN_OR_RETURN(result_.number, CombinedSize(combined.op, Size(0), Size(1)));
    return {};
  }

  Status operator()(const AssertNode& check) const {
    result_.number = Size(2);
    if (check.allows_more ? Size(0) >= Size(1) : Size(0) == Size(1)) return {};
    return Invalid(check.subject, " is ", Size(0), "; it must be ",
                   check.allows_more ? "at least " : "", Size(1));
  }

  // For an EitherNode whose sizes are all sound.
  bool PairsAreEqual() const {
    for (size_t i = 0; i < node_.sizes.size(); i += 2) {
      if (Size(i) != Size(i + 1)) return false;
    }
    return true;
  }

 private:
  Status Take(Result<StagePointer> stage) const {
    PADLESS_ASSIGN_OR_RETURN(result_.stage, std::move(stage));
    result_.shape = result_.stage->geometry().output_shape;
    return {};
  }

  Status BroadcastWith(const Shape& other) const {
    const Shape before = result_.shape;
    for (int axis = 0; axis < before.size(); ++axis) {
      if (before[axis] == 1) result_.shape[axis] = other[axis];
      if (other[axis] == 1 || other[axis] == result_.shape[axis]) continue;
      return Invalid("the shapes ", before, " and ", other, " do not broadcast");
    }
    return {};
  }

  Shape SizesAsShape() const {
    Shape shape;
    for (size_t i = 0; i < node_.sizes.size(); ++i) shape.push_back(Size(i));
    return shape;
  }

  const Shape& Input(size_t index) const { return earlier_[node_.inputs[index]].shape; }
  int64_t Size(size_t index) const {
    const SizeOperand& size = node_.sizes[index];
    return size.node == kNoNode ? size.constant : earlier_[size.node].number;
  }

  const GraphImpl& graph_;
  const std::vector<Measured>& earlier_;
  const Node& node_;
  bool is_read_;
  Measured& result_;
};

}  // namespace

Result<std::vector<Measured>> MeasureNodes(const GraphImpl& graph,
                                           const std::vector<Shape>& input_shapes,
                                           const std::vector<int64_t>& input_sizes) {
  PADLESS_CHECK(std::ssize(input_sizes) == graph.size_inputs);
  if (input_shapes.size() != graph.inputs.size()) {
    return Invalid("there are ", input_shapes.size(), " input shapes; the graph has ",
                   graph.inputs.size(), " inputs");
  }
  std::vector<Measured> measured(graph.nodes.size());
  for (size_t i = 0; i < input_shapes.size(); ++i) {
    const int rank = graph.nodes[graph.inputs[i]].rank;
    PADLESS_RETURN_IF_ERROR(CheckShape("input", input_shapes[i]).status());
    if (input_shapes[i].size() != rank) {
      return Invalid("input ", i, " has the shape ", input_shapes[i], "; its rank must be ", rank);
    }
    measured[graph.inputs[i]].shape = input_shapes[i];
  }
  // A fault may lie in a branch that is not taken. So each node only notes the earliest fault that
  // it depends on, as an index into `faults`, and the graph fails if one reaches an edge.
  constexpr int kSound = std::numeric_limits<int>::max();
  std::vector<Status> faults;
  std::vector<int> fault_of(graph.nodes.size(), kSound);
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    if (!graph.uses.measured[id]) continue;
    const Node& node = graph.nodes[id];
    const Measurer measurer(graph, measured, id, measured[id]);
    node.ForEachOperand(
        [&](NodeId from) { fault_of[id] = std::min(fault_of[id], fault_of[from]); });
    if (const auto* const input = node.As<SizeInputNode>()) {
      measured[id].number = input_sizes[input->index];
    } else if (node.As<EitherNode>()) {
      const auto is_sound = [&](const SizeOperand& size) {
        return size.node == kNoNode || fault_of[size.node] == kSound;
      };
      const bool holds = fault_of[node.inputs[0]] == kSound &&
                         std::ranges::all_of(node.sizes, is_sound) && measurer.PairsAreEqual();
      const NodeId taken = node.inputs[holds ? 0 : 1];
      measured[id] = {measured[taken].shape, taken, {}};
      fault_of[id] = fault_of[taken];
    }
    if (fault_of[id] != kSound) continue;
    Status status;
    node.what.Visit([&](const auto& what) { status = measurer(what); });
    if (status.ok()) status = CheckShape("result", measured[id].shape).status();
    if (status.code() == StatusCode::kOutOfMemory) return status;
    if (status.ok()) continue;
    fault_of[id] = static_cast<int>(faults.size());
    faults.push_back(AtNode(node.origin, node.call, status));
  }
  int first = kSound;
  for (const std::vector<NodeId>* edges :
       {&graph.outputs, &graph.size_outputs, &graph.assertions}) {
    for (const NodeId id : *edges) first = std::min(first, fault_of[id]);
  }
  if (first != kSound) return faults[first];
  return measured;
}

std::vector<NodeId> FindSameNodes(const GraphImpl& graph, const std::vector<Measured>& measured) {
  std::vector<NodeId> same_as(graph.nodes.size());
  for (NodeId id = 0; id < std::ssize(same_as); ++id) {
    const Node& node = graph.nodes[id];
    same_as[id] = id;
    if (graph.uses.readers[id] == 0) continue;
    if (node.As<EitherNode>()) same_as[id] = same_as[measured[id].number];
    if ((node.As<ReshapeNode>() || node.As<BroadcastNode>()) &&
        measured[id].shape == measured[node.inputs[0]].shape) {
      same_as[id] = same_as[node.inputs[0]];
    }
  }
  return same_as;
}

std::shared_ptr<const GraphImpl> Settle(std::shared_ptr<const GraphImpl> graph,
                                        const std::vector<NodeId>& same_as) {
  // The list rises only if each node stands for itself.
  if (std::ranges::adjacent_find(same_as, std::greater_equal()) == same_as.end()) return graph;
  auto settled = std::make_shared<GraphImpl>(GraphImpl{graph->machine,
                                                       graph->precision,
                                                       {},
                                                       graph->inputs,
                                                       graph->outputs,
                                                       graph->size_inputs,
                                                       graph->size_outputs,
                                                       graph->assertions});
  const auto rename = [&](NodeId id) { return same_as[id]; };
  // One by one, since libc++'s copy of a whole deque leaks if memory runs out.
  for (const Node& node : graph->nodes) settled->nodes.emplace_back(node).RenameOperands(rename);
  settled->RenameEdges(rename);
  settled->uses = FindUses(*settled);
  return settled;
}

}  // namespace padless::internal
