#include "tests/support/c_call.h"

#include <stdexcept>

namespace padless::testing {
namespace {

padless_sizes ToC(const std::vector<int64_t>& list) { return {list.data(), list.size()}; }

padless_quantization ToC(const Quantization& q) {
  return {static_cast<int32_t>(q.type), q.scale, q.zero_point};
}

// Holds the lists whose elements differ in type between the two APIs.
class CWindow {
 public:
  explicit CWindow(const Window& window) : window_(window) {
    for (const Pads pads : window.padding.pads) pads_.push_back({pads.lo, pads.hi});
    for (const Border border : window.borders) borders_.push_back(static_cast<int32_t>(border));
  }

  padless_window get() const {
    return {ToC(window_.strides),
            ToC(window_.dilations),
            static_cast<int32_t>(window_.padding.kind),
            {pads_.data(), pads_.size()},
            {borders_.data(), borders_.size()}};
  }

 private:
  Window window_;
  std::vector<padless_pads> pads_;
  std::vector<int32_t> borders_;
};

padless_status MakeConvThroughC(const Problem& problem, int32_t isa, padless_operator** op) {
  const ConvOptions& conv = problem.conv;
  const CWindow window(conv.window);
  padless_conv_options options = padless_conv_options_init();
  options.window = window.get();
  options.groups = conv.groups;
  options.activation = {static_cast<int32_t>(conv.activation.kind), conv.activation.min,
                        conv.activation.max, conv.activation.slope};
  options.border_value = conv.border_value;
  options.upsample = ToC(conv.upsample);
  options.output_padding = ToC(conv.output_padding);
  options.algorithm = static_cast<int32_t>(conv.algorithm);
  options.input_size_hint = ToC(conv.input_size_hint);
  options.precision = static_cast<int32_t>(conv.precision);
  options.batch_hint = conv.batch_hint;
  options.max_isa = isa;
  padless_conv_quantization quantization = padless_conv_quantization_init();
  if (conv.quantization) {
    quantization.input = ToC(conv.quantization->input);
    quantization.output = ToC(conv.quantization->output);
    quantization.rounding = static_cast<int32_t>(conv.quantization->rounding);
    quantization.weight_scales = conv.quantization->weight_scales.data();
    quantization.weight_scale_count = conv.quantization->weight_scales.size();
    quantization.weight_zero_points = conv.quantization->weight_zero_points.data();
    quantization.weight_zero_point_count = conv.quantization->weight_zero_points.size();
    options.quantization = &quantization;
  }
  const CTensor weights({problem.weights, problem.WeightsType()});
  const CTensor bias({problem.bias, conv.quantization ? DataType::kInt32 : DataType::kFloat32});
  return (problem.op == Op::kConv ? padless_make_conv : padless_make_conv_transpose)(
      weights.readable(), PADLESS_WEIGHTS_OHWI, bias.readable(), &options, op);
}

padless_status MakePoolThroughC(const Problem& problem, int32_t isa, padless_operator** op) {
  const PoolOptions& pool = problem.pool;
  const CWindow window(pool.window);
  padless_pool_options options = padless_pool_options_init();
  options.kind = static_cast<int32_t>(pool.kind);
  options.kernel = ToC(pool.kernel);
  options.window = window.get();
  options.ceil_mode = pool.ceil_mode;
  options.count_padding = pool.count_padding;
  options.adaptive_size = ToC(pool.adaptive_size);
  options.global = pool.global;
  options.p = pool.p;
  options.type = static_cast<int32_t>(pool.type);
  options.zero_point = pool.zero_point;
  const PoolQuantization scales = pool.quantization.value_or(PoolQuantization());
  const padless_pool_quantization quantization = {sizeof(quantization), scales.input_scale,
                                                  scales.output_scale, scales.output_zero_point};
  if (pool.quantization) options.quantization = &quantization;
  options.max_isa = isa;
  return (problem.op == Op::kPool ? padless_make_pool : padless_make_pool_gradient)(&options, op);
}

padless_status MakePadThroughC(const Problem& problem, int32_t isa, padless_operator** op) {
  const PadOptions& pad = problem.pad;
  const CWindow lists({.padding = Padding::Explicit(pad.pads), .borders = pad.borders});
  padless_pad_options options = padless_pad_options_init();
  options.pads = lists.get().pads;
  options.borders = lists.get().borders;
  options.type = static_cast<int32_t>(pad.type);
  options.value = pad.value;
  options.value_bytes = pad.value_bytes.empty() ? nullptr : pad.value_bytes.data();
  options.max_isa = isa;
  return (problem.op == Op::kPad ? padless_make_pad : padless_make_pad_gradient)(&options, op);
}

padless_status MakeResizeThroughC(const Problem& problem, int32_t isa, padless_operator** op) {
  const ResizeOptions& resize = problem.resize;
  padless_resize_options options = padless_resize_options_init();
  options.mode = static_cast<int32_t>(resize.mode);
  options.coordinates = static_cast<int32_t>(resize.coordinates);
  options.rounding = static_cast<int32_t>(resize.rounding);
  options.type = static_cast<int32_t>(resize.type);
  options.max_isa = isa;
  options.scales = resize.scales.data();
  options.scale_count = resize.scales.size();
  return padless_make_resize(&options, op);
}

padless_status MakeThroughC(const Problem& problem, int32_t isa, padless_operator** op) {
  if (problem.IsConv()) return MakeConvThroughC(problem, isa, op);
  if (problem.IsPad()) return MakePadThroughC(problem, isa, op);
  return (problem.op == Op::kResize ? MakeResizeThroughC : MakePoolThroughC)(problem, isa, op);
}

}  // namespace

Status LastError(padless_status code) {
  return {static_cast<StatusCode>(code), code == PADLESS_OK ? "" : padless_last_error()};
}

CTensor::CTensor(const Buffer& buffer)
    : buffer_(buffer),
      view_(buffer.view()),
      writable_{view_.data(), static_cast<int32_t>(view_.type()),
                static_cast<size_t>(view_.shape().size()), view_.shape().begin(),
                view_.strides().begin()},
      readable_{writable_.data, writable_.type, writable_.rank, writable_.shape,
                writable_.strides} {}

Result<CPlan> PrepareThroughC(const Problem& problem, Isa isa, const Shape& input_shape) {
  padless_operator* op = nullptr;
  padless_plan* plan = nullptr;
  padless_prepare_options options = padless_prepare_options_init();
  options.output_size = ToC(problem.prepare.output_size);
  padless_status code = MakeThroughC(problem, static_cast<int32_t>(isa), &op);
  if (code == PADLESS_OK) {
    code = padless_prepare(op, {input_shape.begin(), static_cast<size_t>(input_shape.size())},
                           &options, &plan);
  }
  padless_operator_destroy(op);
  if (code != PADLESS_OK) return LastError(code);
  return CPlan(plan, padless_plan_destroy);
}

Shape OutputShapeOf(const CPlan& plan) {
  const padless_sizes sizes = padless_plan_output_shape(plan.get());
  return {sizes.values, sizes.values + sizes.count};
}

Result<Answer> SolveThroughC(const CPlan& plan, const Problem& problem, int64_t gap) {
  const Shape shape = OutputShapeOf(plan);
  const Guard guard = gap % 2 == 0 ? Guard::kAfter : Guard::kBefore;
  const CTensor input({problem.input, problem.InputType(), guard, gap});
  const CTensor residual({problem.residual, DataType::kFloat32, guard, gap});
  const CTensor forward_input({problem.forward_input, DataType::kFloat32, guard, gap});
  const CTensor output(
      {static_cast<DataType>(padless_plan_output_type(plan.get())), shape, guard, gap});
  const CTensor indices({DataType::kInt64, problem.with_indices ? shape : Shape(), guard, gap});
  const GuardedMemory workspace(padless_plan_workspace_bytes(plan.get(), 3), guard);

  padless_run_options options = padless_run_options_init();
  options.workspace = workspace.data();
  options.workspace_bytes = workspace.size();
  options.executor.concurrency = 3;
  options.executor.parallel_for = [](void* /*context*/, int count, padless_task task,
                                     void* context) {
    for (int index = count - 1; index >= 0; --index) task(context, index);
  };
  options.residual = residual.readable();
  options.indices = indices.writable();
  options.forward_input = forward_input.readable();
  const padless_status code =
      padless_run(plan.get(), input.readable(), output.writable(), &options);
  if (code == PADLESS_OK ? !output.buffer().GapsUntouched() : !output.buffer().Untouched()) {
    throw std::logic_error("a call wrote where it must not");
  }
  if (code != PADLESS_OK) return LastError(code);
  return Answer{output.buffer().Read(), indices.buffer().Read()};
}

}  // namespace padless::testing
