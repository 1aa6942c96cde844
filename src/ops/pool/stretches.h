// Cutting a line of outputs, so that what lies between the two passes of a separable window fits in
// scratch at any width.
#ifndef PADLESS_SRC_OPS_POOL_STRETCHES_H_
#define PADLESS_SRC_OPS_POOL_STRETCHES_H_

#include "src/exec/stage.h"

namespace padless::internal {

inline constexpr int64_t kMaxStretchInputs = 4096;

// Calls near(outputs, inputs) for stretches along `axis` that read at most kMaxStretchInputs, and
// far(output) for each output that reads more by itself, as across a wrap border. Which of the two
// an output gets does not depend on the others.
inline void CutIntoStretches(const Stage& stage, int axis, Interval outputs,
                             FunctionRef<Interval, Interval> near, FunctionRef<Interval> far) {
  const Interval inputs = stage.InputsOf(axis, outputs);
  if (Length(inputs) <= kMaxStretchInputs) return near(outputs, inputs);
  if (Length(outputs) == 1) return far(outputs);
  for (const int half : {0, 1})
    CutIntoStretches(stage, axis, EvenPart(outputs, 2, half), near, far);
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_POOL_STRETCHES_H_
