// Random problems that the library must accept, with features in combination, and with sizes and
// channel counts that reach both the full tiles and their tails.
#ifndef PADLESS_TESTS_SUPPORT_RANDOM_PROBLEM_H_
#define PADLESS_TESTS_SUPPORT_RANDOM_PROBLEM_H_

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <utility>

#include "tests/support/problem.h"
#include "tests/support/solve.h"

namespace padless::testing {

// A source of choices: a seeded generator in tests, the input's bytes in the fuzzer.
class Dice {
 public:
  explicit Dice(uint64_t seed);
  explicit Dice(std::function<uint64_t()> next) : next_(std::move(next)) {}

  int64_t Between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(next_() % static_cast<uint64_t>(most - least + 1));
  }
  bool OneIn(int64_t n) { return Between(1, n) == n; }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

 private:
  std::function<uint64_t()> next_;
};

Array WholeNumbers(const Shape& shape, int64_t least, int64_t most, uint64_t seed);
// Rounded to float.
Array Gaussian(const Shape& shape, uint64_t seed);
// Sets about so many percent of the elements to `value`.
void Scatter(Array& array, double value, int64_t percent, uint64_t seed);

enum class Family {
  kDense,
  kGrouped,
  kDepthwise,
  kWinograd,
  kUpsampled,
  kTransposed,
  kQuantized,
  kPool,
  kQuantizedPool,
  kPoolGradient,
  kPad,
  kPadGradient,
  kResize,
};
inline constexpr int kFamilyCount = 13;
const char* FamilyName(Family family);

Problem RandomProblem(Family family, Dice& dice);

// Leaves the executor alone.
Style RandomStyle(Dice& dice);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_RANDOM_PROBLEM_H_
