#include "tests/graph/estimate.h"

#include <algorithm>
#include <cmath>

namespace padless::testing {
namespace {

constexpr int64_t kMaxElements = 150000;

}  // namespace

Estimate::Estimate(const Shape& estimate_shape) : shape(estimate_shape) {
  Insist(shape.size() <= kMaxRank);
  // The other axes of an empty tensor count too, since a reduction can make it full.
  int64_t volume = 1;
  for (const int64_t size : shape) {
    volume *= std::max<int64_t>(size, 1);
    Insist(size >= 0 && volume <= kMaxElements);
  }
  elements.resize(Volume(shape));
}

Estimate::Estimate(const Array& exact) : Estimate(exact.shape) {
  std::transform(exact.values.begin(), exact.values.end(), elements.begin(), [](double value) {
    return Bounded{value, 0, std::abs(value)};
  });
}

Array Estimate::Part(double Bounded::*member) const {
  Array array(shape);
  std::transform(elements.begin(), elements.end(), array.values.begin(), std::mem_fn(member));
  return array;
}

void ForEachIndex(const Shape& shape, const std::function<void(size_t, const Dims&)>& visit) {
  Dims index = std::vector<int64_t>(shape.size());
  for (int64_t position = 0, volume = Volume(shape); position < volume; ++position) {
    visit(position, index);
    for (int axis = shape.size() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
}

size_t PositionOf(const Dims& index, const Shape& shape) {
  const int lacking = index.size() - shape.size();
  int64_t position = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) position = position * shape[axis] + index[lacking + axis];
  }
  return position;
}

Shape BroadcastShape(const Shape& a, const Shape& b) {
  Shape shape = a.size() > b.size() ? a : b;
  const Shape& shorter = a.size() > b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = shape[shape.size() - shorter.size() + axis];
    if (size == 1) size = shorter[axis];
    Insist(shorter[axis] == size || shorter[axis] == 1);
  }
  return shape;
}

}  // namespace padless::testing
