#include "src/planner/geometry.h"

#include <algorithm>

namespace padless::internal {
namespace {

Pads ResolvePads(const AxisSpec& axis, int64_t size, int64_t extent) {
  if (!IsSame(axis.padding)) return axis.pads;
  const int64_t total = TotalPadding(size, extent, axis.stride, CeilDiv(size, axis.stride));
  const int64_t lo = axis.padding == PaddingKind::kSame ? total / 2 : total - total / 2;
  return {lo, total - lo};
}

Result<AxisGeometry> Measure(const AxisSpec& axis) {
  PADLESS_RETURN_IF_ERROR(CheckWindow(axis));
  if (axis.input_size < 0) {
    return Invalid("input size is ", axis.input_size, "; it must not be negative");
  }
  const Checked size = Checked(axis.input_size) * axis.upsample;
  if (size.overflowed()) {
    return Invalid("input size ", axis.input_size, " times upsample ", axis.upsample,
                   " overflows 64 bits");
  }
  const int64_t extent = WindowExtent(axis.kernel, axis.dilation).value();
  const Pads pads = ResolvePads(axis, size.value(), extent);
  const Checked padded = size + pads.lo + pads.hi;
  if ((padded + (axis.ceil_mode ? axis.stride : 0)).overflowed()) {
    return Invalid("input size ", size.value(), " with pads ", pads, " overflows 64 bits");
  }
  if (axis.input_size == 0 && axis.border != Border::kConstant && padded.value() > 0) {
    return Invalid("input size is 0; a border other than constant needs a sample to repeat");
  }

  const int64_t slack = padded.value() - extent;
  int64_t outputs =
      (axis.ceil_mode ? CeilDiv(slack, axis.stride) : FloorDiv(slack, axis.stride)) + 1;
  if (outputs < 0) {
    return Invalid("kernel ", axis.kernel, " spans ", extent, " samples, which exceeds the padded ",
                   "input size ", padded.value(), " by more than the stride ", axis.stride);
  }
  if (axis.ceil_mode && outputs > 0 && (outputs - 1) * axis.stride - pads.lo >= size.value()) {
    --outputs;
  }
  return AxisGeometry{outputs, pads};
}

Result<TapSpan> Clip(const AxisSpec& axis, int64_t output) {
  PADLESS_ASSIGN_OR_RETURN(const AxisGeometry geometry, Measure(axis));
  if (axis.upsample != 1) return Unsupported("upsample is ", axis.upsample, "; ClipWindow needs 1");
  if (!Contains({0, geometry.output_size}, output)) {
    return Invalid("output is ", output, "; it must lie in ", Interval{0, geometry.output_size});
  }
  const int64_t start = output * axis.stride - geometry.pads.lo;
  const Interval taps = IndicesWithin(start, axis.dilation, axis.kernel, {0, axis.input_size});
  if (Length(taps) == 0) return TapSpan{};
  return TapSpan{taps.begin, Length(taps), 1, start + taps.begin * axis.dilation, axis.dilation};
}

}  // namespace

Status CheckWindow(const AxisSpec& axis) {
  for (const auto& [name, value] : {std::pair{"kernel", axis.kernel},
                                    {"stride", axis.stride},
                                    {"dilation", axis.dilation},
                                    {"upsample", axis.upsample}}) {
    if (value < 1) return Invalid(name, " is ", value, "; it must be at least 1");
  }
  if (WindowExtent(axis.kernel, axis.dilation).overflowed()) {
    return Invalid("kernel ", axis.kernel, " at dilation ", axis.dilation, " overflows 64 bits");
  }
  if (!IsKnown(axis.padding, PaddingKind::kExplicit)) {
    return Invalid("padding is ", static_cast<int>(axis.padding), "; it must be a PaddingKind");
  }
  if (!IsKnown(axis.border, Border::kWrap)) {
    return Invalid("border is ", static_cast<int>(axis.border), "; it must be a Border");
  }
  if (axis.pads.lo < 0 || axis.pads.hi < 0) {
    return Invalid("pads are ", axis.pads, "; they must not be negative");
  }
  if (axis.padding != PaddingKind::kExplicit && axis.pads != Pads{}) {
    return Invalid("pads are ", axis.pads, "; only explicit padding takes pads");
  }
  return {};
}

Result<std::vector<AxisSpec>> SplitWindow(std::span<const int64_t> kernel, const Window& window,
                                          bool ceil_mode) {
  PADLESS_RETURN_IF_ERROR(CheckAxisList("strides", window.strides, kernel.size()));
  PADLESS_RETURN_IF_ERROR(CheckAxisList("dilations", window.dilations, kernel.size()));
  PADLESS_RETURN_IF_ERROR(CheckAxisList("pads", window.padding.pads, kernel.size()));
  PADLESS_RETURN_IF_ERROR(CheckAxisList("borders", window.borders, kernel.size()));
  std::vector<AxisSpec> axes(kernel.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i] = {.kernel = kernel[i],
               .stride = AxisEntry<int64_t>(window.strides, i, 1),
               .dilation = AxisEntry<int64_t>(window.dilations, i, 1),
               .padding = window.padding.kind,
               .pads = AxisEntry(window.padding.pads, i, Pads{}),
               .ceil_mode = ceil_mode,
               .border = AxisEntry(window.borders, i, Border::kConstant)};
    if (const Status status = CheckWindow(axes[i]); !status.ok()) return OnAxis(i, status);
  }
  return axes;
}

Result<AxisGeometry> MeasureTransposedAxis(const AxisSpec& axis, int64_t output_padding,
                                           std::optional<int64_t> output_size) {
  const Checked reach = (Checked(axis.input_size) - 1) * axis.stride +
                        WindowExtent(axis.kernel, axis.dilation) - axis.pads.lo - axis.pads.hi;
  const Checked natural =
      IsSame(axis.padding) ? Checked(axis.input_size) * axis.stride : reach + output_padding;
  if (reach.overflowed() || natural.overflowed()) {
    return Invalid("input size ", axis.input_size, " at stride ", axis.stride,
                   " overflows 64 bits");
  }
  const int64_t size = output_size.value_or(natural.value());
  if (size < 0) {
    return Invalid("output size is ", size, " with pads ", axis.pads, "; it must not be negative");
  }

  // Frameworks accept whatever size the forward convolution maps back to the input's, and PyTorch
  // also an output padding below the dilation.
  AxisSpec forward = axis;
  forward.input_size = size;
  const Result<AxisGeometry> reversed = Measure(forward);
  if (reversed.ok() && reversed->output_size == axis.input_size) {
    return AxisGeometry{size, reversed->pads};
  }
  const Checked extra = Checked(size) - reach;
  if (!IsSame(axis.padding) && extra.AtMost(axis.dilation - 1) && extra.value() >= 0) {
    return AxisGeometry{size, axis.pads};
  }
  return Invalid("output_size is ", size, "; the forward convolution must turn it into the input ",
                 "size ", axis.input_size);
}

}  // namespace padless::internal

namespace padless {

Result<AxisGeometry> MeasureAxis(const AxisSpec& axis) {
  return internal::CatchOutOfMemory([&] { return internal::Measure(axis); });
}

Result<TapSpan> ClipWindow(const AxisSpec& axis, int64_t output) {
  return internal::CatchOutOfMemory([&] { return internal::Clip(axis, output); });
}

}  // namespace padless
