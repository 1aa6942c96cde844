#include "src/graph/plan/homes.h"

#include <algorithm>

#include "src/graph/model/writer.h"

namespace padless::internal {

Homes::Homes(const GraphImpl& graph, const std::vector<Measured>& measured,
             std::vector<Buffer>& buffers)
    : graph_(graph),
      measured_(measured),
      buffers_(buffers),
      parts_(graph.nodes.size()),
      wanted_axis_(graph.nodes.size(), -1),
      output_(graph.nodes.size(), -1),
      taker_(graph.nodes.size(), kNoNode),
      concats_(graph.nodes.size()) {
  for (auto i = static_cast<int>(graph.outputs.size()); i-- > 0;) output_[graph.outputs[i]] = i;
  // Backwards, so that the earliest reader has the last word.
  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    if (graph.uses.readers[id] > 0) PassWishesToInputs(id);
  }
}

void Homes::ListParts(NodeId concat) {
  const std::vector<NodeId>& inputs = graph_.nodes[concat].inputs;
  const int axis = graph_.nodes[concat].As<ConcatNode>()->axis;
  // The node that `id` is a slice of, if the slice starts at `first` along the axis.
  const auto source_of = [&](NodeId id, int64_t first) {
    const auto* const slice = graph_.nodes[id].As<SliceNode>();
    const bool fits = slice != nullptr && slice->axis == axis && slice->step == 1 &&
                      measured_[id].number == first;
    return fits ? graph_.nodes[id].inputs[0] : kNoNode;
  };
  int64_t first = 0;
  for (size_t i = 0; i < inputs.size();) {
    const NodeId source = source_of(inputs[i], 0);
    size_t end = i;
    int64_t covered = 0;
    for (; source != kNoNode && end < inputs.size() && source_of(inputs[end], covered) == source;
         ++end) {
      covered += measured_[inputs[end]].shape[axis];
    }
    const bool is_whole = source != kNoNode && covered == measured_[source].shape[axis];
    const NodeId part = is_whole ? source : inputs[i];
    parts_[concat].push_back({part, first});
    first += measured_[part].shape[axis];
    i = is_whole ? end : i + 1;
  }
}

void Homes::PassWishesToInputs(NodeId id) {
  const Node& node = graph_.nodes[id];
  const auto* const transpose = node.As<TransposeNode>();
  const bool is_reshape = node.As<ReshapeNode>() != nullptr;
  int wanted = is_reshape || node.As<BroadcastNode>() != nullptr ? -1 : wanted_axis_[id];
  if (transpose != nullptr && wanted >= 0) wanted = transpose->order[wanted];
  const StagePointer& stage = measured_[id].stage;
  if (stage) wanted = node.rank - 1;
  // Weights are packed from either layout.
  const size_t wishes = stage && stage->computed_weights() != nullptr ? 1 : node.inputs.size();
  for (size_t i = 0; i < wishes && wanted >= 0; ++i) wanted_axis_[node.inputs[i]] = wanted;

  if (node.As<ConcatNode>() != nullptr) {
    ListParts(id);
    for (const Part& part : parts_[id]) taker_[part.node] = id;
  } else if ((transpose != nullptr || is_reshape) && (output_[id] >= 0 || taker_[id] != kNoNode)) {
    taker_[node.inputs[0]] = id;
  }
  // The heads of attention are joined by a transposition and a reshape.
  if (is_reshape && taker_[node.inputs[0]] == kNoNode &&
      graph_.nodes[node.inputs[0]].As<TransposeNode>() &&
      graph_.nodes[graph_.nodes[node.inputs[0]].inputs[0]].As<ProductNode>()) {
    taker_[node.inputs[0]] = node.inputs[0];
  }
}

Placement Homes::OfOutput(size_t index) const {
  const NodeId id = graph_.outputs[index];
  return {static_cast<int>(graph_.inputs.size() + index), 0,
          DenseStrides(measured_[id].shape, ElementSize(graph_.nodes[id].type))};
}

bool Homes::IsContiguous(NodeId id, const Placement& placement, int axis) const {
  return axis < 0 || measured_[id].shape[axis] <= 1 ||
         placement.strides[axis] == ElementSize(graph_.nodes[id].type);
}

std::optional<Placement> Homes::HomeOf(NodeId id, int inner_axis, int depth) {
  // Bounds the stack. A longer chain of takers costs a copy.
  constexpr int kMaxDepth = 128;
  if (output_[id] >= 0) return OfOutput(output_[id]);
  const NodeId taker = taker_[id];
  if (taker == kNoNode || depth == kMaxDepth) return std::nullopt;
  if (taker == id) return NewMemory(id, -1);
  const Node& node = graph_.nodes[taker];
  if (const auto* const concat = node.As<ConcatNode>()) {
    const auto part = std::ranges::find(parts_[taker], id, &Part::node);
    return Shifted(OfConcat(taker, inner_axis, depth + 1), concat->axis, part->first);
  }
  if (const auto* const transpose = node.As<TransposeNode>()) {
    const AxisOrder back = Inverse(transpose->order);
    const std::optional<Placement> home =
        HomeOf(taker, inner_axis < 0 ? -1 : back[inner_axis], depth + 1);
    return home ? std::optional(Permuted(*home, back)) : std::nullopt;
  }
  const std::optional<Placement> home = HomeOf(taker, -1, depth + 1);
  return home ? Reshaped(*home, measured_[taker].shape, measured_[id].shape) : std::nullopt;
}

Placement Homes::Choose(NodeId id, int inner_axis, int depth) {
  const std::optional<Placement> home = HomeOf(id, inner_axis, depth);
  return home && IsContiguous(id, *home, inner_axis) ? *home : NewMemory(id, inner_axis);
}

Placement Homes::NewMemory(const Shape& shape, DataType type, int inner_axis) {
  const int64_t element_size = ElementSize(type);
  buffers_.push_back({.bytes = Volume(shape) * element_size});
  return {static_cast<int>(buffers_.size() - 1), 0, DenseStrides(shape, element_size, inner_axis)};
}

Placement Homes::OfConcat(NodeId id, int suggested_axis, int depth) {
  if (concats_[id].buffer == kNoBuffer) {
    concats_[id] = Choose(id, wanted_axis_[id] >= 0 ? wanted_axis_[id] : suggested_axis, depth);
  }
  return concats_[id];
}

}  // namespace padless::internal
