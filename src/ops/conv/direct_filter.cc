#include "src/ops/conv/direct_filter.h"

#include "src/ops/byte_type.h"

namespace padless::internal {
namespace {

// What the kernel turns the inputs into before it multiplies them.
DataType KernelType(const KernelTable& table, const ConvSpec& spec, kernels::Product product) {
  if (!spec.quantized()) return spec.input_type;
  const bool is_signed = product == kernels::Product::kByteDot && table.byte_dot.signed_inputs;
  return is_signed ? DataType::kInt8 : DataType::kUint8;
}

}  // namespace

DirectFilter::DirectFilter(const KernelTable& table, const ConvSpec& spec, const Filter& filter,
                           kernels::Product product, int max_vectors)
    : packed_(PackWeights(filter, product, ElementSize(spec.input_type), table, max_vectors)),
      shape_(static_cast<const FilterShape&>(filter)),
      quantized_(spec.quantized()),
      flip_(FlipBetween(spec.input_type, KernelType(table, spec, product))),
      bias_(spec, filter,
            spec.input_zero_point - LowestByte(spec.input_type) +
                LowestByte(KernelType(table, spec, product))) {
  if (product == kernels::Product::kByteDot && Stager::IsNeeded(table.byte_dot, filter, flip_)) {
    stager_.emplace(table.byte_dot, filter);
  }
}

int64_t DirectFilter::ScratchBytes() const {
  return Scratch::BytesFor<kernels::Segment>(shape_.taps()) +
         (stager_ ? stager_->ScratchBytes() : 0) + bias_.ScratchBytes();
}

// Leaves tap numbers in Segment::step.
int64_t DirectFilter::ListSegments(const Pane& pane, const Addressing& addressing,
                                   kernels::Segment* segments) const {
  int64_t count = 0;
  ForEachTap(pane, pane.rank, shape_.kernel, addressing, [&](int64_t tap, const Offsets& at) {
    if (count > 0 && packed_.adjacent_tap_bytes > 0) {
      kernels::Segment& last = segments[count - 1];
      if (tap == last.step + last.taps &&
          at.input == last.input + last.taps * packed_.adjacent_tap_bytes) {
        ++last.taps;
        return;
      }
    }
    segments[count++] = {at.input, tap, 1};
  });
  return count;
}

void DirectFilter::Convolve(std::span<const AxisPlan> axes, const Addressing& addressing,
                            const Box& box, Interval panels, const OutputStage& output_stage,
                            Scratch scratch) const {
  auto* const segments = scratch.Take<kernels::Segment>(shape_.taps());
  const Scratch staging_scratch(scratch.Take<char>(stager_ ? stager_->ScratchBytes() : 0));
  const kernels::Panel& last = packed_.panels[panels.end - 1];
  const Interval channels = {packed_.panels[panels.begin].channel, last.channel + last.width};

  constexpr int64_t kPixelsAhead = 12;
  const bool outgrows_l2 =
      !quantized_ && box.Volume() * Length(channels) * kFloatBytes > Caches().l2;

  kernels::ConvArgs args;
  args.buffers = addressing.buffers;
  args.panels = &packed_.panels[panels.begin];
  args.panel_count = Length(panels);
  args.epilogue = output_stage.EpilogueWith(nullptr);
  // The next task most likely takes as many panels again.
  const bool is_last = panels.end == std::ssize(packed_.panels);
  args.weights_lookahead = is_last ? 0 : packed_.panels[panels.end].weights - args.panels->weights;
  args.flip = flip_;
  args.staging = {};
  args.spread = packed_.spread.data();
  ForEachPane(axes, box, [&](const Pane& pane) {
    args.pixels = PanePixels(pane, addressing);
    args.output_lookahead = outgrows_l2 ? args.pixels.steps[0].output * kPixelsAhead : 0;
    const std::span listed(segments, ListSegments(pane, addressing, segments));
    args.epilogue.bias = bias_.For(listed, channels, scratch);
    if (stager_) {
      stager_->Route(listed, staging_scratch, args);
    } else {
      for (kernels::Segment& segment : listed) segment.step *= packed_.steps_per_tap;
      args.segments = segments;
      args.segment_count = std::ssize(listed);
    }
    packed_.kernel->run(args);
  });
}

}  // namespace padless::internal
