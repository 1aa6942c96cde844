// Memory aligned to cache lines, and the carving up of a task's scratch.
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

// Hands out consecutive aligned arrays. The plan's slot size must be the sum of their BytesFor.
class Scratch {
 public:
  explicit Scratch(char* memory) : next_(memory) {}

  template <class T>
  static int64_t BytesFor(int64_t count) {
    return RoundUp(count * static_cast<int64_t>(sizeof(T)), kCacheLine);
  }

  template <class T>
  T* Take(int64_t count) {
    T* const array = reinterpret_cast<T*>(next_);
    next_ += BytesFor<T>(count);
    return array;
  }

 private:
  char* next_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_MEMORY_H_
