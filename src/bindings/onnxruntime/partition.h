// Grouping the nodes that padless can run, and choosing the groups that are worth taking.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_PARTITION_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_PARTITION_H_

#include <vector>

#include "src/bindings/onnxruntime/node.h"

namespace padless::onnx {

struct Partition {
  std::vector<const Node*> nodes;
  // The values that cross its edge, constants aside.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
};

// The CPU provider fuses an operator with the DequantizeLinear and QuantizeLinear around it. So
// where it gets the operator, it must get those too.
void KeepQuantizersWithTheirOperators(const std::vector<Node>& nodes, std::vector<bool>& runnable);

// The CPU provider computes a float16 model in float32, and mostly does not round between its
// nodes. At our edges it must, and a value beyond 65504 would become infinite. So this leaves it
// all the nodes that would put an edge on a value that could be so large.
void KeepFloat16OffTheEdges(const std::vector<Node>& nodes, std::vector<bool>& runnable);

// Connected groups of the nodes that are `runnable`. Each can become one node without making a
// cycle, whichever of the others do. `nodes` is sorted, and must outlive the result.
std::vector<Partition> FindPartitions(const std::vector<Node>& nodes,
                                      const std::vector<bool>& runnable);

// Whether it should save more time than the conversions of layout at its edge take.
bool PaysForItsEdges(const Partition& partition);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_PARTITION_H_
