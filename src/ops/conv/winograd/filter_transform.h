// The transform of a filter, as numbers, and as a step of a run.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_FILTER_TRANSFORM_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_FILTER_TRANSFORM_H_

#include <span>
#include <vector>

#include "kernels/direct/args.h"
#include "src/ops/conv/winograd/tiling.h"

namespace padless::internal {

inline constexpr int64_t kNoTap = -1;

// The filter's transform over these axes, as [point][tap of a piece].
std::vector<std::vector<float>> FilterMatrix(std::span<const AxisTiling> axes);

// The kernel's tap for each of a piece's, or kNoTap.
std::vector<int64_t> TapsOfPiece(const Tiling& tiling, int64_t phase, int64_t piece);

// Transforms the direct tile's float weights, a few points at a time: those that differ only on the
// last axis. The tiling has one phase.
class FilterTransform {
 public:
  FilterTransform(const kernels::WinogradKernels& kernels, const Tiling& tiling);

  int64_t last_points() const { return last_points_; }

  // For `bytes` of each tap's weights. Tap 0 has them at `weights`, and the taps lie `tap_bytes`
  // apart.
  void Apply(int64_t outer_point, int64_t piece, const char* weights, int64_t tap_bytes,
             int64_t bytes, char* output, int64_t point_bytes) const;

 private:
  const kernels::WinogradKernels& kernels_;
  int last_points_;
  int last_taps_;
  std::vector<std::vector<float>> outer_factors_;
  std::vector<float> last_factors_;
  std::vector<float> mirrors_;
  std::vector<std::vector<int64_t>> taps_;  // By piece.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_FILTER_TRANSFORM_H_
