// How a pass changes a graph. It adds new nodes aside, where nothing reads them, and then replaces
// an old value by a new one. No other way changes what is computed, so a pass cannot leave a node
// half changed, lose count of its readers or put it out of order.
#ifndef PADLESS_SRC_GRAPH_PASSES_REWRITER_H_
#define PADLESS_SRC_GRAPH_PASSES_REWRITER_H_

#include <functional>
#include <map>
#include <vector>

#include "src/graph/model/constants.h"
#include "src/graph/model/writer.h"

namespace padless::internal {

struct PackedConv {
  std::shared_ptr<const ConvProblem> problem;
  Operator op;
};

// For a host that records one model several times. The plain weights of an earlier build are gone,
// so its convolutions go by the Digest of those. All the builds must have the same GraphOptions.
struct PackingHistory {
  using Convs = std::multimap<size_t, PackedConv>;

  Convs earlier = {};  // A build takes from these, whatever sizes they were chosen for.
  Convs used = {};     // It lists its own here.
};

// What the graphs that are built together have in common, so that they hold each constant once.
struct SharedParts {
  Constants constants;
  // These go by the plain weights, and do not keep them alive.
  using Key = std::weak_ptr<PlainWeights>;
  std::map<Key, std::shared_ptr<const ConvProblem>, std::owner_less<>> first_users;
  std::multimap<Key, PackedConv, std::owner_less<>> packed;
  PackingHistory* history = nullptr;
};

class Rewriter : public NodeWriter {
 public:
  // `graph.uses` must be current.
  Rewriter(GraphImpl& graph, SharedParts& shared);

  const GraphImpl& graph() const { return graph_; }
  SharedParts& shared() { return shared_; }

  // How often the node's elements are read now. At 0, at most its shape is needed.
  int Readers(NodeId id) const { return id < std::ssize(readers_) ? readers_[id] : 0; }

  // Calls visit(id) for each node that was needed when the pass began, in order, until one fails.
  // By then the node refers to whatever has replaced its operands.
  Status ForEachNode(const std::function<Status(NodeId)>& visit);

  // From now on, all that used `old` uses `with`, which must not itself depend on `old`. The two
  // have one shape, and they have the same elements unless those are no longer read. The old node
  // is emptied at once, which frees its weights.
  void Replace(NodeId old, NodeId with);

  // For another form of the same computation on the same operands, such as a packed one.
  void ChangeForm(NodeId id, Node::Kind what) { graph_.nodes[id].what = std::move(what); }

  // Puts each new node where the node stood that it was added for, or an earlier one that it
  // replaced. The order decides how long tensors live. It also drops what is no longer needed, and
  // makes `graph.uses` current again.
  void Finish();

 private:
  NodeId Current(NodeId id);
  // Adds `change` readers to a node. One that gains its first reader, or loses its last, passes
  // that on to its inputs.
  void CountReaders(NodeId id, int change);

  SharedParts& shared_;
  NodeId old_nodes_;
  std::vector<int> readers_;
  std::vector<NodeId> added_for_;     // For each new node: the one that was being visited.
  std::vector<NodeId> replacements_;  // Empty until there is one.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PASSES_REWRITER_H_
