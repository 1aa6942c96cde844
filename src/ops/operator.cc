// The public Operator, and the checks that operators share.
#include "padless/operator.h"

#include <utility>

#include "src/base/limits.h"
#include "src/ops/operator_impl.h"

namespace padless {
namespace internal {

Status CheckWindowLimits(std::span<const AxisSpec> axes) {
  if (axes.size() > kMaxSpatialRank) {
    return Unsupported("kernel has ", axes.size(), " axes; the limit is ", kMaxSpatialRank);
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    for (const auto& [name, value] : {std::pair{"kernel", axes[i].kernel},
                                      {"stride", axes[i].stride},
                                      {"dilation", axes[i].dilation},
                                      {"upsample", axes[i].upsample},
                                      {"a pad", std::max(axes[i].pads.lo, axes[i].pads.hi)}}) {
      if (value <= kMaxWindowValue) continue;
      return OnAxis(i, Unsupported(name, " is ", value, "; the limit is ", kMaxWindowValue));
    }
  }
  return {};
}

Status CheckActivationRank(const Shape& shape, size_t spatial_rank) {
  if (static_cast<size_t>(shape.size()) == spatial_rank + 2) return {};
  return Invalid("input shape is ", shape, "; it must be [batch, ", spatial_rank,
                 " spatial sizes, channels]");
}

Status RefuseOutputSize(const PrepareOptions& options) {
  if (options.output_size.empty()) return {};
  return Invalid("output_size is ", Dims(options.output_size),
                 "; only a transposed convolution or a pooling gradient takes one, or a resize");
}

}  // namespace internal

Operator::Operator(std::shared_ptr<const internal::OperatorImpl> impl) : impl_(std::move(impl)) {}

Isa Operator::isa() const { return impl_->machine().kernels->isa; }

size_t Operator::packed_bytes() const { return impl_->PackedBytes(); }

Result<Plan> Operator::Prepare(const Shape& input_shape, const PrepareOptions& options) const {
  const internal::ScopedFloatMode mode(internal::FloatMode::Default());
  return internal::CatchOutOfMemory([&]() -> Result<Plan> {
    PADLESS_RETURN_IF_ERROR(internal::CheckShape("input", input_shape).status());
    auto plan = std::make_shared<internal::PlanImpl>();
    plan->op = impl_;
    PADLESS_ASSIGN_OR_RETURN(plan->stage, impl_->Prepare(input_shape, options));
    return Plan(std::move(plan));
  });
}

Result<Tensor> Operator::Apply(const ConstTensorView& input, const PrepareOptions& prepare_options,
                               const RunOptions& run_options) const {
  return internal::CatchOutOfMemory([&]() -> Result<Tensor> {
    if (run_options.output_rows) {
      return internal::Invalid("output_rows is set; Apply computes all rows, so use Plan::Run");
    }
    PADLESS_ASSIGN_OR_RETURN(const Plan plan, Prepare(input.shape(), prepare_options));
    PADLESS_ASSIGN_OR_RETURN(Tensor output,
                             Tensor::Allocate(plan.output_type(), plan.output_shape()));
    PADLESS_RETURN_IF_ERROR(plan.Run(input, output, run_options));
    return output;
  });
}

}  // namespace padless
