// Boxes of indices, and cutting them up.
#ifndef PADLESS_SRC_EXEC_BOX_H_
#define PADLESS_SRC_EXEC_BOX_H_

#include <array>
#include <cstdint>

#include "padless/tensor.h"
#include "padless/window.h"
#include "src/base/integers.h"

namespace padless::internal {

// A range of indices on each axis, outermost first.
struct Box {
  int rank = 0;
  std::array<Interval, kMaxRank> ranges = {};

  // All of the first `rank` dimensions of `shape`.
  static Box Whole(const Shape& shape, int rank);
  int64_t Volume() const;
  // This box with one more axis, innermost.
  Box With(Interval range) const;
};

// A box cut into nearly equal boxes, numbered in row-major order.
class Grid {
 public:
  // Keeps inner axes whole as far as `max_volume` allows.
  Grid(const Box& whole, int64_t max_volume);
  Grid(const Box& whole, const Dims& max_lengths);

  // Cuts further, outer axes first, into at least `parts` boxes if there are that many pixels, and
  // into a multiple of `multiple` where that is easy.
  void Refine(int64_t parts, int64_t multiple);

  int64_t size() const;
  Box operator[](int64_t index) const;

 private:
  Box whole_;
  std::array<int64_t, kMaxRank> parts_ = {};
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_BOX_H_
