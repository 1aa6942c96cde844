// The scheduler: cuts any operator's output into tasks, for the caches and for the threads.
#ifndef PADLESS_SRC_OPS_SCHEDULE_H_
#define PADLESS_SRC_OPS_SCHEDULE_H_

#include <array>
#include <cstdint>
#include <limits>

#include "padless/executor.h"
#include "padless/tensor.h"
#include "padless/window.h"
#include "src/base/function_ref.h"
#include "src/base/integers.h"
#include "src/runtime/memory.h"

namespace padless::internal {

// A range of indices on each axis, outermost first.
struct Box {
  int rank = 0;
  std::array<Interval, kMaxRank> ranges = {};

  // All of the first `rank` dimensions of `shape`.
  static Box Whole(const Shape& shape, int rank);
  int64_t Volume() const;
};

// A box cut into nearly equal boxes, numbered in row-major order.
class Grid {
 public:
  // Keeps inner axes whole as far as `max_volume` allows.
  Grid(const Box& whole, int64_t max_volume);
  Grid(const Box& whole, const Dims& max_lengths);

  // Cuts further, outer axes first, into at least `parts` boxes if there are that many pixels, and
  // into a multiple of `multiple` where that is easy.
  void Refine(int64_t parts, int64_t multiple);

  int64_t size() const;
  Box operator[](int64_t index) const;

 private:
  Box whole_;
  std::array<int64_t, kMaxRank> parts_ = {};
};

// The threads of one call, and their scratch.
struct Team {
  Executor executor = {};
  int slots = 1;
  char* scratch = nullptr;
  int64_t slot_bytes = 0;
};

// Pixels times channels. Channels come in whatever units the operator cannot split.
struct Work {
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  Box pixels;
  int64_t units = 1;
  // A rough time on one core. Work that is not worth waking a thread for stays on the caller's.
  double cycles = 0;
  // Hard limits for one task.
  int64_t max_pixels = kUnlimited;
  int64_t max_units = kUnlimited;
  // Give threads different channels rather than different pixels: right when weights dominate.
  bool split_channels = false;
  // Make no more tasks than the limits and the threads need: right when each rereads the weights.
  bool few_tasks = false;
};

struct Task {
  Box pixels;
  Interval units;
};

void Schedule(const Work& work, const Team& team, FunctionRef<const Task&, Scratch> run);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_SCHEDULE_H_
