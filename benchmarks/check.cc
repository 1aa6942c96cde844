#include "benchmarks/check.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "tests/support/solve.h"

namespace padless::bench {
namespace {

using testing::Array;
using testing::Difference;

double Tolerance(const testing::Problem& problem, const Array& expected) {
  return problem.InputType() == DataType::kFloat32 ? 2e-5 * testing::LargestFinite(expected) : 0;
}

double RootMeanSquare(const Array& array) {
  const std::vector<double>& values = array.values;
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

// What a peer may lose by adding n random terms one by one in float. The running sum is about
// sqrt(n) terms large, and its n roundings add up like a random walk, which makes n epsilons of one
// term. The factor 4 covers unlucky walks.
double PlainSumError(const testing::Problem& problem) {
  if (problem.InputType() != DataType::kFloat32) return 0;
  const double per_term = 4 * std::numeric_limits<float>::epsilon() * RootMeanSquare(problem.input);
  // An average divides by n again.
  if (!problem.IsConv()) return problem.pool.kind == PoolKind::kAverage ? per_term : 0;
  const Shape& shape = problem.weights.shape;
  const auto terms = static_cast<double>(testing::Volume({shape.begin() + 1, shape.end()}));
  return terms * per_term * RootMeanSquare(problem.weights);
}

}  // namespace

void CheckOutputs(const testing::Problem& problem, const Array& ours,
                  const std::vector<Contender>& peers) {
  bool compared = false;
  std::vector<Array> disputed;
  for (const Contender& peer : peers) {
    if (!peer.output) continue;
    compared = true;
    Array theirs = peer.output();
    if (!Difference(ours, theirs, Tolerance(problem, theirs)).empty()) {
      disputed.push_back(std::move(theirs));
    }
  }
  if (compared && disputed.empty()) return;

  const Array reference = testing::Reference(problem).output;
  const double tolerance = Tolerance(problem, reference);
  if (const std::string wrong = Difference(ours, reference, tolerance); !wrong.empty()) {
    throw std::runtime_error("padless differs from the reference: " + wrong);
  }
  for (const Array& theirs : disputed) {
    const std::string wrong = Difference(theirs, reference, tolerance + PlainSumError(problem));
    if (!wrong.empty()) {
      throw std::runtime_error("the peer differs from padless and the reference: " + wrong);
    }
  }
}

}  // namespace padless::bench
