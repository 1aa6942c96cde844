// What the GoogleTest files share.
#ifndef PADLESS_TESTS_HARNESS_H_
#define PADLESS_TESTS_HARNESS_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tests/support/random_problem.h"
#include "tests/support/solve.h"
#include "tests/support/system.h"

namespace padless::testing {

inline int64_t FromEnvironment(const char* name, int64_t fallback) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::stoll(value) : fallback;
}

// Calls test(dice) for PADLESS_TEST_CASES seeds from PADLESS_TEST_SEED on, up to the first failure.
template <class Test>
void ForEachSeed(const Test& test) {
  const int64_t first = FromEnvironment("PADLESS_TEST_SEED", 1);
  const int64_t end = first + FromEnvironment("PADLESS_TEST_CASES", 300);
  for (int64_t seed = first; seed < end && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("replay with PADLESS_TEST_SEED=" + std::to_string(seed));
    Dice dice(seed);
    test(dice);
  }
}

// A fixture whose tests run once for each instruction set; see PADLESS_ON_EVERY_ISA.
class IsaTest : public ::testing::TestWithParam<Isa> {};

#define PADLESS_ON_EVERY_ISA(Fixture)                                         \
  INSTANTIATE_TEST_SUITE_P(On, Fixture, ::testing::ValuesIn(AvailableIsas()), \
                           [](const auto& test) { return IsaName(test.param); })

// Sets an environment variable for a while.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* const before = std::getenv(name)) before_ = before;
    SetVariable(name, value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { SetVariable(name_, before_.c_str()); }

 private:
  const char* name_;
  std::string before_;
};

// Runs the tasks on the calling thread, in a shuffled order.
inline Executor ShuffledExecutor(int concurrency) {
  return {concurrency, [](void* /*context*/, int count, Executor::Task task, void* task_context) {
            std::vector<int> order(count);
            std::iota(order.begin(), order.end(), 0);
            std::shuffle(order.begin(), order.end(), std::minstd_rand(count));
            for (const int index : order) task(task_context, index);
          }};
}

inline ::testing::AssertionResult IsOk(const Status& status) {
  return status.ok() ? ::testing::AssertionSuccess()
                     : ::testing::AssertionFailure() << status.message();
}

inline constexpr StatusCode kUnsupported = StatusCode::kUnsupported;

// Whether the status is an error of this code whose message holds `words`.
inline ::testing::AssertionResult Refuses(const Status& status, const std::string& words,
                                          StatusCode code = StatusCode::kInvalidArgument) {
  if (status.code() == code && status.message().find(words) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "code " << static_cast<int>(status.code()) << ", \""
                                       << status.message() << "\"; expected \"" << words << "\"";
}

// Zeros of opposite sign differ; all NaNs are alike.
inline bool SameBits(const Array& a, const Array& b) {
  return a.shape == b.shape &&
         std::equal(a.values.begin(), a.values.end(), b.values.begin(), [](double x, double y) {
           return (x == y && std::signbit(x) == std::signbit(y)) ||
                  (std::isnan(x) && std::isnan(y));
         });
}

inline bool HasSparseTiles(Isa isa) { return isa != Isa::kSse2; }

// A float convolution of Gaussian data with a bias. `weights` is kOHWI.
inline Problem GaussianConv(const Shape& input, const Shape& weights, ConvOptions options = {}) {
  options.groups = input.back() / weights.back();
  return {.conv = options,
          .input = Gaussian(input, 1),
          .weights = Gaussian(weights, 2),
          .bias = Gaussian({weights[0]}, 3)};
}

inline ConvOptions Same(ConvAlgorithm algorithm = ConvAlgorithm::kAuto) {
  return {.window = {.padding = Padding::Same()}, .algorithm = algorithm};
}

// The line of Plan::Describe that names the algorithm and its tiles.
inline std::string KernelOf(const Problem& problem, Isa isa = Isa::kAuto) {
  const std::string text = *MakeOperator(problem, isa)->Prepare(problem.input.shape)->Describe();
  const size_t start = text.find("kernel: ") + 8;
  return text.substr(start, text.find('\n', start) - start);
}

// One problem for each algorithm and kind of operator, large enough to be split among threads.
std::vector<Problem> ThreadedProblems();

// Solves a problem and compares with the reference. Returns the algorithm's name.
inline std::string ExpectCorrect(const Problem& problem, Isa isa, const Style& style = {}) {
  const Result<Operator> op = MakeOperator(problem, isa);
  const Result<Answer> answer = op.ok() ? Solve(*op, problem, style) : op.status();
  EXPECT_TRUE(IsOk(answer.status()));
  if (!answer.ok()) return "";
  const Plan plan = *op->Prepare(problem.input.shape, problem.prepare);
  EXPECT_EQ(DifferenceFromReference(problem, *answer, plan.algorithm()), "") << *plan.Describe();
  return plan.algorithm();
}

// ExpectCorrect, and a second run in a random style and on shuffled tasks must give the same bits.
inline std::string ExpectCorrectInAnyStyle(const Problem& problem, Isa isa, Dice& dice) {
  Style style = RandomStyle(dice);
  style.executor = ShuffledExecutor(dice.Pick({2, 3, 64}));
  EXPECT_TRUE(SameBits(Solve(problem, isa, style)->output, Solve(problem, isa)->output));
  return ExpectCorrect(problem, isa);
}

}  // namespace padless::testing

#endif  // PADLESS_TESTS_HARNESS_H_
