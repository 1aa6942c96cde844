#include "tests/support/padded_copy.h"

#include <algorithm>
#include <numeric>

namespace padless::testing {
namespace {

// Walks on from the last of `samples`, turning or starting over at the ends.
Line Continuation(const Line& samples, int64_t count, Border border) {
  const int64_t last = std::ssize(samples) - 1;
  Line line;
  for (int64_t at = last, direction = 1; std::ssize(line) < count;) {
    if (at + direction >= 0 && at + direction <= last) {
      at += direction;
    } else if (border == Border::kWrap) {
      at = 0;
    } else if (border == Border::kSymmetric || border == Border::kReflect) {
      direction = -direction;
      if (border == Border::kReflect && last > 0) at += direction;
    }
    line.push_back(border == Border::kConstant ? kPadding : samples[at]);
  }
  return line;
}

}  // namespace

Line Iota(int64_t begin, int64_t end) {
  Line line(end - begin);
  std::iota(line.begin(), line.end(), begin);
  return line;
}

Line Extend(const Line& samples, Pads pads, Border border) {
  Line line = Continuation(Line(samples.rbegin(), samples.rend()), pads.lo, border);
  std::reverse(line.begin(), line.end());
  line.insert(line.end(), samples.begin(), samples.end());
  const Line after = Continuation(samples, pads.hi, border);
  line.insert(line.end(), after.begin(), after.end());
  return line;
}

std::optional<WindowedAxis> LayOutWindows(const AxisSpec& axis) {
  Line samples;
  for (int64_t i = 0; i < axis.input_size; ++i) samples.insert(samples.end(), axis.upsample, i);
  const int64_t size = std::ssize(samples);
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;

  WindowedAxis result = {{}, 0, axis.pads};
  if (axis.padding == PaddingKind::kSame || axis.padding == PaddingKind::kSameLower) {
    // Pad one side and then the other until the last window that starts on a sample fits.
    const int64_t last_start = (size + axis.stride - 1) / axis.stride * axis.stride - axis.stride;
    for (bool after = axis.padding == PaddingKind::kSame;
         last_start + span > size + result.pads.lo + result.pads.hi; after = !after) {
      ++(after ? result.pads.hi : result.pads.lo);
    }
  }
  if (size == 0 && axis.border != Border::kConstant && result.pads != Pads{}) return std::nullopt;
  result.line = Extend(samples, result.pads, axis.border);

  const int64_t room = std::ssize(result.line) + (axis.ceil_mode ? axis.stride - 1 : 0);
  if (span - axis.stride > room) return std::nullopt;
  while (result.outputs * axis.stride + span <= room) ++result.outputs;
  if (axis.ceil_mode && result.outputs > 0 &&
      (result.outputs - 1) * axis.stride >= size + result.pads.lo) {
    --result.outputs;
  }
  if (result.outputs > 0) {
    result.line.resize(std::max(std::ssize(result.line), (result.outputs - 1) * axis.stride + span),
                       kOverhang);
  }
  return result;
}

AxisSpec AxisOf(const Window& window, size_t axis, int64_t size, int64_t kernel) {
  return {.input_size = size,
          .kernel = kernel,
          .stride = EntryOf<int64_t>(window.strides, axis, 1),
          .dilation = EntryOf<int64_t>(window.dilations, axis, 1),
          .padding = window.padding.kind,
          .pads = EntryOf(window.padding.pads, axis, Pads{}),
          .border = EntryOf(window.borders, axis, Border::kConstant)};
}

Line Outer(const std::vector<Line>& lines, const Shape& shape) {
  Line product = {0};
  for (int axis = 0; axis < std::ssize(lines); ++axis) {
    Line finer;
    finer.reserve(product.size() * lines[axis].size());
    for (const int64_t outer : product) {
      for (const int64_t inner : lines[axis]) {
        const int64_t least = std::min(outer, inner);
        finer.push_back(least < 0 ? least : outer * shape[axis] + inner);
      }
    }
    product = std::move(finer);
  }
  return product;
}

}  // namespace padless::testing
