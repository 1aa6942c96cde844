#include "src/planner/merged_taps.h"

#include <algorithm>

#include "src/base/integers.h"
#include "src/planner/runs.h"

namespace padless::internal {

MergedTaps UnmergedTaps(int64_t kernel) {
  MergedTaps taps(kernel);
  for (int64_t tap = 0; tap < kernel; ++tap) taps[tap] = {tap, tap + 1};
  return taps;
}

MergedTaps MergeTaps(const AxisSpec& axis) {
  MergedTaps merged;
  const auto add = [&](Interval group) {
    if (std::find(merged.begin(), merged.end(), group) == merged.end()) merged.push_back(group);
  };
  // Phase by phase, so that the groups one output uses are neighbours in the packed weights.
  for (int64_t phase = 0; phase < axis.upsample; ++phase) {
    const auto sample = [&](int64_t tap) { return (phase + tap * axis.dilation) / axis.upsample; };
    for (int64_t begin = 0, end = 0; begin < axis.kernel; begin = end) {
      while (end < axis.kernel && sample(end) == sample(begin)) ++end;
      add({begin, end});
    }
  }
  for (const Interval single : UnmergedTaps(axis.kernel)) add(single);
  return merged;
}

void UseMergedTaps(const MergedTaps& merged, AxisPlan& plan) {
  std::vector<int64_t> input_of;  // By original tap; -1 where it is left out.
  for (AxisRun& run : plan.runs) {
    input_of.assign(merged.size(), -1);
    for (const TapSpan& span : run.taps) {
      for (int64_t i = 0; i < span.count; ++i) {
        input_of[span.first_tap + i * span.tap_step] = span.first_input + i * span.input_step;
      }
    }
    run.taps.clear();
    for (int64_t tap = 0; tap < std::ssize(input_of);) {
      const int64_t input = input_of[tap];
      if (input < 0) {
        ++tap;
        continue;
      }
      Interval group = {tap, tap + 1};
      while (group.end < std::ssize(input_of) && input_of[group.end] == input) ++group.end;
      auto found = merged.end();
      while ((found = std::find(merged.begin(), merged.end(), group)) == merged.end()) --group.end;
      AppendTaps(run.taps, {.first_tap = found - merged.begin(), .count = 1, .first_input = input});
      tap = group.end;
    }
  }
}

}  // namespace padless::internal
