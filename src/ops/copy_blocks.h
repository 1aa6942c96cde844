// Copying many equal blocks of bytes, however short.
#ifndef PADLESS_SRC_OPS_COPY_BLOCKS_H_
#define PADLESS_SRC_OPS_COPY_BLOCKS_H_

#include <cstdint>

#include "kernels/common.h"

namespace padless::internal {

// Each of the `count` blocks lies a `step` after the one before.
void CopyBlocks(char* to, const char* from, int64_t bytes, int64_t count,
                const kernels::Offsets& step);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_COPY_BLOCKS_H_
