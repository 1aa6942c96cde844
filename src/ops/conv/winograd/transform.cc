#include "src/ops/conv/winograd/transform.h"

#include <algorithm>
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

}  // namespace

Coefficients Transform::FilterRow(int point) const {
  const double scale =
      Dot(kernels::Vanishing(points(), point), PowersAt(points(), point, points()));
  Coefficients row = PowersAt(points(), point, taps);
  for (double& coefficient : row.of) coefficient /= scale;
  return row;
}

double Transform::ErrorGain() const {
  Coefficients variances = {};  // By output.
  for (int point = 0; point < points(); ++point) {
    const Coefficients input = kernels::Vanishing(points(), point);
    const Coefficients filter = FilterRow(point);
    const Coefficients output = PowersAt(points(), point, outputs);
    for (int i = 0; i < outputs; ++i) {
      variances.of[i] += Dot(input, input) * Dot(filter, filter) * output.of[i] * output.of[i];
    }
  }
  return std::sqrt(*std::max_element(variances.of, variances.of + outputs) / taps);
}

}  // namespace padless::internal
