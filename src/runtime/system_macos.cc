#include <sys/sysctl.h>

#include <algorithm>
#include <cstdint>

#include "src/runtime/system.h"

namespace padless::internal {
namespace {

// Values have 32 or 64 bits, and are little-endian.
int64_t Ask(const char* name, int64_t if_unknown = 0) {
  int64_t value = 0;
  size_t size = sizeof(value);
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : if_unknown;
}

}  // namespace

// Level 0 is the performance cores, several of which share an L2. Before macOS 12 there are only
// the plain names, which describe the efficiency cores.
CacheSizes SystemCacheSizes() {
  const int64_t sharers = std::max<int64_t>(Ask("hw.perflevel0.cpusperl2"), 1);
  return {Ask("hw.perflevel0.l1dcachesize", Ask("hw.l1dcachesize")),
          Ask("hw.perflevel0.l2cachesize", Ask("hw.l2cachesize")) / sharers};
}

// The others would wait for a task on an efficiency core.
int UsableCpus() {
  return static_cast<int>(Ask("hw.perflevel0.logicalcpu", Ask("hw.logicalcpu", 1)));
}

// Every Mac with an Arm CPU has them, but macOS 11 lacks the name.
bool HasNeonDotProducts() { return Ask("hw.optional.arm.FEAT_DotProd", 1) != 0; }

bool RequestTileState() { return false; }

}  // namespace padless::internal
