// The stage of a plan: a Stage that follows the planner's runs, and can describe itself.
#ifndef PADLESS_SRC_OPS_OPERATOR_STAGE_H_
#define PADLESS_SRC_OPS_OPERATOR_STAGE_H_

#include <memory>
#include <utility>
#include <vector>

#include "kernels/epilogue/args.h"
#include "padless/planner.h"
#include "src/base/errors.h"
#include "src/exec/stage.h"
#include "src/ops/checked_view.h"
#include "src/planner/runs.h"

namespace padless::internal {

class PanelMatrix;

struct Geometry {
  Shape input_shape;
  Shape output_shape;
  // One per dimension but the channels, the batch included; Pad has one for the channels too.
  std::vector<AxisPlan> axes;
  // Whether `axes` are those of a forward pass, and so lead from this output to this input.
  bool backward = false;
  std::vector<Pads> pads;

  int row_axis() const { return input_shape.size() > 1 ? 1 : 0; }
  Box OutputPixels() const { return Box::Whole(output_shape, static_cast<int>(axes.size())); }
};

// The geometry of an activation whose spatial axes are plan_axis(0), plan_axis(1) and so on.
template <class PlanOneAxis>
Result<Geometry> PlanSpatialAxes(const Shape& input_shape, int64_t output_channels,
                                 const PlanOneAxis& plan_axis) {
  Geometry geometry;
  geometry.input_shape = input_shape;
  geometry.output_shape = {input_shape[0]};
  geometry.axes.reserve(input_shape.size() - 1);
  geometry.pads.reserve(input_shape.size() - 2);
  geometry.axes.push_back(PlanIdentityAxis(input_shape[0]));
  for (int axis = 0; axis + 2 < input_shape.size(); ++axis) {
    Result<AxisPlan> planned = plan_axis(axis);
    if (!planned.ok()) return OnAxis(axis, planned.status());
    geometry.output_shape.push_back(planned->geometry.output_size);
    geometry.pads.push_back(planned->geometry.pads);
    geometry.axes.push_back(*std::move(planned));
  }
  geometry.output_shape.push_back(output_channels);
  PADLESS_RETURN_IF_ERROR(CheckShape("output", geometry.output_shape).status());
  return geometry;
}

// The geometry of a stage whose pixels each read their own place.
inline Geometry PointwiseGeometry(const Shape& output_shape, int64_t input_channels) {
  Geometry geometry = {output_shape, output_shape, {}, false, {}};
  geometry.input_shape[output_shape.size() - 1] = input_channels;
  for (int axis = 0; axis + 1 < output_shape.size(); ++axis)
    geometry.axes.push_back(PlanIdentityAxis(output_shape[axis]));
  return geometry;
}

// The operands that a stage takes.
struct Signature {
  DataType input;
  DataType output;
  bool takes_residual = false;
  bool takes_indices = false;
  bool needs_forward_input = false;
};

// It may refer to its operator, which the plan keeps alive.
class OperatorStage : public Stage {
 public:
  OperatorStage(Geometry&& geometry, Signature signature, ChannelBlocks blocks)
      : Stage(blocks), geometry_(std::move(geometry)), signature_(signature) {}

  const Geometry& geometry() const { return geometry_; }
  const Signature& signature() const { return signature_; }
  // For Plan::algorithm.
  virtual const char* algorithm() const = 0;
  // For Plan::Describe, if this shape is walked in a special way.
  virtual const char* walk() const { return ""; }

  // For StepProfile::multiplies.
  virtual double Multiplies() const { return 0; }

  // Whether each output pixel reads the input pixel in its own place, and no other.
  virtual bool IsPointwise() const { return false; }

  // The form of Operands::weights, if the stage takes that.
  virtual const PanelMatrix* computed_weights() const { return nullptr; }

  // The activation that follows the sum and the residual, which a graph may set before the first
  // use. Null if the stage has no such place, or its operator has filled it.
  virtual kernels::Curve* FreeCurve() { return nullptr; }
  // Fills that free place with a PReLU, if the stage can. There is a slope for each channel.
  virtual bool TakeSlopes(const float* /*slopes*/) { return false; }

  void VisitInputs(int axis, Interval outputs, FunctionRef<Interval> visit) const override {
    if (geometry_.backward) return VisitOutputsReading(geometry_.axes[axis], outputs, visit);
    VisitInputsRead(geometry_.axes[axis], outputs, visit);
  }

 private:
  Geometry geometry_;
  Signature signature_;
};

using StagePointer = std::unique_ptr<OperatorStage>;

template <class Impl, class... Args>
StagePointer Staged(Args&&... args) {
  return std::make_unique<Impl>(std::forward<Args>(args)...);
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_OPERATOR_STAGE_H_
