// Choosing which parts of a host's model padless takes. A front end describes the model and the
// host's costs in the plain data below, so nothing here knows any engine.
#ifndef PADLESS_SRC_GRAPH_PARTITION_PARTITION_H_
#define PADLESS_SRC_GRAPH_PARTITION_PARTITION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace padless::internal {

// A tensor of the model that is not constant.
struct HostValue {
  std::optional<size_t> producer = {};
  double elements = 0;  // A guess will do, since only speed depends on it. Sizes count as 0.
  bool is_model_output = false;
  // The host computes float16 values in float32, and mostly does not round between its nodes. At
  // our edges it must, and a value beyond 65504 would become infinite.
  bool is_float16 = false;
  // Inside a partition it is kept in another form than the host's, so it cannot cross an edge.
  bool stays_inside = false;
};

// What a size that varies is taken for, unless it is a batch.
inline constexpr int64_t kLikelySize = 64;
// For HostValue::elements, from a shape in which such sizes are negative.
double LikelyElements(const std::vector<int64_t>& shape);

struct HostConv {
  double multiplies = 0;
  std::vector<int64_t> weights;  // [outputs, inputs of a group, kernel...], or [inputs, ...].
  int64_t groups = 1;
  bool is_strided = false;
  bool is_gathered = false;  // The host has no direct kernel of its kind; see HostCosts.
};

struct HostNode {
  enum class Role { kOther, kQuantizes, kDequantizes, kOnlyMeasures, kUnpacksWeights };
  // How large its results can be, on the host too.
  enum class Range { kAny, kThatOfInputs, kWithinFloat16 };

  // Why it is left to the host; empty if it is not.
  std::string obstacle = {};
  std::vector<size_t> reads = {};  // A node with a body also reads the outer values that it names.
  std::vector<size_t> unpackers = {};  // The nodes that make its weights of other constants.
  Role role = Role::kOther;
  Range range = Range::kAny;
  std::optional<HostConv> conv = {};
  // The elements that the host would write in a pass of its own, and we in a neighbour's.
  double fusable_elements = 0;
  // What its kernel takes beyond ours even by itself, in the units of HostCosts.
  double slow_elements = 0;
  bool host_may_lack_it = false;  // Then the model might not even load without us.
  std::string type = {};          // For DescribeChoice.
};

struct HostGraph {
  std::vector<HostNode> nodes;  // Producers come before their readers.
  std::vector<HostValue> values;
};

// What the host's own kernels cost beyond ours. The unit is the time to convert one element between
// the host's layout and ours, which is what each element on an edge costs.
struct HostCosts {
  double partition;        // Entering one.
  double node;             // Starting one of the host's.
  double fusable_element;  // See HostNode::fusable_elements.
  struct {
    // For each multiply, by the algorithm that we would use.
    double direct;
    double depthwise;
    double winograd;
    // The host first gathers the windows into a copy, unless the convolution is 2-D and has at
    // least `vector_channels` outputs. This is for each element of that copy.
    double gathering;
  } convolution;
  int64_t vector_channels;
  // Whether it fuses nodes itself, as in attention and between quantizing nodes. A partition
  // without a convolution must then pay by its slow elements alone.
  bool fuses = true;
  double edge_element = 1;  // Less for a host that has our layout.
};

struct Partition {
  std::vector<size_t> nodes;
  double edge_elements = 0;  // Of all the values that cross its edge.
};

// Given the readers of each node: an order in which producers come first, and which is otherwise as
// near to that of the numbers as it can be.
std::vector<size_t> ProducersFirst(const std::vector<std::vector<size_t>>& readers);

// Connected groups of the nodes without an obstacle. Each can become one node of the host's without
// making a cycle, whichever of the others do. With `costs`, only those that should pay are
// returned. Each node that is left out here gets an obstacle that says why.
std::vector<Partition> ChoosePartitions(HostGraph& graph, const std::optional<HostCosts>& costs);

// After that choice: the nodes to take from the host, in order. They include each that unpacks
// weights for ours alone. It is in no partition and never runs, since we read what it reads.
std::vector<size_t> NodesToTake(const HostGraph& graph);

// A line for each partition, and for each node that is left. padless/_interpreters.py reads them.
std::string DescribeChoice(const HostGraph& graph, const std::vector<Partition>& partitions);

// Whether it should save more time than the conversions of layout at its edge take.
bool PaysForItsEdges(const HostGraph& graph, const Partition& partition, const HostCosts& costs);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PARTITION_PARTITION_H_
