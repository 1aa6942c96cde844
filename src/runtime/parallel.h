// Running numbered tasks on an executor.
#ifndef PADLESS_SRC_RUNTIME_PARALLEL_H_
#define PADLESS_SRC_RUNTIME_PARALLEL_H_

#include <cstdint>

#include "padless/executor.h"
#include "padless/status.h"
#include "src/base/function_ref.h"

namespace padless::internal {

Status CheckExecutor(const Executor& executor);

// The number of slots, from 1 to kMaxConcurrency, that an Executor::concurrency stands for.
int ResolveConcurrency(int concurrency);

// Calls run(slot, task) for each task in [0, tasks), in this thread's floating-point mode. No two
// calls with one slot overlap, so a slot can own scratch. It is one parallel region, or none for
// one slot.
void RunTasks(const Executor& executor, int slots, int64_t tasks, FunctionRef<int, int64_t> run);

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_PARALLEL_H_
