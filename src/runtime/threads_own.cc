// The default executor on threads of padless's own. It serves compilers without OpenMP, and guests
// in a process that may have another OpenMP runtime: two of those often end it.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "src/base/limits.h"
#include "src/runtime/default_threads.h"
#include "src/runtime/memory.h"
#include "src/runtime/system.h"

namespace padless::internal {
namespace {

// Long enough to span the gap between two layers, and short enough to leave the cores to others
// between two calls.
constexpr std::chrono::microseconds kSpinTime{200};

// Whether the condition came true in time.
template <class Condition>
bool SpinUntil(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return true;
}

struct Job {
  Executor::Task task;
  void* context;
  int index;

  void Run() const { task(context, index); }
};

// Threads that have been made, but have not reached Worker::Serve.
std::atomic<int> starting_threads = 0;

// A thread that is offered one job at a time. Whoever offers it takes it back if the thread has
// not begun, so a sleeping or descheduled one delays nobody. It lives as long as the process.
class alignas(kCacheLine) Worker {
 public:
  void Offer(const Job& job) {
    job_ = job;
    state_ = State::kOffered;
    if (!is_asleep_) return;
    const std::lock_guard lock(mutex_);
    alarm_.notify_one();
  }

  void Finish() {
    if (state_ == State::kOffered && Take(State::kIdle)) return job_.Run();
    const auto is_done = [this] { return state_ == State::kIdle; };
    if (SpinUntil(is_done)) return;
    while (!is_done()) std::this_thread::yield();
  }

  [[noreturn]] void Serve() {
    --starting_threads;
    const auto is_offered = [this] { return state_ == State::kOffered; };
    for (;;) {
      if (!SpinUntil(is_offered)) {
        std::unique_lock lock(mutex_);
        is_asleep_ = true;
        if (!is_offered()) alarm_.wait(lock);  // Even if it wakes too late, more jobs are near.
        is_asleep_ = false;
      }
      if (!Take(State::kRunning)) continue;
      job_.Run();
      state_ = State::kIdle;
    }
  }

 private:
  enum class State { kIdle, kOffered, kRunning };

  bool Take(State next) {
    State expected = State::kOffered;
    return state_.compare_exchange_strong(expected, next);
  }

  Job job_ = {};
  std::atomic<State> state_ = State::kIdle;
  std::atomic<bool> is_asleep_ = false;
  std::mutex mutex_;
  std::condition_variable alarm_;
};

// The workers of one call. Calls at the same time have a team each.
struct Team {
  std::atomic<bool> is_busy = true;
  Team* next = nullptr;
  int size = 0;
  std::array<Worker*, kMaxConcurrency> workers = {};
};

std::atomic<Team*> teams = nullptr;

Team& BorrowTeam() {
  for (Team* team = teams; team != nullptr; team = team->next) {
    if (!team->is_busy.exchange(true)) return *team;
  }
  auto* const team = new Team;
  while (!teams.compare_exchange_weak(team->next, team)) continue;
  return *team;
}

void AddWorker(Team& team) {
  KeepLoaded([] {});  // The thread will wait in this code.
  auto worker = std::make_unique<Worker>();
  std::thread(&Worker::Serve, worker.get()).detach();
  ++starting_threads;
  team.workers[team.size++] = worker.release();
}

// A call may return while its threads are still starting. One may then be inside an allocator that
// does not guard against fork, such as AddressSanitizer's, whose lock the child would inherit.
void AwaitStartingThreads() {
  while (starting_threads > 0) std::this_thread::yield();
}

// A forked child has none of its parent's threads.
void ForgetThreads() {
  teams = nullptr;
  starting_threads = 0;
}

[[gnu::constructor]] void PrepareForForks() { CallAroundFork(AwaitStartingThreads, ForgetThreads); }

int PositiveVariable(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  const int64_t value = text != nullptr ? std::strtoll(text, nullptr, 10) : 0;
  return value > 0 ? static_cast<int>(std::min<int64_t>(value, kMaxConcurrency)) : otherwise;
}

}  // namespace

// People limit all the numerical libraries of a process with OpenMP's variables.
int DefaultConcurrency() {
  static const int kThreads = std::min(PositiveVariable("OMP_NUM_THREADS", UsableCpus()),
                                       PositiveVariable("OMP_THREAD_LIMIT", kMaxConcurrency));
  return kThreads;
}

void RunOnDefaultThreads(int /*concurrency*/, int count, Executor::Task task, void* context) {
  Team* team = nullptr;
  try {
    team = &BorrowTeam();
    while (team->size < count - 1) AddWorker(*team);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  const int helpers = team != nullptr ? std::min(team->size, count - 1) : 0;
  for (int i = 0; i < helpers; ++i) team->workers[i]->Offer({task, context, i + 1});
  task(context, 0);
  for (int index = helpers + 1; index < count; ++index) task(context, index);
  for (int i = 0; i < helpers; ++i) team->workers[i]->Finish();
  if (team != nullptr) team->is_busy = false;
}

}  // namespace padless::internal
