// How the direct tile's weights are packed. Each kernel declares a PanelLayout, and the packer
// follows it.
//
// A panel holds the weights of the output channels that one tile computes, as [step][vector][lane].
// In each step, the tile multiplies all of its accumulators once.
#ifndef PADLESS_KERNELS_DIRECT_LAYOUT_H_
#define PADLESS_KERNELS_DIRECT_LAYOUT_H_

#include "kernels/common.h"

namespace padless::kernels {

// What the lanes of an accumulator stand for.
enum class LaneUse {
  kOutputs,   // Output channels of one group. A step's inputs go to all lanes.
  kInputs,    // Input channels. An accumulator is one output channel, summed across its lanes.
  kChannels,  // Those of a depthwise layer. Each vector of a panel reads its own inputs.
  // Channels of neighbouring groups, each with `group` inputs and as many outputs. Accumulator j
  // holds what input lane i gives to the lane j places before it, cyclically within the group.
  kGroups,
  // Output channels of neighbouring groups. A step gives each lane one input of its own group.
  kSpread,
};

struct PanelLayout {
  LaneUse use;
  int lanes;
  int group = 1;
  // The weights in a lane, for neighbouring inputs. They share its 32 bits evenly.
  int depth = 1;
  bool planar = false;  // All lanes' first weights come before their second ones.
  // The steps that the kernel takes at once, as a block. Zeros fill up a panel's last one.
  int block_steps = 1;

  // Which weight a lane holds, or with a depth, the first of them.
  struct Weight {
    int output;  // From the panel's first.
    int input;   // From the step's first, within the output's group.
  };

  PADLESS_INLINE constexpr Weight WeightAt(int vector, int lane) const {
    if (use == LaneUse::kOutputs || use == LaneUse::kChannels) return {vector * lanes + lane, 0};
    if (use == LaneUse::kInputs) return {vector, lane};
    const int input = lane % group;
    return {lane - input + (input + group - vector) % group, input};
  }

  // Where the k-th weight of a lane is among those of its vector.
  PADLESS_INLINE constexpr int PlaceOf(int lane, int k) const {
    return planar ? k * lanes + lane : lane * depth + k;
  }

  // The inputs of one group that a step takes.
  PADLESS_INLINE constexpr int StepInputs() const {
    return use == LaneUse::kInputs ? lanes : group * depth;
  }

  PADLESS_INLINE constexpr int BlockInputs() const { return StepInputs() * block_steps; }

  // The steps, in whole blocks, that take so many inputs.
  PADLESS_INLINE constexpr int64_t StepsFor(int64_t inputs) const {
    return (inputs + BlockInputs() - 1) / BlockInputs() * block_steps;
  }

  // Whether the lanes hold several groups.
  PADLESS_INLINE constexpr bool SpansGroups() const {
    return use != LaneUse::kOutputs && use != LaneUse::kInputs;
  }

  // Whether a step runs on from one tap into the next. If not, each tap starts a new step.
  PADLESS_INLINE constexpr bool JoinsTaps() const { return use == LaneUse::kOutputs; }

  PADLESS_INLINE constexpr int64_t VectorBytes() const { return lanes * kLaneBytes; }
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_DIRECT_LAYOUT_H_
