#include "src/ops/copy.h"

#include <algorithm>
#include <array>

#include "src/exec/panes.h"
#include "src/ops/copy_blocks.h"

namespace padless::internal {
namespace {

struct CopyAxis {
  int64_t size = 1;
  int64_t input = 0;
  int64_t output = 0;
};

}  // namespace

CopyAxes::CopyAxes(const Shape& shape, const Strides& from, const Strides& to,
                   int64_t element_size) {
  std::array<CopyAxis, kMaxRank> sorted;
  for (int i = 0; i < shape.size(); ++i) {
    if (shape[i] > 1) sorted[i] = {shape[i], from[i], to[i]};
  }
  std::ranges::sort(sorted, {}, &CopyAxis::output);

  std::array<CopyAxis, kMaxRank> axes;  // Innermost first.
  int rank = 0;
  for (const CopyAxis& axis : sorted) {
    if (axis.size == 1) continue;
    CopyAxis& inner = axes[std::max(rank - 1, 0)];
    if (rank > 0 && axis.input == inner.size * inner.input &&
        axis.output == inner.size * inner.output) {
      inner.size *= axis.size;
    } else {
      axes[rank++] = axis;
    }
  }

  // The two axes of a transposition go innermost, and tasks cut the longer one.
  auto* const along_input = std::ranges::find(axes, element_size, &CopyAxis::input);
  if (along_input != axes.end() && along_input != axes.begin() && axes[0].output == element_size) {
    std::rotate(axes.begin() + 1, along_input, along_input + 1);
    if (axes[0].size > axes[1].size) std::swap(axes[0], axes[1]);
  }
  box.rank = std::max(rank, 2);
  for (int i = 0; i < box.rank; ++i) {
    const CopyAxis& axis = axes[box.rank - 1 - i];
    box.ranges[i] = {0, axis.size};
    input[i] = axis.input;
    output[i] = axis.output;
  }
}

Cost CopyStage::CostOf(const Box& pixels) const {
  // A transposition comes back to each cache line, so a task should stay in L2. It also needs a
  // cache line or so of the longer axis.
  const int64_t least = 64 * Length(pixels.ranges[pixels.rank - 1]);
  const int64_t cached = machine_.caches.l2 / 4 / element_size_;
  return {.cycles = static_cast<double>(pixels.Volume() * element_size_) / 8,
          .max_pixels = std::clamp(least, cached, 16 * cached)};
}

void CopyStage::ComputeRegion(const Region& region, const Operands& operands,
                              Scratch /*scratch*/) const {
  const int last = region.pixels.rank - 1;
  const Addressing addressing(operands.input, operands.output);
  const Offsets& row = addressing.strides[last - 1];
  const Offsets& column = addressing.strides[last];
  const int64_t rows = Length(region.pixels.ranges[last - 1]);
  const int64_t columns = Length(region.pixels.ranges[last]);
  const int64_t size = element_size_;

  Box corners = region.pixels;
  for (const int axis : {last - 1, last}) corners.ranges[axis].end = corners.ranges[axis].begin + 1;
  ForEachOuter(BoxLoops(corners, addressing), 0, [&](const Offsets& at) {
    const char* const from = addressing.buffers.input + at.input;
    char* const to = addressing.buffers.output + at.output;
    if (column.input == size && column.output == size) {
      CopyBlocks(to, from, columns * size, rows, row);
    } else if (column.input == size && row.output == size) {
      machine_.kernels->layout.transpose({from, row.input, to, column.output, rows, columns, size});
    } else if (row.input == size && column.output == size) {
      machine_.kernels->layout.transpose({from, column.input, to, row.output, columns, rows, size});
    } else {
      for (int64_t i = 0; i < rows; ++i) {
        CopyBlocks(to + i * row.output, from + i * row.input, size, columns, column);
      }
    }
  });
}

}  // namespace padless::internal
