// The reference for nodes that are operators. Each is linear in its input, or else moves by no more
// than a norm of its input does, so the same reference also carries errors and magnitudes.
#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/graph/estimate.h"
#include "tests/support/solve.h"

namespace padless::testing::reference {
namespace {

void MakePositive(Array& array) {
  for (double& value : array.values) value = std::abs(value);
}

bool MayUseWinograd(const Problem& problem) {
  const Shape& weights = problem.weights.shape;
  if (!problem.IsConv() || Volume({weights.begin() + 1, weights.end() - 1}) == 1) return false;
  if (problem.conv.algorithm != ConvAlgorithm::kAuto) {
    return problem.conv.algorithm != ConvAlgorithm::kDirect;
  }
  return std::min(weights.back(), weights[0] / problem.conv.groups) >= 8;
}

double TermsOfAConv(const Problem& problem) {
  return static_cast<double>(
      Volume({problem.weights.shape.begin() + 1, problem.weights.shape.end()}));
}

// In epsilons of the magnitudes; the bounds are those of DifferenceFromReference.
double Roundings(const Problem& problem) {
  if (problem.op == Op::kPad) return 0;
  if (problem.op == Op::kResize) return problem.resize.mode == ResizeMode::kNearest ? 0 : 8;
  if (problem.op == Op::kPool && problem.pool.kind == PoolKind::kMax) return 0;
  if (problem.IsConv()) return 4 + std::sqrt(TermsOfAConv(problem));
  const Shape& shape = problem.input.shape;
  const auto pixels = static_cast<double>(Volume({shape.begin(), shape.end() - 1}));
  const auto taps = static_cast<double>(Volume(problem.pool.kernel));
  return (problem.pool.kind == PoolKind::kLp ? 32 : 4) + std::sqrt(std::max(pixels, taps));
}

}  // namespace

Estimate Apply(Problem problem, const Estimate& x) {
  problem.input = x.Part(&Bounded::value);
  if (problem.InputType() != DataType::kFloat32) return Estimate(Reference(problem).output);

  const Activation activation = std::exchange(problem.conv.activation, {});
  Estimate result(Reference(problem).output);

  MakePositive(problem.weights);
  MakePositive(problem.bias);
  problem.conv.border_value = std::abs(problem.conv.border_value);
  problem.pad.value = std::abs(problem.pad.value);
  problem.input = x.Part(&Bounded::magnitude);
  const Array magnitudes = Reference(problem).output;
  const Array mixing = MayUseWinograd(problem) ? WinogradErrorBounds(problem) : Array(result.shape);

  problem.bias = {};
  problem.pad.value = problem.conv.border_value = 0;
  problem.input = x.Part(&Bounded::error);
  const bool is_exact = LargestFinite(problem.input) == 0;
  const Array errors = is_exact ? Array(result.shape) : Reference(problem).output;

  const double roundings = Roundings(problem);
  for (size_t i = 0; i < result.elements.size(); ++i) {
    Bounded& element = result.elements[i];
    element.error =
        errors.values[i] + roundings * kFloatEpsilon * magnitudes.values[i] + mixing.values[i];
    // A convolution's sum is complete before the next one starts.
    if (!problem.IsConv()) element.magnitude = magnitudes.values[i];
  }
  return Activate(result, activation);
}

Estimate MatMul(const Estimate& x, const Array& weights, const Array& bias) {
  Insist(!x.shape.empty() && x.shape.back() == weights.shape[0]);
  const int64_t inputs = weights.shape[0];
  const int64_t outputs = weights.shape[1];
  Shape shape = x.shape;
  shape[shape.size() - 1] = outputs;
  Estimate result(shape);
  const double rounding = kFloatEpsilon * (4 + std::sqrt(static_cast<double>(inputs)));
  for (int64_t i = 0; i < std::ssize(result.elements); ++i) {
    double sum = bias.absent() ? 0 : bias.values[i % outputs];
    double error = rounding * std::abs(sum);
    for (int64_t k = 0; k < inputs; ++k) {
      const Bounded& term = x.elements[i / outputs * inputs + k];
      const double weight = weights.values[k * outputs + i % outputs];
      sum += weight * term.value;
      error += std::abs(weight) * (term.error + rounding * term.magnitude);
    }
    result.elements[i] = {sum, error, std::abs(sum)};
  }
  return result;
}

Estimate BatchMatMul(const Estimate& a, const Estimate& b) {
  Insist(std::min(a.shape.size(), b.shape.size()) >= 2);
  const int64_t depth = a.shape.back();
  const int64_t columns = b.shape.back();
  Shape rows_of_a = a.shape;
  Shape columns_of_b = b.shape;
  rows_of_a[a.shape.size() - 1] = 1;
  Insist(std::exchange(columns_of_b[b.shape.size() - 2], 1) == depth);
  Estimate result(BroadcastShape(rows_of_a, columns_of_b));
  const double rounding = kFloatEpsilon * (4 + std::sqrt(static_cast<double>(depth)));
  ForEachIndex(result.shape, [&](size_t position, const Dims& index) {
    const size_t row = PositionOf(index, rows_of_a) * depth;
    const size_t column =
        PositionOf(index, columns_of_b) / columns * depth * columns + index.back();
    Bounded& sum = result.elements[position];
    for (int64_t k = 0; k < depth; ++k) {
      const Bounded& x = a.elements[row + k];
      const Bounded& y = b.elements[column + k * columns];
      sum.value += x.value * y.value;
      sum.error += x.error * std::abs(y.value) + (std::abs(x.value) + x.error) * y.error +
                   rounding * std::abs(x.value * y.value);
    }
    sum.magnitude = std::abs(sum.value);
  });
  return result;
}

}  // namespace padless::testing::reference
