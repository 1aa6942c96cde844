#include "src/base/check.h"

#include <cstdio>
#include <cstdlib>

namespace padless::internal {

void FailCheck(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: padless broke its own contract: %s\n", file, line, condition);
  std::abort();
}

}  // namespace padless::internal
