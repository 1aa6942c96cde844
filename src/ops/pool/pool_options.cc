#include "src/ops/pool/pool_options.h"

#include <cmath>

#include "src/base/limits.h"
#include "src/ops/element_types.h"
#include "src/ops/operator_impl.h"
#include "src/ops/quantization.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

Status CheckRescaling(const PoolQuantization& quantization, DataType type) {
  if (!IsByteType(type)) return Invalid("quantization is set; type must then be int8 or uint8");
  PADLESS_RETURN_IF_ERROR(CheckScale("quantization.input_scale", quantization.input_scale));
  PADLESS_RETURN_IF_ERROR(CheckScale("quantization.output_scale", quantization.output_scale));
  if (quantization.input_scale > kMaxPoolScale) {
    return Unsupported("quantization.input_scale is ", quantization.input_scale, "; the limit is ",
                       kMaxPoolScale);
  }
  return CheckZeroPoint("quantization.output_zero_point", quantization.output_zero_point, type);
}

Status CheckValues(const PoolOptions& options) {
  if (!IsKnown(options.kind, PoolKind::kLp)) {
    return Invalid("kind is ", static_cast<int>(options.kind), "; it must be a PoolKind");
  }
  if (options.kind == PoolKind::kLp && (!std::isfinite(options.p) || options.p <= 0)) {
    return Invalid("p is ", options.p, "; it must be positive and finite");
  }
  if (options.quantization) {
    PADLESS_RETURN_IF_ERROR(CheckRescaling(*options.quantization, options.type));
  }
  if (!IsByteType(options.type)) return {};
  return CheckZeroPoint("zero_point", options.zero_point, options.type);
}

}  // namespace

Result<std::vector<AxisSpec>> CheckPoolOptions(const PoolOptions& options) {
  PADLESS_RETURN_IF_ERROR(CheckValues(options));
  const bool slides = !options.kernel.empty();
  if (int{slides} + int{!options.adaptive_size.empty()} + int{options.global} != 1) {
    return Invalid("exactly one of kernel, adaptive_size and global must be set");
  }
  const Window& window = options.window;
  if (!slides && (!window.strides.empty() || !window.dilations.empty() || !window.borders.empty() ||
                  window.padding.kind != PaddingKind::kValid || options.ceil_mode)) {
    return Invalid("window or ceil_mode is set; an adaptive or global pool takes neither");
  }
  if (options.adaptive_size.size() > kMaxSpatialRank) {
    return Unsupported("adaptive_size has ", options.adaptive_size.size(), " axes; the limit is ",
                       kMaxSpatialRank);
  }
  PADLESS_RETURN_IF_ERROR(CheckShape("adaptive_size", options.adaptive_size).status());
  PADLESS_ASSIGN_OR_RETURN(std::vector<AxisSpec> axes,
                           SplitWindow(options.kernel, window, options.ceil_mode));
  PADLESS_RETURN_IF_ERROR(CheckWindowLimits(axes));
  Checked taps = 1;
  for (const int64_t size : options.kernel) taps = taps * size;
  if (!taps.AtMost(kMaxWeights)) {
    return Unsupported("kernel is ", Dims(options.kernel), "; the limit is ", kMaxWeights, " taps");
  }
  return axes;
}

}  // namespace padless::internal
