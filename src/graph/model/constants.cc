#include "src/graph/model/constants.h"

#include <algorithm>

#include "src/exec/driver.h"
#include "src/graph/plan/placement.h"
#include "src/ops/copy.h"

namespace padless::internal {
namespace {

std::string_view BytesOf(const Tensor& tensor) {
  const ConstTensorView view = tensor.view();
  return {static_cast<const char*>(view.data()),
          static_cast<size_t>(tensor.size() * ElementSize(view.type()))};
}

std::string_view BytesOf(const std::vector<float>& weights) {
  return {reinterpret_cast<const char*>(weights.data()), weights.size() * sizeof(float)};
}

// Real weights differ within their first few, so the rest need not be hashed.
size_t KeyOf(std::string_view bytes) {
  constexpr size_t kHashedBytes = 256;
  return Digest(bytes.data(), std::min(bytes.size(), kHashedBytes)) + bytes.size();
}

}  // namespace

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
  const Shape shape = tensor.view().shape();
  const size_t key = KeyOf(BytesOf(tensor));
  for (auto [entry, end] = tensors_.equal_range(key); entry != end; ++entry) {
    const auto earlier = entry->second.lock();
    if (earlier != nullptr && BytesOf(*earlier) == BytesOf(tensor))
      return {{earlier, earlier->view().data()}, shape};
  }
  const auto owner = std::make_shared<const Tensor>(std::move(tensor));
  tensors_.emplace(key, owner);
  return {{owner, owner->view().data()}, shape};
}

ConvNode Constants::Keep(ConvProblem problem) {
  const size_t key = KeyOf(BytesOf(problem.filter.weights));
  auto weights = std::make_shared<PlainWeights>(std::move(problem.filter.weights));
  return Share(std::move(problem), key, std::move(weights));
}

ConvNode Constants::Keep(ConvProblem problem, const StoredTensor& stored,
                         std::function<std::vector<float>()> read) {
  problem.filter.weights = std::vector<float>();
  const auto count = static_cast<size_t>(stored.size());
  const size_t key = KeyOf(
      {static_cast<const char*>(stored.view.data()), count * ElementSize(stored.view.type())});
  return Share(std::move(problem), key, std::make_shared<PlainWeights>(count, std::move(read)));
}

ConvNode Constants::Share(ConvProblem problem, size_t key, std::shared_ptr<PlainWeights> weights) {
  const auto shared = std::make_shared<const ConvProblem>(std::move(problem));
  for (auto [entry, end] = weights_.equal_range(key); entry != end; ++entry) {
    const std::shared_ptr<PlainWeights> earlier = entry->second.lock();
    if (earlier != nullptr && BytesOf(earlier->Copy()) == BytesOf(weights->Copy()))
      return {shared, earlier};
  }
  weights_.emplace(key, weights);
  return {shared, std::move(weights)};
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
