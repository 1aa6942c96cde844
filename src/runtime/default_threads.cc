#include "src/runtime/default_threads.h"

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace padless::internal {

#if defined(_OPENMP)

int DefaultConcurrency() {
  return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_max_threads() : 1;
}

// The team always has the full concurrency: libgomp ends the threads that a smaller team leaves
// out, and would have to start them again for the next layer.
void RunOnDefaultThreads(int concurrency, int count, Executor::Task task, void* context) {
#pragma omp parallel for num_threads(concurrency) schedule(static, 1)
  for (int index = 0; index < count; ++index) task(context, index);
}

#else

int DefaultConcurrency() { return 1; }

void RunOnDefaultThreads(int /*concurrency*/, int count, Executor::Task task, void* context) {
  for (int index = 0; index < count; ++index) task(context, index);
}

#endif

}  // namespace padless::internal
