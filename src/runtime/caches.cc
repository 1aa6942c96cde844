#include "src/runtime/caches.h"

#include <algorithm>
#include <utility>

#include "src/runtime/system.h"

namespace padless::internal {
namespace {

thread_local const CacheSizes* scoped_sizes = nullptr;

// Virtual machines may report nothing, and some CPUs an L2 that many cores share.
CacheSizes Plausible(CacheSizes sizes) {
  return {sizes.l1 > 0 ? std::clamp<int64_t>(sizes.l1, 16 << 10, 128 << 10) : 32 << 10,
          sizes.l2 > 0 ? std::clamp<int64_t>(sizes.l2, 128 << 10, 2 << 20) : 512 << 10};
}

}  // namespace

CacheSizes Caches() {
  static const CacheSizes kHostSizes = Plausible(SystemCacheSizes());
  return scoped_sizes != nullptr ? *scoped_sizes : kHostSizes;
}

ScopedCaches::ScopedCaches(CacheSizes sizes)
    : sizes_(sizes), outer_(std::exchange(scoped_sizes, &sizes_)) {}

ScopedCaches::~ScopedCaches() { scoped_sizes = outer_; }

}  // namespace padless::internal
