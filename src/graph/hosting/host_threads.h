// Running on a host's thread pool whose size the host does not tell.
#ifndef PADLESS_SRC_GRAPH_HOSTING_HOST_THREADS_H_
#define PADLESS_SRC_GRAPH_HOSTING_HOST_THREADS_H_

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "padless/executor.h"

namespace padless::internal {

// Counts the threads that turn up for real work. Now and then a run offers work to more threads
// than are known, so nobody waits, and a pool that was busy at first is found later.
class HostThreads {
 public:
  // 0 means: count them.
  explicit HostThreads(int threads);

  int known() const { return known_; }

  // The threads of one run. `run` is the number of earlier runs of its graph.
  class Team {
   public:
    // The concurrency of `pool` is ignored.
    Team(HostThreads& threads, const Executor& pool, uint64_t run);

    // Valid while the team is.
    Executor executor() {
      return is_counting_ ? Executor{pool_.concurrency, CountWorkers, this} : pool_;
    }

   private:
    static void CountWorkers(void* team, int count, Executor::Task task, void* task_context);

    HostThreads& threads_;
    Executor pool_;
    bool is_counting_;
  };

 private:
  void NoteThisWorker();

  const int most_;
  std::atomic<int> known_;
  std::mutex mutex_;
  std::set<std::thread::id> workers_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_HOSTING_HOST_THREADS_H_
