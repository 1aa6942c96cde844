// Owning the constants and the weights of graphs, with one copy of each however often it is used.
#ifndef PADLESS_SRC_GRAPH_MODEL_CONSTANTS_H_
#define PADLESS_SRC_GRAPH_MODEL_CONSTANTS_H_

#include <memory>
#include <string_view>
#include <unordered_map>

#include "src/graph/model/node.h"
#include "src/ops/checked_view.h"

namespace padless::internal {

inline size_t Digest(const void* data, size_t bytes) {
  return std::hash<std::string_view>()({static_cast<const char*>(data), bytes});
}

// Equal ones are found by their contents. That also serves a caller who reuses one buffer for
// different weights, or who converts the same weights anew for each use.
class Constants {
 public:
  // A dense copy of `source`, with its axes in `order`.
  Result<ConstantNode> Copy(const Machine& machine, const ConstTensorView& source,
                            const AxisOrder& order = kSameOrder);
  ConstantNode Keep(Tensor tensor);
  ConvNode Keep(ConvProblem problem);
  // Does not hold the weights, which `read` makes from `stored` whenever they are needed.
  ConvNode Keep(ConvProblem problem, const StoredTensor& stored,
                std::function<std::vector<float>()> read);

 private:
  ConvNode Share(ConvProblem problem, size_t key, std::shared_ptr<PlainWeights> weights);

  // By KeyOf. An entry does not keep its contents alive.
  std::unordered_multimap<size_t, std::weak_ptr<const Tensor>> tensors_;
  std::unordered_multimap<size_t, std::weak_ptr<PlainWeights>> weights_;
};

inline ConstTensorView ViewOfConstant(const Node& node) {
  return {node.As<ConstantNode>()->elements.get(), node.type, node.As<ConstantNode>()->shape};
}

// Whether other nodes hold the same weights too, and those are so large that a copy for this node
// would cost more than it could gain.
inline bool SharesLargeWeights(const ConvNode& conv) {
  constexpr size_t kLargeWeights = 16 << 10;
  return conv.weights.use_count() > 1 && conv.weights->size() >= kLargeWeights;
}

// The same convolution over `axes` spatial axes. Its kernel must be 1 on all, before and after.
ConvNode WithSpatialRank(ConvNode pointwise, int axes);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_MODEL_CONSTANTS_H_
