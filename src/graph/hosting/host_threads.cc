#include "src/graph/hosting/host_threads.h"

#include <algorithm>

namespace padless::internal {

HostThreads::HostThreads(int threads)
    : most_(threads > 0 ? threads
                        : static_cast<int>(std::max(1U, std::thread::hardware_concurrency()))),
      known_(std::max(threads, 1)) {}

void HostThreads::NoteThisWorker() {
  const std::lock_guard lock(mutex_);
  if (known_ < most_ && workers_.insert(std::this_thread::get_id()).second) ++known_;
}

HostThreads::Team::Team(HostThreads& threads, const Executor& pool, uint64_t run)
    : threads_(threads), pool_(pool) {
  // Work that is cut for threads that do not exist runs a little slower, so few runs do that.
  constexpr uint64_t kRunsOnEveryCore = 2;
  constexpr uint64_t kRunsBetweenRecounts = 8;
  const int known = threads.known_;
  pool_.concurrency = known;
  if (run % kRunsBetweenRecounts == 0) pool_.concurrency += std::min(known, threads.most_ - known);
  if (run < kRunsOnEveryCore) pool_.concurrency = threads.most_;
  is_counting_ = pool_.concurrency > known;
}

void HostThreads::Team::CountWorkers(void* team, int count, Executor::Task task,
                                     void* task_context) {
  struct Job {
    const Team& team;
    Executor::Task task;
    void* task_context;
    std::thread::id caller = std::this_thread::get_id();
  } job = {*static_cast<const Team*>(team), task, task_context};
  const auto work = [](void* erased, int index) {
    const Job& shared = *static_cast<const Job*>(erased);
    if (std::this_thread::get_id() != shared.caller) shared.team.threads_.NoteThisWorker();
    shared.task(shared.task_context, index);
  };
  job.team.pool_.parallel_for(job.team.pool_.context, count, work, &job);
}

}  // namespace padless::internal
