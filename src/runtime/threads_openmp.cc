// The default executor on OpenMP's threads.
#include <omp.h>

#include "src/runtime/default_threads.h"
#include "src/runtime/system.h"

namespace padless::internal {
namespace {

// At load time, since the threads at a fork may be the host's own, from before padless first ran.
[[gnu::constructor]] void ProtectTheProcess() {
  // A forked child inherits libgomp's list of idle threads but not the threads, and would wait for
  // them for ever. So the forking thread lets its team go first, and each process starts a new one
  // when it needs it.
  CallAroundFork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr);
  // Idle threads wait inside the OpenMP runtime's code, so it must outlive a module that links
  // padless and is unloaded.
  KeepLoaded(reinterpret_cast<void (*)()>(&omp_get_max_threads));
}

}  // namespace

int DefaultConcurrency() {
  return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_max_threads() : 1;
}

// The team always has the full concurrency: libgomp ends the threads that a smaller team leaves
// out, and would have to start them again for the next layer.
void RunOnDefaultThreads(int concurrency, int count, Executor::Task task, void* context) {
#pragma omp parallel for num_threads(concurrency) schedule(static, 1)
  for (int index = 0; index < count; ++index) task(context, index);
}

}  // namespace padless::internal
