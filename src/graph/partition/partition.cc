#include "src/graph/partition/partition.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "src/base/errors.h"

namespace padless::internal {
namespace {

bool IsOurs(const HostGraph& graph, size_t node) { return graph.nodes[node].obstacle.empty(); }

// Returns whether the node was ours until now.
bool Leave(HostGraph& graph, size_t node, const char* reason) {
  if (!IsOurs(graph, node)) return false;
  graph.nodes[node].obstacle = reason;
  return true;
}

// Calls visit(producer, value) for each value that the node reads and another node makes.
template <class Visit>
void ForEachProducer(const HostGraph& graph, size_t node, const Visit& visit) {
  for (const size_t read : graph.nodes[node].reads) {
    const HostValue& value = graph.values[read];
    if (value.producer) visit(*value.producer, value);
  }
}

// For each node, one node of its group. A node's depth counts how often a path to it can pass from
// us to the host. No path leaves a depth and returns, so neighbours of one depth may join.
std::vector<size_t> FindGroups(const HostGraph& graph) {
  std::vector<int> depths(graph.nodes.size());
  std::vector<size_t> groups(graph.nodes.size());
  std::iota(groups.begin(), groups.end(), 0);
  const auto root = [&](size_t node) {
    while (groups[node] != node) node = groups[node] = groups[groups[node]];
    return node;
  };
  for (size_t i = 0; i < groups.size(); ++i) {
    ForEachProducer(graph, i, [&](size_t producer, const HostValue& /*value*/) {
      const bool leaves_us = IsOurs(graph, producer) && !IsOurs(graph, i);
      depths[i] = std::max(depths[i], depths[producer] + (leaves_us ? 1 : 0));
    });
    ForEachProducer(graph, i, [&](size_t producer, const HostValue& /*value*/) {
      if (!IsOurs(graph, i) || !IsOurs(graph, producer) || depths[producer] != depths[i]) return;
      const size_t joined = root(producer);
      groups[root(i)] = joined;
    });
  }
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = root(i);
  return groups;
}

// A host fuses an operator with the nodes that dequantize and quantize around it. So where it gets
// the operator, it must get those too.
void KeepQuantizersWithTheirOperators(HostGraph& graph) {
  constexpr const char* kReason = "its operator is left";
  std::vector<bool> is_fusable(graph.nodes.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    ForEachProducer(graph, i, [&](size_t producer, const HostValue& /*value*/) {
      if (graph.nodes[i].role == HostNode::Role::kQuantizes) {
        if (is_fusable[producer]) Leave(graph, i, kReason);
      } else if (!IsOurs(graph, i) && graph.nodes[producer].role == HostNode::Role::kDequantizes) {
        Leave(graph, producer, kReason);
        is_fusable[i] = true;
      }
    });
  }
}

// A producer and a reader that no edge may part.
struct Bond {
  size_t producer;
  size_t reader;
  const char* reason;
};

std::vector<Bond> FindBonds(const HostGraph& graph) {
  std::vector<Bond> bonds;
  std::vector<bool> fits_float16(graph.nodes.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const HostNode& node = graph.nodes[i];
    bool inputs_fit = true;
    ForEachProducer(graph, i, [&](size_t producer, const HostValue& value) {
      if (value.stays_inside) bonds.push_back({producer, i, "the node beside it is left"});
      if (!value.is_float16 || fits_float16[producer] || node.role == HostNode::Role::kOnlyMeasures)
        return;
      bonds.push_back({producer, i, "a float16 value could overflow at the edge beside it"});
      inputs_fit = false;
    });
    fits_float16[i] = node.range == HostNode::Range::kWithinFloat16 ||
                      (node.range == HostNode::Range::kThatOfInputs && inputs_fit);
  }
  return bonds;
}

// Leaves both ends of each bond that an edge would cut. That moves the edges, so it goes on until
// none is cut.
void KeepBondsWhole(HostGraph& graph) {
  const std::vector<Bond> bonds = FindBonds(graph);
  for (bool changed = !bonds.empty(); std::exchange(changed, false);) {
    const std::vector<size_t> groups = FindGroups(graph);
    const auto mend = [&](const Bond& bond) {
      if (IsOurs(graph, bond.producer) && IsOurs(graph, bond.reader) &&
          groups[bond.producer] == groups[bond.reader]) {
        return;
      }
      changed |= Leave(graph, bond.producer, bond.reason);
      changed |= Leave(graph, bond.reader, bond.reason);
    };
    std::for_each(bonds.begin(), bonds.end(), mend);
    std::for_each(bonds.rbegin(), bonds.rend(), mend);
  }
}

}  // namespace

std::vector<size_t> ProducersFirst(const std::vector<std::vector<size_t>>& readers) {
  std::vector<int> waiting_for(readers.size());
  for (const std::vector<size_t>& list : readers) {
    for (const size_t reader : list) ++waiting_for[reader];
  }
  std::set<size_t> ready;
  for (size_t i = 0; i < readers.size(); ++i) {
    if (waiting_for[i] == 0) ready.insert(i);
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const size_t reader : readers[order.back()]) {
      if (--waiting_for[reader] == 0) ready.insert(reader);
    }
  }
  return order;
}

std::vector<Partition> ChoosePartitions(HostGraph& graph, const std::optional<HostCosts>& costs) {
  KeepQuantizersWithTheirOperators(graph);
  KeepBondsWhole(graph);
  const std::vector<size_t> groups = FindGroups(graph);
  struct Group {
    Partition partition;
    std::set<size_t> inputs;
    std::set<size_t> outputs;
  };
  std::map<size_t, Group> ours;
  const auto export_value = [&](size_t value) {
    const std::optional<size_t> producer = graph.values[value].producer;
    if (producer && IsOurs(graph, *producer)) ours[groups[*producer]].outputs.insert(value);
  };
  for (size_t value = 0; value < graph.values.size(); ++value) {
    if (graph.values[value].is_model_output) export_value(value);
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (IsOurs(graph, i)) ours[groups[i]].partition.nodes.push_back(i);
    for (const size_t read : graph.nodes[i].reads) {
      const std::optional<size_t> producer = graph.values[read].producer;
      if (producer && groups[*producer] == groups[i]) continue;
      if (IsOurs(graph, i)) ours[groups[i]].inputs.insert(read);
      export_value(read);
    }
  }
  std::vector<Partition> chosen;
  for (auto& [root, group] : ours) {
    for (const std::set<size_t>* edge : {&group.inputs, &group.outputs}) {
      for (const size_t value : *edge)
        group.partition.edge_elements += graph.values[value].elements;
    }
    const bool is_unread = group.outputs.empty();
    if (!is_unread && (!costs || PaysForItsEdges(graph, group.partition, *costs))) {
      chosen.push_back(std::move(group.partition));
      continue;
    }
    for (const size_t node : group.partition.nodes) {
      Leave(graph, node,
            is_unread ? "nothing reads its result"
                      : "its partition would not repay the copies at its edges");
    }
  }
  return chosen;
}

std::vector<size_t> NodesToTake(const HostGraph& graph) {
  std::set<size_t> for_us;
  std::set<size_t> for_host;
  std::vector<size_t> taken;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const HostNode& node = graph.nodes[i];
    const bool is_taken = node.role == HostNode::Role::kUnpacksWeights
                              ? for_us.contains(i) && !for_host.contains(i)
                              : IsOurs(graph, i);
    (is_taken ? for_us : for_host).insert(node.unpackers.begin(), node.unpackers.end());
    if (is_taken) taken.push_back(i);
  }
  std::ranges::reverse(taken);
  return taken;
}

std::string DescribeChoice(const HostGraph& graph, const std::vector<Partition>& partitions) {
  std::string text;
  for (const Partition& partition : partitions) {
    text += "padless: takes";
    for (const size_t i : partition.nodes) text.append(" ").append(graph.nodes[i].type);
    text += '\n';
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const HostNode& node = graph.nodes[i];
    if (IsOurs(graph, i) || node.role == HostNode::Role::kUnpacksWeights) continue;
    text += Concat("padless: leaves ", node.type, " ", i, ": ", node.obstacle, "\n");
  }
  return text;
}

}  // namespace padless::internal
