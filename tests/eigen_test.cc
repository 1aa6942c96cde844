// padless/eigen.h, and Eigen's Tensor module as a second opinion.
#include "padless/eigen.h"

#include "tests/harness.h"
#include "tests/support/eigen_tensor.h"

namespace padless::testing {
namespace {

using EigenTest = IsaTest;
PADLESS_ON_EVERY_ISA(EigenTest);

TEST_P(EigenTest, AgreesExactlyOnWholeNumbers) {
  ForEachSeed([](Dice& dice) {
    const Family family =
        dice.Pick({Family::kDense, Family::kGrouped, Family::kDepthwise, Family::kPool});
    Problem problem;
    EigenCall eigen;
    while (!eigen) {
      problem = RandomProblem(family, dice);
      for (Array* array : {&problem.input, &problem.weights, &problem.bias}) {
        if (!array->absent()) *array = WholeNumbers(array->shape, -9, 9, array->values.size());
      }
      problem.conv.window.borders = problem.pool.window.borders = {};
      problem.residual = {};
      eigen = MakeEigenCall(problem, 1);
    }
    const Array ours = Solve(problem, GetParam())->output;
    if (ours.values.empty()) return;
    const std::vector<float> input(problem.input.values.begin(), problem.input.values.end());
    std::vector<float> output(ours.values.size());
    eigen(input.data(), output.data());
    Array theirs = ours;
    theirs.values.assign(output.begin(), output.end());
    // An average of numbers up to 9 is rounded twice at most.
    const bool divides = problem.pool.kind == PoolKind::kAverage;
    EXPECT_EQ(Difference(ours, theirs, divides ? 9 * 4 * std::numeric_limits<float>::epsilon() : 0),
              "");
  });
}

TEST(Eigen, ViewsShareMemoryAndListDimensionsInMemoryOrder) {
  Eigen::Tensor<float, 4, Eigen::RowMajor> rows(2, 3, 4, 5);
  const Eigen::Tensor<int8_t, 3> columns(5, 4, 2);
  const TensorView writable = ViewOf(rows);
  EXPECT_EQ(writable.data(), rows.data());
  EXPECT_EQ(writable.shape(), (Shape{2, 3, 4, 5}));
  static_assert(std::is_same_v<decltype(ViewOf(columns)), ConstTensorView>);
  EXPECT_EQ(ViewOf(columns).shape(), (Shape{2, 4, 5}));
  EXPECT_EQ(ViewOf(columns).type(), DataType::kInt8);
  using ConstMap = Eigen::TensorMap<Eigen::Tensor<const float, 2, Eigen::RowMajor>>;
  EXPECT_EQ(ViewOf(ConstMap(rows.data(), 6, 20)).shape(), (Shape{6, 20}));
}

TEST(Eigen, ItsThreadPoolIsAnExecutorEvenFromInside) {
  Eigen::ThreadPool pool(2);
  const Eigen::ThreadPoolDevice device(&pool, 3);
  const Problem problem = ThreadedProblems()[0];
  const Array expected = Solve(problem)->output;
  const auto check = [&] {
    EXPECT_TRUE(
        SameBits(Solve(problem, Isa::kAuto, {.executor = ExecutorOf(device)})->output, expected));
  };
  check();
  Eigen::Barrier done(2);
  for (int i = 0; i < 2; ++i) {
    pool.Schedule([&] {
      check();
      done.Notify();
    });
  }
  done.Wait();
}

TEST(Eigen, TranslatesTensorFlowsPadding) {
  EXPECT_EQ(compat::tf::BrainPadding2EigenPadding(compat::tf::SAME), Eigen::PADDING_SAME);
  EXPECT_EQ(compat::tf::BrainPadding2EigenPadding(compat::tf::VALID), Eigen::PADDING_VALID);
}

}  // namespace
}  // namespace padless::testing
