// Owning the constants and the weights of graphs, with one copy of each however often it is used.
#ifndef PADLESS_SRC_GRAPH_MODEL_CONSTANTS_H_
#define PADLESS_SRC_GRAPH_MODEL_CONSTANTS_H_

#include <algorithm>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "src/graph/model/node.h"
#include "src/ops/checked_view.h"

namespace padless::internal {

inline size_t Digest(const void* data, size_t bytes) {
  return std::hash<std::string_view>()({static_cast<const char*>(data), bytes});
}

// Finds equal contents. Going by contents rather than by address also serves a caller who reuses
// one buffer for different weights, or who converts the same weights anew for each use.
template <class Owner>
class Interner {
 public:
  // The owner of an earlier block with these bytes, if that still lives; otherwise `owner`.
  std::shared_ptr<Owner> Intern(std::shared_ptr<Owner> owner, const void* data, int64_t size) {
    // Real weights differ within their first few, so the rest need not be hashed.
    constexpr size_t kHashedBytes = 256;
    const std::string_view bytes(static_cast<const char*>(data), size);
    const size_t key = Digest(data, std::min(bytes.size(), kHashedBytes)) + bytes.size();
    for (auto [entry, end] = entries_.equal_range(key); entry != end; ++entry) {
      std::shared_ptr<Owner> earlier = entry->second.first.lock();
      if (earlier != nullptr && entry->second.second == bytes) return earlier;
    }
    entries_.emplace(key, std::pair(std::weak_ptr(owner), bytes));
    return owner;
  }

 private:
  std::unordered_multimap<size_t, std::pair<std::weak_ptr<Owner>, std::string_view>> entries_;
};

class Constants {
 public:
  // A dense copy of `source`, with its axes in `order`.
  Result<ConstantNode> Copy(const Machine& machine, const ConstTensorView& source,
                            const AxisOrder& order = kSameOrder);
  ConstantNode Keep(Tensor tensor);
  ConvNode Keep(ConvProblem problem);

 private:
  Interner<const void> tensors_;
  Interner<std::vector<float>> weights_;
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
