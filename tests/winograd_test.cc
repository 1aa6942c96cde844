// Winograd's accuracy: on noise, on inputs as they really come, and with filters that were
// designed.
#include "tests/harness.h"
#include "tests/support/texture.h"

namespace padless::testing {
namespace {

using WinogradTest = IsaTest;
PADLESS_ON_EVERY_ISA(WinogradTest);

// On the problem's inputs, and on the same after a ReLU.
void ExpectStatedError(Problem problem) {
  for (const bool rectified : {false, true}) {
    for (double& value : problem.input.values) value = rectified ? std::max(value, 0.0) : value;
    const Array expected = Reference(problem).output;
    for (const Isa isa : AvailableIsas()) {
      EXPECT_TRUE(KernelOf(problem, isa).starts_with("winograd")) << KernelOf(problem, isa);
      EXPECT_EQ(Difference(Solve(problem, isa)->output, expected, 1e-5 * LargestFinite(expected)),
                "")
          << KernelOf(problem, isa);
    }
  }
}

TEST(Winograd, For3x3StaysWithinItsStatedError) {
  ConvOptions options = Same(ConvAlgorithm::kWinograd);
  for (const int64_t size : {2, 8, 56}) {
    options.input_size_hint = {size};
    for (const int64_t channels : {32, 1024, 4096}) {
      ExpectStatedError(GaussianConv({1, 8, 8, channels}, {8, 3, 3, channels}, options));
    }
  }
}

// A large hint asks for the largest transforms that the error allows.
TEST(Winograd, OnAnyAxisStaysWithinItsStatedError) {
  ConvOptions options = Same(ConvAlgorithm::kWinograd);
  options.input_size_hint = {5040};
  for (const int64_t channels : {8, 32, 64, 512}) {
    for (const int64_t taps : {2, 3, 4, 5, 6, 7, 9, 11, 31}) {
      ExpectStatedError(GaussianConv({1, 60, channels}, {16, taps, channels}, options));
    }
    for (const int64_t taps : {2, 3, 5, 7}) {
      ExpectStatedError(GaussianConv({1, 8, 9, channels}, {8, taps, taps, channels}, options));
    }
    ExpectStatedError(GaussianConv({1, 4, 5, 6, channels}, {8, 3, 3, 3, channels}, options));
  }
}

// Weights that match a stretch of the input give a sum of squares, whose terms never cancel.
TEST(Winograd, OnAMatchedFilterStaysWithinItsStatedError) {
  for (uint64_t seed = 0; seed < 256; ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = {.op = Op::kConvTranspose,
                       .conv = {.algorithm = ConvAlgorithm::kWinograd},
                       .input = WholeNumbers({1, 86, 80}, -9, 9, seed),
                       .weights = WholeNumbers({1, 3, 80}, -9, 9, seed)};
    for (double& w : problem.weights.values) w /= 16;  // Whole ones would get exact transforms.
    ExpectStatedError(problem);
  }
}

// So many channels leave room for too few tiles, unless they are transformed a slab at a time.
TEST_P(WinogradTest, TakesMoreChannelsThanItsWorkspaceHolds) {
  Problem problem = GaussianConv({1, 20, 20, 600}, {70, 3, 3, 600}, Same(ConvAlgorithm::kWinograd));
  problem.conv.batch_hint = 64;
  EXPECT_NE(KernelOf(problem, GetParam()).find("F(4,3) x F(4,3)"), std::string::npos);
  const Operator op = *MakeOperator(problem, GetParam());
  EXPECT_LT(op.Prepare(problem.input.shape)->WorkspaceBytes(1), sizeof(float) * 25 * 36 * 600 / 2);
  Problem direct = problem;
  direct.conv.algorithm = ConvAlgorithm::kDirect;
  const Array expected = Solve(direct, GetParam())->output;
  EXPECT_EQ(Difference(Solve(op, problem)->output, expected, 1e-5 * LargestFinite(expected)), "");
}

TEST_P(WinogradTest, SurvivesValuesThatOverflowItsTransforms) {
  Problem problem = GaussianConv({1, 8, 8, 16}, {16, 3, 3, 16}, Same(ConvAlgorithm::kWinograd));
  problem.input = Array(problem.input.shape, 3e38F);
  problem.weights = Array(problem.weights.shape, 0x1p-20);
  const Array expected = Reference(problem).output;
  EXPECT_EQ(
      Difference(Solve(problem, GetParam())->output, expected, 1e-5 * LargestFinite(expected)), "");
}

// Layers of each kind that kAuto runs with Winograd's transforms.
std::vector<Problem> TransformedLayers() {
  std::vector<Problem> layers;
  const auto add = [&](const Shape& input, const Shape& weights) -> Problem& {
    ConvOptions options = Same();
    options.input_size_hint = {input.size() == 3 ? 5040 : 60};
    return layers.emplace_back(GaussianConv(input, weights, options));
  };
  add({1, 13, 14, 32}, {32, 3, 3, 32});
  add({2, 70, 32}, {32, 11, 32}).conv.window.dilations = {3};
  add({1, 4, 6, 7, 24}, {32, 3, 3, 3, 24});
  add({1, 11, 12, 64}, {64, 3, 3, 32}).conv.window.borders = {Border::kReflect};
  add({1, 5, 6, 96}, {64, 3, 3, 96}).conv.upsample = {2};
  add({1, 120, 48}, {48, 9, 48}).conv.window.strides = {2};
  for (const int64_t taps : {4, 5}) {
    Problem& transposed = add({1, 6, 7, 48}, {32, taps, taps, 48});
    transposed.op = Op::kConvTranspose;
    transposed.conv.window.strides = {2};
  }
  return layers;
}

TEST_P(WinogradTest, AnErrorBelongsToItsOwnWindow) {
  for (const Problem& layer : TransformedLayers()) {
    for (int texture = 0; texture < kTextureCount; ++texture) {
      Problem problem = layer;
      problem.input = WithTexture(layer.input, static_cast<Texture>(texture),
                                  texture % 2 == 0 ? 30 : 1e9, texture);
      EXPECT_EQ(ExpectCorrect(problem, GetParam()), "winograd") << texture;
    }
  }
}

TEST_P(WinogradTest, AWindowOfZerosGivesWhatDirectGives) {
  for (Problem problem : TransformedLayers()) {
    const int64_t channels = problem.input.shape.back();
    const int64_t pixels = std::ssize(problem.input.values) / channels;
    std::fill(problem.input.values.begin() + (pixels / 5 + 1) * channels,
              problem.input.values.end(), 0);
    const Array scales = WindowScales(problem);
    ASSERT_GT(std::ranges::count(scales.values, 0), 0);
    const Array actual = Solve(problem, GetParam())->output;
    problem.conv.algorithm = ConvAlgorithm::kDirect;
    EXPECT_EQ(Difference(actual, Solve(problem, GetParam())->output,
                         [&](size_t i) { return scales.values[i] == 0 ? 0 : INFINITY; }),
              "");
  }
}

// Direct tiles are as right, so nothing else would notice a screen that let no tile pass.
TEST_P(WinogradTest, NoiseIsTransformedUpToTheBorders) {
  for (Problem problem : TransformedLayers()) {
    const Array actual = Solve(problem, GetParam())->output;
    problem.conv.algorithm = ConvAlgorithm::kDirect;
    const Array direct = Solve(problem, GetParam())->output;
    const int64_t channels = actual.shape.back();
    for (int64_t first = 0; first < std::ssize(actual.values); first += channels) {
      ASSERT_FALSE(std::equal(&actual.values[first], &actual.values[first] + channels,
                              &direct.values[first]))
          << "pixel " << first / channels << " of " << KernelOf(problem, GetParam());
    }
  }
}

TEST_P(WinogradTest, AGroupDoesNotHideBehindALouderOne) {
  Problem problem = GaussianConv({1, 12, 12, 64}, {64, 3, 3, 16}, Same(ConvAlgorithm::kWinograd));
  for (int64_t i = 0; i < std::ssize(problem.input.values); ++i) {
    if (i % 64 < 16 && i / 64 % 12 >= 5) problem.input.values[i] *= 0x1p-30;
  }
  problem.bias = {};
  ExpectCorrect(problem, GetParam());
}

TEST_P(WinogradTest, TinyInputsKeepTheirBound) {
  Problem problem = TransformedLayers().front();
  problem.bias = {};
  problem.input = WithTexture(problem.input, Texture::kSilences, 1, 1);
  for (double& value : problem.input.values) value *= 0x1p-90;
  ExpectCorrect(problem, GetParam());
}

// A few large weights, or equal ones, give less room for errors to cancel.
TEST_P(WinogradTest, UnusualFiltersKeepTheBound) {
  const Problem plain = GaussianConv({1, 300, 64}, {16, 7, 64}, Same());
  for (const double loudness : {1.0, 4.0, 12.0}) {
    Problem identity = plain;
    Problem grey = plain;
    for (int64_t i = 0; i < std::ssize(plain.weights.values); ++i) {
      identity.weights.values[i] =
          i % (int64_t{7} * 64) == 100 ? 1 : plain.weights.values[i] * 0x1p-14;
      grey.weights.values[i] = plain.weights.values[i / 64];
    }
    for (int64_t i = 0; i < std::ssize(plain.input.values); ++i) {
      const double level = i / 64 % 31 < 12 ? loudness : 1;
      identity.input.values[i] =
          static_cast<float>(std::copysign(1.37 * level, plain.input.values[i]));
      grey.input.values[i] = static_cast<float>(plain.input.values[i / 64] * level);
    }
    for (Problem problem : {identity, grey}) {
      problem.bias = {};
      const Array scales = WindowScales(problem);
      EXPECT_EQ(Difference(Solve(problem, GetParam())->output, Reference(problem).output,
                           [&](size_t i) { return 1e-5 * scales.values[i]; }),
                "");
    }
  }
}

// With such weights and inputs, nothing cancels: neither in the sums nor in their errors.
TEST_P(WinogradTest, ABlurStaysWithinATenthOfTheBound) {
  ConvOptions options = Same(ConvAlgorithm::kWinograd);
  options.input_size_hint = {5040};
  for (const int64_t taps : {3, 7}) {
    Problem problem = GaussianConv({1, 13, 14, 48}, {48, 3, taps, 48}, options);
    problem.bias = {};
    for (double& w : problem.weights.values) w = static_cast<float>(w + 40);
    for (double& x : problem.input.values) x = static_cast<float>(x + 1e4);
    const Array scales = WindowScales(problem);
    EXPECT_EQ(Difference(Solve(problem, GetParam())->output, Reference(problem).output,
                         [&](size_t i) { return 1e-6 * scales.values[i]; }),
              "");
  }
}

TEST(Winograd, IsNotChosenForAFilterOfOneSignOrOfWholeNumbers) {
  for (const Problem& layer : TransformedLayers()) {
    const auto first_output = Volume(layer.weights.shape) / layer.weights.shape[0];
    for (const auto change :
         {+[](double w) { return -std::abs(w); }, +[](double w) { return std::round(w); }}) {
      Problem problem = layer;
      std::transform(problem.weights.values.begin(), problem.weights.values.begin() + first_output,
                     problem.weights.values.begin(), change);
      EXPECT_TRUE(KernelOf(problem).starts_with("direct"));
    }
    Problem pruned = layer;
    std::fill_n(pruned.weights.values.begin(), first_output, 0);
    EXPECT_TRUE(KernelOf(pruned).starts_with("winograd"));
  }
}

TEST_P(WinogradTest, IsExactOnWholeNumbersIfItIsAskedFor) {
  for (const Problem& layer : TransformedLayers()) {
    for (const bool has_hint : {true, false}) {
      Problem problem = layer;
      problem.conv.algorithm = ConvAlgorithm::kWinograd;
      if (!has_hint) problem.conv.input_size_hint = {};
      problem.input = WholeNumbers(layer.input.shape, -9, 9, 1);
      problem.weights = WholeNumbers(layer.weights.shape, -9, 9, 2);
      problem.bias = WholeNumbers(layer.bias.shape, -9, 9, 3);
      const std::string kernel = KernelOf(problem, GetParam());
      EXPECT_TRUE(kernel.starts_with("winograd")) << kernel;
      EXPECT_EQ(Difference(Solve(problem, GetParam())->output, Reference(problem).output), "")
          << kernel;
    }
  }
}

TEST_P(WinogradTest, LargeWeightsAreTransformedOnDemand) {
  Dice dice(1);
  for (Problem problem :
       {GaussianConv({1, 23, 132}, {216, 7, 132}, Same(ConvAlgorithm::kWinograd)),
        GaussianConv({1, 5, 6, 144}, {152, 3, 3, 144}, Same(ConvAlgorithm::kWinograd))}) {
    const Shape& shape = problem.input.shape;
    problem.conv.input_size_hint = {shape.begin() + 1, shape.end() - 1};
    EXPECT_EQ(ExpectCorrectInAnyStyle(problem, GetParam(), dice), "winograd");
    EXPECT_LT(MakeOperator(problem, GetParam())->packed_bytes(), 5 * problem.weights.values.size());
  }
}

}  // namespace
}  // namespace padless::testing
