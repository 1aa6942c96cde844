// The table of all the constants that costs are made of, with a column for each family of CPUs.
//
// A constant is "timed" if it was measured by itself, and "estimated" if it follows from the
// hardware or from reasoning. It is "fitted" if it was adjusted until the benchmark, which can time
// every algorithm on a layer, showed that the right one is chosen. Fitted constants therefore give
// the right order, but not the right time. No family has been fitted by itself yet, so the columns
// are equal.
//
// tests/choices/ lists what these constants choose for the built-in layers. After changing one, the
// test `choices` shows what has moved.
#ifndef PADLESS_SRC_RUNTIME_TUNING_H_
#define PADLESS_SRC_RUNTIME_TUNING_H_

#include <array>

#include "src/runtime/kernel_sets.h"

namespace padless::internal {

// A family goes by the instruction set and not by the maker, since a choice of algorithm changes
// the last bits, and those are promised to be the same on one instruction set.
enum class CpuFamily { kSse2, kAvx2, kAvx512, kArm };

// The portable kernels count as the architecture's narrowest family.
inline CpuFamily FamilyOf([[maybe_unused]] const kernels::DirectKernel& kernel) {
#if defined(__aarch64__)
  return CpuFamily::kArm;
#else
  if (kernel.layout.lanes == 16) return CpuFamily::kAvx512;
  return kernel.layout.lanes == 8 ? CpuFamily::kAvx2 : CpuFamily::kSse2;
#endif
}
inline CpuFamily FamilyOf(const KernelSet& set) { return FamilyOf(*set.direct[0]->begin()); }

// The floats in a vector.
inline int LanesOf(CpuFamily family) {
  if (family == CpuFamily::kAvx512) return 16;
  return family == CpuFamily::kAvx2 ? 8 : 4;
}

// That of the best kernels that this CPU runs. It is for the constants that change no result.
CpuFamily HostFamily();

namespace tuning {

struct Row {
  constexpr double operator[](CpuFamily family) const {
    return columns[static_cast<size_t>(family)];
  }

  std::array<double, 4> columns;  // SSE2, AVX2, AVX-512, Arm.
};

// ---- Threads. These change no result.

// Cycles of work that repay a second thread. Timed: starting and joining one that spins takes up to
// 10,000.
inline constexpr Row kLeastSharedCycles = {32000, 32000, 32000, 32000};
// The same just after a shared stage, on the default threads. They still spin, and one thread alone
// would have to fetch its inputs from the others' caches. Fitted.
inline constexpr Row kLeastCyclesToStayShared = {4000, 4000, 4000, 4000};
// Cycles that each thread then gets at least. Estimated.
inline constexpr Row kLeastCyclesPerThread = {6000, 6000, 6000, 6000};
// The time to read a stage's weights and inputs once, over that to compute it. Estimated.
inline constexpr Row kShareOfReading = {0.15, 0.15, 0.15, 0.15};
// Cycles in a task, where work is cut finer so that a fast thread can help a slow one. Estimated.
inline constexpr Row kCyclesPerTask = {400000, 400000, 400000, 400000};
// Tasks. Estimated.
inline constexpr Row kMaxTasksPerThread = {4, 4, 4, 4};

// ---- How long a stage takes, and how it is cut. These change no result.

// Bytes of activations that the direct tile moves in a cycle. Estimated.
inline constexpr Row kCachedBytesPerCycle = {32, 32, 32, 32};
// Bytes of weights that come from L3 in a cycle. Estimated.
inline constexpr Row kSharedBytesPerCycle = {16, 16, 16, 16};
// Bytes of weights in a task whose inputs all stay in L2. Fitted.
inline constexpr Row kSmallTaskBytes = {65536, 65536, 65536, 65536};
// The share of L2 that a task's weights may fill, and so may its inputs. Fitted.
inline constexpr Row kTaskShareOfL2 = {0.4, 0.4, 0.4, 0.4};
// Cycles to bring an element in and out, beside what its functions take. Estimated.
inline constexpr Row kMemoryCyclesPerElement = {0.25, 0.25, 0.25, 0.25};
// Terms of a mean, sum or maximum in a cycle. Estimated.
inline constexpr Row kReducedTermsPerCycle = {6, 6, 6, 6};

// ---- Chains. These change no result, and are fitted on the benchmark's blocks.

// Bytes from beyond L2 that cost a cycle which computing cannot hide.
inline constexpr Row kChainBytesPerCycle = {32, 32, 32, 32};
// What starting a band costs each link, as so many such bytes.
inline constexpr Row kLinkStartBytes = {65536, 65536, 65536, 65536};
// The share of L2 that a band is sized for.
inline constexpr Row kBandShareOfL2 = {0.6, 0.6, 0.6, 0.6};
// The share beyond which a band counts as evicted.
inline constexpr Row kMostBandShareOfL2 = {0.75, 0.75, 0.75, 0.75};

// ---- Pooling one axis after the other

// Taps that take as long as storing a value between the two passes. Estimated.
inline constexpr Row kTapsPerStore = {2, 2, 2, 2};
// The two passes must take less than this share of the plain pool's taps. Estimated.
inline constexpr Row kMostSeparableShare = {0.8, 0.8, 0.8, 0.8};

// ---- Running a pool along one axis. These are in taps of a plain pool, and fitted on Zen 5.

// For each input that a window moves by,
inline constexpr Row kTapsPerRunningInput = {1.5, 1.5, 1.5, 1.5};
// and for each output.
inline constexpr Row kTapsPerRunningOutput = {5, 5, 5, 5};
// The loops around those, as so many more vectors of channels.
inline constexpr Row kVectorsPerRunningLoop = {1.5, 1.5, 1, 1.5};
// What a plain pool takes to start a pane.
inline constexpr Row kTapsPerPane = {100, 100, 100, 100};

// ---- Every convolution

// Vector multiplies in a cycle: a core's two FMA units.
inline constexpr Row kMultipliesPerCycle = {2, 2, 2, 2};
// Bytes of weights from memory in a cycle. Fitted.
inline constexpr Row kWeightBytesPerCycle = {3.5, 3.5, 3.5, 3.5};
// Further reads of weights that L2 does not keep, since each pane comes back to them. Fitted.
inline constexpr Row kRereadsByPanes = {0.8, 0.8, 0.8, 0.8};

// ---- The direct algorithm. Slowdowns and gains are ratios of times. All are fitted.

// Of the tiles that load an input for each multiply, and loop for each tap.
inline constexpr Row kSlowdownByLoads = {2.5, 2.5, 2.5, 2.5};
// Of the sliding tile, where the channels do not fill a vector.
inline constexpr Row kSlowdownByPartialBlock = {1.7, 1.7, 1.7, 1.7};
// Of the tile that spreads narrow groups over its lanes.
inline constexpr Row kSlowdownByPermutes = {1.5, 1.5, 1.5, 1.5};
// Of a pixel that is a strip by itself, and pays for a loop around each step.
inline constexpr Row kSlowdownByLoops = {3, 3, 3, 3};
// Of merged taps, where each phase is a pass over the input.
inline constexpr Row kSlowdownByPhases = {1.2, 1.2, 1.2, 1.2};
// Of computing a transposed layer's phases as channels, which are then copied.
inline constexpr Row kSlowdownByCopying = {1.25, 1.25, 1.25, 1.25};
// Cycles in the pruned tile: to start and end one output's list of weights, and to transpose one
// vector on its way in or out. Estimated.
inline constexpr Row kCyclesPerPrunedList = {16, 16, 16, 16};
inline constexpr Row kCyclesToTransposeVector = {3, 3, 4, 3};
// What strips of pixels must promise, or they are not used.
inline constexpr Row kLeastGainByStrips = {1.3, 1.3, 1.3, 1.3};
// Multiplies that take as long as widening an 8-bit input.
inline constexpr Row kMultipliesToWiden = {0.6, 0.6, 0.6, 0.6};
// Multiplies that take as long as adding up a vector's lanes.
inline constexpr Row kMultipliesPerSumAcrossLanes = {8, 8, 8, 8};

// Bytes of weights from which on a small map goes tap by tap,
inline constexpr Row kLeastBytesByTap = {1.5e6, 1.5e6, 1.5e6, 1.5e6};
// if each tap has so many multiplies for a pixel of a panel.
inline constexpr Row kLeastMultipliesByTap = {64, 64, 64, 64};

// ---- The sparse tile. These are fitted on Zen 5, and estimated for Arm.

// Steps that take as long as finding a block's zeros, and loading and storing its sums,
inline constexpr Row kStepsPerSparseBlock = {10, 9, 12, 24};
// and as storing a finished sum by way of memory.
inline constexpr Row kStepsPerSparseSum = {20, 20, 22, 22};
// Pixels that take as long as bringing a block of weights into L1.
inline constexpr Row kPixelsToLoadBlock = {3, 3, 5, 3};
// The vectors of sums that suit it best. This changes no result, and nor does the next.
inline constexpr Row kSparseVectors = {12, 12, 8, 12};
// The share of L1 that a block of weights may fill.
inline constexpr Row kSparseShareOfL1 = {0.75, 0.75, 0.75, 0.75};
// The share of zeros after a ReLU: a half with random weights, and 0.6 in trained ResNets.
inline constexpr Row kZerosAfterRelu = {0.55, 0.55, 0.55, 0.55};

// ---- The matrix tile. These are fitted to AVX-512 BF16 on Zen 4, and only estimated for AMX.

// Cycles to stage a row of the kernel, beside one for each cache line.
inline constexpr Row kCyclesToStageRow = {4, 4, 4, 4};
// Cycles for a vector of sums to go through memory.
inline constexpr Row kCyclesToPassSums = {2, 2, 2, 2};
// Cycles, mostly to change the tile configuration.
inline constexpr Row kCyclesToStartPane = {300, 300, 300, 300};
// The gain that bfloat16 must promise where Winograd could run instead.
inline constexpr Row kLeastGainWithOverlap = {1.45, 1.45, 1.45, 1.45};

// ---- Winograd. All are fitted.

// Multiplies that take as long as starting and storing a vector of sums.
inline constexpr Row kMultipliesPerShortSum = {8, 8, 8, 8};
// Multiplies that take as long as a call of the product kernel.
inline constexpr Row kMultipliesPerCall = {120, 120, 120, 120};
// What a byte of inputs costs, over a byte of weights, which come from further away.
inline constexpr Row kInputsOverWeights = {0.4, 0.4, 0.4, 0.4};
// Cycles of the input transform for each pixel that it makes,
inline constexpr Row kTransformCyclesPerPixel = {20, 20, 20, 20};
// and for each vector of that pixel.
inline constexpr Row kCyclesPerInputVector = {4, 4, 4, 4};
// Cycles of the output transform for each vector of sums along each axis,
inline constexpr Row kCyclesPerSumAndPass = {1.5, 1.5, 1.5, 1.5};
// and for each vector that it stores.
inline constexpr Row kCyclesPerStore = {4, 4, 4, 4};
// Cycles of the screen for each pixel,
inline constexpr Row kScreenCyclesPerPixel = {3, 3, 3, 3};
// and for each tile.
inline constexpr Row kScreenCyclesPerTile = {25, 25, 25, 25};
// What reading a transformed weight costs, over making a transformed input.
inline constexpr Row kWeightOverTransform = {0.35, 0.35, 0.35, 0.35};
// The share of time that is added for each multiple of the plain weights that is packed.
inline constexpr Row kSurchargeByGrowth = {0.03, 0.03, 0.03, 0.03};
// Bytes of plain weights, from which on the transformed ones need not be kept,
inline constexpr Row kLargeFilterBytes = {750000, 750000, 750000, 750000};
// and the tiles up to which that holds for more axes than one.
inline constexpr Row kFewTiles = {20, 20, 20, 20};
// The share that is added where tiles that fail the screen would read further weights from memory.
inline constexpr Row kRiskOfBothWeights = {0.12, 0.12, 0.12, 0.12};

}  // namespace tuning

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_TUNING_H_
