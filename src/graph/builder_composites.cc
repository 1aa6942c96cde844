// GraphBuilder's functions that are only reshapes, slices and transpositions around others.
#include <algorithm>
#include <numeric>

#include "src/base/limits.h"
#include "src/graph/builder_impl.h"
#include "src/ops/checked_view.h"
#include "src/ops/element_types.h"

namespace padless {
namespace internal {

Result<GraphSize> GroupWidth(GraphBuilder& builder, BuilderImpl& impl, GraphValue x,
                             int64_t groups) {
  const GraphSize channels = builder.SizeOf(x, -1);
  const GraphSize width = builder.CombineSizes(BinaryOp::kDivide, channels, groups);
  const GraphSize whole = builder.CombineSizes(BinaryOp::kMultiply, width, groups);
  return impl.CheckedSize("the number of channels left over by the groups",
                          builder.CombineSizes(BinaryOp::kSubtract, channels, whole), 0, width);
}

namespace {

std::vector<GraphSize> SizesOf(GraphBuilder& g, GraphValue x) {
  std::vector<GraphSize> sizes;
  sizes.reserve(std::max(g.RankOf(x), 0));
  for (int axis = 0; axis < g.RankOf(x); ++axis) sizes.push_back(g.SizeOf(x, axis));
  return sizes;
}

// Of sizes `first` to `end`.
GraphSize Product(GraphBuilder& g, const std::vector<GraphSize>& sizes, int first, int end) {
  GraphSize product = 1;
  for (int i = first; i < end; ++i)
    product = g.CombineSizes(BinaryOp::kMultiply, product, sizes[i]);
  return product;
}

Result<GraphValue> MoveChannels(GraphBuilder& g, BuilderImpl& b, GraphValue x, bool to_last) {
  PADLESS_RETURN_IF_ERROR(b.Read(x).status());
  if (g.RankOf(x) < 2) return Invalid("rank is ", g.RankOf(x), "; it needs a batch and channels");
  std::vector<int> order(g.RankOf(x));
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, to_last ? order.begin() + 2 : order.end() - 1, order.end());
  return g.Transpose(x, order);
}

// x holds [lines, width, channels], whose channels are a block of `rows` by `columns` places of
// `outputs` each. The result holds [lines, rows, width, columns, outputs].
GraphValue SpreadBlocks(GraphBuilder& g, GraphValue x, GraphSize lines, GraphSize width,
                        int64_t rows, int64_t columns, GraphSize outputs, BlockOrder order) {
  if (order == BlockOrder::kBlockMajor) {
    return g.Transpose(g.Reshape(x, {lines, width, rows, columns, outputs}), {0, 2, 1, 3, 4});
  }
  return g.Transpose(g.Reshape(x, {lines, width, outputs, rows, columns}), {0, 3, 1, 4, 2});
}

}  // namespace
}  // namespace internal

using internal::BuilderImpl;
using internal::Invalid;

GraphValue GraphBuilder::ToChannelsLast(GraphValue x) {
  return BuilderImpl::Call<GraphValue>(*this, "ToChannelsLast", [&](BuilderImpl& b) {
    return internal::MoveChannels(*this, b, x, /*to_last=*/true);
  });
}

GraphValue GraphBuilder::ToChannelsFirst(GraphValue x) {
  return BuilderImpl::Call<GraphValue>(*this, "ToChannelsFirst", [&](BuilderImpl& b) {
    return internal::MoveChannels(*this, b, x, /*to_last=*/false);
  });
}

// A pointwise convolution, whose pixels are all the other axes.
GraphValue GraphBuilder::MatMul(GraphValue x, const ConstTensorView& weights,
                                const ConstTensorView& bias,
                                const std::optional<ConvQuantization>& quantization) {
  return BuilderImpl::Call<GraphValue>(*this, "MatMul", [&](BuilderImpl& b) -> Result<GraphValue> {
    PADLESS_RETURN_IF_ERROR((quantization ? b.Read(x) : b.ReadFloats(x)).status());
    const int rank = RankOf(x);
    if (rank < 1) return Invalid("rank is 0; it must be at least 1");
    internal::CheckedView matrix;
    const DataType type =
        internal::StoredType(weights.type(), quantization ? DataType::kInt8 : DataType::kFloat32);
    PADLESS_RETURN_IF_ERROR(CheckView("weights", weights, type, internal::Access::kGather, matrix));
    if (matrix.shape.size() != 2)
      return Invalid("weights shape is ", matrix.shape, "; it must be [in, out]");

    const bool has_conv = rank >= 3 && rank <= internal::kMaxSpatialRank + 2;
    std::vector<int64_t> shape(has_conv ? rank - 2 : 1, 1);
    std::vector<int64_t> strides(shape.size(), 0);
    for (const int axis : {0, 1}) {
      shape.push_back(matrix.shape[axis]);
      strides.push_back(matrix.strides[axis] / matrix.element_size);
    }
    const Weights filter({weights.data(), weights.type(), shape, strides}, WeightLayout::kHWIO);
    const ConvOptions options = {.quantization = quantization};
    if (has_conv) return Conv(x, filter, bias, options);
    std::vector<GraphSize> sizes = internal::SizesOf(*this, x);
    const GraphValue line =
        Reshape(x, {1, internal::Product(*this, sizes, 0, rank - 1), sizes.back()});
    sizes.back() = matrix.shape[1];
    return Reshape(Conv(line, filter, bias, options), sizes);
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
  BuilderImpl::Call<GraphValue>(*this, "Split", [&](BuilderImpl& b) -> Result<GraphValue> {
    if (lengths.empty()) return Invalid("lengths is empty; it needs one entry or more");
    std::vector<GraphSize> bounds = {0};
    GraphSize least = 0;
    for (const GraphSize& length : lengths) {
      bounds.push_back(CombineSizes(BinaryOp::kAdd, bounds.back(), length));
      least = CombineSizes(BinaryOp::kMinimum, least, length);
    }
    PADLESS_ASSIGN_OR_RETURN(const GraphSize total,
                             b.CheckedSize("a negative length", least, 0, bounds.back()));
    const GraphSize size = SizeOf(x, axis);
    for (size_t i = 0; i < parts.size(); ++i) {
      PADLESS_ASSIGN_OR_RETURN(const GraphSize end,
                               b.CheckedSize("the sum of the lengths", total, size, bounds[i + 1]));
      parts[i] = Slice(x, axis, bounds[i], end);
    }
    return x;
  });
  if (!status_.ok()) std::fill(parts.begin(), parts.end(), GraphValue());
  return parts;
}

GraphValue GraphBuilder::ShuffleChannels(GraphValue x, int64_t groups) {
  return BuilderImpl::Call<GraphValue>(
      *this, "ShuffleChannels", [&](BuilderImpl& b) -> Result<GraphValue> {
        if (groups < 1) return Invalid("groups is ", groups, "; it must be at least 1");
        PADLESS_ASSIGN_OR_RETURN(const GraphSize width, internal::GroupWidth(*this, b, x, groups));
        const std::vector<GraphSize> sizes = internal::SizesOf(*this, x);
        const GraphSize pixels = internal::Product(*this, sizes, 0, RankOf(x) - 1);
        return Reshape(Transpose(Reshape(x, {pixels, groups, width}), {0, 2, 1}), sizes);
      });
}

GraphValue GraphBuilder::DepthToSpace(GraphValue x, int64_t block, BlockOrder order) {
  return BuilderImpl::Call<GraphValue>(
      *this, "DepthToSpace", [&](BuilderImpl& b) -> Result<GraphValue> {
        PADLESS_RETURN_IF_ERROR(b.Read(x).status());
        const int axes = RankOf(x) - 2;
        if (axes < 1 || axes > internal::kMaxSpatialRank) {
          return Invalid("rank is ", RankOf(x),
                         "; it must be [batch, 1 to 3 spatial sizes, channels]");
        }
        constexpr int64_t kMaxBlock = 1 << 15;  // Its cube is within the limit of a tensor.
        if (block < 1) return Invalid("block is ", block, "; it must be at least 1");
        if (block > kMaxBlock)
          return internal::Unsupported("block is ", block, "; the limit is ", kMaxBlock);
        if (!internal::IsKnown(order, BlockOrder::kChannelMajor)) {
          return Invalid("order is ", static_cast<int>(order), "; it must be a BlockOrder");
        }
        const int64_t rows = axes > 1 ? block : 1;
        const int64_t planes = axes > 2 ? block : 1;
        PADLESS_ASSIGN_OR_RETURN(const GraphSize outputs,
                                 internal::GroupWidth(*this, b, x, planes * rows * block));
        std::vector<GraphSize> sizes = internal::SizesOf(*this, x);
        GraphValue blocks = x;
        if (axes == 3) {  // The planes go first, since all at once would exceed the rank limit.
          const GraphSize images = internal::Product(*this, sizes, 0, 2);
          const GraphSize pixels = internal::Product(*this, sizes, 2, 4);
          const bool block_major = order == BlockOrder::kBlockMajor;
          const GraphSize before = block_major ? 1 : outputs;
          const GraphSize after =
              CombineSizes(BinaryOp::kMultiply, block_major ? outputs : 1, rows * block);
          blocks = Transpose(Reshape(x, {images, pixels, before, planes, after}), {0, 3, 1, 2, 4});
        }
        const GraphSize lines =
            CombineSizes(BinaryOp::kMultiply, internal::Product(*this, sizes, 0, axes), planes);
        blocks =
            internal::SpreadBlocks(*this, blocks, lines, sizes[axes], rows, block, outputs, order);
        for (int axis = 1; axis <= axes; ++axis)
          sizes[axis] = CombineSizes(BinaryOp::kMultiply, sizes[axis], block);
        sizes.back() = outputs;
        return Reshape(blocks, sizes);
      });
}

}  // namespace padless
