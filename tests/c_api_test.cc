#include "padless/c_api.h"

#include <cstring>

#include "tests/harness.h"
#include "tests/support/c_call.h"

namespace padless::testing {
namespace {

using CApiTest = IsaTest;
PADLESS_ON_EVERY_ISA(CApiTest);

TEST_P(CApiTest, EveryOperatorGivesTheBitsOfTheCxxApi) {
  ForEachSeed([](Dice& dice) {
    const Problem problem =
        RandomProblem(static_cast<Family>(dice.Between(0, kFamilyCount - 1)), dice);
    const Result<CPlan> plan = PrepareThroughC(problem, GetParam(), problem.input.shape);
    ASSERT_TRUE(IsOk(plan.status()));
    const Result<Answer> answer = SolveThroughC(*plan, problem, dice.Between(0, 3));
    ASSERT_TRUE(IsOk(answer.status()));
    const Answer expected = *Solve(problem, GetParam());
    EXPECT_TRUE(SameBits(answer->output, expected.output));
    EXPECT_TRUE(SameBits(answer->indices, expected.indices));
  });
}

TEST(CApi, ThePlanner) {
  padless_axis_spec axis = padless_axis_spec_init();
  axis.input_size = 7;
  axis.kernel = 3;
  axis.padding = PADLESS_PADDING_SAME;
  padless_axis_geometry geometry = {};
  ASSERT_EQ(padless_measure_axis(&axis, &geometry), PADLESS_OK);
  EXPECT_EQ(std::tuple(geometry.output_size, geometry.pads.lo, geometry.pads.hi),
            std::tuple(7, 1, 1));
  padless_tap_span span = {};
  ASSERT_EQ(padless_clip_window(&axis, 0, &span), PADLESS_OK);
  EXPECT_EQ(std::tuple(span.first_tap, span.count, span.first_input), std::tuple(1, 2, 0));

  padless_axis_plan* plan = nullptr;
  const padless_axis_run* runs = nullptr;
  size_t count = 0;
  ASSERT_EQ(padless_plan_axis(&axis, &plan), PADLESS_OK);
  ASSERT_EQ(padless_axis_plan_runs(plan, &runs, &count), PADLESS_OK);
  ASSERT_EQ(count, 3);
  EXPECT_EQ(std::tuple(runs[1].first_output, runs[1].count, runs[1].spans[0].count),
            std::tuple(1, 5, 3));
  EXPECT_EQ(runs[2].spans[0].first_input, 5);
  padless_axis_plan_destroy(plan);

  const std::array<int64_t, 3> numbers = {8, 3, 2};
  const padless_pads pads = {1, 1};
  const padless_window window = {{&numbers[2], 1}, {}, PADLESS_PADDING_EXPLICIT, {&pads, 1}, {}};
  padless_padding_matches matches = {};
  ASSERT_EQ(padless_classify_padding({numbers.data(), 1}, {&numbers[1], 1}, &window, &matches),
            PADLESS_OK);
  EXPECT_EQ(std::tuple(matches.valid, matches.same, matches.same_lower), std::tuple(0, 0, 1));
}

TEST(CApi, APlanAnswersQuestionsAndRunsBands) {
  const Problem problem = {
      .op = Op::kPool,
      .pool = {PoolKind::kMax, {3}, {.padding = Padding::Same(), .borders = {Border::kWrap}}}};
  const CPlan plan = *PrepareThroughC(problem, Isa::kAuto, {1, 9, 1});
  EXPECT_STREQ(padless_plan_algorithm(plan.get()), "pool");
  ASSERT_EQ(padless_plan_pads(plan.get()).count, 1);
  EXPECT_EQ(padless_plan_pads(plan.get()).values[0].hi, 1);

  std::array<char, 8> text = {};
  size_t count = 0;
  ASSERT_EQ(padless_plan_describe(plan.get(), text.data(), text.size(), &count), PADLESS_OK);
  EXPECT_STREQ(text.data(), "float32");
  EXPECT_GT(count, 100);
  padless_interval rows = {};
  ASSERT_EQ(padless_plan_input_rows(plan.get(), {0, 1}, &rows, 1, &count), PADLESS_OK);
  EXPECT_EQ(std::tuple(count, rows.begin, rows.end), std::tuple(2, 0, 2));

  const Array band = WholeNumbers({1, 3, 1}, 0, 99, 1);
  const CTensor input({band, DataType::kFloat32});
  const CTensor output({DataType::kFloat32, {1, 1, 1}});
  rows = {5, 6};
  padless_run_options options = padless_run_options_init();
  options.output_rows = &rows;
  options.input_first_row = 4;
  options.output_first_row = 5;
  ASSERT_EQ(padless_run(plan.get(), input.readable(), output.writable(), &options), PADLESS_OK);
  EXPECT_EQ(output.buffer().Read().values[0], LargestFinite(band));
}

TEST(CApi, LayoutAndInstructionSets) {
  const Array planar = WholeNumbers({1, 2, 3}, 0, 99, 1);
  const CTensor first({planar, DataType::kInt8});
  const CTensor last({DataType::kInt8, {1, 3, 2}});
  const CTensor again({DataType::kInt8, planar.shape});
  ASSERT_EQ(padless_to_channels_last(first.readable(), last.writable(), nullptr), PADLESS_OK);
  ASSERT_EQ(padless_to_channels_first(last.readable(), again.writable(), nullptr), PADLESS_OK);
  EXPECT_EQ(last.buffer().Read().values[1], planar.values[3]);
  EXPECT_EQ(again.buffer().Read().values, planar.values);

  int32_t isa = 0;
  padless_operator* op = nullptr;
  const CTensor weights({planar, DataType::kFloat32});
  ASSERT_EQ(padless_select_isa(PADLESS_ISA_AUTO, &isa), PADLESS_OK);
  ASSERT_EQ(padless_make_conv(weights.readable(), PADLESS_WEIGHTS_OHWI, nullptr, nullptr, &op),
            PADLESS_OK);
  EXPECT_EQ(padless_operator_isa(op), isa);
  EXPECT_STREQ(padless_isa_name(isa), IsaName(*SelectIsa()));
  EXPECT_GE(padless_operator_packed_bytes(op), 6 * sizeof(float));
  padless_operator_destroy(op);
}

// The memory ends where the struct does, so that reading a later field would fault.
TEST(CApi, AShorterStructGetsTheDefaultsForWhatItLacks) {
  const std::array<float, 2> numbers = {3, 4};
  const std::array<int64_t, 3> shape = {1, 2, 1};
  const padless_const_tensor input = {numbers.data(), PADLESS_FLOAT32, 3, shape.data(), nullptr};
  padless_pool_options options = padless_pool_options_init();
  options.kind = PADLESS_POOL_LP;
  options.kernel = {&shape[1], 1};
  options.p = 1;
  for (const auto& [size, norm] : {std::pair{offsetof(padless_pool_options, window), 5.0F},
                                   {offsetof(padless_pool_options, quantization), 7.0F}}) {
    options.struct_size = size;
    const GuardedMemory memory(size, Guard::kAfter);
    std::memcpy(memory.data(), &options, size);
    padless_operator* op = nullptr;
    padless_plan* plan = nullptr;
    ASSERT_EQ(padless_make_pool(reinterpret_cast<padless_pool_options*>(memory.data()), &op),
              PADLESS_OK);
    ASSERT_EQ(padless_prepare(op, {shape.data(), 3}, nullptr, &plan), PADLESS_OK);
    float result = 0;
    const padless_tensor output = {&result, PADLESS_FLOAT32, 3,
                                   padless_plan_output_shape(plan).values, nullptr};
    EXPECT_EQ(padless_run(plan, &input, &output, nullptr), PADLESS_OK);
    EXPECT_FLOAT_EQ(result, norm);
    padless_plan_destroy(plan);
    padless_operator_destroy(op);
  }
}

TEST(CApi, RefusesNullsAndForeignStructs) {
  padless_operator* op = nullptr;
  padless_pool_options options = padless_pool_options_init();
  const auto make = [&] { return LastError(padless_make_pool(&options, &op)); };
  EXPECT_TRUE(Refuses(LastError(padless_make_pool(nullptr, &op)), "options is NULL"));
  EXPECT_TRUE(Refuses(LastError(padless_make_pool(&options, nullptr)), "op is NULL"));
  EXPECT_TRUE(
      Refuses(LastError(padless_make_conv(nullptr, 0, nullptr, nullptr, &op)), "weights is NULL"));
  EXPECT_TRUE(Refuses(LastError(padless_run(nullptr, nullptr, nullptr, nullptr)), "is NULL"));
  options.kernel.count = 2;
  EXPECT_TRUE(Refuses(make(), "kernel is NULL"));
  options.struct_size = 0;
  EXPECT_TRUE(Refuses(make(), "struct_size is 0"));
  options.struct_size = sizeof(options) + 8;
  EXPECT_TRUE(Refuses(make(), "struct_size", StatusCode::kUnsupported));
  EXPECT_EQ(op, nullptr);
  EXPECT_EQ(padless_plan_output_shape(nullptr).count, 0);
}

}  // namespace
}  // namespace padless::testing
