// What an operator must implement. Checks of a call, bands and workspace are common, in run.cc.
#ifndef PADLESS_SRC_OPS_OPERATOR_IMPL_H_
#define PADLESS_SRC_OPS_OPERATOR_IMPL_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "padless/operator.h"
#include "padless/planner.h"
#include "src/base/errors.h"
#include "src/ops/operator_stage.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/machine.h"

namespace padless::internal {

class OperatorImpl {
 public:
  explicit OperatorImpl(const Machine& machine) : machine_(machine) {}
  OperatorImpl(const OperatorImpl&) = delete;
  OperatorImpl& operator=(const OperatorImpl&) = delete;
  virtual ~OperatorImpl() = default;

  static Operator Publish(std::shared_ptr<const OperatorImpl> impl) {
    return Operator(std::move(impl));
  }
  static const OperatorImpl& Of(const Operator& op) { return *op.impl_; }

  const Machine& machine() const { return machine_; }
  virtual int64_t PackedBytes() const { return 0; }

  virtual DataType OutputType(DataType input) const { return input; }

  // `input_shape` has passed CheckShape.
  virtual Result<StagePointer> Prepare(const Shape& input_shape,
                                       const PrepareOptions& options) const = 0;

  // Details for Plan::Describe.
  virtual std::string DescribeKernel() const { return ""; }

 private:
  Machine machine_;
};

class PlanImpl {
 public:
  std::shared_ptr<const OperatorImpl> op;
  StagePointer stage;
};

int64_t WorkspaceBytes(const Stage& stage, int slots);
Status CheckOutputRows(const Geometry& geometry, Interval rows);

// The frame of every Make function: `make(machine)` returns a Result of a shared OperatorImpl. It
// runs in the default floating-point mode, so packed weights do not depend on the caller's.
template <class Make>
Result<Operator> MakeOperator(Isa max_isa, const Make& make) {
  const ScopedFloatMode mode(FloatMode::Default());
  return CatchOutOfMemory([&]() -> Result<Operator> {
    PADLESS_ASSIGN_OR_RETURN(const Machine machine, SelectMachine(max_isa));
    PADLESS_ASSIGN_OR_RETURN(auto impl, make(machine));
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

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_OPERATOR_IMPL_H_
