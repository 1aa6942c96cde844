// GraphBuilder's nodes that are operators.
#include "src/graph/model/builder_impl.h"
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

template <class Options>
Result<NodeId> RecordOperator(BuilderImpl& b, Result<Operator> (*make)(const Options&),
                              Options options, NodeId x,
                              const std::vector<GraphSize>& output_size = {}) {
  PADLESS_ASSIGN_OR_RETURN(const Machine machine, MachineFor(b.machine(), options.max_isa));
  PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes(output_size));
  options.max_isa = machine.kernels->isa;
  return b.AddOperator(make, std::move(options), x, std::move(sizes));
}

Result<NodeId> RecordConv(BuilderImpl& b, GraphValue x, const Weights& weights,
                          const ConstTensorView& bias, const ConvOptions& options, bool transposed,
                          const std::vector<GraphSize>& output_size) {
  PADLESS_ASSIGN_OR_RETURN(const NodeId input, b.ReadWidened(x));
  PADLESS_ASSIGN_OR_RETURN(const Machine machine, MachineFor(b.machine(), options.max_isa));
  PADLESS_ASSIGN_OR_RETURN(ConvProblem problem,
                           ReadConv(machine, weights, bias, options, transposed));
  const ElementTypes types = problem.spec.types;
  const int rank = problem.filter.kernel.size() + 2;
  if (b[input].type != types.input || b[input].rank != rank) {
    return Invalid("input has type ", b[input].type, " and rank ", b[input].rank,
                   "; the convolution takes ", types.input, " and ", rank);
  }
  PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes(output_size));
  // As a node of its own, an activation is fused like any other, and cannot get in a fold's way.
  kernels::Curve curve = {};
  if (types.output == DataType::kFloat32) std::swap(curve, problem.spec.curve);
  const NodeId conv = b.Add(
      {b.constants().Keep(std::move(problem)), {input}, std::move(sizes), types.output, rank});
  if (curve.kind == kernels::CurveKind::kNone) return conv;
  return b.Apply(kernels::Function::kCurve, {conv}, curve);
}

}  // namespace
}  // namespace internal

using internal::BuilderImpl;
using internal::NodeId;

GraphValue GraphBuilder::Conv(GraphValue x, const Weights& weights, const ConstTensorView& bias,
                              const ConvOptions& options) {
  return BuilderImpl::Record(*this, "Conv", [&](BuilderImpl& b) {
    return internal::RecordConv(b, x, weights, bias, options, /*transposed=*/false, {});
  });
}

GraphValue GraphBuilder::ConvTranspose(GraphValue x, const Weights& weights,
                                       const ConstTensorView& bias, const ConvOptions& options,
                                       const std::vector<GraphSize>& output_size) {
  return BuilderImpl::Record(*this, "ConvTranspose", [&](BuilderImpl& b) {
    return internal::RecordConv(b, x, weights, bias, options, /*transposed=*/true, output_size);
  });
}

GraphValue GraphBuilder::MatMul(GraphValue x, const ConstTensorView& weights,
                                const ConstTensorView& bias,
                                const std::optional<ConvQuantization>& quantization) {
  return BuilderImpl::Record(*this, "MatMul", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, quantization ? b.Read(x) : b.ReadFloats(x));
    internal::CheckedView matrix;
    const DataType type =
        internal::StoredType(weights.type(), quantization ? DataType::kInt8 : DataType::kFloat32);
    PADLESS_RETURN_IF_ERROR(CheckView("weights", weights, type, internal::Access::kGather, matrix));
    if (matrix.shape.size() != 2) {
      return internal::Invalid("weights shape is ", matrix.shape, "; it must be [in, out]");
    }
    return internal::WriteProduct(b, id, matrix.shape[1], [&](NodeId input, int spatial_rank) {
      std::vector<int64_t> shape(spatial_rank, 1);
      std::vector<int64_t> strides(spatial_rank, 0);
      for (const int axis : {0, 1}) {
        shape.push_back(matrix.shape[axis]);
        strides.push_back(matrix.strides[axis] / matrix.element_size);
      }
      const Weights filter({weights.data(), weights.type(), shape, strides}, WeightLayout::kHWIO);
      return b.Read(Conv(b.HandleOf(input), filter, bias, {.quantization = quantization}));
    });
  });
}

GraphValue GraphBuilder::BatchMatMul(GraphValue a, GraphValue b) {
  return BuilderImpl::Record(*this, "BatchMatMul", [&](BuilderImpl& impl) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId left, impl.ReadFloats(a));
    PADLESS_ASSIGN_OR_RETURN(const NodeId right, impl.ReadFloats(b));
    const auto [least, rank] = std::minmax({impl[left].rank, impl[right].rank});
    if (least < 2) return internal::Invalid("a rank is ", least, "; both must be at least 2");
    return impl.AddLikeInput(internal::ProductNode{},
                             {impl.WithRank(left, rank), impl.WithRank(right, rank)});
  });
}

GraphValue GraphBuilder::Pool(GraphValue x, const PoolOptions& options) {
  return BuilderImpl::Record(*this, "Pool", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadWidened(x));
    return internal::RecordOperator(b, MakePool, options, id);
  });
}

GraphValue GraphBuilder::Pad(GraphValue x, const PadOptions& options) {
  return BuilderImpl::Record(*this, "Pad", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    const int rank = b[id].rank;
    if (std::ssize(options.pads) != rank) {
      return internal::Invalid("pads has ", options.pads.size(), " pairs; the input's rank is ",
                               rank);
    }
    PADLESS_RETURN_IF_ERROR(internal::CheckAxisList("borders", options.borders, rank));
    PadOptions for_each_axis = options;
    for_each_axis.borders.resize(rank, internal::AxisEntry(options.borders, 0, Border::kConstant));
    return internal::RecordOperator(b, MakePad, for_each_axis, id);
  });
}

GraphValue GraphBuilder::Resize(GraphValue x, const ResizeOptions& options,
                                const std::vector<GraphSize>& output_size) {
  return BuilderImpl::Record(*this, "Resize", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadWidened(x));
    return internal::RecordOperator(b, MakeResize, options, id, output_size);
  });
}

GraphValue GraphBuilder::Apply(const Operator& op, GraphValue x,
                               const std::vector<GraphSize>& output_size,
                               GraphValue forward_input) {
  return BuilderImpl::Record(*this, "Apply", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    std::vector inputs = {id};
    if (forward_input.id != 0) {
      PADLESS_ASSIGN_OR_RETURN(inputs.emplace_back(), b.ReadFloats(forward_input));
    }
    PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes(output_size));
    const DataType type = internal::OperatorImpl::Of(op).OutputType(b[id].type);
    return b.Add({internal::OperatorNode{op}, inputs, std::move(sizes), type, b[id].rank});
  });
}

}  // namespace padless
