#include "src/runtime/caches.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace padless::internal {
namespace {

thread_local const CacheSizes* scoped_sizes = nullptr;

using Text = std::array<char, 16>;

// Empty if there is no such file. No stream is used, since layout conversion must not allocate.
Text ReadAttribute(const char* folder, int index, const char* name) {
  std::array<char, PATH_MAX> path;
  std::snprintf(path.data(), path.size(), "%s/index%d/%s", folder, index, name);
  Text text = {};
  const int file = open(path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  if (read(file, text.data(), text.size() - 1) < 0) text = {};
  close(file);
  return text;
}

CacheSizes AskTheSystem() {
#if defined(__x86_64__) && defined(_SC_LEVEL2_CACHE_SIZE)
  // This needs no /sys, which sandboxes hide; but glibc knows only some vendors' CPUs.
  const CacheSizes sizes = {sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)};
  if (sizes.l1 > 0 && sizes.l2 > 0) return sizes;
#endif
  return ReadCacheSizes("/sys/devices/system/cpu/cpu0/cache");
}

// Virtual machines may report nothing, and some CPUs an L2 that many cores share.
CacheSizes Plausible(CacheSizes sizes) {
  return {sizes.l1 > 0 ? std::clamp<int64_t>(sizes.l1, 16 << 10, 128 << 10) : 32 << 10,
          sizes.l2 > 0 ? std::clamp<int64_t>(sizes.l2, 128 << 10, 2 << 20) : 512 << 10};
}

}  // namespace

CacheSizes ReadCacheSizes(const char* folder) {
  CacheSizes sizes;
  for (int index = 0;; ++index) {
    const char level = ReadAttribute(folder, index, "level")[0];
    if (level == '\0') return sizes;
    if (ReadAttribute(folder, index, "type")[0] == 'I') continue;  // "Instruction"
    const int64_t bytes =                                          // From such as "48K".
        std::strtoll(ReadAttribute(folder, index, "size").data(), nullptr, 10) << 10;
    if (level == '1') sizes.l1 = bytes;
    if (level == '2') sizes.l2 = bytes;
  }
}

CacheSizes Caches() {
  static const CacheSizes kHostSizes = Plausible(AskTheSystem());
  return scoped_sizes != nullptr ? *scoped_sizes : kHostSizes;
}

ScopedCaches::ScopedCaches(CacheSizes sizes)
    : sizes_(sizes), outer_(std::exchange(scoped_sizes, &sizes_)) {}

ScopedCaches::~ScopedCaches() { scoped_sizes = outer_; }

}  // namespace padless::internal
