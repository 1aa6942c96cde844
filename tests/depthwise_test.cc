// The sliding tile's many paths, which random windows reach too seldom.
#include <cfloat>

#include "src/runtime/caches.h"
#include "tests/harness.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace padless::testing {
namespace {

using DepthwiseTest = IsaTest;
PADLESS_ON_EVERY_ISA(DepthwiseTest);

Problem SquareDepthwise(Dice& dice, const Shape& input) {
  const auto side = dice.Pick<int64_t>({3, 3, 3, 5, 7});
  Window window = {.strides = {dice.Between(1, 2)}, .padding = Padding::Same()};
  if (dice.OneIn(3)) window.borders = {static_cast<Border>(dice.Between(1, 4))};
  if (dice.OneIn(4)) window.padding = Padding::Explicit({{dice.Between(3, 6), dice.Between(3, 6)}});
  return GaussianConv(input, {input.back(), side, side, 1},
                      {.window = window, .activation = Activation::Relu()});
}

// Channels on both sides of one and of two vectors, and rows with every remainder of every tile.
Problem AnyDepthwise(Dice& dice) {
  return SquareDepthwise(dice, {dice.Between(1, 2), dice.Between(1, 7), dice.Between(1, 30),
                                dice.Pick<int64_t>({3, 8, 13, 16, 24, 32, 32, 37, 64})});
}

void ExpectSlidesCorrectly(const Problem& problem, Isa isa, Dice& dice) {
  const std::string algorithm = ExpectCorrectInAnyStyle(problem, isa, dice);
  // Strips take floats that do not fill a vector.
  const bool may_take_strips = !problem.conv.quantization && problem.input.shape.back() < 16;
  EXPECT_TRUE(may_take_strips || algorithm == "depthwise_sliding") << algorithm;
}

TEST_P(DepthwiseTest, OverlappingTilesAddAResidualOnce) {
  ForEachSeed([](Dice& dice) {
    Problem problem = AnyDepthwise(dice);
    if (dice.OneIn(2)) problem.residual = Gaussian(Reference(problem).output.shape, 4);
    if (dice.OneIn(4)) problem.weights.values.front() = INFINITY;
    ExpectSlidesCorrectly(problem, GetParam(), dice);
  });
}

void MakeBytes(Dice& dice, Problem& problem) {
  const DataType type = dice.Pick({DataType::kInt8, DataType::kUint8});
  const int32_t lowest = type == DataType::kInt8 ? -128 : 0;
  problem.input = WholeNumbers(problem.input.shape, lowest, lowest + 255, 1);
  problem.weights = WholeNumbers(problem.weights.shape, -128, 127, 2);
  problem.bias = WholeNumbers(problem.bias.shape, -9000, 9000, 3);
  problem.conv.border_value = dice.Pick({0.0F, 7.0F});
  if (dice.OneIn(2)) problem.conv.activation = Activation::None();
  // A border that reads as the byte 0 takes a path of its own.
  problem.conv.quantization = {{type, 1, dice.Pick({0, lowest + 100})},
                               {DataType::kInt8, 1, -100},
                               {0.002F},
                               dice.Pick({Rounding::kFp32, Rounding::kTfliteDouble})};
}

TEST_P(DepthwiseTest, PairedBytesAreExactAndPaddedWithTheBorderValue) {
  ForEachSeed([](Dice& dice) {
    // Threads take 256 channels at a time, which 264 and 290 overhang by less than a tile and more.
    const bool wide = dice.OneIn(8);
    Problem problem = SquareDepthwise(
        dice, {dice.Between(1, 2), dice.Between(1, wide ? 2 : 7), dice.Between(1, wide ? 8 : 30),
               wide ? dice.Pick<int64_t>({264, 290})
                    : dice.Pick<int64_t>({8, 13, 16, 24, 32, 37, 64, 75})});
    MakeBytes(dice, problem);
    ExpectSlidesCorrectly(problem, GetParam(), dice);
  });
}

// Which rows go together depends on which of them meet data.
TEST_P(DepthwiseTest, BytesPairAnyRowsOfAnyRank) {
  ForEachSeed([](Dice& dice) {
    Shape input = {1};
    Shape weights = {dice.Pick<int64_t>({15, 20, 33})};
    ConvOptions options = {.window = {.padding = Padding::Explicit({})}};
    for (int64_t outer = dice.Between(0, 2); outer >= 0; --outer) {
      input.push_back(dice.Between(1, outer > 0 ? 3 : 12));
      weights.push_back(outer > 0 ? dice.Between(1, 4) : dice.Pick<int64_t>({3, 3, 5}));
      options.window.strides.push_back(dice.Between(1, 2));
      options.window.padding.pads.push_back({dice.Between(1, 3), dice.Between(3, 4)});
      options.window.borders.push_back(dice.OneIn(4) ? Border::kWrap : Border::kConstant);
      options.upsample.push_back(dice.OneIn(5) ? 2 : 1);
    }
    input.push_back(weights[0]);
    weights.push_back(1);
    Problem problem = GaussianConv(input, weights, options);
    MakeBytes(dice, problem);
    ExpectSlidesCorrectly(problem, GetParam(), dice);
  });
}

TEST_P(DepthwiseTest, ChannelsThatCrowdTheCacheAreReadThroughScratch) {
  const internal::ScopedCaches caches({32 << 10, 1 << 20});
  for (int seed = 1; seed <= 6; ++seed) {
    Dice dice(seed);
    // Either side in turn is longer than a block.
    const Shape shape = seed % 2 == 0 ? Shape{1, 31, 4, 1024} : Shape{2, 3, 30, 1024};
    const int64_t side = seed > 2 ? 7 : 5;
    const Window window = {.strides = {seed > 4 ? 2 : 1},
                           .padding = Padding::Same(),
                           .borders = {seed % 3 == 0 ? Border::kReflect : Border::kConstant}};
    const Problem problem = GaussianConv(shape, {1024, side, side, 1}, {.window = window});
    ExpectSlidesCorrectly(problem, GetParam(), dice);
    const Plan plan = *MakeOperator(problem, GetParam())->Prepare(shape);
    EXPECT_GT(plan.WorkspaceBytes(1), 20000) << *plan.Describe();
  }
}

#if defined(__x86_64__)
// A task with all the channels stores the last few by another path than a task with only those.
TEST_P(DepthwiseTest, EveryPathKeepsADenormalResultWhenDenormalInputsAreZero) {
  const Shape shape = {1, 14, 14, 67};
  Problem problem = GaussianConv(shape, {67, 7, 7, 1}, {.window = {.padding = Padding::Same()}});
  problem.bias = Array({67}, 1.5 * FLT_MIN);
  const Plan plan = *MakeOperator(problem, GetParam())->Prepare(shape);
  const std::vector<float> zeros(Volume(shape));
  const std::vector<float> residual(zeros.size(), -FLT_MIN);
  for (const int threads : {1, 2}) {
    std::vector<float> output(zeros.size());
    RunOptions options;
    options.executor = ShuffledExecutor(threads);
    options.residual = {residual.data(), shape};
    const unsigned plain = _mm_getcsr();
    _mm_setcsr(plain | 0x40U);
    const Status status = plan.Run({zeros.data(), shape}, {output.data(), shape}, options);
    _mm_setcsr(plain);
    EXPECT_TRUE(IsOk(status));
    EXPECT_EQ(std::count(output.begin(), output.end(), FLT_MIN / 2), Volume(shape)) << threads;
  }
}
#endif

TEST(Depthwise, RowsThatAStrideStepsOverAreNotCopiedToScratch) {
  const Shape shape = {1, 32, 32, 1024};
  const auto workspace = [&](int64_t height) {
    const Problem problem =
        GaussianConv({1, 1, 1, 1024}, {1024, height, 7, 1}, {.window = {.strides = {2}}});
    return MakeOperator(problem, Isa::kAuto)->Prepare(shape)->WorkspaceBytes(1);
  };
  EXPECT_LT(workspace(1), 20000);
  EXPECT_GT(workspace(7), 20000);
}

// Its tile spans several vectors of one pixel, with every remainder.
TEST_P(DepthwiseTest, TheDirectAlgorithmTakesLongStrides) {
  ForEachSeed([](Dice& dice) {
    const int64_t channels = dice.Between(3, 140);
    const int64_t side = dice.Between(1, 5);
    const Window window = {.strides = {dice.Between(3, 4)},
                           .padding = Padding::Same(),
                           .borders = {static_cast<Border>(dice.Between(0, 4))}};
    Problem problem = GaussianConv({1, dice.Between(1, 7), dice.Between(1, 40), channels},
                                   {channels, side, side, 1}, {.window = window});
    if (dice.OneIn(2)) problem.residual = Gaussian(Reference(problem).output.shape, 4);
    EXPECT_NE(ExpectCorrectInAnyStyle(problem, GetParam(), dice), "depthwise_sliding");
  });
}

// The last channels of a pixel are loaded together with the first of the next.
TEST_P(DepthwiseTest, ANanStaysInItsChannel) {
  for (const int64_t channels : {3, 9, 19}) {
    Problem problem = GaussianConv({1, 3, 70, channels}, {channels, 2, 4, 1},
                                   {.window = {.strides = {2}, .padding = Padding::Same()}});
    for (size_t i = 0; i < problem.input.values.size(); i += channels)
      problem.input.values[i] = NAN;
    ExpectCorrect(problem, GetParam());
  }
}

TEST_P(DepthwiseTest, LongLinesSlideInSeveralPieces) {
  for (const int64_t stride : {1, 2}) {
    const Window window = {
        .strides = {stride}, .padding = Padding::Same(), .borders = {Border::kWrap}};
    ExpectCorrect(GaussianConv({2, 2000, 20}, {20, 5, 1}, {.window = window}), GetParam(),
                  {.band_rows = 601});
  }
}

}  // namespace
}  // namespace padless::testing
