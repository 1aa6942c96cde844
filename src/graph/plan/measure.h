// Prepare's first step: every node's shape, and every operator's stage.
#ifndef PADLESS_SRC_GRAPH_PLAN_MEASURE_H_
#define PADLESS_SRC_GRAPH_PLAN_MEASURE_H_

#include <vector>

#include "src/graph/model/node.h"
#include "src/ops/operator_stage.h"

namespace padless::internal {

struct Measured {
  Shape shape;
  int64_t number = 0;  // The value of a size; where a slice begins; the input that an Either is.
  StagePointer stage;  // Of an operator, a product, a norm or a softmax.
};

// By node. Checks all that depends on sizes.
Result<std::vector<Measured>> MeasureNodes(const GraphImpl& graph,
                                           const std::vector<Shape>& input_shapes,
                                           const std::vector<int64_t>& input_sizes);

// By node: itself, or the earlier node that it is for these shapes. That holds for an EitherNode,
// and for a reshape or a broadcast that changes nothing. Those would keep their neighbours from
// fusing.
std::vector<NodeId> FindSameNodes(const GraphImpl& graph, const std::vector<Measured>& measured);

// The graph in which nodes read those earlier ones. Nodes keep their numbers.
std::shared_ptr<const GraphImpl> Settle(std::shared_ptr<const GraphImpl> graph,
                                        const std::vector<NodeId>& same_as);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PLAN_MEASURE_H_
