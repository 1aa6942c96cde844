// The limits that docs/guarantees.md states. They lie far above real models, and low enough that
// offsets derived from accepted sizes fit in 64 bits without further checks.
#ifndef PADLESS_SRC_BASE_LIMITS_H_
#define PADLESS_SRC_BASE_LIMITS_H_

#include <cstdint>

namespace padless::internal {

inline constexpr int kMaxSpatialRank = 3;

// Elements of a tensor, and the distance in elements between its first and last.
inline constexpr int64_t kMaxElements = int64_t{1} << 46;

// Each kernel size, stride, dilation, upsampling factor and window pad of an operator.
inline constexpr int64_t kMaxWindowValue = int64_t{1} << 24;

// Weights of a convolution, and taps in one pooling window.
inline constexpr int64_t kMaxWeights = (int64_t{1} << 31) - 1;

// Runs plus tap spans on one axis. This bounds the planner's time and memory.
inline constexpr int64_t kMaxAxisPieces = int64_t{1} << 18;

// The list of one pooling window's planes, or of its rows where a border breaks them.
inline constexpr int64_t kMaxPatchBytes = int64_t{1} << 24;

// Threads in one call; a higher concurrency is treated as this one.
inline constexpr int kMaxConcurrency = 256;

}  // namespace padless::internal

#endif  // PADLESS_SRC_BASE_LIMITS_H_
