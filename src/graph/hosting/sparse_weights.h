// Weights that a model stores without their zeros, in the format of the TACO compiler.
#ifndef PADLESS_SRC_GRAPH_HOSTING_SPARSE_WEIGHTS_H_
#define PADLESS_SRC_GRAPH_HOSTING_SPARSE_WEIGHTS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "padless/status.h"

namespace padless::internal {

// Such a tensor is a tree. It has a level for each axis, and then one for each axis of its blocks.
struct SparseLevel {
  int dense_size;  // Each branch has so many children, unless there are segments.
  // The children of branch b are those of `indices` from segments[b] up to segments[b + 1].
  std::span<const int> segments = {};
  std::span<const int> indices = {};
};

struct SparseWeights {
  std::span<const int> shape;
  std::span<const int> order;         // Each level's axis. Those of a block follow the tensor's.
  std::span<const int> blocked_axes;  // The tensor's axis that each axis of a block divides.
  std::vector<SparseLevel> levels = {};
};

// Writes the leaves to their places in `dense`, which starts as zeros. Damaged lists are an error.
Status Densify(const SparseWeights& weights, std::span<const char> leaves, int64_t element_bytes,
               std::span<char> dense);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_HOSTING_SPARSE_WEIGHTS_H_
