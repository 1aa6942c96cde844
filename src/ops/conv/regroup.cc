#include "src/ops/conv/regroup.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace padless::internal {
namespace {

constexpr int64_t kBlockSide = 28;  // In inputs, before the window's overhang.
constexpr int64_t kMaxKernel = 7;

// Other windows could read inputs that are further apart than a block's, or step over rows that the
// caller need not have ready.
bool IsCompact(const AxisSpec& axis) {
  return axis.kernel <= kMaxKernel && axis.stride <= std::min<int64_t>(axis.kernel, 2) &&
         axis.dilation == 1 && axis.border != Border::kWrap;
}

// Compares the lines that two rows of a tile read with those that L1 can hold at their stride. The
// copy repays its cost once they exceed the room by more than half.
bool WindowEvictsItself(const AxisSpec& down, const AxisSpec& across, const Shape& input) {
  constexpr int64_t kWayBytes = 4096;
  const int64_t room = Caches().l1 / std::gcd(input.back() * kFloatBytes, kWayBytes);
  const int64_t tile_outputs = across.kernel == 3 ? 3 : 7;
  const int64_t rows = std::min(down.kernel + down.stride, input[1]);
  const int64_t columns = std::min((tile_outputs - 1) * across.stride + across.kernel, input[2]);
  return 5 * rows * columns > 8 * room;
}

// For an even number of lines of channels.
int64_t PixelBytes(int64_t channels) { return channels * kFloatBytes + kCacheLine; }

Interval InputsRead(const AxisPlan& axis, Interval outputs) {
  Interval hull = {};
  VisitInputsRead(axis, outputs, [&](Interval read) {
    if (Length(hull) == 0) hull = read;
    hull = {std::min(hull.begin, read.begin), std::max(hull.end, read.end)};
  });
  return hull;
}

}  // namespace

Regrouping::Regrouping(const ConvSpec& spec, const PlanImpl& plan) : plan_(plan) {
  if (spec.quantized() || spec.axes.size() != 2 ||
      !std::all_of(spec.axes.begin(), spec.axes.end(), IsCompact) ||
      !WindowEvictsItself(spec.axes[0], spec.axes[1], plan.input_shape)) {
    return;
  }
  int64_t pixels = 1;
  for (int i = 0; i < 2; ++i) {
    block_outputs_.push_back(kBlockSide / spec.axes[i].stride);
    pixels *= std::min(kBlockSide + spec.axes[i].kernel - 1, plan.input_shape[i + 1]);
  }
  // The more channels, the closer the copy is to reading memory in order; but it should stay in L2.
  block_channels_ = 256;
  while (block_channels_ > 64 && pixels * PixelBytes(block_channels_) > Caches().l2 / 4) {
    block_channels_ /= 2;
  }
  scratch_bytes_ = pixels * PixelBytes(block_channels_);
}

void Regrouping::ForEachBlock(const Addressing& addressing, const Box& outputs, Interval channels,
                              char* scratch,
                              FunctionRef<const Box&, Interval, const Addressing&> visit) const {
  const Grid grid(outputs, block_outputs_);
  for (int64_t index = 0; index < grid.size(); ++index) {
    const Box block = grid[index];
    for (int64_t first = channels.begin; first < channels.end; first += block_channels_) {
      const Interval some = {first, std::min(first + block_channels_, channels.end)};
      visit(block, some, Gather(addressing, block, some, scratch));
    }
  }
}

// Returns the addressing of the copy.
Addressing Regrouping::Gather(const Addressing& source, const Box& outputs, Interval channels,
                              char* scratch) const {
  const Interval rows = InputsRead(plan_.axes[1], outputs.ranges[1]);
  const Interval columns = InputsRead(plan_.axes[2], outputs.ranges[2]);
  const int64_t pixel_bytes = PixelBytes(block_channels_);
  const int64_t image = source.origin.input + outputs.ranges[0].begin * source.strides[0].input +
                        channels.begin * kFloatBytes;
  char* to = scratch;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t line = image + row * source.strides[1].input;
    for (int64_t column = columns.begin; column < columns.end; ++column, to += pixel_bytes) {
      std::memcpy(to, source.buffers.input + (line + column * source.strides[2].input),
                  Length(channels) * kFloatBytes);
    }
  }
  Addressing copy = source;
  copy.buffers.input = scratch;
  copy.strides[0].input = 0;
  copy.strides[1].input = Length(columns) * pixel_bytes;
  copy.strides[2].input = pixel_bytes;
  copy.origin.input = -rows.begin * copy.strides[1].input - columns.begin * pixel_bytes -
                      channels.begin * kFloatBytes;
  return copy;
}

}  // namespace padless::internal
