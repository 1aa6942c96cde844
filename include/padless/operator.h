// The three steps that every operator shares:
//
//   Result<Operator> conv = MakeConv(weights, bias, options);  // Per model: packs the weights.
//   Result<Plan> plan = conv->Prepare(input.shape());          // Per shape: microseconds.
//   Status status = plan->Run(input, output, run_options);     // Per inference.
//
// Operators and plans are immutable handles. They are cheap to copy, may be used from any number of
// threads at once, and keep alive what they need: a plan outlives its operator safely.
#ifndef PADLESS_OPERATOR_H_
#define PADLESS_OPERATOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "padless/executor.h"
#include "padless/export.h"
#include "padless/isa.h"
#include "padless/status.h"
#include "padless/tensor.h"
#include "padless/window.h"

namespace padless {

namespace internal {
class OperatorImpl;
class PlanImpl;
}  // namespace internal

struct PrepareOptions {
  // The output's spatial size, where the input's does not settle it. Optional for a transposed
  // convolution, required for a pooling gradient (it is the forward input's) and for a resize
  // without scales, otherwise refused.
  std::vector<int64_t> output_size = {};
};

struct RunOptions {
  // Scratch memory of at least Plan::WorkspaceBytes(executor.concurrency), of any alignment and
  // contents, for one call at a time. With it Run allocates nothing; if null, it allocates its own.
  void* workspace = nullptr;
  size_t workspace_bytes = 0;

  Executor executor = {};

  // For a convolution to floats, optional: added before the activation. It has the output's shape,
  // and may be the output itself.
  ConstTensorView residual = {};

  // For a float max pool, optional: kInt64 of the output's shape. It receives the row-major
  // position, among the input's spatial dimensions, of the first NaN or else the first maximum in
  // each window, or -1 for a window without data.
  TensorView indices = {};

  // For the gradient of a max pool, required: the whole input of the forward pass.
  ConstTensorView forward_input = {};

  // Computes only these output rows, with the bits of a whole run. A row is an index of dimension 1
  // (of dimension 0 in a tensor of rank 1).
  std::optional<Interval> output_rows = {};

  // With `output_rows`, the tensors may be bands of consecutive rows; these are the numbers of
  // their first rows. The input must cover Plan::InputRows. Residual and indices follow the output.
  int64_t input_first_row = 0;
  int64_t output_first_row = 0;
};

// An operator fitted to one input shape.
class PADLESS_API Plan {
 public:
  // Moving copies, so that no handle is ever empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;

  // The references that these return last as long as the plan.
  const Shape& output_shape() const;
  DataType output_type() const;
  // The resolved pads of each spatial axis (for Pad, of each dimension; for a resize, none).
  const std::vector<Pads>& pads() const;
  // The algorithm's name, such as "direct" or "winograd", for people. The text is static.
  const char* algorithm() const;

  // The shapes, pads, runs and kernel, for people.
  Result<std::string> Describe() const;

  // The workspace that Run needs for this Executor::concurrency. For 0 or less, that is OpenMP's
  // thread limit at this moment; Run refuses the workspace if the limit has grown since.
  size_t WorkspaceBytes(int concurrency) const;

  // Sorted, disjoint intervals outside which Run reads no input row for these output rows. They may
  // include rows that a stride or dilation steps over.
  Result<std::vector<Interval>> InputRows(Interval output_rows) const;

  // Computes the output. After an error nothing has been written.
  //
  // What is written must not overlap any other tensor or the workspace. Disjoint channel slices of
  // one buffer do not overlap. Work runs in the caller's rounding and denormal mode, and leaves its
  // floating-point flags as they were.
  Status Run(const ConstTensorView& input, const TensorView& output,
             const RunOptions& options = {}) const;

 private:
  friend class Operator;
  explicit Plan(std::shared_ptr<const internal::PlanImpl> impl);

  std::shared_ptr<const internal::PlanImpl> impl_;
};

// A convolution, pool, padding or resize with its options checked and its weights packed. The Make
// functions of conv.h, pool.h, pad.h and resize.h give one.
class PADLESS_API Operator {
 public:
  // Moving copies, so that no handle is ever empty.
  Operator(const Operator&) = default;
  Operator& operator=(const Operator&) = default;

  Isa isa() const;
  // The memory that the packed weights take, but for a few values per channel and tap.
  size_t packed_bytes() const;

  // Never repacks the weights.
  Result<Plan> Prepare(const Shape& input_shape, const PrepareOptions& options = {}) const;

  // Prepares, allocates the output and runs. `output_rows` is refused.
  Result<Tensor> Apply(const ConstTensorView& input, const PrepareOptions& prepare_options = {},
                       const RunOptions& run_options = {}) const;

 private:
  friend class internal::OperatorImpl;
  explicit Operator(std::shared_ptr<const internal::OperatorImpl> impl);

  std::shared_ptr<const internal::OperatorImpl> impl_;
};

}  // namespace padless

#endif  // PADLESS_OPERATOR_H_
