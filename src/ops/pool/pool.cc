// Forward pooling, in one pass or, for large overlapping windows, in two.
#include "padless/pool.h"

#include <algorithm>

#include "src/ops/byte_type.h"
#include "src/ops/pool/pool_base.h"

namespace padless {
namespace internal {
namespace {

// The sum of this many bytes fits in 32 bits.
constexpr int64_t kMaxByteAverageTaps = int64_t{1} << 23;

// The longest line, in pixels, that the two passes hand over through scratch.
constexpr int64_t kMaxSeparableWidth = 8192;

class ForwardPool final : public PoolBase {
 public:
  using PoolBase::PoolBase;

  Status Prepare(const PrepareOptions& prepare_options, PlanImpl& plan) const override {
    PADLESS_RETURN_IF_ERROR(RefuseOutputSize(prepare_options));
    PADLESS_ASSIGN_OR_RETURN(plan.output_shape, PlanWindows(plan.input_shape, plan));
    plan.input_type = plan.output_type = options().type;
    if (IsByteAverage()) {
      int64_t taps = options().kernel.empty() ? LargestWindow(plan.axes) : 1;
      for (const int64_t size : options().kernel) taps *= size;
      if (taps > kMaxByteAverageTaps) {
        return Unsupported("a window has ", taps, " taps; an 8-bit average could overflow 32 bits ",
                           "above ", kMaxByteAverageTaps);
      }
    }
    if (options().kind == PoolKind::kMax && options().type == DataType::kFloat32 &&
        ImagePixels(plan.input_shape) <= kMaxIndexedPixels) {
      plan.extra = Extra::kIndices;
    }
    plan.algorithm = "pool";
    plan.slot_bytes = PoolScratchBytes(plan.axes);
    if (ShouldSeparate(plan)) Separate(plan);
    return {};
  }

  void Execute(const PlanImpl& plan, const Call& call) const override {
    // Indices must come from the whole window at once; the maxima are equal either way.
    const bool with_indices = call.addressing.buffers.extra != nullptr;
    const bool two_passes = !plan.passes.empty() && !with_indices;
    const int64_t channels = plan.output_shape.back();
    const int64_t unit = kCacheLine / ElementSize(options().type);

    Work work = {call.outputs, CeilDiv(channels, unit)};
    const auto taps = static_cast<double>(two_passes ? LargestWindow(plan.passes[0]) +
                                                           LargestWindow(plan.passes[1])
                                                     : LargestWindow(plan.axes));
    work.cycles = static_cast<double>(call.outputs.Volume() * channels) * (taps + 2) *
                  ElementSize(options().type) / 40;
    work.split_channels = call.outputs.Volume() < 8;
    if (two_passes) {
      --work.pixels.rank;
      work.max_units = SeparableUnits(plan);
      work.max_pixels = SeparableLines(plan);
    }
    Schedule(work, call.team, [&](const Task& task, Scratch scratch) {
      const int64_t first = task.units.begin * unit;
      const int64_t count = std::min(task.units.end * unit, channels) - first;
      Addressing addressing = call.addressing;
      if (with_indices) CountPositions(plan.input_shape, addressing);
      Move(addressing.origin, addressing.strides[call.outputs.rank], first, first);
      if (two_passes) {
        PoolInTwoPasses(plan, addressing, task.pixels, count, scratch);
      } else {
        PoolBox(plan.axes, addressing, task.pixels, count, scratch);
      }
    });
  }

 private:
  bool IsByteAverage() const {
    return options().kind == PoolKind::kAverage && IsByteType(options().type);
  }

  // Pooling the outer axes first, for every input column, costs the window's height per column; the
  // last axis then costs only its width. An 8-bit average would be rounded twice.
  bool ShouldSeparate(const PlanImpl& plan) const {
    const int last = plan.input_shape.size() - 2;
    if (last < 2 || IsByteAverage() || plan.input_shape[last] > kMaxSeparableWidth) return false;
    const auto height = static_cast<double>(LargestWindow(std::span(plan.axes).first(last)));
    const double width_taps = TotalTaps(plan.axes.back());
    constexpr double kTapsPerStore = 2;
    return (height + kTapsPerStore) * static_cast<double>(plan.input_shape[last]) + width_taps <
           0.8 * height * width_taps;
  }

  static int64_t LineBytesPerUnit(const PlanImpl& plan) {
    return std::max<int64_t>(plan.input_shape[plan.input_shape.size() - 2], 1) * kCacheLine;
  }
  // Whole pixels go first, since memory is fastest read in order; then as many lines as fill L1.
  static int64_t SeparableUnits(const PlanImpl& plan) {
    return std::clamp<int64_t>(Caches().l2 / LineBytesPerUnit(plan), 1, 64);
  }
  static int64_t SeparableLines(const PlanImpl& plan) {
    return std::max<int64_t>(1, Caches().l1 / (LineBytesPerUnit(plan) * SeparableUnits(plan)));
  }
  static int64_t LinesBytes(const PlanImpl& plan) {
    return SeparableLines(plan) * SeparableUnits(plan) * LineBytesPerUnit(plan);
  }

  static void Separate(PlanImpl& plan) {
    const int last = plan.input_shape.size() - 2;
    plan.passes = {plan.axes, plan.axes};
    plan.passes[0][last] = PlanIdentityAxis(plan.input_shape[last]);
    for (int axis = 1; axis < last; ++axis) {
      plan.passes[1][axis] = PlanIdentityAxis(plan.output_shape[axis]);
    }
    plan.algorithm = "pool_separable";
    plan.slot_bytes =
        LinesBytes(plan) + std::max({plan.slot_bytes, PoolScratchBytes(plan.passes[0]),
                                     PoolScratchBytes(plan.passes[1])});
  }

  // `lines` leaves out the last axis.
  void PoolInTwoPasses(const PlanImpl& plan, const Addressing& addressing, const Box& lines,
                       int64_t channels, Scratch scratch) const {
    const int last = lines.rank;
    Box box = lines;
    box.ranges[box.rank++] = {0, plan.input_shape[last]};
    Addressing first = addressing;
    Addressing second = addressing;
    second.buffers.input = first.buffers.output = scratch.Take<char>(LinesBytes(plan));
    int64_t stride = RoundUp(channels * ElementSize(options().type), kCacheLine);
    int64_t origin = 0;
    for (int axis = last; axis >= 0; stride *= Length(box.ranges[axis--])) {
      second.strides[axis].input = first.strides[axis].output = stride;
      origin -= box.ranges[axis].begin * stride;
    }
    second.origin.input = first.origin.output = origin;
    PoolBox(plan.passes[0], first, box, channels, scratch);
    box.ranges[last] = {0, plan.output_shape[last]};
    PoolBox(plan.passes[1], second, box, channels, scratch);
  }
};

}  // namespace
}  // namespace internal

Result<Operator> MakePool(const PoolOptions& options) {
  return internal::MakeOperator(
      options.max_isa, [&](const internal::KernelTable& table) -> internal::MadeOperator {
        PADLESS_ASSIGN_OR_RETURN(std::vector<AxisSpec> axes, internal::CheckPoolOptions(options));
        return internal::Made<internal::ForwardPool>(table, options, std::move(axes));
      });
}

Result<Tensor> Pool(const ConstTensorView& input, const PoolOptions& options) {
  return internal::CatchOutOfMemory([&] {
    PoolOptions typed = options;
    typed.type = input.type();
    return internal::ApplyOnce(MakePool(typed), input);
  });
}

}  // namespace padless
