// Prepare's first step: every node's shape, and every operator's stage.
#ifndef PADLESS_SRC_GRAPH_MEASURE_H_
#define PADLESS_SRC_GRAPH_MEASURE_H_

#include <vector>

#include "src/graph/node.h"
#include "src/ops/operator_stage.h"

namespace padless::internal {

struct Measured {
  Shape shape;
  int64_t number = 0;  // The value of a size; where a slice begins.
  StagePointer stage;  // Of an operator.
};

inline int64_t Volume(const Shape& shape) { return Box::Whole(shape, shape.size()).Volume(); }

// By node. Checks all that depends on sizes.
Result<std::vector<Measured>> MeasureNodes(const GraphImpl& graph,
                                           const std::vector<Shape>& input_shapes);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_MEASURE_H_
