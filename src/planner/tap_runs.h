// An axis seen from one tap: which outputs use it, and what they read with it.
#ifndef PADLESS_SRC_PLANNER_TAP_RUNS_H_
#define PADLESS_SRC_PLANNER_TAP_RUNS_H_

#include "src/base/integers.h"
#include "src/planner/border.h"

namespace padless::internal {

// Output first_output + j * output_step reads input first_input + j * input_step.
struct TapRun {
  int64_t count;
  int64_t first_output;
  int64_t output_step;
  int64_t first_input;
  int64_t input_step;
};

// The part of `outputs` that reads data with `tap`, which may be none. The axis has its size and a
// constant border, and does not upsample.
inline TapRun RunOfTap(const AxisSpec& axis, bool transposed, Pads pads, int64_t tap,
                       Interval outputs) {
  const int64_t shift = tap * axis.dilation - pads.lo;
  if (transposed) {
    const Interval inputs = IndicesWithin(shift, axis.stride, axis.input_size, outputs);
    return {Length(inputs), shift + inputs.begin * axis.stride, axis.stride, inputs.begin, 1};
  }
  const int64_t first = shift + outputs.begin * axis.stride;
  const Interval inside = IndicesWithin(first, axis.stride, Length(outputs), {0, axis.input_size});
  return {Length(inside), outputs.begin + inside.begin, 1, first + inside.begin * axis.stride,
          axis.stride};
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_PLANNER_TAP_RUNS_H_
