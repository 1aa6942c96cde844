// What the fuzzers share.
#ifndef PADLESS_TESTS_FUZZ_FUZZING_H_
#define PADLESS_TESTS_FUZZ_FUZZING_H_

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

#include "tests/support/random_problem.h"

namespace padless::testing {

inline void Require(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "finding: %s\n", what.c_str());
  std::abort();
}

// Returns whether the call succeeded.
inline bool IsOkOrClear(const Status& status) {
  Require(
      status.ok() || (status.code() <= StatusCode::kUnsupported && status.message().size() > 20),
      "an unclear error: " + status.message());
  return status.ok();
}

// Each choice takes one byte. When they run out, a generator seeded by them takes over.
inline int FuzzWith(void (*fuzz)(Dice&), const uint8_t* data, size_t size) {
  std::seed_seq seeds(data, data + size);
  std::mt19937_64 rest(seeds);
  size_t used = 0;
  Dice dice([&]() -> uint64_t { return used < size ? data[used++] : rest(); });
  fuzz(dice);
  return 0;
}

}  // namespace padless::testing

#endif  // PADLESS_TESTS_FUZZ_FUZZING_H_
