#include "tests/support/system.h"

#include <cstdlib>

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace padless::testing {

#if defined(_WIN32)

size_t PageSize() {
  SYSTEM_INFO info;
  GetSystemInfo(&info);
  return info.dwPageSize;
}

std::shared_ptr<char> ReservePages(size_t bytes) {
  void* const memory = VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
  if (memory == nullptr) return nullptr;
  return {static_cast<char*>(memory), [](char* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

bool OpenPages(char* first, size_t bytes) {
  return VirtualAlloc(first, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

void SetVariable(const char* name, const char* value) { _putenv_s(name, value); }

#else

size_t PageSize() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

std::shared_ptr<char> ReservePages(size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  return {static_cast<char*>(memory), [bytes](char* pages) { munmap(pages, bytes); }};
}

bool OpenPages(char* first, size_t bytes) {
  return mprotect(first, bytes, PROT_READ | PROT_WRITE) == 0;
}

void SetVariable(const char* name, const char* value) { setenv(name, value, 1); }

#endif

}  // namespace padless::testing
