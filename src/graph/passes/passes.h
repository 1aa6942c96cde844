// What Build does to a recorded graph, before any size is known. Each pass is a function that
// states its pattern, its condition and its reason where it is defined. passes.cc lists them in
// order.
#ifndef PADLESS_SRC_GRAPH_PASSES_PASSES_H_
#define PADLESS_SRC_GRAPH_PASSES_PASSES_H_

#include <span>
#include <string_view>

#include "src/graph/passes/rewriter.h"

namespace padless::internal {

// Runs the passes up to the one named `last`, or all of them. The graphs share their constants and
// packed weights.
Status RunPasses(std::span<GraphImpl> graphs, std::string_view last = {},
                 PackingHistory* history = nullptr);

Status ReadStoredWeights(Rewriter& g);  // stored_weights.cc
Status FoldConstants(Rewriter& g);      // constant_passes.cc
Status FindGroupNorms(Rewriter& g);     // patterns.cc
Status FindShuffles(Rewriter& g);
Status MergeReshapes(Rewriter& g);  // reshapes.cc
Status MoveProductsPastReshapes(Rewriter& g);
Status SinkTransposes(Rewriter& g);      // layout.cc
Status SpellOutStatistics(Rewriter& g);  // patterns.cc
Status FindSumsOfSquares(Rewriter& g);   // arithmetic.cc
Status DropRoundTrips(Rewriter& g);
Status ComputeOnBytes(Rewriter& g);     // quantize.cc
Status FindCurves(Rewriter& g);         // curves.cc
Status FoldIntoOperators(Rewriter& g);  // fold.cc
Status ConvolveBeforeEnlarging(Rewriter& g);
Status FoldQuantizers(Rewriter& g);
Status PartBiasesFromSharedWeights(Rewriter& g);  // pack.cc
Status TabulateByteFunctions(Rewriter& g);        // tabulate.cc
Status NestConcatenations(Rewriter& g);           // reshapes.cc
Status MergeScales(Rewriter& g);                  // arithmetic.cc
Status ContractProducts(Rewriter& g);
Status ContractClamps(Rewriter& g);
Status NoteRelus(Rewriter& g);  // pack.cc
Status PackWeights(Rewriter& g);
Status CopyLentConstants(Rewriter& g);  // constant_passes.cc

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PASSES_PASSES_H_
