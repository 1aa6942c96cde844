// What operators allocate, and what happens when an allocation fails.
#include "padless/c_api.h"
#include "padless/compat.h"
#include "tests/counted_new.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

// LLVM's OpenMP runtime allocates as it starts, which is not ours to count or to fail.
class StartedThreads : public ::testing::Environment {
  void SetUp() override {
    for (const int threads : {0, 3}) {
      ASSERT_TRUE(IsOk(Solve(ThreadedProblems()[0], Isa::kAuto, {.executor = {threads}}).status()));
    }
  }
};
const auto* const kStartedThreads = ::testing::AddGlobalTestEnvironment(new StartedThreads);

using MemoryTest = IsaTest;
PADLESS_ON_EVERY_ISA(MemoryTest);

TEST_P(MemoryTest, RunAllocatesNothingGivenAWorkspace) {
  const auto one_by_one = [](void* /*context*/, int count, Executor::Task task, void* context) {
    for (int index = 0; index < count; ++index) task(context, index);
  };
  for (const Problem& problem : ThreadedProblems()) {
    const Plan plan =
        *MakeOperator(problem, GetParam())->Prepare(problem.input.shape, problem.prepare);
    const Buffer input(problem.input, problem.InputType());
    const Buffer forward_input(problem.forward_input, DataType::kFloat32);
    const Buffer output(plan.output_type(), plan.output_shape());
    const GuardedMemory workspace(plan.WorkspaceBytes(3), Guard::kAfter);
    for (const Executor executor : {Executor{1}, Executor{3}, Executor{3, one_by_one}}) {
      RunOptions options = {workspace.data(), workspace.size(), executor};
      options.forward_input = forward_input.view();
      if (executor.concurrency == 1) options.output_rows = {1, 2};
      const int64_t before = allocations;
      const bool ok = plan.Run(input.view(), output.view(), options).ok();
      const int64_t with_workspace = allocations - before;
      options.workspace = nullptr;
      const bool ok_without = plan.Run(input.view(), output.view(), options).ok();
      const int64_t without = allocations - before;
      EXPECT_TRUE(ok && ok_without);
      EXPECT_EQ(with_workspace, 0) << plan.algorithm();
      EXPECT_EQ(without, workspace.size() > 0 ? 1 : 0) << plan.algorithm();
    }
  }
}

TEST(Memory, AFailedAllocationIsAStatusAndLeaksNothing) {
  for (int i = 0; i < 3 * kFamilyCount; ++i) {
    Dice dice(i);
    const Problem problem = RandomProblem(static_cast<Family>(i % kFamilyCount), dice);
    const Buffer weights(problem.weights, problem.WeightsType());
    const Buffer input(problem.input, problem.InputType());
    const Buffer forward_input(problem.forward_input, DataType::kFloat32);
    const auto make = [&] {
      if (problem.op == Op::kResize) return MakeResize(problem.resize);
      if (problem.IsPad()) return (problem.op == Op::kPad ? MakePad : MakePadGradient)(problem.pad);
      if (!problem.IsConv())
        return (problem.op == Op::kPool ? MakePool : MakePoolGradient)(problem.pool);
      return (problem.op == Op::kConv ? MakeConv : MakeConvTranspose)(
          {weights.view(), WeightLayout::kOHWI}, {}, problem.conv);
    };
    FailEachAllocation([&] { return make().status().code(); });
    const Operator op = *make();
    FailEachAllocation([&] {
      return op
          .Apply(input.view(), problem.prepare,
                 {.executor = {1}, .forward_input = forward_input.view()})
          .status()
          .code();
    });
    const Plan plan = *op.Prepare(problem.input.shape, problem.prepare);
    FailEachAllocation([&] { return plan.Describe().status().code(); });
  }
}

TEST(Memory, EvenAnErrorMessageMayFailToAllocate) {
  const StatusCode invalid = StatusCode::kInvalidArgument;
  const std::vector<int64_t> sizes = {9, 9};
  const Buffer tensor(Array({2, 3, 3, 2}), DataType::kFloat32);
  const Weights weights(tensor.view(), WeightLayout::kOHWI);
  const ConvOptions three_groups = {.groups = 3};
  FailEachAllocation([&] { return Conv(tensor.view(), weights, {}).status().code(); });
  FailEachAllocation([&] { return Conv(tensor.view(), weights, {}, three_groups).status().code(); },
                     invalid);
  FailEachAllocation([&] { return Pool(tensor.view(), {}).status().code(); }, invalid);
  FailEachAllocation([&] { return ToChannelsLast(tensor.view(), tensor.view()).code(); }, invalid);
  FailEachAllocation([&] { return MeasureAxis({.stride = 0}).status().code(); }, invalid);
  FailEachAllocation([&] { return PlanAxes(sizes, sizes, {}).status().code(); });
  FailEachAllocation([&] { return ClassifyPadding(sizes, sizes, {}).status().code(); });
  FailEachAllocation([&] { return compat::xla::ValidatePaddingValues(sizes, sizes, {}).code(); },
                     invalid);
}

TEST(Memory, TheCApiReportsFailedAllocationsAndRunsWithoutAny) {
  const std::array<int64_t, 3> shape = {1, 4, 1};
  std::array<float, 4> input = {};
  std::array<float, 4> output = {};
  std::array<char, 1000> workspace = {};
  padless_pool_options options = padless_pool_options_init();
  options.kernel = {shape.data(), 1};
  padless_run_options run = padless_run_options_init();
  run.workspace = workspace.data();
  run.workspace_bytes = workspace.size();
  run.executor.concurrency = 1;
  const padless_const_tensor from = {input.data(), PADLESS_FLOAT32, 3, shape.data(), nullptr};
  const padless_tensor to = {output.data(), PADLESS_FLOAT32, 3, shape.data(), nullptr};
  int64_t while_running = -1;
  FailEachAllocation([&] {
    padless_operator* op = nullptr;
    padless_plan* plan = nullptr;
    padless_status status = padless_make_pool(&options, &op);
    if (status == PADLESS_OK) status = padless_prepare(op, {shape.data(), 3}, nullptr, &plan);
    const int64_t before = allocations;
    if (status == PADLESS_OK) status = padless_run(plan, &from, &to, &run);
    while_running = allocations - before;
    padless_operator_destroy(op);
    padless_plan_destroy(plan);
    return static_cast<StatusCode>(status);
  });
  EXPECT_EQ(while_running, 0);
  EXPECT_STREQ(padless_last_error(), "out of memory");
}

}  // namespace
}  // namespace padless::testing
