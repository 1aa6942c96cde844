#include "src/bindings/onnxruntime/threads.h"

namespace padless::onnx {
namespace {

// Work that is cut for threads that do not exist runs a little slower, so few runs do that.
constexpr uint64_t kRunsOnEveryCore = 2;
constexpr uint64_t kRunsBetweenRecounts = 8;

int Cores() { return static_cast<int>(std::max(1U, std::thread::hardware_concurrency())); }

}  // namespace

SessionThreads::SessionThreads(int threads)
    : most_(threads > 0 ? threads : Cores()), known_(std::max(threads, 1)) {}

void SessionThreads::NoteThisWorker(const Ort::KernelContext& context) {
  const std::lock_guard lock(mutex_);
  if (known_ == most_ || !workers_.insert(std::this_thread::get_id()).second) return;
  Log(context.GetLogger(), "found " + std::to_string(++known_) + " threads");
}

SessionThreads::Team::Team(SessionThreads& threads, const Ort::KernelContext& context, uint64_t run)
    : threads_(threads), context_(context) {
  const int known = threads.known_;
  concurrency_ = known;
  if (run % kRunsBetweenRecounts == 0) concurrency_ += std::min(known, threads.most_ - known);
  if (run < kRunsOnEveryCore) concurrency_ = threads.most_;
  counting_ = concurrency_ > known;
}

void SessionThreads::Team::ParallelFor(void* team, int count, Executor::Task task,
                                       void* task_context) {
  struct Job {
    const Team& team;
    Executor::Task task;
    void* task_context;
    std::thread::id caller = std::this_thread::get_id();
  } job = {*static_cast<const Team*>(team), task, task_context};
  const auto work = [](void* erased, size_t index) {
    const Job& shared = *static_cast<const Job*>(erased);
    if (shared.team.counting_ && std::this_thread::get_id() != shared.caller) {
      shared.team.threads_.NoteThisWorker(shared.team.context_);
    }
    shared.task(shared.task_context, static_cast<int>(index));
  };
  job.team.context_.ParallelFor(work, count, /*num_batch=*/0, &job);
}

}  // namespace padless::onnx
