// GraphBuilder's nodes that are operators.
#include "src/graph/builder_impl.h"
#include "src/ops/conv/conv.h"
#include "src/planner/geometry.h"

namespace padless {
namespace internal {
namespace {

// The lower of the graph's instruction set and a node's own cap.
Result<Machine> MachineFor(const Machine& graphs, Isa max_isa) {
  PADLESS_ASSIGN_OR_RETURN(const Machine own, SelectMachine(max_isa));
  Machine lower = own.kernels < graphs.kernels ? own : graphs;
  if (own.extensions.empty()) lower.extensions = {};
  return lower;
}

// Adds an operator that reads x with its axes in their own order.
Result<NodeId> AddOperator(BuilderImpl& b, OperatorNode op, const Alias& x, DataType output_type,
                           const std::vector<GraphSize>& output_size = {}) {
  PADLESS_ASSIGN_OR_RETURN(auto sizes, b.Read(output_size));
  PADLESS_ASSIGN_OR_RETURN(const NodeId input, b.NodeInOrder(x));
  return b.Add({std::move(op), {input}, std::move(sizes), output_type, b.NodeOf(x).rank});
}

// The same for an operator that make(options) gives, with x's type.
template <class Options>
Result<NodeId> AddFromOptions(BuilderImpl& b, Result<Operator> (*make)(const Options&),
                              Options options, const Alias& x,
                              const std::vector<GraphSize>& output_size = {}) {
  PADLESS_ASSIGN_OR_RETURN(const Machine machine, MachineFor(b.graph().machine, options.max_isa));
  options.max_isa = machine.kernels->isa;
  options.type = b.NodeOf(x).type;
  PADLESS_ASSIGN_OR_RETURN(const Operator op, make(options));
  return AddOperator(b, {op, options}, x, options.type, output_size);
}

Result<GraphValue> AddConv(BuilderImpl& b, GraphValue x, const Weights& weights,
                           const ConstTensorView& bias, const ConvOptions& options, bool transposed,
                           const std::vector<GraphSize>& output_size) {
  PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.ReadWidened(x));
  PADLESS_ASSIGN_OR_RETURN(const Machine machine, MachineFor(b.graph().machine, options.max_isa));
  PADLESS_ASSIGN_OR_RETURN(ConvProblem problem,
                           ReadConv(machine, weights, bias, options, transposed));
  if (problem.precision == Precision::kDefault) problem.precision = b.precision();
  const ElementTypes types = problem.spec.types;
  const int rank = problem.filter.kernel.size() + 2;
  if (b.NodeOf(alias).type != types.input || b.NodeOf(alias).rank != rank) {
    return Invalid("input has type ", b.NodeOf(alias).type, " and rank ", b.NodeOf(alias).rank,
                   "; the convolution takes ", types.input, " and ", rank);
  }
  // As a node of its own, an activation is fused like any other, and cannot get in a fold's way.
  kernels::Curve curve = {};
  if (types.output == DataType::kFloat32) std::swap(curve, problem.spec.curve);
  PADLESS_ASSIGN_OR_RETURN(
      NodeId node, AddOperator(b, {{}, std::make_unique<ConvProblem>(std::move(problem))}, alias,
                               types.output, output_size));
  if (curve.kind != kernels::CurveKind::kNone) {
    node = b.AddLike(node, ElementwiseNode{kernels::Function::kCurve, curve}, {node});
  }
  return b.ValueOf({node});
}

}  // namespace
}  // namespace internal

using internal::Alias;
using internal::BuilderImpl;
using internal::NodeId;

GraphValue GraphBuilder::Conv(GraphValue x, const Weights& weights, const ConstTensorView& bias,
                              const ConvOptions& options) {
  return BuilderImpl::Call<GraphValue>(*this, "Conv", [&](BuilderImpl& b) {
    return internal::AddConv(b, x, weights, bias, options, /*transposed=*/false, {});
  });
}

GraphValue GraphBuilder::ConvTranspose(GraphValue x, const Weights& weights,
                                       const ConstTensorView& bias, const ConvOptions& options,
                                       const std::vector<GraphSize>& output_size) {
  return BuilderImpl::Call<GraphValue>(*this, "ConvTranspose", [&](BuilderImpl& b) {
    return internal::AddConv(b, x, weights, bias, options, /*transposed=*/true, output_size);
  });
}

GraphValue GraphBuilder::Pool(GraphValue x, const PoolOptions& options) {
  return BuilderImpl::Call<GraphValue>(*this, "Pool", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.ReadWidened(x));
    PADLESS_ASSIGN_OR_RETURN(const NodeId node,
                             internal::AddFromOptions(b, MakePool, options, alias));
    return b.ValueOf({node});
  });
}

GraphValue GraphBuilder::Pad(GraphValue x, const PadOptions& options) {
  return BuilderImpl::Call<GraphValue>(*this, "Pad", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(x));
    const int rank = b.NodeOf(alias).rank;
    if (std::ssize(options.pads) != rank) {
      return internal::Invalid("pads has ", options.pads.size(), " pairs; the input's rank is ",
                               rank);
    }
    PADLESS_RETURN_IF_ERROR(internal::CheckAxisList("borders", options.borders, rank));
    PadOptions reordered = options;
    reordered.borders.resize(rank);
    for (int axis = 0; axis < rank; ++axis) {
      reordered.pads[alias.order[axis]] = options.pads[axis];
      reordered.borders[alias.order[axis]] =
          internal::AxisEntry(options.borders, axis, Border::kConstant);
    }
    PADLESS_ASSIGN_OR_RETURN(const NodeId node,
                             internal::AddFromOptions(b, MakePad, reordered, {alias.node}));
    return b.ValueOf({node, alias.order});
  });
}

GraphValue GraphBuilder::Resize(GraphValue x, const ResizeOptions& options,
                                const std::vector<GraphSize>& output_size) {
  return BuilderImpl::Call<GraphValue>(*this, "Resize", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.ReadWidened(x));
    PADLESS_ASSIGN_OR_RETURN(const NodeId node,
                             internal::AddFromOptions(b, MakeResize, options, alias, output_size));
    return b.ValueOf({node});
  });
}

GraphValue GraphBuilder::Apply(const Operator& op, GraphValue x,
                               const std::vector<GraphSize>& output_size,
                               GraphValue forward_input) {
  return BuilderImpl::Call<GraphValue>(*this, "Apply", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(x));
    NodeId forward = internal::kNoNode;
    if (forward_input.id != 0) {
      PADLESS_ASSIGN_OR_RETURN(const Alias forward_alias, b.ReadFloats(forward_input));
      PADLESS_ASSIGN_OR_RETURN(forward, b.NodeInOrder(forward_alias));
    }
    const DataType type = internal::OperatorImpl::Of(op).OutputType(b.NodeOf(alias).type);
    PADLESS_ASSIGN_OR_RETURN(const NodeId node,
                             internal::AddOperator(b, {op}, alias, type, output_size));
    if (forward != internal::kNoNode) b.graph().nodes[node].inputs.push_back(forward);
    return b.ValueOf({node});
  });
}

}  // namespace padless
