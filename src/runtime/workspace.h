// The working memory of one call: the caller's, or else its own.
#ifndef PADLESS_SRC_RUNTIME_WORKSPACE_H_
#define PADLESS_SRC_RUNTIME_WORKSPACE_H_

#include <cstdint>

#include "src/base/errors.h"
#include "src/runtime/memory.h"

namespace padless::internal {

class Workspace {
 public:
  // What a caller must give for `bytes` that start on a cache line.
  static int64_t BytesToHold(int64_t bytes) { return bytes == 0 ? 0 : bytes + kCacheLine - 1; }

  // `given` may be null. `needed` comes from BytesToHold.
  Workspace(void* given, int64_t needed) : memory_(static_cast<char*>(given)), needed_(needed) {}

  // How much of the caller's memory will be used.
  int64_t callers_bytes() const { return memory_ != nullptr ? needed_ : 0; }

  Status CheckSize(size_t given_bytes, int slots) const {
    if (given_bytes >= static_cast<uint64_t>(callers_bytes())) return {};
    return Invalid("workspace has ", given_bytes, " bytes; the plan needs ", needed_,
                   " for a concurrency of ", slots);
  }

  // Allocates if the caller gave nothing.
  char* Aligned() {
    if (needed_ == 0) return nullptr;
    if (memory_ != nullptr) return memory_ + -reinterpret_cast<uintptr_t>(memory_) % kCacheLine;
    own_ = AllocateAligned(needed_);
    return own_.get();
  }

 private:
  char* memory_;
  int64_t needed_;
  AlignedBytes own_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_WORKSPACE_H_
