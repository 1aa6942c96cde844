#include "src/graph/plan/lower.h"

#include "src/graph/plan/lower_operator.h"
#include "src/graph/plan/step_writer.h"
#include "src/ops/elementwise/stages.h"

namespace padless::internal {
namespace {

// A pass of its own keeps the layout of the largest tensor that it reads.
Placement Lower(StepWriter& w, NodeId id, const ElementwiseNode& /*root*/) {
  const Fusion& fusion = w.fusions[id];
  if (fusion.host != kNoNode) return LowerOperator(w, fusion.host, id);
  NodeId largest = kNoNode;
  for (const NodeId member : fusion.group) {
    for (const NodeId input : w.NodeOf(member).inputs) {
      if (w.fusions[input].absorbed) continue;
      if (largest == kNoNode || Volume(w.ShapeOf(input)) > Volume(w.ShapeOf(largest)))
        largest = input;
    }
  }
  const int inner_axis = w.InnerAxisOf(largest);
  const Placement output = w.homes.Choose(id, inner_axis);
  const AxisOrder order = MemoryOrder(w.ShapeOf(id), output.strides);
  Step step = {.stage = {},
               .pixels = Box::Whole(Permuted(w.ShapeOf(id), order), w.NodeOf(id).rank),
               .output = Permuted(output, order),
               .text = "elementwise: "};
  step.stage = std::make_unique<ProgramStage>(w.Compile(fusion.group, inner_axis, kNoNode, step));
  for (Placement& argument : step.arguments) argument = Permuted(argument, order);
  step.elements = step.pixels;
  w.AddStep(id, std::move(step));
  return output;
}

// Adds a step towards node `id`. All the arguments have their axes in the order of memory.
void AddReduction(StepWriter& w, NodeId id, const Shape& shape, const AxisSet& axes,
                  const Placement& input, const Placement& output) {
  static constexpr std::array kNames = {"sum", "mean", "maximum", "variance", "sum of squares"};
  const Statistic statistic = w.NodeOf(id).As<ReduceNode>()->statistic;
  Box pixels = Box::Whole(shape, shape.size());
  for (int axis = 0; axis < pixels.rank; ++axis) {
    if (axes[axis]) pixels.ranges[axis] = {0, 1};
  }
  w.AddStep(id, {.stage = MakeReduceStage(w.graph.machine, statistic, shape, axes),
                 .pixels = pixels,
                 .input = w.WithChannelStride(id, input),
                 .output = w.WithChannelStride(id, output),
                 .text = kNames[static_cast<size_t>(statistic)],
                 .elements = pixels,
                 .reduces = true});
}

// Whether a reduction over a map starts with a step for each row by itself, which a chain can
// take while the row is in cache. That changes the bits, so only the shape may decide.
bool StartsWithRows(Statistic statistic, const Shape& shape, const AxisSet& axes) {
  constexpr int64_t kLeastRow = 16;
  constexpr int64_t kLeastElements = 1 << 17;
  constexpr AxisSet kOverMap = {false, true, true};
  return !HasCentre(statistic) && shape.size() == 4 && axes == kOverMap && shape[2] >= kLeastRow &&
         Volume(shape) >= kLeastElements * shape[0];
}

Placement Lower(StepWriter& w, NodeId id, const ReduceNode& reduce) {
  const std::vector<NodeId>& inputs = w.NodeOf(id).inputs;
  const int inner_axis = w.InnerAxisOf(inputs[0]);
  Placement input = w.Contiguous(inputs[0], inner_axis);
  const AxisOrder order = MemoryOrder(w.ShapeOf(inputs[0]), input.strides);
  input = Permuted(input, order);
  Shape shape = Permuted(w.ShapeOf(inputs[0]), order);
  AxisSet axes = {};
  for (int axis = 0; axis < kMaxRank; ++axis) axes[axis] = reduce.axes[order[axis]];

  if (StartsWithRows(reduce.statistic, shape, axes)) {
    const Shape rows = {shape[0], shape[1], 1, shape[3]};
    const Placement of_rows = w.homes.NewMemory(rows, w.NodeOf(id).type, -1);
    AddReduction(w, id, shape, {false, false, true}, input, of_rows);
    w.plan.steps.back().shape = rows;
    shape = rows;
    input = of_rows;
  }
  std::vector<Placement> centre;
  if (inputs.size() > 1) {
    centre = {w.WithChannelStride(id, Permuted(w.Contiguous(inputs[1], inner_axis), order))};
  }
  const Placement output = w.homes.Choose(id, inner_axis);
  AddReduction(w, id, shape, axes, input, Permuted(output, order));
  w.plan.steps.back().arguments = std::move(centre);
  return output;
}

Placement Lower(StepWriter& w, NodeId id, const InputNode& input) {
  return {input.index, 0, DenseStrides(w.ShapeOf(id), ElementSize(w.NodeOf(id).type))};
}

Placement PlaceConstant(StepWriter& w, NodeId id, const void* elements) {
  const Placement placement = w.homes.NewMemory(id, -1);
  w.plan.buffers[placement.buffer].constant = elements;
  return placement;
}

Placement Lower(StepWriter& w, NodeId id, const ConstantNode& constant) {
  return PlaceConstant(w, id, constant.elements.get());
}

Placement Lower(StepWriter& w, NodeId id, const NumberNode& /*number*/) {
  return PlaceConstant(w, id,
                       &w.plan.numbers.emplace_front(static_cast<float>(w.measured[id].number)));
}

Placement Lower(StepWriter& w, NodeId id, const TransposeNode& transpose) {
  ++w.plan.views;
  return Permuted(w.places[w.NodeOf(id).inputs[0]], transpose.order);
}

Placement Lower(StepWriter& w, NodeId id, const SliceNode& slice) {
  ++w.plan.views;
  Placement placement =
      Shifted(w.places[w.NodeOf(id).inputs[0]], slice.axis, w.measured[id].number);
  if (w.ShapeOf(id)[slice.axis] > 1) placement.strides[slice.axis] *= slice.step;
  return placement;
}

Placement Lower(StepWriter& w, NodeId id, const ReshapeNode& /*reshape*/) {
  const NodeId input = w.NodeOf(id).inputs[0];
  if (const std::optional<Placement> view =
          Reshaped(w.places[input], w.ShapeOf(input), w.ShapeOf(id))) {
    ++w.plan.views;
    return *view;
  }
  Placement output = w.homes.Choose(id, w.homes.WantedAxis(id));
  std::optional<Placement> target = Reshaped(output, w.ShapeOf(id), w.ShapeOf(input));
  if (!target) {  // Row-major memory takes any shape.
    output = w.homes.NewMemory(id, -1);
    target = Reshaped(output, w.ShapeOf(id), w.ShapeOf(input));
  }
  w.CopyUnlessThere(input, *target, "copy for a reshape");
  return output;
}

Placement Lower(StepWriter& w, NodeId id, const BroadcastNode& /*broadcast*/) {
  const NodeId input = w.NodeOf(id).inputs[0];
  const int added = w.NodeOf(id).rank - w.NodeOf(input).rank;
  Placement spread = {w.places[input].buffer, w.places[input].offset};
  for (int axis = 0; axis < w.NodeOf(input).rank; ++axis) {
    if (w.ShapeOf(input)[axis] > 1) spread.strides[added + axis] = w.places[input].strides[axis];
  }
  if (Volume(w.ShapeOf(id)) == Volume(w.ShapeOf(input))) {
    ++w.plan.views;
    return spread;
  }
  // Readers take a stride of 0 only where their own shapes broadcast.
  w.places[id] = spread;
  const Placement output = w.homes.Choose(id, w.homes.WantedAxis(id));
  w.CopyUnlessThere(id, output, "broadcast");
  return output;
}

Placement Lower(StepWriter& w, NodeId id, const ConcatNode& concat) {
  const Placement whole = w.homes.OfConcat(id, w.InnerAxisOf(w.homes.PartsOf(id).front().node));
  for (const Homes::Part& part : w.homes.PartsOf(id)) {
    const Placement target = Shifted(whole, concat.axis, part.first);
    if (!w.CopyUnlessThere(part.node, target, "copy into a concatenation")) ++w.plan.views;
  }
  return whole;
}

// The other kinds have a stage, or no readers, or are gone once the graph is built and settled.
template <class Other>
Placement Lower(StepWriter& w, NodeId id, const Other& /*other*/) {
  PADLESS_CHECK(w.measured[id].stage != nullptr);
  return LowerOperator(w, id, id);
}

}  // namespace

void LowerToSteps(std::vector<Measured>& measured, const std::vector<Fusion>& fusions,
                  GraphPlanImpl& plan) {
  StepWriter w(measured, fusions, plan);
  for (NodeId id = 0; id < std::ssize(w.graph.nodes); ++id) {
    if (w.graph.uses.readers[id] == 0 || w.fusions[id].absorbed) continue;
    if (Volume(w.ShapeOf(id)) == 0) {
      w.places[id] = w.homes.NewMemory(id, -1);
      continue;
    }
    w.NodeOf(id).what.Visit([&](const auto& what) { w.places[id] = Lower(w, id, what); });
  }
  for (size_t i = 0; i < w.graph.outputs.size(); ++i) {
    w.CopyUnlessThere(w.graph.outputs[i], w.homes.OfOutput(i), "copy to an output");
  }
}

}  // namespace padless::internal
