// Checking a layer's result before it is timed.
#ifndef PADLESS_BENCHMARKS_CHECK_H_
#define PADLESS_BENCHMARKS_CHECK_H_

#include <vector>

#include "benchmarks/contender.h"
#include "tests/support/problem.h"

namespace padless::bench {

// Compares `ours` with each peer that offers its output. If there is none, or one disagrees, the
// slower reference decides. Throws std::runtime_error, naming the side that is wrong.
void CheckOutputs(const testing::Problem& problem, const testing::Array& ours,
                  const std::vector<Contender>& peers);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_CHECK_H_
