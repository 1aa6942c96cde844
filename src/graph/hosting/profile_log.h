// The profile of one run as text, which a host can write to its log. padless/_trace.py reads it.
#ifndef PADLESS_SRC_GRAPH_HOSTING_PROFILE_LOG_H_
#define PADLESS_SRC_GRAPH_HOSTING_PROFILE_LOG_H_

#include <mutex>
#include <string>
#include <vector>

#include "padless/profiler.h"
#include "src/runtime/kernel_sets.h"

namespace padless::internal {

class ProfileLog {
 public:
  // Valid while the log is.
  Profiler profiler();

  // It has these lines, with times in nanoseconds. A step follows its tasks.
  //   peak MULTIPLIES_PER_NANOSECOND
  //   task INDEX THREAD BEGIN END
  //   step THREADS BEGIN END MULTIPLIES DESCRIPTION
  std::string Text(const KernelSet& kernels) const;

 private:
  struct Step {
    StepProfile profile;
    std::string description;
    size_t tasks_end;
  };

  std::mutex mutex_;
  std::vector<TaskProfile> tasks_;
  std::vector<Step> steps_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_HOSTING_PROFILE_LOG_H_
