// Running a Model through the library, and comparing the outputs with its reference.
#ifndef PADLESS_TESTS_GRAPH_CHECK_MODEL_H_
#define PADLESS_TESTS_GRAPH_CHECK_MODEL_H_

#include <string>
#include <vector>

#include "src/runtime/caches.h"
#include "tests/graph/dense_buffer.h"
#include "tests/graph/model.h"

namespace padless::testing {

std::vector<Shape> InputShapes(const Model& model, int trial);

// The tensors for one call of a plan.
struct GraphCall {
  GraphCall(const Model& model, int trial, const GraphPlan& plan, Guard guard = Guard::kAfter);
  // With inputs of other shapes, that hold small whole numbers.
  GraphCall(const Model& model, const std::vector<Shape>& shapes, const GraphPlan& plan);

  std::vector<Array> ReadOutputs() const;

  std::vector<DenseBuffer> input_buffers;
  std::vector<DenseBuffer> output_buffers;
  std::vector<ConstTensorView> inputs;
  std::vector<TensorView> outputs;

 private:
  void AddOutputs(const GraphPlan& plan, Guard guard);
};

// Another way to build and run a graph, which may not change its outputs' bits.
struct Variation {
  Executor executor;
  internal::CacheSizes caches;
};

// Builds the graph once, and runs each trial with all tensors and the workspace against guard
// pages. Returns the first fault with a listing of the graph, or "".
std::string FaultOf(const Model& model, Isa isa, const Variation& variation);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_CHECK_MODEL_H_
