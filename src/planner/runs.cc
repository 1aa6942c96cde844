#include "src/planner/runs.h"

#include <limits>
#include <numeric>
#include <optional>

#include "src/base/errors.h"
#include "src/base/limits.h"
#include "src/planner/border.h"

namespace padless::internal {
namespace {

constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();

Status TooIrregular() {
  return Unsupported("the kernel, pads and border give more than ", kMaxAxisPieces,
                     " distinct runs and tap spans; that is the limit for one axis");
}

// Covers the outputs phase by phase, where a phase is every `phases`-th output. run_at(output,
// budget) gives the pattern of one output and, in `count`, how many outputs of its phase keep it;
// it charges `budget` for its work and may give up once that is negative.
template <class RunAt>
Result<AxisPlan> CollectRuns(const AxisGeometry& geometry, int64_t phases, const RunAt& run_at) {
  AxisPlan plan = {geometry};
  const auto runs_at = [](int64_t pad) { return std::clamp<int64_t>(pad, 0, 8); };
  plan.runs.reserve(runs_at(geometry.pads.lo) + 1 + runs_at(geometry.pads.hi));
  int64_t budget = kMaxAxisPieces;
  for (int64_t phase = 0; phase < std::min(phases, geometry.output_size); ++phase) {
    const int64_t outputs = CeilDiv(geometry.output_size - phase, phases);
    for (int64_t done = 0; done < outputs; done += plan.runs.back().count) {
      const int64_t output = phase + done * phases;
      AxisRun run = run_at(output, --budget);
      if (budget < 0) return TooIrregular();
      run.first_output = output;
      run.count = std::min(run.count, outputs - done);
      // A step that is never taken may be too large to multiply by a tensor's stride.
      run.output_step = run.count > 1 ? phases : 1;
      if (run.count == 1) run.input_step = 0;
      for (TapSpan& span : run.taps) {
        if (span.count == 1) span.input_step = 1;
      }
      plan.runs.push_back(std::move(run));
    }
  }
  return plan;
}

// The run that starts with the window at coordinate `start` and moves by `hop` coordinates. It
// lasts until a tap leaves its stretch, provided that all the samples move the same way.
AxisRun SlidingRun(const AxisSpec& axis, const PaddedAxis& padded, int64_t start, int64_t hop,
                   int64_t& budget) {
  AxisRun run;
  int64_t further = kEndless - 1;
  std::optional<int64_t> direction;
  for (int64_t tap = 0, count = 0; tap < axis.kernel && budget >= 0; tap += count) {
    const PaddedAxis::Stretch stretch = padded.StretchAt(start + tap * axis.dilation);
    const bool is_data = stretch.sample >= 0;
    const int64_t following = std::min(axis.kernel - tap - 1, stretch.remaining / axis.dilation);
    // Upsampled taps are not evenly spaced in the input, so they go one by one.
    count = is_data && axis.upsample > 1 ? 1 : following + 1;
    further = std::min(further, (stretch.remaining - (count - 1) * axis.dilation) / hop);
    if (stretch.sample != PaddedAxis::kOverhang) run.padded_taps += count;
    if (!is_data) continue;
    if (direction.value_or(stretch.direction) != stretch.direction) further = 0;
    direction = stretch.direction;
    AppendTaps(run.taps,
               {tap, count, 1, stretch.sample / axis.upsample, stretch.direction * axis.dilation});
    --budget;
  }
  run.count = further + 1;
  run.input_step = direction.value_or(0) * (hop / axis.upsample);
  return run;
}

Result<AxisPlan> PlanSlidingAxis(const AxisSpec& axis) {
  PADLESS_ASSIGN_OR_RETURN(const AxisGeometry geometry, MeasureAxis(axis));
  const PaddedAxis padded(axis, geometry.pads);
  // After this many outputs the window sits at the same place within a repeated sample again.
  const int64_t phases = axis.upsample / std::gcd(axis.upsample, axis.stride);
  const Checked hop = Checked(phases) * axis.stride;
  if (hop.overflowed()) {
    return Invalid("stride ", axis.stride, " with upsample ", axis.upsample, " overflows 64 bits");
  }
  return CollectRuns(geometry, phases, [&](int64_t output, int64_t& budget) {
    return SlidingRun(axis, padded, output * axis.stride - geometry.pads.lo, hop.value(), budget);
  });
}

}  // namespace

void AppendTaps(std::vector<TapSpan>& taps, const TapSpan& span) {
  if (!taps.empty()) {
    TapSpan& last = taps.back();
    const int64_t tap_step = span.first_tap - (last.first_tap + (last.count - 1) * last.tap_step);
    const int64_t input_step =
        span.first_input - (last.first_input + (last.count - 1) * last.input_step);
    const auto has_steps = [&](const TapSpan& part) {
      return part.count == 1 || (part.tap_step == tap_step && part.input_step == input_step);
    };
    if (has_steps(last) && has_steps(span)) {
      last = {last.first_tap, last.count + span.count, tap_step, last.first_input, input_step};
      return;
    }
  }
  taps.push_back(span);
}

Result<AxisPlan> PlanTransposedAxis(const AxisSpec& axis, const AxisGeometry& geometry) {
  const int64_t phases = std::min(axis.stride, geometry.output_size);
  if (phases > kMaxAxisPieces) return TooIrregular();
  // Tap t reaches the outputs congruent to t * dilation - pads.lo, so a phase has every
  // tap_step-th tap, and each of those reads input_step inputs before the last.
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_step = axis.stride / common;
  const int64_t input_step = axis.dilation / common;
  std::vector<int64_t> first_taps(phases, axis.kernel);
  for (int64_t tap = 0; tap < std::min(axis.kernel, tap_step); ++tap) {
    const int64_t phase = FloorMod(tap * axis.dilation - geometry.pads.lo, axis.stride);
    if (phase < phases) first_taps[phase] = tap;
  }

  return CollectRuns(geometry, axis.stride, [&](int64_t output, int64_t& /*budget*/) {
    const int64_t first_tap = first_taps[output % axis.stride];
    const int64_t taps = CeilDiv(axis.kernel - first_tap, tap_step);
    const int64_t first_input =
        (output + geometry.pads.lo - first_tap * axis.dilation) / axis.stride;
    const auto input_of = [&](int64_t i) { return first_input - i * input_step; };
    const Interval inside = IndicesWithin(first_input, -input_step, taps, {0, axis.input_size});

    // The pattern lasts until the next tap enters the input or the leading one leaves it.
    AxisRun run = {.count = kEndless, .padded_taps = taps};
    if (inside.end < taps) run.count = -input_of(inside.end);
    if (Length(inside) > 0) {
      run.count = std::min(run.count, axis.input_size - input_of(inside.begin));
      run.input_step = 1;
      run.taps = {{first_tap + inside.begin * tap_step, Length(inside), tap_step,
                   input_of(inside.begin), -input_step}};
    }
    return run;
  });
}

Result<AxisPlan> PlanAdaptiveAxis(int64_t input_size, int64_t output_size) {
  if ((Checked(input_size) * output_size).overflowed()) {
    return Invalid("input size ", input_size, " times adaptive_size ", output_size,
                   " overflows 64 bits");
  }
  const bool even = output_size > 0 && input_size % output_size == 0;
  return CollectRuns({output_size}, 1, [&](int64_t output, int64_t& /*budget*/) {
    const int64_t begin = output * input_size / output_size;
    const int64_t taps = CeilDiv((output + 1) * input_size, output_size) - begin;
    AxisRun run = {.count = even ? kEndless : 1, .input_step = taps, .padded_taps = taps};
    if (taps > 0) run.taps = {{.count = taps, .first_input = begin}};
    return run;
  });
}

int64_t MostReaders(const AxisPlan& axis) {
  std::vector<std::pair<int64_t, int64_t>> changes;  // From an input on, so many more readers.
  for (const AxisRun& run : axis.runs) {
    for (const TapSpan& span : run.taps) {
      const int64_t reach = Length(InputHull(run, span, {0, 1}));
      const int64_t readers =
          run.input_step == 0
              ? run.count
              : std::min({run.count, span.count, CeilDiv(reach, std::abs(run.input_step))});
      const Interval inputs = InputHull(run, span, {0, run.count});
      changes.insert(changes.end(), {{inputs.begin, readers}, {inputs.end, -readers}});
    }
  }
  std::sort(changes.begin(), changes.end());
  int64_t readers = 0;
  int64_t most = 0;
  for (const auto& [input, change] : changes) most = std::max(most, readers += change);
  return most;
}

AxisPlan PlanIdentityAxis(int64_t size) {
  AxisPlan plan = {{size}};
  plan.runs.push_back({.count = size, .input_step = 1, .taps = {{.count = 1}}, .padded_taps = 1});
  return plan;
}

}  // namespace padless::internal

namespace padless {

Result<AxisPlan> PlanAxis(const AxisSpec& axis) {
  return internal::CatchOutOfMemory([&] { return internal::PlanSlidingAxis(axis); });
}

}  // namespace padless
