// The default executor on the calling thread alone.
#include "src/runtime/default_threads.h"

namespace padless::internal {

int DefaultConcurrency() { return 1; }

void RunOnDefaultThreads(int /*concurrency*/, int count, Executor::Task task, void* context) {
  for (int index = 0; index < count; ++index) task(context, index);
}

}  // namespace padless::internal
