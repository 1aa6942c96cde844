// Skipping the multiplies by zero, which after a ReLU are about half of all.
//
// The sparse tile gives the direct tile's bits, so each group of pixels can take whichever is
// faster for the zeros that a sample of it has.
#ifndef PADLESS_SRC_OPS_CONV_DIRECT_ZERO_SKIPPER_H_
#define PADLESS_SRC_OPS_CONV_DIRECT_ZERO_SKIPPER_H_

#include <span>

#include "src/ops/conv/direct/direct_filter.h"

namespace padless::internal {

class ZeroSkipper {
 public:
  // The weights must be finite too, since a zero times infinity counts.
  static bool Serves(const kernels::DirectKernel& kernel, const FilterShape& shape,
                     const ConvSpec& spec);
  // Of the direct tile's, for choosing an algorithm.
  static double LikelyShareOfTime(const kernels::DirectKernel& kernel, const ConvProblem& problem,
                                  double pixels);

  ZeroSkipper(const DirectFilter& filter, const CacheSizes& caches, ScratchLayout& layout);

  // The panels that a task should have, so that they fill the sparse tile.
  int64_t PanelsAtOnce() const;

  // As DirectFilter::Convolve. It hands the parts that have too few zeros to `dense`.
  void Convolve(std::span<const AxisPlan> axes, const Region& region, const Addressing& addressing,
                const kernels::Epilogue& epilogue, Scratch scratch,
                FunctionRef<const Region&> dense) const;

 private:
  // Lists the pixels and their inputs, which start `input` bytes into each tap.
  void Gather(std::span<const AxisPlan> axes, const Box& pixels, int64_t input,
              const Addressing& addressing, Scratch scratch) const;
  double ShareOfZeros(int64_t pixels, Scratch scratch) const;

  const DirectFilter& filter_;
  const FilterShape& shape_;
  int64_t l1_;
  ScratchArray<Offsets> pixels_;
  ScratchArray<const char*> inputs_;
  ScratchArray<char> sums_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_DIRECT_ZERO_SKIPPER_H_
