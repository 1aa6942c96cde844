// Reading arithmetic with constants as a scale and a shift.
#ifndef PADLESS_SRC_GRAPH_PASSES_AFFINE_H_
#define PADLESS_SRC_GRAPH_PASSES_AFFINE_H_

#include <optional>
#include <vector>

#include "src/graph/model/writer.h"

namespace padless::internal {

// scale * x + shift. The lists are equally long: one entry for all, or one for each channel.
struct Affine {
  NodeId x;
  std::vector<double> scale;
  std::vector<double> shift;
};

// The node as such, if it combines a value with finite constants that vary along the last axis
// only.
std::optional<Affine> AsAffine(const NodeWriter& nodes, NodeId id);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PASSES_AFFINE_H_
