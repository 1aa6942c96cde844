// A stage's working memory. One description gives its size and the place of each array in it.
#ifndef PADLESS_SRC_EXEC_SCRATCH_H_
#define PADLESS_SRC_EXEC_SCRATCH_H_

#include <array>
#include <cstdint>
#include <span>

#include "src/base/check.h"

namespace padless::internal {

template <class T>
struct ScratchArray {
  int64_t offset = 0;
  int64_t count = 0;
};

class ScratchLayout {
 public:
  // Each array starts on a cache line.
  template <class T>
  ScratchArray<T> Add(int64_t count) {
    return {Reserve(count * static_cast<int64_t>(sizeof(T))), count};
  }

  // A multiple of the cache line.
  int64_t bytes() const { return bytes_; }

  // With PADLESS_CHECKS, a guard follows each array. These fill the guards, and tell whether they
  // are still as filled.
  void FillGuards(char* memory) const;
  bool GuardsAreIntact(const char* memory) const;

 private:
  static constexpr size_t kMaxArrays = 24;

  int64_t Reserve(int64_t bytes);

  int64_t bytes_ = 0;
  std::array<int64_t, kMaxArrays> guards_ = {};
  size_t guard_count_ = 0;
};

// Memory with a layout, for one task at a time. Its contents last only as long as the task.
class Scratch {
 public:
  Scratch(const ScratchLayout& layout, char* memory) : memory_(memory), bytes_(layout.bytes()) {}

  template <class T>
  std::span<T> operator[](ScratchArray<T> array) const {
    PADLESS_CHECK(array.offset + array.count * static_cast<int64_t>(sizeof(T)) <= bytes_);
    return {reinterpret_cast<T*>(memory_ + array.offset), static_cast<size_t>(array.count)};
  }

 private:
  char* memory_;
  int64_t bytes_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_SCRATCH_H_
