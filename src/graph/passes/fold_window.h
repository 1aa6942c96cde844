// Taking a Pad or a Resize into the window of the operator that reads it.
#ifndef PADLESS_SRC_GRAPH_PASSES_FOLD_WINDOW_H_
#define PADLESS_SRC_GRAPH_PASSES_FOLD_WINDOW_H_

#include <optional>

#include "src/graph/model/node.h"

namespace padless::internal {

// These change nothing and return false unless the window can do the node's work.
bool FoldPad(const PadOptions& pad, ConvProblem& conv);
bool FoldResize(const ResizeOptions& resize, ConvProblem& conv);

std::optional<PoolOptions> WithPad(PoolOptions pool, const PadOptions& pad);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PASSES_FOLD_WINDOW_H_
