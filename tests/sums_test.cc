// Sums that are long, or whose terms leave the range of floats.
#include "tests/harness.h"

namespace padless::testing {
namespace {

using SumsTest = IsaTest;
PADLESS_ON_EVERY_ISA(SumsTest);

constexpr float kValue = 0.7F;  // Every addition of it rounds, and mostly the same way.

// kValue throughout, with the memory of one pixel.
ConstTensorView Constant(const Shape& shape) {
  static const std::vector<float> kPixel(3, kValue);
  std::vector<int64_t> strides(shape.size());
  strides.back() = 1;
  return {kPixel.data(), shape, strides};
}

void ExpectAllNear(const Result<Tensor>& result, double expected) {
  ASSERT_TRUE(IsOk(result.status()));
  ASSERT_GT(result->size(), 0);
  for (int64_t i = 0; i < result->size(); ++i) {
    ASSERT_NEAR(result->data<float>()[i] / expected, 1, 1e-5) << "element " << i;
  }
}

TEST_P(SumsTest, AGlobalPoolIsAccurateInAnyShapeAndRank) {
  for (const Shape& shape : {Shape{1, 2, 1000000, 1}, Shape{1, 1000000, 2, 3}, Shape{1, 1000000, 3},
                             Shape{1, 50000, 2, 3, 1}, Shape{1, 3, 100000, 2, 1}}) {
    const auto pixels = static_cast<double>(Volume(shape)) / static_cast<double>(shape.back());
    PoolOptions options = {.kind = PoolKind::kAverage, .global = true, .max_isa = GetParam()};
    ExpectAllNear(Pool(Constant(shape), options), kValue);
    options.kind = PoolKind::kLp;
    for (const float p : {1.0F, 2.0F}) {
      options.p = p;
      ExpectAllNear(Pool(Constant(shape), options), kValue * std::pow(pixels, 1 / p));
    }
  }
}

TEST_P(SumsTest, AGeneralLpPoolIsAccurateOverALongWindow) {
  Problem problem = {.op = Op::kPool,
                     .pool = {.kind = PoolKind::kLp, .global = true, .p = 1.5F},
                     .input = Array({1, 50000, 2, 1}, kValue)};
  problem.input.values[5] = 1;  // The others are then not the largest, and their terms not 1.
  EXPECT_NEAR(Solve(problem, GetParam())->output.values.at(0) / Reference(problem).output.values[0],
              1, 1e-5);
}

TEST_P(SumsTest, ASlidingAverageIsAccurateOverBordersAndInTwoPasses) {
  for (const Border border : {Border::kConstant, Border::kEdge, Border::kReflect}) {
    const Window window = {.strides = {1, 1}, .padding = Padding::Same(), .borders = {border}};
    ExpectAllNear(Pool(Constant({1, 2, 12, 3}), {.kind = PoolKind::kAverage,
                                                 .kernel = {20001, 9},
                                                 .window = window,
                                                 .max_isa = GetParam()}),
                  kValue);
  }
}

TEST_P(SumsTest, GradientsAreAccurateWhereAnElementHasManyTerms) {
  constexpr int64_t kCopies = 200000;
  const Isa isa = GetParam();
  for (const Border border : {Border::kEdge, Border::kWrap}) {
    const int64_t size = border == Border::kEdge ? 1 : 2;
    const int64_t copies = border == Border::kEdge ? kCopies : kCopies / 10;
    const PadOptions pad = {
        .pads = {{}, {0, (copies - 1) * size}, {}}, .borders = {border}, .max_isa = isa};
    ExpectAllNear(MakePadGradient(pad)->Apply(Constant({2, copies * size, 3})),
                  kValue * static_cast<double>(copies));
  }

  // Every window holds the one input, and nothing else.
  const Window far = {.padding = Padding::Explicit({{0, kCopies - 1}}), .borders = {Border::kEdge}};
  for (const PoolKind kind : {PoolKind::kAverage, PoolKind::kMax}) {
    RunOptions run;
    if (kind == PoolKind::kMax) run.forward_input = Constant({2, 1, 3});
    ExpectAllNear(MakePoolGradient({.kind = kind, .kernel = {1}, .window = far, .max_isa = isa})
                      ->Apply(Constant({2, kCopies, 3}), {{1}}, run),
                  kValue * double{kCopies});
  }
}

// So large that the doubles come in several blocks.
TEST_P(SumsTest, LongGradientsAreRightAcrossBlocks) {
  for (const PoolKind kind : {PoolKind::kAverage, PoolKind::kMax}) {
    const Shape shape = {1, 7000, 20};
    const Window window = {.padding = Padding::Same(), .borders = {Border::kWrap}};
    Problem problem = {.op = Op::kPoolGradient,
                       .pool = {kind, {171}, window},
                       .prepare = {{shape[1]}},
                       .input = Array(shape, 1)};
    Array expected(shape, 1);  // Each input has 171 shares of 1 / 171.
    if (kind == PoolKind::kMax) {
      // Rising values: a window's maximum is its last input, or the last of all if it wraps.
      problem.forward_input = Array(shape);
      std::iota(problem.forward_input.values.begin(), problem.forward_input.values.end(), 0);
      std::fill_n(expected.values.begin(), 170 * 20, 0);
      std::fill_n(expected.values.end() - 20, 20, 171);
    }
    EXPECT_EQ(Difference(Solve(problem, GetParam(), {.executor = {1}})->output, expected, 1e-6),
              "");
  }
}

TEST_P(SumsTest, LpOfFourTimes255) {
  const Problem problem = {.op = Op::kPool,
                           .pool = {.kind = PoolKind::kLp, .global = true, .p = 16},
                           .input = Array({1, 2, 2, 1}, 255)};
  EXPECT_NEAR(Solve(problem, GetParam())->output.values.at(0), 278.0795, 1e-3);
}

TEST_P(SumsTest, OnlyAResultOutOfRangeOverflowsOrUnderflows) {
  for (const float p : {0.0F, 0.5F, 1.0F, 2.0F, 3.0F, 16.0F, 1e6F}) {
    for (const int64_t taps : {4, 300}) {
      // Channel c has magnitudes of about 10^(c - 36).
      Problem problem = {
          .op = Op::kPool,
          .pool = {.kind = p == 0 ? PoolKind::kAverage : PoolKind::kLp, .global = true, .p = p},
          .input = Array({1, taps, 75})};
      for (int64_t i = 0; i < taps * 75; ++i) {
        problem.input.values[i] = static_cast<float>((i < 75 ? 3 : 2) * std::pow(10, i % 75 - 36));
      }
      const auto others = static_cast<double>(taps - 1);
      const double factor = p == 0 ? (3 + 2 * others) / (1 + others)
                                   : 3 * std::pow(1 + others * std::pow(2.0 / 3, p), 1.0 / p);
      const Array actual = Solve(problem, GetParam())->output;
      for (int c = 0; c < 75; ++c) {
        const double expected = factor * std::pow(10, c - 36);
        if (expected > std::numeric_limits<float>::max()) {
          EXPECT_EQ(actual.values[c], INFINITY) << "p " << p << ", channel " << c;
        } else {
          EXPECT_NEAR(actual.values[c] / expected, 1, 1e-5) << "p " << p << ", channel " << c;
        }
      }
    }
  }
}

TEST_P(SumsTest, ZeroInfinityAndNanPassThroughAndLeaveOtherOutputsAlone) {
  for (const float p : {0.0F, 1.0F, 2.0F, 3.0F}) {
    for (const int64_t kernel : {3, 100}) {
      Problem problem = {
          .op = Op::kPool,
          .pool = {p == 0 ? PoolKind::kAverage : PoolKind::kLp, {kernel}, {.strides = {kernel}}},
          .input = Gaussian({1, 4 * kernel, 5}, 1)};
      problem.pool.p = p;
      Array expected = Solve(problem, GetParam())->output;
      for (int64_t tap = 0; tap < kernel; ++tap)
        problem.input.values[tap * 5] = expected.values[0] = 0;
      problem.input.values[kernel * 5 + 1] = expected.values[6] = INFINITY;
      problem.input.values[2 * kernel * 5 + 2] = expected.values[12] = NAN;
      const Array actual = Solve(problem, GetParam())->output;
      EXPECT_TRUE(SameBits(actual, expected)) << "p " << p << ": " << Difference(actual, expected);
    }
  }
}

}  // namespace
}  // namespace padless::testing
