#include "src/exec/scratch.h"

#include <algorithm>
#include <utility>

#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

constexpr int64_t kGuardBytes = kCacheLine;
constexpr char kGuardFill = 0x5A;

}  // namespace

int64_t ScratchLayout::Reserve(int64_t bytes) {
  PADLESS_CHECK(bytes >= 0);
  if (kChecked && bytes > 0) {
    PADLESS_CHECK(guard_count_ < kMaxArrays);
    guards_[guard_count_++] = bytes_ + bytes;
    bytes += kGuardBytes;
  }
  return std::exchange(bytes_, bytes_ + RoundUp(bytes, kCacheLine));
}

void ScratchLayout::FillGuards(char* memory) const {
  for (size_t i = 0; i < guard_count_; ++i)
    std::fill_n(memory + guards_[i], kGuardBytes, kGuardFill);
}

bool ScratchLayout::GuardsAreIntact(const char* memory) const {
  return std::all_of(guards_.begin(), guards_.begin() + guard_count_, [memory](int64_t guard) {
    return std::count(memory + guard, memory + guard + kGuardBytes, kGuardFill) == kGuardBytes;
  });
}

}  // namespace padless::internal
