// Skipping the multiplies by zero: when it happens, and that it changes no bit.
#include <cfenv>
#include <set>

#include "src/ops/conv/conv.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "src/ops/conv/direct/zero_skipper.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

class Zeros : public IsaTest {
 protected:
  // A smaller L1 would make the sparse tile too slow to be chosen.
  const internal::ScopedCaches caches_{{48 << 10, 1 << 20}};
};
PADLESS_ON_EVERY_ISA(Zeros);

// The last output has an infinite weight, which keeps the others on the direct tile.
Array DenseOutput(Problem problem, Isa isa, const Array& for_last_channel) {
  problem.weights.values.back() = INFINITY;
  Array output = Solve(problem, isa)->output;
  for (size_t i = output.shape.back() - 1; i < output.values.size(); i += output.shape.back())
    output.values[i] = for_last_channel.values[i];
  return output;
}

void ExpectTheDenseBits(const Problem& problem, Isa isa) {
  const Array output = Solve(problem, isa)->output;
  EXPECT_TRUE(SameBits(output, DenseOutput(problem, isa, output)));
}

Problem SparseConv(const Shape& input, const Shape& weights, int64_t percent) {
  Problem problem = GaussianConv(input, weights, Same(ConvAlgorithm::kDirect));
  Scatter(problem.input, 0, percent, 5);
  return problem;
}

TEST_P(Zeros, RandomLayersHaveTheBitsOfTheDirectTile) {
  Dice dice(FromEnvironment("PADLESS_TEST_SEED", 1));
  for (int64_t i = 0; i < FromEnvironment("PADLESS_TEST_CASES", 300) / 10 && !HasFailure(); ++i) {
    const int64_t groups = dice.Pick({1, 1, 2});
    const int64_t inputs = dice.Pick({32, 64, 77, 130});
    const int64_t outputs = groups * dice.Pick({48, 96, 125, 128, 192, 200});
    Problem problem = SparseConv(
        {dice.Between(1, 2), dice.Between(1, 7), dice.Between(2, 9), groups * inputs},
        {outputs, dice.Between(1, 2), dice.Pick({1, 1, 3}), inputs}, dice.Pick({55, 80, 97, 100}));
    problem.conv.window.strides = {dice.Between(1, 2)};
    problem.conv.activation = dice.Pick({Activation{}, Activation::Relu(), Activation::Silu()});
    if (dice.OneIn(4)) {
      problem.op = Op::kConvTranspose;
    } else {
      problem.conv.window.borders = {
          dice.Pick({Border::kConstant, Border::kReflect, Border::kWrap})};
    }
    if (dice.OneIn(2)) problem.residual = Gaussian(Solve(problem, GetParam())->output.shape, 6);
    ExpectCorrectInAnyStyle(problem, GetParam(), dice);
    ExpectTheDenseBits(problem, GetParam());
  }
}

TEST_P(Zeros, PrunedLayersAreRightAlsoWhereAZeroWeightMeetsAnInfinity) {
  Dice dice(FromEnvironment("PADLESS_TEST_SEED", 1));
  std::set<std::string> reached;
  for (int64_t i = 0; i < FromEnvironment("PADLESS_TEST_CASES", 300) / 10 && !HasFailure(); ++i) {
    const int64_t inputs = dice.Pick({30, 48, 97, 201});
    Problem problem =
        GaussianConv({dice.Between(1, 2), dice.Between(1, 13), dice.Between(1, 15), inputs},
                     {dice.Pick({29, 64, 70, 530}), 1, 1, inputs}, Same(ConvAlgorithm::kDirect));
    Scatter(problem.weights, 0, dice.Pick({85, 97, 100}), 7);
    problem.conv.window.strides = {dice.Pick({1, 1, 2})};
    problem.conv.activation = dice.Pick({Activation{}, Activation::Relu(), Activation::Silu()});
    if (dice.OneIn(2)) problem.residual = Gaussian(Solve(problem, GetParam())->output.shape, 6);
    if (dice.OneIn(2))
      problem.input.values[dice.Between(0, inputs - 1)] = dice.Pick({INFINITY, NAN});
    reached.insert(ExpectCorrectInAnyStyle(problem, GetParam(), dice));
  }
  EXPECT_EQ(reached.contains("direct_pruned"), HasSparseTiles(GetParam()));
}

TEST_P(Zeros, AZeroSumKeepsItsSignInEveryRoundingMode) {
  for (const int mode : {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD}) {
    for (const double bias : {0.0, -0.0}) {
      Problem problem = SparseConv({1, 8, 8, 128}, {128, 1, 1, 128}, 99);
      problem.bias = Array({128}, bias);
      // These products underflow, to a zero of their own sign.
      for (double& weight : problem.weights.values) weight *= 0x1p-100;
      for (double& input : problem.input.values) input *= 0x1p-100;
      std::fesetround(mode);
      ExpectTheDenseBits(problem, GetParam());
      std::fesetround(FE_TONEAREST);
    }
  }
}

TEST_P(Zeros, ZeroTimesAnInfiniteWeightIsNan) {
  Problem problem = SparseConv({1, 8, 8, 128}, {128, 1, 1, 128}, 100);
  problem.weights.values[0] = INFINITY;
  EXPECT_TRUE(std::isnan(Solve(problem, GetParam())->output.values[0]));
}

TEST_P(Zeros, EachGroupOfPixelsTakesTheTileThatSuitsIt) {
  constexpr int64_t kPixels = 600;
  constexpr int64_t kChannels = 384;
  const std::vector<float> weights(kChannels * kChannels, 1);
  const internal::ConvProblem conv =
      *ReadConv(*internal::SelectMachine(GetParam()),
                {{weights.data(), {kChannels, 1, kChannels}}, WeightLayout::kOHWI}, {}, {}, false);
  const auto& kernel = GeneralDirectKernel(*conv.machine.kernels, conv.spec.types);
  if (!HasSparseTiles(GetParam())) GTEST_SKIP() << "SSE2 has no sparse tile";
  const internal::DirectFilter filter(kernel, conv.spec, conv.filter, conv.machine);
  internal::ScratchLayout layout;
  const internal::ZeroSkipper skipper(filter, conv.machine.caches, layout);
  const internal::AlignedBytes scratch = internal::AllocateAligned(layout.bytes());

  // Only the first third has no zeros.
  std::vector<float> input(kPixels * kChannels);
  std::fill_n(input.begin(), input.size() / 3, 1);
  input.back() = 3;
  std::vector<float> output(input.size());
  const internal::Box pixels = internal::Box::Whole({1, kPixels}, 2);
  const auto operand = [&](std::vector<float>& values) {
    return internal::Operand::Holding(pixels.With({0, kChannels}), values.data(), 4, 4 * kChannels);
  };
  const std::array axes = {*PlanAxis({.input_size = 1}), *PlanAxis({.input_size = kPixels})};
  std::vector<Interval> dense;
  skipper.Convolve(axes, {pixels, {0, kChannels}}, {operand(input), operand(output)}, {},
                   {layout, scratch.get()},
                   [&](const internal::Region& part) { dense.push_back(part.pixels.ranges[1]); });
  EXPECT_EQ(dense, (std::vector<Interval>{{0, kPixels / 3}}));
  EXPECT_EQ(output.back(), 3);
}

}  // namespace
}  // namespace padless::testing
