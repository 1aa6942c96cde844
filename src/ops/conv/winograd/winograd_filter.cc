#include "src/ops/conv/winograd/winograd_filter.h"

#include <algorithm>
#include <array>

#include "kernels/winograd/args.h"
#include "src/ops/conv/direct/panels.h"

namespace padless::internal {
namespace {

using FilterMatrix = std::array<std::array<double, 3>, kMaxSide>;

// Row p evaluates the filter's polynomial at point p, over the scale that the input transform of
// kernels/winograd/transforms.cc gives that point.
FilterMatrix MatrixFor(int tile) {
  if (tile == 2) return {{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
  constexpr double kA = kernels::kWinogradNear;
  constexpr double kB = kernels::kWinogradFar;
  constexpr std::array kPoints = {0.0, kA, -kA, kB, -kB};
  FilterMatrix matrix = {};
  for (size_t p = 0; p < kPoints.size(); ++p) {
    double scale = 1;
    for (size_t q = 0; q < kPoints.size(); ++q) scale *= p == q ? 1 : kPoints[p] - kPoints[q];
    matrix[p] = {1 / scale, kPoints[p] / scale, kPoints[p] * kPoints[p] / scale};
  }
  matrix.back() = {0, 0, 1};
  return matrix;
}

// A few rows of a panel, which is [input][output]. All nine taps' pieces fit in L1.
constexpr int64_t kPieceSize = 512;
using Piece = std::array<float, kPieceSize>;

// Transforms the first `size` weights of each tap into side * side points, `point_stride` apart.
// It works in double, so that each point is rounded once.
void TransformPieces(const FilterMatrix& matrix, int side, const std::array<Piece, 9>& taps,
                     int64_t size, float* points, int64_t point_stride) {
  std::array<std::array<double, kPieceSize>, 3> line;
  for (int row = 0; row < side; ++row) {
    const auto [top, middle, bottom] = matrix[row];
    for (int x = 0; x < 3; ++x) {
      for (int64_t i = 0; i < size; ++i) {
        line[x][i] = top * taps[x][i] + middle * taps[3 + x][i] + bottom * taps[6 + x][i];
      }
    }
    for (int column = 0; column < side; ++column) {
      const auto [left, centre, right] = matrix[column];
      float* const to = points + (row * side + column) * point_stride;
      for (int64_t i = 0; i < size; ++i) {
        to[i] = static_cast<float>(left * line[0][i] + centre * line[1][i] + right * line[2][i]);
      }
    }
  }
}

// Fills one panel of every point, for `width` outputs from `channel` on. Those past the filter's
// last become 0.
void TransformPanel(const kernels::LayoutKernels& kernels, const Filter& filter, int tile,
                    int64_t channel, int64_t width, float* points, int64_t point_stride) {
  PADLESS_CHECK(width <= kPieceSize);
  const FilterMatrix matrix = MatrixFor(tile);
  const int64_t inputs = filter.inputs();
  const int64_t outputs = std::min(width, filter.outputs() - channel);
  std::array<Piece, 9> taps = {};
  for (int64_t first = 0; first < inputs; first += kPieceSize / width) {
    const int64_t count = std::min(kPieceSize / width, inputs - first);
    for (int tap = 0; tap < 9; ++tap) {
      kernels.transpose({reinterpret_cast<const char*>(&filter.Row(channel)[tap * inputs + first]),
                         9 * inputs * kFloatBytes, reinterpret_cast<char*>(taps[tap].data()),
                         width * kFloatBytes, outputs, count, kFloatBytes});
    }
    TransformPieces(matrix, tile + 2, taps, count * width, points + first * width, point_stride);
  }
}

}  // namespace

WinogradFilter::WinogradFilter(const kernels::LayoutKernels& kernels,
                               const kernels::DirectKernel& kernel, const Filter& filter, int tile)
    : channels_(filter.outputs()) {
  // So a panel is [input][output].
  PADLESS_CHECK(kernel.layout.use == kernels::LaneUse::kOutputs && kernel.layout.depth == 1);
  const int64_t lanes = kernel.layout.lanes;
  const int side = tile + 2;
  const int points = side * side;
  const int64_t inputs = filter.inputs();
  const std::vector<int> widths =
      ChoosePanelWidths(kernel, CeilDiv(filter.outputs(), lanes), kernels::kMaxVectors);
  tile_pixels_ = kernel.tile_pixels[widths.front()];
  bytes_ = RoundUp(filter.outputs(), lanes) * inputs * points * int64_t{sizeof(float)};
  memory_ = AllocateAligned(bytes_);
  auto* to = reinterpret_cast<float*>(memory_.get());

  const int64_t block_count =
      CeilDiv(std::ssize(widths), kMaxBlockChannels / (widths.front() * lanes));
  int64_t channel = 0;
  for (int64_t block = 0; block < block_count; ++block) {
    const Interval members = EvenPart({0, std::ssize(widths)}, block_count, block);
    const int64_t first_panel = std::ssize(panels_);
    int64_t block_width = 0;
    for (int point = 0; point < points; ++point) {
      block_width = 0;
      for (int64_t i = members.begin; i < members.end; ++i) {
        const int64_t width = widths[i] * lanes;
        panels_.push_back({reinterpret_cast<const char*>(to), 0, inputs * int64_t{sizeof(float)},
                           block_width, static_cast<int32_t>(width), widths[i]});
        block_width += width;
        to += inputs * width;
      }
    }
    block_starts_.push_back(channel);
    blocks_.push_back({first_panel, Length(members)});

    for (const kernels::Panel& panel : Panels(block, 0)) {
      auto* const first = reinterpret_cast<float*>(memory_.get() + (panel.weights - memory_.get()));
      TransformPanel(kernels, filter, tile, channel, panel.width, first, inputs * block_width);
      channel += panel.width;
    }
  }
}

}  // namespace padless::internal
