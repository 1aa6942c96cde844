#include "src/ops/conv/direct/row_ends.h"

#include <algorithm>
#include <bitset>

#include "src/ops/conv/conv_operator.h"
#include "src/ops/copy_blocks.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxBytes = 128 << 10;
constexpr int64_t kMaxWindowSize = 256;  // Of a stride, a dilation or a kernel.
constexpr int64_t kMaxRows = 256;        // Of the input, in a block.
constexpr int64_t kBlockRows = 32;

int64_t Reach(const AxisSpec& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
}

// The outputs that need not be gathered: whole strips that lie inside the input, if there are
// enough.
Interval MiddleOf(const AxisSpec& axis, const Geometry& geometry, int64_t strip) {
  const auto& [outputs, pads] = geometry.axes.back().geometry;
  const int64_t size = geometry.input_shape[geometry.input_shape.size() - 2];
  const Interval inside =
      IndicesWithin(-pads.lo, axis.stride, outputs,
                    {0, size + std::min<int64_t>(pads.hi, 0) - Reach(axis, 1) + 1});
  const int64_t begin = RoundUp(inside.begin, strip);
  const int64_t end = inside.end == outputs ? outputs : inside.end / strip * strip;
  const bool is_worth_a_part = (end - begin) * axis.stride > std::max<int64_t>(Reach(axis, 1), 16);
  return is_worth_a_part ? Interval{begin, end} : Interval{outputs, outputs};
}

// The most outputs of a block, and the most inputs that those read, by axis.
struct BlockSize {
  BlockSize(const ConvSpec& spec, const Geometry& geometry, Interval middle) {
    const int rank = static_cast<int>(spec.axes.size());
    for (int i = 0; i < rank; ++i) {
      const AxisSpec& axis = spec.axes[i];
      const int64_t size = geometry.input_shape[i + 1];
      if (i + 1 == rank) {
        outputs.push_back(std::max(middle.begin, geometry.output_shape[rank] - middle.end));
        inputs.push_back(Reach(axis, outputs.back()));
      } else {
        outputs.push_back(i + 2 == rank ? kBlockRows : 1);
        inputs.push_back(
            axis.border == Border::kWrap ? size : std::min(size, Reach(axis, outputs.back())));
      }
    }
  }

  Checked Bytes(int64_t pixel_bytes) const {
    Checked bytes = pixel_bytes;
    for (const int64_t count : inputs) bytes = bytes * count;
    return bytes;
  }

  Dims outputs = {1};
  Dims inputs = {1};
};

int64_t PixelBytes(const ConvSpec& spec) {
  return spec.filter.inputs() * ElementSize(spec.types.input);
}

// Whether the outputs with taps of their own take a good part of a row's time. Gathered ones also
// multiply a constant border, which only a pixel of few multiplies can afford.
bool HasCostlyEnds(const DirectFilter& filter, const AxisSpec& axis, const AxisPlan& plan) {
  const AxisRun& longest = *std::ranges::max_element(plan.runs, {}, &AxisRun::count);
  const auto outputs = static_cast<double>(plan.geometry.output_size);
  const double ends = 1 - static_cast<double>(longest.count) / outputs;
  const auto strip = static_cast<double>(filter.strip().pixels);
  if (axis.kernel < RowEnds::kLeastKernel) return false;
  if (strip > 1) return ends * strip * static_cast<double>(axis.kernel) >= 2;
  if (axis.kernel == RowEnds::kLeastKernel || ends < 0.35) return false;
  if (axis.border != Border::kConstant) return filter.shape().inputs() <= 16;
  return filter.bytes() <= 18 * filter.shape().taps() * filter.kernel().layout.VectorBytes();
}

}  // namespace

bool RowEnds::Pays(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry) {
  const auto fits = [](const AxisSpec& axis) {
    return axis.upsample == 1 &&
           std::max({axis.kernel, axis.stride, axis.dilation}) <= kMaxWindowSize;
  };
  const AxisSpec& axis = spec.axes.back();
  // An infinite weight must not meet the border. In one dimension, rows that no window has must not
  // be read.
  if (spec.transposed || !filter.is_finite() || filter.bytes() == 0 ||
      !std::ranges::all_of(spec.axes, fits) || geometry.axes.back().runs.size() < 2 ||
      geometry.OutputPixels().Volume() == 0 ||
      (spec.axes.size() == 1 && (axis.dilation > 1 || axis.stride > axis.kernel))) {
    return false;
  }
  const BlockSize block(spec, geometry, MiddleOf(axis, geometry, filter.strip().pixels));
  if (!block.Bytes(PixelBytes(spec)).AtMost(kMaxBytes) ||
      (spec.axes.size() > 1 && block.inputs[1] > kMaxRows))
    return false;
  return HasCostlyEnds(filter, axis, geometry.axes.back());
}

RowEnds::RowEnds(const DirectFilter& filter, const ConvSpec& spec, const Geometry& geometry,
                 ScratchLayout& layout)
    : geometry_(geometry),
      axis_(spec.axes.back()),
      pixel_bytes_(PixelBytes(spec)),
      border_pixel_(BorderValues(spec, spec.filter.inputs())),
      middle_(MiddleOf(axis_, geometry, filter.strip().pixels)),
      gathered_axes_(geometry.axes) {
  axis_.input_size = geometry.input_shape[geometry.input_shape.size() - 2];
  AxisPlan& last = gathered_axes_.back();
  last.runs = {{.count = last.geometry.output_size,
                .input_step = axis_.stride,
                .taps = {{0, axis_.kernel, 1, -last.geometry.pads.lo, axis_.dilation}},
                .padded_taps = axis_.kernel}};
  const BlockSize block(spec, geometry, middle_);
  block_outputs_ = block.outputs;
  room_ = layout.Add<char>(block.Bytes(pixel_bytes_).value());
}

void RowEnds::ForEachPart(const Box& pixels, const Operand& input, Scratch scratch,
                          Convolve convolve) const {
  const int last = pixels.rank - 1;
  const Interval row = pixels.ranges[last];
  for (const Interval stretch :
       {Interval{0, middle_.begin}, middle_, Interval{middle_.end, row.end}}) {
    Box part = pixels;
    part.ranges[last] = {std::max(row.begin, stretch.begin), std::min(row.end, stretch.end)};
    if (Length(part.ranges[last]) <= 0) continue;
    if (stretch == middle_) {
      convolve(geometry_.axes, part, input);
      continue;
    }
    const Grid blocks(part, block_outputs_);
    for (int64_t i = 0; i < blocks.size(); ++i)
      convolve(gathered_axes_, blocks[i], Gather(blocks[i], input, scratch[room_]));
  }
}

Operand RowEnds::Gather(const Box& pixels, const Operand& input, std::span<char> room) const {
  const int last = pixels.rank - 1;
  Box read = {pixels.rank};
  std::bitset<kMaxRows> has_row;
  for (int axis = 0; axis <= last; ++axis) {
    VisitInputsRead(geometry_.axes[axis], pixels.ranges[axis],
                    [&](Interval inputs) { read.ranges[axis] = Hull(read.ranges[axis], inputs); });
  }
  const Interval columns = read.ranges[last];
  const int64_t first = pixels.ranges[last].begin * axis_.stride - geometry_.pads.back().lo;
  read.ranges[last] = {first, first + Reach(axis_, Length(pixels.ranges[last]))};
  PADLESS_CHECK(read.Volume() * pixel_bytes_ <= std::ssize(room));
  const Operand copy = Operand::Holding(read.With({0, pixel_bytes_}), room.data(), 1, pixel_bytes_);
  if (read.Volume() == 0) return copy;

  // Down the lines, one stretch of coordinates at a time.
  const Addressing addressing(input, copy);
  const Offsets& across = addressing.strides[last];
  const PaddedAxis padded(axis_, geometry_.pads.back());
  const auto gather = [&](const Box& lines) {
    const Loops loops = BoxLoops(lines, addressing);
    const int64_t count = loops.levels > 0 ? loops.counts[0] : 1;
    const Offsets down = loops.levels > 0 ? loops.steps[0] : Offsets{};
    for (int64_t at = first, length = 0; at < read.ranges[last].end; at += length) {
      const PaddedAxis::Stretch stretch = padded.StretchAt(at);
      const bool is_data = Contains(columns, stretch.sample);
      length = 1;
      if (is_data && stretch.direction == 1 && across.input == pixel_bytes_)
        length = std::min(
            {stretch.remaining + 1, read.ranges[last].end - at, columns.end - stretch.sample});
      ForEachOuter(loops, 1, [&](const Offsets& line) {
        const char* const from = is_data ? input.data + (line.input + stretch.sample * across.input)
                                         : border_pixel_.data();
        CopyBlocks(room.data() + (line.output + at * pixel_bytes_), from, length * pixel_bytes_,
                   count, {is_data ? down.input : 0, down.output, 0, 0});
      });
    }
  };
  Box lines = {last, read.ranges};
  if (last == 1) {
    gather(lines);
    return copy;
  }
  // Rows that no window has must not be read.
  const Interval rows = read.ranges[1];
  VisitInputsRead(geometry_.axes[1], pixels.ranges[1], [&](Interval inputs) {
    has_row |= ~std::bitset<kMaxRows>() >> (kMaxRows - Length(inputs))
                                               << (inputs.begin - rows.begin);
  });
  for (Interval& some = lines.ranges[1]; some.begin < rows.end; some.begin = some.end + 1) {
    for (some.end = some.begin; some.end < rows.end && has_row[some.end - rows.begin];) ++some.end;
    if (Length(some) > 0) gather(lines);
  }
  return copy;
}

}  // namespace padless::internal
