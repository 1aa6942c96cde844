#include "src/graph/model/builder_impl.h"

#include <atomic>

#include "src/ops/conv/conv.h"
#include "src/ops/element_types.h"
#include "src/runtime/float_mode.h"

namespace padless::internal {
namespace {

int64_t FirstIdOfNewBuilder() {
  static std::atomic<uint32_t> builders = 0;
  return (int64_t{builders++ % INT32_MAX} + 1) << 32;
}

}  // namespace

BuilderImpl::BuilderImpl(const Machine& machine, Precision precision)
    : NodeWriter(&recorded_), recorded_{machine, precision}, first_id_(FirstIdOfNewBuilder()) {}

bool BuilderImpl::Call(GraphBuilder& builder, const char* name,
                       FunctionRef<BuilderImpl&, Status&> body) {
  if (!builder.status_.ok()) return false;
  const ScopedFloatMode mode(FloatMode::Default());
  Status status = CatchOutOfMemory([&]() -> Status {
    if (builder.impl_ == nullptr) {
      PADLESS_ASSIGN_OR_RETURN(const Machine machine, SelectMachine(builder.options_.max_isa));
      PADLESS_RETURN_IF_ERROR(CheckPrecision(builder.options_.precision));
      builder.impl_ = std::make_unique<BuilderImpl>(machine, builder.options_.precision);
    }
    BuilderImpl& impl = *builder.impl_;
    if (impl.depth_++ == 0) {
      impl.outermost_ = name;
      impl.SetOrigin(name, ++impl.calls_);
    }
    Status error;
    body(impl,
         error);  // If it throws, the builder takes no more calls, so the depth does not matter.
    --impl.depth_;
    return error.ok() ? error : AtNode(impl.outermost_, impl.calls_, error);
  });
  if (builder.status_.ok()) builder.status_ = std::move(status);
  return builder.status_.ok();
}

Result<GraphImpl> BuilderImpl::TakeGraph(GraphBuilder& builder) {
  const std::unique_ptr<BuilderImpl> impl = std::move(builder.impl_);
  if (!builder.status_.ok()) return std::exchange(builder.status_, {});
  return impl != nullptr ? std::move(impl->recorded_) : GraphImpl();
}

GraphSize BuilderImpl::HandleOf(SizeOperand size) const {
  GraphSize handle = size.constant;
  if (size.node != kNoNode) handle.id = first_id_ + size.node;
  return handle;
}

NodeId BuilderImpl::Find(GraphValue x) const {
  if (!IsOurs(x.id)) return kNoNode;
  const auto id = static_cast<NodeId>(x.id - first_id_);
  return recorded_.nodes[id].IsSize() ? kNoNode : id;
}

Result<NodeId> BuilderImpl::Read(GraphValue x) const {
  if (const NodeId id = Find(x); id != kNoNode) return id;
  return Invalid("a value is ", x.id == 0 ? "absent" : "not this builder's",
                 "; it must be one that this builder returned");
}

Result<NodeId> BuilderImpl::ReadWidened(GraphValue x) {
  PADLESS_ASSIGN_OR_RETURN(const NodeId id, Read(x));
  if (!IsHalfType(recorded_.nodes[id].type)) return id;
  if (!widened_.contains(id)) widened_.emplace(id, Cast(id, DataType::kFloat32));
  return widened_[id];
}

Result<NodeId> BuilderImpl::ReadFloats(GraphValue x) {
  PADLESS_ASSIGN_OR_RETURN(const NodeId id, ReadWidened(x));
  if (recorded_.nodes[id].type == DataType::kFloat32) return id;
  return Unsupported("a value's type is ", recorded_.nodes[id].type,
                     "; arithmetic and casts take float32, float16 or bfloat16");
}

Result<std::vector<SizeOperand>> BuilderImpl::ReadSizes(const std::vector<GraphSize>& sizes) const {
  std::vector<SizeOperand> operands;
  for (const GraphSize& size : sizes) {
    if (size.id == 0) {
      operands.push_back({size.constant});
    } else if (IsOurs(size.id) && recorded_.nodes[size.id - first_id_].IsSize()) {
      operands.push_back({0, static_cast<NodeId>(size.id - first_id_)});
    } else {
      return Invalid(
          "a size is not this builder's; it must be a constant, or one that it returned");
    }
  }
  return operands;
}

Result<int> BuilderImpl::ReadAxis(NodeId x, int axis) const {
  const int rank = recorded_.nodes[x].rank;
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  return Invalid("axis is ", axis, "; for rank ", rank, " it must lie in ", Interval{-rank, rank});
}

Result<AxisSet> BuilderImpl::ReadAxes(NodeId x, const std::vector<int>& axes) const {
  if (axes.empty()) return Invalid("axes is empty; it must name one axis or more");
  AxisSet named = {};
  for (const int axis : axes) {
    PADLESS_ASSIGN_OR_RETURN(const int index, ReadAxis(x, axis));
    if (std::exchange(named[index], true)) {
      return Invalid("axis ", axis, " is named twice; each axis may be named once");
    }
  }
  return named;
}

NodeId BuilderImpl::Cast(NodeId x, DataType type) {
  const Node& from = recorded_.nodes[x];
  return Add({ElementwiseNode{CastFunction(from.type, type)}, {x}, {}, type, from.rank});
}

}  // namespace padless::internal
