#include "src/graph/hosting/sparse_weights.h"

#include <cstring>

#include "src/base/errors.h"

namespace padless::internal {
namespace {

// Its functions return whether the lists were sound.
struct Densifier {
  bool FindSteps() {
    const auto& [shape, order, blocked_axes, levels] = weights;
    if (order.size() != shape.size() + blocked_axes.size() || order.size() != levels.size())
      return false;
    const auto rank = static_cast<int>(shape.size());
    std::vector<int64_t> strides(rank, element_bytes);
    for (int axis = rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
    steps.resize(order.size());
    for (size_t level = order.size(); level-- > 0;) {
      if (order[level] < 0 || order[level] >= std::ssize(order)) return false;
      const bool is_in_block = order[level] >= rank;
      const int axis = is_in_block ? blocked_axes[order[level] - rank] : order[level];
      if (axis < 0 || axis >= rank || strides[axis] > std::ssize(dense)) return false;
      if (levels[level].segments.empty() && levels[level].dense_size < 1) return false;
      steps[level] = strides[axis];
      if (is_in_block) strides[axis] *= levels[level].dense_size;
    }
    return true;
  }

  bool Visit(size_t depth, int64_t branch, int64_t place) const {
    if (place < 0 || place >= std::ssize(dense)) return false;
    if (depth == steps.size()) {
      if (branch >= std::ssize(leaves) / element_bytes) return false;
      std::memcpy(&dense[place], &leaves[branch * element_bytes], element_bytes);
      return true;
    }
    const auto& [dense_size, segments, indices] = weights.levels[depth];
    if (segments.empty()) {
      for (int i = 0; i < dense_size; ++i) {
        if (!Visit(depth + 1, branch * dense_size + i, place + i * steps[depth])) return false;
      }
      return true;
    }
    if (branch + 1 >= std::ssize(segments) || segments[branch] < 0 ||
        segments[branch + 1] > std::ssize(indices)) {
      return false;
    }
    for (int i = segments[branch]; i < segments[branch + 1]; ++i) {
      if (!Visit(depth + 1, i, place + indices[i] * steps[depth])) return false;
    }
    return true;
  }

  const SparseWeights& weights;
  std::span<const char> leaves;
  int64_t element_bytes;
  std::span<char> dense;
  std::vector<int64_t> steps = {};  // For each level, in bytes of the dense tensor.
};

}  // namespace

Status Densify(const SparseWeights& weights, std::span<const char> leaves, int64_t element_bytes,
               std::span<char> dense) {
  Densifier densifier = {weights, leaves, element_bytes, dense};
  if (densifier.FindSteps() && densifier.Visit(0, 0, 0)) return {};
  return Invalid("its sparse weights are damaged");
}

}  // namespace padless::internal
