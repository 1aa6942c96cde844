// The padding planner.
#include "src/bindings/python/module.h"

namespace padless::python {

void BindPlanner(nb::module_& m) {
  nb::class_<TapSpan>(
      m, "TapSpan",
      "For i below count, tap first_tap + i * tap_step reads input first_input + i * input_step.")
      .def_ro("first_tap", &TapSpan::first_tap)
      .def_ro("count", &TapSpan::count)
      .def_ro("tap_step", &TapSpan::tap_step)
      .def_ro("first_input", &TapSpan::first_input)
      .def_ro("input_step", &TapSpan::input_step);
  nb::class_<AxisRun>(
      m, "AxisRun",
      "For j below count, output first_output + j * output_step reads what taps names, moved by "
      "j * input_step. Taps that hit no data are left out.")
      .def_ro("first_output", &AxisRun::first_output)
      .def_ro("count", &AxisRun::count)
      .def_ro("output_step", &AxisRun::output_step)
      .def_ro("input_step", &AxisRun::input_step)
      .def_ro("taps", &AxisRun::taps)
      .def_ro("padded_taps", &AxisRun::padded_taps);
  nb::class_<AxisPlan>(m, "AxisPlan",
                       "The output size, the (before, after) pads and the runs of one axis.")
      .def_prop_ro("output_size", [](const AxisPlan& plan) { return plan.geometry.output_size; })
      .def_prop_ro("pads",
                   [](const AxisPlan& plan) {
                     return nb::make_tuple(plan.geometry.pads.lo, plan.geometry.pads.hi);
                   })
      .def_ro("runs", &AxisPlan::runs);
  m.def(
      "plan_axes",
      [](nb::handle input_size, nb::handle kernel, bool ceil_mode, const nb::kwargs& window) {
        return Checked(PlanAxes(Parse<std::vector<int64_t>>("input_size", input_size),
                                Parse<std::vector<int64_t>>("kernel", kernel),
                                Parse<Window>("a window", window), ceil_mode));
      },
      "input_size"_a, "kernel"_a, nb::kw_only(), "ceil_mode"_a = false, "window"_a,
      "For each axis, which inputs each output of a sliding window reads. See Window for the "
      "options.");
}

}  // namespace padless::python
