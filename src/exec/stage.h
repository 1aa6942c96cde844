// A stage: what an operator, fitted to a shape, offers to whoever schedules it. It can compute any
// region of its output from the region of its input that that needs, and starts no thread.
#ifndef PADLESS_SRC_EXEC_STAGE_H_
#define PADLESS_SRC_EXEC_STAGE_H_

#include <cstdint>
#include <limits>

#include "src/base/function_ref.h"
#include "src/exec/box.h"
#include "src/exec/channel_blocks.h"
#include "src/exec/operands.h"
#include "src/exec/scratch.h"

namespace padless::internal {

inline constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

// A part of a tensor. A stage that treats all dimensions alike has them all in `pixels`, and one
// channel.
struct Region {
  Box pixels;
  Interval channels;
  // With Cost::list_length, the part of the list that is meant.
  Interval items = {0, kUnlimited};
};

// What computing some pixels takes, and advice on cutting that into tasks.
struct Cost {
  double cycles = 0;  // Roughly, on one core.
  // The most that one task should take, to stay in cache.
  int64_t max_pixels = kUnlimited;
  int64_t max_blocks = kUnlimited;
  // The least that it should take, unless there are far more threads than that leaves tasks.
  int64_t min_blocks = 1;
  // This many of the innermost axes are best left whole; max_pixels counts along the others.
  int whole_axes = 0;
  // If positive, the stage works through the pixels as a list of this many items, such as tiles,
  // which shares out more evenly than boxes would. max_pixels then counts items.
  int64_t list_length = 0;
  // Threads with different pixels all read the weights, and those with different channels all read
  // the inputs. This is what the first costs over the second.
  double weights_over_inputs = 0;
  // Make no more tasks than the limits and the threads need: right when each rereads the weights.
  bool few_tasks = false;

  // For a chain, which computes the stage in many small parts.
  double weight_bytes = 0;  // What each part reads anew.
  // Rows are best computed so many at a time, from row -row_shift on.
  int64_t row_multiple = 1;
  int64_t row_shift = 0;
};

// Immutable, and so usable from any number of threads. No function allocates or fails.
class Stage {
 public:
  explicit Stage(ChannelBlocks blocks) : blocks_(blocks) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  const ChannelBlocks& blocks() const { return blocks_; }
  const ScratchLayout& scratch_layout() const { return scratch_layout_; }

  // Visits intervals, possibly overlapping, that cover what these outputs read along an axis. By
  // default, each reads its own place.
  virtual void VisitInputs(int /*axis*/, Interval outputs, FunctionRef<Interval> visit) const {
    visit(outputs);
  }
  // From the first of those inputs to the last; empty if the outputs read only padding.
  Interval InputsOf(int axis, Interval outputs) const;

  // No pixel outside this is read. Other channels of its pixels may be loaded, but have no effect.
  Region InputsOf(const Region& outputs) const;

  virtual Cost CostOf(const Box& pixels) const = 0;

  // Visits disjoint boxes that make up the region's pixels. A stage with a list must override it.
  virtual void VisitPixels(const Region& region, FunctionRef<const Box&> visit) const {
    PADLESS_CHECK(region.items.end == kUnlimited);
    visit(region.pixels);
  }

  // Writes `region` of the output, with the bits of a whole run, and nothing else. The region is
  // not empty, and has whole blocks of channels.
  void Compute(const Region& region, const Operands& operands, char* scratch) const;

 protected:
  // For the constructor, which adds its arrays.
  ScratchLayout& mutable_scratch_layout() { return scratch_layout_; }

 private:
  virtual Interval InputChannels(Interval outputs) const { return outputs; }
  virtual void ComputeRegion(const Region& region, const Operands& operands,
                             Scratch scratch) const = 0;

  ChannelBlocks blocks_;
  ScratchLayout scratch_layout_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_STAGE_H_
