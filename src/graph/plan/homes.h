// Choosing where each computed tensor is written. Its home is the place where a later node wants
// it, a part of a concatenation or an output, so that no copy need take it there.
#ifndef PADLESS_SRC_GRAPH_PLAN_HOMES_H_
#define PADLESS_SRC_GRAPH_PLAN_HOMES_H_

#include <optional>
#include <vector>

#include "src/graph/plan/measure.h"
#include "src/graph/plan/plan.h"

namespace padless::internal {

class Homes {
 public:
  // A stretch of a concatenation.
  struct Part {
    NodeId node;
    int64_t first;  // Along the axis.
  };

  // Adds to `buffers`, which start with the graph's inputs and then its outputs.
  Homes(const GraphImpl& graph, const std::vector<Measured>& measured,
        std::vector<Buffer>& buffers);

  // Where slices of one tensor are joined again in their order, that tensor is the part.
  const std::vector<Part>& PartsOf(NodeId concat) const { return parts_[concat]; }

  // The axis that the node's readers want contiguous, or -1.
  int WantedAxis(NodeId id) const { return wanted_axis_[id]; }

  Placement OfOutput(size_t index) const;

  // The node's home, if it has one in which `inner_axis` is contiguous (any, for -1). Else new
  // memory.
  Placement Choose(NodeId id, int inner_axis, int depth = 0);
  Placement NewMemory(NodeId id, int inner_axis) {
    return NewMemory(measured_[id].shape, graph_.nodes[id].type, inner_axis);
  }
  Placement NewMemory(const Shape& shape, DataType type, int inner_axis);

  // Chosen when it is first asked for, by the concatenation or by the producer of a part, which
  // suggests a contiguous axis.
  Placement OfConcat(NodeId id, int suggested_axis, int depth = 0);

  bool IsContiguous(NodeId id, const Placement& placement, int axis) const;

 private:
  void ListParts(NodeId concat);
  void PassWishesToInputs(NodeId id);
  std::optional<Placement> HomeOf(NodeId id, int inner_axis, int depth);

  const GraphImpl& graph_;
  const std::vector<Measured>& measured_;
  std::vector<Buffer>& buffers_;
  std::vector<std::vector<Part>> parts_;
  std::vector<int> wanted_axis_;
  std::vector<int> output_;  // The first that the node is, or -1.
  // The concatenation or the view that leads to its home; itself, if any row-major memory will do.
  std::vector<NodeId> taker_;
  std::vector<Placement> concats_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_HOMES_H_
