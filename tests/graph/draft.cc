#include "tests/graph/draft.h"

#include <algorithm>
#include <cmath>

#include "tests/support/texture.h"

namespace padless::testing {

int Draft::ChannelAxis(Id x) const {
  Insist(RankOf(x) > 0);
  return channels_first_ && RankOf(x) >= 3 ? 1 : RankOf(x) - 1;
}

std::vector<int> Draft::SpatialAxes(Id x) const {
  Insist(RankOf(x) >= 3 && RankOf(x) <= 5);
  std::vector<int> axes;
  for (int axis = 1; axis < RankOf(x); ++axis) {
    if (axis != ChannelAxis(x)) axes.push_back(axis);
  }
  return axes;
}

bool Draft::IsFixed(Id x, int axis) const {
  return std::ranges::all_of(nodes()[x].results, [&](const Estimate& result) {
    return result.shape[axis] == ShapeOf(x)[axis];
  });
}

int64_t Draft::FixedSize(Id x, int axis) const {
  Insist(axis >= 0 && IsFixed(x, axis));
  return ShapeOf(x)[axis];
}

Size Draft::DrawSize(Id x, int axis) {
  if (IsFixed(x, axis) && !dice.OneIn(3)) return FixedSize(x, axis);
  return SizeOf(x, dice.OneIn(4) ? axis - RankOf(x) : axis);
}

int Draft::DrawAxis(Id x) {
  Insist(RankOf(x) > 0);
  return static_cast<int>(dice.Between(-RankOf(x), RankOf(x) - 1));
}

int64_t Draft::DrawChannels() {
  return dice.OneIn(2) ? dice.Pick<int64_t>({4, 8, 8, 12, 16, 16, 18, 24, 32, 36})
                       : dice.Between(1, dice.OneIn(2) ? 4 : 21);
}

int64_t Draft::DrawDivisor(int64_t n) {
  std::vector<int64_t> divisors = {1};
  for (int64_t divisor = 2; divisor <= n; ++divisor) {
    // Those between 1 and n are the interesting ones.
    if (n % divisor == 0) divisors.insert(divisors.end(), divisor < n ? 3 : 1, divisor);
  }
  return divisors[dice.Between(0, std::ssize(divisors) - 1)];
}

Array Draft::DrawArray(DataType type, const Shape& shape) {
  const Estimate small_enough(shape);
  // The count of nodes keeps two arrays from being equal.
  const uint64_t seed = dice.Between(0, 255) + 256 * std::ssize(nodes());
  if (type == DataType::kFloat32) return Gaussian(shape, seed);
  const int64_t least = type == DataType::kInt8 ? -128 : 0;
  return WholeNumbers(shape, least, least + 255, seed);
}

Array Draft::DrawWeights(const Shape& shape, int64_t terms) {
  Array weights = DrawArray(DataType::kFloat32, shape);
  const auto scale = static_cast<float>(1 / std::sqrt(static_cast<double>(terms)));
  for (double& weight : weights.values) weight = static_cast<float>(weight) * scale;
  return weights;
}

Array Draft::DrawFactors(const Shape& shape) {
  Array factors = DrawArray(DataType::kFloat32, shape);
  for (double& x : factors.values) {
    x = static_cast<float>(std::copysign(0.5 + std::min(std::abs(x), 1.5), x));
  }
  return factors;
}

Id Draft::NewInput(DataType type, const std::vector<Shape>& shapes) {
  std::vector<Array> arrays;
  arrays.reserve(shapes.size());
  for (const Shape& shape : shapes) arrays.push_back(DrawArray(type, shape));
  if (type == DataType::kFloat32 && dice.OneIn(3)) {
    const auto texture = static_cast<Texture>(dice.Between(0, kTextureCount - 1));
    const double extreme = dice.Pick({5.0, 40.0, 1000.0});
    for (Array& array : arrays) {
      const int channel_axis = channels_first_ && array.shape.size() >= 3 ? 1 : -1;
      array = WithTexture(array, texture, extreme, dice.Between(0, 255), channel_axis);
    }
  }
  std::vector<double>& last = arrays.back().values;
  if (type == DataType::kFloat32 && !last.empty() && dice.OneIn(8)) {
    last[dice.Between(0, std::ssize(last) - 1)] = NAN;
  }
  return Input(type, arrays);
}

Id Draft::PerChannel(Id x) {
  if (dice.OneIn(5)) return Number(static_cast<float>(DrawFactors({}).values[0]));
  const int channels = ChannelAxis(x);
  Shape shape;
  for (int axis = dice.OneIn(3) ? 0 : channels; axis < RankOf(x); ++axis) {
    shape.push_back(axis == channels ? FixedSize(x, axis) : 1);
  }
  return Constant(DataType::kFloat32, DrawFactors(shape));
}

Id Draft::Number(float value) {
  if (dice.OneIn(2)) return Scalar(value);
  return Constant(DataType::kFloat32, Array(dice.OneIn(2) ? Shape{1} : Shape(), value));
}

Id Draft::Peer(Id x, int free_axis) {
  std::vector<Shape> shapes;
  for (const Estimate& result : nodes()[x].results) shapes.push_back(result.shape);
  const auto matches = [&](Id y) {
    if (TypeOf(y) != TypeOf(x) || RankOf(y) != RankOf(x)) return false;
    for (int trial = 0; trial < trials(); ++trial) {
      Shape shape = ShapeOf(y, trial);
      if (free_axis >= 0) shape[free_axis] = shapes[trial][free_axis];
      if (shape != shapes[trial]) return false;
    }
    return true;
  };
  std::vector<Id> peers;
  for (Id y = 0; y <= Last(); ++y) {
    if (y != x && matches(y)) peers.push_back(y);
  }
  if (dice.OneIn(10)) return x;
  if (!peers.empty() && !dice.OneIn(6)) return peers[dice.Between(0, std::ssize(peers) - 1)];

  if (free_axis >= 0) {
    const int64_t size = dice.Between(0, 9);
    for (Shape& shape : shapes) shape[free_axis] = size;
  }
  const bool fixed = std::ranges::count(shapes, shapes[0]) == trials();
  return fixed && dice.OneIn(2) ? Constant(TypeOf(x), DrawArray(TypeOf(x), shapes[0]))
                                : NewInput(TypeOf(x), shapes);
}

}  // namespace padless::testing
