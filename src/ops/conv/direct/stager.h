// The operator's side of kernels::Staging: the rows in scratch, and the segments that describe
// them.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_STAGER_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_STAGER_H_

#include <cstdint>
#include <span>

#include "kernels/direct/args.h"
#include "src/ops/conv/filter.h"

namespace padless::internal {

class Stager {
 public:
  // Whether the kernel takes its inputs in words, and they must first be flipped or widened, or a
  // tap ends inside a word. One that takes blocks decides for each tile.
  static bool IsNeeded(const kernels::DirectKernel& kernel, const FilterShape& shape, int32_t flip);

  Stager(const kernels::DirectKernel& kernel, const FilterShape& shape);

  // Narrow groups are staged several at a time, tap by tap, since each alone is too short a copy.
  bool JoinsGroups() const { return channels_ > group_inputs_; }
  int64_t ScratchBytes() const { return rows_ * row_bytes_; }

  // Sets the staging and the segments of `args`, which has a pane's pixels. The ranges are in
  // rising order, and there is room for a segment for each.
  void Route(std::span<const kernels::TapRange> ranges, std::span<char> rows,
             std::span<kernels::Segment> segments, kernels::DirectArgs& args) const;

 private:
  kernels::PanelLayout layout_;
  int64_t group_inputs_;
  int64_t rows_;
  int64_t channels_;  // As in kernels::Staging.
  int64_t row_bytes_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_STAGER_H_
