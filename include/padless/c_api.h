/* The C99 API. It mirrors the C++ one, whose headers say what each option means; only what differs
 * is said here.
 *
 * - Start each options struct from its *_init function, which sets the defaults and `struct_size`.
 *   Later releases add fields only at the end, and give those that a shorter struct lacks their
 *   defaults. Structs without a `struct_size` never grow.
 * - Enumerators have the values of the C++ enums. Fields and results hold them as int32_t.
 * - A list is a pointer and a count, and is read only during the call.
 * - On failure a function writes no result, and padless_last_error() says why.
 * - Handles are immutable and may be used from any number of threads. Each is destroyed once, in
 * any order; destroying NULL does nothing. */
#ifndef PADLESS_C_API_H_
#define PADLESS_C_API_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "padless/export.h"
#include "padless/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors */

typedef int32_t padless_status;
enum {
  PADLESS_OK = 0,
  PADLESS_INVALID_ARGUMENT = 1,
  PADLESS_UNSUPPORTED = 2,
  PADLESS_OUT_OF_MEMORY = 3
};

/* The message of this thread's last failure; valid until its next one. */
PADLESS_API const char* padless_last_error(void);

/* ---- Tensors */

enum { PADLESS_MAX_RANK = 6 };
enum {
  PADLESS_FLOAT32 = 0,
  PADLESS_INT8 = 1,
  PADLESS_UINT8 = 2,
  PADLESS_INT32 = 3,
  PADLESS_INT64 = 4,
  PADLESS_FLOAT64 = 5,
  PADLESS_FLOAT16 = 6,
  PADLESS_BFLOAT16 = 7
};
#define PADLESS_OPAQUE_TYPE(bytes) (256 + (bytes))

/* `shape` has `rank` entries, and so has `strides` unless it is NULL, which means dense. */
typedef struct padless_tensor {
  void* data;
  int32_t type;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;
} padless_tensor;

typedef struct padless_const_tensor {
  const void* data;
  int32_t type;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;
} padless_const_tensor;

/* ---- Windows */

enum {
  PADLESS_PADDING_VALID = 0,
  PADLESS_PADDING_SAME = 1,
  PADLESS_PADDING_SAME_LOWER = 2,
  PADLESS_PADDING_EXPLICIT = 3
};
enum {
  PADLESS_BORDER_CONSTANT = 0,
  PADLESS_BORDER_REFLECT = 1,
  PADLESS_BORDER_SYMMETRIC = 2,
  PADLESS_BORDER_EDGE = 3,
  PADLESS_BORDER_WRAP = 4
};

typedef struct padless_pads {
  int64_t lo;
  int64_t hi;
} padless_pads;

typedef struct padless_interval {
  int64_t begin;
  int64_t end;
} padless_interval;

typedef struct padless_sizes {
  const int64_t* values;
  size_t count;
} padless_sizes;

typedef struct padless_pads_list {
  const padless_pads* values;
  size_t count;
} padless_pads_list;

typedef struct padless_borders {
  const int32_t* values;
  size_t count;
} padless_borders;

/* All zeros is the default. */
typedef struct padless_window {
  padless_sizes strides;
  padless_sizes dilations;
  int32_t padding;
  padless_pads_list pads;
  padless_borders borders;
} padless_window;

/* ---- The planner */

typedef struct padless_axis_spec {
  size_t struct_size;
  int64_t input_size;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int32_t padding;
  padless_pads pads;
  int32_t ceil_mode;
  int32_t border;
  int64_t upsample;
} padless_axis_spec;

typedef struct padless_axis_geometry {
  int64_t output_size;
  padless_pads pads;
} padless_axis_geometry;

typedef struct padless_tap_span {
  int64_t first_tap;
  int64_t count;
  int64_t tap_step;
  int64_t first_input;
  int64_t input_step;
} padless_tap_span;

typedef struct padless_axis_run {
  int64_t first_output;
  int64_t count;
  int64_t output_step;
  int64_t input_step;
  const padless_tap_span* spans;
  size_t span_count;
  int64_t padded_taps;
} padless_axis_run;

typedef struct padless_padding_matches {
  int32_t valid;
  int32_t same;
  int32_t same_lower;
} padless_padding_matches;

typedef struct padless_axis_plan padless_axis_plan;

PADLESS_API padless_status padless_measure_axis(const padless_axis_spec* axis,
                                                padless_axis_geometry* geometry);
PADLESS_API padless_status padless_clip_window(const padless_axis_spec* axis, int64_t output,
                                               padless_tap_span* taps);
PADLESS_API padless_status padless_classify_padding(padless_sizes input_size, padless_sizes kernel,
                                                    const padless_window* window,
                                                    padless_padding_matches* matches);
PADLESS_API padless_status padless_plan_axis(const padless_axis_spec* axis,
                                             padless_axis_plan** plan);
/* The runs belong to the plan. */
PADLESS_API padless_status padless_axis_plan_runs(const padless_axis_plan* plan,
                                                  const padless_axis_run** runs, size_t* count);
PADLESS_API void padless_axis_plan_destroy(padless_axis_plan* plan);

/* ---- Instruction sets and threads */

enum {
  PADLESS_ISA_AUTO = 0,
  PADLESS_ISA_PORTABLE = 1,
  PADLESS_ISA_SSE2 = 2,
  PADLESS_ISA_AVX2 = 3,
  PADLESS_ISA_AVX_VNNI = 4,
  PADLESS_ISA_AVX512 = 5,
  PADLESS_ISA_AVX512_VNNI = 6,
  PADLESS_ISA_NEON = 7,
  PADLESS_ISA_NEON_DOT = 8
};

PADLESS_API const char* padless_isa_name(int32_t isa);
PADLESS_API padless_status padless_select_isa(int32_t max_isa, int32_t* isa);

typedef void (*padless_task)(void* task_context, int index);

/* All zeros is the default. */
typedef struct padless_executor {
  int concurrency;
  void (*parallel_for)(void* context, int count, padless_task task, void* task_context);
  void* context;
} padless_executor;

/* ---- Making operators */

enum {
  PADLESS_WEIGHTS_OHWI = 0,
  PADLESS_WEIGHTS_HWIO = 1,
  PADLESS_WEIGHTS_OIHW = 2,
  PADLESS_WEIGHTS_HWIM = 3,
  PADLESS_WEIGHTS_1HWO = 4,
  PADLESS_WEIGHTS_IOHW = 5,
  PADLESS_WEIGHTS_HWOI = 6
};
enum {
  PADLESS_ACTIVATION_NONE = 0,
  PADLESS_ACTIVATION_CLAMP = 1,
  PADLESS_ACTIVATION_LEAKY_RELU = 2,
  PADLESS_ACTIVATION_SIGMOID = 3,
  PADLESS_ACTIVATION_SILU = 4,
  PADLESS_ACTIVATION_HARD_SWISH = 5,
  PADLESS_ACTIVATION_GELU = 6
};
enum { PADLESS_ALGORITHM_AUTO = 0, PADLESS_ALGORITHM_DIRECT = 1, PADLESS_ALGORITHM_WINOGRAD = 4 };
enum {
  PADLESS_PRECISION_DEFAULT = 0,
  PADLESS_PRECISION_FLOAT32 = 1,
  PADLESS_PRECISION_BFLOAT16 = 2
};
enum { PADLESS_ROUNDING_FP32 = 0, PADLESS_ROUNDING_TFLITE_DOUBLE = 1 };
enum { PADLESS_POOL_MAX = 0, PADLESS_POOL_AVERAGE = 1, PADLESS_POOL_LP = 2 };
enum { PADLESS_RESIZE_NEAREST = 0, PADLESS_RESIZE_LINEAR = 1 };
enum {
  PADLESS_COORDINATES_HALF_PIXEL = 0,
  PADLESS_COORDINATES_PYTORCH_HALF_PIXEL = 1,
  PADLESS_COORDINATES_HALF_PIXEL_SYMMETRIC = 2,
  PADLESS_COORDINATES_ALIGN_CORNERS = 3,
  PADLESS_COORDINATES_ASYMMETRIC = 4
};
enum {
  PADLESS_NEAREST_HALF_DOWN = 0,
  PADLESS_NEAREST_HALF_UP = 1,
  PADLESS_NEAREST_FLOOR = 2,
  PADLESS_NEAREST_CEIL = 3
};

typedef struct padless_activation {
  int32_t kind;
  float min;
  float max;
  float slope;
} padless_activation;

typedef struct padless_quantization {
  int32_t type;
  float scale;
  int32_t zero_point;
} padless_quantization;

typedef struct padless_conv_quantization {
  size_t struct_size;
  padless_quantization input;
  padless_quantization output;
  int32_t rounding;
  const float* weight_scales;
  size_t weight_scale_count;
  const int32_t* weight_zero_points;
  size_t weight_zero_point_count;
} padless_conv_quantization;

typedef struct padless_conv_options {
  size_t struct_size;
  padless_window window;
  int64_t groups;
  padless_activation activation;
  float border_value;
  padless_sizes upsample;
  padless_sizes output_padding;
  const padless_conv_quantization* quantization; /* NULL for float. */
  int32_t algorithm;
  int32_t max_isa;
  padless_sizes input_size_hint;
  int32_t precision; /* Not last, so that the struct ends without padding. */
  int64_t batch_hint;
} padless_conv_options;

typedef struct padless_pool_quantization {
  size_t struct_size;
  float input_scale;
  float output_scale;
  int32_t output_zero_point;
} padless_pool_quantization;

typedef struct padless_pool_options {
  size_t struct_size;
  int32_t kind;
  padless_sizes kernel;
  padless_window window;
  int32_t ceil_mode;
  int32_t count_padding;
  int32_t global;
  float p;
  int32_t type;
  int32_t zero_point;
  int32_t max_isa;
  padless_sizes adaptive_size;
  const padless_pool_quantization* quantization; /* NULL keeps the input's. */
} padless_pool_options;

typedef struct padless_pad_options {
  size_t struct_size;
  padless_pads_list pads;
  padless_borders borders;
  int32_t type;
  int32_t max_isa;
  double value;
  const void* value_bytes; /* NULL, or one element of `type`. */
} padless_pad_options;

typedef struct padless_resize_options {
  size_t struct_size;
  int32_t mode;
  int32_t coordinates;
  int32_t rounding;
  int32_t type;
  int32_t max_isa;
  const float* scales;
  size_t scale_count;
} padless_resize_options;

typedef struct padless_operator padless_operator;

/* `bias` and `options` may be NULL. */
PADLESS_API padless_status padless_make_conv(const padless_const_tensor* weights, int32_t layout,
                                             const padless_const_tensor* bias,
                                             const padless_conv_options* options,
                                             padless_operator** op);
PADLESS_API padless_status padless_make_conv_transpose(const padless_const_tensor* weights,
                                                       int32_t layout,
                                                       const padless_const_tensor* bias,
                                                       const padless_conv_options* options,
                                                       padless_operator** op);

PADLESS_API padless_status padless_make_pool(const padless_pool_options* options,
                                             padless_operator** op);
PADLESS_API padless_status padless_make_pool_gradient(const padless_pool_options* options,
                                                      padless_operator** op);
PADLESS_API padless_status padless_make_pad(const padless_pad_options* options,
                                            padless_operator** op);
PADLESS_API padless_status padless_make_pad_gradient(const padless_pad_options* options,
                                                     padless_operator** op);

/* `options` may be NULL. */
PADLESS_API padless_status padless_make_resize(const padless_resize_options* options,
                                               padless_operator** op);

/* These two give 0 for NULL. */
PADLESS_API int32_t padless_operator_isa(const padless_operator* op);
PADLESS_API size_t padless_operator_packed_bytes(const padless_operator* op);
PADLESS_API void padless_operator_destroy(padless_operator* op);

/* ---- Plans */

typedef struct padless_prepare_options {
  size_t struct_size;
  padless_sizes output_size;
} padless_prepare_options;

/* Each pointer is NULL where the C++ option is absent. */
typedef struct padless_run_options {
  size_t struct_size;
  void* workspace;
  size_t workspace_bytes;
  padless_executor executor;
  const padless_const_tensor* residual;
  const padless_tensor* indices;
  const padless_const_tensor* forward_input;
  const padless_interval* output_rows;
  int64_t input_first_row;
  int64_t output_first_row;
} padless_run_options;

typedef struct padless_plan padless_plan;

/* In these two, `options` may be NULL. */
PADLESS_API padless_status padless_prepare(const padless_operator* op, padless_sizes input_shape,
                                           const padless_prepare_options* options,
                                           padless_plan** plan);
PADLESS_API padless_status padless_run(const padless_plan* plan, const padless_const_tensor* input,
                                       const padless_tensor* output,
                                       const padless_run_options* options);

/* What these return belongs to the plan. For NULL they give an empty list, 0 or "". */
PADLESS_API padless_sizes padless_plan_output_shape(const padless_plan* plan);
PADLESS_API int32_t padless_plan_output_type(const padless_plan* plan);
PADLESS_API padless_pads_list padless_plan_pads(const padless_plan* plan);
PADLESS_API const char* padless_plan_algorithm(const padless_plan* plan);
PADLESS_API size_t padless_plan_workspace_bytes(const padless_plan* plan, int concurrency);

/* Like snprintf, these write at most `capacity` entries and report how many there are in all. The
 * text is always terminated if there is room for that; `length` leaves out the terminator. */
PADLESS_API padless_status padless_plan_describe(const padless_plan* plan, char* text,
                                                 size_t capacity, size_t* length);
PADLESS_API padless_status padless_plan_input_rows(const padless_plan* plan,
                                                   padless_interval output_rows,
                                                   padless_interval* rows, size_t capacity,
                                                   size_t* count);

PADLESS_API void padless_plan_destroy(padless_plan* plan);

/* ---- Layout. `executor` may be NULL. */

PADLESS_API padless_status padless_to_channels_last(const padless_const_tensor* input,
                                                    const padless_tensor* output,
                                                    const padless_executor* executor);
PADLESS_API padless_status padless_to_channels_first(const padless_const_tensor* input,
                                                     const padless_tensor* output,
                                                     const padless_executor* executor);

/* ---- Defaults. They are inline so that `struct_size` is that of the header you compiled with. */

#define PADLESS_ZEROED(type, name)  \
  type name;                        \
  memset(&(name), 0, sizeof(name)); \
  (name).struct_size = sizeof(name)

static inline padless_axis_spec padless_axis_spec_init(void) {
  PADLESS_ZEROED(padless_axis_spec, axis);
  axis.kernel = axis.stride = axis.dilation = axis.upsample = 1;
  return axis;
}

static inline padless_conv_quantization padless_conv_quantization_init(void) {
  PADLESS_ZEROED(padless_conv_quantization, quantization);
  quantization.input.type = quantization.output.type = PADLESS_INT8;
  quantization.input.scale = quantization.output.scale = 1;
  return quantization;
}

static inline padless_conv_options padless_conv_options_init(void) {
  PADLESS_ZEROED(padless_conv_options, options);
  options.groups = 1;
  options.activation.min = -INFINITY;
  options.activation.max = INFINITY;
  return options;
}

static inline padless_pool_quantization padless_pool_quantization_init(void) {
  PADLESS_ZEROED(padless_pool_quantization, quantization);
  quantization.input_scale = quantization.output_scale = 1;
  return quantization;
}

static inline padless_pool_options padless_pool_options_init(void) {
  PADLESS_ZEROED(padless_pool_options, options);
  options.p = 2;
  return options;
}

static inline padless_pad_options padless_pad_options_init(void) {
  PADLESS_ZEROED(padless_pad_options, options);
  return options;
}

static inline padless_resize_options padless_resize_options_init(void) {
  PADLESS_ZEROED(padless_resize_options, options);
  return options;
}

static inline padless_prepare_options padless_prepare_options_init(void) {
  PADLESS_ZEROED(padless_prepare_options, options);
  return options;
}

static inline padless_run_options padless_run_options_init(void) {
  PADLESS_ZEROED(padless_run_options, options);
  return options;
}

#undef PADLESS_ZEROED

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* PADLESS_C_API_H_ */
