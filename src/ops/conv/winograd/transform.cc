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
Coefficients PowersAt(int points, int point, int count) {
  Coefficients powers = {};
  if (point == points - 1) {
    powers.of[count - 1] = 1;
  } else {
    std::copy_n(kernels::PowersOf(kernels::PointAt(points, point)).of, count, powers.of);
  }
  return powers;
}

double GainOf(Transform transform) {
  const int points = transform.points();
  Coefficients variances = {};  // By output.
  for (int point = 0; point < points; ++point) {
    const Coefficients input = kernels::Vanishing(points, point);
    const Coefficients filter = transform.FilterRow(point);
    const Coefficients output = PowersAt(points, point, transform.outputs);
    for (int i = 0; i < transform.outputs; ++i) {
      variances.of[i] += Dot(input, input) * Dot(filter, filter) * output.of[i] * output.of[i];
    }
  }
  return std::sqrt(std::ranges::max(variances.of) / transform.taps);
}

}  // namespace

Coefficients Transform::FilterRow(int point) const {
  const double scale =
      Dot(kernels::Vanishing(points(), point), PowersAt(points(), point, points()));
  Coefficients row = PowersAt(points(), point, taps);
  for (double& coefficient : row.of) coefficient /= scale;
  return row;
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
