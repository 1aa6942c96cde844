// The paths for unusual shapes: deep borders, few channels and wide kernels. Random problems are
// too small to reach most of them.
#include <cmath>

#include "tests/harness.h"

namespace padless::testing {
namespace {

using ShapesTest = IsaTest;
PADLESS_ON_EVERY_ISA(ShapesTest);

Border AnyBorder(Dice& dice) {
  return dice.OneIn(2) ? Border::kConstant : static_cast<Border>(dice.Between(1, 4));
}

void PlantNan(Dice& dice, Array& array) {
  array.values[dice.Between(0, std::ssize(array.values) - 1)] = NAN;
}

// Makes it 8-bit, or gives it a residual or a NaN.
void Vary(Dice& dice, Problem& problem, bool bytes) {
  if (bytes) {
    const DataType type = dice.Pick({DataType::kInt8, DataType::kUint8});
    const int32_t lowest = type == DataType::kInt8 ? -128 : 0;
    problem.input = WholeNumbers(problem.input.shape, lowest, lowest + 255, 1);
    problem.weights = WholeNumbers(problem.weights.shape, -128, 127, 2);
    problem.bias = WholeNumbers(problem.bias.shape, -9000, 9000, 3);
    std::vector<float> scales(problem.bias.values.size());
    for (float& scale : scales) scale = static_cast<float>(dice.Between(1, 9)) * 2e-4F;
    problem.conv.quantization = {{type, 1, lowest + 100}, {DataType::kInt8, 1, -3}, scales};
    return;
  }
  if (dice.OneIn(2)) problem.residual = Gaussian(Reference(problem).output.shape, 4);
  if (dice.OneIn(2)) PlantNan(dice, problem.input);
}

TEST_P(ShapesTest, KernelsAsLargeAsTheMapGoThroughMixedTiles) {
  ForEachSeed([](Dice& dice) {
    const auto groups = dice.Pick<int64_t>({1, 1, 2, 17});
    const int64_t inputs = groups > 2 ? dice.Between(1, 2) : dice.Pick<int64_t>({1, 3, 4, 16});
    const int64_t outputs = groups > 2 ? dice.Between(1, 2) : dice.Pick<int64_t>({2, 17, 70});
    Shape input = {dice.Pick<int64_t>({1, 1, 2})};
    Shape weights = {groups * outputs};
    ConvOptions options = {.window = {.padding = Padding::Same()},
                           .border_value = dice.Pick({0.0F, 0.0F, 7.0F}),
                           .algorithm = ConvAlgorithm::kDirect};
    const auto rank = dice.Pick<int64_t>({1, 2, 2, 3});
    const int64_t longest = rank == 1 ? 40 : (rank == 2 ? 6 : 4);
    for (int64_t axis = 0; axis < rank; ++axis) {
      input.push_back(dice.Between(2, longest));
      weights.push_back(dice.Between(1, longest));
      options.window.strides.push_back(dice.Pick<int64_t>({1, 1, 2}));
      options.window.dilations.push_back(dice.Pick<int64_t>({1, 1, 1, 2}));
      options.window.borders.push_back(AnyBorder(dice));
    }
    input.push_back(groups * inputs);
    weights.push_back(inputs);
    Problem problem = GaussianConv(input, weights, options);
    Vary(dice, problem, dice.OneIn(3));
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
  });
}

TEST_P(ShapesTest, AnInfiniteWeightNeverMeetsTheBorder) {
  Problem problem = GaussianConv({1, 9, 4}, {20, 9, 4}, {.window = {.padding = Padding::Same()}});
  problem.weights.values.front() = INFINITY;
  ExpectCorrect(problem, GetParam());
  EXPECT_TRUE(std::isfinite(Solve(problem, GetParam())->output.values.front()));
}

TEST_P(ShapesTest, FewChannelsRunAlongTheRow) {
  ForEachSeed([](Dice& dice) {
    const int64_t groups = dice.Between(1, 4);
    const int64_t inputs = groups > 2 ? 1 : dice.Between(1, 4);
    const int64_t outputs = groups * (dice.OneIn(2) ? inputs : dice.Between(1, 3));
    const Window window = {.strides = {dice.Pick<int64_t>({1, 1, 2, 3})},
                           .dilations = {dice.Pick<int64_t>({1, 1, 2})},
                           .padding = Padding::Same(),
                           .borders = {AnyBorder(dice)}};
    Problem problem =
        GaussianConv({dice.Between(1, 2), dice.Between(1, 4), dice.Between(2, 70), groups * inputs},
                     {outputs, dice.Between(1, 3), dice.Between(1, 6), inputs},
                     {.window = window, .border_value = dice.Pick({0.0F, 7.0F})});
    Vary(dice, problem, dice.OneIn(3));
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
  });
  const Problem grey = GaussianConv({1, 99, 1}, {1, 9, 1}, {});
  const Plan plan = *MakeOperator(grey, GetParam())->Prepare(grey.input.shape);
  EXPECT_NE(plan.Describe()->find("on strips of"), std::string::npos) << *plan.Describe();
}

TEST_P(ShapesTest, TheEndsOfShortRowsAreGathered) {
  int gathered = 0;
  ForEachSeed([&](Dice& dice) {
    const int64_t groups = dice.Between(1, 3);
    const int64_t inputs = dice.Between(1, 3);
    Shape input = {dice.Between(1, 2)};
    Shape weights = {groups * dice.Between(1, 3)};
    Window window = {.padding = Padding::Same()};
    for (int64_t outer = dice.Between(0, 2); outer >= 0; --outer) {
      input.push_back(outer > 0 ? dice.Between(1, 12 / outer / outer) : dice.Between(4, 60));
      weights.push_back(outer > 0 ? dice.Between(1, 3) : dice.Between(5, 13));
      window.strides.push_back(dice.Pick<int64_t>({1, 1, 2, 4}));
      window.dilations.push_back(dice.Pick<int64_t>({1, 1, 1, 2}));
      window.borders.push_back(AnyBorder(dice));
    }
    input.push_back(groups * inputs);
    weights.push_back(inputs);
    Problem problem =
        GaussianConv(input, weights, {.window = window, .border_value = dice.Pick({0.0F, 7.0F})});
    Vary(dice, problem, dice.OneIn(3));
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
    gathered += KernelOf(problem, GetParam()).ends_with("gathering the rows' ends") ? 1 : 0;
  });
  EXPECT_GT(gathered, 0);
}

TEST_P(ShapesTest, LargeWeightsOnASmallMapGoTapByTap) {
  for (int seed = 1; seed <= 4; ++seed) {
    Dice dice(seed);
    const Window window = {.strides = {seed == 2 ? 2 : 1}, .padding = Padding::Same()};
    Problem problem = GaussianConv(
        {seed == 3 ? 2 : 1, 3, 4, 101}, {163, 5, 5, 101},
        {.window = window, .activation = Activation::Relu(), .algorithm = ConvAlgorithm::kDirect});
    if (seed == 4) problem.op = Op::kConvTranspose;
    Vary(dice, problem, false);
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
    EXPECT_TRUE(KernelOf(problem, GetParam()).ends_with("tap by tap")) << seed;
  }
}

TEST_P(ShapesTest, DepthwiseKernelsOfAnyWidthSlideOnEitherAxis) {
  ForEachSeed([](Dice& dice) {
    const auto channels = dice.Pick<int64_t>({16, 19, 37});
    Shape input = {1, dice.Between(1, 3), dice.Between(2, 36), channels};
    Shape weights = {channels, dice.Between(1, 2), dice.Between(2, 23), 1};
    if (dice.OneIn(3)) {
      std::swap(input[1], input[2]);
      weights = {channels, weights[2], 1, 1};
    }
    const bool bytes = dice.OneIn(4);
    const Window window = {.strides = {dice.Between(1, 2)},
                           .dilations = {dice.Pick<int64_t>({1, 1, 3})},
                           .padding = Padding::Same(),
                           .borders = {AnyBorder(dice)}};
    Problem problem = GaussianConv(input, weights, {.window = window});
    Vary(dice, problem, bytes);
    const std::string algorithm = ExpectCorrectInAnyStyle(problem, GetParam(), dice);
    // The direct tile takes those whose outputs share few inputs.
    const bool shares_many =
        window.strides[0] == 1 && window.dilations[0] == 1 && weights[1] * weights[2] > 4;
    EXPECT_TRUE(bytes || !shares_many || algorithm == "depthwise_sliding") << algorithm;
  });
}

TEST_P(ShapesTest, TransposedPhasesBecomeChannels) {
  ForEachSeed([](Dice& dice) {
    const auto stride = dice.Pick<int64_t>({16, 31});
    const int64_t width = dice.OneIn(30) ? 300 : dice.Between(2, 9);
    const Padding cropped = Padding::Explicit({{0, 0}, {dice.Between(0, 20), dice.Between(0, 9)}});
    ConvOptions options = {.window = {.strides = {dice.Between(1, 2), stride},
                                      .padding = dice.OneIn(2) ? Padding::Same() : cropped}};
    Problem problem = GaussianConv(
        {dice.Between(1, 2), dice.Between(1, 2), width, 3},
        {dice.Between(1, 2), dice.Between(1, 2), stride * dice.Between(1, 3), 3}, options);
    problem.op = Op::kConvTranspose;
    Vary(dice, problem, dice.OneIn(3));
    EXPECT_EQ(ExpectCorrectInAnyStyle(problem, GetParam(), dice), "direct_phases");
  });
}

TEST_P(ShapesTest, PoolsOfFewChannelsRunAlongTheRow) {
  ForEachSeed([](Dice& dice) {
    const Shape shape = {dice.Between(1, 2), dice.Between(2, 9),
                         dice.OneIn(30) ? 1100 : dice.Between(20, 150), dice.Between(1, 5)};
    Problem problem = {.op = Op::kPool, .input = Gaussian(shape, 1)};
    problem.pool.kind = dice.Pick({PoolKind::kMax, PoolKind::kAverage});
    if (dice.OneIn(4)) {
      problem.pool.global = true;
    } else {
      const bool large = dice.OneIn(4);
      problem.pool.kernel = {large ? 8 : dice.Between(1, 4), large ? 20 : dice.Between(1, 4)};
      problem.pool.window = {.strides = {large ? 17 : dice.Between(1, 3)},
                             .padding = Padding::Same(),
                             .borders = {AnyBorder(dice)}};
      problem.pool.count_padding = problem.pool.kind == PoolKind::kAverage && dice.OneIn(2);
    }
    problem.pool.type =
        dice.Pick({DataType::kFloat32, DataType::kFloat32, DataType::kInt8, DataType::kUint8});
    if (problem.pool.type != DataType::kFloat32) {
      const int32_t lowest = problem.pool.type == DataType::kInt8 ? -128 : 0;
      problem.input = WholeNumbers(shape, lowest, lowest + 255, 1);
      problem.pool.zero_point = 5;
    } else if (dice.OneIn(2)) {
      PlantNan(dice, problem.input);
    }
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
  });
}

TEST_P(ShapesTest, APoolIsSeparableAtAnyWidth) {
  Dice dice(1);
  for (const Border border : {Border::kConstant, Border::kWrap}) {
    Problem problem = {
        .op = Op::kPool,
        .pool = {PoolKind::kAverage, {7, 7}, {.padding = Padding::Same(), .borders = {border}}},
        .input = Gaussian({1, 7, 8200, 1}, 1)};
    EXPECT_EQ(ExpectCorrectInAnyStyle(problem, GetParam(), dice), "pool_separable");
    problem.op = Op::kPoolGradient;
    problem.prepare = {{7, 8200}};
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
  }
}

TEST_P(ShapesTest, GradientsOfLargeAveragesGoOneAxisAtATime) {
  for (int seed = 1; seed <= 12; ++seed) {
    Dice dice(seed);
    // A side of 90 is summed in doubles.
    const int64_t side = seed == 1 ? 90 : dice.Between(8, 14);
    const Shape shape = {dice.Between(1, 2), 13, side + 4,
                         seed == 1 ? 2 : dice.Pick<int64_t>({3, 70})};
    Problem problem = {.op = Op::kPoolGradient,
                       .pool = {PoolKind::kAverage,
                                {9, side},
                                {.padding = Padding::Same(), .borders = {AnyBorder(dice)}}},
                       .prepare = {{shape[1], shape[2]}},
                       .input = Gaussian(shape, 1)};
    problem.pool.count_padding = dice.OneIn(2);
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
  }
}

}  // namespace
}  // namespace padless::testing
