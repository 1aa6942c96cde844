// Random layers that somebody might really have, to find slow shapes with.
#ifndef PADLESS_BENCHMARKS_SWEEP_H_
#define PADLESS_BENCHMARKS_SWEEP_H_

#include <cstdint>

#include "benchmarks/layer_table.h"

namespace padless::bench {

// A seed gives the same layers everywhere. Each one's network is its kind, such as "depthwise".
LayerTable RandomLayers(int count, uint64_t seed);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_SWEEP_H_
