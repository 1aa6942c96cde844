// GraphBuilder's edges, sizes, and the nodes that move elements.
#include <algorithm>
#include <numeric>

#include "src/graph/builder_impl.h"
#include "src/graph/rewrite.h"

namespace padless {

using internal::Alias;
using internal::BuilderImpl;
using internal::Invalid;
using internal::NodeId;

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
  return BuilderImpl::Call<GraphValue>(*this, "Input", [&](BuilderImpl& b) -> Result<GraphValue> {
    if (ElementSize(type) == 0) return Invalid("type is ", type, "; it must be a DataType");
    if (rank < 0) return Invalid("rank is ", rank, "; it must not be negative");
    if (rank > kMaxRank)
      return internal::Unsupported("rank is ", rank, "; the limit is ", kMaxRank);
    std::vector<NodeId>& inputs = b.graph().inputs;
    inputs.push_back(
        b.Add({internal::InputNode{static_cast<int>(inputs.size())}, {}, {}, type, rank}));
    return b.ValueOf({inputs.back()});
  });
}

GraphValue GraphBuilder::Constant(const ConstTensorView& tensor) {
  return BuilderImpl::Call<GraphValue>(
      *this, "Constant", [&](BuilderImpl& b) -> Result<GraphValue> {
        PADLESS_ASSIGN_OR_RETURN(const NodeId node, b.AddConstant(tensor));
        return b.ValueOf({node});
      });
}

GraphValue GraphBuilder::Scalar(float value) { return Constant({&value, Shape()}); }

void GraphBuilder::Output(GraphValue x) {
  BuilderImpl::Call<GraphValue>(*this, "Output", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(x));
    PADLESS_ASSIGN_OR_RETURN(const NodeId node, b.NodeInOrder(alias));
    b.graph().outputs.push_back(node);
    return x;
  });
}

Result<Graph> GraphBuilder::Build() {
  const internal::ScopedFloatMode mode(internal::FloatMode::Default());
  const std::unique_ptr<BuilderImpl> impl = std::move(impl_);
  if (!status_.ok()) return std::exchange(status_, {});
  return internal::CatchOutOfMemory([&]() -> Result<Graph> {
    if (impl == nullptr || impl->graph().outputs.empty()) {
      return Invalid("the graph has no output; call Output before Build");
    }
    PADLESS_RETURN_IF_ERROR(internal::FoldAndPack(impl->graph()));
    return Graph(std::make_shared<const internal::GraphImpl>(std::move(impl->graph())));
  });
}

GraphValue GraphBuilder::Transpose(GraphValue x, const std::vector<int>& order) {
  return BuilderImpl::Call<GraphValue>(
      *this, "Transpose", [&](BuilderImpl& b) -> Result<GraphValue> {
        PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(x));
        const int rank = b.NodeOf(alias).rank;
        if (std::ssize(order) != rank) {
          return Invalid("order has ", order.size(), " entries; it must name each of ", rank,
                         " axes");
        }
        if (rank > 0) PADLESS_RETURN_IF_ERROR(b.NodeAxes(alias, order).status());
        Alias result = {alias.node};
        for (int axis = 0; axis < rank; ++axis)
          result.order[axis] = *b.NodeAxis(alias, order[axis]);
        return b.ValueOf(result);
      });
}

GraphValue GraphBuilder::Reshape(GraphValue x, const std::vector<GraphSize>& shape) {
  return BuilderImpl::Call<GraphValue>(*this, "Reshape", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(x));
    if (shape.size() > kMaxRank) {
      return internal::Unsupported("shape has ", shape.size(), " sizes; the rank must be at most ",
                                   kMaxRank);
    }
    PADLESS_ASSIGN_OR_RETURN(auto sizes, b.Read(shape));
    PADLESS_ASSIGN_OR_RETURN(const NodeId input, b.NodeInOrder(alias));
    return b.ValueOf({b.Add({internal::ReshapeNode{},
                             {input},
                             std::move(sizes),
                             b.NodeOf(alias).type,
                             static_cast<int>(shape.size())})});
  });
}

GraphValue GraphBuilder::Concat(const std::vector<GraphValue>& parts, int axis) {
  return BuilderImpl::Call<GraphValue>(*this, "Concat", [&](BuilderImpl& b) -> Result<GraphValue> {
    if (parts.empty()) return Invalid("parts is empty; it needs one value or more");
    bool are_alike = true;
    for (const GraphValue part : parts) {
      PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(part));
      are_alike &= b.NodeOf(alias).type == b.NodeOf(*b.Find(parts.front())).type;
    }
    std::vector<Alias> aliases;
    for (const GraphValue part : parts) {
      PADLESS_ASSIGN_OR_RETURN(const Alias alias, are_alike ? b.Read(part) : b.ReadWidened(part));
      aliases.push_back(alias);
      const internal::Node& first = b.NodeOf(aliases.front());
      if (b.NodeOf(alias).type != first.type || b.NodeOf(alias).rank != first.rank) {
        return Invalid("a part has type ", b.NodeOf(alias).type, " and rank ", b.NodeOf(alias).rank,
                       "; the first has ", first.type, " and ", first.rank);
      }
    }
    const internal::AxisOrder order = b.CommonOrder(aliases);
    PADLESS_ASSIGN_OR_RETURN(const int node_axis, b.NodeAxis({aliases.front().node, order}, axis));
    if (parts.size() == 1) return parts.front();
    std::vector<NodeId> inputs;
    for (const Alias& alias : aliases) {
      PADLESS_ASSIGN_OR_RETURN(const NodeId input, b.NodeInOrder(alias, order));
      inputs.push_back(input);
    }
    return b.ValueOf({b.AddLike(inputs.front(), internal::ConcatNode{node_axis}, inputs), order});
  });
}

GraphValue GraphBuilder::Slice(GraphValue x, int axis, GraphSize begin, GraphSize end,
                               int64_t step) {
  return BuilderImpl::Call<GraphValue>(*this, "Slice", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(x));
    PADLESS_ASSIGN_OR_RETURN(const int node_axis, b.NodeAxis(alias, axis));
    if (step < 1) return Invalid("step is ", step, "; it must be at least 1");
    PADLESS_ASSIGN_OR_RETURN(auto bounds, b.Read({begin, end}));
    return b.ValueOf({b.AddLike(alias.node, internal::SliceNode{node_axis, step}, {alias.node},
                                std::move(bounds)),
                      alias.order});
  });
}

int GraphBuilder::RankOf(GraphValue x) const {
  const Alias* const alias = impl_ != nullptr ? impl_->Find(x) : nullptr;
  return alias != nullptr ? impl_->NodeOf(*alias).rank : -1;
}

GraphSize GraphBuilder::SizeOf(GraphValue x, int axis) {
  return BuilderImpl::Call<GraphSize>(*this, "SizeOf", [&](BuilderImpl& b) -> Result<GraphSize> {
    PADLESS_ASSIGN_OR_RETURN(const Alias alias, b.Read(x));
    PADLESS_ASSIGN_OR_RETURN(const int node_axis, b.NodeAxis(alias, axis));
    return b.SizeOf(b.Add({internal::SizeOfNode{node_axis}, {alias.node}}));
  });
}

GraphSize GraphBuilder::CombineSizes(BinaryOp op, GraphSize a, GraphSize b) {
  return BuilderImpl::Call<GraphSize>(
      *this, "CombineSizes", [&](BuilderImpl& impl) -> Result<GraphSize> {
        if (!internal::IsKnown(op, BinaryOp::kMaximum)) {
          return Invalid("op is ", static_cast<int>(op),
                         "; it must be a BinaryOp other than kPRelu");
        }
        if (a.id == 0 && b.id == 0) {
          PADLESS_ASSIGN_OR_RETURN(const int64_t value,
                                   internal::CombinedSize(op, a.constant, b.constant));
          return GraphSize(value);
        }
        PADLESS_ASSIGN_OR_RETURN(auto sizes, impl.Read({a, b}));
        return impl.SizeOf(impl.Add({internal::CombinedSizeNode{op}, {}, std::move(sizes)}));
      });
}

}  // namespace padless
