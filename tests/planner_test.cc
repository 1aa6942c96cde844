// The planner against brute force over all small sizes, and at the edges of 64 bits.
#include <limits>

#include "tests/harness.h"
#include "tests/support/padded_copy.h"

namespace padless::testing {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

// Calls check(axis) for every combination of small values, up to the first failure.
template <class Check>
void ForEachSmallAxis(const AxisSpec& base, const Check& check) {
  std::vector<AxisSpec> axes = {base};
  const auto vary = [&](int64_t least, int64_t most, const auto& set) {
    std::vector<AxisSpec> more;
    for (AxisSpec axis : axes) {
      for (const int64_t value : Iota(least, most + 1)) set(more.emplace_back(axis), value);
    }
    axes = std::move(more);
  };
  vary(0, 9, [](AxisSpec& axis, int64_t value) { axis.input_size = value; });
  vary(1, 5, [](AxisSpec& axis, int64_t value) { axis.kernel = value; });
  vary(1, 4, [](AxisSpec& axis, int64_t value) { axis.stride = value; });
  vary(1, 3, [](AxisSpec& axis, int64_t value) { axis.dilation = value; });
  vary(-3, 24, [](AxisSpec& axis, int64_t value) {
    constexpr std::array<int64_t, 5> kPads = {0, 1, 2, 4, 11};
    axis.padding = value < 0 ? static_cast<PaddingKind>(value + 3) : PaddingKind::kExplicit;
    if (value >= 0) axis.pads = {kPads[value / 5], kPads[value % 5]};
  });
  for (const AxisSpec& axis : axes) {
    check(axis);
    ASSERT_FALSE(::testing::Test::HasFailure())
        << "size " << axis.input_size << ", kernel " << axis.kernel << ", stride " << axis.stride
        << ", dilation " << axis.dilation << ", padding " << static_cast<int>(axis.padding) << " ("
        << axis.pads.lo << ", " << axis.pads.hi << "), upsample " << axis.upsample;
  }
}

Line WindowOf(const AxisSpec& axis, const WindowedAxis& windows, int64_t output) {
  Line window = Iota(0, axis.kernel);
  for (int64_t& tap : window) tap = windows.line[output * axis.stride + tap * axis.dilation];
  return window;
}

// What each tap reads according to the spans, and kPadding where they leave it out.
Line Expand(const std::vector<TapSpan>& spans, int64_t kernel, int64_t shift) {
  Line window(kernel, kPadding);
  for (const TapSpan& span : spans) {
    for (int64_t i = 0; i < span.count; ++i) {
      window.at(span.first_tap + i * span.tap_step) =
          span.first_input + i * span.input_step + shift;
    }
  }
  return window;
}

void CheckRuns(const AxisSpec& axis) {
  const std::optional<WindowedAxis> expected = LayOutWindows(axis);
  const Result<AxisPlan> plan = PlanAxis(axis);
  ASSERT_EQ(plan.ok(), expected.has_value()) << plan.status().message();
  if (!plan.ok()) return;
  ASSERT_EQ(plan->geometry.output_size, expected->outputs);
  ASSERT_EQ(plan->geometry.pads, expected->pads);
  Line covered;
  for (const AxisRun& run : plan->runs) {
    for (int64_t j = 0; j < run.count; ++j) {
      covered.push_back(run.first_output + j * run.output_step);
      Line window = WindowOf(axis, *expected, covered.back());
      ASSERT_EQ(run.padded_taps, axis.kernel - std::count(window.begin(), window.end(), kOverhang));
      std::replace(window.begin(), window.end(), kOverhang, kPadding);
      ASSERT_EQ(Expand(run.taps, axis.kernel, j * run.input_step), window);
    }
  }
  std::sort(covered.begin(), covered.end());
  ASSERT_EQ(covered, Iota(0, expected->outputs));
}

TEST(Planner, RunsMatchBruteForce) {
  for (int border = 0; border <= static_cast<int>(Border::kWrap); ++border) {
    SCOPED_TRACE("border " + std::to_string(border));
    ForEachSmallAxis({.ceil_mode = true, .border = static_cast<Border>(border)}, CheckRuns);
    for (const int64_t upsample : {1, 2, 3}) {
      ForEachSmallAxis({.border = static_cast<Border>(border), .upsample = upsample}, CheckRuns);
    }
  }
}

TEST(Planner, ClippedWindowsMatchBruteForce) {
  ForEachSmallAxis({.ceil_mode = true}, [](const AxisSpec& axis) {
    const std::optional<WindowedAxis> expected = LayOutWindows(axis);
    for (int64_t output = 0; expected && output < expected->outputs; ++output) {
      Line window = WindowOf(axis, *expected, output);
      std::replace(window.begin(), window.end(), kOverhang, kPadding);
      ASSERT_EQ(Expand({*ClipWindow(axis, output)}, axis.kernel, 0), window);
    }
    ASSERT_FALSE(ClipWindow(axis, expected ? expected->outputs : 0).ok());
  });
}

TEST(Planner, ClassificationMatchesBruteForce) {
  // Where each window starts, or nothing if the axis is refused.
  const auto starts = [](const AxisSpec& axis) -> std::optional<Line> {
    const std::optional<WindowedAxis> windows = LayOutWindows(axis);
    if (!windows) return std::nullopt;
    Line line = Iota(0, windows->outputs);
    for (int64_t& start : line) start = start * axis.stride - windows->pads.lo;
    return line;
  };
  ForEachSmallAxis({}, [&](AxisSpec axis) {
    const Result<PaddingMatches> matches =
        ClassifyPadding({axis.input_size}, {axis.kernel},
                        {{axis.stride}, {axis.dilation}, {axis.padding, {axis.pads}}});
    const std::optional<Line> given = starts(axis);
    ASSERT_EQ(matches.ok(), given.has_value());
    if (!given) return;
    axis.pads = {};
    for (const auto& [kind, match] : {std::pair{PaddingKind::kValid, matches->valid},
                                      {PaddingKind::kSame, matches->same},
                                      {PaddingKind::kSameLower, matches->same_lower}}) {
      axis.padding = kind;
      ASSERT_EQ(match, starts(axis) == given);
    }
  });
}

TEST(Planner, TheRunsOfAHugeAxisAreFew) {
  const Result<AxisPlan> plan = PlanAxis({.input_size = kMost - 2,
                                          .kernel = 3,
                                          .padding = PaddingKind::kSame,
                                          .border = Border::kReflect});
  ASSERT_TRUE(IsOk(plan.status()));
  ASSERT_EQ(plan->runs.size(), 3);
  EXPECT_EQ(plan->runs[1].count, kMost - 4);
  EXPECT_EQ(Expand(plan->runs[2].taps, 3, 0), (Line{kMost - 4, kMost - 3, kMost - 4}));
}

TEST(Planner, TakesAnyRank) {
  const auto plans =
      PlanAxes(Iota(10, 19), Line(9, 3), {.strides = {2}, .padding = Padding::Same()});
  ASSERT_TRUE(IsOk(plans.status()));
  ASSERT_EQ(plans->size(), 9);
  EXPECT_EQ(plans->back().geometry.output_size, 9);
  EXPECT_EQ(plans->back().geometry.pads, (Pads{0, 1}));
}

TEST(Planner, RefusesWithTheCause) {
  const auto refusal = [](const AxisSpec& axis) { return PlanAxis(axis).status(); };
  const PaddingKind given = PaddingKind::kExplicit;
  EXPECT_TRUE(Refuses(refusal({.input_size = 5, .stride = 0}), "stride is 0"));
  EXPECT_TRUE(Refuses(refusal({.input_size = -1}), "input size is -1"));
  EXPECT_TRUE(Refuses(refusal({.input_size = 2, .kernel = 4}), "by more than the stride"));
  EXPECT_TRUE(Refuses(refusal({.input_size = 5, .pads = {1, 1}}), "only explicit padding"));
  EXPECT_TRUE(Refuses(refusal({.input_size = 5, .padding = given, .pads = {-1, 0}}), "negative"));
  EXPECT_TRUE(Refuses(refusal({.padding = given, .pads = {1, 0}, .border = Border::kEdge}),
                      "needs a sample"));
  EXPECT_TRUE(
      Refuses(refusal({.input_size = kMost, .padding = given, .pads = {0, 1}}), "overflows"));
  EXPECT_TRUE(Refuses(refusal({.input_size = 9, .kernel = 3, .dilation = kMost}), "overflows"));
  EXPECT_TRUE(Refuses(refusal({.input_size = kMost, .upsample = 2}), "overflows"));
  EXPECT_TRUE(
      Refuses(PlanAxes({4, 4}, {3, 3}, {.strides = {1, 0}}).status(), "axis 1: stride is 0"));
  EXPECT_TRUE(Refuses(PlanAxes({4, 4}, {3, 3}, {.strides = {1, 1, 1}}).status(), "strides has 3"));
  EXPECT_TRUE(Refuses(PlanAxes({4, 4}, {3}, {}).status(), "kernel has 1"));
}

}  // namespace
}  // namespace padless::testing
