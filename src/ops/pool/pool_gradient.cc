// The gradients of max and average pooling. A task owns a part of the result, and visits the
// windows that touch it in one fixed order, so there are no races and the bits do not depend on the
// split.
#include <algorithm>

#include "padless/pool.h"
#include "src/ops/pool/pool_base.h"
#include "src/ops/scatter.h"
#include "src/planner/geometry.h"

namespace padless {
namespace internal {
namespace {

// The maxima of this many pixels and channels are located at a time.
constexpr int64_t kBlockPixels = 32;
constexpr int64_t kBlockChannels = 64;
constexpr int64_t kBlockSize = kBlockPixels * kBlockChannels;

class PoolGradient final : public PoolBase {
 public:
  using PoolBase::PoolBase;

  Status Prepare(const PrepareOptions& prepare_options, PlanImpl& plan) const override {
    const std::vector<int64_t>& size = prepare_options.output_size;
    if (size.empty()) {
      return Invalid("output_size is empty; a pooling gradient needs the forward input's size");
    }
    const auto rank = static_cast<size_t>(std::max(plan.input_shape.size() - 2, 1));
    PADLESS_RETURN_IF_ERROR(CheckActivationRank(plan.input_shape, rank));
    PADLESS_RETURN_IF_ERROR(CheckAxisList("output_size", size, rank));
    plan.output_shape = plan.input_shape;
    for (size_t i = 0; i < rank; ++i) {
      plan.output_shape[static_cast<int>(i) + 1] = AxisEntry<int64_t>(size, i, 0);
    }
    PADLESS_RETURN_IF_ERROR(CheckShape("output", plan.output_shape).status());
    PADLESS_ASSIGN_OR_RETURN(const Shape pooled, PlanWindows(plan.output_shape, plan));
    if (pooled != plan.input_shape) {
      return Invalid("input shape is ", plan.input_shape, "; with output_size ", Dims(size),
                     " the pool's output has the shape ", pooled);
    }
    plan.backward = true;
    plan.algorithm = "pool_gradient";
    if (options().kind == PoolKind::kMax) {
      if (ImagePixels(plan.output_shape) > kMaxIndexedPixels) {
        return Unsupported("output_size is ", Dims(size), "; the limit is ", kMaxIndexedPixels,
                           " pixels");
      }
      plan.extra = Extra::kForwardInput;
      plan.slot_bytes = Scratch::BytesFor<float>(kBlockSize) +
                        Scratch::BytesFor<int64_t>(kBlockSize) + PoolScratchBytes(plan.axes);
    }
    return {};
  }

  void Execute(const PlanImpl& plan, const Call& call) const override {
    const int64_t channels = plan.output_shape.back();
    const bool is_max = options().kind == PoolKind::kMax;
    Work work = {call.outputs, CeilDiv(channels, kBlockChannels)};
    work.pixels.rank = 2;  // Whole rows, so that a task owns a range of positions.
    work.cycles = static_cast<double>(call.outputs.Volume() * channels);
    const int64_t row_bytes = call.outputs.Volume() / work.pixels.Volume() * channels * 4;
    work.max_pixels = std::max<int64_t>(16, Caches().l2 / 2 / row_bytes);
    if (is_max) {
      // A window is searched again by each task that it touches, so tasks must be much taller.
      const int64_t window_rows = LargestWindow(std::span(plan.axes).subspan(1, 1));
      work.max_pixels = std::max(work.max_pixels, 8 * window_rows);
      work.max_units = 1;
      work.few_tasks = true;
    }
    Schedule(work, call.team, [&](const Task& task, Scratch scratch) {
      Box box = call.outputs;
      std::copy_n(task.pixels.ranges.begin(), 2, box.ranges.begin());
      box.ranges[box.rank++] = {task.units.begin * kBlockChannels,
                                std::min(task.units.end * kBlockChannels, channels)};
      ZeroOutput(call.addressing, box);
      if (is_max) {
        RouteToMaxima(plan, call, box, scratch);
      } else {
        Scatter(table(), plan.axes, call.addressing, box,
                options().count_padding ? Divisor::kPaddedTaps : Divisor::kDataTaps);
      }
    });
  }

 private:
  // `owned` is a box of the result, channels included.
  void RouteToMaxima(const PlanImpl& plan, const Call& call, const Box& owned,
                     Scratch scratch) const {
    Box windows = Box::Whole(plan.input_shape, owned.rank - 1);
    if (windows.Volume() == 0) return;
    VisitOutputsReading(plan.axes[1], owned.ranges[1], [&](Interval rows) {
      windows.ranges[0] = owned.ranges[0];
      windows.ranges[1] = rows;
      const Grid blocks(windows, kBlockPixels);
      for (int64_t i = 0; i < blocks.size(); ++i) RouteBlock(plan, call, owned, blocks[i], scratch);
    });
  }

  void RouteBlock(const PlanImpl& plan, const Call& call, const Box& owned, const Box& block,
                  Scratch scratch) const {
    const int rank = block.rank;
    const Interval channels = owned.ranges[rank];
    const auto& strides = call.addressing.strides;

    // The forward pass again, into scratch that holds the block's pixels in row-major order.
    Addressing forward;
    forward.buffers = {call.extra.data, scratch.Take<char>(kBlockSize * sizeof(float)),
                       scratch.Take<char>(kBlockSize * sizeof(int64_t))};
    forward.origin.input = channels.begin * call.extra.strides[rank];
    // Here `input` is the incoming gradient, `output` an image of the result, `extra` the indices.
    Loops loops;
    loops.first = call.addressing.origin;
    Move(loops.first, strides[rank], channels.begin, channels.begin);
    int64_t step = kBlockChannels;
    for (int axis = rank - 1; axis >= 0; step *= Length(block.ranges[axis--])) {
      forward.strides[axis] = {call.extra.strides[axis], step * 4, step * 8, 0};
      Move(forward.origin, forward.strides[axis], 0, -block.ranges[axis].begin);
      Offsets stride = {strides[axis].input, axis == 0 ? strides[0].output : 0, 0, 0};
      Move(loops.first, stride, block.ranges[axis].begin, block.ranges[axis].begin);
      stride.extra = step * 8;
      loops.AddOuter(Length(block.ranges[axis]), stride);
    }
    CountPositions(plan.output_shape, forward);
    PoolBox(plan.axes, forward, block, Length(channels), scratch);

    const int64_t row_pixels = forward.strides[1].position;
    const Interval positions = {owned.ranges[1].begin * row_pixels,
                                owned.ranges[1].end * row_pixels};
    const kernels::Buffers& buffers = call.addressing.buffers;
    ForEachOuter(loops, 0, [&](const Offsets& at) {
      const auto* const gradients = reinterpret_cast<const float*>(buffers.input + at.input);
      const auto* const indices =
          reinterpret_cast<const int64_t*>(forward.buffers.extra + at.extra);
      for (int64_t c = 0; c < Length(channels); ++c) {
        if (!Contains(positions, indices[c])) continue;
        auto rest = static_cast<uint32_t>(indices[c]);
        int64_t offset = at.output;
        for (int axis = rank - 1; axis > 1; --axis) {
          const auto size = static_cast<uint32_t>(plan.output_shape[axis]);
          offset += rest % size * strides[axis].output;
          rest /= size;
        }
        offset += rest * strides[1].output;
        reinterpret_cast<float*>(buffers.output + offset)[c] += gradients[c];
      }
    });
  }
};

}  // namespace
}  // namespace internal

Result<Operator> MakePoolGradient(const PoolOptions& options) {
  return internal::MakeOperator(
      options.max_isa, [&](const internal::KernelTable& table) -> internal::MadeOperator {
        PADLESS_ASSIGN_OR_RETURN(std::vector<AxisSpec> axes, internal::CheckPoolOptions(options));
        if (options.type != DataType::kFloat32 || options.kind == PoolKind::kLp) {
          return internal::Unsupported(
              options.kind == PoolKind::kLp ? "kind is kLp" : "type is not float32",
              "; only float max and average pooling have a gradient");
        }
        return internal::Made<internal::PoolGradient>(table, options, std::move(axes));
      });
}

}  // namespace padless
