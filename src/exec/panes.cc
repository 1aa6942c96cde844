#include "src/exec/panes.h"

namespace padless::internal {

Addressing::Addressing(const Operand& input, const Operand& output, const Operand& residual)
    : buffers{input.data, output.data, residual.data},
      origin{input.origin, output.origin, residual.origin, 0} {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    strides[axis] = {input.strides[axis], output.strides[axis], residual.strides[axis], 0};
  }
}

void Loops::AddOuter(int64_t count, const Offsets& step) {
  if (count == 1) return;
  if (levels > 0) {
    Offsets past = {};
    Move(past, steps[levels - 1], counts[levels - 1], counts[levels - 1]);
    if (past.input == step.input && past.output == step.output && past.residual == step.residual &&
        past.position == step.position) {
      counts[levels - 1] *= count;
      return;
    }
  }
  counts[levels] = count;
  steps[levels++] = step;
}

kernels::PixelBox Loops::AsBox(int level) const {
  PADLESS_CHECK(levels - level <= kernels::kBoxLevels);
  kernels::PixelBox box;
  box.first = first;
  for (int i = 0; i < kernels::kBoxLevels; ++i, ++level) {
    box.counts[i] = level < levels ? counts[level] : 1;
    box.steps[i] = level < levels ? steps[level] : Offsets{};
  }
  return box;
}

Loops PaneLoops(const Pane& pane, const Addressing& addressing) {
  const bool has_taps = pane.HasTaps();
  Loops loops;
  loops.first = addressing.origin;
  if (!has_taps) loops.first.input = 0;
  for (int axis = pane.rank - 1; axis >= 0; --axis) {
    const AxisRun& run = *pane.runs[axis];
    const int64_t j = pane.js[axis].begin;
    Move(loops.first, addressing.strides[axis],
         has_taps ? run.taps.front().first_input + j * run.input_step : 0,
         run.first_output + j * run.output_step);
    Offsets step = {};
    Move(step, addressing.strides[axis], has_taps ? run.input_step : 0, run.output_step);
    loops.AddOuter(Length(pane.js[axis]), step);
  }
  return loops;
}

Loops BoxLoops(const Box& box, const Addressing& addressing) {
  Loops loops;
  loops.first = addressing.origin;
  for (int axis = box.rank - 1; axis >= 0; --axis) {
    Move(loops.first, addressing.strides[axis], box.ranges[axis].begin, box.ranges[axis].begin);
    loops.AddOuter(Length(box.ranges[axis]), addressing.strides[axis]);
  }
  return loops;
}

}  // namespace padless::internal
