#include "src/graph/measure.h"

#include <algorithm>

#include "src/graph/placement.h"
#include "src/ops/operator_impl.h"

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

  // The caller has set it.
  Status operator()(const InputNode& /*input*/) const { return {}; }

  Status operator()(const ConstantNode& constant) const {
    result_.shape = constant.shape;
    return {};
  }

  Status operator()(const OperatorNode& op) const {
    PrepareOptions options;
    for (size_t i = 0; i < node_.sizes.size(); ++i) options.output_size.push_back(Size(i));
    PADLESS_ASSIGN_OR_RETURN(result_.stage, OperatorImpl::Of(*op.op).Prepare(Input(0), options));
    result_.shape = result_.stage->geometry().output_shape;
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
    Shape& shape = result_.shape = Input(0);
    for (size_t i = 1; i < node_.inputs.size(); ++i) {
      const Shape before = shape;
      for (int axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) shape[axis] = Input(i)[axis];
        if (Input(i)[axis] == 1 || Input(i)[axis] == shape[axis]) continue;
        return Invalid("the shapes ", before, " and ", Input(i), " do not broadcast");
      }
    }
    return {};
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
    Shape asked;
    for (size_t i = 0; i < node_.sizes.size(); ++i) asked.push_back(Size(i));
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

  Status operator()(const CheckedSizeNode& check) const {
    if (Size(0) != Size(1))
      return Invalid(check.subject, " is ", Size(0), "; it must be ", Size(1));
    result_.number = Size(2);
    return {};
  }

 private:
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
                                           const std::vector<Shape>& input_shapes) {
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
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    if (!graph.uses.measured[id]) continue;
    const Node& node = graph.nodes[id];
    Status status = std::visit(Measurer(graph, measured, id, measured[id]), node.what);
    if (status.ok()) status = CheckShape("result", measured[id].shape).status();
    if (!status.ok()) return AtNode(node.origin, node.call, status);
  }
  return measured;
}

}  // namespace padless::internal
