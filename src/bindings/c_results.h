// Turning the C++ API's results and errors into the C API's.
#ifndef PADLESS_SRC_BINDINGS_C_RESULTS_H_
#define PADLESS_SRC_BINDINGS_C_RESULTS_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "padless/c_api.h"
#include "src/base/errors.h"
#include "src/bindings/c_arguments.h"

// NOLINTNEXTLINE(readability-identifier-naming): the handle has a C name.
struct padless_operator {
  padless::Operator op;
};

namespace padless::internal {

// Like snprintf: cuts the text to fit, and terminates it if there is any room.
void CopyText(std::string_view text, char* to, size_t capacity);

// The status's code. An error's message becomes this thread's padless_last_error().
padless_status Report(const Status& status);

// convert(arguments) returns the call to make, which happens only if the arguments were sound.
template <class Convert>
padless_status Call(const Convert& convert) {
  return Report(CatchOutOfMemory([&]() -> Status {
    CArguments arguments;
    const auto call = convert(arguments);
    return arguments.status().ok() ? call() : arguments.status();
  }));
}

// Stores to_c(value) if there is a value.
template <class T, class Out, class ToC>
Status Store(const Result<T>& result, Out* out, const ToC& to_c) {
  if (result.ok()) *out = to_c(*result);
  return result.status();
}

// For the handle of an operator's plan or of a graph's.
template <class Handle>
padless_status DescribePlan(const Handle* plan, char* text, size_t capacity, size_t* length) {
  return Call([&](CArguments& c) {
    c.Require("plan", plan);
    c.Require("length", length);
    if (capacity > 0) c.Require("text", text);
    return [&] {
      return Store(plan->plan.Describe(), length, [&](const std::string& description) {
        CopyText(description, text, capacity);
        return description.size();
      });
    };
  });
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_BINDINGS_C_RESULTS_H_
