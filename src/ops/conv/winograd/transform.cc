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

double SumOfSizes(const Coefficients& row) {
  return std::accumulate(std::begin(row.of), std::end(row.of), 0.0,
                         [](double sum, double x) { return sum + std::abs(x); });
}

struct ErrorModel {
  double gain = 1;
  Coefficients shares = {{1}};
};

// The product at each point rounds in proportion to its two factors, and independently of the
// other points. So the variances add up.
ErrorModel ModelErrors(Transform transform) {
  const kernels::Points points = {transform.points()};
  ErrorModel model = {0, {}};
  for (int i = 0; i < transform.outputs; ++i) {
    Coefficients variances = {};  // By input.
    for (int point = 0; point < points.count; ++point) {
      const Coefficients input = kernels::Vanishing(points, point);
      const Coefficients filter = transform.FilterRow(point);
      const double output = PowersAt(points, point, transform.outputs).of[i];
      for (int k = 0; k < points.count; ++k) {
        variances.of[k] += std::pow(input.of[k] * output, 2) * Dot(filter, filter) / transform.taps;
        model.shares.of[k] = std::max(model.shares.of[k], variances.of[k]);
      }
    }
    model.gain = std::max(model.gain, std::sqrt(SumOfSizes(variances)));
  }
  for (double& share : model.shares.of) share /= model.gain * model.gain;
  return model;
}

// Each choice of an algorithm asks for dozens, so they are computed once.
const ErrorModel& ErrorModelOf(Transform transform) {
  static const auto kModels = [] {
    constexpr int kMost = kernels::kMostPoints;
    std::array<std::array<ErrorModel, kMost>, kMost> models;  // By outputs, then taps.
    for (int points = kernels::kLeastPoints; points <= kMost; ++points) {
      for (int r = 2; r < points; ++r) models[points + 1 - r][r] = ModelErrors({points + 1 - r, r});
    }
    return models;
  }();
  return kModels[transform.outputs][transform.taps];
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

double Transform::ErrorGain() const { return ErrorModelOf(*this).gain; }

Coefficients Transform::ErrorShares() const { return ErrorModelOf(*this).shares; }

}  // namespace padless::internal
