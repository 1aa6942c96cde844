#include "src/graph/model/constants.h"

#include "src/exec/driver.h"
#include "src/graph/plan/placement.h"
#include "src/ops/copy.h"
#include "src/runtime/memory.h"

namespace padless::internal {

Result<ConstantNode> Constants::Copy(const Machine& machine, const ConstTensorView& source,
                                     const AxisOrder& order) {
  const DataType type = source.type();
  if (ElementSize(type) == 0) return Invalid("type is ", type, "; it must be a DataType");
  CheckedView from;
  PADLESS_RETURN_IF_ERROR(CheckView("constant", source, type, Access::kGather, from));
  const Shape shape = Permuted(from.shape, order);
  PADLESS_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type, shape));
  if (tensor.size() > 0) {
    const int64_t size = from.element_size;
    const CopyAxes axes(shape, Permuted(from.strides, order), DenseStrides(shape, size), size);
    RunStage(
        CopyStage(machine, size), axes.box,
        {{from.data, 0, axes.input}, {static_cast<char*>(tensor.view().data()), 0, axes.output}},
        {});
  }
  return Keep(std::move(tensor));
}

ConstantNode Constants::Keep(Tensor tensor) {
  const auto owner = std::make_shared<const Tensor>(std::move(tensor));
  const ConstTensorView view = owner->view();
  const int64_t bytes = owner->size() * ElementSize(view.type());
  return {tensors_.Intern({owner, view.data()}, view.data(), bytes), view.shape()};
}

ConvNode Constants::Keep(ConvProblem problem) {
  const auto weights = std::make_shared<std::vector<float>>(std::move(problem.filter.weights));
  return {std::make_shared<const ConvProblem>(std::move(problem)),
          weights_.Intern(weights, weights->data(), std::ssize(*weights) * kFloatBytes)};
}

ConvNode WithSpatialRank(ConvNode pointwise, int axes) {
  ConvProblem problem = *pointwise.problem;
  problem.spec.axes.assign(axes, {});
  problem.spec.output_padding.assign(axes, 0);
  problem.filter.kernel = problem.spec.filter.kernel = std::vector<int64_t>(axes, 1);
  problem.size_hint = {};
  pointwise.problem = std::make_shared<const ConvProblem>(std::move(problem));
  return pointwise;
}

}  // namespace padless::internal
