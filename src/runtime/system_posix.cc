// What Linux, macOS and other Unix systems have in common.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <thread>

#include "src/runtime/system.h"

namespace padless::internal {

void KeepLoaded(void (*code)()) {
  Dl_info library;
  if (dladdr(reinterpret_cast<void*>(code), &library) == 0) return;
  dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void CallAroundFork(void (*before)(), void (*in_child)()) {
  pthread_atfork(before, nullptr, in_child);
}

#if !defined(__linux__)
std::function<void()> FilePageReleaser(const void* /*address*/) {
  return [] {};
}
#endif

#if !defined(__linux__) && !defined(__APPLE__)

CacheSizes SystemCacheSizes() { return {}; }
int UsableCpus() { return std::max(1, static_cast<int>(std::thread::hardware_concurrency())); }
bool HasNeonDotProducts() { return false; }
bool RequestTileState() { return false; }

#endif

}  // namespace padless::internal
