#include "tests/counted_new.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

using padless::testing::allocations;
using padless::testing::failing_from;
using padless::testing::live;

#if defined(_WIN32)
void* SystemAllocate(size_t bytes, size_t alignment) { return _aligned_malloc(bytes, alignment); }
void SystemFree(void* memory) { _aligned_free(memory); }
#else
void* SystemAllocate(size_t bytes, size_t alignment) {
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
}
void SystemFree(void* memory) { std::free(memory); }
#endif

void* Allocate(size_t bytes, size_t alignment) {
  if (failing_from >= 0 && allocations >= failing_from) throw std::bad_alloc();
  void* const memory = SystemAllocate(std::max<size_t>(bytes, 1), alignment);
  if (memory == nullptr) throw std::bad_alloc();
  ++allocations;
  ++live;
  return memory;
}

[[gnu::noinline]] void Free(void* memory) {
  if (memory != nullptr) --live;
  SystemFree(memory);
}

}  // namespace

void* operator new(size_t bytes) { return Allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept { Free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { Free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { Free(memory); }
void operator delete(void* memory, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  Free(memory);
}
