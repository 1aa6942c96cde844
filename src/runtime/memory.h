// Memory aligned to cache lines.
#ifndef PADLESS_SRC_RUNTIME_MEMORY_H_
#define PADLESS_SRC_RUNTIME_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>

#include "src/base/integers.h"

namespace padless::internal {

inline constexpr int64_t kCacheLine = 64;
inline constexpr int64_t kFloatBytes = sizeof(float);

// Rounds up to an odd number of cache lines. Arrays that far apart do not compete for L1's sets.
constexpr int64_t RoundUpToOddLines(int64_t bytes) {
  return (CeilDiv(bytes, kCacheLine) | 1) * kCacheLine;
}

struct AlignedDelete {
  void operator()(void* memory) const { ::operator delete (memory, std::align_val_t{kCacheLine}); }
};
using AlignedBytes = std::unique_ptr<char, AlignedDelete>;

// Uninitialized. Throws std::bad_alloc, for CatchOutOfMemory.
inline AlignedBytes AllocateAligned(int64_t bytes) {
  if (bytes > std::numeric_limits<ptrdiff_t>::max()) throw std::bad_alloc();
  return AlignedBytes(static_cast<char*>(::operator new (bytes, std::align_val_t{kCacheLine})));
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_MEMORY_H_
