#include "src/ops/reduce/reduce.h"

#include "src/exec/driver.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using internal::Box;
using internal::Statistic;

constexpr std::array kStatistics = {Statistic::kSum, Statistic::kMean, Statistic::kMax,
                                    Statistic::kVariance};

struct Reduction {
  Statistic statistic;
  Array input;
  std::array<bool, kMaxRank> reduced;

  Shape OutputShape() const {
    Shape shape = input.shape;
    for (int axis = 0; axis < shape.size(); ++axis) shape[axis] = reduced[axis] ? 1 : shape[axis];
    return shape;
  }
  Array Centres() const { return Gaussian(OutputShape(), 7); }
};

internal::Operand OperandOf(const Buffer& buffer) {
  const TensorView view = buffer.view();
  internal::Operand operand = {static_cast<char*>(view.data())};
  for (int axis = 0; axis < view.shape().size(); ++axis) {
    operand.strides[axis] = view.strides()[axis] * static_cast<int64_t>(sizeof(float));
  }
  return operand;
}

// How a reduction is run, none of which may change a bit.
struct Schedule {
  Guard guard = Guard::kAfter;
  std::array<int64_t, 3> gaps = {};
  int threads = 1;
  int64_t max_region = internal::kUnlimited;
};

Array Reduce(const Reduction& reduction, Isa isa, const Schedule& schedule = {}) {
  const Shape shape = reduction.OutputShape();
  const Buffer input(reduction.input, DataType::kFloat32, schedule.guard, schedule.gaps[0]);
  const Buffer centres(reduction.Centres(), DataType::kFloat32, schedule.guard, schedule.gaps[1]);
  const Buffer output(DataType::kFloat32, shape, schedule.guard, schedule.gaps[2]);
  const std::array arguments = {OperandOf(centres)};
  const auto stage = internal::MakeReduceStage(*internal::SelectMachine(isa), reduction.statistic,
                                               reduction.input.shape, reduction.reduced);
  const internal::Grid regions(Box::Whole(shape, shape.size()), schedule.max_region);
  for (int64_t i = 0; i < regions.size(); ++i) {
    RunStage(*stage, regions[i],
             {.input = OperandOf(input), .output = OperandOf(output), .arguments = arguments},
             {ShuffledExecutor(schedule.threads), schedule.threads});
  }
  EXPECT_TRUE(output.GapsUntouched());
  return output.Read();
}

// Within 1e-5 of the sum of the terms' magnitudes; the maximum exactly.
void ExpectRight(const Reduction& reduction, const Array& actual) {
  const Statistic statistic = reduction.statistic;
  const Shape& shape = reduction.input.shape;
  const Array centres = reduction.Centres();
  Array expected(reduction.OutputShape(), statistic == Statistic::kMax ? -INFINITY : 0);
  Array magnitudes(expected.shape);
  const int64_t terms = Volume(shape) / Volume(expected.shape);
  for (int64_t i = 0; i < Volume(shape); ++i) {
    int64_t at = 0;
    for (int64_t axis = shape.size() - 1, rest = i, step = 1; axis >= 0; --axis) {
      const int64_t size = shape.begin()[axis];
      if (!reduction.reduced[axis]) at += rest % size * std::exchange(step, step * size);
      rest /= size;
    }
    double term = reduction.input.values[i];
    double& result = expected.values[at];
    if (statistic == Statistic::kMax) {
      if (std::isnan(term) || term > result) result = term;
      continue;
    }
    if (statistic == Statistic::kVariance) term = std::pow(term - centres.values[at], 2);
    if (statistic != Statistic::kSum) term /= static_cast<double>(terms);
    result += term;
    magnitudes.values[at] += std::abs(term);
  }
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const double wanted = expected.values[i];
    const double got = actual.values[i];
    ASSERT_TRUE(std::isfinite(wanted) ? std::abs(got - wanted) <= 1e-5 * magnitudes.values[i]
                                      : got == wanted || (std::isnan(got) && std::isnan(wanted)))
        << "statistic " << static_cast<int>(statistic) << ", output " << i << " is " << got
        << ", not " << wanted;
  }
}

Reduction RandomReduction(Dice& dice) {
  Shape shape;
  std::array<bool, kMaxRank> reduced = {};
  const int64_t rank = dice.Between(1, kMaxRank);
  const int64_t last = dice.Between(1, dice.Pick({4, 40, 150, 1200}));
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t room = std::max<int64_t>(1, 8000 / last / Volume(shape));
    const int64_t most = std::min<int64_t>(room, dice.Pick({3, 8, 40}));
    shape.push_back(axis == rank - 1 ? last : dice.Between(1, most));
    reduced[axis] = dice.OneIn(2);
  }
  Array input = Gaussian(shape, dice.Between(0, 999));
  // Some means are then close to their first terms, and some are not.
  if (dice.OneIn(3))
    std::ranges::for_each(input.values, [](double& x) { x = static_cast<float>(x + 5000); });
  // Lanes past the end of a row load as zeros, which would then win a maximum.
  if (dice.OneIn(2)) std::ranges::for_each(input.values, [](double& x) { x = -std::abs(x); });
  for (int64_t left = dice.Pick({0, 0, 3}); left > 0; --left) {
    input.values[dice.Between(0, Volume(shape) - 1)] = dice.Pick({NAN, INFINITY, -INFINITY});
  }
  return {kStatistics[dice.Between(0, 3)], input, reduced};
}

using ReduceTest = IsaTest;
PADLESS_ON_EVERY_ISA(ReduceTest);

TEST_P(ReduceTest, AnyAxesGiveTheSameRightBitsOnAnySchedule) {
  ForEachSeed([](Dice& dice) {
    const Reduction reduction = RandomReduction(dice);
    const Array plain = Reduce(reduction, GetParam());
    ExpectRight(reduction, plain);
    const Schedule schedule = {dice.Pick({Guard::kBefore, Guard::kAfter}),
                               {dice.Between(0, 3), dice.Between(0, 1), dice.Between(0, 1)},
                               1,
                               dice.Between(1, Volume(plain.shape))};
    EXPECT_TRUE(SameBits(Reduce(reduction, GetParam(), schedule), plain));
  });
}

TEST_P(ReduceTest, ThreadsChangeNoBits) {
  for (const Reduction& reduction :
       {Reduction{Statistic::kMean, Gaussian({1, 14, 14, 1100}, 1), {false, true, true}},
        Reduction{Statistic::kMax, Gaussian({11, 30, 30, 24}, 1), {false, true, true}},
        Reduction{Statistic::kSum, Gaussian({2301, 96}, 1), {false, true}},
        Reduction{
            Statistic::kVariance, Gaussian({1, 1700, 32, 4}, 1), {false, true, false, true}}}) {
    const Array shared = Reduce(reduction, GetParam(), {.threads = 3});
    ExpectRight(reduction, shared);
    EXPECT_TRUE(SameBits(shared, Reduce(reduction, GetParam())));
  }
}

// Equal terms round the same way each time, which is the worst case for a running sum.
TEST_P(ReduceTest, LongSumsStayAccurate) {
  for (const Statistic statistic : {Statistic::kSum, Statistic::kVariance}) {
    for (const Reduction& reduction : {Reduction{statistic, Array({1000003}, 0.1F), {true}},
                                       Reduction{statistic, Array({200000, 2}, 0.1F), {true}}}) {
      ExpectRight(reduction, Reduce(reduction, GetParam()));
    }
  }
}

TEST_P(ReduceTest, TheSignOfAZeroMaximumDoesNotDependOnTheRegion) {
  Reduction reduction = {Statistic::kMax, WholeNumbers({40, 19}, 0, 1, 1), {false, true}};
  for (double& x : reduction.input.values) x = x == 0 ? -0.0 : 0.0;
  EXPECT_TRUE(SameBits(Reduce(reduction, GetParam()), Array({40, 1})));
  EXPECT_TRUE(SameBits(Reduce(reduction, GetParam(), {.max_region = 1}), Array({40, 1})));
}

TEST_P(ReduceTest, ReducesNoElements) {
  for (const Statistic statistic : kStatistics) {
    for (const Reduction& reduction : {Reduction{statistic, Array({3, 0, 5}), {false, true}},
                                       Reduction{statistic, Array({3, 0, 5}), {false, true, true}},
                                       Reduction{statistic, Array({3, 0}), {false, true}}}) {
      ExpectRight(reduction, Reduce(reduction, GetParam()));
    }
  }
}

}  // namespace
}  // namespace padless::testing
