#include "src/ops/conv/depthwise/regroup.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

constexpr int64_t kBlockSide = 28;  // In inputs, before the window's overhang.
constexpr int64_t kMaxKernel = 31;

// Other windows could read inputs that are further apart than a block's. The copy pays only if
// several windows share each input.
bool IsCompact(const AxisSpec& axis) {
  return axis.kernel <= kMaxKernel && axis.stride <= axis.kernel / 3 && axis.dilation == 1 &&
         axis.border != Border::kWrap;
}

// For an even number of lines of channels.
int64_t PixelBytes(int64_t channels) { return channels * kFloatBytes + kCacheLine; }

}  // namespace

Regrouping::Regrouping(const kernels::SlidingKernel& kernel, const ConvSpec& spec,
                       const Shape& input_shape, const CacheSizes& caches, ScratchLayout& layout)
    : l1_bytes_(caches.l1) {
  if (ElementSize(spec.types.input) != kFloatBytes || spec.axes.size() != 2 ||
      !std::all_of(spec.axes.begin(), spec.axes.end(), IsCompact)) {
    return;
  }
  const AxisSpec& down = spec.axes[0];
  window_pixels_ = std::min(down.kernel + down.stride, input_shape[1]) *
                   std::min<int64_t>(kernel.tile_columns(down.kernel), input_shape[2]);
  if (!WindowEvictsItself(input_shape.back() * kFloatBytes)) return;
  int64_t pixels = 1;
  for (int i = 0; i < 2; ++i) {
    block_outputs_.push_back(kBlockSide / spec.axes[i].stride);
    pixels *= std::min(kBlockSide + spec.axes[i].kernel - 1, input_shape[i + 1]);
  }
  // The more channels, the closer the copy is to reading memory in order; but it should stay in L2.
  block_channels_ = 256;
  while (block_channels_ > 64 && pixels * PixelBytes(block_channels_) > caches.l2 / 4) {
    block_channels_ /= 2;
  }
  copy_ = layout.Add<char>(pixels * PixelBytes(block_channels_));
}

// Compares a window's lines with those that L1 can hold at their stride. The copy repays its cost
// once they exceed the room by more than half.
bool Regrouping::WindowEvictsItself(int64_t pixel_bytes) const {
  constexpr int64_t kWayBytes = 4096;
  return 2 * window_pixels_ > 3 * (l1_bytes_ / std::gcd(pixel_bytes, kWayBytes));
}

void Regrouping::ForEachBlock(const Stage& stage, const Region& outputs, const Operand& input,
                              Scratch scratch,
                              FunctionRef<const Region&, const Operand&> visit) const {
  const Grid grid(outputs.pixels, block_outputs_);
  const auto [begin, end] = outputs.channels;
  for (int64_t index = 0; index < grid.size(); ++index) {
    for (int64_t first = begin; first < end; first += block_channels_) {
      const Region block = {grid[index], {first, std::min(first + block_channels_, end)}};
      visit(block, Gather(stage.InputsOf(block), input, scratch[copy_]));
    }
  }
}

Operand Regrouping::Gather(const Region& inputs, const Operand& source,
                           std::span<char> room) const {
  const int64_t pixel_bytes = PixelBytes(block_channels_);
  PADLESS_CHECK(inputs.pixels.Volume() * pixel_bytes <= std::ssize(room));
  const Interval rows = inputs.pixels.ranges[1];
  const Interval columns = inputs.pixels.ranges[2];
  const int64_t image = source.origin + inputs.pixels.ranges[0].begin * source.strides[0] +
                        inputs.channels.begin * kFloatBytes;
  char* to = room.data();
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t line = image + row * source.strides[1];
    for (int64_t column = columns.begin; column < columns.end; ++column, to += pixel_bytes) {
      std::memcpy(to, source.data + (line + column * source.strides[2]),
                  Length(inputs.channels) * kFloatBytes);
    }
  }
  return Operand::Holding(inputs.pixels.With(inputs.channels), room.data(), kFloatBytes,
                          pixel_bytes);
}

}  // namespace padless::internal
