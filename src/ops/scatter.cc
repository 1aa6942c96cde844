#include "src/ops/scatter.h"

#include <array>
#include <utility>

#include "src/exec/panes.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

// A window much longer than its input reads the same samples again and again: with one tap after
// another at an edge, and in every second span otherwise. Adding each time would pile up rounding
// errors, so the first of them counts for all. Returns how many that is, or 0 for the others.
int64_t FoldRepeats(std::span<const TapSpan> spans, size_t index, TapSpan& folded) {
  folded = spans[index];
  const auto repeats_at = [&](size_t other) {
    return other < spans.size() && spans[other].first_input == folded.first_input &&
           spans[other].input_step == folded.input_step && spans[other].count == folded.count;
  };
  if (index >= 2 && repeats_at(index - 2)) return 0;
  int64_t repeats = 1;
  while (repeats_at(index + 2 * repeats)) ++repeats;
  return folded.input_step == 0 ? repeats * std::exchange(folded.count, 1) : repeats;
}

class Scatterer {
 public:
  Scatterer(const kernels::ScatterKernels& kernels, std::span<const AxisPlan> axes,
            const Addressing& addressing, DataType sum_type, const Box& box, Divisor divisor)
      : add_(sum_type == DataType::kFloat64 ? kernels.add_to_doubles : kernels.add_to_floats),
        sum_bytes_(ElementSize(sum_type)),
        axes_(axes),
        addressing_(addressing),
        box_(box),
        divisor_(divisor) {}

  // Chooses a run and one of its taps on each axis from `axis` on. That fixes a strided box of
  // incoming gradients and the one that they are added to.
  void Choose(int axis, const Offsets& at, double divisor) {
    if (axis == box_.rank) return Add(at, static_cast<float>(1 / divisor));
    const Offsets& stride = addressing_.strides[axis];
    const Interval owned = box_.ranges[axis];
    const auto descend = [&](int64_t from, int64_t to, int64_t count, int64_t to_step,
                             double share) {
      Offsets moved = at;
      Move(moved, stride, from, to);
      counts_[axis] = count;
      steps_[axis] = {stride.input, to_step * stride.output, 0, 0};
      Choose(axis + 1, moved, divisor * share);
    };
    if (axis >= std::ssize(axes_)) return descend(owned.begin, owned.begin, Length(owned), 1, 1);

    for (const AxisRun& run : axes_[axis].runs) {
      const int64_t taps = divisor_ == Divisor::kPaddedTaps ? run.padded_taps : CountTaps(run);
      for (size_t index = 0; index < run.taps.size(); ++index) {
        TapSpan span;
        const int64_t repeats = FoldRepeats(run.taps, index, span);
        if (repeats == 0) continue;
        // Only these taps can touch the box; a global window has many more.
        const Interval reach = InputHull(run, {.count = 1}, {0, run.count});
        const Interval near = IndicesWithin(span.first_input, span.input_step, span.count,
                                            {owned.begin - reach.end + 1, owned.end - reach.begin});
        for (int64_t i = near.begin; i < near.end; ++i) {
          const int64_t first = span.first_input + i * span.input_step;
          const Interval js = IndicesWithin(first, run.input_step, run.count, owned);
          if (Length(js) == 0) continue;
          descend(run.first_output + js.begin, first + js.begin * run.input_step, Length(js),
                  run.input_step, static_cast<double>(taps) / static_cast<double>(repeats));
        }
      }
    }
  }

 private:
  void Add(const Offsets& first, float scale) const {
    Loops loops;
    loops.first = first;
    for (int axis = box_.rank - 1; axis >= 0; --axis) loops.AddOuter(counts_[axis], steps_[axis]);
    const bool contiguous = loops.levels > 0 && loops.steps[0].input == kFloatBytes &&
                            loops.steps[0].output == sum_bytes_;
    ForEachOuter(loops, contiguous ? 1 : 0, [&](const Offsets& at) {
      add_(addressing_.buffers.output + at.output,
           reinterpret_cast<const float*>(addressing_.buffers.input + at.input), scale,
           contiguous ? loops.counts[0] : 1);
    });
  }

  decltype(kernels::ScatterKernels::add_to_floats) add_;
  int64_t sum_bytes_;
  std::span<const AxisPlan> axes_;
  const Addressing& addressing_;
  const Box& box_;
  Divisor divisor_;
  std::array<int64_t, kMaxRank> counts_ = {};
  std::array<Offsets, kMaxRank> steps_ = {};
};

}  // namespace

void Scatter(const KernelSet& kernels, std::span<const AxisPlan> axes, const Operand& gradients,
             const Sums& sums, const Box& box, Divisor divisor) {
  const Addressing addressing(gradients, sums.operand);
  Scatterer(kernels.scatter, axes, addressing, sums.type, box, divisor)
      .Choose(0, addressing.origin, 1);
}

}  // namespace padless::internal
