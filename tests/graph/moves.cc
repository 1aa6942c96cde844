// The reference for the nodes that only move elements. Each says where an element comes from.
#include <algorithm>

#include "tests/graph/estimate.h"

namespace padless::testing::reference {
namespace {

template <class Source>
Estimate Gather(const Estimate& x, const Shape& shape, const Source& source) {
  Estimate result(shape);
  ForEachIndex(shape, [&](size_t position, const Dims& index) {
    result.elements[position] = x.elements[PositionOf(source(index), x.shape)];
  });
  return result;
}

}  // namespace

Estimate Transpose(const Estimate& x, const std::vector<int>& order) {
  Shape shape;
  for (const int axis : order) shape.push_back(x.shape[axis]);
  return Gather(x, shape, [&](const Dims& index) {
    Dims source = index;
    for (int axis = 0; axis < index.size(); ++axis) source[order[axis]] = index[axis];
    return source;
  });
}

Estimate Reshape(const Estimate& x, Shape shape) {
  const auto inferred = static_cast<int>(std::find(shape.begin(), shape.end(), -1) - shape.begin());
  if (inferred < shape.size()) {
    const int64_t others = -Volume(shape);
    Insist(others > 0);
    shape[inferred] = Volume(x.shape) / others;
  }
  Estimate result(shape);
  Insist(result.elements.size() == x.elements.size());
  result.elements = x.elements;
  return result;
}

Estimate Concat(const std::vector<const Estimate*>& parts, int axis) {
  Shape shape = parts[0]->shape;
  shape[axis] = 0;
  for (const Estimate* part : parts) shape[axis] += part->shape[axis];
  Estimate result(shape);
  int64_t start = 0;
  for (const Estimate* part : parts) {
    Shape expected = shape;
    expected[axis] = part->shape[axis];
    Insist(part->shape == expected);
    ForEachIndex(part->shape, [&](size_t position, Dims index) {
      index[axis] += start;
      result.elements[PositionOf(index, shape)] = part->elements[position];
    });
    start += part->shape[axis];
  }
  return result;
}

Estimate Slice(const Estimate& x, int axis, int64_t begin, int64_t end, int64_t step) {
  const int64_t size = x.shape[axis];
  const auto place = [&](int64_t i) { return std::clamp<int64_t>(i < 0 ? i + size : i, 0, size); };
  std::vector<int64_t> kept;
  for (int64_t i = place(begin); i < place(end); i += step) kept.push_back(i);
  Shape shape = x.shape;
  shape[axis] = std::ssize(kept);
  return Gather(x, shape, [&](Dims index) {
    index[axis] = kept[index[axis]];
    return index;
  });
}

Estimate ShuffleChannels(const Estimate& x, int64_t groups) {
  Insist(!x.shape.empty() && x.shape.back() % groups == 0);
  const int last = x.shape.size() - 1;
  return Gather(x, x.shape, [&](Dims index) {
    index[last] = index[last] % groups * (x.shape[last] / groups) + index[last] / groups;
    return index;
  });
}

Estimate DepthToSpace(const Estimate& x, int64_t block, BlockOrder order) {
  Insist(x.shape.size() >= 3 && x.shape.size() <= 5);
  const int last = x.shape.size() - 1;
  Shape shape = x.shape;
  int64_t places = 1;
  for (int axis = 1; axis < last; ++axis) {
    shape[axis] *= block;
    places *= block;
  }
  Insist(shape[last] % places == 0);
  shape[last] /= places;
  return Gather(x, shape, [&](Dims index) {
    int64_t place = 0;
    for (int axis = 1; axis < last; ++axis) {
      place = place * block + index[axis] % block;
      index[axis] /= block;
    }
    index[last] = order == BlockOrder::kBlockMajor ? place * shape[last] + index[last]
                                                   : index[last] * places + place;
    return index;
  });
}

Estimate SpaceToDepth(const Estimate& x, int64_t block, BlockOrder order) {
  Insist(x.shape.size() == 4 && x.shape[1] % block == 0 && x.shape[2] % block == 0);
  const int64_t channels = x.shape[3];
  const int64_t places = block * block;
  const bool block_major = order == BlockOrder::kBlockMajor;
  return Gather(x, {x.shape[0], x.shape[1] / block, x.shape[2] / block, channels * places},
                [&](const Dims& index) {
                  const int64_t place = block_major ? index[3] / channels : index[3] % places;
                  return Dims{index[0], index[1] * block + place / block,
                              index[2] * block + place % block,
                              block_major ? index[3] % channels : index[3] / places};
                });
}

Estimate Broadcast(const Estimate& x, const Shape& shape) {
  return Gather(x, BroadcastShape(x.shape, shape), [](const Dims& index) { return index; });
}

}  // namespace padless::testing::reference
