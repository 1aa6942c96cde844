// Timing the steps of a graph, and the tasks that its threads run.
#ifndef PADLESS_PROFILER_H_
#define PADLESS_PROFILER_H_

#include <cstdint>

namespace padless {

// Times are those of std::chrono::steady_clock, in nanoseconds.
struct TaskProfile {
  int64_t index;  // Within its step.
  int thread;     // The number that the executor passed; 0 in a step on one thread.
  int64_t begin;
  int64_t end;
};

struct StepProfile {
  const char* description;  // For people, as in GraphPlan::Describe. It lasts only for the call.
  // The multiplies that define the step's convolutions, leaving out taps on a constant border.
  // Winograd's transforms and skipped zeros do not lower the count.
  double multiplies;
  int threads;  // How many threads the step's work was divided among.
  int64_t begin;
  int64_t end;
};

// Either function may be null, and neither may throw. A run with `on_step` allocates.
struct Profiler {
  // Called by the thread that ran the task, so by several at once.
  void (*on_task)(void* context, const TaskProfile& task) = nullptr;
  // Called by the thread that called Run, after all of the step's tasks.
  void (*on_step)(void* context, const StepProfile& step) = nullptr;
  void* context = nullptr;
};

}  // namespace padless

#endif  // PADLESS_PROFILER_H_
