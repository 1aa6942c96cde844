// The operating system's answers, and padless's own threads. It links no kernel, so that it builds
// for another system in seconds.
#include "src/runtime/system.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "src/runtime/default_threads.h"

#if !defined(_WIN32)
#include "tests/support/forked_child.h"
#endif

namespace padless::internal {
namespace {

TEST(System, CountsCpus) {
  EXPECT_GE(UsableCpus(), 1);
  EXPECT_LE(UsableCpus(), static_cast<int>(std::thread::hardware_concurrency()));
}

#if defined(__x86_64__) || defined(__APPLE__)  // Linux on Arm may not know.
TEST(System, KnowsTheCaches) {
  EXPECT_GE(SystemCacheSizes().l1, 16 << 10);
  EXPECT_GT(SystemCacheSizes().l2, SystemCacheSizes().l1);
}
#endif

// Each task waits for all the others, which only as many threads can bring about.
bool RunsAtOnce(int count) {
  struct Meeting {
    int count;
    std::atomic<int> arrived = 0;
    std::atomic<int> met = 0;
  } meeting = {count};
  const auto meet = [](void* context, int /*index*/) {
    Meeting& own = *static_cast<Meeting*>(context);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    ++own.arrived;
    while (own.arrived < own.count && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    if (own.arrived == own.count) ++own.met;
  };
  RunOnDefaultThreads(count, count, meet, &meeting);
  return meeting.met == count;
}

TEST(OwnThreads, RunAtOnceAlsoAfterSleeping) {
  for (const int count : {3, 2, 5}) {
    EXPECT_TRUE(RunsAtOnce(count));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST(OwnThreads, RunEachTaskOnceForCallersAtTheSameTime) {
  constexpr int kRounds = 2000;
  using Counts = std::array<int, 3>;
  std::array<Counts, 4> counts = {};
  std::vector<std::thread> callers;
  callers.reserve(counts.size());
  for (Counts& own : counts) {
    callers.emplace_back([&own] {
      const auto count = [](void* context, int i) { ++(*static_cast<Counts*>(context))[i]; };
      for (int round = 0; round < kRounds; ++round) RunOnDefaultThreads(3, 3, count, &own);
    });
  }
  for (std::thread& caller : callers) caller.join();
  for (const Counts& own : counts) EXPECT_EQ(own, (Counts{kRounds, kRounds, kRounds}));
}

#if !defined(_WIN32)
using testing::HoldsInChild;

TEST(OwnThreads, StartAgainAfterFork) {
  ASSERT_TRUE(RunsAtOnce(2));
  EXPECT_TRUE(HoldsInChild([] { return RunsAtOnce(2); }));
}

// The caller could do these empty tasks and fork before its new threads are up. One of those might
// hold a lock of AddressSanitizer's allocator, which the grandchild's threads would then wait for.
TEST(OwnThreads, StartAgainAfterForkRightAfterTheFirstCall) {
  for (int round = 0; round < 100; ++round) {
    ASSERT_TRUE(HoldsInChild([] {
      RunOnDefaultThreads(
          8, 8, [](void* /*context*/, int /*index*/) {}, nullptr);
      return HoldsInChild([] { return RunsAtOnce(2); });
    }));
  }
}
#endif

}  // namespace
}  // namespace padless::internal
