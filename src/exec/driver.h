// The driver: runs one stage, cut into tasks for the caches and for the threads.
#ifndef PADLESS_SRC_EXEC_DRIVER_H_
#define PADLESS_SRC_EXEC_DRIVER_H_

#include "padless/executor.h"
#include "padless/profiler.h"
#include "src/exec/stage.h"

namespace padless::internal {

// The threads of one call, and their scratch.
struct Team {
  Executor executor = {};
  int slots = 1;
  char* scratch = nullptr;  // The stage's, once for each slot, from the start of a cache line.
  Profiler profiler = {};
  bool has_just_worked = false;  // Several of its threads have computed the stage before this one.
};

// The clock of a profile.
int64_t Nanoseconds();

// Computes all channels of `pixels`, of which there must be some. Returns the threads it used.
int RunStage(const Stage& stage, const Box& pixels, const Operands& operands, const Team& team);

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_DRIVER_H_
