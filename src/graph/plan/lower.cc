#include "src/graph/plan/lower.h"

#include <algorithm>
#include <map>

#include "src/graph/plan/homes.h"
#include "src/ops/copy.h"
#include "src/ops/elementwise/stages.h"
#include "src/ops/product/panel_matrix.h"

namespace padless::internal {
namespace {

// With fewer, a kernel would spend a costly curve on empty lanes.
constexpr int64_t kLeastChannelsForCurve = 8;

class Lowerer {
 public:
  Lowerer(std::vector<Measured>& measured, const std::vector<Fusion>& fusions, GraphPlanImpl& plan)
      : graph_(*plan.graph),
        measured_(measured),
        fusions_(fusions),
        plan_(plan),
        homes_(graph_, measured, plan.buffers),
        places_(graph_.nodes.size()) {
    for (const std::vector<NodeId>* edges : {&graph_.inputs, &graph_.outputs}) {
      for (const NodeId id : *edges) {
        plan.buffers.push_back({.bytes = Volume(ShapeOf(id)) * ElementSize(NodeOf(id).type)});
      }
    }
  }

  void LowerAll() {
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      if (graph_.uses.readers[id] == 0 || fusions_[id].absorbed) continue;
      if (Volume(ShapeOf(id)) == 0) {
        places_[id] = homes_.NewMemory(id, -1);
        continue;
      }
      NodeOf(id).what.Visit([&](const auto& what) { places_[id] = Lower(id, what); });
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      CopyUnlessThere(graph_.outputs[i], homes_.OfOutput(i), "copy to an output");
    }
  }

 private:
  const Node& NodeOf(NodeId id) const { return graph_.nodes[id]; }
  const Shape& ShapeOf(NodeId id) const { return measured_[id].shape; }
  int InnerAxisOf(NodeId id) const { return InnerAxis(ShapeOf(id), places_[id].strides); }
  const char* FunctionOf(NodeId id) const {
    return NameOf(*graph_.machine.kernels, *NodeOf(id).As<ElementwiseNode>());
  }

  void AddStep(NodeId id, Step&& step) {
    step.node = id;
    step.shape = ShapeOf(id);
    plan_.steps.push_back(std::move(step));
  }

  // Returns whether that took a step.
  bool CopyUnlessThere(NodeId id, const Placement& to, const char* reason) {
    const Placement& from = places_[id];
    if (Volume(ShapeOf(id)) == 0 || SamePlace(ShapeOf(id), from, to)) return false;
    const int64_t element_size = ElementSize(NodeOf(id).type);
    const CopyAxes axes(ShapeOf(id), from.strides, to.strides, element_size);
    AddStep(id, {.stage = std::make_unique<CopyStage>(graph_.machine, element_size),
                 .pixels = axes.box,
                 .input = {from.buffer, from.offset, axes.input},
                 .output = {to.buffer, to.offset, axes.output},
                 .text = reason});
    return true;
  }

  // The node with `axis` contiguous, by way of a copy if need be.
  Placement Contiguous(NodeId id, int axis) {
    if (homes_.IsContiguous(id, places_[id], axis)) return places_[id];
    const auto [copy, is_new] = copies_.try_emplace({id, axis});
    if (is_new) {
      copy->second = homes_.NewMemory(id, axis);
      CopyUnlessThere(id, copy->second, "copy to another layout");
    }
    return copy->second;
  }

  // The same, for a reader that may be larger.
  Placement Broadcast(NodeId id, int axis) { return Repeated(ShapeOf(id), Contiguous(id, axis)); }

  // Operators expect this stride also for a single channel.
  Placement WithChannelStride(NodeId id, Placement placement) const {
    placement.strides[NodeOf(id).rank - 1] = ElementSize(NodeOf(id).type);
    return placement;
  }
  Placement ChannelsLast(NodeId id) {
    return WithChannelStride(id, Contiguous(id, NodeOf(id).rank - 1));
  }

  // The program of `group`. Its arguments are added to the step, and its names to the step's text.
  // Node `in_output` is found in the step's output.
  Program Compile(std::span<const NodeId> group, int inner_axis, NodeId in_output, Step& step) {
    std::vector<NodeId> arguments;
    std::vector<Program::Instruction> instructions;
    for (const NodeId id : group) {
      const ElementwiseNode& what = *NodeOf(id).As<ElementwiseNode>();
      Program::Instruction instruction = {&FindFunction(*graph_.machine.kernels, what.function),
                                          what.curve,
                                          {},
                                          ByteFunctionOf(what)};
      for (size_t k = 0; k < NodeOf(id).inputs.size(); ++k) {
        const NodeId input = NodeOf(id).inputs[k];
        if (const auto member = std::ranges::find(group, input); member != group.end()) {
          instruction.inputs[k] = {false, static_cast<int>(member - group.begin())};
          continue;
        }
        const auto index =
            static_cast<int>(std::ranges::find(arguments, input) - arguments.begin());
        instruction.inputs[k] = {true, index};
        if (index < std::ssize(arguments)) continue;
        arguments.push_back(input);
        step.arguments.push_back(input == in_output ? step.output : Broadcast(input, inner_axis));
      }
      step.text.append(instructions.empty() ? "" : ", ").append(FunctionOf(id));
      instructions.push_back(instruction);
    }
    return Program(std::move(instructions));
  }

  // Hands an addition and a curve or a PReLU that follow the operator to its kernel, which applies
  // them to the sums in registers. Removes them from `group`, and returns the last node that the
  // kernel computes.
  NodeId FuseIntoKernel(NodeId id, std::vector<NodeId>& group, Step& step) {
    kernels::Curve* const curve = measured_[id].stage->FreeCurve();
    if (curve == nullptr) return id;
    const auto only_reader = [&](NodeId of, kernels::Function function) {
      return std::ranges::find_if(group, [&](NodeId member) {
        return graph_.uses.readers[of] == 1 && NodeOf(member).Is(function) &&
               std::ranges::count(NodeOf(member).inputs, of) == 1;
      });
    };
    NodeId last = id;
    const auto take = [&](std::vector<NodeId>::iterator member) {
      step.text.append(last == id ? "; in the kernel: " : ", ").append(FunctionOf(*member));
      last = *member;
      group.erase(member);
    };
    if (const auto sum = only_reader(id, kernels::Function::kAdd); sum != group.end()) {
      const NodeId other = NodeOf(*sum).inputs[NodeOf(*sum).inputs[0] == id ? 1 : 0];
      if (!fusions_[other].absorbed && ShapeOf(other).back() == ShapeOf(id).back()) {
        step.residual = Broadcast(other, NodeOf(id).rank - 1);
        take(sum);
      }
    }
    if (const auto activation = only_reader(last, kernels::Function::kCurve);
        activation != group.end() &&
        (NodeOf(*activation).IsClamp() || ShapeOf(id).back() >= kLeastChannelsForCurve)) {
      *curve = NodeOf(*activation).As<ElementwiseNode>()->curve;
      take(activation);
    } else if (const auto prelu = only_reader(last, kernels::Function::kPRelu);
               prelu != group.end()) {
      const auto* const slopes = NodeOf(NodeOf(*prelu).inputs[1]).As<ConstantNode>();
      const int64_t channels = ShapeOf(id).back();
      if (slopes != nullptr && slopes->shape.back() == channels &&
          Volume(slopes->shape) == channels &&
          measured_[id].stage->TakeSlopes(static_cast<const float*>(slopes->elements.get()))) {
        take(prelu);
      }
    }
    return last;
  }

  // Adds the step that packs the matrices of node `id`, and returns their place.
  Placement PackPanels(NodeId id, const PanelMatrix& matrix) {
    // A depthwise matrix has a column for each group.
    const AxisOrder order = matrix.is_depthwise() ? AxisOrder{2, 1, 0, 3, 4, 5} : kSameOrder;
    const Shape shape = Permuted(ShapeOf(id), order);
    const int rows = shape.size() - 2;
    Shape packed;
    for (int axis = 0; axis < rows; ++axis) packed.push_back(shape[axis]);
    const Box pixels = Box::Whole(packed, rows).With({0, matrix.panels()});
    packed.push_back(matrix.PackedFloats());
    const Placement output = homes_.NewMemory(packed, DataType::kFloat32, -1);
    if (Volume(shape) == 0) return output;
    const bool has_dense_columns =
        shape[rows] > 1 && homes_.IsContiguous(id, places_[id], order[rows]);
    const Placement input =
        Permuted(Contiguous(id, order[has_dense_columns ? rows : rows + 1]), order);
    AddStep(id, {.stage = MakePackingStage(matrix),
                 .pixels = pixels,
                 .input = input,
                 .output = output,
                 .text = "pack as weights"});
    return Repeated(packed, output);
  }

  // The step of operator `id`, which ends with node `result`: itself, or the root of its epilogue.
  Placement LowerOperator(NodeId id, NodeId result) {
    const Node& node = NodeOf(id);
    const int channels = node.rank - 1;
    StagePointer& stage = measured_[id].stage;
    Step step = {.stage = {},
                 .pixels = stage->geometry().OutputPixels(),
                 .output = WithChannelStride(result, homes_.Choose(result, channels)),
                 .text = stage->algorithm(),
                 .multiplies = stage->Multiplies(),
                 .elements = Box::Whole(ShapeOf(id), node.rank),
                 .op = id};
    if (const auto* const op = node.As<OperatorNode>(); op != nullptr && !op->folded.empty()) {
      step.text.append("; folded: ").append(op->folded);
    }
    Program prologue;
    if (const NodeId root = fusions_[id].prologue; root != kNoNode) {
      step.text += "; on the way in: ";
      prologue = Compile(fusions_[root].group, channels, kNoNode, step);
    } else if (node.As<ProductNode>()) {
      step.input = Broadcast(node.inputs[0], channels);
    } else {
      step.input = ChannelsLast(node.inputs[0]);
    }
    step.input_channels = ShapeOf(node.inputs[0]).back();
    step.prologue_arguments = step.arguments.size();
    if (const PanelMatrix* const matrix = stage->computed_weights()) {
      step.weights = PackPanels(node.inputs[1], *matrix);
    } else if (node.inputs.size() > 1) {
      step.forward_input = ChannelsLast(node.inputs[1]);
    }

    std::vector<NodeId> group = fusions_[result].group;
    const NodeId in_output = FuseIntoKernel(id, group, step);
    if (!group.empty()) step.text += "; on the way out: ";
    Program epilogue = Compile(group, channels, in_output, step);
    if (prologue.empty() && epilogue.empty()) {
      step.stage = std::move(stage);
    } else {
      step.stage = std::make_unique<FusedStage>(std::move(prologue), std::move(stage),
                                                std::move(epilogue), graph_.machine.caches);
    }
    const Placement output = step.output;
    AddStep(result, std::move(step));
    return output;
  }

  // A pass of its own keeps the layout of the largest tensor that it reads.
  Placement Lower(NodeId id, const ElementwiseNode& /*root*/) {
    const Fusion& fusion = fusions_[id];
    if (fusion.host != kNoNode) return LowerOperator(fusion.host, id);
    NodeId largest = kNoNode;
    for (const NodeId member : fusion.group) {
      for (const NodeId input : NodeOf(member).inputs) {
        if (fusions_[input].absorbed) continue;
        if (largest == kNoNode || Volume(ShapeOf(input)) > Volume(ShapeOf(largest)))
          largest = input;
      }
    }
    const int inner_axis = InnerAxisOf(largest);
    const Placement output = homes_.Choose(id, inner_axis);
    const AxisOrder order = MemoryOrder(ShapeOf(id), output.strides);
    Step step = {.stage = {},
                 .pixels = Box::Whole(Permuted(ShapeOf(id), order), NodeOf(id).rank),
                 .output = Permuted(output, order),
                 .text = "elementwise: "};
    step.stage = std::make_unique<ProgramStage>(Compile(fusion.group, inner_axis, kNoNode, step));
    for (Placement& argument : step.arguments) argument = Permuted(argument, order);
    step.elements = step.pixels;
    AddStep(id, std::move(step));
    return output;
  }

  // Adds a step towards node `id`. All the arguments have their axes in the order of memory.
  void AddReduction(NodeId id, const Shape& shape, const AxisSet& axes, const Placement& input,
                    const Placement& output) {
    static constexpr std::array kNames = {"sum", "mean", "maximum", "variance", "sum of squares"};
    const Statistic statistic = NodeOf(id).As<ReduceNode>()->statistic;
    Box pixels = Box::Whole(shape, shape.size());
    for (int axis = 0; axis < pixels.rank; ++axis) {
      if (axes[axis]) pixels.ranges[axis] = {0, 1};
    }
    AddStep(id, {.stage = MakeReduceStage(graph_.machine, statistic, shape, axes),
                 .pixels = pixels,
                 .input = WithChannelStride(id, input),
                 .output = WithChannelStride(id, output),
                 .text = kNames[static_cast<size_t>(statistic)],
                 .elements = pixels,
                 .reduces = true});
  }

  // Whether a reduction over a map starts with a step for each row by itself, which a chain can
  // take while the row is in cache. That changes the bits, so only the shape may decide.
  static bool StartsWithRows(Statistic statistic, const Shape& shape, const AxisSet& axes) {
    constexpr int64_t kLeastRow = 16;
    constexpr int64_t kLeastElements = 1 << 17;
    constexpr AxisSet kOverMap = {false, true, true};
    return !HasCentre(statistic) && shape.size() == 4 && axes == kOverMap &&
           shape[2] >= kLeastRow && Volume(shape) >= kLeastElements * shape[0];
  }

  Placement Lower(NodeId id, const ReduceNode& reduce) {
    const std::vector<NodeId>& inputs = NodeOf(id).inputs;
    const int inner_axis = InnerAxisOf(inputs[0]);
    Placement input = Contiguous(inputs[0], inner_axis);
    const AxisOrder order = MemoryOrder(ShapeOf(inputs[0]), input.strides);
    input = Permuted(input, order);
    Shape shape = Permuted(ShapeOf(inputs[0]), order);
    AxisSet axes = {};
    for (int axis = 0; axis < kMaxRank; ++axis) axes[axis] = reduce.axes[order[axis]];

    if (StartsWithRows(reduce.statistic, shape, axes)) {
      const Shape rows = {shape[0], shape[1], 1, shape[3]};
      const Placement of_rows = homes_.NewMemory(rows, NodeOf(id).type, -1);
      AddReduction(id, shape, {false, false, true}, input, of_rows);
      plan_.steps.back().shape = rows;
      shape = rows;
      input = of_rows;
    }
    std::vector<Placement> centre;
    if (inputs.size() > 1) {
      centre = {WithChannelStride(id, Permuted(Contiguous(inputs[1], inner_axis), order))};
    }
    const Placement output = homes_.Choose(id, inner_axis);
    AddReduction(id, shape, axes, input, Permuted(output, order));
    plan_.steps.back().arguments = std::move(centre);
    return output;
  }

  Placement Lower(NodeId id, const InputNode& input) {
    return {input.index, 0, DenseStrides(ShapeOf(id), ElementSize(NodeOf(id).type))};
  }

  Placement PlaceConstant(NodeId id, const void* elements) {
    const Placement placement = homes_.NewMemory(id, -1);
    plan_.buffers[placement.buffer].constant = elements;
    return placement;
  }

  Placement Lower(NodeId id, const ConstantNode& constant) {
    return PlaceConstant(id, constant.elements.get());
  }

  Placement Lower(NodeId id, const NumberNode& /*number*/) {
    return PlaceConstant(id,
                         &plan_.numbers.emplace_front(static_cast<float>(measured_[id].number)));
  }

  Placement Lower(NodeId id, const TransposeNode& transpose) {
    ++plan_.views;
    return Permuted(places_[NodeOf(id).inputs[0]], transpose.order);
  }

  Placement Lower(NodeId id, const SliceNode& slice) {
    ++plan_.views;
    Placement placement = Shifted(places_[NodeOf(id).inputs[0]], slice.axis, measured_[id].number);
    if (ShapeOf(id)[slice.axis] > 1) placement.strides[slice.axis] *= slice.step;
    return placement;
  }

  Placement Lower(NodeId id, const ReshapeNode& /*reshape*/) {
    const NodeId input = NodeOf(id).inputs[0];
    if (const std::optional<Placement> view =
            Reshaped(places_[input], ShapeOf(input), ShapeOf(id))) {
      ++plan_.views;
      return *view;
    }
    Placement output = homes_.Choose(id, homes_.WantedAxis(id));
    std::optional<Placement> target = Reshaped(output, ShapeOf(id), ShapeOf(input));
    if (!target) {  // Row-major memory takes any shape.
      output = homes_.NewMemory(id, -1);
      target = Reshaped(output, ShapeOf(id), ShapeOf(input));
    }
    CopyUnlessThere(input, *target, "copy for a reshape");
    return output;
  }

  Placement Lower(NodeId id, const BroadcastNode& /*broadcast*/) {
    const NodeId input = NodeOf(id).inputs[0];
    const int added = NodeOf(id).rank - NodeOf(input).rank;
    Placement spread = {places_[input].buffer, places_[input].offset};
    for (int axis = 0; axis < NodeOf(input).rank; ++axis) {
      if (ShapeOf(input)[axis] > 1) spread.strides[added + axis] = places_[input].strides[axis];
    }
    if (Volume(ShapeOf(id)) == Volume(ShapeOf(input))) {
      ++plan_.views;
      return spread;
    }
    // Readers take a stride of 0 only where their own shapes broadcast.
    places_[id] = spread;
    const Placement output = homes_.Choose(id, homes_.WantedAxis(id));
    CopyUnlessThere(id, output, "broadcast");
    return output;
  }

  Placement Lower(NodeId id, const ConcatNode& concat) {
    const Placement whole = homes_.OfConcat(id, InnerAxisOf(homes_.PartsOf(id).front().node));
    for (const Homes::Part& part : homes_.PartsOf(id)) {
      const Placement target = Shifted(whole, concat.axis, part.first);
      if (!CopyUnlessThere(part.node, target, "copy into a concatenation")) ++plan_.views;
    }
    return whole;
  }

  // The other kinds have a stage, or no readers, or are gone once the graph is built and settled.
  template <class Other>
  Placement Lower(NodeId id, const Other& /*other*/) {
    PADLESS_CHECK(measured_[id].stage != nullptr);
    return LowerOperator(id, id);
  }

  const GraphImpl& graph_;
  std::vector<Measured>& measured_;
  const std::vector<Fusion>& fusions_;
  GraphPlanImpl& plan_;
  Homes homes_;
  std::vector<Placement> places_;
  std::map<std::pair<NodeId, int>, Placement> copies_;  // By node and contiguous axis.
};

}  // namespace

void LowerToSteps(std::vector<Measured>& measured, const std::vector<Fusion>& fusions,
                  GraphPlanImpl& plan) {
  Lowerer(measured, fusions, plan).LowerAll();
}

}  // namespace padless::internal
