/* Uses the C API of release 0.2.0 for graphs, and checks the results. It relies on nothing that may
 * change: no message, description or last bit. */
#include <stdio.h>
#include <stdlib.h>

#include "padless/c_graph.h"

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "graphs.c, line %d: the check failed. Last error: %s\n", line,
          padless_last_error());
  exit(1);
}

#define COUNT(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define TENSOR(data, type, ...)                                     \
  (&(padless_const_tensor){data, type, COUNT(int64_t, __VA_ARGS__), \
                           (const int64_t[]){__VA_ARGS__}, NULL})
#define SIZE(n) ((padless_graph_size){n, 0})

static padless_graph_builder* b;
static padless_graph_value x;

static void start_graph(void) { x = padless_graph_input(b, PADLESS_FLOAT32, 3); }

/* The input is 1, 2, 3 and 4, as two pixels of two channels. */
static void expect(int line, padless_graph_value y, const float* expected, size_t count) {
  const padless_const_tensor* const input = TENSOR(FLOATS(1, 2, 3, 4), PADLESS_FLOAT32, 1, 2, 2);
  padless_graph* graph = NULL;
  padless_graph_plan* plan = NULL;
  padless_graph_output(b, y);
  check(
      padless_graph_builder_status(b) == PADLESS_OK && padless_graph_build(b, &graph) == PADLESS_OK,
      line);
  check(padless_graph_prepare(graph, &(padless_sizes){input->shape, 3}, 1, &plan) == PADLESS_OK,
        line);

  char text[16];
  size_t length = 0;
  check(padless_graph_plan_describe(plan, text, sizeof(text), &length) == PADLESS_OK && length > 0,
        line);
  float results[8] = {0};
  const padless_sizes shape = padless_graph_plan_output_shape(plan, 0);
  const padless_tensor output = {results, padless_graph_plan_output_type(plan, 0), shape.count,
                                 shape.values, NULL};
  padless_graph_run_options options = padless_graph_run_options_init();
  options.executor.concurrency = 1;
  options.workspace_bytes = padless_graph_plan_workspace_bytes(plan, 1);
  options.workspace = malloc(options.workspace_bytes + 1);
  check(padless_graph_run(plan, input, 1, &output, padless_graph_plan_output_count(plan),
                          &options) == PADLESS_OK,
        line);
  for (size_t i = 0; i < count; ++i) check(fabsf(results[i] - expected[i]) < 1e-4F, line);
  free(options.workspace);
  padless_graph_plan_destroy(plan);
  padless_graph_destroy(graph);
  start_graph();
}
#define GIVES(y, ...) expect(__LINE__, y, FLOATS(__VA_ARGS__), COUNT(float, __VA_ARGS__))

static void operators(void) {
  const float* const numbers = FLOATS(1, 10, 100, 1000);
  const padless_const_tensor* const weights = TENSOR(numbers, PADLESS_FLOAT32, 1, 2, 2);
  padless_conv_options conv = padless_conv_options_init();
  conv.precision = PADLESS_PRECISION_FLOAT32;
  conv.batch_hint = 1;
  GIVES(padless_graph_conv(b, x, weights, PADLESS_WEIGHTS_OHWI, NULL, &conv), 4321);
  GIVES(padless_graph_conv_transpose(b, x, weights, PADLESS_WEIGHTS_OHWI, NULL, NULL, &SIZE(3), 1),
        21, 2143, 4300);
  GIVES(padless_graph_mat_mul(b, x, TENSOR(numbers, PADLESS_FLOAT32, 2, 1), NULL), 21, 43);
  padless_pool_options pool = padless_pool_options_init();
  pool.global = 1;
  GIVES(padless_graph_pool(b, x, &pool), 3, 4);
  padless_operator* op = NULL;
  check(padless_make_pool(&pool, &op) == PADLESS_OK, __LINE__);
  GIVES(padless_graph_apply(b, op, x, NULL, 0, (padless_graph_value){0}), 3, 4);
  padless_operator_destroy(op);
  padless_pad_options pad = padless_pad_options_init();
  pad.pads = (padless_pads_list){(const padless_pads[]){{0, 0}, {0, 0}, {1, 0}}, 3};
  GIVES(padless_graph_pad(b, x, &pad), 0, 1, 2, 0, 3, 4);
  padless_resize_options resize = padless_resize_options_init();
  resize.mode = PADLESS_RESIZE_LINEAR;
  GIVES(padless_graph_resize(b, x, &resize, &SIZE(3), 1), 1, 2, 2, 3, 3, 4);
}

static void types(void) {
  const padless_quantization steps = {PADLESS_UINT8, 3, 5};
  GIVES(padless_graph_dequantize(b, padless_graph_quantize(b, x, steps), steps), 0, 3, 3, 3);
  GIVES(padless_graph_cast(b, padless_graph_cast(b, x, PADLESS_FLOAT16), PADLESS_FLOAT32), 1, 2, 3,
        4);
  const uint8_t matrix[] = {3, 4};
  padless_conv_quantization product = padless_conv_quantization_init();
  product.input = steps;
  product.output.type = PADLESS_FLOAT32;
  product.weight_scales = FLOATS(1);
  product.weight_zero_points = (const int32_t[]){2};
  product.weight_scale_count = product.weight_zero_point_count = 1;
  GIVES(padless_graph_quantized_mat_mul(b, padless_graph_quantize(b, x, steps),
                                        TENSOR(matrix, PADLESS_UINT8, 2, 1), NULL, &product),
        6, 9);
}

static void arithmetic(void) {
  const padless_const_tensor* const pair = TENSOR(FLOATS(1, 4), PADLESS_FLOAT32, 2);
  const padless_activation clamp = {PADLESS_ACTIVATION_CLAMP, 2, 3, 0};
  GIVES(padless_graph_binary(b, PADLESS_BINARY_SUBTRACT, x, padless_graph_constant(b, pair)), 0, -2,
        2, 0);
  GIVES(padless_graph_elu(b, padless_graph_activate(b, x, clamp), 1), 2, 2, 3, 3);
  GIVES(padless_graph_hard_sigmoid(b, x, 0.5F, -0.75F), 0, 0.25F, 0.75F, 1);
  GIVES(padless_graph_reduce(b, PADLESS_REDUCE_MEAN, x, (const int[]){1}, 1), 2, 3);
  GIVES(padless_graph_softmax(b, padless_graph_unary(b, PADLESS_UNARY_LOG, x), 1), 0.25F, 1 / 3.0F,
        0.75F, 2 / 3.0F);
  GIVES(padless_graph_normalize(b, x, (const int[]){2}, 1, 0), -1, 1, -1, 1);
  GIVES(padless_graph_group_norm(b, x, 2, 0), -1, -1, 1, 1);
  GIVES(padless_graph_batch_norm(b, x, pair, pair, 0), 0, -1, 2, 0);
}

static padless_graph_value as_one_pixel(void) {
  const padless_graph_size four = padless_graph_combine_sizes(
      b, PADLESS_BINARY_ADD, padless_graph_size_of(b, x, 0), SIZE(padless_graph_rank_of(b, x)));
  return padless_graph_reshape(b, x, (const padless_graph_size[]){SIZE(1), SIZE(-1), four}, 3);
}

static void moves(void) {
  GIVES(padless_graph_transpose(b, x, (const int[]){0, 2, 1}, 3), 1, 3, 2, 4);
  const padless_graph_value parts[] = {x, padless_graph_slice(b, x, 2, SIZE(1), SIZE(2), 1)};
  GIVES(padless_graph_concat(b, parts, 2, -1), 1, 2, 2, 3, 4, 4);
  GIVES(padless_graph_shuffle_channels(b, as_one_pixel(), 2), 1, 3, 2, 4);
  GIVES(padless_graph_depth_to_space(b, as_one_pixel(), 2, PADLESS_BLOCK_ORDER_CHANNEL_MAJOR), 1, 3,
        2, 4);
}

int main(void) {
  const padless_graph_options options = padless_graph_options_init();
  check(padless_make_graph_builder(&options, &b) == PADLESS_OK, __LINE__);
  start_graph();
  operators();
  types();
  arithmetic();
  moves();
  padless_graph_builder_destroy(b);
  puts("all checks passed");
  return 0;
}
