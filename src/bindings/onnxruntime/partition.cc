#include "src/bindings/onnxruntime/partition.h"

#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "src/bindings/onnxruntime/scope.h"

namespace padless::onnx {
namespace {

// A value that a node reads, with the index of the node that makes it, if one does.
struct Read {
  Value value;
  std::optional<size_t> producer;
};

// For each node. A node with a body also reads the outer values that the body names.
std::vector<std::vector<Read>> FindReads(const std::vector<Node>& nodes) {
  std::unordered_map<std::string, size_t> producers;
  std::vector<std::vector<Read>> reads(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& inputs : {nodes[i].inputs(), nodes[i].handle().GetImplicitInputs()}) {
      for (const Value& input : inputs) {
        if (input == nullptr || IsFixed(input)) continue;
        const auto found = producers.find(input.GetName());
        reads[i].push_back({input, std::nullopt});
        if (found != producers.end()) reads[i].back().producer = found->second;
      }
    }
    for (const Value& output : nodes[i].outputs()) {
      if (output != nullptr) producers[output.GetName()] = i;
    }
  }
  return reads;
}

// For each node, one node of its group. A node's stage counts how often a path to it can pass from
// us to the CPU provider. No path leaves a stage and returns, so neighbours of one stage may join.
std::vector<size_t> FindGroups(const std::vector<std::vector<Read>>& reads,
                               const std::vector<bool>& runnable) {
  std::vector<int> stages(reads.size());
  std::vector<size_t> groups(reads.size());
  std::iota(groups.begin(), groups.end(), 0);
  const auto root = [&](size_t node) {
    while (groups[node] != node) node = groups[node] = groups[groups[node]];
    return node;
  };
  for (size_t i = 0; i < reads.size(); ++i) {
    for (const auto& [value, producer] : reads[i]) {
      if (!producer) continue;
      const bool leaves_us = runnable[*producer] && !runnable[i];
      stages[i] = std::max(stages[i], stages[*producer] + (leaves_us ? 1 : 0));
    }
    for (const auto& [value, producer] : reads[i]) {
      if (producer && runnable[i] && runnable[*producer] && stages[*producer] == stages[i]) {
        const size_t joined = root(*producer);
        groups[root(i)] = joined;
      }
    }
  }
  for (size_t i = 0; i < reads.size(); ++i) groups[i] = root(i);
  return groups;
}

// The CPU provider has float16 kernels for these. It rounds where two of them meet.
bool OnlyMoves(const std::string& type) {
  return type == "Concat" || type == "Reshape" || type == "Slice" || type == "Transpose";
}

// Whether its outputs are within float16's range on the CPU provider too, given whether its inputs
// all are.
bool StaysInFloat16(const Node& node, bool inputs_do) {
  static const std::set<std::string> kBounded = {"HardSigmoid", "Sigmoid", "Softmax", "Tanh"};
  static const std::set<std::string> kNeverGrow = {
      "Abs",           "AveragePool", "Flatten", "Gather",   "GlobalAveragePool",
      "GlobalMaxPool", "Identity",    "MaxPool", "Neg",      "Pad",
      "Relu",          "Split",       "Squeeze", "Unsqueeze"};
  const std::string& type = node.type();
  if (kBounded.contains(type)) return true;
  if (type == "Clip") {
    const auto is_bound = [](Value bound) { return bound != nullptr && IsFixed(bound); };
    return inputs_do || (is_bound(node.input(1)) && is_bound(node.input(2)));
  }
  const auto moves = [](const auto& reader) { return OnlyMoves(reader.node.GetOperatorType()); };
  if (OnlyMoves(type))
    return inputs_do || std::ranges::any_of(node.outputs()[0].GetConsumers(), moves);
  return inputs_do && kNeverGrow.contains(type);
}

void AddOnce(std::vector<Value>& values, Value value) {
  const auto is_it = [&](Value other) { return other.GetName() == value.GetName(); };
  if (std::none_of(values.begin(), values.end(), is_it)) values.push_back(value);
}

}  // namespace

void KeepQuantizersWithTheirOperators(const std::vector<Node>& nodes, std::vector<bool>& runnable) {
  const std::vector<std::vector<Read>> reads = FindReads(nodes);
  std::vector<bool> is_fusable(nodes.size());  // By the CPU provider, with its quantizers.
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& [value, producer] : reads[i]) {
      if (!producer) continue;
      if (nodes[i].type() == "QuantizeLinear") {
        if (is_fusable[*producer]) runnable[i] = false;
      } else if (!runnable[i] && nodes[*producer].type() == "DequantizeLinear") {
        runnable[*producer] = false;
        is_fusable[i] = true;
      }
    }
  }
}

void KeepFloat16OffTheEdges(const std::vector<Node>& nodes, std::vector<bool>& runnable) {
  const std::vector<std::vector<Read>> reads = FindReads(nodes);
  std::vector<std::pair<size_t, size_t>> bonds;  // Producers and readers that may not be parted.
  std::vector<bool> stays(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t before = bonds.size();
    for (const auto& [value, producer] : reads[i]) {
      if (producer && !stays[*producer] && nodes[i].type() != "Shape" &&
          ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16) {
        bonds.emplace_back(*producer, i);
      }
    }
    stays[i] = StaysInFloat16(nodes[i], bonds.size() == before);
  }
  for (bool changed = !bonds.empty(); std::exchange(changed, false);) {
    const std::vector<size_t> groups = FindGroups(reads, runnable);
    const auto mend = [&](const std::pair<size_t, size_t>& bond) {
      const auto [producer, reader] = bond;
      if (runnable[producer] && runnable[reader] && groups[producer] == groups[reader]) return;
      changed |= runnable[producer] || runnable[reader];
      runnable[producer] = runnable[reader] = false;
    };
    std::for_each(bonds.begin(), bonds.end(), mend);
    std::for_each(bonds.rbegin(), bonds.rend(), mend);
  }
}

std::vector<Partition> FindPartitions(const std::vector<Node>& nodes,
                                      const std::vector<bool>& runnable) {
  const std::vector<std::vector<Read>> reads = FindReads(nodes);
  const std::vector<size_t> groups = FindGroups(reads, runnable);
  std::map<size_t, Partition> by_group;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& [value, producer] : reads[i]) {
      if (producer && groups[*producer] == groups[i]) continue;
      if (runnable[i]) AddOnce(by_group[groups[i]].inputs, value);
      if (producer && runnable[*producer]) AddOnce(by_group[groups[*producer]].outputs, value);
    }
    if (!runnable[i]) continue;
    Partition& partition = by_group[groups[i]];
    partition.nodes.push_back(&nodes[i]);
    for (const Value& output : nodes[i].outputs()) {
      if (output != nullptr && output.IsGraphOutput()) AddOnce(partition.outputs, output);
    }
  }
  std::vector<Partition> partitions;
  for (auto& [group, partition] : by_group) {
    // ONNX Runtime cannot make a node without outputs.
    if (!partition.outputs.empty()) partitions.push_back(std::move(partition));
  }
  return partitions;
}

}  // namespace padless::onnx
