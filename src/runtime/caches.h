// The sizes of the data caches.
#ifndef PADLESS_SRC_RUNTIME_CACHES_H_
#define PADLESS_SRC_RUNTIME_CACHES_H_

#include <cstdint>

namespace padless::internal {

// Bytes per core. They may steer blocking, but nothing that changes a result's bits.
struct CacheSizes {
  int64_t l1 = 0;
  int64_t l2 = 0;
};

// The sizes that new operators go by.
CacheSizes Caches();

// For tests: operators that this thread makes within the scope go by other sizes.
class ScopedCaches {
 public:
  explicit ScopedCaches(CacheSizes sizes);
  ScopedCaches(const ScopedCaches&) = delete;
  ScopedCaches& operator=(const ScopedCaches&) = delete;
  ~ScopedCaches();

 private:
  CacheSizes sizes_;
  const CacheSizes* outer_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_CACHES_H_
