// The direct algorithm, which takes any convolution: the microkernel over each pane.
#include <algorithm>
#include <utility>

#include "src/ops/conv/conv_base.h"
#include "src/ops/conv/direct_filter.h"

namespace padless::internal {
namespace {

class DirectConv final : public ConvBase {
 public:
  DirectConv(const KernelTable& table, ConvSpec conv_spec, const Filter& filter)
      : ConvBase(table, std::move(conv_spec)),
        filter_(table, spec(), filter, ChooseProduct(filter, spec().quantized(), table)) {}

  int64_t PackedBytes() const override { return filter_.packed().bytes; }
  std::string DescribeKernel() const override { return filter_.packed().Describe(); }

  void Execute(const PlanImpl& plan, const Call& call) const override {
    Schedule(Divide(call.outputs), call.team, [&](const Task& task, Scratch scratch) {
      filter_.Convolve(plan.axes, call.addressing, task.pixels, task.units, spec().output_stage,
                       scratch);
    });
  }

 private:
  void Complete(PlanImpl& plan) const override {
    plan.algorithm = spec().merged_taps.empty() ? "direct" : "direct_merged";
    plan.slot_bytes = filter_.ScratchBytes();
  }

  Work Divide(const Box& outputs) const {
    const PackedWeights& packed = filter_.packed();
    const FilterShape& shape = spec().filter;
    // Per output pixel: the bytes of weights that it uses, since a phase or merged taps use only a
    // share, and the bytes of activations that are new to it.
    auto weight_bytes = static_cast<double>(packed.bytes) / (spec().merged_taps.empty() ? 1 : 4);
    auto inputs = static_cast<double>(shape.inputs());
    for (const AxisSpec& axis : spec().axes) {
      const auto hop = static_cast<double>(std::min(axis.stride, axis.kernel));
      if (spec().transposed) {
        weight_bytes /= hop;
      } else {
        inputs *= hop;
      }
    }
    const double pixel_bytes =
        (inputs + static_cast<double>(shape.outputs())) * ElementSize(spec().input_type);
    const auto pixels = static_cast<double>(outputs.Volume());
    const auto l2 = static_cast<double>(Caches().l2);

    Work work = {outputs, std::ssize(packed.panels)};
    // Two vector multiplies a cycle, once there are pixels enough to hide their latency.
    const double multiplies = weight_bytes / (4.0 * table().conv.lanes);
    work.cycles = std::max(pixels, 4.0) * multiplies / 2 + pixels * pixel_bytes / 32;
    // Each tile of pixels passes over all of a task's panels, so those must share L2 with it.
    const double panel_bytes = weight_bytes / static_cast<double>(work.units) + 1;
    work.max_units = static_cast<int64_t>(std::max(1.0, 0.4 * l2 / panel_bytes));
    // Border panes and further panels come back to a task's pixels, which should still be in L3.
    work.max_pixels = static_cast<int64_t>(std::max(1024.0, 4 * l2 / pixel_bytes));
    work.split_channels = weight_bytes > pixels * pixel_bytes / 2;
    return work;
  }

  DirectFilter filter_;
};

// Merging pays where the sums exist as weights (not in 8 bits), taps that are left out add nothing,
// and the packed kernel stays within a small multiple of the original.
void MergeUpsampledTaps(ConvSpec& spec, Filter& filter) {
  constexpr int64_t kMaxKernel = 32;
  constexpr int64_t kMaxGrowth = 8;
  const auto shares_samples = [](const AxisSpec& axis) {
    return axis.upsample > axis.dilation && axis.kernel > 1;
  };
  if (std::none_of(spec.axes.begin(), spec.axes.end(), shares_samples) || spec.quantized() ||
      spec.border_value != 0 || !filter.IsFinite()) {
    return;
  }
  std::vector<MergedTaps> merged(spec.axes.size());
  const int64_t most_taps = kMaxGrowth * filter.taps();
  for (int i = 0; i < filter.kernel.size(); ++i) {
    const AxisSpec& axis = spec.axes[i];
    if (!shares_samples(axis) || std::max(axis.kernel, axis.upsample) > kMaxKernel) continue;
    MergedTaps taps = MergeTaps(axis);
    if (filter.taps() / axis.kernel * std::ssize(taps) > most_taps) continue;
    filter = MergeFilterTaps(filter, i, taps);
    merged[i] = std::move(taps);
    spec.merged_taps = merged;
  }
}

// 8-bit groups that are narrower than a vector share one. The multiplies stay as many, but their
// loops and stores become whole. Floats cannot: a weight of zero would let in another group's NaN.
void MergeNarrowGroups(const KernelTable& table, const ConvSpec& spec, Filter& filter) {
  if (filter.weights.empty() ||
      ChooseProduct(filter, spec.quantized(), table) != kernels::Product::kByteDot)
    return;
  constexpr int64_t kMaxWindowInputs = 2048;  // So that a staged tile stays in L1.
  int64_t count = std::min(table.conv.lanes / filter.group_outputs,
                           kMaxWindowInputs / (filter.taps() * filter.group_inputs));
  while (count > 1 && filter.groups % count != 0) --count;
  if (count > 1) filter = MergeGroups(filter, count);
}

}  // namespace

MadeOperator MakeDirectConv(const KernelTable& table, ConvSpec spec, Filter filter) {
  MergeUpsampledTaps(spec, filter);
  MergeNarrowGroups(table, spec, filter);
  return Made<DirectConv>(table, std::move(spec), filter);
}

}  // namespace padless::internal
