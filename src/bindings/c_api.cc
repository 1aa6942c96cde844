// The C API's functions. Each converts its arguments and calls the C++ API.
#include "padless/c_api.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "src/base/errors.h"
#include "src/bindings/c_arguments.h"
#include "src/bindings/c_results.h"

// NOLINTBEGIN(readability-identifier-naming): the handles have C names.
struct padless_axis_plan {
  std::vector<padless_tap_span> spans;
  std::vector<padless_axis_run> runs;
};

struct padless_plan {
  padless::Plan plan;
  std::vector<padless_pads> pads;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using padless::Status;
using padless::internal::Call;
using padless::internal::CArguments;
using padless::internal::Store;

padless_tap_span ToC(const padless::TapSpan& span) {
  return {span.first_tap, span.count, span.tap_step, span.first_input, span.input_step};
}

padless_axis_plan* NewAxisPlan(const padless::AxisPlan& plan) {
  auto handle = std::make_unique<padless_axis_plan>();
  for (const padless::AxisRun& run : plan.runs) {
    for (const padless::TapSpan& span : run.taps) handle->spans.push_back(ToC(span));
  }
  const padless_tap_span* spans = handle->spans.data();
  for (const padless::AxisRun& run : plan.runs) {
    handle->runs.push_back({run.first_output, run.count, run.output_step, run.input_step, spans,
                            run.taps.size(), run.padded_taps});
    spans += run.taps.size();
  }
  return handle.release();
}

padless_operator* NewOperator(const padless::Operator& op) { return new padless_operator{op}; }

padless_plan* NewPlan(const padless::Plan& plan) {
  std::vector<padless_pads> pads;
  for (const padless::Pads axis : plan.pads()) pads.push_back({axis.lo, axis.hi});
  return new padless_plan{plan, std::move(pads)};
}

template <class Make>
padless_status MakeAnyConv(Make make, const padless_const_tensor* weights, int32_t layout,
                           const padless_const_tensor* bias, const padless_conv_options* options,
                           padless_operator** op) {
  return Call([&](CArguments& c) {
    c.Require("weights", weights);
    c.Require("op", op);
    return [&, w = c.View("weights", weights), b = c.View("bias", bias), o = c.Convert(options)] {
      return Store(make({w, static_cast<padless::WeightLayout>(layout)}, b, o), op, NewOperator);
    };
  });
}

template <class Make, class Options>
padless_status MakeFromOptions(Make make, const Options* options, padless_operator** op) {
  return Call([&](CArguments& c) {
    c.Require("op", op);
    return [&, o = c.Convert(options)] { return Store(make(o), op, NewOperator); };
  });
}

// For the functions that read one tensor and write another.
template <class Options, class Function>
padless_status CallOnTensors(const padless_const_tensor* input, const padless_tensor* output,
                             const Options* options, const Function& function) {
  return Call([&](CArguments& c) {
    c.Require("input", input);
    c.Require("output", output);
    return [&, in = c.View("input", input), out = c.View("output", output),
            o = c.Convert(options)] { return function(in, out, o); };
  });
}

}  // namespace

padless_status padless_measure_axis(const padless_axis_spec* axis,
                                    padless_axis_geometry* geometry) {
  return Call([&](CArguments& c) {
    c.Require("geometry", geometry);
    return [&, spec = c.Convert(axis)] {
      return Store(padless::MeasureAxis(spec), geometry, [](const padless::AxisGeometry& g) {
        return padless_axis_geometry{g.output_size, {g.pads.lo, g.pads.hi}};
      });
    };
  });
}

padless_status padless_clip_window(const padless_axis_spec* axis, int64_t output,
                                   padless_tap_span* taps) {
  return Call([&](CArguments& c) {
    c.Require("taps", taps);
    return
        [&, spec = c.Convert(axis)] { return Store(padless::ClipWindow(spec, output), taps, ToC); };
  });
}

padless_status padless_classify_padding(padless_sizes input_size, padless_sizes kernel,
                                        const padless_window* window,
                                        padless_padding_matches* matches) {
  return Call([&](CArguments& c) {
    c.Require("matches", matches);
    return [&, sizes = c.Sizes("input_size", input_size), k = c.Sizes("kernel", kernel),
            w = c.Convert(window)] {
      return Store(padless::ClassifyPadding(sizes, k, w), matches, [](padless::PaddingMatches m) {
        return padless_padding_matches{m.valid, m.same, m.same_lower};
      });
    };
  });
}

padless_status padless_plan_axis(const padless_axis_spec* axis, padless_axis_plan** plan) {
  return Call([&](CArguments& c) {
    c.Require("plan", plan);
    return
        [&, spec = c.Convert(axis)] { return Store(padless::PlanAxis(spec), plan, NewAxisPlan); };
  });
}

padless_status padless_axis_plan_runs(const padless_axis_plan* plan, const padless_axis_run** runs,
                                      size_t* count) {
  return Call([&](CArguments& c) {
    c.Require("plan", plan);
    c.Require("runs", runs);
    c.Require("count", count);
    return [&] {
      *runs = plan->runs.data();
      *count = plan->runs.size();
      return Status();
    };
  });
}

void padless_axis_plan_destroy(padless_axis_plan* plan) { delete plan; }

const char* padless_isa_name(int32_t isa) {
  return padless::IsaName(static_cast<padless::Isa>(isa));
}

padless_status padless_select_isa(int32_t max_isa, int32_t* isa) {
  return Call([&](CArguments& c) {
    c.Require("isa", isa);
    return [&] {
      return Store(padless::SelectIsa(static_cast<padless::Isa>(max_isa)), isa,
                   [](padless::Isa selected) { return static_cast<int32_t>(selected); });
    };
  });
}

padless_status padless_make_conv(const padless_const_tensor* weights, int32_t layout,
                                 const padless_const_tensor* bias,
                                 const padless_conv_options* options, padless_operator** op) {
  return MakeAnyConv(padless::MakeConv, weights, layout, bias, options, op);
}

padless_status padless_make_conv_transpose(const padless_const_tensor* weights, int32_t layout,
                                           const padless_const_tensor* bias,
                                           const padless_conv_options* options,
                                           padless_operator** op) {
  return MakeAnyConv(padless::MakeConvTranspose, weights, layout, bias, options, op);
}

padless_status padless_make_pool(const padless_pool_options* options, padless_operator** op) {
  return MakeFromOptions(padless::MakePool, options, op);
}

padless_status padless_make_pool_gradient(const padless_pool_options* options,
                                          padless_operator** op) {
  return MakeFromOptions(padless::MakePoolGradient, options, op);
}

padless_status padless_make_pad(const padless_pad_options* options, padless_operator** op) {
  return MakeFromOptions(padless::MakePad, options, op);
}

padless_status padless_make_pad_gradient(const padless_pad_options* options,
                                         padless_operator** op) {
  return MakeFromOptions(padless::MakePadGradient, options, op);
}

padless_status padless_make_resize(const padless_resize_options* options, padless_operator** op) {
  return MakeFromOptions(padless::MakeResize, options, op);
}

int32_t padless_operator_isa(const padless_operator* op) {
  return op != nullptr ? static_cast<int32_t>(op->op.isa()) : 0;
}

size_t padless_operator_packed_bytes(const padless_operator* op) {
  return op != nullptr ? op->op.packed_bytes() : 0;
}

void padless_operator_destroy(padless_operator* op) { delete op; }

padless_status padless_prepare(const padless_operator* op, padless_sizes input_shape,
                               const padless_prepare_options* options, padless_plan** plan) {
  return Call([&](CArguments& c) {
    c.Require("op", op);
    c.Require("plan", plan);
    return [&, shape = c.Dimensions("input_shape", input_shape), o = c.Convert(options)] {
      return Store(op->op.Prepare(shape, o), plan, NewPlan);
    };
  });
}

padless_status padless_run(const padless_plan* plan, const padless_const_tensor* input,
                           const padless_tensor* output, const padless_run_options* options) {
  return CallOnTensors(input, output, options, [plan](const auto&... arguments) {
    return plan != nullptr ? plan->plan.Run(arguments...)
                           : padless::internal::Invalid("plan is NULL; it must not be");
  });
}

padless_sizes padless_plan_output_shape(const padless_plan* plan) {
  if (plan == nullptr) return {};
  const padless::Shape& shape = plan->plan.output_shape();
  return {shape.begin(), static_cast<size_t>(shape.size())};
}

int32_t padless_plan_output_type(const padless_plan* plan) {
  return plan != nullptr ? static_cast<int32_t>(plan->plan.output_type()) : 0;
}

padless_pads_list padless_plan_pads(const padless_plan* plan) {
  if (plan == nullptr) return {};
  return {plan->pads.data(), plan->pads.size()};
}

const char* padless_plan_algorithm(const padless_plan* plan) {
  return plan != nullptr ? plan->plan.algorithm() : "";
}

size_t padless_plan_workspace_bytes(const padless_plan* plan, int concurrency) {
  return plan != nullptr ? plan->plan.WorkspaceBytes(concurrency) : 0;
}

padless_status padless_plan_describe(const padless_plan* plan, char* text, size_t capacity,
                                     size_t* length) {
  return padless::internal::DescribePlan(plan, text, capacity, length);
}

padless_status padless_plan_input_rows(const padless_plan* plan, padless_interval output_rows,
                                       padless_interval* rows, size_t capacity, size_t* count) {
  return Call([&](CArguments& c) {
    c.Require("plan", plan);
    c.Require("count", count);
    if (capacity > 0) c.Require("rows", rows);
    return [&] {
      return Store(plan->plan.InputRows({output_rows.begin, output_rows.end}), count,
                   [&](const std::vector<padless::Interval>& needed) {
                     for (size_t i = 0; i < std::min(capacity, needed.size()); ++i) {
                       rows[i] = {needed[i].begin, needed[i].end};
                     }
                     return needed.size();
                   });
    };
  });
}

void padless_plan_destroy(padless_plan* plan) { delete plan; }

padless_status padless_to_channels_last(const padless_const_tensor* input,
                                        const padless_tensor* output,
                                        const padless_executor* executor) {
  return CallOnTensors(input, output, executor, padless::ToChannelsLast);
}

padless_status padless_to_channels_first(const padless_const_tensor* input,
                                         const padless_tensor* output,
                                         const padless_executor* executor) {
  return CallOnTensors(input, output, executor, padless::ToChannelsFirst);
}
