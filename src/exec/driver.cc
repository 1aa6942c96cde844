#include "src/exec/driver.h"

#include <algorithm>
#include <chrono>

#include "src/runtime/parallel.h"
#include "src/runtime/tuning.h"

namespace padless::internal {
namespace {

// A stage's output as numbered regions: parts of the pixels times parts of the channels.
class Tasks {
 public:
  Tasks(const Box& pixels, const ChannelBlocks& blocks, const Cost& cost, int slots)
      : pixels_(pixels),
        blocks_(blocks),
        cost_(cost),
        channels_first_(cost.weights_over_inputs > 1),
        grid_(AxesToCut(), cost.max_pixels),
        channel_parts_(CeilDiv(blocks.size(), cost.max_blocks)) {
    if (slots > 1) CutForThreads(slots);
    pixel_parts_ = grid_.size();
  }

  int64_t size() const { return pixel_parts_ * channel_parts_; }

  // Threads take contiguous shares, so whatever they should not share varies slowest.
  Region operator[](int64_t index) const {
    const Box part = grid_[channels_first_ ? index % pixel_parts_ : index / channel_parts_];
    const int64_t channels = channels_first_ ? index / pixel_parts_ : index % channel_parts_;
    Region region = {pixels_,
                     blocks_.ChannelsOf(EvenPart({0, blocks_.size()}, channel_parts_, channels))};
    if (cost_.list_length > 0) {
      region.items = part.ranges[0];
    } else {
      std::copy_n(part.ranges.begin(), part.rank, region.pixels.ranges.begin());
    }
    return region;
  }

 private:
  Box AxesToCut() const {
    if (cost_.list_length > 0) return Box().With({0, cost_.list_length});
    return {pixels_.rank - cost_.whole_axes, pixels_.ranges};
  }

  // Rows, or pieces of long ones.
  int64_t MostPixelShares() const {
    constexpr int64_t kLeastPiece = 32;
    const Box axes = AxesToCut();
    return std::max(Box{std::min(axes.rank, 2), axes.ranges}.Volume(), axes.Volume() / kLeastPiece);
  }

  // The threads form a table, of so many shares of the channels times some of the pixels. This is
  // the number that leaves the busiest thread the least to compute and to read.
  int64_t ChannelShares(int slots) const {
    const int64_t rows = MostPixelShares();
    const int64_t groups = CeilDiv(blocks_.size(), cost_.min_blocks);
    const double ratio = cost_.weights_over_inputs;
    const auto time = [&](int64_t shares) {
      const int64_t pixel_shares = std::min(slots / shares, rows);
      const double reads =
          (ratio * static_cast<double>(pixel_shares) + static_cast<double>(shares)) / (ratio + 1);
      return static_cast<double>(CeilDiv(groups, shares) * CeilDiv(rows, pixel_shares)) *
             (1 + tuning::kShareOfReading[HostFamily()] * reads);
    };
    int64_t best = 1;
    for (int64_t shares = 2; shares <= std::min<int64_t>(slots, groups); ++shares) {
      if (time(shares) < time(best)) best = shares;
    }
    return best;
  }

  void CutForThreads(int slots) {
    const auto tasks_per_thread = static_cast<int64_t>(
        cost_.few_tasks ? 1
                        : std::clamp(cost_.cycles / slots / tuning::kCyclesPerTask[HostFamily()],
                                     1.0, tuning::kMaxTasksPerThread[HostFamily()]));
    const int64_t channel_shares = ChannelShares(slots);
    const int64_t pixel_shares = std::min(slots / channel_shares, MostPixelShares());
    if (channels_first_) {
      channel_parts_ = std::max(channel_parts_, std::min(blocks_.size() / cost_.min_blocks,
                                                         channel_shares * tasks_per_thread));
    }
    channel_parts_ = std::min(blocks_.size(), RoundUp(channel_parts_, channel_shares));
    const int64_t cuts =
        channels_first_ ? 1 : std::min(tasks_per_thread, MostPixelShares() / pixel_shares);
    grid_.Refine(pixel_shares * cuts, pixel_shares);
  }

  const Box& pixels_;
  const ChannelBlocks& blocks_;
  const Cost& cost_;
  bool channels_first_;
  Grid grid_;
  int64_t channel_parts_;
  int64_t pixel_parts_;
};

// The second thread must repay a barrier. Further ones add little to that.
int SlotsFor(const Cost& cost, const Team& team) {
  const bool is_spinning = team.has_just_worked && team.executor.parallel_for == nullptr;
  const tuning::Row& least =
      is_spinning ? tuning::kLeastCyclesToStayShared : tuning::kLeastSharedCycles;
  if (team.slots == 1 || cost.cycles < least[HostFamily()]) return 1;
  return static_cast<int>(
      std::clamp<double>(cost.cycles / tuning::kLeastCyclesPerThread[HostFamily()], 2, team.slots));
}

}  // namespace

int64_t Nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int RunStage(const Stage& stage, const Box& pixels, const Operands& operands, const Team& team) {
  const Cost cost = stage.CostOf(pixels);
  const int slots = SlotsFor(cost, team);
  const Tasks tasks(pixels, stage.blocks(), cost, slots);
  RunTasks(team.executor, slots, tasks.size(), [&](int slot, int64_t task) {
    const auto on_task = team.profiler.on_task;
    const int64_t begin = on_task != nullptr ? Nanoseconds() : 0;
    stage.Compute(tasks[task], operands, team.scratch + slot * stage.scratch_layout().bytes());
    if (on_task != nullptr) on_task(team.profiler.context, {task, slot, begin, Nanoseconds()});
  });
  return static_cast<int>(std::min<int64_t>(slots, tasks.size()));
}

}  // namespace padless::internal
