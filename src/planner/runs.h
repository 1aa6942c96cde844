// The runs of each kind of axis, and questions about them.
#ifndef PADLESS_SRC_PLANNER_RUNS_H_
#define PADLESS_SRC_PLANNER_RUNS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "padless/planner.h"
#include "src/base/integers.h"

namespace padless::internal {

// `geometry` comes from MeasureTransposedAxis. The runs step over the outputs by the stride.
Result<AxisPlan> PlanTransposedAxis(const AxisSpec& axis, const AxisGeometry& geometry);

// Output i covers inputs [floor(i * input_size / output_size), ceil((i + 1) * ...)).
Result<AxisPlan> PlanAdaptiveAxis(int64_t input_size, int64_t output_size);

// Each output reads the input of the same index, as along the batch.
AxisPlan PlanIdentityAxis(int64_t size);

// Appends `span`, extending the last span where the two continue each other.
void AppendTaps(std::vector<TapSpan>& taps, const TapSpan& span);

// A bound on how many outputs read any one input. An output counts once for each span that does.
int64_t MostReaders(const AxisPlan& axis);

inline int64_t CountTaps(const AxisRun& run) {
  int64_t count = 0;
  for (const TapSpan& span : run.taps) count += span.count;
  return count;
}

// Taps summed over all outputs of an axis.
inline double TotalTaps(const AxisPlan& axis) {
  double taps = 0;
  for (const AxisRun& run : axis.runs) {
    taps += static_cast<double>(run.count) * static_cast<double>(CountTaps(run));
  }
  return taps;
}

// The j for which the run's j-th output lies in `outputs`.
inline Interval RunIndices(const AxisRun& run, Interval outputs) {
  return IndicesWithin(run.first_output, run.output_step, run.count, outputs);
}

// The interval from the lowest to the highest input that a span reads for the run's outputs `js`.
inline Interval InputHull(const AxisRun& run, const TapSpan& span, Interval js) {
  const int64_t first = span.first_input + js.begin * run.input_step;
  const int64_t by_output = (Length(js) - 1) * run.input_step;
  const int64_t by_tap = (span.count - 1) * span.input_step;
  return {first + std::min<int64_t>(by_output, 0) + std::min<int64_t>(by_tap, 0),
          first + std::max<int64_t>(by_output, 0) + std::max<int64_t>(by_tap, 0) + 1};
}

// Visits intervals, possibly overlapping, that cover the inputs which `outputs` read.
template <class Visit>
void VisitInputsRead(const AxisPlan& axis, Interval outputs, const Visit& visit) {
  for (const AxisRun& run : axis.runs) {
    const Interval js = RunIndices(run, outputs);
    if (Length(js) == 0) continue;
    for (const TapSpan& span : run.taps) visit(InputHull(run, span, js));
  }
}

// The reverse, for gradients: visits disjoint intervals, in rising order, that cover the outputs
// which read any of `inputs`. The runs must have an output step of 1.
template <class Visit>
void VisitOutputsReading(const AxisPlan& axis, Interval inputs, const Visit& visit) {
  if (Length(inputs) == 0) return;
  for (const AxisRun& run : axis.runs) {
    Interval hull = {run.count, 0};
    for (const TapSpan& span : run.taps) {
      const Interval read = InputHull(run, span, {0, 1});
      const Interval js = IndicesWithin(read.begin, run.input_step, run.count,
                                        {inputs.begin - Length(read) + 1, inputs.end});
      if (Length(js) > 0) hull = {std::min(hull.begin, js.begin), std::max(hull.end, js.end)};
    }
    if (Length(hull) > 0)
      visit(Interval{run.first_output + hull.begin, run.first_output + hull.end});
  }
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_PLANNER_RUNS_H_
