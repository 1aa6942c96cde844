#include "src/ops/pool/pooler.h"

#include <algorithm>

#include "src/base/limits.h"
#include "src/ops/element_types.h"
#include "src/ops/pool/narrow_pixels.h"
#include "src/ops/pool/pool_options.h"
#include "src/ops/quantization.h"

namespace padless::internal {
namespace {

using kernels::Reduction;

Reduction ReductionOf(const PoolOptions& options) {
  if (options.kind == PoolKind::kMax) {
    return options.quantization ? Reduction::kRealMax : Reduction::kMax;
  }
  if (options.kind == PoolKind::kAverage) {
    // Longer sums have few ties, and are faster and exact in integers.
    constexpr int64_t kMaxRealTaps = 256;
    const bool is_short = !options.kernel.empty() && KernelTaps(options) <= kMaxRealTaps;
    return options.quantization && is_short ? Reduction::kRealAverage : Reduction::kAverage;
  }
  if (options.p == 1) return Reduction::kL1;
  return options.p == 2 ? Reduction::kL2 : Reduction::kLp;
}

const kernels::PoolKernel* FindKernel(const KernelSet& set, Reduction reduction, DataType type) {
  for (const kernels::PoolKernel& kernel : set.pool) {
    if (kernel.reduction == reduction && kernel.input == type) return &kernel;
  }
  return nullptr;
}

// The patches of a pane: one for each combination of an outer tap, a span of rows and a span of
// columns. Several spans of columns go row by row instead, to keep the taps in row-major order.
int64_t ListPatches(const Pane& pane, const Addressing& addressing,
                    std::span<kernels::Patch> patches) {
  if (!pane.HasTaps()) return 0;
  const int column_axis = pane.rank - 1;
  const int row_axis = pane.rank - 2;  // The batch, in one dimension.
  const std::vector<TapSpan>& column_spans = pane.runs[column_axis]->taps;
  const std::vector<TapSpan>& row_spans = pane.runs[row_axis]->taps;
  int64_t count = 0;
  const auto add_rows = [&](const Offsets& first, int64_t rows, const Offsets& row_step) {
    for (const TapSpan& span : column_spans) {
      kernels::Patch patch = {first, rows, row_step, span.count, {}};
      Move(patch.first, addressing.strides[column_axis],
           span.first_input - column_spans.front().first_input, 0);
      Move(patch.column_step, addressing.strides[column_axis], span.input_step, 0);
      if (patch.columns == 1)
        patch = {patch.first, 1, {}, rows, row_step};  // A column is a row too.
      patches[count++] = patch;
    }
  };
  const Dims any_kernel = {0, 0, 0, 0};  // The taps' numbers are not needed.
  if (column_spans.size() > 1 || row_axis == 0) {
    ForEachTap(pane, column_axis, any_kernel, addressing,
               [&](int64_t /*tap*/, const Offsets& at) { add_rows(at, 1, {}); });
    return count;
  }
  ForEachTap(pane, row_axis, any_kernel, addressing, [&](int64_t /*tap*/, const Offsets& at) {
    for (const TapSpan& span : row_spans) {
      Offsets first = at;
      Offsets step = {};
      Move(first, addressing.strides[row_axis], span.first_input - row_spans.front().first_input,
           0);
      Move(step, addressing.strides[row_axis], span.input_step, 0);
      add_rows(first, span.count, step);
    }
  });
  return count;
}

int64_t MostOverRuns(const AxisPlan& axis, int64_t (*measure)(const AxisRun&)) {
  int64_t most = 0;
  for (const AxisRun& run : axis.runs) most = std::max(most, measure(run));
  return most;
}

int64_t CountSpans(const AxisRun& run) { return std::ssize(run.taps); }

}  // namespace

int64_t ImagePixels(const Shape& shape) {
  int64_t pixels = 1;
  for (int axis = 1; axis + 1 < shape.size(); ++axis) pixels *= shape[axis];
  return pixels;
}

int64_t KernelTaps(const PoolOptions& options) {
  int64_t taps = 1;
  for (const int64_t size : options.kernel) taps *= size;
  return taps;
}

int64_t LargestWindow(std::span<const AxisPlan> axes) {
  int64_t taps = 1;
  for (const AxisPlan& axis : axes) taps *= MostOverRuns(axis, CountTaps);
  return taps;
}

int64_t MostPatches(std::span<const AxisPlan> axes) {
  const int64_t column_spans = MostOverRuns(axes.back(), CountSpans);
  const int64_t rows =
      MostOverRuns(axes[axes.size() - 2], column_spans > 1 ? CountTaps : CountSpans);
  return LargestWindow(axes.first(axes.size() - 2)) * rows * column_spans;
}

Result<Pooler> Pooler::Make(const KernelSet& kernels, const PoolOptions& options) {
  Pooler pooler;
  PADLESS_ASSIGN_OR_RETURN(pooler.axes_, CheckPoolOptions(options));
  pooler.options_ = options;
  pooler.reduce_ = FindKernel(kernels, ReductionOf(options), options.type);
  if (pooler.reduce_ == nullptr) {
    return Unsupported("type is ", options.type, "; pooling takes float32, and max and average ",
                       "pooling also int8 and uint8");
  }
  if (options.kind == PoolKind::kMax) {
    pooler.locate_ = FindKernel(kernels, Reduction::kArgMax, options.type);
  }
  return pooler;
}

Result<Geometry> Pooler::PlanWindows(const Shape& shape) const {
  const size_t rank = options_.global ? std::clamp(shape.size() - 2, 1, kMaxSpatialRank)
                                      : std::max(axes_.size(), options_.adaptive_size.size());
  PADLESS_RETURN_IF_ERROR(CheckActivationRank(shape, rank));
  Result<Geometry> geometry = PlanSpatialAxes(shape, shape.back(), [&](int i) -> Result<AxisPlan> {
    if (axes_.empty()) {
      return PlanAdaptiveAxis(shape[i + 1], options_.global ? 1 : options_.adaptive_size[i]);
    }
    AxisSpec axis = axes_[i];
    axis.input_size = shape[i + 1];
    return PlanAxis(axis);
  });
  if (geometry.ok() &&
      MostPatches(geometry->axes) > kMaxPatchBytes / int64_t{sizeof(kernels::Patch)}) {
    return Unsupported("a window over input shape ", shape,
                       " is too deep or too broken by borders; listing it may take ",
                       kMaxPatchBytes, " bytes at most");
  }
  return geometry;
}

template <class Run>
void Pooler::RunPanes(std::span<const AxisPlan> axes, const Region& region, Addressing addressing,
                      std::span<kernels::Patch> patches, const Run& run) const {
  const int64_t channel = region.channels.begin;
  Move(addressing.origin, addressing.strides[region.pixels.rank], channel, channel);
  kernels::PoolArgs args = {};
  args.buffers = addressing.buffers;
  args.patches = patches.data();
  args.channels = Length(region.channels);
  args.p = options_.p;
  args.flip = FlipBetween(options_.type, DataType::kUint8);
  kernels::ByteTerms rescaling = {};
  if (const std::optional<PoolQuantization>& scales = options_.quantization) {
    rescaling = {{ByteInputOf({options_.type, 1, options_.zero_point}, scales->input_scale)},
                 scales->output_scale,
                 ByteOutputOf({options_.type, 1, scales->output_zero_point})};
    args.rescaling = &rescaling;
  }
  ForEachPane</*kInOrder=*/true>(axes, region.pixels, [&](const Pane& pane) {
    int64_t data_taps = 1;
    int64_t padded_taps = 1;
    for (int axis = 1; axis < pane.rank; ++axis) {
      data_taps *= CountTaps(*pane.runs[axis]);
      padded_taps *= pane.runs[axis]->padded_taps;
    }
    // An empty window averages one tap of padding.
    args.divisor = std::max<int64_t>(options_.count_padding ? padded_taps : data_taps, 1);
    // A rescaled sum counts from the zero point, and any other from 0.
    const int64_t zero_points = (options_.quantization ? 0 : args.divisor) - data_taps;
    args.sum_bias = static_cast<int32_t>(zero_points * options_.zero_point);
    args.pixels = PaneLoops(pane, addressing).AsBox();
    args.patch_count = ListPatches(pane, addressing, patches);
    run(pane, addressing, args);
  });
}

void Pooler::Reduce(std::span<const AxisPlan> axes, const Region& region, const Operand& input,
                    const Operand& output, std::span<kernels::Patch> patches) const {
  RunPanes(axes, region, {input, output}, patches,
           [&](const Pane& pane, const Addressing& addressing, const kernels::PoolArgs& args) {
             if (!PoolNarrowPixels(*reduce_, pane, addressing, args)) reduce_->run(args);
           });
}

bool Pooler::PrefersRows(const Geometry& geometry) const {
  constexpr int64_t kLeastRow = 16;
  constexpr int64_t kLeastWindow = 128;
  const Shape& shape = geometry.input_shape;
  const int last = shape.size() - 2;
  const int64_t step = shape[last] / std::max<int64_t>(geometry.output_shape[last], 1);
  return reduce_->run_along_rows != nullptr && shape.back() <= kernels::kMaxFewChannels &&
         step * shape.back() > kMaxSteppedElements &&
         LargestWindow(std::span(geometry.axes).last(1)) >= kLeastRow &&
         LargestWindow(geometry.axes) >= kLeastWindow;
}

void Pooler::ReduceAlongRows(std::span<const AxisPlan> axes, const Region& region,
                             const Operand& input, const Operand& output,
                             std::span<kernels::Patch> patches) const {
  RunPanes(axes, region, {input, output}, patches,
           [&](const Pane&, const Addressing&, const kernels::PoolArgs& args) {
             reduce_->run_along_rows(args);
           });
}

void Pooler::Locate(std::span<const AxisPlan> axes, const Region& region, const Operand& input,
                    const Shape& input_shape, const Operand& indices,
                    std::span<kernels::Patch> patches) const {
  PADLESS_CHECK(can_locate() && ImagePixels(input_shape) <= kMaxIndexedPixels);
  Addressing addressing(input, indices);
  int64_t stride = 1;
  for (int axis = input_shape.size() - 2; axis >= 1; stride *= input_shape[axis--]) {
    addressing.strides[axis].position = stride;
  }
  RunPanes(
      axes, region, addressing, patches,
      [&](const Pane&, const Addressing&, const kernels::PoolArgs& args) { locate_->run(args); });
}

}  // namespace padless::internal
