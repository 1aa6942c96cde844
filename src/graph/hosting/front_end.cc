#include "src/graph/hosting/front_end.h"

#include <algorithm>
#include <cmath>

#include "src/graph/model/builder_impl.h"
#include "src/ops/conv/conv.h"
#include "src/ops/resize/resize.h"

namespace padless::internal {

GraphValue FrontEnd::Lend(const ConstTensorView& tensor) {
  return BuilderImpl::Record(*this, "Constant", [&](BuilderImpl& b) -> Result<NodeId> {
    const std::shared_ptr<const void> unowned(std::shared_ptr<void>(), tensor.data());
    return b.Add(
        {ConstantNode{unowned, tensor.shape()}, {}, {}, tensor.type(), tensor.shape().size()});
  });
}

Result<NodeId> RecordStoredConv(BuilderImpl& b, GraphValue x, StoredConv conv, DataType result,
                                const std::vector<GraphSize>& output_size) {
  PADLESS_ASSIGN_OR_RETURN(const NodeId input, b.ReadFloats(x));
  PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes(output_size));
  PADLESS_ASSIGN_OR_RETURN(
      const ConvProblem problem,
      CheckConv(b.machine(), {conv.weights.view, conv.layout}, conv.options, conv.transposed));
  const FilterShape& filter = problem.spec.filter;
  if (b[input].rank != filter.kernel.size() + 2 || conv.weights.size() == 0 ||
      (!conv.bias.empty() && std::ssize(conv.bias) != filter.outputs())) {
    return Invalid("weights shape is ", conv.weights.view.shape(),
                   "; it must not be empty, and must suit an input of rank ", b[input].rank,
                   " and a bias of ", conv.bias.size());
  }
  return b.Add({std::move(conv), {input}, std::move(sizes), result, b[input].rank});
}

GraphValue FrontEnd::Convolve(GraphValue x, StoredConv conv,
                              const std::vector<GraphSize>& output_size) {
  release_weights();  // The bias has been read.
  conv.after_reading = release_weights;
  return BuilderImpl::Record(
      *this, conv.transposed ? "ConvTranspose" : "Conv", [&](BuilderImpl& b) {
        return RecordStoredConv(b, x, std::move(conv), DataType::kFloat32, output_size);
      });
}

GraphValue FrontEnd::MultiplyByMatrix(GraphValue x, StoredTensor matrix, bool transposed,
                                      const std::vector<double>& bias) {
  return BuilderImpl::Record(*this, "MatMul", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.ReadFloats(x));
    const Shape sides = matrix.view.shape();
    if (sides.size() != 2) return Invalid("weights shape is ", sides, "; it must be one matrix");
    return WriteProduct(b, id, sides[transposed ? 0 : 1], [&](NodeId input, int spatial_rank) {
      std::vector<int64_t> shape(sides.begin(), sides.end());
      shape.insert(transposed ? shape.end() : shape.begin(), spatial_rank, 1);
      matrix.view = {matrix.view.data(), matrix.view.type(), shape};
      if (!transposed) matrix.axis += spatial_rank;
      return b.Read(
          Convolve(b.HandleOf(input),
                   {matrix, transposed ? WeightLayout::kOIHW : WeightLayout::kHWIO, bias}));
    });
  });
}

GraphValue FrontEnd::ResizeBySteps(GraphValue x, ResizeOptions options,
                                   const std::vector<float>& steps,
                                   const std::vector<GraphSize>& output_size) {
  return BuilderImpl::Record(*this, "Resize", [&](BuilderImpl& b) -> Result<NodeId> {
    const auto is_step = [](float step) { return step >= 0 && std::isfinite(step); };
    if (steps.size() != output_size.size() || !std::ranges::all_of(steps, is_step))
      return Invalid("steps is wrong; each output size needs a finite one that is not negative");
    options.max_isa = b.machine().kernels->isa;
    PADLESS_ASSIGN_OR_RETURN(const Operator op, MakeSteppedResize(options, steps));
    return b.Read(Apply(op, x, output_size));
  });
}

GraphValue FrontEnd::Broadcast(GraphValue x, const std::vector<GraphSize>& shape) {
  return BuilderImpl::Record(*this, "Broadcast", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes(shape));
    if (std::ssize(sizes) >= b[id].rank && sizes.size() <= kMaxRank) return b.Broadcast(id, sizes);
    return Invalid("shape has ", sizes.size(), " sizes; it needs ", b[id].rank, " to ", kMaxRank);
  });
}

GraphValue FrontEnd::Evaluate(kernels::Function function, const std::vector<GraphValue>& operands) {
  return BuilderImpl::Record(*this, "Evaluate", [&](BuilderImpl& b) -> Result<NodeId> {
    std::vector<NodeId> inputs;
    for (const GraphValue operand : operands) {
      PADLESS_ASSIGN_OR_RETURN(inputs.emplace_back(), b.ReadFloats(operand));
    }
    return b.Apply(function, inputs);
  });
}

GraphValue FrontEnd::Either(const std::vector<GraphSize>& equal, GraphValue usual,
                            GraphValue general) {
  return BuilderImpl::Record(*this, "Either", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes(equal));
    PADLESS_ASSIGN_OR_RETURN(const NodeId first, b.Read(usual));
    PADLESS_ASSIGN_OR_RETURN(const NodeId second, b.Read(general));
    return b.AddLikeInput(EitherNode{}, {first, second}, std::move(sizes));
  });
}

GraphValue FrontEnd::Compare(Comparison comparison, GraphValue a, GraphValue b) {
  using enum kernels::Function;
  static constexpr std::array kTests = {kLess, kLessOrEqual, kEqual, kEqual, kLessOrEqual, kLess};
  if (comparison > Comparison::kNotEqual) std::swap(a, b);
  GraphValue holds = Evaluate(kTests[static_cast<size_t>(comparison)], {a, b});
  if (comparison == Comparison::kNotEqual) holds = Evaluate(kEqual, {holds, Scalar(0)});
  return Quantize(holds, {DataType::kUint8});
}

GraphValue FrontEnd::Where(GraphValue truth, GraphValue yes, GraphValue no) {
  return Evaluate(kernels::Function::kSelect, {TruthAsFloat(truth), yes, no});
}

GraphValue FrontEnd::Number(GraphSize size) {
  return BuilderImpl::Record(*this, "Number", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes({size}));
    return b.Add({NumberNode{}, {}, std::move(sizes)});
  });
}

GraphSize FrontEnd::SizeInput() {
  return BuilderImpl::Record(*this, "SizeInput", [&](BuilderImpl& b) -> Result<SizeOperand> {
    return SizeOperand{0, b.Add({SizeInputNode{b.graph().size_inputs++}})};
  });
}

void FrontEnd::SizeOutput(GraphSize size) {
  BuilderImpl::Record(*this, "SizeOutput", [&](BuilderImpl& b) -> Result<SizeOperand> {
    PADLESS_ASSIGN_OR_RETURN(const auto sizes, b.ReadSizes({size}));
    // An edge is a node, which a constant size is not.
    b.graph().size_outputs.push_back(b.Combine(BinaryOp::kAdd, sizes[0], {0}).node);
    return sizes[0];
  });
}

void FrontEnd::AssertAtLeast(const char* subject, GraphSize size, int64_t least) {
  BuilderImpl::Record(*this, "Assert", [&](BuilderImpl& b) -> Result<SizeOperand> {
    PADLESS_ASSIGN_OR_RETURN(const auto sizes, b.ReadSizes({size, least, size}));
    b.graph().assertions.push_back(b.Add({AssertNode{subject, /*allows_more=*/true}, {}, sizes}));
    return sizes[0];
  });
}

}  // namespace padless::internal
