#include "tests/graph/print.h"

#include <stdexcept>

#include "src/graph/model/builder_impl.h"
#include "src/graph/passes/passes.h"

namespace padless::testing {
namespace {

using internal::GraphImpl;
using internal::Node;

std::string KindOf(const GraphImpl& graph, const Node& node) {
  static constexpr std::array kKinds = {
      "x",     "constant", "number", "stored",  "conv",      "operator", "computed conv", "product",
      "",      "reduce",   "norm",   "softmax", "transpose", "reshape",  "broadcast",     "concat",
      "slice", "either",   "",       "",        "",          ""};
  static_assert(kKinds.size() == Node::Kind::kCount);
  if (const auto* const what = node.As<internal::ElementwiseNode>()) {
    return NameOf(*graph.machine.kernels, *what);
  }
  std::string kind = kKinds.at(node.what.index());
  if (const auto* const input = node.As<internal::InputNode>())
    kind += std::to_string(input->index);
  if (const auto* const conv = node.As<internal::ConvNode>();
      conv != nullptr && !conv->folded.empty()) {
    kind += "[" + conv->folded + "]";
  }
  return kind;
}

std::string PrintAll(const GraphImpl& graph, const std::vector<internal::NodeId>& ids) {
  std::string text;
  for (const internal::NodeId id : ids) {
    const Node& node = graph.nodes[id];
    text += (text.empty() ? "" : ", ") + KindOf(graph, node);
    if (!node.inputs.empty()) text += "(" + PrintAll(graph, node.inputs) + ")";
  }
  return text;
}

}  // namespace

GraphImpl AfterPass(GraphBuilder& builder, std::string_view last) {
  Result<GraphImpl> graph = internal::BuilderImpl::TakeGraph(builder);
  Status status = graph.status();
  if (status.ok() && !last.empty()) status = internal::RunPasses({&*graph, 1}, last);
  if (status.ok()) status = Verify(*graph);
  if (!status.ok()) throw std::runtime_error(status.message());
  return *std::move(graph);
}

std::string Print(const GraphImpl& graph) { return PrintAll(graph, graph.outputs); }

}  // namespace padless::testing
