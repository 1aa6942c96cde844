#include "src/bindings/python/module.h"

NB_MODULE(_core, m) {  // NOLINT: nanobind names the function.
  namespace python = padless::python;
  nanobind::set_leak_warnings(false);  // Dynamo holds its graphs until after the module is gone.
  m.attr("__version__") = PADLESS_VERSION;
  nanobind::class_<python::ForeignThreads>(m, "ForeignThreads")
      .def(nanobind::init<int, uintptr_t>());
  python::BindOperators(m);
  python::BindGraphs(m);
  python::BindHosting(m);
  python::BindPlanner(m);
}
