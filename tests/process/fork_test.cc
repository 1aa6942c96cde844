// Forking beside padless's threads, and running where none may be started.
#include <omp.h>

#include <filesystem>
#include <thread>

#include "tests/harness.h"
#include "tests/support/forked_child.h"

namespace padless::testing {
namespace {

int64_t CountThreads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

class Fork : public ::testing::Test {
 protected:
  bool IsRightOn(const Executor& executor) const {
    return SameBits(Solve(op_, problem_, {.executor = executor})->output, expected_);
  }
  bool IsRightOnTwoThreads() const { return IsRightOn({2}) && CountThreads() >= 2; }

 private:
  Problem problem_ = ThreadedProblems()[0];
  Operator op_ = *MakeOperator(problem_, Isa::kAuto);
  Array expected_ = Solve(op_, problem_, {.executor = {1}})->output;
};

// First, so that padless has not yet used a thread.
TEST_F(Fork, TheChildHasThreadsAfterTheHostsOwnOpenMp) {
  int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
  ++threads;
  ASSERT_EQ(threads, 2);
  EXPECT_TRUE(HoldsInChild([&] { return IsRightOnTwoThreads(); }));
}

TEST_F(Fork, ParentChildAndGrandchildHaveThreadsAfterAWarmUp) {
  const int max_threads = omp_get_max_threads();
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(IsRightOnTwoThreads());
    EXPECT_TRUE(HoldsInChild([&] {
      return IsRightOnTwoThreads() && HoldsInChild([&] { return IsRightOnTwoThreads(); });
    }));
  }
  EXPECT_EQ(omp_get_max_threads(), max_threads);
}

TEST_F(Fork, AnyThreadMayFork) {
  ASSERT_TRUE(IsRightOnTwoThreads());
  std::thread([&] {
    ASSERT_TRUE(IsRightOnTwoThreads());
    EXPECT_TRUE(HoldsInChild([&] { return IsRightOnTwoThreads(); }));
  }).join();
  EXPECT_TRUE(IsRightOnTwoThreads());
}

// The way around an OpenMP runtime that ends the process when it cannot start a thread.
TEST_F(Fork, OneThreadOrTheCallersExecutorStartsNoThread) {
  EXPECT_TRUE(HoldsInChild(
      [&] { return IsRightOn({1}) && IsRightOn(ShuffledExecutor(4)) && CountThreads() == 1; }));
}

}  // namespace
}  // namespace padless::testing
