// All that the library asks of the operating system. Each system has a system_*.cc.
#ifndef PADLESS_SRC_RUNTIME_SYSTEM_H_
#define PADLESS_SRC_RUNTIME_SYSTEM_H_

#include <functional>

#include "src/runtime/caches.h"

namespace padless::internal {

// 0 for a level that the system does not know.
CacheSizes SystemCacheSizes();

// The CPUs that this process should keep busy; at least 1.
int UsableCpus();

// On AArch64, whose feature registers a program may not read.
bool HasNeonDotProducts();

// Whether this process may use AMX's registers, if the CPU has them. The first call asks for that,
// which cannot be undone.
bool RequestTileState();

// The shared library that has this code is never unloaded from now on.
void KeepLoaded(void (*code)());

// Either may be null. Nothing is ever called on a system without fork.
void CallAroundFork(void (*before)(), void (*in_child)());

// If a file is mapped at this address, shared and read-only, the function takes its pages out of
// this process's resident memory. They stay in the system's cache, and come back if they are read.
// For any other memory, and on systems other than Linux, it does nothing.
std::function<void()> FilePageReleaser(const void* address);

#if defined(__linux__)
// What a folder like /sys/devices/system/cpu/cpu0/cache lists; 0 for a level that it lacks.
CacheSizes ReadCacheSizes(const char* folder);
#endif

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_SYSTEM_H_
