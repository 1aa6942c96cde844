#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "src/runtime/system.h"

namespace padless::internal {
namespace {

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

CacheSizes SystemCacheSizes() {
#if defined(__x86_64__) && defined(_SC_LEVEL2_CACHE_SIZE)
  // This needs no /sys, which sandboxes hide; but glibc knows only some vendors' CPUs.
  const CacheSizes sizes = {sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)};
  if (sizes.l1 > 0 && sizes.l2 > 0) return sizes;
#endif
  return ReadCacheSizes("/sys/devices/system/cpu/cpu0/cache");
}

int UsableCpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)));  // Too many for the set.
}

// The kind of mapping matters, since the same advice would erase private memory.
std::function<void()> FilePageReleaser(const void* address) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   std::fclose);
  char* begin = nullptr;
  char* end = nullptr;
  Text rights = {};
  while (maps && std::fscanf(maps.get(), "%p-%p %4s%*[^\n]", reinterpret_cast<void**>(&begin),
                             reinterpret_cast<void**>(&end), rights.data()) == 3) {
    if (begin <= address && address < end && std::strcmp(rights.data(), "r--s") == 0)
      return [=] { madvise(begin, end - begin, MADV_DONTNEED); };
  }
  return [] {};
}

bool HasNeonDotProducts() {
#if defined(__aarch64__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

// Linux refuses if a thread's alternate signal stack could not hold the larger frames.
bool RequestTileState() {
#if defined(__x86_64__)
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;
  static const bool kGranted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return kGranted;
#else
  return false;
#endif
}

}  // namespace padless::internal
