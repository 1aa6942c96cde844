// The default executor. A program links one of the threads_*.cc files, which define it.
#ifndef PADLESS_SRC_RUNTIME_DEFAULT_THREADS_H_
#define PADLESS_SRC_RUNTIME_DEFAULT_THREADS_H_

#include "padless/executor.h"

namespace padless::internal {

// What an Executor::concurrency of 0 stands for.
int DefaultConcurrency();

// As Executor::parallel_for, on a team of `concurrency` threads.
void RunOnDefaultThreads(int concurrency, int count, Executor::Task task, void* context);

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_DEFAULT_THREADS_H_
