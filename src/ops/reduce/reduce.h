// Sums, means, maxima and variances over any axes of a float tensor.
#ifndef PADLESS_SRC_OPS_REDUCE_REDUCE_H_
#define PADLESS_SRC_OPS_REDUCE_REDUCE_H_

#include <array>
#include <memory>

#include "src/exec/stage.h"
#include "src/runtime/machine.h"

namespace padless::internal {

// kVariance is the mean square of the distance from Operands::arguments[0], which has the output's
// shape, and kSquares is the sum of those squares. Over no elements kMax gives -infinity, and the
// others 0. A NaN wins the maximum, and a maximum of zero is positive. The mean of equal terms is
// exact. A mean or a variance overflows if its sum does.
enum class Statistic { kSum, kMean, kMax, kVariance, kSquares };

inline bool HasCentre(Statistic statistic) { return statistic >= Statistic::kVariance; }

// The stage's pixels are the output's shape: `shape`, of rank 1 or more, with 1 for each reduced
// axis. It has one channel. The input's last axis must be contiguous, and if that axis is kept, so
// must the output's and the argument's. Other strides are free, and change no bits.
std::unique_ptr<const Stage> MakeReduceStage(const Machine& machine, Statistic statistic,
                                             const Shape& shape,
                                             const std::array<bool, kMaxRank>& reduced);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_REDUCE_REDUCE_H_
