#include "src/ops/pool/running_axis.h"

#include <algorithm>
#include <cmath>

#include "src/planner/border.h"
#include "src/runtime/memory.h"

namespace padless::internal {

bool RunningAxis::Pays(const Pooler& pooler, const Geometry& geometry, int axis, CpuFamily family) {
  constexpr int64_t kShortestWindow = 5;
  constexpr int64_t kLongestWindow = 1 << 16;
  if (pooler.kernel().run_running == nullptr || pooler.axes().empty()) return false;
  const AxisSpec& spec = pooler.axes()[axis - 1];
  const auto& [outputs, pads] = geometry.axes[axis].geometry;
  const bool sums = pooler.options().kind == PoolKind::kAverage;
  if (spec.dilation != 1 || spec.kernel < kShortestWindow || spec.kernel <= spec.stride ||
      spec.kernel > (sums ? kernels::kMaxRunningTaps : kLongestWindow) ||
      !Contains({0, spec.kernel}, pads.lo) || !Contains({0, spec.kernel}, pads.hi) ||
      geometry.input_shape[axis] == 0 || outputs == 0) {
    return false;
  }
  // The lines after the axis count as channels, and some of those before it share a pane.
  const Shape& shape = geometry.output_shape;
  double elements = 1;
  for (int i = axis + 1; i < shape.size(); ++i) elements *= static_cast<double>(shape[i]);
  const auto lines = static_cast<double>(axis > 1 ? std::clamp<int64_t>(shape[axis - 1], 1, 4) : 1);
  const auto stride = static_cast<double>(spec.stride);
  const double filled = elements / LanesOf(family);
  const double vectors = std::ceil(filled);
  const double plain = static_cast<double>(spec.kernel) * std::min(vectors, stride * filled) +
                       tuning::kTapsPerPane[family] *
                           static_cast<double>(geometry.axes[axis].runs.size() - 1) /
                           static_cast<double>(outputs) / lines;
  if (elements <= kernels::kMostSingleChannels && spec.stride == 1)
    return plain > tuning::kTapsPerRunningOutput[family] * elements;
  return plain >
         (tuning::kTapsPerRunningInput[family] * stride + tuning::kTapsPerRunningOutput[family]) *
             (vectors + tuning::kVectorsPerRunningLoop[family]);
}

RunningAxis::RunningAxis(const Pooler& pooler, const Geometry& geometry, int axis,
                         ScratchLayout& layout)
    : kernel_(&pooler.kernel()), axis_(axis) {
  constexpr int64_t kMaxBlockOutputs = 1024;
  AxisSpec spec = pooler.axes()[axis - 1];
  const int64_t size = spec.input_size = geometry.input_shape[axis];
  const auto& [outputs, pads] = geometry.axes[axis].geometry;
  const bool counts_pads = pooler.options().count_padding || spec.border != Border::kConstant;
  window_ = {
      .kernel = spec.kernel,
      .stride = spec.stride,
      .first = -pads.lo,
      .size = size,
      .outside = nullptr,
      .counted = counts_pads ? Interval{-pads.lo, size + pads.hi} : Interval{0, size},
      .block_outputs = std::min({CeilDiv(spec.kernel, spec.stride), outputs, kMaxBlockOutputs})};
  const PaddedAxis padded(spec, pads);
  const int64_t end = (outputs - 1) * spec.stride - pads.lo + spec.kernel;
  for (int64_t at = -pads.lo; at < 0; ++at) outside_.push_back(padded.InputAt(at));
  for (int64_t at = size; at < end; ++at) outside_.push_back(padded.InputAt(at));
  notes_ = layout.Add<char>(window_.block_outputs * kernels::kRunningVectors * kernels::kMaxLanes *
                            kFloatBytes);
}

void RunningAxis::Reduce(const Region& region, const Operand& input, const Operand& output,
                         Scratch scratch) const {
  const Addressing addressing(input, output);
  Box starts = region.pixels.With({region.channels.begin, region.channels.begin + 1});
  starts.ranges[axis_] = {0, 1};
  const Loops lines = BoxLoops(starts, addressing);
  // Lines that lie side by side are more channels.
  int64_t channels = Length(region.channels);
  const bool adjoin = lines.levels > 0 && lines.steps[0].input == channels * kFloatBytes &&
                      lines.steps[0].output == channels * kFloatBytes;
  if (adjoin) channels *= lines.counts[0];
  kernels::RunningArgs args = {addressing.buffers,
                               lines.AsBox(adjoin ? 1 : 0),
                               addressing.strides[axis_],
                               region.pixels.ranges[axis_],
                               channels,
                               window_,
                               scratch[notes_].data()};
  args.window.outside = outside_.data();
  kernel_->run_running(args);
}

}  // namespace padless::internal
