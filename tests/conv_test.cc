// What random problems are too small or too unlikely to reach in convolution.
#include <limits>
#include <map>

#include "tests/harness.h"

namespace padless::testing {
namespace {

using ConvTest = IsaTest;
PADLESS_ON_EVERY_ISA(ConvTest);

// Weights of `shape`, whose dimension i is dimension order[i] of the dense `source`.
Array Permuted(const Array& source, const std::vector<int>& order, const Shape& shape) {
  Array result;
  result.shape = shape;
  for (int64_t index = 0; index < Volume(shape); ++index) {
    int64_t from = 0;
    for (int64_t rest = index, i = std::ssize(order) - 1; i >= 0;
         rest /= source.shape[order[i--]]) {
      from += rest % source.shape[order[i]] *
              Volume({source.shape.begin() + order[i] + 1, source.shape.end()});
    }
    result.values.push_back(source.values[from]);
  }
  return result;
}

TEST(Conv, EveryWeightLayoutGivesTheSameAnswer) {
  for (const int64_t depth : {2, 1}) {
    const Problem problem = GaussianConv({1, 5, 6, 4 * depth}, {12, 2, 3, depth});
    const Answer expected = *Solve(problem);
    Array split = problem.weights;
    split.shape = {4, 3, 2, 3, depth};  // [group, output, height, width, input]
    std::map<WeightLayout, Array> layouts = {
        {WeightLayout::kHWIO, Permuted(split, {2, 3, 4, 0, 1}, {2, 3, depth, 12})},
        {WeightLayout::kOIHW, Permuted(split, {0, 1, 4, 2, 3}, {12, depth, 2, 3})},
        {WeightLayout::kIOHW, Permuted(split, {0, 4, 1, 2, 3}, {4 * depth, 3, 2, 3})},
        {WeightLayout::kHWOI, Permuted(split, {2, 3, 1, 0, 4}, {2, 3, 3, 4 * depth})}};
    if (depth == 1) {
      layouts[WeightLayout::kHWIM] = Permuted(split, {2, 3, 4, 0, 1}, {2, 3, 4, 3});
      layouts[WeightLayout::k1HWO] = Permuted(split, {4, 2, 3, 0, 1}, {1, 2, 3, 12});
    }
    for (const auto& [layout, array] : layouts) {
      const Buffer weights(array, DataType::kFloat32, Guard::kAfter, /*gap=*/1);
      const Buffer bias(problem.bias, DataType::kFloat32);
      const Result<Operator> op = MakeConv({weights.view(), layout}, bias.view(), problem.conv);
      ASSERT_TRUE(IsOk(op.status()));
      EXPECT_TRUE(SameBits(Solve(*op, problem)->output, expected.output))
          << static_cast<int>(layout);
    }
  }
}

TEST(Conv, TheOneCallFunctionsWork) {
  const std::array<float, 3> input = {1, 2, 3};
  const std::array<float, 2> kernel = {10, 1};
  const ConstTensorView x(input.data(), {1, 3, 1});
  const Weights weights({kernel.data(), {1, 2, 1}}, WeightLayout::kOHWI);
  const auto values = [](const Result<Tensor>& y) {
    return y.ok() ? std::vector(y->data<float>(), y->data<float>() + y->size())
                  : std::vector<float>();
  };
  EXPECT_EQ(values(Conv(x, weights, {})), (std::vector<float>{12, 23}));
  EXPECT_EQ(values(Conv(x, weights, {}, {.window = {.padding = Padding::Explicit({{1, 0}})}})),
            (std::vector<float>{1, 12, 23}));
  EXPECT_EQ(values(ConvTranspose(x, weights, {})), (std::vector<float>{10, 21, 32, 3}));
  EXPECT_EQ(values(Pool(x, {.kernel = {2}})), (std::vector<float>{2, 3}));
  EXPECT_EQ(values(Pad(x, {.pads = {{}, {1, -1}, {}}, .value = 7})), (std::vector<float>{7, 1, 2}));
}

TEST_P(ConvTest, EmptyTensorsSucceed) {
  ExpectCorrect(GaussianConv({0, 5, 5, 8}, {8, 3, 3, 8}), GetParam());
  ExpectCorrect(GaussianConv({1, 2, 5, 8}, {8, 3, 3, 8}), GetParam());
  ExpectCorrect(GaussianConv({1, 5, 5, 8}, {0, 3, 3, 8}), GetParam());
  // Nothing but padding, or no channels: the output is the bias.
  for (const Shape& weights : {Shape{8, 3, 3, 8}, Shape{8, 3, 3, 1}}) {
    ConvOptions options = {.window = {.padding = Padding::Explicit({{2, 7}})}};
    ExpectCorrect(GaussianConv({1, 0, 5, 8}, weights, options), GetParam());
    ExpectCorrect(GaussianConv({1, 5, 0, 8}, weights, options), GetParam());
  }
  ExpectCorrect({.input = Array({1, 4, 0}), .weights = Array({5, 2, 0}), .bias = Gaussian({5}, 1)},
                GetParam());
}

TEST_P(ConvTest, TheAlgorithmFollowsTheWeightsAndTheHint) {
  const auto algorithm_for = [&](const Problem& problem) {
    return std::string(
        MakeOperator(problem, GetParam())->Prepare(problem.input.shape)->algorithm());
  };
  Problem problem = GaussianConv({1, 16, 16, 64}, {64, 3, 3, 64}, Same());
  EXPECT_EQ(algorithm_for(problem), "winograd");
  problem.conv.input_size_hint = {1};
  EXPECT_EQ(algorithm_for(problem), "direct");
  problem.conv.input_size_hint = {56};
  EXPECT_TRUE(algorithm_for(problem).starts_with("winograd"));
  problem.weights.values[0] = INFINITY;
  EXPECT_EQ(algorithm_for(problem), "direct");
  EXPECT_EQ(algorithm_for(GaussianConv({1, 9, 9, 32}, {32, 5, 5, 1})), "depthwise_sliding");
  // Without a hint, an input that is too small to gain runs directly.
  EXPECT_EQ(algorithm_for(GaussianConv({1, 1, 1, 64}, {64, 3, 3, 64}, Same())), "direct");
  EXPECT_EQ(algorithm_for(GaussianConv({1, 2, 64}, {64, 7, 64}, Same())), "direct");
  EXPECT_EQ(algorithm_for(GaussianConv({1, 500, 64}, {64, 7, 64}, Same())), "winograd");
}

TEST_P(ConvTest, ABatchRepaysLargerWeights) {
  Problem problem = GaussianConv({1, 4, 4, 256}, {256, 3, 3, 256}, Same());
  problem.conv.input_size_hint = {4};
  const int64_t for_one = MakeOperator(problem, GetParam())->packed_bytes();
  problem.conv.batch_hint = 64;
  EXPECT_TRUE(KernelOf(problem, GetParam()).find("F(4,3) x F(4,3)") != std::string::npos);
  EXPECT_GT(MakeOperator(problem, GetParam())->packed_bytes(), for_one);
}

TEST_P(ConvTest, WinogradIsChosenForEveryKindOfLongKernel) {
  const auto is_chosen = [&](const Shape& input, const Shape& weights, int64_t dilation = 1,
                             Op op = Op::kConv) {
    Problem problem = GaussianConv(input, weights, Same());
    problem.op = op;
    problem.conv.window.dilations = {dilation};
    problem.conv.window.strides = {op == Op::kConv ? 1 : 2};
    problem.conv.input_size_hint = {input.begin() + 1, input.end() - 1};
    return KernelOf(problem, GetParam()).starts_with("winograd");
  };
  EXPECT_TRUE(is_chosen({1, 500, 128}, {128, 3, 128}));
  EXPECT_TRUE(is_chosen({1, 500, 32}, {32, 41, 32}, 3));
  EXPECT_TRUE(is_chosen({1, 17, 17, 64}, {64, 7, 1, 64}));
  EXPECT_TRUE(is_chosen({1, 32, 32, 32}, {32, 5, 5, 32}, 2));
  EXPECT_TRUE(is_chosen({1, 12, 12, 12, 32}, {32, 3, 3, 3, 32}));
  EXPECT_TRUE(is_chosen({1, 28, 28, 128}, {128, 3, 3, 32}));
  EXPECT_TRUE(is_chosen({1, 32, 32, 64}, {64, 4, 4, 64}, 1, Op::kConvTranspose));
  EXPECT_FALSE(is_chosen({1, 28, 28, 128}, {128, 3, 3, 4}));
  EXPECT_FALSE(is_chosen({1, 20, 20, 64}, {64, 3, 3, 64}, 24));
}

TEST_P(ConvTest, ACausalAxisNeverReadsALaterRow) {
  const auto last_row_read = [&](const Shape& input, const Shape& weights, std::vector<Pads> pads,
                                 ConvAlgorithm algorithm = ConvAlgorithm::kAuto) {
    const Problem problem = GaussianConv(
        input, weights,
        {.window = {.padding = Padding::Explicit(std::move(pads))}, .algorithm = algorithm});
    return MakeOperator(problem, GetParam())->Prepare(input)->InputRows({0, 1})->back().end - 1;
  };
  EXPECT_EQ(last_row_read({1, 500, 64}, {64, 7, 64}, {{6, 0}}), 0);
  EXPECT_EQ(last_row_read({1, 40, 40, 64}, {64, 3, 3, 64}, {{2, 0}, {2, 0}}), 0);
  EXPECT_EQ(last_row_read({1, 40, 40, 64}, {64, 3, 3, 64}, {{2, 0}, {1, 1}}), 0);
  EXPECT_GT(last_row_read({1, 500, 64}, {64, 7, 64}, {{6, 0}}, ConvAlgorithm::kWinograd), 0);
}

TEST(Conv, WinogradPacksAsManyWeightsAsItsTransformsHavePoints) {
  ConvOptions options = Same(ConvAlgorithm::kWinograd);
  EXPECT_EQ(MakeOperator(GaussianConv({1, 1, 1, 16}, {16, 3, 3, 16}, options), Isa::kAuto)
                ->packed_bytes(),
            sizeof(float) * (36 + 9) * 16 * 16);
  options.input_size_hint = {5040};
  for (const int64_t taps : {2, 3, 7, 11}) {
    const Problem problem = GaussianConv({1, 1, 1, 16}, {16, taps, taps, 16}, options);
    EXPECT_LE(MakeOperator(problem, Isa::kAuto)->packed_bytes(),
              9 * problem.weights.values.size() * sizeof(float));
  }
}

TEST(Conv, UpsampledTapsMergeIntoFourFiltersOfTwoByTwo) {
  ConvOptions options = Same(ConvAlgorithm::kDirect);
  options.upsample = {2};
  const Problem problem = GaussianConv({1, 8, 8, 4}, {4, 3, 3, 4}, options);
  const std::string text =
      *MakeOperator(problem, Isa::kAuto)->Prepare(problem.input.shape)->Describe();
  EXPECT_NE(text.find("outputs 2..14 by 2: taps 2..3 read 0..1, moving by 1"), std::string::npos)
      << text;
  EXPECT_NE(text.find("outputs 1..13 by 2: taps 0..1 read 0..1, moving by 1"), std::string::npos)
      << text;
}

TEST_P(ConvTest, ActivationsHoldAtTheExtremes) {
  Problem problem = {.input = Array({1, 12, 1}), .weights = Array({1, 1, 1}, 1)};
  problem.input.values = {-3e38F, -200, -88.5, -9, -1e-30F, 0, 0.5, 9, 88.5, 3e38F, INFINITY, NAN};
  for (const Activation activation :
       {Activation::Relu6(), Activation::LeakyRelu(0.5F), Activation::Sigmoid(), Activation::Silu(),
        Activation::HardSwish(), Activation::Gelu()}) {
    problem.conv.activation = activation;
    const Array expected = Reference(problem).output;
    const auto tolerance = [&](size_t i) {
      return 4 * std::numeric_limits<float>::epsilon() * (std::abs(expected.values[i]) + 1);
    };
    EXPECT_EQ(Difference(Solve(problem, GetParam())->output, expected, tolerance), "")
        << static_cast<int>(activation.kind);
  }
}

TEST(Conv, InputRowsNameTheHaloAndBothEndsOfAWrap) {
  const auto rows = [](ConvAlgorithm algorithm, Border border, Interval outputs) {
    ConvOptions options = Same(algorithm);
    options.window.borders = {border};
    const Problem problem = GaussianConv({1, 20, 4, 32}, {32, 3, 3, 32}, options);
    return *MakeOperator(problem, Isa::kAuto)->Prepare(problem.input.shape)->InputRows(outputs);
  };
  using Rows = std::vector<Interval>;
  EXPECT_EQ(rows(ConvAlgorithm::kDirect, Border::kConstant, {5, 7}), (Rows{{4, 8}}));
  EXPECT_EQ(rows(ConvAlgorithm::kDirect, Border::kWrap, {0, 2}), (Rows{{0, 3}, {19, 20}}));
  EXPECT_EQ(rows(ConvAlgorithm::kWinograd, Border::kReflect, {5, 7}), (Rows{{3, 9}}));
  EXPECT_EQ(rows(ConvAlgorithm::kWinograd, Border::kReflect, {5, 5}), Rows());
}

TEST(Conv, WorkspaceDoesNotGrowWithTheImage) {
  for (const Shape& weights :
       {Shape{64, 3, 3, 64}, {8, 3, 3, 1024}, {64, 7, 7, 3}, {64, 5, 5, 1}, {512, 7, 7, 1}}) {
    const int64_t channels = weights.back() == 1 ? weights[0] : weights.back();
    const Operator op =
        *MakeOperator(GaussianConv({1, 1, 1, channels}, weights, Same()), Isa::kAuto);
    const size_t bytes = op.Prepare({32, 2160, 3840, channels})->WorkspaceBytes(1);
    EXPECT_EQ(bytes, op.Prepare({1, 224, 224, channels})->WorkspaceBytes(1));
    EXPECT_LT(bytes, 2000000);
  }
}

}  // namespace
}  // namespace padless::testing
