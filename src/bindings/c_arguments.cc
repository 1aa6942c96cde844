#include "src/bindings/c_arguments.h"

#include <utility>

#include "src/base/errors.h"

namespace padless::internal {
namespace {

template <class Enum>
constexpr bool Same(int c_value, Enum value) {
  return c_value == static_cast<int>(value);
}

// The last enumerator of each pair of enums.
static_assert(Same(PADLESS_OUT_OF_MEMORY, StatusCode::kOutOfMemory));
static_assert(Same(PADLESS_MAX_RANK, kMaxRank));
static_assert(Same(PADLESS_BFLOAT16, DataType::kBfloat16));
static_assert(Same(PADLESS_OPAQUE_TYPE(3), OpaqueType(3)));
static_assert(Same(PADLESS_PADDING_EXPLICIT, PaddingKind::kExplicit));
static_assert(Same(PADLESS_BORDER_WRAP, Border::kWrap));
static_assert(Same(PADLESS_ISA_NEON_DOT, Isa::kNeonDot));
static_assert(Same(PADLESS_WEIGHTS_HWOI, WeightLayout::kHWOI));
static_assert(Same(PADLESS_ACTIVATION_GELU, ActivationKind::kGelu));
static_assert(Same(PADLESS_ALGORITHM_WINOGRAD, ConvAlgorithm::kWinograd));
static_assert(Same(PADLESS_PRECISION_BFLOAT16, Precision::kBfloat16));
static_assert(Same(PADLESS_ROUNDING_TFLITE_DOUBLE, Rounding::kTfliteDouble));
static_assert(Same(PADLESS_POOL_LP, PoolKind::kLp));
static_assert(Same(PADLESS_RESIZE_LINEAR, ResizeMode::kLinear));
static_assert(Same(PADLESS_COORDINATES_ASYMMETRIC, ResizeCoordinates::kAsymmetric));
static_assert(Same(PADLESS_NEAREST_CEIL, NearestRounding::kCeil));

}  // namespace

void CArguments::Fail(Status error) {
  if (status_.ok()) status_ = std::move(error);
}

bool CArguments::Require(const char* name, const void* pointer) {
  if (pointer == nullptr) Fail(Invalid(name, " is NULL; it must not be"));
  return pointer != nullptr;
}

std::vector<int64_t> CArguments::Sizes(const char* name, padless_sizes list) {
  return List<int64_t>(name, list.values, list.count);
}

Dims CArguments::Dimensions(const char* name, padless_sizes list) {
  if (list.count > kMaxRank) {
    Fail(Unsupported(name, " has rank ", list.count, "; the rank must be at most ", kMaxRank));
    return {};
  }
  if (list.count > 0 && list.values == nullptr) {
    Fail(Invalid(name, " has rank ", list.count, ", but its sizes are NULL"));
    return {};
  }
  return {list.values, list.values + list.count};
}

TensorView CArguments::View(const char* name, const padless_tensor* tensor) {
  if (tensor == nullptr) return {};
  return {tensor->data, static_cast<DataType>(tensor->type),
          Dimensions(name, {tensor->shape, tensor->rank}),
          Dimensions(name, {tensor->strides, tensor->strides != nullptr ? tensor->rank : 0})};
}

ConstTensorView CArguments::View(const char* name, const padless_const_tensor* tensor) {
  if (tensor == nullptr) return {};
  const padless_tensor same = {const_cast<void*>(tensor->data), tensor->type, tensor->rank,
                               tensor->shape, tensor->strides};
  return View(name, &same);
}

Executor CArguments::Convert(const padless_executor* executor) {
  if (executor == nullptr) return {};
  return {executor->concurrency, executor->parallel_for, executor->context};
}

Window CArguments::Convert(const padless_window* window) {
  if (window == nullptr) return {};
  return {Sizes("strides", window->strides),
          Sizes("dilations", window->dilations),
          {static_cast<PaddingKind>(window->padding),
           List<Pads>("pads", window->pads.values, window->pads.count)},
          List<Border>("borders", window->borders.values, window->borders.count)};
}

AxisSpec CArguments::Convert(const padless_axis_spec* given) {
  Require("axis", given);
  const auto axis = Read("axis", given, padless_axis_spec_init());
  if (!axis) return {};
  return {axis->input_size,
          axis->kernel,
          axis->stride,
          axis->dilation,
          static_cast<PaddingKind>(axis->padding),
          {axis->pads.lo, axis->pads.hi},
          axis->ceil_mode != 0,
          static_cast<Border>(axis->border),
          axis->upsample};
}

Quantization CArguments::Convert(const padless_quantization& q) {
  return {static_cast<DataType>(q.type), q.scale, q.zero_point};
}

std::optional<ConvQuantization> CArguments::Convert(const padless_conv_quantization* given) {
  const auto q = Read("quantization", given, padless_conv_quantization_init());
  if (!q) return std::nullopt;
  return ConvQuantization{
      Convert(q->input), Convert(q->output),
      List<float>("weight_scales", q->weight_scales, q->weight_scale_count),
      static_cast<Rounding>(q->rounding),
      List<int32_t>("weight_zero_points", q->weight_zero_points, q->weight_zero_point_count)};
}

ConvOptions CArguments::Convert(const padless_conv_options* given) {
  const auto options = Read("options", given, padless_conv_options_init());
  if (!options) return {};
  const padless_activation& activation = options->activation;
  return {.window = Convert(&options->window),
          .groups = options->groups,
          .activation = {static_cast<ActivationKind>(activation.kind), activation.min,
                         activation.max, activation.slope},
          .border_value = options->border_value,
          .upsample = Sizes("upsample", options->upsample),
          .output_padding = Sizes("output_padding", options->output_padding),
          .quantization = Convert(options->quantization),
          .algorithm = static_cast<ConvAlgorithm>(options->algorithm),
          .input_size_hint = Sizes("input_size_hint", options->input_size_hint),
          .max_isa = static_cast<Isa>(options->max_isa),
          .batch_hint = options->batch_hint,
          .precision = static_cast<Precision>(options->precision)};
}

PoolOptions CArguments::Convert(const padless_pool_options* given) {
  Require("options", given);
  const auto options = Read("options", given, padless_pool_options_init());
  if (!options) return {};
  std::optional<PoolQuantization> quantization;
  if (const auto q =
          Read("quantization", options->quantization, padless_pool_quantization_init())) {
    quantization = {q->input_scale, q->output_scale, q->output_zero_point};
  }
  return {.kind = static_cast<PoolKind>(options->kind),
          .kernel = Sizes("kernel", options->kernel),
          .window = Convert(&options->window),
          .ceil_mode = options->ceil_mode != 0,
          .count_padding = options->count_padding != 0,
          .adaptive_size = Sizes("adaptive_size", options->adaptive_size),
          .global = options->global != 0,
          .p = options->p,
          .type = static_cast<DataType>(options->type),
          .zero_point = options->zero_point,
          .max_isa = static_cast<Isa>(options->max_isa),
          .quantization = quantization};
}

PadOptions CArguments::Convert(const padless_pad_options* given) {
  Require("options", given);
  const auto options = Read("options", given, padless_pad_options_init());
  if (!options) return {};
  const auto type = static_cast<DataType>(options->type);
  const auto* const bytes = static_cast<const uint8_t*>(options->value_bytes);
  return {
      .pads = List<Pads>("pads", options->pads.values, options->pads.count),
      .borders = List<Border>("borders", options->borders.values, options->borders.count),
      .type = type,
      .value = options->value,
      .value_bytes = List<uint8_t>("value_bytes", bytes, bytes != nullptr ? ElementSize(type) : 0),
      .max_isa = static_cast<Isa>(options->max_isa)};
}

ResizeOptions CArguments::Convert(const padless_resize_options* given) {
  const auto options = Read("options", given, padless_resize_options_init());
  if (!options) return {};
  return {.mode = static_cast<ResizeMode>(options->mode),
          .scales = List<float>("scales", options->scales, options->scale_count),
          .coordinates = static_cast<ResizeCoordinates>(options->coordinates),
          .rounding = static_cast<NearestRounding>(options->rounding),
          .type = static_cast<DataType>(options->type),
          .max_isa = static_cast<Isa>(options->max_isa)};
}

PrepareOptions CArguments::Convert(const padless_prepare_options* given) {
  const auto options = Read("options", given, padless_prepare_options_init());
  if (!options) return {};
  return {Sizes("output_size", options->output_size)};
}

RunOptions CArguments::Convert(const padless_run_options* given) {
  const auto options = Read("options", given, padless_run_options_init());
  if (!options) return {};
  const padless_interval* const rows = options->output_rows;
  return {.workspace = options->workspace,
          .workspace_bytes = options->workspace_bytes,
          .executor = Convert(&options->executor),
          .residual = View("residual", options->residual),
          .indices = View("indices", options->indices),
          .forward_input = View("forward_input", options->forward_input),
          .output_rows =
              rows != nullptr ? std::optional(Interval{rows->begin, rows->end}) : std::nullopt,
          .input_first_row = options->input_first_row,
          .output_first_row = options->output_first_row};
}

}  // namespace padless::internal
