// The front end's nodes that are only other ways to write a reshape, a slice or a resize.
#include <algorithm>
#include <limits>

#include "src/graph/hosting/front_end.h"
#include "src/graph/model/writer.h"

namespace padless::internal {

std::vector<GraphSize> FrontEnd::ShapeOf(GraphValue x) {
  std::vector<GraphSize> shape(std::max(RankOf(x), 0));
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = SizeOf(x, axis);
  return shape;
}

GraphValue FrontEnd::DropAxes(GraphValue x, const std::vector<int>& axes) {
  std::vector<GraphSize> shape;
  for (int axis = 0; axis < RankOf(x); ++axis) {
    if (std::ranges::count(axes, axis) == 0) shape.push_back(SizeOf(x, axis));
  }
  return Reshape(x, shape);
}

GraphValue FrontEnd::InsertAxes(GraphValue x, const std::vector<int>& axes) {
  std::vector<GraphSize> shape;
  for (int axis = 0, next = 0; axis < RankOf(x) + std::ssize(axes); ++axis) {
    shape.push_back(std::ranges::count(axes, axis) > 0 ? GraphSize(1) : SizeOf(x, next++));
  }
  return Reshape(x, shape);
}

GraphValue FrontEnd::SwapLastAxes(GraphValue x) {
  const int rank = std::max(RankOf(x), 2);
  const AxisOrder order = LastTwoSwapped(rank);
  return Transpose(x, {order.begin(), order.begin() + rank});
}

GraphValue FrontEnd::Flatten(GraphValue x, int axis) {
  std::vector<GraphSize> shape = {1, 1};
  for (int i = 0; i < RankOf(x); ++i) {
    GraphSize& product = shape[i < axis ? 0 : 1];
    product = Times(product, SizeOf(x, i));
  }
  return Reshape(x, shape);
}

GraphValue FrontEnd::ReshapeKeeping(GraphValue x, std::vector<GraphSize> shape) {
  for (int axis = 0; axis < std::min<int64_t>(RankOf(x), std::ssize(shape)); ++axis) {
    GraphSize& size = shape[axis];
    if (size.id == 0 && size.constant != 0) continue;
    // A size is at least -1, so the square of this is 0 only for 0, and otherwise 1.
    const GraphSize sign = CombineSizes(BinaryOp::kMinimum, size, 1);
    size = Plus(size, Times(Minus(1, Times(sign, sign)), SizeOf(x, axis)));
  }
  return Reshape(x, shape);
}

GraphValue FrontEnd::Pick(GraphValue x, int axis, int64_t index) {
  constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
  return DropAxes(Slice(x, axis, index, index == -1 || index == kEnd ? kEnd : index + 1), {axis});
}

GraphValue FrontEnd::SpaceToDepth(GraphValue x, int64_t block, BlockOrder order) {
  const GraphSize batch = SizeOf(x, 0);
  const GraphSize height = Over(SizeOf(x, 1), block);
  const GraphSize width = Over(SizeOf(x, 2), block);
  const GraphSize channels = SizeOf(x, 3);
  const GraphValue blocks = Reshape(x, {batch, height, block, width, block, channels});
  const GraphValue moved = order == BlockOrder::kBlockMajor ? Transpose(blocks, {0, 1, 3, 2, 4, 5})
                                                            : Transpose(blocks, {0, 1, 3, 5, 2, 4});
  return Reshape(moved, {batch, height, width, Times(channels, Times(block, block))});
}

std::vector<GraphSize> FrontEnd::EvenLengths(GraphValue x, int axis, int64_t count) {
  const GraphSize size = SizeOf(x, axis);
  std::vector<GraphSize> lengths(count, Over(Plus(size, count - 1), count));
  lengths.back() = Minus(size, Times(lengths.front(), count - 1));
  return lengths;
}

std::vector<GraphSize> FrontEnd::LengthsWithRest(GraphValue x, int axis,
                                                 const std::vector<int64_t>& given) {
  GraphSize rest = SizeOf(x, axis);
  for (const int64_t length : given) rest = Minus(rest, std::max<int64_t>(length, 0));
  std::vector<GraphSize> lengths(given.size());
  for (size_t i = 0; i < given.size(); ++i) lengths[i] = given[i] == -1 ? rest : given[i];
  return lengths;
}

// Where the batch or the channels do change, they are resized afterwards as a map of their own.
GraphValue FrontEnd::ResizeToShape(GraphValue x, const ResizeOptions& options,
                                   const std::vector<GraphSize>& shape) {
  const GraphValue y =
      ToChannelsFirst(Resize(ToChannelsLast(x), options, {shape.begin() + 2, shape.end()}));
  GraphSize pixels = 1;
  for (size_t axis = 2; axis < shape.size(); ++axis) pixels = Times(pixels, shape[axis]);
  const GraphValue map = Reshape(y, {1, SizeOf(y, 0), SizeOf(y, 1), pixels});
  const GraphValue general = Reshape(Resize(map, options, {shape[0], shape[1]}), shape);
  return Either({shape[0], SizeOf(y, 0), shape[1], SizeOf(y, 1)}, y, general);
}

}  // namespace padless::internal
