// What the random problems cannot show: known answers, long axes, refusals and RepeatFactors.
#include "src/ops/resize/resize.h"

#include <cfenv>

#include "tests/harness.h"

namespace padless::testing {
namespace {

using Coordinates = ResizeCoordinates;
using Values = std::vector<double>;

constexpr ResizeMode kLinear = ResizeMode::kLinear;
constexpr ResizeMode kNearest = ResizeMode::kNearest;

Problem OfLine(const ResizeOptions& options, const Values& samples,
               const PrepareOptions& prepare = {}) {
  Problem problem = {.op = Op::kResize, .resize = options, .prepare = prepare};
  problem.input.shape = {1, std::ssize(samples), 1};
  problem.input.values = samples;
  return problem;
}

Values Ramp(int64_t count) {
  Values values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class ResizeTest : public IsaTest {
 protected:
  static Values Resized(const ResizeOptions& options, const Values& samples,
                        const PrepareOptions& prepare = {}) {
    return Solve(OfLine(options, samples, prepare), GetParam())->output.values;
  }
};
PADLESS_ON_EVERY_ISA(ResizeTest);

// The middle output lies exactly between samples 6 and 7, however its coordinate is rounded.
TEST_P(ResizeTest, RoundingErrorsBreakNoTie) {
  for (int64_t size = 15; size < 100; size += 2) {
    const ResizeOptions down = {kNearest, {}, Coordinates::kHalfPixel, NearestRounding::kHalfDown};
    const ResizeOptions up = {kNearest, {}, Coordinates::kHalfPixel, NearestRounding::kHalfUp};
    EXPECT_EQ(Resized(down, Ramp(14), {{size}})[size / 2], 6) << size;
    EXPECT_EQ(Resized(up, Ramp(14), {{size}})[size / 2], 7) << size;
  }
}

// A linear resize of a ramp gives the coordinates themselves.
TEST_P(ResizeTest, PlacesOutputsAsOnnxDefines) {
  EXPECT_EQ(Resized({kLinear, {2}}, Ramp(3)), (Values{0, 0.25, 0.75, 1.25, 1.75, 2}));
  EXPECT_EQ(Resized({kLinear, {2}, Coordinates::kAsymmetric}, Ramp(3)),
            (Values{0, 0.5, 1, 1.5, 2, 2}));
  EXPECT_EQ(Resized({kLinear, {}, Coordinates::kAlignCorners}, Ramp(4), {{5}}),
            (Values{0, 0.75, 1.5, 2.25, 3}));
  EXPECT_EQ(Resized({kLinear, {}, Coordinates::kAlignCorners}, Ramp(4), {{1}}), Values{0});
  EXPECT_EQ(Resized({kLinear, {0.25F}}, Ramp(4)), Values{1.5});
  EXPECT_EQ(Resized({kLinear, {0.25F}, Coordinates::kPytorchHalfPixel}, Ramp(4)), Values{0});
  EXPECT_EQ(Resized({kLinear, {0.25F}, Coordinates::kHalfPixelSymmetric}, Ramp(8)),
            (Values{1.5, 5.5}));
  EXPECT_EQ(Resized({kLinear, {0.125F}, Coordinates::kHalfPixelSymmetric}, Ramp(11)), Values{5});
}

TEST_P(ResizeTest, RoundsToTheNearestSample) {
  const auto picked = [](NearestRounding rounding) {
    return Resized({kNearest, {4}, Coordinates::kAsymmetric, rounding}, Ramp(2));
  };
  EXPECT_EQ(picked(NearestRounding::kHalfDown), (Values{0, 0, 0, 1, 1, 1, 1, 1}));
  EXPECT_EQ(picked(NearestRounding::kHalfUp), (Values{0, 0, 1, 1, 1, 1, 1, 1}));
  EXPECT_EQ(picked(NearestRounding::kFloor), (Values{0, 0, 0, 0, 1, 1, 1, 1}));
  EXPECT_EQ(picked(NearestRounding::kCeil), (Values{0, 1, 1, 1, 1, 1, 1, 1}));
}

TEST_P(ResizeTest, TheSizeIsAFloatProductAndAnUnchangedShapeIsACopy) {
  EXPECT_EQ(Resized({kNearest, {0.7F}}, Ramp(10)).size(), 7);  // In double, 6.9999999.
  EXPECT_EQ(Resized({kLinear, {1.25F}}, Ramp(3)), Ramp(3));
}

TEST_P(ResizeTest, ASampleWithoutWeightHasNoEffect) {
  const Array line =
      Solve(OfLine({kLinear, {2}, Coordinates::kAsymmetric}, {1, NAN, 3, INFINITY}), GetParam())
          ->output;
  EXPECT_EQ(Difference(line, OfLine({}, {1, NAN, NAN, NAN, 3, INFINITY, INFINITY, INFINITY}).input),
            "");
}

TEST_P(ResizeTest, MatchesTheReferenceAcrossBlocks) {
  for (const Shape& shape :
       {Shape{1, 700, 3, 1}, Shape{2, 2, 700, 3}, Shape{1, 3, 3, 9001}, Shape{1, 400, 2, 2, 2}}) {
    for (const ResizeMode mode : {kNearest, kLinear}) {
      ExpectCorrect({.op = Op::kResize, .resize = {mode, {1.7F}}, .input = Gaussian(shape, 1)},
                    GetParam());
    }
  }
}

TEST_P(ResizeTest, AStrideOfZeroChangesNoBits) {
  const Operator op = *MakeResize({.mode = kLinear, .scales = {3}, .max_isa = GetParam()});
  const Array row = Gaussian({1, 1, 1, 5, 9}, 1);
  Problem problem = {.op = Op::kResize, .input = Array({1, 2, 3, 5, 9})};
  for (size_t i = 0; i < problem.input.values.size(); ++i) {
    problem.input.values[i] = row.values[i % row.values.size()];
  }
  const Array expected = Solve(op, problem)->output;
  const Buffer input(row, DataType::kFloat32);
  const Buffer output(DataType::kFloat32, expected.shape);
  ASSERT_TRUE(IsOk(
      op.Prepare(problem.input.shape)
          ->Run({input.view().data(), DataType::kFloat32, problem.input.shape, {0, 0, 0, 9, 1}},
                output.view())));
  EXPECT_TRUE(SameBits(output.Read(), expected));
}

TEST_P(ResizeTest, TheCallersRoundingDoesNotMoveASample) {
  const Problem problem =
      OfLine({.coordinates = Coordinates::kAsymmetric, .rounding = NearestRounding::kFloor},
             Ramp(70), {{90}});
  const Array expected = Reference(problem).output;
  for (const int rounding : {FE_UPWARD, FE_DOWNWARD}) {
    std::fesetround(rounding);
    const Result<Answer> answer = Solve(problem, GetParam(), {.band_rows = 1});
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(Difference(answer->output, expected), "");
  }
}

TEST_P(ResizeTest, AHugeAxisCostsNothingToPrepareAndStaysExact) {
  constexpr int64_t kSize = (int64_t{1} << 40) + 1;
  const Plan plan =
      *MakeResize({.mode = kLinear, .scales = {2}, .max_isa = GetParam()})->Prepare({1, kSize, 1});
  ASSERT_EQ(plan.output_shape(), (Shape{1, 2 * kSize, 1}));
  EXPECT_LT(plan.WorkspaceBytes(1), 1 << 16);
  const Interval rows = {2 * kSize - 3, 2 * kSize};
  ASSERT_EQ(*plan.InputRows(rows), (std::vector<Interval>{{kSize - 2, kSize}}));
  const std::array<float, 2> input = {4, 8};
  std::array<float, 3> output = {};
  ASSERT_TRUE(IsOk(plan.Run(
      {input.data(), {1, 2, 1}}, {output.data(), {1, 3, 1}},
      {.output_rows = rows, .input_first_row = kSize - 2, .output_first_row = rows.begin})));
  EXPECT_EQ(output, (std::array<float, 3>{5, 7, 8}));
}

TEST(Resize, EmptyTensorsStayEmpty) {
  for (const Shape& shape : {Shape{0, 2, 2, 3}, Shape{1, 0, 2, 3}, Shape{1, 2, 2, 0}}) {
    ExpectCorrect({.op = Op::kResize, .resize = {kLinear, {2}}, .input = Array(shape)}, Isa::kAuto);
  }
  EXPECT_EQ(MakeResize({kLinear, {0.1F}})->Prepare({1, 9, 2})->output_shape(), (Shape{1, 0, 2}));
}

TEST(Resize, RefusesBadOptions) {
  const auto make = [](const ResizeOptions& options) { return MakeResize(options).status(); };
  EXPECT_TRUE(Refuses(make({.mode = ResizeMode{2}}), "mode is 2"));
  EXPECT_TRUE(Refuses(make({.coordinates = Coordinates{5}}), "coordinates is 5"));
  EXPECT_TRUE(Refuses(make({.rounding = NearestRounding{-1}}), "rounding is -1"));
  EXPECT_TRUE(Refuses(make({.type = DataType{77}}), "must be a DataType"));
  EXPECT_TRUE(Refuses(make({.mode = kLinear, .type = DataType::kInt8}), "float32", kUnsupported));
  EXPECT_TRUE(Refuses(make({.scales = {1, 1, 1, 1}}), "scales has 4 axes", kUnsupported));
  for (const float scale : {0.0F, -1.0F, NAN, INFINITY}) {
    EXPECT_TRUE(Refuses(make({.scales = {2, scale}}), "axis 1: scale is"));
  }
}

TEST(Resize, RefusesBadSizes) {
  const auto prepare = [](const std::vector<float>& scales, const Shape& shape,
                          const std::vector<int64_t>& sizes) {
    return MakeResize({.scales = scales})->Prepare(shape, {sizes}).status();
  };
  EXPECT_TRUE(Refuses(prepare({}, {1, 4, 3}, {}), "output_size is missing"));
  EXPECT_TRUE(Refuses(prepare({2}, {1, 4, 3}, {8}), "a resize with scales takes none"));
  EXPECT_TRUE(Refuses(prepare({2}, {4, 3}, {}), "1 to 3 spatial sizes"));
  EXPECT_TRUE(Refuses(prepare({2}, {1, 2, 2, 2, 2, 3}, {}), "1 to 3 spatial sizes"));
  EXPECT_TRUE(Refuses(prepare({2, 2}, {1, 4, 3}, {}), "2 spatial sizes"));
  EXPECT_TRUE(Refuses(prepare({}, {1, 4, 4, 3}, {8}), "1 spatial sizes"));
  EXPECT_TRUE(Refuses(prepare({}, {1, 4, 3}, {-1}), "axis 0: output_size is -1"));
  EXPECT_TRUE(Refuses(prepare({}, {1, 0, 3}, {2}), "input size is 0"));
  EXPECT_TRUE(Refuses(prepare({1e30F}, {1, 4, 3}, {}), "overflows"));
  EXPECT_FALSE(prepare({}, {1, 4, 4, 3}, {int64_t{1} << 40, int64_t{1} << 40}).ok());
}

bool RepeatsSamples(const ResizeOptions& options, int64_t size) {
  Values repeated = Ramp(size * std::llround(options.scales[0]));
  for (double& x : repeated) x = std::floor(x / options.scales[0]);
  return Solve(OfLine(options, Ramp(size)))->output.values == repeated;
}

TEST(Resize, RepeatFactorsNamesExactlyTheOptionsThatRepeat) {
  for (int i = 0; i < 2 * 5 * 4; ++i) {
    for (const int64_t factor : {1, 2, 3, 4, 7}) {
      const ResizeOptions options = {ResizeMode{i % 2},
                                     {static_cast<float>(factor)},
                                     Coordinates{i / 2 % 5},
                                     NearestRounding{i / 10}};
      // Aligned corners repeat at a factor of 2, but by a margin that shrinks with the size.
      const bool marginal = factor == 2 && options.coordinates == Coordinates::kAlignCorners;
      const bool repeats = !marginal && RepeatsSamples(options, 1) && RepeatsSamples(options, 5) &&
                           RepeatsSamples(options, 6001);
      EXPECT_EQ(internal::RepeatFactors(options),
                repeats ? std::optional(std::vector{factor}) : std::nullopt)
          << "options " << i << ", factor " << factor;
    }
  }
  EXPECT_EQ(internal::RepeatFactors({.scales = {1, 3}}), (std::vector<int64_t>{1, 3}));
  for (const std::vector<float>& scales : {std::vector<float>{}, {2, 2.5F}, {0}, {NAN}, {1e30F}}) {
    EXPECT_FALSE(internal::RepeatFactors({.scales = scales}).has_value());
  }
}

}  // namespace
}  // namespace padless::testing
