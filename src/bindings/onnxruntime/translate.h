// From ONNX nodes to a graph's. The plugin finds out whether it can take a node by recording that
// node alone, with the very function that later records it as a part of its partition.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_

#include <atomic>
#include <numeric>

#include "src/bindings/onnxruntime/scope.h"

namespace padless::onnx {

// A row of the table of ONNX operators. Each translate_*.cc has the rows of its own functions.
struct Row {
  const char* type;
  // The versions of the operator that were checked, each named by the opset that brought it. A
  // later one may mean something else, so it is left to the CPU provider.
  int first_version;
  int last_version;
  // Returns the node's first output, or an absent value if it has defined its outputs itself. It
  // throws Declined for a node that padless cannot run, or on which the CPU provider answers
  // differently.
  GraphValue (*translate)(Scope& s, const Node& node);
};

std::vector<Row> ConvRows();
std::vector<Row> WindowRows();
std::vector<Row> MathRows();
std::vector<Row> MoveRows();
std::vector<Row> ProductRows();
std::vector<Row> QuantizedRows();
std::vector<Row> SizeRows();  // For nodes whose output is a list of sizes.

// Records the node, and defines its outputs in the scope. Throws Declined.
void Translate(Scope& s, const Node& node);

// As Form::kept_in_floats, for the node's output.
bool IsKeptInFloats(const Scope& s, const Node& node);

// The nodes of each partition that the plugin takes. It fills in `forms`, and logs why each other
// node is left. `nodes` are the graph's, sorted.
std::vector<std::vector<const OrtNode*>> ClaimNodes(const Ort::ConstGraph& graph,
                                                    const std::vector<Node>& nodes, bool claims_all,
                                                    Forms& forms, const Ort::Logger& logger);

// The minor version of the ONNX Runtime that loaded the plugin, such as 24.
inline std::atomic<int> runtime_version = 0;

// ---- What the translators share

inline std::vector<int> AxesFrom(int first, int end) {
  std::vector<int> axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

inline GraphValue Scale(Scope& s, GraphValue x, float factor) {
  return factor == 1 ? x : s.Multiply(x, s.Scalar(factor));
}

// Weights that are not constant, or that have no packed form.
GraphValue ComputedWeights(Scope& s, Value weights, std::optional<int> rank = {});

// The real values of input `index`, which may be absent.
std::vector<double> BiasAt(Scope& s, const Node& node, size_t index);

// In a QLinear operator, each tensor is followed by its scale and its zero point. These read the
// real values at input `index`, constant weights whose scales may vary along `axis`, and a bias
// that counts in the scale of input 0 times the weights'.
GraphValue RealAt(Scope& s, const Node& node, size_t index, std::optional<int> rank = {});
StoredTensor WeightsAt(Scope& s, const Node& node, size_t index, int axis);
std::vector<double> BiasAt(Scope& s, const Node& node, size_t index, const StoredTensor& weights);
// The constant at input `index`, or 0 without one.
int32_t ZeroPointAt(Scope& s, const Node& node, size_t index);
// The operator's output. Its scale is input `scale`; without one it is float.
GraphValue QuantizedBy(Scope& s, const Node& node, size_t scale, GraphValue real);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_
