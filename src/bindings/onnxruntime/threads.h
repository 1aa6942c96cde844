// Running on a session's thread pool, whose size ONNX Runtime does not tell a plugin.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_THREADS_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_THREADS_H_

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "padless/executor.h"
#include "src/bindings/onnxruntime/node.h"

namespace padless::onnx {

// Counts the threads that turn up for real work. Now and then a run offers work to more threads
// than are known, so nobody waits, and a pool that was busy at first is found later.
class SessionThreads {
 public:
  // 0 means: count them.
  explicit SessionThreads(int threads);

  // The threads of one run. `run` is the number of earlier runs of its partition.
  class Team {
   public:
    Team(SessionThreads& threads, const Ort::KernelContext& context, uint64_t run);

    // Valid while the team is.
    Executor executor() { return {concurrency_, ParallelFor, this}; }

   private:
    static void ParallelFor(void* team, int count, Executor::Task task, void* task_context);

    SessionThreads& threads_;
    const Ort::KernelContext& context_;
    int concurrency_;
    bool counting_;
  };

 private:
  void NoteThisWorker(const Ort::KernelContext& context);

  const int most_;
  std::atomic<int> known_;
  std::mutex mutex_;
  std::set<std::thread::id> workers_;
};

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_THREADS_H_
