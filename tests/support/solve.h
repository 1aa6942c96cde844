// Running a Problem through the library, and comparing answers.
#ifndef PADLESS_TESTS_SUPPORT_SOLVE_H_
#define PADLESS_TESTS_SUPPORT_SOLVE_H_

#include <functional>
#include <string>
#include <vector>

#include "tests/support/buffer.h"
#include "tests/support/problem.h"

namespace padless::testing {

// Every instruction set that this machine has and PADLESS_ISA allows.
std::vector<Isa> AvailableIsas();

Result<Operator> MakeOperator(const Problem& problem, Isa isa);

// How a call is made. None of it may change a result's bits.
struct Style {
  Guard guard = Guard::kAfter;
  int64_t gap = 0;
  Executor executor = {};
  bool residual_in_place = false;
  // If positive, the output comes in calls of this many rows, each on bands that hold no more than
  // it needs, with the input rows that it does not need spoiled.
  int64_t band_rows = 0;
};

// All tensors and the workspace lie against guard pages. Writing between a tensor's elements, or to
// the output in a call that fails, throws std::logic_error.
Result<Answer> Solve(const Operator& op, const Problem& problem, const Style& style = {});
Result<Answer> Solve(const Problem& problem, Isa isa = Isa::kAuto, const Style& style = {});

// With its input, weights and border value rounded to nearest even, as bfloat16 has them.
Problem InBfloat16(Problem problem);

double LargestFinite(const Array& array);

// Empty if the shapes are equal, non-finite values match, and each other value is within
// tolerance(index). Otherwise the first difference.
std::string Difference(const Array& actual, const Array& expected,
                       const std::function<double(size_t)>& tolerance);
std::string Difference(const Array& actual, const Array& expected, double tolerance = 0);

// For each output of a float convolution: how far Winograd's sum may be off, before the bias.
Array WinogradErrorBounds(const Problem& problem);

// As Difference, against the reference, with the tolerance that `algorithm` (Plan::algorithm) may
// use: none where every step is exact, and otherwise a bound derived from epsilon.
std::string DifferenceFromReference(const Problem& problem, const Answer& answer,
                                    const std::string& algorithm);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_SOLVE_H_
