#include "src/ops/conv/winograd/transform.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace padless::internal {
namespace {

using kernels::Coefficients;

double Dot(const Coefficients& a, const Coefficients& b) {
  return std::inner_product(std::begin(a.of), std::end(a.of), std::begin(b.of), 0.0);
}

// The first `count` powers of a point. At infinity only the last of them counts.
Coefficients PowersAt(kernels::Points points, int point, int count) {
  Coefficients powers = {};
  if (point == points.count - 1) {
    powers.of[count - 1] = 1;
  } else {
    std::copy_n(kernels::PowersOf(kernels::PointAt(points, point)).of, count, powers.of);
  }
  return powers;
}

double GainOf(Transform transform) {
  const kernels::Points points = {transform.points()};
  Coefficients variances = {};  // By output.
  for (int point = 0; point < points.count; ++point) {
    const Coefficients input = kernels::Vanishing(points, point);
    const Coefficients filter = transform.FilterRow(point);
    const Coefficients output = PowersAt(points, point, transform.outputs);
    for (int i = 0; i < transform.outputs; ++i) {
      variances.of[i] += Dot(input, input) * Dot(filter, filter) * output.of[i] * output.of[i];
    }
  }
  return std::sqrt(std::ranges::max(variances.of) / transform.taps);
}

double SumOfSizes(const Coefficients& row) {
  return std::accumulate(std::begin(row.of), std::end(row.of), 0.0,
                         [](double sum, double x) { return sum + std::abs(x); });
}

}  // namespace

Coefficients Transform::FilterRow(int point) const {
  const kernels::Points all = {points(), whole};
  const double divisor = Dot(kernels::Vanishing(all, point), PowersAt(all, point, points())) *
                         (point + 1 == points() ? kernels::LateScale(all) : 1);
  Coefficients row = PowersAt(all, point, taps);
  for (double& coefficient : row.of) coefficient = coefficient * Scale() / divisor;
  return row;
}

double Transform::InputGrowth() const {
  double most = 0;
  for (int point = 0; point < points(); ++point) {
    most = std::max(most, SumOfSizes(kernels::Vanishing({points(), whole}, point)));
  }
  return most;
}

double Transform::FilterGrowth() const {
  double most = 0;
  for (int point = 0; point < points(); ++point)
    most = std::max(most, SumOfSizes(FilterRow(point)));
  return most;
}

double Transform::ErrorGain() const {
  // Each choice of an algorithm asks for dozens.
  static const auto kGains = [] {
    std::array<Coefficients, kernels::kMostPoints> gains = {};  // By outputs, then taps.
    for (int points = kernels::kLeastPoints; points <= kernels::kMostPoints; ++points) {
      for (int r = 2; r < points; ++r) gains[points + 1 - r].of[r] = GainOf({points + 1 - r, r});
    }
    return gains;
  }();
  return IsIdentity() ? 1 : kGains[outputs].of[taps];
}

}  // namespace padless::internal
