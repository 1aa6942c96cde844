// What random problems are too unlikely to reach in 8 bits: the ends of sums, scales and clamps,
// and every width of a tail.
#include "src/ops/operator_impl.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using QuantizedTest = IsaTest;
PADLESS_ON_EVERY_ISA(QuantizedTest);

TEST_P(QuantizedTest, SumsReachTheEndsOfThirtyTwoBits) {
  constexpr int64_t kDepth = 65793;  // 255 * 128 * kDepth is 2^31 - 128.
  for (const Rounding rounding : {Rounding::kFp32, Rounding::kTfliteDouble}) {
    Problem problem = {.input = Array({1, 3, kDepth}, 127),
                       .weights = Array({2, 1, kDepth}, -128),
                       .bias = Array({2}, -128)};
    problem.conv.quantization = {
        {DataType::kInt8, 1, -128}, {DataType::kInt8, 1, 0}, {0x1p-25F}, rounding};
    EXPECT_EQ(Solve(problem, GetParam())->output.values, std::vector<double>(6, -64));
    problem.bias.values[1] = -129;
    EXPECT_TRUE(Refuses(Solve(problem, GetParam()).status(), "channel 1 can sum to -2147483649",
                        StatusCode::kUnsupported));
  }
}

// Without dot products, such a layer widens a few panels at a time. A zero point can take the
// weights out of 8 bits, and they are then held in 16.
TEST_P(QuantizedTest, LargePointwiseWeightsAreHeldInEightBits) {
  for (const int64_t l2 : {1 << 10, 1 << 16, 1 << 22}) {
    const internal::ScopedCaches caches({1 << 10, l2});
    for (const int32_t zero_point : {0, 9}) {
      Problem problem = {.input = WholeNumbers({1, 7, 50}, -128, 127, 1),
                         .weights = WholeNumbers({901, 1, 50}, -128, 127, 2)};
      problem.conv.quantization = {{DataType::kInt8, 1, 3},
                                   {DataType::kInt8, 1, 0},
                                   {0x1p-9F},
                                   Rounding::kFp32,
                                   {zero_point}};
      EXPECT_EQ(Solve(problem, GetParam())->output.values, Reference(problem).output.values);
      const int64_t bytes =
          internal::OperatorImpl::Of(*MakeOperator(problem, GetParam())).PackedBytes();
      EXPECT_LT(bytes, Volume(problem.weights.shape) * (zero_point == 0 ? 3 : 5) / 2);
    }
  }
}

// Each channel has a scale of its own, and sums that rise by 1 from pixel to pixel, past the point
// where its output takes a step. That point is a tie if the scale is a power of two.
Problem SumsAroundSteps(Dice& dice, bool depthwise) {
  constexpr int64_t kPixels = 17;
  const auto channels = dice.Pick<int64_t>({8, 19, 32, 70});
  Problem problem = {.conv = {.groups = depthwise ? channels : 1},
                     .input = Array({1, kPixels + 2, depthwise ? channels : 1}),
                     .weights = Array({channels, 3, 1}),
                     .bias = Array({channels})};
  for (int64_t i = 0; i < Volume(problem.input.shape); ++i) {
    const int64_t pixel = i / problem.input.shape.back();
    problem.input.values[i] = static_cast<double>(pixel - 8);
  }
  // With this input scale, a weight scale of 1 - 2^-23 rounds to a multiplier of 2^31.
  ConvQuantization quantization = {
      {DataType::kInt8, dice.OneIn(6) ? 1 + 0x1p-23F : 1},
      {dice.Pick({DataType::kInt8, DataType::kUint8}), 1, dice.Pick({0, 1, 127})},
      {},
      dice.Pick({Rounding::kFp32, Rounding::kTfliteDouble})};
  const int64_t largest = dice.OneIn(6) ? 3 : -1;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float fraction =
        dice.Pick({0.5F, 0.75F, 1 - 0x1p-23F, static_cast<float>(dice.Between(500, 999)) / 1000});
    const auto exponent = dice.Pick<int64_t>({0, -1, -30, -31, -32, dice.Between(-40, largest)});
    const float scale = std::ldexp(fraction, static_cast<int>(exponent));
    quantization.weight_scales.push_back(scale);
    const double step =
        static_cast<double>(dice.Between(-1, 1) * dice.Between(0, dice.OneIn(9) ? 70000 : 130));
    constexpr double kMostBias = 0x1p31 - 129;
    problem.bias.values[channel] =
        std::clamp(std::round((step + dice.Pick({-0.5, 0.5})) / scale), -kMostBias, kMostBias);
    problem.weights.values[channel * 3] = 1;
  }
  problem.conv.quantization = quantization;
  return problem;
}

TEST_P(QuantizedTest, EveryScaleRoundsAndClampsAsTheReferenceDoes) {
  ForEachSeed([](Dice& dice) {
    Problem problem = SumsAroundSteps(dice, /*depthwise=*/dice.OneIn(2));
    problem.conv.activation =
        dice.Pick({Activation::None(), Activation::Relu(), Activation::Clamp(-20, 6),
                   Activation::Clamp(3, 90), Activation::Clamp(-1, -1)});
    ExpectCorrect(problem, GetParam());
  });
}

// Inputs at both ends of their range, in the signs of the 6-point transform's largest row, under
// weights that are all alike. The largest products and sums then occur together.
TEST_P(QuantizedTest, WinogradIsExactUpToItsLimitsAndRefusesBeyond) {
  for (const auto& [channels, weight, kernel] :
       {std::tuple<int64_t, int, const char*>{114, -128, "F(4,3) x F(4,3)"},
        {115, -128, "F(2,3)"},
        {64, -227, "F(4,3) x F(4,3)"},
        {64, -228, "F(2,3)"},
        {1828, -128, "F(1,1)"},
        {3656, -128, ""}}) {
    SCOPED_TRACE(std::to_string(channels) + " weights of " + std::to_string(weight));
    Problem problem = {.conv = {.algorithm = ConvAlgorithm::kWinograd, .input_size_hint = {98}},
                       .input = Array({2, 6, 6, channels}, 255),
                       .weights = Array({16, 3, 3, channels}, -128)};
    problem.conv.quantization = {{DataType::kUint8}, {DataType::kInt32}, {1}};
    problem.conv.quantization->weight_zero_points = {-128 - weight};
    for (int64_t i = 0; i < 36 * channels; ++i) {
      if ((i / channels / 6 == 2) != (i / channels % 6 == 2)) problem.input.values[i] = 0;
    }
    const Result<Operator> op = MakeOperator(problem, GetParam());
    if (*kernel == 0) {
      EXPECT_TRUE(Refuses(op.status(), "sums could overflow", kUnsupported));
      continue;
    }
    const std::string description = *op->Prepare(problem.input.shape)->Describe();
    EXPECT_NE(description.find(kernel), std::string::npos) << description;
    const Result<Answer> tiled = Solve(problem, GetParam());
    problem.conv.algorithm = ConvAlgorithm::kDirect;
    EXPECT_EQ(tiled->output.values, Solve(problem, GetParam())->output.values);
    EXPECT_EQ(tiled->output.values.back(), 255.0 * 9 * weight * static_cast<double>(channels));
  }
}

// Each channel sums to a tie, to one beside it, or to the most or the least that it can.
Problem AveragesAroundTies(DataType type, int64_t taps) {
  const int64_t lowest = type == DataType::kInt8 ? -128 : 0;
  std::vector<int64_t> sums = {lowest * taps, (lowest + 255) * taps};
  for (const int64_t above : {0, 1, 126, 127, 128, 200, 253, 254}) {
    for (int64_t offset = -1; offset <= 1; ++offset)
      sums.push_back((lowest + above) * taps + taps / 2 + offset);
  }
  const int64_t channels = std::ssize(sums);
  Problem problem = {.op = Op::kPool, .input = Array({1, taps, channels})};
  problem.pool.kind = PoolKind::kAverage;
  problem.pool.global = true;
  problem.pool.type = type;
  for (int64_t i = 0; i < taps * channels; ++i) {
    const int64_t share = (sums[i % channels] - lowest * taps + i / channels) / taps;
    problem.input.values[i] = static_cast<double>(lowest + share);
  }
  return problem;
}

TEST_P(QuantizedTest, AveragesRoundExactlyAtEveryKindOfDivisor) {
  for (const int64_t taps :
       {2, 6, 14, 49, 127, 128, 129, 130, 258, 1022, 2046, 2047, 2048, 2050, 8191, 70000}) {
    SCOPED_TRACE(taps);
    for (const DataType type : {DataType::kInt8, DataType::kUint8}) {
      Problem problem = AveragesAroundTies(type, taps);
      ExpectCorrect(problem, GetParam());
      problem.pool.zero_point = 3;
      problem.pool.quantization = {0.5F, 0.5F, 8};
      ExpectCorrect(problem, GetParam());
      problem.input = WholeNumbers({1, taps, 3}, 0, 127, 1);  // So few channels go along the row.
      problem.pool.quantization->output_scale = 0.2F;
      ExpectCorrect(problem, GetParam());
    }
  }
}

TEST_P(QuantizedTest, ARescaledAverageMaySumPastThirtyTwoBits) {
  constexpr int64_t kSide = 3000;
  std::vector<uint8_t> image(kSide * kSide, 255);
  std::fill_n(image.begin(), kSide * kSide / 30, 15);  // The mean is 247.
  const PoolOptions options = {.kind = PoolKind::kAverage,
                               .global = true,
                               .zero_point = 1,
                               .max_isa = GetParam(),
                               .quantization = {{0.5F, 1, 9}}};
  const Result<Tensor> mean = Pool({image.data(), {1, kSide, kSide, 1}}, options);
  ASSERT_TRUE(IsOk(mean.status()));
  EXPECT_EQ(*mean->data<uint8_t>(), 132);
}

TEST_P(QuantizedTest, EveryChannelCountStaysWithinItsTensors) {
  for (int64_t channels = 1; channels <= 70; ++channels) {
    SCOPED_TRACE(channels);
    Problem conv = {.input = WholeNumbers({1, 3, 4, channels}, -128, 127, channels),
                    .weights = WholeNumbers({5, 3, 3, channels}, -128, 127, 1)};
    conv.conv.window.padding = Padding::Same();
    conv.conv.quantization = {{DataType::kInt8, 1, 9}, {DataType::kInt8, 1, 0}, {0x1p-11F}};
    Problem pool = {.op = Op::kPool, .input = conv.input};
    pool.pool.kernel = {3, 3};
    pool.pool.window = conv.conv.window;
    pool.pool.type = DataType::kInt8;
    for (const Guard guard : {Guard::kBefore, Guard::kAfter}) {
      ExpectCorrect(conv, GetParam(), {.guard = guard});
      for (const PoolKind kind : {PoolKind::kMax, PoolKind::kAverage}) {
        pool.pool.kind = kind;
        ExpectCorrect(pool, GetParam(), {.guard = guard});
      }
    }
  }
}

}  // namespace
}  // namespace padless::testing
