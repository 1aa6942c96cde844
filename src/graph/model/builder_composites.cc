// GraphBuilder's functions that are only reshapes, slices and transpositions.
#include <algorithm>

#include "src/graph/model/builder_impl.h"

namespace padless {
namespace internal {
namespace {

Result<NodeId> MoveChannels(BuilderImpl& b, GraphValue x, bool to_last) {
  PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
  if (b[id].rank < 2) return Invalid("rank is ", b[id].rank, "; it needs a batch and channels");
  const AxisOrder order = ChannelsLastOrder(b[id].rank);
  return b.Transpose(id, to_last ? order : Inverse(order));
}

NodeId WriteDepthToSpace(NodeWriter& w, NodeId x, int64_t block, BlockOrder order) {
  const auto times = [&](SizeOperand a, int64_t b) {
    return w.Combine(BinaryOp::kMultiply, a, {b});
  };
  const bool block_major = order == BlockOrder::kBlockMajor;
  const int axes = w[x].rank - 2;
  const int64_t rows = axes > 1 ? block : 1;
  const int64_t planes = axes > 2 ? block : 1;
  const SizeOperand outputs = GroupWidth(w, x, {planes * rows * block});
  std::vector<SizeOperand> shape = w.ShapeOf(x);
  if (axes == 3) {  // The planes go first, since all at once would exceed the rank limit.
    const SizeOperand before = block_major ? SizeOperand{1} : outputs;
    const SizeOperand after = times(block_major ? outputs : SizeOperand{1}, rows * block);
    x = w.Reshape(x, {w.Product(shape, 0, 2), w.Product(shape, 2, 4), before, {planes}, after});
    x = w.Transpose(x, {0, 3, 1, 2, 4, 5});
  }
  // Either way, this gives [lines, rows, width, columns, outputs].
  const SizeOperand lines = times(w.Product(shape, 0, axes), planes);
  if (block_major) {
    x = w.Transpose(w.Reshape(x, {lines, shape[axes], {rows}, {block}, outputs}),
                    {0, 2, 1, 3, 4, 5});
  } else {
    x = w.Transpose(w.Reshape(x, {lines, shape[axes], outputs, {rows}, {block}}),
                    {0, 3, 1, 4, 2, 5});
  }
  for (int axis = 1; axis <= axes; ++axis) shape[axis] = times(shape[axis], block);
  shape.back() = outputs;
  return w.Reshape(x, shape);
}

}  // namespace
}  // namespace internal

using internal::BuilderImpl;
using internal::Invalid;
using internal::NodeId;
using internal::SizeOperand;

GraphValue GraphBuilder::ToChannelsLast(GraphValue x) {
  return BuilderImpl::Record(*this, "ToChannelsLast", [&](BuilderImpl& b) {
    return internal::MoveChannels(b, x, /*to_last=*/true);
  });
}

GraphValue GraphBuilder::ToChannelsFirst(GraphValue x) {
  return BuilderImpl::Record(*this, "ToChannelsFirst", [&](BuilderImpl& b) {
    return internal::MoveChannels(b, x, /*to_last=*/false);
  });
}

std::vector<GraphValue> GraphBuilder::Split(GraphValue x, int axis,
                                            const std::vector<GraphSize>& lengths) {
  std::vector<GraphValue> parts;
  Status room = internal::CatchOutOfMemory([&] {
    parts.resize(lengths.size());
    return Status();
  });
  if (status_.ok()) status_ = std::move(room);
  BuilderImpl::Record(*this, "Split", [&](BuilderImpl& b) -> Result<NodeId> {
    if (lengths.empty()) return Invalid("lengths is empty; it needs one entry or more");
    std::vector<GraphSize> bounds = {0};
    GraphSize least = 0;
    for (const GraphSize& length : lengths) {
      bounds.push_back(CombineSizes(BinaryOp::kAdd, bounds.back(), length));
      least = CombineSizes(BinaryOp::kMinimum, least, length);
    }
    PADLESS_ASSIGN_OR_RETURN(const auto sizes, b.ReadSizes({least, SizeOf(x, axis)}));
    PADLESS_ASSIGN_OR_RETURN(const auto ends, b.ReadSizes(bounds));
    const SizeOperand total = b.Assert("a negative length", sizes[0], {0}, ends.back());
    for (size_t i = 0; i < parts.size(); ++i) {
      const SizeOperand end = b.Assert("the sum of the lengths", total, sizes[1], ends[i + 1]);
      parts[i] = Slice(x, axis, bounds[i], b.HandleOf(end));
    }
    return b.Read(x);
  });
  if (!status_.ok()) std::fill(parts.begin(), parts.end(), GraphValue());
  return parts;
}

GraphValue GraphBuilder::ShuffleChannels(GraphValue x, int64_t groups) {
  return BuilderImpl::Record(*this, "ShuffleChannels", [&](BuilderImpl& b) -> Result<NodeId> {
    if (groups < 1) return Invalid("groups is ", groups, "; it must be at least 1");
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    PADLESS_RETURN_IF_ERROR(b.ReadAxis(id, -1).status());
    return internal::WriteShuffle(b, id, {groups});
  });
}

GraphValue GraphBuilder::DepthToSpace(GraphValue x, int64_t block, BlockOrder order) {
  return BuilderImpl::Record(*this, "DepthToSpace", [&](BuilderImpl& b) -> Result<NodeId> {
    PADLESS_ASSIGN_OR_RETURN(const NodeId id, b.Read(x));
    if (b[id].rank < 3 || b[id].rank > internal::kMaxSpatialRank + 2) {
      return Invalid("rank is ", b[id].rank,
                     "; it must be [batch, 1 to 3 spatial sizes, channels]");
    }
    constexpr int64_t kMaxBlock = 1 << 15;  // Its cube is within the limit of a tensor.
    if (block < 1) return Invalid("block is ", block, "; it must be at least 1");
    if (block > kMaxBlock)
      return internal::Unsupported("block is ", block, "; the limit is ", kMaxBlock);
    if (!internal::IsKnown(order, BlockOrder::kChannelMajor)) {
      return Invalid("order is ", static_cast<int>(order), "; it must be a BlockOrder");
    }
    return internal::WriteDepthToSpace(b, id, block, order);
  });
}

}  // namespace padless
