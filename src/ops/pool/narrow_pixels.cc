#include "src/ops/pool/narrow_pixels.h"

#include <algorithm>
#include <array>
#include <utility>

#include "src/ops/copy_blocks.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

constexpr int64_t kMaxPixelBytes = 4 * kCacheLine - 1;

void PoolRowsWhole(const kernels::PoolKernel& kernel, kernels::PoolArgs args) {
  kernels::PixelBox& box = args.pixels;
  args.channels *= box.counts[0];
  *std::shift_left(std::begin(box.counts), std::end(box.counts), 1) = 1;
  *std::shift_left(std::begin(box.steps), std::end(box.steps), 1) = {};
  kernel.run(args);
}

// `rows` starts at each row's first output, and `step` leads to the next of its `outputs`.
void PoolAndPick(const kernels::PoolKernel& kernel, kernels::PoolArgs args, const Loops& rows,
                 int64_t outputs, const Offsets& step) {
  alignas(kCacheLine) std::array<char, 4096> all;
  const int64_t element = ElementSize(kernel.input);
  const int64_t pixel_bytes = args.channels * element;
  const int64_t at_once = std::ssize(all) / step.input;
  char* const output = std::exchange(args.buffers.output, all.data());
  ForEachOuter(rows, 0, [&](const Offsets& row) {
    for (int64_t done = 0; done < outputs; done += at_once) {
      const int64_t count = std::min(at_once, outputs - done);
      args.pixels = {{row.input + done * step.input, 0, 0, 0}, {1, 1, 1, 1}, {}};
      args.channels = ((count - 1) * step.input + pixel_bytes) / element;
      kernel.run(args);
      CopyBlocks(output + (row.output + done * step.output), all.data(), pixel_bytes, count, step);
    }
  });
}

}  // namespace

bool PoolNarrowPixels(const kernels::PoolKernel& kernel, const Pane& pane,
                      const Addressing& addressing, const kernels::PoolArgs& args) {
  const int64_t pixel_bytes = args.channels * ElementSize(kernel.input);
  if (pixel_bytes > kMaxPixelBytes || !pane.HasTaps()) return false;
  const Offsets& inner = args.pixels.steps[0];
  if (inner.input == pixel_bytes && inner.output == pixel_bytes) {
    PoolRowsWhole(kernel, args);
    return true;
  }

  constexpr int64_t kLeastOutputs = 8;
  const int last = pane.rank - 1;
  const int64_t stride = pane.runs[last]->input_step;
  const Interval js = pane.js[last];
  if (stride < 1 || stride * args.channels > kMaxSteppedElements || Length(js) < kLeastOutputs ||
      addressing.strides[last].input != pixel_bytes) {
    return false;
  }
  Pane first_column = pane;
  first_column.js[last].end = js.begin + 1;
  PoolAndPick(kernel, args, PaneLoops(first_column, addressing), Length(js), inner);
  return true;
}

}  // namespace padless::internal
