// padless_bench --graph: layers that feed each other, as one graph and as separate operators.
#ifndef PADLESS_BENCHMARKS_BLOCKS_H_
#define PADLESS_BENCHMARKS_BLOCKS_H_

#include <span>
#include <vector>

#include "benchmarks/options.h"

namespace padless::bench {

// Checks that both ways give the same bits, times them in turns, and prints a line for each block.
// Throws std::runtime_error if a layer does not take the output of the one before.
void CompareBlocks(const std::vector<std::span<const Layer>>& blocks, const Options& options);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_BLOCKS_H_
