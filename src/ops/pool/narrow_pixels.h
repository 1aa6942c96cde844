// Pooling pixels that fill a vector poorly. Where they lie back to back, a row of them is handed to
// the kernel as the channels of one pixel. Every lane does what it would have done, so the bits
// stay.
#ifndef PADLESS_SRC_OPS_POOL_NARROW_PIXELS_H_
#define PADLESS_SRC_OPS_POOL_NARROW_PIXELS_H_

#include <cstdint>

#include "kernels/pool/args.h"
#include "src/exec/panes.h"

namespace padless::internal {

// With a stride, the windows in between are pooled too, and dropped. That pays up to this many
// elements from one window to the next.
inline constexpr int64_t kMaxSteppedElements = 12;

// Does what kernel.run(args) would for the pane, or returns false if that cannot be done faster.
bool PoolNarrowPixels(const kernels::PoolKernel& kernel, const Pane& pane,
                      const Addressing& addressing, const kernels::PoolArgs& args);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_POOL_NARROW_PIXELS_H_
