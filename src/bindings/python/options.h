// From keyword arguments to padless's options. What is left out, or None, keeps C++'s default.
// padless/_options.py has the same names, with their types.
#ifndef PADLESS_SRC_BINDINGS_PYTHON_OPTIONS_H_
#define PADLESS_SRC_BINDINGS_PYTHON_OPTIONS_H_

#include <variant>
#include <vector>

#include "padless/padless.h"
#include "src/bindings/python/arrays.h"

namespace padless::python {

// Defined for the options of each operator, for Window, Activation, Quantization, ConvQuantization
// and std::vector<int64_t>, and for the enums that are arguments. `name` is for the error.
template <class T>
T Parse(const char* name, nb::handle value);

// For elements of `dtype`, which also gives the value its bytes.
PadOptions ParsePad(nb::handle pads, const nb::kwargs& keywords, nb::handle dtype);

// Another library's OpenMP runtime. Its threads spin between its own calls, and so would take the
// cores from ours.
struct ForeignThreads {
  int count;
  uintptr_t gomp_parallel;  // The address of that function.
};
using Threads = std::variant<int, ForeignThreads>;

// It points into `threads`.
Executor ExecutorOf(Threads& threads);

}  // namespace padless::python

#endif  // PADLESS_SRC_BINDINGS_PYTHON_OPTIONS_H_
