// What the convolution algorithms share: the checked options, and the planning of a shape.
#ifndef PADLESS_SRC_OPS_CONV_CONV_BASE_H_
#define PADLESS_SRC_OPS_CONV_CONV_BASE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "padless/conv.h"
#include "src/ops/conv/filter.h"
#include "src/ops/conv/output_stage.h"
#include "src/ops/operator_impl.h"
#include "src/planner/border.h"

namespace padless::internal {

struct ConvSpec {
  FilterShape filter;
  std::vector<AxisSpec> axes;  // Without input sizes.
  bool transposed = false;
  std::vector<int64_t> output_padding;
  std::vector<MergedTaps> merged_taps;  // Per axis, if the packed kernel has merged taps.

  DataType input_type = DataType::kFloat32;
  DataType output_type = DataType::kFloat32;
  int32_t input_zero_point = 0;
  // What a left-out tap stands for; when quantized, in steps from the zero point.
  float border_value = 0;
  OutputStage output_stage;

  bool quantized() const { return input_type != DataType::kFloat32; }
};

class ConvBase : public OperatorImpl {
 public:
  ConvBase(const KernelTable& table, ConvSpec spec) : OperatorImpl(table), spec_(std::move(spec)) {}

  Status Prepare(const PrepareOptions& options, PlanImpl& plan) const final;

 protected:
  // Sets the plan's algorithm and slot_bytes.
  virtual void Complete(PlanImpl& plan) const = 0;

  const ConvSpec& spec() const { return spec_; }

  // A spatial axis of a forward convolution, by coordinate.
  PaddedAxis Padded(const PlanImpl& plan, int axis) const {
    AxisSpec sized = spec_.axes[axis];
    sized.input_size = plan.input_shape[axis + 1];
    return {sized, plan.pads[axis]};
  }

 private:
  ConvSpec spec_;
};

// The algorithms. Each takes any convolution that its predicate accepts.
MadeOperator MakeDirectConv(const KernelTable& table, ConvSpec spec, Filter filter);

bool CanSlide(const KernelTable& table, const ConvSpec& spec);
MadeOperator MakeSlidingConv(const KernelTable& table, ConvSpec spec, const Filter& filter);

bool CanUseWinograd(const ConvSpec& spec, const Filter& filter);
MadeOperator MakeWinogradConv(const KernelTable& table, ConvSpec spec, const Filter& filter,
                              int tile);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_CONV_BASE_H_
