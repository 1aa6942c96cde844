// An estimate of what a partition gains and costs, in the units of HostCosts.
#include <algorithm>
#include <span>

#include "src/graph/partition/partition.h"

namespace padless::internal {
namespace {

double ConvolutionSaving(const HostConv& conv, const HostCosts& costs) {
  const std::span kernel = std::span(conv.weights).subspan(2);
  const double direct = conv.multiplies * costs.convolution.direct;
  if (std::ranges::count(kernel, 1) == std::ssize(kernel)) return direct;
  if (kernel.size() != 2 || conv.is_gathered || conv.weights[0] < costs.vector_channels) {
    const double gathered =
        conv.multiplies * static_cast<double>(conv.groups) / static_cast<double>(conv.weights[0]);
    return direct + gathered * costs.convolution.gathering;
  }
  if (conv.groups > 1)
    return conv.weights[1] == 1 ? conv.multiplies * costs.convolution.depthwise : direct;
  const bool takes_winograd = !conv.is_strided && conv.weights[1] >= costs.vector_channels;
  return takes_winograd ? conv.multiplies * costs.convolution.winograd : direct;
}

}  // namespace

double LikelyElements(const std::vector<int64_t>& shape) {
  double elements = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    elements *= static_cast<double>(shape[axis] >= 0 ? shape[axis] : axis == 0 ? 1 : kLikelySize);
  return elements;
}

bool PaysForItsEdges(const HostGraph& graph, const Partition& partition, const HostCosts& costs) {
  double balance = -costs.partition - partition.edge_elements * costs.edge_element;
  double by_fusing = 0;
  bool convolves = false;
  for (const size_t index : partition.nodes) {
    const HostNode& node = graph.nodes[index];
    if (node.host_may_lack_it) return true;
    convolves |= node.conv.has_value();
    balance += node.slow_elements + (node.conv ? ConvolutionSaving(*node.conv, costs) : 0);
    by_fusing += costs.node + node.fusable_elements * costs.fusable_element;
  }
  return balance + (convolves || !costs.fuses ? by_fusing : 0) > 0;
}

}  // namespace padless::internal
