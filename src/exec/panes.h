// From runs to what kernels take. One run from each axis makes a pane: a box of outputs that share
// a pattern of taps. Panes are formed as they are needed, and nothing is kept for them.
#ifndef PADLESS_SRC_EXEC_PANES_H_
#define PADLESS_SRC_EXEC_PANES_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "kernels/common.h"
#include "padless/planner.h"
#include "src/base/check.h"
#include "src/exec/operands.h"
#include "src/planner/runs.h"

namespace padless::internal {

using kernels::Offsets;

// The operands of a kernel, in a form that moves through all of them at once.
struct Addressing {
  Addressing(const Operand& input, const Operand& output, const Operand& residual = {});

  kernels::Buffers buffers;
  Offsets origin;
  std::array<Offsets, kMaxRank> strides;
};

// Moves the input's side of `at` by `inputs` indices of an axis, and the output's by `outputs`.
inline void Move(Offsets& at, const Offsets& stride, int64_t inputs, int64_t outputs) {
  at.input += inputs * stride.input;
  at.position += inputs * stride.position;
  at.output += outputs * stride.output;
  at.residual += outputs * stride.residual;
}

struct Pane {
  int rank = 0;
  std::array<const AxisRun*, kMaxRank> runs;
  std::array<Interval, kMaxRank> js;  // Which of each run's outputs.

  bool HasTaps() const {
    return std::none_of(runs.begin(), runs.begin() + rank,
                        [](const AxisRun* run) { return run->taps.empty(); });
  }
};

// Calls visit(pane) for each pane's part of `box`, which may leave out the last axes. With
// kInOrder the caller vouches that no axis has phases, so that its runs can be searched.
template <bool kInOrder = false, class Visit>
void ForEachPane(std::span<const AxisPlan> axes, const Box& box, const Visit& visit) {
  Pane pane;
  pane.rank = box.rank;
  const auto choose_run = [&](const auto& self, int axis) -> void {
    std::span<const AxisRun> runs = axes[axis].runs;
    if constexpr (kInOrder) {
      const auto first = std::partition_point(runs.begin(), runs.end(), [&](const AxisRun& run) {
        return run.first_output + run.count <= box.ranges[axis].begin;
      });
      runs = {first, runs.end()};
    }
    for (const AxisRun& run : runs) {
      PADLESS_CHECK(!kInOrder || run.output_step == 1);
      if (kInOrder && run.first_output >= box.ranges[axis].end) break;
      pane.js[axis] = RunIndices(run, box.ranges[axis]);
      if (Length(pane.js[axis]) == 0) continue;
      pane.runs[axis] = &run;
      if (axis + 1 == box.rank) {
        visit(std::as_const(pane));
      } else {
        self(self, axis + 1);
      }
    }
  };
  choose_run(choose_run, 0);
}

// The same, with the last axis's runs as the outermost loop.
template <class Visit>
void ForEachPaneByColumns(std::span<const AxisPlan> axes, const Box& box, const Visit& visit) {
  const int last = box.rank - 1;
  for (const AxisRun& run : axes[last].runs) {
    const Interval js = RunIndices(run, box.ranges[last]);
    if (Length(js) == 0) continue;
    ForEachPane(axes, {last, box.ranges}, [&](Pane pane) {
      pane.rank = box.rank;
      pane.runs[last] = &run;
      pane.js[last] = js;
      visit(std::as_const(pane));
    });
  }
}

// Nested loops, innermost first.
struct Loops {
  Offsets first = {};
  int levels = 0;
  std::array<int64_t, kMaxRank> counts;
  std::array<Offsets, kMaxRank> steps;

  // Wraps another loop around, or lengthens the outermost if the new one just continues it.
  void AddOuter(int64_t count, const Offsets& step);
  // The loops from `level` outward, of which there must be at most kBoxLevels.
  kernels::PixelBox AsBox(int level = 0) const;
};

// The pane's pixels. Each input offset is that of the pixel's first tap, or 0 without taps.
Loops PaneLoops(const Pane& pane, const Addressing& addressing);

// The elements of `box`, in the input and the output alike.
Loops BoxLoops(const Box& box, const Addressing& addressing);

// Calls visit(offsets) for each iteration of the loops from `level` outward.
template <class Visit>
void ForEachOuter(const Loops& loops, int level, const Visit& visit) {
  const auto iterate = [&](const auto& self, int outer, Offsets at) -> void {
    if (outer < level) return visit(std::as_const(at));
    for (int64_t i = 0; i < loops.counts[outer]; ++i, Move(at, loops.steps[outer], 1, 1)) {
      self(self, outer - 1, at);
    }
  };
  iterate(iterate, loops.levels - 1, loops.first);
}

// Calls visit(tap, offsets) for each tap of the pane's first `rank` axes, in row-major order. The
// tap is numbered row-major within `kernel`, which has the spatial axes only; the offsets count
// from the pane's first tap.
template <int kAxis = 0, class Visit>
void ForEachTap(const Pane& pane, int rank, const Dims& kernel, const Addressing& addressing,
                const Visit& visit, int64_t outer_tap = 0, const Offsets& outer = {}) {
  const std::vector<TapSpan>& spans = pane.runs[kAxis]->taps;
  for (const TapSpan& span : spans) {
    for (int64_t i = 0; i < span.count; ++i) {
      const int64_t tap =
          (kAxis > 0 ? outer_tap * kernel[kAxis - 1] : 0) + span.first_tap + i * span.tap_step;
      Offsets at = outer;
      Move(at, addressing.strides[kAxis],
           span.first_input + i * span.input_step - spans.front().first_input, 0);
      if (kAxis + 1 == rank) {
        visit(tap, std::as_const(at));
      } else if constexpr (kAxis + 1 < kernels::kBoxLevels) {
        ForEachTap<kAxis + 1>(pane, rank, kernel, addressing, visit, tap, at);
      }
    }
  }
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_PANES_H_
