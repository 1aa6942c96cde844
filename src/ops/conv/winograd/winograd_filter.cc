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

// Transforms the nine weights that lie `stride` apart into side * side points, `point_stride`
// apart.
void TransformWeights(const FilterMatrix& matrix, int side, const float* weights, int64_t stride,
                      float* points, int64_t point_stride) {
  for (int row = 0; row < side; ++row) {
    std::array<double, 3> line = {};
    for (int tap = 0; tap < 9; ++tap) line[tap % 3] += matrix[row][tap / 3] * weights[tap * stride];
    for (int column = 0; column < side; ++column, points += point_stride) {
      const std::array<double, 3>& factors = matrix[column];
      *points =
          static_cast<float>(factors[0] * line[0] + factors[1] * line[1] + factors[2] * line[2]);
    }
  }
}

}  // namespace

WinogradFilter::WinogradFilter(const kernels::DirectKernel& kernel, const Filter& filter, int tile)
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
  std::fill_n(to, bytes_ / sizeof(float), 0.0F);

  const FilterMatrix matrix = MatrixFor(tile);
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
      const int64_t width = std::min<int64_t>(panel.width, filter.outputs() - channel);
      for (int64_t input = 0; input < inputs; ++input) {
        for (int64_t lane = 0; lane < width; ++lane) {
          TransformWeights(matrix, side, &filter.Row(channel + lane)[input], inputs,
                           first + input * panel.width + lane, inputs * block_width);
        }
      }
      channel += width;
    }
  }
}

}  // namespace padless::internal
