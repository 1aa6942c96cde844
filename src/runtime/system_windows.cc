#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "src/runtime/system.h"

namespace padless::internal {

// The first core's, which on a CPU with two kinds is a performance core. Nothing is allocated,
// since layout conversion must not; the list covers one group of at most 64 CPUs.
CacheSizes SystemCacheSizes() {
  std::array<SYSTEM_LOGICAL_PROCESSOR_INFORMATION, 512> entries;
  DWORD bytes = sizeof(entries);
  CacheSizes sizes;
  if (GetLogicalProcessorInformation(entries.data(), &bytes) == FALSE) return sizes;
  for (const auto& entry : std::span(entries).first(bytes / sizeof(entries[0]))) {
    if (entry.Relationship != RelationCache || (entry.ProcessorMask & 1U) == 0) continue;
    if (entry.Cache.Type == CacheInstruction) continue;
    if (entry.Cache.Level == 1) sizes.l1 = entry.Cache.Size;
    if (entry.Cache.Level == 2) sizes.l2 = entry.Cache.Size;
  }
  return sizes;
}

int UsableCpus() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  if (allowed != 0) return std::popcount(allowed);
  // The process spans several groups.
  return std::max(1, static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

bool HasNeonDotProducts() {
  constexpr DWORD kDotProducts = 43;  // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE, in recent headers.
  return IsProcessorFeaturePresent(kDotProducts) != FALSE;
}

// A Windows that saves those registers at all does so for any thread that uses them.
bool RequestTileState() { return true; }

void KeepLoaded(void (*code)()) {
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(code), &library);
}

void CallAroundFork(void (* /*before*/)(), void (* /*in_child*/)()) {}

std::function<void()> FilePageReleaser(const void* /*address*/) {
  return [] {};
}

}  // namespace padless::internal
