// What Build does to a graph, before any size is known.
#ifndef PADLESS_SRC_GRAPH_REWRITE_H_
#define PADLESS_SRC_GRAPH_REWRITE_H_

#include <optional>
#include <vector>

#include "src/graph/node.h"

namespace padless::internal {

// scale * x + shift. The lists are equally long: one entry for all, or one for each channel.
struct Affine {
  NodeId x;
  std::vector<double> scale;
  std::vector<double> shift;
};

// The node as such, if it combines a value with finite constants that vary along the last axis
// only.
std::optional<Affine> AsAffine(const std::vector<Node>& nodes, NodeId id);

// Each of these needs `graph.uses` to be current, and outdates it.

// Turns the spellings of SiLU, hard-swish and GELU into one node each.
void RecognizeCurves(GraphImpl& graph);
// Folds scales, shifts, pads and repetitions into the convolutions and pools beside them.
Status FoldIntoOperators(GraphImpl& graph);
// Turns each elementwise way from one 8-bit tensor to another into a table.
void TabulateByteFunctions(GraphImpl& graph);

// All of Build's work.
Status FoldAndPack(GraphImpl& graph);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_REWRITE_H_
