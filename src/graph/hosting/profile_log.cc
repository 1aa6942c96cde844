#include "src/graph/hosting/profile_log.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "src/base/errors.h"
#include "src/exec/driver.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

// The multiplies in a nanosecond of the float tile on operands in L1, which is the FMA peak but for
// a few percent.
double MeasurePeak(const kernels::WinogradKernels& kernels) {
  constexpr int64_t kRows = 240;
  constexpr int64_t kSteps = 128;
  constexpr int kVectors = 3;
  constexpr int kTries = 100;
  const int64_t step_bytes = kVectors * kernels.layout.VectorBytes();
  const AlignedBytes zeros = AllocateAligned((kSteps + 1) * step_bytes);
  std::memset(zeros.get(), 0, kSteps * step_bytes);
  const std::vector<const char*> rows(kRows, zeros.get());
  int64_t best = INT64_MAX;
  for (int i = 0; i < kTries; ++i) {
    const int64_t begin = Nanoseconds();
    kernels.multiply({.rows = rows.data(),
                      .row_count = kRows,
                      .offset = 0,
                      .steps = kSteps,
                      .weights = zeros.get(),
                      .vectors = kVectors,
                      .adds = false,
                      .output = zeros.get() + kSteps * step_bytes,
                      .output_bytes = 0,
                      .fetch = reinterpret_cast<uintptr_t>(zeros.get())});
    best = std::clamp<int64_t>(Nanoseconds() - begin, 1, best);
  }
  return static_cast<double>(kRows * kSteps * kVectors * kernels.layout.lanes) /
         static_cast<double>(best);
}

}  // namespace

Profiler ProfileLog::profiler() {
  const auto on_task = [](void* self, const TaskProfile& task) {
    auto& log = *static_cast<ProfileLog*>(self);
    const std::lock_guard lock(log.mutex_);
    log.tasks_.push_back(task);
  };
  const auto on_step = [](void* self, const StepProfile& step) {
    auto& log = *static_cast<ProfileLog*>(self);
    log.steps_.push_back({step, step.description, log.tasks_.size()});
  };
  return {on_task, on_step, this};
}

std::string ProfileLog::Text(const KernelSet& kernels) const {
  static const double peak = MeasurePeak(kernels.winograd);
  std::string text = Concat("peak ", peak, "\n");
  size_t done = 0;
  for (const auto& [step, description, tasks_end] : steps_) {
    for (; done < tasks_end; ++done) {
      const TaskProfile& task = tasks_[done];
      text += Concat("task ", task.index, " ", task.thread, " ", task.begin, " ", task.end, "\n");
    }
    text += Concat("step ", step.threads, " ", step.begin, " ", step.end, " ",
                   std::llround(step.multiplies), " ", description, "\n");
  }
  return text;
}

}  // namespace padless::internal
