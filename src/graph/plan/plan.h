// A prepared graph: steps, each a stage with the places of its operands.
#ifndef PADLESS_SRC_GRAPH_PLAN_PLAN_H_
#define PADLESS_SRC_GRAPH_PLAN_PLAN_H_

#include <forward_list>
#include <memory>
#include <string>
#include <vector>

#include "src/base/limits.h"
#include "src/exec/stage.h"
#include "src/graph/plan/placement.h"
#include "src/ops/elementwise/program.h"

namespace padless::internal {

struct Buffer {
  int64_t bytes = 0;
  const void* constant = nullptr;
  // The rest is for a buffer in the arena. Inside a chain, the steps are its links.
  int first_step = -1;  // -1 if no step uses it.
  int last_step = -1;
  bool is_placed = false;
  int64_t offset = 0;
};

struct Step {
  // A prologue's and an epilogue's.
  static constexpr size_t kMaxArguments = 2 * size_t{Program::kMaxArguments};

  std::unique_ptr<const Stage> stage;
  Box pixels;
  // As in Operands.
  Placement input = {};
  Placement output = {};
  Placement residual = {};
  Placement forward_input = {};
  Placement weights = {};
  std::vector<Placement> arguments = {};

  NodeId node = kNoNode;  // What it computes, or copies.
  Shape shape = {};       // That node's.
  std::string text = {};  // For Describe.
  double multiplies = 0;  // As in StepProfile.

  // For chaining: the output as the stage counts it, with the channels last. Its rank is 0 if the
  // input and the output do not have their axes in common.
  Box elements = {};
  // An operator reads so many channels of its input, and of the arguments of its prologue, which
  // come first.
  int64_t input_channels = 0;
  size_t prologue_arguments = 0;
  bool reduces = false;  // Each input goes into one output.
  NodeId op = kNoNode;   // The node whose stage it has, beside any programs.

  // Of a chain: the steps that it stands for. They run by themselves on more than `most_slots`, and
  // the tensors between them then make the arena reach `arena_bytes`.
  std::vector<Step> links = {};
  int most_slots = kMaxConcurrency;
  int64_t arena_bytes = 0;

  template <class Visit>
  void ForEachOperand(const Visit& visit) const {
    for (const Placement* operand : {&input, &output, &residual, &forward_input, &weights}) {
      if (operand->buffer != kNoBuffer) visit(*operand);
    }
    for (const Placement& argument : arguments) visit(argument);
  }
};

struct GraphPlanImpl {
  std::shared_ptr<const GraphImpl> graph;
  std::vector<NodeId> same_as;  // What that graph was settled with.
  std::vector<Shape> input_shapes;
  std::vector<Shape> output_shapes;
  std::vector<DataType> output_types;
  std::vector<int64_t> output_sizes;  // The values of GraphImpl::size_outputs.

  std::vector<Buffer> buffers;  // The inputs, the outputs, and then the others.
  std::vector<Step> steps;
  std::forward_list<float> numbers;  // The values of the NumberNodes.
  int views = 0;  // Transpositions, reshapes, slices and parts of concatenations that need no step.
  int64_t arena_bytes = 0;  // While every chain runs as one.

  size_t edges() const { return input_shapes.size() + output_shapes.size(); }
  int64_t ArenaBytes(int slots) const;
  int64_t ScratchBytes(int slots) const;
  int64_t WorkspaceBytes(int slots) const;
};

// Graph::Prepare, GraphPlan::Describe and GraphPlan::Run, which front ends reach directly. These
// may throw std::bad_alloc. An earlier plan of the same graph makes the first faster.
Result<std::shared_ptr<const GraphPlanImpl>> PreparePlan(std::shared_ptr<const GraphImpl> graph,
                                                         const std::vector<Shape>& input_shapes,
                                                         const std::vector<int64_t>& input_sizes,
                                                         const GraphPlanImpl* earlier = nullptr);
std::string DescribePlan(const GraphPlanImpl& plan);
Status RunPlan(const GraphPlanImpl& plan, ListView<ConstTensorView> inputs,
               ListView<TensorView> outputs, const GraphRunOptions& options);

// Prepare's last step: sets the buffers' offsets, so that those in use together lie apart, and the
// size of the arena.
Status LayOutWorkspace(GraphPlanImpl& plan);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_PLAN_H_
