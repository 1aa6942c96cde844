// Counting and failing allocations. counted_new.cc replaces operator new for its whole program.
#ifndef PADLESS_TESTS_COUNTED_NEW_H_
#define PADLESS_TESTS_COUNTED_NEW_H_

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>

#include "padless/status.h"

namespace padless::testing {

inline std::atomic<int64_t> allocations = 0;
inline std::atomic<int64_t> live = 0;
// Allocations fail from this count on, or never if it is negative.
inline std::atomic<int64_t> failing_from = -1;

// Lets the first n allocations of `call` succeed, for each n until that is enough.
template <class Call>
void FailEachAllocation(const Call& call, StatusCode finally = StatusCode::kOk) {
  for (int64_t allowed = 0;; ++allowed) {
    const int64_t live_before = live;
    failing_from = allocations + allowed;
    const StatusCode code = call();
    failing_from = -1;
    ASSERT_EQ(live.load(), live_before) << "a leak after " << allowed << " allocations";
    if (code == StatusCode::kOutOfMemory) continue;
    ASSERT_EQ(code, finally) << "after " << allowed << " allocations";
    ASSERT_GT(allowed, 0);
    return;
  }
}

}  // namespace padless::testing

#endif  // PADLESS_TESTS_COUNTED_NEW_H_
