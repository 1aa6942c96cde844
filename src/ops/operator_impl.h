// What an operator must implement. Checks of a call, bands and workspace are common, in run.cc.
#ifndef PADLESS_SRC_OPS_OPERATOR_IMPL_H_
#define PADLESS_SRC_OPS_OPERATOR_IMPL_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "padless/operator.h"
#include "padless/planner.h"
#include "src/base/errors.h"
#include "src/base/function_ref.h"
#include "src/ops/operand.h"
#include "src/ops/panes.h"
#include "src/ops/schedule.h"
#include "src/runtime/cpu.h"
#include "src/runtime/float_mode.h"

namespace padless::internal {

// The optional tensor of RunOptions that a plan takes.
enum class Extra { kNone, kResidual, kIndices, kForwardInput };

class PlanImpl {
 public:
  std::shared_ptr<const OperatorImpl> op;
  Shape input_shape;
  Shape output_shape;
  DataType input_type = DataType::kFloat32;
  DataType output_type = DataType::kFloat32;
  Extra extra = Extra::kNone;

  // One per dimension but the channels, the batch included; Pad has one for the channels too.
  std::vector<AxisPlan> axes;
  // Whether `axes` are those of a forward pass, and so lead from this plan's output to its input.
  bool backward = false;
  // The axes of each pass, for an operator that makes several.
  std::vector<std::vector<AxisPlan>> passes;
  std::vector<Pads> pads;

  const char* algorithm = "";
  int64_t slot_bytes = 0;

  int row_axis() const { return input_shape.size() > 1 ? 1 : 0; }
};

int64_t WorkspaceBytes(const PlanImpl& plan, int slots);
Status CheckOutputRows(const PlanImpl& plan, Interval rows);

// A call that has passed every check. Its output is not empty.
struct Call {
  Addressing addressing;
  const Operand& extra;
  Box outputs;  // On the plan's axes.
  Team team;
};

class OperatorImpl {
 public:
  explicit OperatorImpl(const KernelTable& table) : table_(table) {}
  OperatorImpl(const OperatorImpl&) = delete;
  OperatorImpl& operator=(const OperatorImpl&) = delete;
  virtual ~OperatorImpl() = default;

  static Operator Publish(std::shared_ptr<const OperatorImpl> impl) {
    return Operator(std::move(impl));
  }

  const KernelTable& table() const { return table_; }
  virtual int64_t PackedBytes() const { return 0; }

  // Completes a plan that has only `op` and a checked `input_shape`.
  virtual Status Prepare(const PrepareOptions& options, PlanImpl& plan) const = 0;

  // Must not allocate or fail.
  virtual void Execute(const PlanImpl& plan, const Call& call) const = 0;

  // Visits intervals that cover the input rows which Execute reads for some output rows.
  virtual void VisitInputRows(const PlanImpl& plan, Interval rows,
                              FunctionRef<Interval> visit) const;

  // Details for Plan::Describe.
  virtual std::string DescribeKernel() const { return ""; }

 private:
  const KernelTable& table_;
};

// The frame of every Make function: `make(table)` returns a Result of a shared OperatorImpl. It
// runs in the default floating-point mode, so packed weights do not depend on the caller's.
template <class Make>
Result<Operator> MakeOperator(Isa max_isa, const Make& make) {
  const ScopedFloatMode mode(FloatMode::Default());
  return CatchOutOfMemory([&]() -> Result<Operator> {
    PADLESS_ASSIGN_OR_RETURN(const KernelTable* table, SelectKernels(max_isa));
    PADLESS_ASSIGN_OR_RETURN(auto impl, make(*table));
    return OperatorImpl::Publish(std::move(impl));
  });
}

using MadeOperator = Result<std::shared_ptr<const OperatorImpl>>;

template <class Impl, class... Args>
MadeOperator Made(Args&&... args) {
  return std::shared_ptr<const OperatorImpl>(std::make_shared<Impl>(std::forward<Args>(args)...));
}

// The body of every one-call function.
inline Result<Tensor> ApplyOnce(const Result<Operator>& op, const ConstTensorView& input) {
  if (op.ok()) return op->Apply(input);
  return CatchOutOfMemory([&] { return op.status(); });
}

// Checks a window against the limits of operators, which are tighter than the planner's.
Status CheckWindowLimits(std::span<const AxisSpec> axes);

// Checks that `shape` is [batch, `spatial_rank` sizes, channels].
Status CheckActivationRank(const Shape& shape, size_t spatial_rank);

Status RefuseOutputSize(const PrepareOptions& options);

// Sets the plan's axes and pads to the batch followed by plan_axis(0), plan_axis(1) and so on, and
// returns the shape of their outputs.
template <class PlanOneAxis>
Result<Shape> PlanSpatialAxes(int64_t channels, PlanImpl& plan, const PlanOneAxis& plan_axis) {
  Shape shape = {plan.input_shape[0]};
  plan.axes.push_back(PlanIdentityAxis(shape[0]));
  for (int axis = 0; axis + 2 < plan.input_shape.size(); ++axis) {
    Result<AxisPlan> planned = plan_axis(axis);
    if (!planned.ok()) return OnAxis(axis, planned.status());
    shape.push_back(planned->geometry.output_size);
    plan.pads.push_back(planned->geometry.pads);
    plan.axes.push_back(*std::move(planned));
  }
  shape.push_back(channels);
  PADLESS_RETURN_IF_ERROR(CheckShape("output", shape).status());
  return shape;
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_OPERATOR_IMPL_H_
