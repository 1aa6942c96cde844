// An axis seen from one tap: which outputs use it, and what they read with it.
#ifndef PADLESS_SRC_PLANNER_TAP_RUNS_H_
#define PADLESS_SRC_PLANNER_TAP_RUNS_H_

#include <algorithm>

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

// Calls visit(run) for the part of `outputs` that reads data with `tap`. The axis has its size, and
// does not upsample.
template <class Visit>
void ForEachTapRun(const AxisSpec& axis, bool transposed, Pads pads, int64_t tap, Interval outputs,
                   const Visit& visit) {
  const int64_t shift = tap * axis.dilation - pads.lo;
  if (transposed) {
    const Interval inputs = IndicesWithin(shift, axis.stride, axis.input_size, outputs);
    if (Length(inputs) > 0)
      visit(
          TapRun{Length(inputs), shift + inputs.begin * axis.stride, axis.stride, inputs.begin, 1});
    return;
  }
  const PaddedAxis padded(axis, pads);
  for (int64_t output = outputs.begin, count = 0; output < outputs.end; output += count) {
    const PaddedAxis::Stretch stretch = padded.StretchAt(shift + output * axis.stride);
    count = std::min(outputs.end - output - 1, stretch.remaining / axis.stride) + 1;
    if (stretch.sample >= 0)
      visit(TapRun{count, output, 1, stretch.sample, stretch.direction * axis.stride});
  }
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_PLANNER_TAP_RUNS_H_
