// What the convolution algorithms share: the planning of a shape, and the frame of a stage.
#ifndef PADLESS_SRC_OPS_CONV_CONV_OPERATOR_H_
#define PADLESS_SRC_OPS_CONV_CONV_OPERATOR_H_

#include <utility>
#include <vector>

#include "src/ops/conv/spec.h"
#include "src/ops/operator_impl.h"
#include "src/planner/border.h"

namespace padless::internal {

// `count` inputs that hold what a constant border does.
std::vector<char> BorderValues(const ConvSpec& spec, int64_t count);

class ConvOperator : public OperatorImpl {
 public:
  ConvOperator(const Machine& machine, ConvSpec spec)
      : OperatorImpl(machine), spec_(std::move(spec)) {}

  const ConvSpec& spec() const { return spec_; }

  DataType OutputType(DataType /*input*/) const final { return spec_.types.output; }
  Result<StagePointer> Prepare(const Shape& input_shape, const PrepareOptions& options) const final;

 private:
  virtual Result<StagePointer> MakeStage(Geometry&& geometry) const = 0;

  ConvSpec spec_;
};

class ConvStage : public OperatorStage {
 public:
  ConvStage(const ConvOperator& op, Geometry&& planned, ChannelBlocks blocks);

  const char* algorithm() const override { return spec().algorithm; }
  double Multiplies() const final;
  bool IsPointwise() const final;
  kernels::Curve* FreeCurve() final;
  bool TakeSlopes(const float* slopes) final;

 protected:
  // Without a bias.
  kernels::Epilogue Epilogue() const {
    return {nullptr, curve_, spec().requantizer.Args(), slopes_.empty() ? nullptr : slopes_.data()};
  }
  const ConvSpec& spec() const { return op_.spec(); }
  const CacheSizes& caches() const { return op_.machine().caches; }

  AxisSpec SizedAxis(int axis) const {
    AxisSpec sized = spec().axes[axis];
    sized.input_size = geometry().input_shape[axis + 1];
    return sized;
  }
  // A spatial axis of a forward convolution, by coordinate.
  PaddedAxis Padded(int axis) const { return {SizedAxis(axis), geometry().pads[axis]}; }

  Interval InputChannels(Interval outputs) const final;

 private:
  // Whether its kernel's epilogue counts channels as the output does.
  virtual bool NumbersChannelsPlainly() const { return false; }

  const ConvOperator& op_;
  kernels::Curve curve_;
  std::vector<float> slopes_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_CONV_OPERATOR_H_
