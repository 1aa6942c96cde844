// GraphBuilder's edges, sizes, and the nodes that move elements.
#include <algorithm>

#include "src/graph/model/builder_impl.h"
#include "src/graph/passes/passes.h"

namespace padless {

using internal::BuilderImpl;
using internal::Invalid;
using internal::NodeId;
using internal::SizeOperand;

GraphBuilder::GraphBuilder(const GraphOptions& options) : options_(options) {}

GraphBuilder::GraphBuilder(GraphBuilder&& other) noexcept { *this = std::move(other); }

GraphBuilder& GraphBuilder::operator=(GraphBuilder&& other) noexcept {
  options_ = other.options_;
  status_ = std::exchange(other.status_, {});
  impl_ = std::move(other.impl_);
  return *this;
}

GraphBuilder::~GraphBuilder() = default;

GraphValue GraphBuilder::Input(DataType type, int rank) {
  return BuilderImpl::Record(*this, "Input", [&](BuilderImpl& b) -> Result<NodeId> {
    if (ElementSize(type) == 0) return Invalid("type is ", type, "; it must be a DataType");
    if (rank < 0) return Invalid("rank is ", rank, "; it must not be negative");
    if (rank > kMaxRank)
      return internal::Unsupported("rank is ", rank, "; the limit is ", kMaxRank);
    std::vector<NodeId>& inputs = b.graph().inputs;
    return inputs.emplace_back(
        b.Add({internal::InputNode{static_cast<int>(inputs.size())}, {}, {}, type, rank}));
  });
}

GraphValue GraphBuilder::Constant(const ConstTensorView& tensor) {
  return BuilderImpl::Record(*this, "Constant", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(auto constant, b.constants().Copy(b.machine(), tensor));
    return b.Add({std::move(constant), {}, {}, tensor.type(), tensor.shape().size()});
  });
}

GraphValue GraphBuilder::Scalar(float value) {
  return BuilderImpl::Record(*this, "Constant",
                             [&](BuilderImpl& b) -> Result<NodeId> { return b.Scalar(value); });
}

void GraphBuilder::Output(GraphValue x) {
  BuilderImpl::Record(*this, "Output", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    return b.graph().outputs.emplace_back(id);
  });
}

Result<Graph> GraphBuilder::Build() {
  return internal::CatchOutOfMemory([&]() -> Result<Graph> {
    PADLESS_ASSIGN_OR_RETURN(internal::GraphImpl graph, BuilderImpl::TakeGraph(*this));
    if (graph.outputs.empty()) return Invalid("the graph has no output; call Output before Build");
    PADLESS_RETURN_IF_ERROR(internal::RunPasses({&graph, 1}));
    return Graph(std::make_shared<const internal::GraphImpl>(std::move(graph)));
  });
}

GraphValue GraphBuilder::Transpose(GraphValue x, const std::vector<int>& order) {
  return BuilderImpl::Record(*this, "Transpose", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    const int rank = b[id].rank;
    if (std::ssize(order) != rank) {
      return Invalid("order has ", order.size(), " entries; it must name each of ", rank, " axes");
    }
    if (rank > 0) PADLESS_RETURN_IF_ERROR(b.ReadAxes(id, order).status());
    internal::AxisOrder axes = internal::kSameOrder;
    for (int axis = 0; axis < rank; ++axis) axes[axis] = *b.ReadAxis(id, order[axis]);
    return b.Transpose(id, axes);
  });
}

GraphValue GraphBuilder::Reshape(GraphValue x, const std::vector<GraphSize>& shape) {
  return BuilderImpl::Record(*this, "Reshape", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    if (shape.size() > kMaxRank) {
      return internal::Unsupported("shape has ", shape.size(), " sizes; the rank must be at most ",
                                   kMaxRank);
    }
    PADLESS_ASSIGN_OR_RETURN(auto sizes, b.ReadSizes(shape));
    return b.Reshape(id, std::move(sizes));
  });
}

GraphValue GraphBuilder::Concat(const std::vector<GraphValue>& parts, int axis) {
  return BuilderImpl::Record(*this, "Concat", [&](BuilderImpl& b) -> Result<NodeId> {
    if (parts.empty()) return Invalid("parts is empty; it needs one value or more");
    bool are_alike = true;
    for (const GraphValue part : parts) {
      PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(part));
      are_alike &= b[id].type == b[b.Find(parts.front())].type;
    }
    std::vector<NodeId> inputs;
    for (const GraphValue part : parts) {
      PADLESS_ASSIGN_OR_RETURN(const NodeId id, are_alike ? b.Read(part) : b.ReadWidened(part));
      inputs.push_back(id);
      const internal::Node& first = b[inputs.front()];
      if (b[id].type != first.type || b[id].rank != first.rank) {
        return Invalid("a part has type ", b[id].type, " and rank ", b[id].rank, "; the first has ",
                       first.type, " and ", first.rank);
      }
    }
    PADLESS_ASSIGN_OR_RETURN(const int index, b.ReadAxis(inputs.front(), axis));
    return parts.size() == 1 ? inputs.front() : b.AddLikeInput(internal::ConcatNode{index}, inputs);
  });
}

GraphValue GraphBuilder::Slice(GraphValue x, int axis, GraphSize begin, GraphSize end,
                               int64_t step) {
  return BuilderImpl::Record(*this, "Slice", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    PADLESS_ASSIGN_OR_RETURN(const int index, b.ReadAxis(id, axis));
    if (step < 1) return Invalid("step is ", step, "; it must be at least 1");
    PADLESS_ASSIGN_OR_RETURN(auto bounds, b.ReadSizes({begin, end}));
    return b.AddLikeInput(internal::SliceNode{index, step}, {id}, std::move(bounds));
  });
}

int GraphBuilder::RankOf(GraphValue x) const {
  const NodeId id = impl_ != nullptr ? impl_->Find(x) : internal::kNoNode;
  return id != internal::kNoNode ? (*impl_)[id].rank : -1;
}

GraphSize GraphBuilder::SizeOf(GraphValue x, int axis) {
  return BuilderImpl::Record(*this, "SizeOf", [&](BuilderImpl& b) -> Result<SizeOperand> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    PADLESS_ASSIGN_OR_RETURN(const int index, b.ReadAxis(id, axis));
    return b.SizeOf(id, index);
  });
}

GraphSize GraphBuilder::CombineSizes(BinaryOp op, GraphSize a, GraphSize b) {
  return BuilderImpl::Record(*this, "CombineSizes", [&](BuilderImpl& impl) -> Result<SizeOperand> {
    if (!internal::IsKnown(op, BinaryOp::kMaximum)) {
      return Invalid("op is ", static_cast<int>(op), "; it must be a BinaryOp other than kPRelu");
    }
    PADLESS_ASSIGN_OR_RETURN(const auto sizes, impl.ReadSizes({a, b}));
    if (a.id != 0 || b.id != 0) return impl.Combine(op, sizes[0], sizes[1]);
    PADLESS_ASSIGN_OR_RETURN(const int64_t value,
                             internal::CombinedSize(op, a.constant, b.constant));
    return SizeOperand{value};
  });
}

}  // namespace padless
