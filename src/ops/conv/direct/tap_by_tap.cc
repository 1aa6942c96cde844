#include "src/ops/conv/direct/tap_by_tap.h"

#include <algorithm>
#include <cstring>

#include "src/planner/tap_runs.h"
#include "src/runtime/tuning.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxBlockPixels = 400;
constexpr int64_t kMaxBlockVectors = 8;

}  // namespace

bool TapByTap::Pays(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry) {
  constexpr int64_t kMaxStep = 4096;  // Of strides and dilations; it keeps coordinates small.
  const auto fits = [](const AxisSpec& axis) {
    return axis.upsample == 1 && std::max(axis.stride, axis.dilation) <= kMaxStep;
  };
  const kernels::DirectKernel& kernel = filter.kernel();
  // A border's value would give each pane a bias of its own.
  if (kernel.Packed() != kernels::PackedType::kFloat32 ||
      kernel.layout.use != kernels::LaneUse::kOutputs || spec.border_value != 0 ||
      filter.bytes() == 0 || !std::ranges::all_of(spec.axes, fits)) {
    return false;
  }
  // Other borders break a tap's pixels into further boxes.
  double alike = 1;
  double pixels_per_pane = 1;
  for (size_t i = 0; i < spec.axes.size(); ++i) {
    if (spec.axes[i].border != Border::kConstant) return false;
    const AxisPlan& plan = geometry.axes[i + 1];
    if (plan.runs.empty()) return false;
    const auto outputs = static_cast<double>(plan.geometry.output_size);
    alike *= static_cast<double>(std::ranges::max_element(plan.runs, {}, &AxisRun::count)->count) /
             outputs;
    pixels_per_pane *= outputs / static_cast<double>(plan.runs.size());
  }
  // A 3x3 kernel has few panes, which fill their tiles on all but the smallest maps.
  if (spec.filter.taps() <= 9 && geometry.OutputPixels().Volume() > 25 * geometry.output_shape[0])
    return false;
  const CpuFamily family = FamilyOf(kernel);
  // Panes of several pixels read the weights less often, so those must be larger to matter.
  const double least_bytes = tuning::kLeastBytesByTap[family] * (pixels_per_pane > 2.25 ? 2.5 : 1);
  return alike <= 0.7 && static_cast<double>(filter.bytes()) >= least_bytes &&
         static_cast<double>(filter.shape().group_inputs * filter.panels().front().vectors) >=
             tuning::kLeastMultipliesByTap[family];
}

TapByTap::TapByTap(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry,
                   ScratchLayout& layout)
    : filter_(filter),
      transposed_(spec.transposed),
      axes_{{{.input_size = geometry.input_shape[0]}, {}}} {
  constexpr int64_t kEnoughMultiplies = 128;  // For one pixel and tap.
  for (size_t i = 0; i < spec.axes.size(); ++i) {
    axes_.push_back({spec.axes[i], geometry.pads[i]});
    axes_.back().spec.input_size = geometry.input_shape[static_cast<int>(i) + 1];
  }
  const int64_t vectors = std::ranges::max(filter.panels(), {}, &kernels::Panel::vectors).vectors;
  panels_at_once_ = std::clamp<int64_t>(kEnoughMultiplies / (filter.shape().group_inputs * vectors),
                                        1, kMaxBlockVectors / vectors);
  // The last panel may load a whole vector where it has a part of one.
  sums_ = layout.Add<char>((kMaxBlockPixels * panels_at_once_ * vectors + 1) *
                           filter.kernel().layout.VectorBytes());
}

void TapByTap::Convolve(const Region& region, const Addressing& addressing,
                        const kernels::Epilogue& epilogue, Scratch scratch) const {
  const Interval all = filter_.blocks().BlocksOf(region.channels);
  const Grid grid(region.pixels, kMaxBlockPixels);
  for (int64_t first = all.begin; first < all.end; first += panels_at_once_) {
    const auto panels = filter_.panels().subspan(first, std::min(panels_at_once_, all.end - first));
    for (int64_t i = 0; i < grid.size(); ++i)
      ConvolveBlock(grid[i], panels, addressing, epilogue, scratch);
  }
}

void TapByTap::ConvolveBlock(const Box& pixels, std::span<const kernels::Panel> panels,
                             const Addressing& addressing, const kernels::Epilogue& epilogue,
                             Scratch scratch) const {
  const int64_t vector_bytes = filter_.kernel().layout.VectorBytes();
  const Interval channels = {panels.front().channel, panels.back().channel + panels.back().width};
  const int64_t pixel_bytes = RoundUp(Length(channels) * kFloatBytes, vector_bytes);
  char* const memory = scratch[sums_].data();
  const char* const bias =
      static_cast<const char*>(filter_.interior_bias()) + channels.begin * kFloatBytes;
  for (int64_t i = 0; i < pixels.Volume(); ++i)
    std::memcpy(memory + i * pixel_bytes, bias, pixel_bytes);
  std::memset(memory + pixels.Volume() * pixel_bytes, 0, vector_bytes);

  // A pixel's position leads to its sums.
  const Operand sums = Operand::Holding(pixels.With(channels), memory, kFloatBytes, pixel_bytes);
  Addressing to_output = addressing;
  Addressing to_sums = addressing;
  to_sums.buffers = {addressing.buffers.input, memory, nullptr};
  to_output.origin.position = to_sums.origin.position = to_sums.origin.output = sums.origin;
  for (int axis = 0; axis < pixels.rank; ++axis) {
    to_output.strides[axis].position = sums.strides[axis];
    to_output.strides[axis].input = 0;
    to_sums.strides[axis] = {addressing.strides[axis].input, sums.strides[axis], 0,
                             sums.strides[axis]};
  }

  const FilterShape& shape = filter_.shape();
  kernels::Segment segment = {0, shape.group_inputs * kFloatBytes, 0, nullptr};
  const char* next_weights = nullptr;
  kernels::DirectArgs args = {};
  args.buffers = to_sums.buffers;
  args.segments = &segment;
  args.segment_count = 1;
  args.panels = panels.data();
  args.panel_count = std::ssize(panels);
  args.epilogue.bias = memory;
  args.resumes = true;
  args.next_weights = &next_weights;
  args.task_pixels = static_cast<uint32_t>(pixels.Volume() * (std::ssize(panels) + 1) / 3 + 1);
  for (int64_t tap = 0; tap < shape.taps(); ++tap, segment.first_step += shape.group_inputs) {
    next_weights = panels.front().weights + (segment.first_step + shape.group_inputs) *
                                                panels.front().vectors * vector_bytes;
    AddTap(tap, pixels, pixels.rank - 1, {to_sums.origin, 0, {}, {}}, to_sums, args);
  }

  args.buffers = addressing.buffers;
  args.segment_count = 0;
  args.epilogue.curve = epilogue.curve;
  args.epilogue.slopes = epilogue.slopes;
  to_output.origin.input = 0;
  args.pixels = BoxLoops(pixels, to_output).AsBox();
  filter_.kernel().run(args);
}

void TapByTap::AddTap(int64_t tap, const Box& box, int axis, const Loops& loops,
                      const Addressing& to_sums, kernels::DirectArgs& args) const {
  if (axis < 0) {
    args.pixels = loops.AsBox();
    return filter_.kernel().run(args);
  }
  const auto& [spec, pads] = axes_[axis];
  const TapRun run = RunOfTap(spec, transposed_, pads, tap % spec.kernel, box.ranges[axis]);
  if (run.count == 0) return;
  const auto move = [&](Offsets& at, int64_t inputs, int64_t outputs) {
    Move(at, to_sums.strides[axis], inputs, outputs);
    at.position = at.output;
  };
  Loops more = loops;
  Offsets step = {};
  move(more.first, run.first_input, run.first_output);
  if (run.count > 1) move(step, run.input_step, run.output_step);
  more.AddOuter(run.count, step);
  AddTap(tap / spec.kernel, box, axis - 1, more, to_sums, args);
}

}  // namespace padless::internal
