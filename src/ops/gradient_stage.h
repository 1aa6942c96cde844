// What the gradients of padding and pooling share: each output is a sum of incoming gradients.
#ifndef PADLESS_SRC_OPS_GRADIENT_STAGE_H_
#define PADLESS_SRC_OPS_GRADIENT_STAGE_H_

#include "src/ops/operator_stage.h"

namespace padless::internal {

// Where the terms are added: the output itself, or doubles in scratch.
struct Sums {
  Operand operand;
  DataType type;
};

class GradientStage : public OperatorStage {
 public:
  // With several `passes`, each may use only its share of the error that a gradient is allowed.
  GradientStage(Geometry&& planned, Signature signature, ChannelBlocks blocks, int passes = 1);

 private:
  // Adds all terms of the elements of `box`, which has every dimension of the output. An element
  // receives them in an order that does not depend on the box.
  virtual void AddTerms(const Box& box, const Operands& operands, const Sums& sums,
                        Scratch scratch) const = 0;

  void ComputeRegion(const Region& region, const Operands& operands, Scratch scratch) const final;

  // Where an element may have so many terms that a float would drift, the output goes through
  // doubles, in blocks of this shape.
  Shape block_shape_;
  ScratchArray<double> doubles_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_GRADIENT_STAGE_H_
