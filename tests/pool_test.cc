// What random problems are too small or too unlikely to reach in pooling.
#include "tests/harness.h"

namespace padless::testing {
namespace {

using PoolTest = IsaTest;
PADLESS_ON_EVERY_ISA(PoolTest);

TEST_P(PoolTest, LargeWindowsAreSeparable) {
  for (const PoolKind kind : {PoolKind::kMax, PoolKind::kAverage, PoolKind::kLp}) {
    for (const Border border : {Border::kConstant, Border::kWrap}) {
      Problem problem = {.op = Op::kPool, .input = Gaussian({2, 11, 14, 37}, 1)};
      problem.pool = {kind, {9, 7}, {.padding = Padding::Same(), .borders = {border}}};
      problem.input.values[500] = NAN;
      EXPECT_EQ(ExpectCorrect(problem, GetParam(), {.band_rows = 4}), "pool_separable");
    }
  }
}

// A long window on any one axis, with every way to end a line.
Problem LongPool(Dice& dice) {
  const int rank = static_cast<int>(dice.Between(1, 3));
  const int64_t long_axis = dice.Between(0, rank - 1);
  Shape shape = {dice.Between(1, 2)};
  Problem problem = {.op = Op::kPool, .pool = {dice.Pick({PoolKind::kMax, PoolKind::kAverage})}};
  Window& window = problem.pool.window;
  window.padding = Padding::Explicit({});
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_long = axis == long_axis;
    const int64_t kernel = is_long ? dice.Between(20, 70) : 1;
    shape.push_back(is_long ? dice.Between(kernel, 150) : dice.Between(1, 3));
    problem.pool.kernel.push_back(kernel);
    window.strides.push_back(is_long ? dice.Pick<int64_t>({1, 1, 2, 3}) : 1);
    window.padding.pads.push_back({dice.Between(0, kernel - 1), dice.Between(0, kernel - 1)});
  }
  window.borders = {dice.OneIn(2) ? Border::kConstant : static_cast<Border>(dice.Between(1, 4))};
  problem.pool.count_padding = problem.pool.kind == PoolKind::kAverage && dice.OneIn(2);
  problem.pool.ceil_mode = window.borders[0] == Border::kConstant && dice.OneIn(3);
  shape.push_back(dice.Pick<int64_t>({1, 2, 3, 7, 20, 70}));
  problem.input = Gaussian(shape, 1);
  return problem;
}

// A value that has left the window leaves no trace, as it would in a sum that subtracts.
TEST_P(PoolTest, LongWindowsReuseTheirPartialResults) {
  int running = 0;
  ForEachSeed([&](Dice& dice) {
    Problem problem = LongPool(dice);
    for (int64_t i = dice.Between(0, 3); i > 0; --i) {
      problem.input.values[dice.Between(0, std::ssize(problem.input.values) - 1)] =
          dice.Pick({NAN, INFINITY, -INFINITY, 1e20F});
    }
    running += ExpectCorrectInAnyStyle(problem, GetParam(), dice) == "pool_running" ? 1 : 0;
  });
  EXPECT_GT(running, 0);
}

TEST_P(PoolTest, TheSignOfALongMaximumOfZerosDoesNotDependOnTheTasks) {
  ForEachSeed([](Dice& dice) {
    Problem problem = LongPool(dice);
    for (double& value : problem.input.values) value *= 0;
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
  });
}

TEST_P(PoolTest, AWindowMayBeLongerThanABlockOfOutputs) {
  for (const PoolKind kind : {PoolKind::kMax, PoolKind::kAverage}) {
    const Problem problem = {.op = Op::kPool,
                             .pool = {kind, {1501}, {.padding = Padding::Same()}},
                             .input = Gaussian({1, 2500, 2}, 1)};
    const std::string algorithm = ExpectCorrect(problem, GetParam());
    EXPECT_TRUE(kind == PoolKind::kAverage || algorithm == "pool_running") << algorithm;
  }
}

// The fast maximum watches the sum of its inputs, and starts again if that is NaN.
TEST_P(PoolTest, SmallMaximaKeepNanAndSurviveInfinitiesOfBothSigns) {
  for (const int64_t side : {2, 3}) {
    for (const int64_t channels : {24, 75}) {
      Problem problem = {.op = Op::kPool, .input = Gaussian({1, 5, 70, channels}, 1)};
      problem.pool = {PoolKind::kMax, {side, side}, {.strides = {2}, .padding = Padding::Same()}};
      ExpectCorrect(problem, GetParam());
      for (const int64_t channel : {int64_t{0}, channels - 1}) {
        for (const auto& [left, right] : {std::pair{INFINITY, -INFINITY}, std::pair{-NAN, 1.0F}}) {
          Problem spoiled = problem;
          spoiled.input.values[(3 * 70 + 66) * channels + channel] = left;
          spoiled.input.values[(3 * 70 + 67) * channels + channel] = right;
          ExpectCorrect(spoiled, GetParam());
        }
      }
    }
  }
}

// A plain running sum in float would be off by about 1%.
TEST_P(PoolTest, AGlobalAverageOfAMillionStaysAccurate) {
  for (const Shape& shape :
       {Shape{1, 1000, 1000, 1}, Shape{1, 1000001, 1}, Shape{1, 1000001, 1, 1}}) {
    const Problem problem = {.op = Op::kPool,
                             .pool = {.kind = PoolKind::kAverage, .global = true},
                             .input = Array(shape, 0.1F)};
    EXPECT_NEAR(Solve(problem, GetParam())->output.values.at(0), 0.1, 1e-5);
  }
}

TEST_P(PoolTest, AGradientStaysAccurateWhenAWindowRepeatsItsInputThousandsOfTimes) {
  for (const Border border : {Border::kEdge, Border::kWrap, Border::kReflect, Border::kSymmetric}) {
    for (const int64_t size : {1, 2, 3}) {
      const Window window = {.padding = Padding::Same(), .borders = {border}};
      ExpectCorrect({.op = Op::kPoolGradient,
                     .pool = {PoolKind::kAverage, {6001}, window},
                     .prepare = {{size}},
                     .input = WholeNumbers({1, size, 5}, 1, 9, 1)},
                    GetParam());
    }
  }
}

TEST_P(PoolTest, ALargeByteAverageRoundsTiesAwayFromZero) {
  Problem problem = {.op = Op::kPool,
                     .pool = {.kind = PoolKind::kAverage, .global = true, .type = DataType::kInt8},
                     .input = Array({1, 400, 400, 3})};
  for (size_t i = 0; i < problem.input.values.size(); ++i) {
    problem.input.values[i] = (i % 3 == 0 ? -128 : 126) + static_cast<double>(i / 3 % 2);
  }
  problem.input.values.back() = 126;
  EXPECT_EQ(Solve(problem, GetParam())->output.values, (std::vector<double>{-128, 127, 126}));
}

TEST_P(PoolTest, AWindowWithoutDataHasNoIndex) {
  const Problem problem = {
      .op = Op::kPool,
      .pool = {.kernel = {2}, .window = {.padding = Padding::Explicit({{2, 1}})}},
      .input = Array({1, 0, 1}),
      .with_indices = true};
  const Answer answer = *Solve(problem, GetParam());
  EXPECT_EQ(answer.output.values, std::vector<double>(2, -INFINITY));
  EXPECT_EQ(answer.indices.values, std::vector<double>(2, -1));
}

}  // namespace
}  // namespace padless::testing
