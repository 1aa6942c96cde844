#include "src/ops/copy_blocks.h"

#include <cstring>

namespace padless::internal {
namespace {

// Blocks of kMove to 2 * kMove bytes go as two moves that may overlap; a call to memcpy for each
// would cost more than the copy.
template <int64_t kMove>
void CopyShortBlocks(char* to, const char* from, int64_t bytes, int64_t count,
                     kernels::Offsets step) {
  for (int64_t i = 0; i < count; ++i) {
    char* const block = to + i * step.output;
    const char* const source = from + i * step.input;
    std::memcpy(block, source, kMove);
    std::memcpy(block + bytes - kMove, source + bytes - kMove, kMove);
  }
}

}  // namespace

void CopyBlocks(char* to, const char* from, int64_t bytes, int64_t count,
                const kernels::Offsets& step) {
  if (bytes <= 2) return CopyShortBlocks<1>(to, from, bytes, count, step);
  if (bytes <= 4) return CopyShortBlocks<2>(to, from, bytes, count, step);
  if (bytes <= 8) return CopyShortBlocks<4>(to, from, bytes, count, step);
  if (bytes <= 16) return CopyShortBlocks<8>(to, from, bytes, count, step);
  if (bytes <= 32) return CopyShortBlocks<16>(to, from, bytes, count, step);
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * step.output, from + i * step.input, bytes);
}

}  // namespace padless::internal
