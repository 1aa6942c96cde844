#include "src/graph/passes/passes.h"

#include "src/runtime/float_mode.h"

namespace padless::internal {
namespace {

struct Pass {
  std::string_view name;
  Status (*run)(Rewriter& g);
};

constexpr std::array kPasses = {
    Pass{"read stored weights", ReadStoredWeights},
    Pass{"fold constants", FoldConstants},
    // These look for what exporters write, so they come while the axes are in the model's order.
    Pass{"find group norms", FindGroupNorms},
    Pass{"find shuffles", FindShuffles},
    Pass{"merge reshapes", MergeReshapes},
    Pass{"move products past reshapes", MoveProductsPastReshapes},
    // The patterns have brought constants of their own.
    Pass{"fold new constants", FoldConstants},
    // After this, no transposition lies between an operator and the arithmetic beside it.
    Pass{"sink transposes", SinkTransposes},
    Pass{"spell out statistics", SpellOutStatistics},
    Pass{"find sums of squares", FindSumsOfSquares},
    Pass{"fold their constants", FoldConstants},
    Pass{"drop round trips", DropRoundTrips},
    Pass{"compute on bytes", ComputeOnBytes},
    // A curve's constants must not be folded away before it is found.
    Pass{"find curves", FindCurves},
    Pass{"fold into operators", FoldIntoOperators},
    Pass{"convolve before enlarging", ConvolveBeforeEnlarging},
    Pass{"fold quantizers", FoldQuantizers},
    Pass{"part biases from shared weights", PartBiasesFromSharedWeights},
    Pass{"tabulate byte functions", TabulateByteFunctions},
    Pass{"nest concatenations", NestConcatenations},
    Pass{"merge scales", MergeScales},
    Pass{"contract products", ContractProducts},
    Pass{"note relus", NoteRelus},
    Pass{"contract clamps", ContractClamps},
    Pass{"pack weights", PackWeights},
    Pass{"copy lent constants", CopyLentConstants},
};

}  // namespace

// Each pass goes over all the graphs before the next starts. So by the time that weights could be
// changed in place, all who share them are known.
Status RunPasses(std::span<GraphImpl> graphs, std::string_view last, PackingHistory* history) {
  const ScopedFloatMode mode(FloatMode::Default());
  for (GraphImpl& graph : graphs) {
    graph.uses = FindUses(graph);
    for (size_t id = 0; id < graph.nodes.size(); ++id) {
      if (!graph.uses.measured[id]) graph.nodes[id] = {};  // That frees its weights.
    }
  }
  SharedParts shared;
  shared.history = history;
  for (const Pass& pass : kPasses) {
    for (GraphImpl& graph : graphs) {
      Rewriter rewriter(graph, shared);
      PADLESS_RETURN_IF_ERROR(pass.run(rewriter));
      rewriter.Finish();
      if (!kChecked) continue;
      const Status status = Verify(graph);
      if (!status.ok())
        FailCheck(Concat(pass.name, ": ", status.message()).c_str(), __FILE__, __LINE__);
    }
    if (pass.name == last) return {};
  }
  return last.empty() ? Status() : Invalid("there is no pass named ", last);
}

}  // namespace padless::internal
