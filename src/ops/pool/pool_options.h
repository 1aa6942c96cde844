// Checking a pool's options.
#ifndef PADLESS_SRC_OPS_POOL_POOL_OPTIONS_H_
#define PADLESS_SRC_OPS_POOL_POOL_OPTIONS_H_

#include <vector>

#include "padless/planner.h"
#include "padless/pool.h"

namespace padless::internal {

// For PoolQuantization::input_scale, so that a sum of real values stays finite.
inline constexpr float kMaxPoolScale = 1e30F;

// Returns the axes of a sliding window; none for the other kinds.
Result<std::vector<AxisSpec>> CheckPoolOptions(const PoolOptions& options);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_POOL_POOL_OPTIONS_H_
