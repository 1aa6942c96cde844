#include "src/graph/passes/rewriter.h"

namespace padless::internal {

Rewriter::Rewriter(GraphImpl& graph, SharedParts& shared)
    : NodeWriter(&graph),
      shared_(shared),
      old_nodes_(static_cast<NodeId>(graph.nodes.size())),
      readers_(graph.uses.readers) {}

// A line of nodes that fold into one convolution replaces it again and again, so the way is
// shortened.
NodeId Rewriter::Current(NodeId id) {
  NodeId last = id;
  while (last < std::ssize(replacements_) && replacements_[last] != kNoNode)
    last = replacements_[last];
  while (id != last) id = std::exchange(replacements_[id], last);
  return last;
}

Status Rewriter::ForEachNode(const std::function<Status(NodeId)>& visit) {
  for (NodeId id = 0; id < old_nodes_; ++id) {
    if (!graph_.uses.measured[id]) continue;
    Node& node = graph_.nodes[id];
    node.RenameOperands([&](NodeId operand) { return Current(operand); });
    SetOrigin(node.origin, node.call);
    const Status status = visit(id);
    added_for_.resize(graph_.nodes.size() - old_nodes_, id);
    if (!status.ok()) return AtNode(node.origin, node.call, status);
  }
  return {};
}

void Rewriter::CountReaders(NodeId id, int change) {
  std::vector<std::pair<NodeId, int>> pending = {{id, change}};
  while (!pending.empty()) {
    const NodeId node = Current(pending.back().first);
    const int before = readers_[node];
    readers_[node] += pending.back().second;
    pending.pop_back();
    if ((before > 0) == (readers_[node] > 0)) continue;
    for (const NodeId input : graph_.nodes[node].inputs) {
      pending.emplace_back(input, before > 0 ? -1 : 1);
    }
  }
}

void Rewriter::Replace(NodeId old, NodeId with) {
  PADLESS_CHECK(Current(old) == old && Current(with) != old);
  readers_.resize(graph_.nodes.size());
  replacements_.resize(graph_.nodes.size(), kNoNode);
  if (const int readers = readers_[old]; readers > 0) {
    CountReaders(with, readers);
    CountReaders(old, -readers);
  }
  replacements_[old] = with;
  graph_.nodes[old].what = {};
}

void Rewriter::Finish() {
  if (replacements_.empty()) return graph_.nodes.resize(old_nodes_);
  graph_.RenameEdges([&](NodeId id) { return Current(id); });
  std::vector<bool> is_needed(graph_.nodes.size());
  std::vector<NodeId> pending;
  const auto need = [&](NodeId id) {
    if (!is_needed[id]) pending.push_back(id);
    is_needed[id] = true;
    return id;
  };
  graph_.RenameEdges(need);
  while (!pending.empty()) {
    Node& node = graph_.nodes[pending.back()];
    pending.pop_back();
    node.RenameOperands([&](NodeId id) { return need(Current(id)); });
  }

  // The recursion goes only through the few nodes that one visit added.
  std::deque<Node> sorted;
  std::vector<NodeId> places(graph_.nodes.size(), kNoNode);
  const std::function<NodeId(NodeId)> place = [&](NodeId id) {
    if (places[id] == kNoNode) {
      graph_.nodes[id].RenameOperands(place);
      places[id] = static_cast<NodeId>(sorted.size());
      sorted.push_back(std::move(graph_.nodes[id]));
    }
    return places[id];
  };
  for (NodeId id = 0, added = 0; id < old_nodes_; ++id) {
    for (; added < std::ssize(added_for_) && added_for_[added] == id; ++added) {
      if (is_needed[old_nodes_ + added]) place(old_nodes_ + added);
    }
    if (is_needed[Current(id)]) place(Current(id));
  }
  graph_.RenameEdges(place);
  graph_.nodes = std::move(sorted);
  graph_.uses = FindUses(graph_);
}

}  // namespace padless::internal
