// A front end reports errors by exception, up to the functions that its host calls.
#ifndef PADLESS_SRC_GRAPH_HOSTING_DECLINED_H_
#define PADLESS_SRC_GRAPH_HOSTING_DECLINED_H_

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "padless/status.h"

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

}  // namespace padless::front_ends

#endif  // PADLESS_SRC_GRAPH_HOSTING_DECLINED_H_
