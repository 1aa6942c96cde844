// The same bits whatever the threads, the batch and the alignment; and the caller's state left
// alone.
#include <atomic>
#include <cfenv>
#include <thread>

#include "tests/harness.h"

#if defined(_OPENMP)
#include <omp.h>
#endif
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace padless::testing {
namespace {

using DeterminismTest = IsaTest;
PADLESS_ON_EVERY_ISA(DeterminismTest);

// A new thread for each task, none of them in the caller's rounding mode. Counts them in `tasks`.
Executor FreshThreads(int concurrency, std::atomic<int>& tasks) {
  const auto parallel_for = [](void* context, int count, Executor::Task task, void* task_context) {
    *static_cast<std::atomic<int>*>(context) += count;
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) {
      threads.emplace_back([=] {
        std::fesetround(FE_TOWARDZERO);
        task(task_context, index);
        EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
      });
    }
  };
  return {concurrency, parallel_for, &tasks};
}

Array LastImage(const Array& array) {
  if (array.absent()) return {};
  Array image = array;
  image.shape[0] = 1;
  image.values.erase(image.values.begin(), image.values.end() - Volume(image.shape));
  return image;
}

// Every workspace here starts full of NaN, and a gap of 1 leaves pixels unaligned.
TEST_P(DeterminismTest, ThreadsBatchAndAlignmentDoNotChangeABit) {
  for (Problem problem : ThreadedProblems()) {
    const Operator op = *MakeOperator(problem, GetParam());
    const Plan plan = *op.Prepare(problem.input.shape, problem.prepare);
    SCOPED_TRACE(*plan.Describe());
    const Answer expected = *Solve(op, problem, {.executor = {1}});
    ASSERT_EQ(DifferenceFromReference(problem, expected, plan.algorithm()), "");

    std::atomic<int> tasks = 0;
    for (const int threads : {2, 3, 8, 64}) {
      for (const Executor& executor :
           {Executor{threads}, ShuffledExecutor(threads), FreshThreads(threads, tasks)}) {
        const Answer answer = *Solve(op, problem, {.gap = threads % 2, .executor = executor});
        EXPECT_TRUE(SameBits(answer.output, expected.output)) << threads << " threads";
        EXPECT_TRUE(SameBits(answer.indices, expected.indices));
      }
    }
    EXPECT_GE(tasks, 8) << "the problem is too small to be split";

    problem.input = LastImage(problem.input);
    problem.forward_input = LastImage(problem.forward_input);
    EXPECT_TRUE(SameBits(Solve(op, problem)->output, LastImage(expected.output)));
  }
}

TEST_P(DeterminismTest, EightThreadsShareOnePlan) {
  for (const Problem& problem : ThreadedProblems()) {
    // The operator is gone before the plan runs.
    const Plan plan =
        *MakeOperator(problem, GetParam())->Prepare(problem.input.shape, problem.prepare);
    const Buffer input(problem.input, problem.InputType());
    const Buffer forward_input(problem.forward_input, DataType::kFloat32);
    std::array<Array, 8> outputs;
    {
      std::atomic<int> tasks = 0;
      std::vector<std::jthread> threads;
      threads.reserve(outputs.size());
      for (Array& result : outputs) {
        threads.emplace_back([&] {
          const Buffer output(plan.output_type(), plan.output_shape());
          EXPECT_TRUE(IsOk(plan.Run(
              input.view(), output.view(),
              {.executor = FreshThreads(2, tasks), .forward_input = forward_input.view()})));
          result = output.Read();
        });
      }
    }
    const Array expected = Solve(problem, GetParam())->output;
    for (const Array& output : outputs) EXPECT_TRUE(SameBits(output, expected)) << plan.algorithm();
  }
}

TEST_P(DeterminismTest, FloatWorkFollowsTheCallersRoundingAndQuantizedWorkDoesNot) {
  for (const Problem& problem : ThreadedProblems()) {
    if (!problem.IsConv()) continue;
    const Operator op = *MakeOperator(problem, GetParam());
    const Array nearest = Solve(op, problem)->output;
    std::atomic<int> tasks = 0;
    std::fesetround(FE_UPWARD);
    const Array alone = Solve(op, problem, {.executor = {1}})->output;
    const Array threaded = Solve(op, problem, {.executor = FreshThreads(3, tasks)})->output;
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    EXPECT_TRUE(SameBits(threaded, alone));
    EXPECT_EQ(SameBits(alone, nearest), problem.conv.quantization.has_value());
  }
}

TEST_P(DeterminismTest, NoFloatingPointFlagIsRaisedOrCleared) {
  const Problem problem = ThreadedProblems()[2];  // Winograd, with a NaN.
  const Buffer weights(problem.weights, DataType::kFloat32);
  const Buffer input(problem.input, DataType::kFloat32);
  ConvOptions options = problem.conv;
  options.max_isa = GetParam();
  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_DIVBYZERO);
#if defined(__x86_64__)
  const unsigned plain = _mm_getcsr();
  const unsigned unusual = (plain & ~_MM_MASK_INEXACT) | _MM_FLUSH_ZERO_ON;  // It traps.
  _mm_setcsr(unusual);
#endif
  const bool ok = Conv(input.view(), {weights.view(), WeightLayout::kOHWI}, {}, options).ok();
  const int flags = std::fetestexcept(FE_ALL_EXCEPT);
#if defined(__x86_64__)
  const unsigned after = _mm_getcsr();
  _mm_setcsr(plain);
  EXPECT_EQ(after, unusual);
#endif
  EXPECT_TRUE(ok);
  EXPECT_EQ(flags, FE_DIVBYZERO);
}

#if defined(_OPENMP)
TEST(Determinism, WorksInsideTheCallersOpenMpRegionAndLeavesItsSettings) {
  const auto settings = [] {
    return std::array{omp_get_max_threads(), omp_get_dynamic(), omp_get_max_active_levels()};
  };
  const std::array before = settings();
  const Problem problem = ThreadedProblems()[0];
  const Operator op = *MakeOperator(problem, Isa::kAuto);
  const Array expected = Solve(op, problem, {.executor = {5}})->output;
  std::array<bool, 3> same = {};
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 3; ++i)
    same[i] = SameBits(Solve(op, problem, {.executor = {2 * i}})->output, expected);
  EXPECT_EQ(same, (std::array{true, true, true}));
  EXPECT_EQ(settings(), before);
}
#endif

}  // namespace
}  // namespace padless::testing
