// Where the threads come from.
#ifndef PADLESS_EXECUTOR_H_
#define PADLESS_EXECUTOR_H_

namespace padless {

// By default OpenMP's threads, or padless's own if its compiler had no OpenMP, or only the calling
// thread with PADLESS_OPENMP=OFF. Results have the same bits whatever the executor does.
//
// OpenMP ends the process if it cannot start a thread. Where threads may run out, set `concurrency`
// to 1 or supply `parallel_for`.
struct Executor {
  using Task = void (*)(void* task_context, int index);

  // The most threads to use. 0 means OpenMP's current limit, or 1 inside a parallel region that
  // cannot nest. It must be positive if `parallel_for` is set.
  int concurrency = 0;

  // Calls task(task_context, i) once for each i in [0, count), on any threads and in any order, and
  // returns when all have returned. `count` is at most `concurrency`. Tasks never wait for each
  // other, so running them one by one is correct. It must not throw.
  void (*parallel_for)(void* context, int count, Task task, void* task_context) = nullptr;

  // Passed to `parallel_for`; owned by the caller.
  void* context = nullptr;
};

}  // namespace padless

#endif  // PADLESS_EXECUTOR_H_
