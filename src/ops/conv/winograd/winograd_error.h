// How accurate a tiling is with a given filter: exact or not in 8 bits, and in floats, up to which
// contrast it keeps the bound of docs/operators.md.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_ERROR_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_ERROR_H_

#include "src/ops/conv/spec.h"
#include "src/ops/conv/winograd/tiling.h"

namespace padless::internal {

// Of an 8-bit filter: the largest size of a weight, and of the sum of an output's weights of one
// sign.
struct WeightRange {
  int32_t weight = 0;
  int64_t sum = 0;
};
WeightRange RangeOf(const Filter& filter);

// Whether no input can overflow a whole tiling's 16-bit factors, or the bits that its sums keep.
bool StaysExact(const Tiling& tiling, WeightRange range);

// Whether some output's float weights all have one sign, or are all whole numbers. Such a filter
// was designed and not learnt, and its user counts on signs and exact sums that no transform keeps.
bool IsDesigned(const Filter& filter);

// How large a sum at one point may get for inputs of size 1, over the sum of the weights'
// magnitudes, for the worst output. It is small where many weights of both signs share the work.
// It is infinite for weights so large that the transforms could overflow.
double ConcentrationOf(const ConvProblem& problem);

// For a float tiling: the standard deviation of the worst output's error, over that of the outputs.
double ExpectedError(const Tiling& tiling, const FilterShape& shape);

// The largest contrast at which a tile's errors stay within the bound; see tile_screen.h.
float ContrastLimit(double expected_error, double concentration);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_ERROR_H_
