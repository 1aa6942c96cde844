// Functions of one byte as tables.
#include <algorithm>
#include <cstring>

#include "src/graph/passes/passes.h"
#include "src/ops/element_types.h"
#include "src/ops/elementwise/program.h"

namespace padless::internal {
namespace {

// In place of a source: the node is one number.
constexpr NodeId kScalar = -2;

// For each node, the 8-bit one that it is a function of, which may be itself; or else kScalar or
// kNoNode. An 8-bit node that `is_kept` is a new source for its readers.
std::vector<NodeId> FindSources(const std::deque<Node>& nodes, const std::vector<bool>& is_kept) {
  std::vector<NodeId> sources(nodes.size());
  for (NodeId id = 0; id < std::ssize(nodes); ++id) {
    const Node& node = nodes[id];
    const auto* const constant = node.As<ConstantNode>();
    const bool is_number = constant != nullptr && Volume(constant->shape) == 1;
    NodeId source = is_number || node.As<ElementwiseNode>() != nullptr ? kScalar : kNoNode;
    for (const NodeId input : node.inputs) {
      if (sources[input] == kScalar) continue;
      const NodeId own = is_kept[input] ? input : sources[input];
      source = source == kScalar || source == own ? own : kNoNode;
    }
    sources[id] = source == kNoNode && IsByteType(node.type) ? id : source;
  }
  return sources;
}

// The 8-bit nodes that would be computed even with tables that reach as far back as they can.
std::vector<bool> FindKept(const GraphImpl& graph) {
  const std::deque<Node>& nodes = graph.nodes;
  std::vector<bool> is_kept(nodes.size());
  const std::vector<NodeId> sources = FindSources(nodes, is_kept);
  for (const NodeId output : graph.outputs) is_kept[output] = IsByteType(nodes[output].type);
  for (size_t id = 0; id < nodes.size(); ++id) {
    for (const NodeId input : nodes[id].inputs) {
      if (graph.uses.readers[id] == 0 || sources[id] == sources[input]) continue;
      is_kept[input] = IsByteType(nodes[input].type);
    }
  }
  return is_kept;
}

// A node's elements for each byte of its source, with room for floats.
using Column = std::vector<float>;

char* BytesOf(Column& column) { return reinterpret_cast<char*>(column.data()); }

}  // namespace

// An 8-bit tensor that depends only on another, element by element, is looked up in a table of 256.
// The table comes from running the very kernels that it replaces, so it changes no result.
Status TabulateByteFunctions(Rewriter& g) {
  const GraphImpl& graph = g.graph();
  const std::deque<Node>& nodes = graph.nodes;
  if (std::ranges::none_of(nodes, [](const Node& node) { return IsByteType(node.type); }))
    return {};
  const std::vector<NodeId> sources = FindSources(nodes, FindKept(graph));
  Column every_byte(kernels::kTableBytes);
  for (int i = 0; i < kernels::kTableBytes; ++i) BytesOf(every_byte)[i] = static_cast<char>(i);

  std::vector<Column> columns(nodes.size());
  for (NodeId id = 0; id < std::ssize(nodes); ++id) {
    const NodeId source = sources[id];
    if (graph.uses.readers[id] == 0 || source == kNoNode || source == id) continue;
    const Node& node = nodes[id];
    if (const auto* const constant = node.As<ConstantNode>()) {
      const int64_t size = ElementSize(node.type);
      columns[id].resize(kernels::kTableBytes * size);
      for (int64_t i = 0; i < kernels::kTableBytes; ++i) {
        std::memcpy(BytesOf(columns[id]) + i * size, constant->elements.get(), size);
      }
      continue;
    }
    columns[id].resize(kernels::kTableBytes);
    const ElementwiseNode& what = *node.As<ElementwiseNode>();
    const kernels::ByteFunction terms = ByteFunctionOf(what);
    kernels::ElementwiseArgs args = {
        {}, BytesOf(columns[id]), 0, 1, kernels::kTableBytes, what.curve, &terms};
    for (size_t k = 0; k < node.inputs.size(); ++k) {
      args.inputs[k].data =
          BytesOf(node.inputs[k] == source ? every_byte : columns[node.inputs[k]]);
    }
    FindFunction(*graph.machine.kernels, what.function).run(args);
  }
  return g.ForEachNode([&](NodeId id) -> Status {
    if (columns[id].empty() || sources[id] == kScalar || !IsByteType(g[id].type)) return {};
    const char* const table = BytesOf(columns[id]);
    const ElementwiseNode look_up = {.function = kernels::Function::kLookUp,
                                     .table = {table, table + kernels::kTableBytes}};
    g.Replace(id, g.Add({look_up, {sources[id]}, {}, g[id].type, g[id].rank}));
    return {};
  });
}

}  // namespace padless::internal
