// The two places where a program runs: as a pass of its own, or beside an operator.
#ifndef PADLESS_SRC_OPS_ELEMENTWISE_STAGES_H_
#define PADLESS_SRC_OPS_ELEMENTWISE_STAGES_H_

#include <utility>

#include "src/ops/elementwise/program.h"
#include "src/ops/operator_stage.h"
#include "src/runtime/caches.h"

namespace padless::internal {

// Its pixels are the elements, and its inputs are Operands::arguments.
class ProgramStage final : public Stage {
 public:
  explicit ProgramStage(Program program);

  Cost CostOf(const Box& pixels) const override;

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override;

  Program program_;
  ScratchArray<float> registers_;
};

// An operator with a program on either side, each applied to a part while that is in cache.
// Operands::arguments are the prologue's, then the epilogue's.
class FusedStage final : public Stage {
 public:
  // Whether a stage can have an epilogue with a result of this type. That takes the place of the
  // stage's own, whose pixels must have channels.
  static bool CanHost(const OperatorStage& stage, DataType result);

  // The prologue, if there is one, gives the float input of a pointwise stage, in place of
  // Operands::input. The epilogue finds the stage's result in an argument that is the output.
  FusedStage(Program prologue, StagePointer stage, Program epilogue, const CacheSizes& caches);

  void VisitInputs(int axis, Interval outputs, FunctionRef<Interval> visit) const override {
    stage_->VisitInputs(axis, outputs, visit);
  }
  void VisitPixels(const Region& region, FunctionRef<const Box&> visit) const override {
    stage_->VisitPixels(region, visit);
  }
  Cost CostOf(const Box& pixels) const override;

 private:
  Interval InputChannels(Interval outputs) const override;
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override;
  void ComputeAndFinish(const Region& region, const Operands& operands, Scratch scratch) const;

  Program prologue_;
  StagePointer stage_;
  Program epilogue_;
  int64_t cached_pixels_;  // So many pixels' inputs or outputs stay in L2.
  ScratchArray<char> inner_;
  ScratchArray<float> registers_;
  ScratchArray<float> staged_;  // The prologue's results.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_ELEMENTWISE_STAGES_H_
