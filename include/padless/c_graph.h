/* Graphs in C99. This mirrors graph.h, which says what each function means, and follows the
 * conventions of c_api.h. Only what differs is said here.
 *
 * - A builder is the one handle that changes, so it is for one thread at a time.
 * - A function that adds a node returns its result instead of a status. After an error it does
 *   nothing and returns all zeros. padless_graph_builder_status and padless_graph_build report the
 *   first error, so it is enough to test one of them at the end.
 * - C++'s shorthands are left out. Scalar is a constant of rank 0, ToChannelsLast and
 *   ToChannelsFirst are transposes, and Split is a slice for each part. */
#ifndef PADLESS_C_GRAPH_H_
#define PADLESS_C_GRAPH_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include "padless/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  PADLESS_UNARY_ABS = 0,
  PADLESS_UNARY_SQRT = 1,
  PADLESS_UNARY_EXP = 2,
  PADLESS_UNARY_LOG = 3,
  PADLESS_UNARY_ERF = 4,
  PADLESS_UNARY_TANH = 5,
  PADLESS_UNARY_SOFTPLUS = 6,
  PADLESS_UNARY_MISH = 7,
  PADLESS_UNARY_GELU_TANH = 8,
  PADLESS_UNARY_SIN = 9,
  PADLESS_UNARY_COS = 10
};
enum {
  PADLESS_BINARY_ADD = 0,
  PADLESS_BINARY_SUBTRACT = 1,
  PADLESS_BINARY_MULTIPLY = 2,
  PADLESS_BINARY_DIVIDE = 3,
  PADLESS_BINARY_MINIMUM = 4,
  PADLESS_BINARY_MAXIMUM = 5,
  PADLESS_BINARY_PRELU = 6
};
enum { PADLESS_REDUCE_SUM = 0, PADLESS_REDUCE_MEAN = 1, PADLESS_REDUCE_MAX = 2 };
enum { PADLESS_BLOCK_ORDER_BLOCK_MAJOR = 0, PADLESS_BLOCK_ORDER_CHANNEL_MAJOR = 1 };

/* All zeros is absent. */
typedef struct padless_graph_value {
  int64_t id;
} padless_graph_value;

/* The constant n is {n, 0}. */
typedef struct padless_graph_size {
  int64_t constant;
  int64_t id;
} padless_graph_size;

/* ---- Builders */

typedef struct padless_graph_options {
  size_t struct_size;
  int32_t max_isa;
  int32_t precision;
} padless_graph_options;

typedef struct padless_graph_builder padless_graph_builder;
typedef struct padless_graph padless_graph;

/* `options` may be NULL. */
PADLESS_API padless_status padless_make_graph_builder(const padless_graph_options* options,
                                                      padless_graph_builder** builder);
PADLESS_API padless_status padless_graph_builder_status(const padless_graph_builder* builder);
PADLESS_API void padless_graph_builder_destroy(padless_graph_builder* builder);

PADLESS_API padless_graph_value padless_graph_input(padless_graph_builder* builder, int32_t type,
                                                    int rank);
PADLESS_API padless_graph_value padless_graph_constant(padless_graph_builder* builder,
                                                       const padless_const_tensor* tensor);
PADLESS_API void padless_graph_output(padless_graph_builder* builder, padless_graph_value x);

PADLESS_API padless_status padless_graph_build(padless_graph_builder* builder,
                                               padless_graph** graph);
PADLESS_API void padless_graph_destroy(padless_graph* graph);

/* ---- Operators. `bias` may be NULL, and so may the `options` of a convolution or a resize. An
 * `output_size` may be empty. */

PADLESS_API padless_graph_value padless_graph_conv(padless_graph_builder* builder,
                                                   padless_graph_value x,
                                                   const padless_const_tensor* weights,
                                                   int32_t layout, const padless_const_tensor* bias,
                                                   const padless_conv_options* options);
PADLESS_API padless_graph_value padless_graph_conv_transpose(
    padless_graph_builder* builder, padless_graph_value x, const padless_const_tensor* weights,
    int32_t layout, const padless_const_tensor* bias, const padless_conv_options* options,
    const padless_graph_size* output_size, size_t count);
PADLESS_API padless_graph_value padless_graph_pool(padless_graph_builder* builder,
                                                   padless_graph_value x,
                                                   const padless_pool_options* options);
PADLESS_API padless_graph_value padless_graph_pad(padless_graph_builder* builder,
                                                  padless_graph_value x,
                                                  const padless_pad_options* options);
PADLESS_API padless_graph_value padless_graph_resize(padless_graph_builder* builder,
                                                     padless_graph_value x,
                                                     const padless_resize_options* options,
                                                     const padless_graph_size* output_size,
                                                     size_t count);
PADLESS_API padless_graph_value padless_graph_apply(
    padless_graph_builder* builder, const padless_operator* op, padless_graph_value x,
    const padless_graph_size* output_size, size_t count, padless_graph_value forward_input);
PADLESS_API padless_graph_value padless_graph_mat_mul(padless_graph_builder* builder,
                                                      padless_graph_value x,
                                                      const padless_const_tensor* weights,
                                                      const padless_const_tensor* bias);
PADLESS_API padless_graph_value padless_graph_quantized_mat_mul(
    padless_graph_builder* builder, padless_graph_value x, const padless_const_tensor* weights,
    const padless_const_tensor* bias, const padless_conv_quantization* quantization);
PADLESS_API padless_graph_value padless_graph_batch_mat_mul(padless_graph_builder* builder,
                                                            padless_graph_value a,
                                                            padless_graph_value b);

/* ---- Between floats and 8 bits */

PADLESS_API padless_graph_value padless_graph_cast(padless_graph_builder* builder,
                                                   padless_graph_value x, int32_t type);
PADLESS_API padless_graph_value padless_graph_quantize(padless_graph_builder* builder,
                                                       padless_graph_value x,
                                                       padless_quantization quantization);
PADLESS_API padless_graph_value padless_graph_dequantize(padless_graph_builder* builder,
                                                         padless_graph_value x,
                                                         padless_quantization quantization);

/* ---- Element by element */

PADLESS_API padless_graph_value padless_graph_binary(padless_graph_builder* builder, int32_t op,
                                                     padless_graph_value a, padless_graph_value b);
PADLESS_API padless_graph_value padless_graph_unary(padless_graph_builder* builder, int32_t op,
                                                    padless_graph_value x);
/* Start `activation` from padless_conv_options_init().activation. */
PADLESS_API padless_graph_value padless_graph_activate(padless_graph_builder* builder,
                                                       padless_graph_value x,
                                                       padless_activation activation);
PADLESS_API padless_graph_value padless_graph_hard_sigmoid(padless_graph_builder* builder,
                                                           padless_graph_value x, float slope,
                                                           float offset);
PADLESS_API padless_graph_value padless_graph_elu(padless_graph_builder* builder,
                                                  padless_graph_value x, float alpha);

/* ---- Statistics */

PADLESS_API padless_graph_value padless_graph_reduce(padless_graph_builder* builder, int32_t op,
                                                     padless_graph_value x, const int* axes,
                                                     size_t count);
PADLESS_API padless_graph_value padless_graph_softmax(padless_graph_builder* builder,
                                                      padless_graph_value x, int axis);
PADLESS_API padless_graph_value padless_graph_normalize(padless_graph_builder* builder,
                                                        padless_graph_value x, const int* axes,
                                                        size_t count, float epsilon);
PADLESS_API padless_graph_value padless_graph_group_norm(padless_graph_builder* builder,
                                                         padless_graph_value x, int64_t groups,
                                                         float epsilon);
PADLESS_API padless_graph_value padless_graph_batch_norm(padless_graph_builder* builder,
                                                         padless_graph_value x,
                                                         const padless_const_tensor* mean,
                                                         const padless_const_tensor* variance,
                                                         float epsilon);

/* ---- Moving elements */

PADLESS_API padless_graph_value padless_graph_transpose(padless_graph_builder* builder,
                                                        padless_graph_value x, const int* order,
                                                        size_t count);
PADLESS_API padless_graph_value padless_graph_reshape(padless_graph_builder* builder,
                                                      padless_graph_value x,
                                                      const padless_graph_size* shape,
                                                      size_t count);
PADLESS_API padless_graph_value padless_graph_concat(padless_graph_builder* builder,
                                                     const padless_graph_value* parts, size_t count,
                                                     int axis);
PADLESS_API padless_graph_value padless_graph_slice(padless_graph_builder* builder,
                                                    padless_graph_value x, int axis,
                                                    padless_graph_size begin,
                                                    padless_graph_size end, int64_t step);
PADLESS_API padless_graph_value padless_graph_shuffle_channels(padless_graph_builder* builder,
                                                               padless_graph_value x,
                                                               int64_t groups);
PADLESS_API padless_graph_value padless_graph_depth_to_space(padless_graph_builder* builder,
                                                             padless_graph_value x, int64_t block,
                                                             int32_t order);

/* ---- Sizes */

/* Also -1 for a NULL builder. */
PADLESS_API int padless_graph_rank_of(const padless_graph_builder* builder, padless_graph_value x);
PADLESS_API padless_graph_size padless_graph_size_of(padless_graph_builder* builder,
                                                     padless_graph_value x, int axis);
PADLESS_API padless_graph_size padless_graph_combine_sizes(padless_graph_builder* builder,
                                                           int32_t op, padless_graph_size a,
                                                           padless_graph_size b);

/* ---- Plans */

typedef struct padless_graph_run_options {
  size_t struct_size;
  void* workspace;
  size_t workspace_bytes;
  padless_executor executor;
} padless_graph_run_options;

typedef struct padless_graph_plan padless_graph_plan;

PADLESS_API padless_status padless_graph_prepare(const padless_graph* graph,
                                                 const padless_sizes* input_shapes, size_t count,
                                                 padless_graph_plan** plan);
/* `options` may be NULL. */
PADLESS_API padless_status padless_graph_run(const padless_graph_plan* plan,
                                             const padless_const_tensor* inputs, size_t input_count,
                                             const padless_tensor* outputs, size_t output_count,
                                             const padless_graph_run_options* options);

/* What these return belongs to the plan. For NULL, or an index past the last output, they give an
 * empty list or 0. */
PADLESS_API size_t padless_graph_plan_output_count(const padless_graph_plan* plan);
PADLESS_API padless_sizes padless_graph_plan_output_shape(const padless_graph_plan* plan,
                                                          size_t index);
PADLESS_API int32_t padless_graph_plan_output_type(const padless_graph_plan* plan, size_t index);
PADLESS_API size_t padless_graph_plan_workspace_bytes(const padless_graph_plan* plan,
                                                      int concurrency);

/* As padless_plan_describe. */
PADLESS_API padless_status padless_graph_plan_describe(const padless_graph_plan* plan, char* text,
                                                       size_t capacity, size_t* length);

PADLESS_API void padless_graph_plan_destroy(padless_graph_plan* plan);

/* ---- Defaults. They are inline so that `struct_size` is that of the header you compiled with. */

static inline padless_graph_options padless_graph_options_init(void) {
  padless_graph_options options;
  memset(&options, 0, sizeof(options));
  options.struct_size = sizeof(options);
  return options;
}

static inline padless_graph_run_options padless_graph_run_options_init(void) {
  padless_graph_run_options options;
  memset(&options, 0, sizeof(options));
  options.struct_size = sizeof(options);
  return options;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* PADLESS_C_GRAPH_H_ */
