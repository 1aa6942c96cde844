#include "src/ops/pool/pool_base.h"

#include <algorithm>
#include <cmath>

#include "src/base/limits.h"
#include "src/ops/byte_type.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

// A longer row of taps is summed in pieces of this length, which bounds its rounding error.
constexpr int64_t kLongRow = 512;

Status CheckValues(const PoolOptions& options) {
  if (!IsKnown(options.kind, PoolKind::kLp)) {
    return Invalid("kind is ", static_cast<int>(options.kind), "; it must be a PoolKind");
  }
  if (options.kind == PoolKind::kLp && !(options.p > 0 && std::isfinite(options.p))) {
    return Invalid("p is ", options.p, "; it must be positive and finite");
  }
  if (options.type == DataType::kFloat32) return {};
  if (!IsByteType(options.type) || options.kind == PoolKind::kLp) {
    return Unsupported("type is ", options.type, "; pooling takes float32, and max and average ",
                       "pooling also int8 and uint8");
  }
  return CheckZeroPoint("zero_point", options.zero_point, options.type);
}

// The patches of a pane: one for each combination of an outer tap, a span of rows and a span of
// columns. Several spans of columns go row by row instead, to keep the taps in row-major order.
int64_t ListPatches(const Pane& pane, const Addressing& addressing, kernels::Patch* patches) {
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
      if (patch.rows == 1 && patch.columns >= 2 * kLongRow) {
        kernels::Patch folded = {
            patch.first, patch.columns / kLongRow, {}, kLongRow, patch.column_step};
        Move(folded.row_step, patch.column_step, kLongRow, 0);
        Move(patch.first, folded.row_step, folded.rows, 0);
        patch.columns %= kLongRow;
        patches[count++] = folded;
      }
      if (patch.columns > 0) patches[count++] = patch;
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

Result<std::vector<AxisSpec>> CheckPoolOptions(const PoolOptions& options) {
  PADLESS_RETURN_IF_ERROR(CheckValues(options));
  const bool slides = !options.kernel.empty();
  if (int{slides} + int{!options.adaptive_size.empty()} + int{options.global} != 1) {
    return Invalid("exactly one of kernel, adaptive_size and global must be set");
  }
  const Window& window = options.window;
  if (!slides && (!window.strides.empty() || !window.dilations.empty() || !window.borders.empty() ||
                  window.padding.kind != PaddingKind::kValid || options.ceil_mode)) {
    return Invalid("window or ceil_mode is set; an adaptive or global pool takes neither");
  }
  if (options.adaptive_size.size() > kMaxSpatialRank) {
    return Unsupported("adaptive_size has ", options.adaptive_size.size(), " axes; the limit is ",
                       kMaxSpatialRank);
  }
  PADLESS_RETURN_IF_ERROR(CheckShape("adaptive_size", options.adaptive_size).status());
  PADLESS_ASSIGN_OR_RETURN(std::vector<AxisSpec> axes,
                           SplitWindow(options.kernel, window, options.ceil_mode));
  PADLESS_RETURN_IF_ERROR(CheckWindowLimits(axes));
  Checked taps = 1;
  for (const int64_t size : options.kernel) taps = taps * size;
  if (!taps.AtMost(kMaxWeights)) {
    return Unsupported("kernel is ", Dims(options.kernel), "; the limit is ", kMaxWeights, " taps");
  }
  return axes;
}

void CountPositions(const Shape& shape, Addressing& addressing) {
  int64_t stride = 1;
  for (int axis = shape.size() - 2; axis >= 1; stride *= shape[axis--]) {
    addressing.strides[axis].position = stride;
  }
}

int64_t ImagePixels(const Shape& shape) {
  int64_t pixels = 1;
  for (int axis = 1; axis + 1 < shape.size(); ++axis) pixels *= shape[axis];
  return pixels;
}

int64_t LargestWindow(std::span<const AxisPlan> axes) {
  int64_t taps = 1;
  for (const AxisPlan& axis : axes) taps *= MostOverRuns(axis, CountTaps);
  return taps;
}

Result<Shape> PoolBase::PlanWindows(const Shape& shape, PlanImpl& plan) const {
  const size_t rank = options_.global ? std::clamp(shape.size() - 2, 1, kMaxSpatialRank)
                                      : std::max(axes_.size(), options_.adaptive_size.size());
  PADLESS_RETURN_IF_ERROR(CheckActivationRank(shape, rank));
  Result<Shape> pooled = PlanSpatialAxes(shape.back(), plan, [&](int i) -> Result<AxisPlan> {
    if (axes_.empty()) {
      return PlanAdaptiveAxis(shape[i + 1], options_.global ? 1 : options_.adaptive_size[i]);
    }
    AxisSpec axis = axes_[i];
    axis.input_size = shape[i + 1];
    return PlanAxis(axis);
  });
  if (pooled.ok() && PoolScratchBytes(plan.axes) > kMaxPatchBytes) {
    return Unsupported("a window over input shape ", shape,
                       " is too deep or too broken by borders; listing it may take ",
                       kMaxPatchBytes, " bytes at most");
  }
  return pooled;
}

int64_t PoolBase::PoolScratchBytes(std::span<const AxisPlan> axes) {
  const int64_t column_spans = MostOverRuns(axes.back(), CountSpans);
  const int64_t rows =
      MostOverRuns(axes[axes.size() - 2], column_spans > 1 ? CountTaps : CountSpans);
  return Scratch::BytesFor<kernels::Patch>(LargestWindow(axes.first(axes.size() - 2)) * rows *
                                           column_spans * 2);
}

kernels::Reduction PoolBase::ReductionFor(bool with_indices) const {
  using kernels::Reduction;
  const bool bytes = IsByteType(options_.type);
  if (options_.kind == PoolKind::kAverage)
    return bytes ? Reduction::kByteAverage : Reduction::kAverage;
  if (options_.kind == PoolKind::kLp) {
    return options_.p == 1 ? Reduction::kL1 : (options_.p == 2 ? Reduction::kL2 : Reduction::kLp);
  }
  if (with_indices) return Reduction::kArgMax;
  return bytes ? Reduction::kByteMax : Reduction::kMax;
}

void PoolBase::PoolBox(std::span<const AxisPlan> axes, const Addressing& addressing, const Box& box,
                       int64_t channels, Scratch scratch) const {
  const kernels::Reduction reduction = ReductionFor(addressing.buffers.extra != nullptr);
  auto* const patches = scratch.Take<kernels::Patch>(0);
  kernels::PoolArgs args = {};
  args.buffers = addressing.buffers;
  args.patches = patches;
  args.channels = channels;
  args.p = options_.p;
  args.flip = FlipBetween(options_.type, DataType::kUint8);
  ForEachPane</*kInOrder=*/true>(axes, box, [&](const Pane& pane) {
    int64_t data_taps = 1;
    int64_t padded_taps = 1;
    for (int axis = 1; axis < pane.rank; ++axis) {
      data_taps *= CountTaps(*pane.runs[axis]);
      padded_taps *= pane.runs[axis]->padded_taps;
    }
    // An empty window averages one tap of padding.
    args.divisor = std::max<int64_t>(options_.count_padding ? padded_taps : data_taps, 1);
    if (reduction == kernels::Reduction::kByteAverage) {
      args.sum_bias = static_cast<int32_t>((args.divisor - data_taps) * options_.zero_point);
    }
    args.pixels = PanePixels(pane, addressing);
    args.patch_count = ListPatches(pane, addressing, patches);
    table().pool.reduce[static_cast<int>(reduction)](args);
  });
}

}  // namespace padless::internal
