// The parts of the extension module padless._core. padless/_core.pyi has their types.
#ifndef PADLESS_SRC_BINDINGS_PYTHON_MODULE_H_
#define PADLESS_SRC_BINDINGS_PYTHON_MODULE_H_

#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "src/bindings/python/options.h"

namespace padless::python {

using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls)

using Sizes = const std::vector<GraphSize>&;

// What a convolution is made from.
struct ConvArguments {
  ConvArguments(nb::handle weight_tensor, nb::handle bias_tensor, nb::handle weight_layout,
                const nb::kwargs& keywords)
      : weight_array(weight_tensor, Array::Strides::kAnyForward),
        bias(bias_tensor, Array::Strides::kAnyForward),
        weights(weight_array.view(), Parse<WeightLayout>("weight_layout", weight_layout)),
        options(Parse<ConvOptions>("a convolution", keywords)) {}

  Array weight_array;
  Array bias;
  Weights weights;
  ConvOptions options;
};

// A node raises its error at once, where C++ would keep it for Build.
template <class Value>
Value Added(const GraphBuilder& builder, Value value) {
  Check(builder.status());
  return value;
}

void BindOperators(nb::module_& m);
void BindGraphs(nb::module_& m);
void BindHosting(nb::module_& m);
void BindPlanner(nb::module_& m);

}  // namespace padless::python

#endif  // PADLESS_SRC_BINDINGS_PYTHON_MODULE_H_
