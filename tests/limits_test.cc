// The stated limits: refused at once beyond them, cheap to plan below them, and right at the far
// end of a huge tensor. CTest runs the Limits suite under a memory cap.
#include <chrono>
#include <memory>

#include "tests/harness.h"

namespace padless::testing {
namespace {

constexpr int64_t kWindowLimit = 1 << 24;

class Limits : public ::testing::Test {
 protected:
  // Generous enough for an emulator; work in proportion to these sizes would take hours.
  void TearDown() override {
    EXPECT_LT(std::chrono::steady_clock::now() - start_, std::chrono::seconds(30));
  }

  // One value, however large the shape.
  Weights Repeated(const Shape& shape) const {
    return {{&one_, shape, std::vector<int64_t>(shape.size())}, WeightLayout::kOHWI};
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  float one_ = 1;
};

TEST_F(Limits, BeyondThemTheRefusalIsImmediate) {
  const Operator global = *MakePool({.global = true});
  EXPECT_TRUE(Refuses(global.Prepare({1, 1, 1, 1, 1, 1, 1, 1, 1}).status(), "rank", kUnsupported));
  EXPECT_TRUE(Refuses(global.Prepare({1 << 30, 1 << 30, 1 << 30}).status(), "overflows"));
  EXPECT_TRUE(Refuses(global.Prepare({0, 1 << 30, 1 << 30}).status(), "overflows"));
  EXPECT_TRUE(Refuses(MakePool({.kernel = {1, 1, 1, 1}}).status(), "4 axes", kUnsupported));
  EXPECT_TRUE(
      Refuses(MakePool({.kernel = {kWindowLimit + 1}}).status(), "kernel is", kUnsupported));
  EXPECT_TRUE(Refuses(MakePool({.kernel = {1 << 16, 1 << 16}}).status(), "taps", kUnsupported));
  EXPECT_TRUE(
      Refuses(MakeConv(Repeated({1 << 16, 1, 1 << 16}), {}).status(), "weights", kUnsupported));
  const Window far = {.padding = Padding::Explicit({{0, kWindowLimit + 1}})};
  EXPECT_TRUE(Refuses(MakeConv(Repeated({1, 1, 1}), {}, {far}).status(), "a pad is", kUnsupported));
  EXPECT_TRUE(Refuses(MakePad({{{0, int64_t{1} << 62}}}).status(), "overflow"));
  EXPECT_TRUE(Refuses(MakePad({{{0, int64_t{1} << 46}}})->Prepare({1}).status(), "overflows"));
  EXPECT_TRUE(Refuses(MakePad({{{0, int64_t{1} << 40}}, {Border::kWrap}})->Prepare({2}).status(),
                      "runs", kUnsupported));
  EXPECT_TRUE(Refuses(global.Prepare({1, 1 << 24, 1, 1, 1}).status(), "too deep", kUnsupported));
  const Operator bytes =
      *MakePool({.kind = PoolKind::kAverage, .global = true, .type = DataType::kInt8});
  EXPECT_TRUE(Refuses(bytes.Prepare({1, 4096, 4096, 1}).status(), "32 bits", kUnsupported));
}

TEST_F(Limits, BelowThemPlanningStaysCheap) {
  const Shape huge = {1, 1 << 22, 1 << 22, 1};
  const auto expect_small = [&](const Result<Operator>& op, const Shape& shape) {
    ASSERT_TRUE(IsOk(op.status()));
    const Result<Plan> plan = op->Prepare(shape);
    ASSERT_TRUE(IsOk(plan.status()));
    EXPECT_LT(plan->WorkspaceBytes(1), 2000000) << *plan->Describe();
  };
  for (const Border border : {Border::kConstant, Border::kReflect, Border::kEdge, Border::kWrap}) {
    const Window deep = {.dilations = {1 << 8},
                         .padding = Padding::Explicit({{kWindowLimit, 9}, {0, 1 << 20}}),
                         .borders = {border}};
    expect_small(MakeConv(Repeated({1, 5, 5, 1}), {}, {deep}), {1, 1 << 20, 1 << 18, 1});
    expect_small(MakePool({.kernel = {4001, 4001},
                           .window = {.padding = Padding::Same(), .borders = {border}}}),
                 huge);
    expect_small(MakePad({{{}, {1 << 22, -9}, {0, 1 << 22}, {}}, {border}}), huge);
  }
  expect_small(MakePool({.kind = PoolKind::kAverage, .global = true}), huge);
  expect_small(MakePool({.kind = PoolKind::kAverage, .global = true}),
               {1, 1 << 12, 1 << 12, 1 << 12, 1});
  const Result<Plan> gradient = MakePoolGradient({PoolKind::kAverage, {7, 7}})
                                    ->Prepare({1, 8, 1 << 22, 64}, {{14, (1 << 22) + 6}});
  ASSERT_TRUE(IsOk(gradient.status()));
  EXPECT_LT(gradient->WorkspaceBytes(1), 3000000);
  expect_small(MakeConvTranspose(Repeated({1, 3, 3, 1}), {}, {{.strides = {1000}}}),
               {1, 4000, 4000, 1});
}

// Untouched pages read as zeros and take no memory.
std::shared_ptr<float> ReserveFloats(int64_t count) {
  const size_t bytes = count * sizeof(float);
  const std::shared_ptr<char> pages = ReservePages(bytes);
  if (pages == nullptr || !OpenPages(pages.get(), bytes)) return nullptr;
  return std::reinterpret_pointer_cast<float>(pages);
}

using HugeTensor = IsaTest;
PADLESS_ON_EVERY_ISA(HugeTensor);

// The last rows of a tensor of more than 2^32 elements must equal those of its last few rows alone.
TEST_P(HugeTensor, IsRightAtItsFarEnd) {
  constexpr int64_t kRows = (int64_t{1} << 23) + 8;
  constexpr int64_t kRowSize = int64_t{32} * 16;
  const Shape shape = {1, kRows, 32, 16};
  const std::shared_ptr<float> input = ReserveFloats(kRows * kRowSize);
  const std::shared_ptr<float> output = ReserveFloats(kRows * kRowSize);
  if (!input || !output) GTEST_SKIP() << "this system does not overcommit 32 GB";

  const Window window = {.padding = Padding::Same(), .borders = {Border::kReflect}};
  const Shape tail = {1, 8, 32, 16};
  const Array values = Gaussian(tail, 1);
  std::copy(values.values.begin(), values.values.end(), input.get() + (kRows - 8) * kRowSize);
  for (const Problem& problem :
       {GaussianConv(tail, {16, 3, 3, 16}, {.window = window, .algorithm = ConvAlgorithm::kDirect}),
        GaussianConv(tail, {16, 3, 3, 16},
                     {.window = window, .algorithm = ConvAlgorithm::kWinograd}),
        GaussianConv(tail, {16, 3, 3, 1}, {.window = window}),
        Problem{.op = Op::kPool, .pool = {PoolKind::kMax, {7, 7}, window}, .input = values},
        Problem{
            .op = Op::kPad, .pad = {{{}, {-1, 1}, {}, {}}, {Border::kEdge}}, .input = values}}) {
    const Operator op = *MakeOperator(problem, GetParam());
    const Plan plan = *op.Prepare(shape);
    ASSERT_TRUE(IsOk(plan.Run({input.get(), shape}, {output.get(), shape},
                              {.output_rows = {{kRows - 4, kRows}}})));
    const Array expected = Solve(op, problem)->output;
    EXPECT_TRUE(std::equal(expected.values.begin() + 4 * kRowSize, expected.values.end(),
                           output.get() + (kRows - 4) * kRowSize))
        << plan.algorithm();
  }
}

}  // namespace
}  // namespace padless::testing
