#include "src/graph/plan/lower_operator.h"

#include <algorithm>

#include "src/ops/elementwise/stages.h"
#include "src/ops/product/panel_matrix.h"

namespace padless::internal {
namespace {

// With fewer, a kernel would spend a costly curve on empty lanes.
constexpr int64_t kLeastChannelsForCurve = 8;

// Hands an addition and a curve or a PReLU that follow the operator to its kernel, which applies
// them to the sums in registers. Removes them from `group`, and returns the last node that the
// kernel computes.
NodeId FuseIntoKernel(StepWriter& w, NodeId id, std::vector<NodeId>& group, Step& step) {
  kernels::Curve* const curve = w.measured[id].stage->FreeCurve();
  if (curve == nullptr) return id;
  const auto only_reader = [&](NodeId of, kernels::Function function) {
    return std::ranges::find_if(group, [&](NodeId member) {
      return w.graph.uses.readers[of] == 1 && w.NodeOf(member).Is(function) &&
             std::ranges::count(w.NodeOf(member).inputs, of) == 1;
    });
  };
  NodeId last = id;
  const auto take = [&](std::vector<NodeId>::iterator member) {
    step.text.append(last == id ? "; in the kernel: " : ", ").append(w.FunctionOf(*member));
    last = *member;
    group.erase(member);
  };
  if (const auto sum = only_reader(id, kernels::Function::kAdd); sum != group.end()) {
    const NodeId other = w.NodeOf(*sum).inputs[w.NodeOf(*sum).inputs[0] == id ? 1 : 0];
    if (!w.fusions[other].absorbed && w.ShapeOf(other).back() == w.ShapeOf(id).back()) {
      step.residual = w.Broadcast(other, w.NodeOf(id).rank - 1);
      take(sum);
    }
  }
  if (const auto activation = only_reader(last, kernels::Function::kCurve);
      activation != group.end() &&
      (w.NodeOf(*activation).IsClamp() || w.ShapeOf(id).back() >= kLeastChannelsForCurve)) {
    *curve = w.NodeOf(*activation).As<ElementwiseNode>()->curve;
    take(activation);
  } else if (const auto prelu = only_reader(last, kernels::Function::kPRelu);
             prelu != group.end()) {
    const auto* const slopes = w.NodeOf(w.NodeOf(*prelu).inputs[1]).As<ConstantNode>();
    const int64_t channels = w.ShapeOf(id).back();
    if (slopes != nullptr && slopes->shape.back() == channels &&
        Volume(slopes->shape) == channels &&
        w.measured[id].stage->TakeSlopes(static_cast<const float*>(slopes->elements.get()))) {
      take(prelu);
    }
  }
  return last;
}

// Adds the step that packs the matrices of node `id`, and returns their place.
Placement PackPanels(StepWriter& w, NodeId id, const PanelMatrix& matrix) {
  // A depthwise matrix has a column for each group.
  const AxisOrder order = matrix.is_depthwise() ? AxisOrder{2, 1, 0, 3, 4, 5} : kSameOrder;
  const Shape shape = Permuted(w.ShapeOf(id), order);
  const int rows = shape.size() - 2;
  Shape packed;
  for (int axis = 0; axis < rows; ++axis) packed.push_back(shape[axis]);
  const Box pixels = Box::Whole(packed, rows).With({0, matrix.panels()});
  packed.push_back(matrix.PackedFloats());
  const Placement output = w.homes.NewMemory(packed, DataType::kFloat32, -1);
  if (Volume(shape) == 0) return output;
  const bool has_dense_columns =
      shape[rows] > 1 && w.homes.IsContiguous(id, w.places[id], order[rows]);
  const Placement input =
      Permuted(w.Contiguous(id, order[has_dense_columns ? rows : rows + 1]), order);
  w.AddStep(id, {.stage = MakePackingStage(matrix),
                 .pixels = pixels,
                 .input = input,
                 .output = output,
                 .text = "pack as weights"});
  return Repeated(packed, output);
}

}  // namespace

Placement LowerOperator(StepWriter& w, NodeId id, NodeId result) {
  const Node& node = w.NodeOf(id);
  const int channels = node.rank - 1;
  StagePointer& stage = w.measured[id].stage;
  Step step = {.stage = {},
               .pixels = stage->geometry().OutputPixels(),
               .output = w.WithChannelStride(result, w.homes.Choose(result, channels)),
               .text = stage->algorithm(),
               .multiplies = stage->Multiplies(),
               .elements = Box::Whole(w.ShapeOf(id), node.rank),
               .op = id};
  if (const auto* const op = node.As<OperatorNode>(); op != nullptr && !op->folded.empty()) {
    step.text.append("; folded: ").append(op->folded);
  }
  Program prologue;
  if (const NodeId root = w.fusions[id].prologue; root != kNoNode) {
    step.text += "; on the way in: ";
    prologue = w.Compile(w.fusions[root].group, channels, kNoNode, step);
  } else if (node.As<ProductNode>()) {
    step.input = w.Broadcast(node.inputs[0], channels);
  } else {
    step.input = w.ChannelsLast(node.inputs[0]);
  }
  step.input_channels = w.ShapeOf(node.inputs[0]).back();
  step.prologue_arguments = step.arguments.size();
  if (const PanelMatrix* const matrix = stage->computed_weights()) {
    step.weights = PackPanels(w, node.inputs[1], *matrix);
  } else if (node.inputs.size() > 1) {
    step.forward_input = w.ChannelsLast(node.inputs[1]);
  }

  std::vector<NodeId> group = w.fusions[result].group;
  const NodeId in_output = FuseIntoKernel(w, id, group, step);
  if (!group.empty()) step.text += "; on the way out: ";
  Program epilogue = w.Compile(group, channels, in_output, step);
  if (prologue.empty() && epilogue.empty()) {
    step.stage = std::move(stage);
  } else {
    step.stage = std::make_unique<FusedStage>(std::move(prologue), std::move(stage),
                                              std::move(epilogue), w.graph.machine.caches);
  }
  const Placement output = step.output;
  w.AddStep(result, std::move(step));
  return output;
}

}  // namespace padless::internal
