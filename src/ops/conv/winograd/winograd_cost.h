// What a tiling costs: in time and in memory.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_COST_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_COST_H_

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/winograd/tiling.h"

namespace padless::internal {

double CountTiles(const Tiling& tiling, const Workload& workload);

// The most tiles that a thread's workspace holds, with so many slabs of their inputs; 0 if not even
// one fits.
int64_t MostTilesInScratch(const Tiling& tiling, int64_t slabs);

// What each tile of a block adds to its working set.
int64_t CachedTileBytes(const Tiling& tiling, int64_t slabs);

// For TileLayout::held_slabs: all, unless that leaves room for too few of the `tiles`.
int64_t SlabsToHold(const Tiling& tiling, const FilterShape& shape, double tiles);

// `kernel` is the direct one that broadcasts its inputs.
double WinogradCycles(const Tiling& tiling, const FilterShape& shape,
                      const kernels::DirectKernel& kernel, const Workload& workload);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_WINOGRAD_COST_H_
