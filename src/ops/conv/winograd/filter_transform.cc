#include "src/ops/conv/winograd/filter_transform.h"

#include <algorithm>
#include <array>
#include <utility>

namespace padless::internal {
namespace {

// For WinogradFilterArgs::mirrors. It holds for the points a and -a.
float MirrorOf(std::vector<float> row, std::span<const float> next) {
  const float sign = next[0] == row[0] ? 1 : -1;
  for (size_t k = 0; k < row.size(); ++k) row[k] *= k % 2 == 0 ? sign : -sign;
  return std::ranges::equal(row, next) ? sign : 0;
}

}  // namespace

std::vector<std::vector<float>> FilterMatrix(std::span<const AxisTiling> axes) {
  int64_t points = 1;
  for (const AxisTiling& axis : axes) points *= axis.transform.points();
  std::vector<std::vector<float>> matrix;
  for (int64_t point = 0; point < points; ++point) {
    std::vector<double> row = {1};
    int64_t inner_points = points;
    for (const AxisTiling& axis : axes) {
      const Transform transform = axis.transform;
      inner_points /= transform.points();
      const kernels::Coefficients factors =
          transform.FilterRow(static_cast<int>(point / inner_points % transform.points()));
      for (const double outer : std::exchange(row, {})) {
        for (int k = 0; k < transform.taps; ++k) row.push_back(outer * factors.of[k]);
      }
    }
    matrix.emplace_back(row.begin(), row.end());
  }
  return matrix;
}

std::vector<int64_t> TapsOfPiece(const Tiling& tiling, int64_t phase, int64_t piece) {
  std::vector<int64_t> taps = {0};
  int64_t inner_phases = tiling.phases();
  int64_t inner_pieces = tiling.pieces();
  for (const AxisTiling& axis : tiling.axes) {
    inner_phases /= axis.phases;
    inner_pieces /= axis.pieces;
    for (const int64_t outer : std::exchange(taps, {})) {
      for (int k = 0; k < axis.transform.taps; ++k) {
        const std::optional<int64_t> tap = axis.KernelTap(phase / inner_phases % axis.phases,
                                                          piece / inner_pieces % axis.pieces, k);
        taps.push_back(tap && outer != kNoTap ? outer * axis.kernel + *tap : kNoTap);
      }
    }
  }
  return taps;
}

FilterTransform::FilterTransform(const kernels::WinogradKernels& kernels, const Tiling& tiling)
    : kernels_(kernels),
      last_points_(tiling.axes.back().transform.points()),
      last_taps_(tiling.axes.back().transform.taps),
      outer_factors_(FilterMatrix(std::span(tiling.axes).first(tiling.axes.size() - 1))) {
  const std::vector<std::vector<float>> rows = FilterMatrix(std::span(tiling.axes).last(1));
  for (size_t i = 0; i < rows.size(); ++i) {
    last_factors_.insert(last_factors_.end(), rows[i].begin(), rows[i].end());
    mirrors_.push_back(i + 1 < rows.size() ? MirrorOf(rows[i], rows[i + 1]) : 0);
  }
  for (int64_t piece = 0; piece < tiling.pieces(); ++piece)
    taps_.push_back(TapsOfPiece(tiling, 0, piece));
}

void FilterTransform::Apply(int64_t outer_point, int64_t piece, const char* weights,
                            int64_t tap_bytes, int64_t bytes, char* output,
                            int64_t point_bytes) const {
  // A piece has fewer taps than a tile has points.
  std::array<const char*, kMaxTilePoints> taps;
  std::array<float, kMaxTilePoints> factors;
  int64_t lines = 0;
  const int64_t* tap = taps_[piece].data();
  for (const float factor : outer_factors_[outer_point]) {
    for (int k = 0; k < last_taps_; ++k, ++tap)
      taps[lines * last_taps_ + k] = *tap == kNoTap ? nullptr : weights + *tap * tap_bytes;
    if (factor != 0) factors[lines++] = factor;
  }
  kernels_.transform_filter({taps.data(), factors.data(), lines, last_factors_.data(),
                             mirrors_.data(), last_points_, last_taps_, bytes, output,
                             point_bytes});
}

}  // namespace padless::internal
