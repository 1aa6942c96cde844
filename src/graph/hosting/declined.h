// Reading a host's nodes. A front end reports errors by exception, up to the functions that its
// host calls.
#ifndef PADLESS_SRC_GRAPH_HOSTING_DECLINED_H_
#define PADLESS_SRC_GRAPH_HOSTING_DECLINED_H_

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "padless/status.h"
#include "src/graph/model/stored_tensor.h"

namespace padless::front_ends {

using Ints = std::vector<int64_t>;

inline void Check(const Status& status) {
  if (!status.ok()) throw std::runtime_error("padless: " + status.message());
}

template <class T>
T Checked(Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Why a node is left to the host.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void Require(bool condition, const char* reason_if_not) {
  if (!condition) throw Declined(reason_if_not);
}

inline void Accept(const Status& status) {
  if (!status.ok()) throw Declined(status.message());
}

inline Ints IntegersOf(const internal::StoredTensor& tensor) {
  const auto copy = [&](const auto* first) { return Ints(first, first + tensor.size()); };
  if (tensor.view.type() == DataType::kInt32)
    return copy(static_cast<const int32_t*>(tensor.view.data()));
  Require(tensor.view.type() == DataType::kInt64, "an input that must hold integers does not");
  return copy(static_cast<const int64_t*>(tensor.view.data()));
}

// Counts a negative axis from the end.
inline int AxisIn(int64_t axis, int64_t rank) {
  Require(axis >= -rank && axis < rank, "an axis is out of range");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

inline std::vector<int> AxesIn(const Ints& listed, int64_t rank) {
  std::vector<int> axes;
  for (const int64_t axis : listed) {
    Require(std::ranges::count(axes, AxisIn(axis, rank)) == 0, "an axis is listed twice");
    axes.push_back(AxisIn(axis, rank));
  }
  return axes;
}

// Whole numbers with their scales and zero points. Each list has one entry, or one for each index
// of `axis`.
inline internal::StoredTensor WithScales(const ConstTensorView& view, std::vector<float> scales,
                                         std::vector<double> zero_points, int64_t axis) {
  const size_t count = std::max(scales.size(), zero_points.size());
  if (scales.size() == 1) scales.resize(count, float{scales[0]});
  if (zero_points.size() == 1) zero_points.resize(count, double{zero_points[0]});
  internal::StoredTensor tensor = {view, std::move(scales), std::move(zero_points),
                                   count == 1 ? 0 : AxisIn(axis, view.shape().size())};
  Require(!tensor.is_float() && count > 0 && tensor.scales.size() == tensor.zero_points.size() &&
              (count == 1 || std::ssize(tensor.scales) == view.shape()[tensor.axis]),
          "a constant does not match its scales");
  return tensor;
}

}  // namespace padless::front_ends

#endif  // PADLESS_SRC_GRAPH_HOSTING_DECLINED_H_
