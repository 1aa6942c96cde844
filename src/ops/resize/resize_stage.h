// The stages of the resize operator.
#ifndef PADLESS_SRC_OPS_RESIZE_RESIZE_STAGE_H_
#define PADLESS_SRC_OPS_RESIZE_RESIZE_STAGE_H_

#include <array>

#include "src/base/limits.h"
#include "src/ops/operator_stage.h"
#include "src/ops/resize/resize.h"
#include "src/planner/resampling.h"
#include "src/runtime/machine.h"

namespace padless::internal {

// The spatial axes, outermost first. Any past the tensor's rank are as constructed.
using ResizeAxes = std::array<ResampledAxis, kMaxSpatialRank>;

// These axes stand in for the geometry's runs.
StagePointer MakeResizeStage(const Machine& machine, Geometry&& geometry,
                             const ResizeOptions& options, const ResizeAxes& axes,
                             const std::optional<ByteResize>& bytes);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_RESIZE_RESIZE_STAGE_H_
