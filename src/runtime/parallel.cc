#include "src/runtime/parallel.h"

#include <algorithm>
#include <array>

#include "src/base/errors.h"
#include "src/base/integers.h"
#include "src/base/limits.h"
#include "src/runtime/default_threads.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

// Each slot starts on a contiguous share of the tasks, so that a core meets the same rows from
// layer to layer, and then helps with the others' shares, so that a late thread delays nobody.
class SharedTasks {
 public:
  SharedTasks(int slots, int64_t tasks, FunctionRef<int, int64_t> run) : slots_(slots), run_(run) {
    for (int slot = 0; slot < slots; ++slot) {
      const Interval share = EvenPart({0, tasks}, slots, slot);
      shares_[slot] = {share.begin, share.begin + 1, share.end};
    }
  }

  void Work(int slot) {
    const ScopedFloatMode mode(callers_mode_);
    // A share's first task is never taken by another slot: its data is in this core's cache.
    run_(slot, shares_[slot].first);
    for (int i = 0; i < slots_; ++i) {
      Share& share = shares_[(slot + i) % slots_];
      while (__atomic_load_n(&share.next, __ATOMIC_RELAXED) < share.end) {
        const int64_t task = __atomic_fetch_add(&share.next, 1, __ATOMIC_RELAXED);
        if (task < share.end) run_(slot, task);
      }
    }
  }

 private:
  // Trivial, and so no std::atomic: only the shares in use are ever initialized.
  struct alignas(kCacheLine) Share {
    int64_t first;
    int64_t next;
    int64_t end;
  };

  std::array<Share, kMaxConcurrency> shares_;
  int slots_;
  FunctionRef<int, int64_t> run_;
  FloatMode callers_mode_ = FloatMode::Current();
};

}  // namespace

Status CheckExecutor(const Executor& executor) {
  const int least = executor.parallel_for != nullptr ? 1 : 0;
  if (executor.concurrency >= least) return {};
  return Invalid("executor.concurrency is ", executor.concurrency, "; it must be at least ", least,
                 least > 0 ? " with a parallel_for" : "");
}

int ResolveConcurrency(int concurrency) {
  return std::min(concurrency > 0 ? concurrency : DefaultConcurrency(), kMaxConcurrency);
}

void RunTasks(const Executor& executor, int slots, int64_t tasks, FunctionRef<int, int64_t> run) {
  slots = static_cast<int>(std::min<int64_t>(slots, tasks));
  if (slots <= 1) {
    for (int64_t task = 0; task < tasks; ++task) run(0, task);
    return;
  }
  SharedTasks shared(slots, tasks, run);
  const Executor::Task work = [](void* context, int slot) {
    static_cast<SharedTasks*>(context)->Work(slot);
  };
  if (executor.parallel_for != nullptr) {
    executor.parallel_for(executor.context, slots, work, &shared);
  } else {
    RunOnDefaultThreads(ResolveConcurrency(executor.concurrency), slots, work, &shared);
  }
}

}  // namespace padless::internal
