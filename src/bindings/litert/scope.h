// The graph that some of a model's nodes are translated into.
#ifndef PADLESS_SRC_BINDINGS_LITERT_SCOPE_H_
#define PADLESS_SRC_BINDINGS_LITERT_SCOPE_H_

#include "src/bindings/litert/model.h"
#include "src/graph/hosting/hosted_graph.h"

namespace padless::litert {

// An 8-bit node is spelled as Dequantize, the float function and Quantize, which passes rewrite.
class Scope : public internal::FrontEnd {
 public:
  Scope(const Model& model, const GraphOptions& options) : FrontEnd(options), model_(model) {
    release_weights = model.release_file;
  }

  const Model& model() const { return model_; }
  const std::vector<int>& inputs() const { return inputs_; }  // The graph's, as LiteRT's tensors.

  // A tensor in its own type. One that no node here has written becomes an input.
  GraphValue Stored(int tensor);
  // The real values of elements that are quantized as `tensor` is.
  GraphValue Real(int tensor, GraphValue elements);
  GraphValue Real(int tensor) { return Real(tensor, Stored(tensor)); }
  GraphValue Fused(GraphValue x, TfLiteFusedActivation activation);
  void Write(int tensor, GraphValue elements) { values_[tensor] = elements; }

  // These read constants. Weights last as long as the scope.
  StoredTensor Weights(int tensor) { return model_.Read(tensor, copies_.emplace_back()); }
  Ints Integers(int tensor) { return IntegersOf(Weights(tensor)); }

 private:
  const Model& model_;
  std::map<int, GraphValue> values_;
  std::vector<int> inputs_;
  std::list<std::vector<char>> copies_;
};

// A row of the table of operators. Each translate_*.cc has the rows of its own functions.
struct Row {
  enum Kind {
    kFloats,    // In 8 bits, LiteRT's results are not those of the real values.
    kReals,     // On floats or on 8 bits, the same for all its tensors.
    kConverts,  // From one of these to another.
    kTruths,    // Between floats and truth values.
    kStored,    // Moves elements, whatever their scales. It returns those, not real values.
  };
  int code;
  const char* name;
  int newest_version;  // Those up to it only add types, which are checked apart.
  Kind kind;
  GraphValue (*translate)(Scope& s, const Node& node);
};
using enum Row::Kind;

std::vector<Row> MathRows();
std::vector<Row> MoveRows();
std::vector<Row> WindowRows();

void Translate(Scope& scope, const Node& node);  // Records the node, or throws Declined.
std::string NameOf(const Node& node);            // Its number, for an operator without a row.

}  // namespace padless::litert

#endif  // PADLESS_SRC_BINDINGS_LITERT_SCOPE_H_
