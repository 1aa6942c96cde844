#include "src/graph/builder_impl.h"

#include <algorithm>
#include <atomic>

#include "src/exec/driver.h"
#include "src/graph/placement.h"
#include "src/ops/checked_view.h"
#include "src/ops/conv/conv.h"
#include "src/ops/copy.h"
#include "src/ops/element_types.h"
#include "src/ops/elementwise/program.h"

namespace padless::internal {
namespace {

int64_t FirstIdOfNewBuilder() {
  static std::atomic<uint32_t> builders = 0;
  return (int64_t{builders++ % INT32_MAX} + 1) << 32;
}

// A dense copy of `source`, with its axes in `order`.
Result<ConstantNode> CopyConstant(const Machine& machine, DataType type, const CheckedView& source,
                                  const AxisOrder& order) {
  const Shape shape = Permuted(source.shape, order);
  PADLESS_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type, shape));
  if (tensor.size() > 0) {
    const int64_t size = source.element_size;
    const CopyAxes axes(shape, Permuted(source.strides, order), DenseStrides(shape, size), size);
    RunStage(
        CopyStage(machine, size), axes.box,
        {{source.data, 0, axes.input}, {static_cast<char*>(tensor.view().data()), 0, axes.output}},
        {});
  }
  return ConstantNode{std::make_shared<const Tensor>(std::move(tensor)), shape};
}

}  // namespace

BuilderImpl::BuilderImpl(const Machine& machine, Precision precision)
    : graph_{machine}, precision_(precision), first_id_(FirstIdOfNewBuilder()) {}

Result<BuilderImpl*> BuilderImpl::Of(GraphBuilder& builder) {
  if (builder.impl_ == nullptr) {
    PADLESS_ASSIGN_OR_RETURN(const Machine machine, SelectMachine(builder.options_.max_isa));
    PADLESS_RETURN_IF_ERROR(CheckPrecision(builder.options_.precision));
    builder.impl_ = std::make_unique<BuilderImpl>(machine, builder.options_.precision);
  }
  return builder.impl_.get();
}

const Alias* BuilderImpl::Find(GraphValue x) const {
  const bool known = Contains({first_id_, first_id_ + std::ssize(values_)}, x.id);
  return known ? &values_[x.id - first_id_] : nullptr;
}

Result<Alias> BuilderImpl::Read(GraphValue x) const {
  if (const Alias* const alias = Find(x)) return *alias;
  return Invalid("a value is ", x.id == 0 ? "absent" : "not this builder's",
                 "; it must be one that this builder returned");
}

Result<Alias> BuilderImpl::ReadWidened(GraphValue x) {
  PADLESS_ASSIGN_OR_RETURN(const Alias alias, Read(x));
  if (!IsHalfType(NodeOf(alias).type)) return alias;
  if (!widened_.contains(alias.node)) {
    PADLESS_ASSIGN_OR_RETURN(widened_[alias.node], AddCast(alias.node, DataType::kFloat32));
  }
  return Alias{widened_[alias.node], alias.order};
}

Result<Alias> BuilderImpl::ReadFloats(GraphValue x) {
  PADLESS_ASSIGN_OR_RETURN(const Alias alias, ReadWidened(x));
  if (NodeOf(alias).type == DataType::kFloat32) return alias;
  return Unsupported("a value's type is ", NodeOf(alias).type,
                     "; arithmetic and casts take float32, float16 or bfloat16");
}

Result<std::vector<SizeOperand>> BuilderImpl::Read(const std::vector<GraphSize>& sizes) const {
  std::vector<SizeOperand> operands;
  for (const GraphSize& size : sizes) {
    if (size.id == 0) {
      operands.push_back({size.constant});
    } else if (Contains({first_id_, first_id_ + std::ssize(sizes_)}, size.id)) {
      operands.push_back({0, sizes_[size.id - first_id_]});
    } else {
      return Invalid(
          "a size is not this builder's; it must be a constant, or one that it returned");
    }
  }
  return operands;
}

GraphValue BuilderImpl::ValueOf(const Alias& x) {
  values_.push_back(x);
  return {first_id_ + std::ssize(values_) - 1};
}

GraphSize BuilderImpl::SizeOf(NodeId node) {
  GraphSize size;
  size.id = first_id_ + std::ssize(sizes_);
  sizes_.push_back(node);
  return size;
}

Result<int> BuilderImpl::NodeAxis(const Alias& x, int axis) const {
  const int rank = NodeOf(x).rank;
  if (axis >= -rank && axis < rank) return x.order[axis < 0 ? axis + rank : axis];
  return Invalid("axis is ", axis, "; for rank ", rank, " it must lie in ", Interval{-rank, rank});
}

Result<std::array<bool, kMaxRank>> BuilderImpl::NodeAxes(const Alias& x,
                                                         const std::vector<int>& axes) const {
  if (axes.empty()) return Invalid("axes is empty; it must name one axis or more");
  std::array<bool, kMaxRank> named = {};
  for (const int axis : axes) {
    PADLESS_ASSIGN_OR_RETURN(const int node_axis, NodeAxis(x, axis));
    if (std::exchange(named[node_axis], true)) {
      return Invalid("axis ", axis, " is named twice; each axis may be named once");
    }
  }
  return named;
}

NodeId BuilderImpl::Add(Node node) {
  node.origin = origin_;
  node.call = calls_;
  graph_.nodes.push_back(std::move(node));
  return static_cast<NodeId>(graph_.nodes.size() - 1);
}

Result<NodeId> BuilderImpl::AddConstant(const ConstTensorView& tensor) {
  const DataType type = tensor.type();
  if (ElementSize(type) == 0) return Invalid("type is ", type, "; it must be a DataType");
  CheckedView source;
  PADLESS_RETURN_IF_ERROR(CheckView("constant", tensor, type, Access::kGather, source));
  PADLESS_ASSIGN_OR_RETURN(ConstantNode constant,
                           CopyConstant(graph_.machine, type, source, kSameOrder));
  return Add({std::move(constant), {}, {}, type, source.shape.size()});
}

Result<NodeId> BuilderImpl::AddCast(NodeId x, DataType type) {
  const Node& node = graph_.nodes[x];
  const kernels::Function function = CastFunction(node.type, type);
  const auto* const constant = node.As<ConstantNode>();
  if (constant == nullptr) return Add({ElementwiseNode{function}, {x}, {}, type, node.rank});
  PADLESS_ASSIGN_OR_RETURN(Tensor cast, Tensor::Allocate(type, constant->shape));
  if (cast.size() > 0) {
    const auto* const elements = static_cast<const char*>(constant->elements->view().data());
    FindFunction(*graph_.machine.kernels, function)
        .run({{{elements, 0, false}},
              static_cast<char*>(cast.view().data()),
              0,
              1,
              cast.size(),
              {}});
  }
  return Add({ConstantNode{std::make_shared<const Tensor>(std::move(cast)), constant->shape},
              {},
              {},
              type,
              node.rank});
}

Result<NodeId> BuilderImpl::NodeInOrder(const Alias& x, const AxisOrder& order) {
  AxisOrder needed = kSameOrder;
  for (int axis = 0; axis < kMaxRank; ++axis) needed[order[axis]] = x.order[axis];
  if (needed == kSameOrder) return x.node;
  if (const auto found = transposed_.find({x.node, needed}); found != transposed_.end()) {
    return found->second;
  }
  NodeId node = kNoNode;
  if (const auto* const constant = NodeOf(x).As<ConstantNode>()) {
    const DataType type = NodeOf(x).type;
    CheckedView source;
    PADLESS_RETURN_IF_ERROR(CheckView("constant",
                                      {constant->elements->view().data(), type, constant->shape},
                                      type, Access::kGather, source));
    PADLESS_ASSIGN_OR_RETURN(ConstantNode copy, CopyConstant(graph_.machine, type, source, needed));
    node = AddLike(x.node, std::move(copy), {});
  } else {
    node = AddLike(x.node, TransposeNode{needed}, {x.node});
  }
  return transposed_[{x.node, needed}] = node;
}

Result<Alias> BuilderImpl::WithRank(const Alias& x, int rank) {
  const int added = rank - NodeOf(x).rank;
  if (added == 0) return x;
  Node node = {ReshapeNode{}, {}, {}, NodeOf(x).type, rank};
  if (const auto* const constant = NodeOf(x).As<ConstantNode>()) {
    Shape shape;
    for (int axis = -added; axis < constant->shape.size(); ++axis) {
      shape.push_back(axis < 0 ? 1 : constant->shape[axis]);
    }
    node.what = ConstantNode{constant->elements, shape};
  } else {
    node.inputs = {x.node};
    for (int axis = -added; axis < rank - added; ++axis) {
      node.sizes.push_back({1, axis < 0 ? kNoNode : Add({SizeOfNode{axis}, {x.node}})});
    }
  }
  Alias wider = {Add(std::move(node))};
  for (int axis = added; axis < rank; ++axis) wider.order[axis] = added + x.order[axis - added];
  return wider;
}

AxisOrder BuilderImpl::CommonOrder(const std::vector<Alias>& values) const {
  const auto merit = [&](const Alias& x) {
    return std::tuple(NodeOf(x).As<ConstantNode>() == nullptr, x.order != kSameOrder, x.node);
  };
  return std::ranges::max(values, {}, merit).order;
}

Result<GraphSize> BuilderImpl::CheckedSize(const char* subject, GraphSize actual, GraphSize wanted,
                                           GraphSize then) {
  PADLESS_ASSIGN_OR_RETURN(std::vector<SizeOperand> sizes, Read({actual, wanted, then}));
  return SizeOf(Add({CheckedSizeNode{subject}, {}, std::move(sizes)}));
}

}  // namespace padless::internal
