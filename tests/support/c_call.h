// Running a Problem through the C API.
#ifndef PADLESS_TESTS_SUPPORT_C_CALL_H_
#define PADLESS_TESTS_SUPPORT_C_CALL_H_

#include <memory>
#include <vector>

#include "padless/c_api.h"
#include "tests/support/buffer.h"
#include "tests/support/problem.h"

namespace padless::testing {

using CPlan = std::unique_ptr<padless_plan, decltype(&padless_plan_destroy)>;

// The error that a C function has just returned.
Status LastError(padless_status code);

// A buffer with its description for C.
class CTensor {
 public:
  explicit CTensor(const Buffer& buffer);
  CTensor(const CTensor&) = delete;
  CTensor& operator=(const CTensor&) = delete;

  const Buffer& buffer() const { return buffer_; }
  // Null for an absent tensor.
  const padless_tensor* writable() const { return view_.absent() ? nullptr : &writable_; }
  const padless_const_tensor* readable() const { return view_.absent() ? nullptr : &readable_; }

 private:
  Buffer buffer_;
  TensorView view_;
  padless_tensor writable_;
  padless_const_tensor readable_;
};

// Makes the operator, prepares it for `input_shape`, and destroys it.
Result<CPlan> PrepareThroughC(const Problem& problem, Isa isa, const Shape& input_shape);

Shape OutputShapeOf(const CPlan& plan);

// As Solve, with tensors that have `gap`.
Result<Answer> SolveThroughC(const CPlan& plan, const Problem& problem, int64_t gap);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_C_CALL_H_
