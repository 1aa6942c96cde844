// A chain for stages that each take one row to one row, such as the three of attention. It goes
// through the rows in bands, with one tensor between the stages, which they overwrite in turn. So
// that tensor never exists whole, on any number of threads.
#ifndef PADLESS_SRC_EXEC_ROW_CHAIN_H_
#define PADLESS_SRC_EXEC_ROW_CHAIN_H_

#include <vector>

#include "src/exec/chain.h"
#include "src/runtime/caches.h"

namespace padless::internal {

// A Source that names a link stands for the tensor between the stages.
struct RowLink {
  const Stage* stage;
  Source input;
  Source output;
  Source residual;
  Source weights;
  std::vector<Source> arguments = {};
};

// It has its links' pixels and one channel, and finds all its operands among the arguments.
class RowChainStage final : public Stage {
 public:
  // The links' stages must outlive it. The inner tensor has `row_floats` for each of the pixels.
  RowChainStage(std::vector<RowLink> links, const Box& pixels, int64_t row_floats,
                const CacheSizes& caches);

  int64_t band_rows() const { return band_rows_; }

  Cost CostOf(const Box& pixels) const override;

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override;

  std::vector<RowLink> links_;
  int64_t row_floats_;
  int64_t row_bytes_;
  int64_t band_rows_;
  ScratchArray<char> link_scratch_;
  ScratchArray<char> band_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_ROW_CHAIN_H_
