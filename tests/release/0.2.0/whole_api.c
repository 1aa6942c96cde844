/* Uses the C API of release 0.2.0 for single operators, and checks the results.
 * It relies on nothing that may change: no message, name of an algorithm or last bit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "padless/c_api.h"

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "whole_api.c, line %d: the check failed. Last error: %s\n", line,
          padless_last_error());
  exit(1);
}
#define CHECK(condition) check(condition, __LINE__)
#define MUST(call) CHECK((call) == PADLESS_OK)

/* These last until the end of the enclosing block. */
#define COUNT(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define INT64S(...) ((const int64_t[]){__VA_ARGS__})
#define SIZES(...) ((padless_sizes){INT64S(__VA_ARGS__), COUNT(int64_t, __VA_ARGS__)})
#define TENSOR(data, type, ...) \
  ((padless_const_tensor){data, type, COUNT(int64_t, __VA_ARGS__), INT64S(__VA_ARGS__), NULL})
/* One image, one axis, one channel. */
#define LINE(...) TENSOR(FLOATS(__VA_ARGS__), PADLESS_FLOAT32, 1, COUNT(float, __VA_ARGS__), 1)
#define GIVES(output, ...) \
  CHECK(holds_floats(output, FLOATS(__VA_ARGS__), COUNT(float, __VA_ARGS__)))

typedef struct result {
  int32_t type;
  int64_t count;
  union {
    float floats[16];
    unsigned char bytes[64];
    double aligned;
  } data;
} result;

static int holds_floats(result actual, const float* expected, size_t count) {
  if (actual.type != PADLESS_FLOAT32 || actual.count != (int64_t)count) return 0;
  for (size_t i = 0; i < count; ++i) {
    const float error = actual.data.floats[i] - expected[i];
    if (!(error < 1e-3F && error > -1e-3F)) return 0;
  }
  return 1;
}

/* Runs an operator once, and destroys it. */
static result apply(padless_operator* op, padless_const_tensor input,
                    const padless_prepare_options* prepare, const padless_run_options* run) {
  const padless_sizes input_shape = {input.shape, input.rank};
  padless_plan* plan = NULL;
  MUST(padless_prepare(op, input_shape, prepare, &plan));
  padless_operator_destroy(op);
  const padless_sizes shape = padless_plan_output_shape(plan);
  result output = {padless_plan_output_type(plan), 1, {{0}}};
  for (size_t i = 0; i < shape.count; ++i) output.count *= shape.values[i];
  CHECK(output.count <= 16);
  const padless_tensor tensor = {&output.data, output.type, shape.count, shape.values, NULL};
  MUST(padless_run(plan, &input, &tensor, run));
  padless_plan_destroy(plan);
  return output;
}

static result conv(padless_const_tensor input, padless_const_tensor weights, int32_t layout,
                   const padless_const_tensor* bias, const padless_conv_options* options) {
  padless_operator* op = NULL;
  MUST(padless_make_conv(&weights, layout, bias, options, &op));
  return apply(op, input, NULL, NULL);
}

static result conv_transpose(padless_const_tensor input, padless_const_tensor weights,
                             int32_t layout, const padless_conv_options* options,
                             const padless_prepare_options* prepare) {
  padless_operator* op = NULL;
  MUST(padless_make_conv_transpose(&weights, layout, NULL, options, &op));
  return apply(op, input, prepare, NULL);
}

static result pool(padless_const_tensor input, const padless_pool_options* options,
                   const padless_run_options* run) {
  padless_operator* op = NULL;
  MUST(padless_make_pool(options, &op));
  return apply(op, input, NULL, run);
}

static result pad(padless_const_tensor input, const padless_pad_options* options) {
  padless_operator* op = NULL;
  MUST(padless_make_pad(options, &op));
  return apply(op, input, NULL, NULL);
}

static void errors(void) {
  padless_pool_options options = padless_pool_options_init();
  padless_operator* op = NULL;
  const padless_status status = padless_make_pool(&options, &op);
  CHECK(status == PADLESS_INVALID_ARGUMENT && op == NULL && *padless_last_error() != '\0');
  CHECK(PADLESS_UNSUPPORTED == 2 && PADLESS_OUT_OF_MEMORY == 3 && PADLESS_MAX_RANK >= 6);
  CHECK(options.struct_size == sizeof(options));
}

static void instruction_sets(void) {
  const int32_t isas[] = {PADLESS_ISA_AUTO,        PADLESS_ISA_PORTABLE, PADLESS_ISA_SSE2,
                          PADLESS_ISA_AVX2,        PADLESS_ISA_AVX_VNNI, PADLESS_ISA_AVX512,
                          PADLESS_ISA_AVX512_VNNI, PADLESS_ISA_NEON,     PADLESS_ISA_NEON_DOT};
  const char* const names[] = {"auto",   "portable",    "sse2", "avx2",    "avx_vnni",
                               "avx512", "avx512_vnni", "neon", "neon_dot"};
  for (int i = 0; i < 9; ++i) CHECK(strcmp(padless_isa_name(isas[i]), names[i]) == 0);

  int32_t lowest = PADLESS_ISA_AUTO;
  MUST(padless_select_isa(PADLESS_ISA_PORTABLE, &lowest));
  CHECK(lowest != PADLESS_ISA_AUTO);
  padless_conv_options conv_options = padless_conv_options_init();
  padless_pool_options pool_options = padless_pool_options_init();
  padless_pad_options pad_options = padless_pad_options_init();
  conv_options.max_isa = pool_options.max_isa = pad_options.max_isa = PADLESS_ISA_PORTABLE;
  pool_options.global = 1;
  pad_options.pads = (padless_pads_list){&(padless_pads){0, 0}, 1};
  padless_operator* ops[3] = {NULL};
  MUST(padless_make_conv(&LINE(1), PADLESS_WEIGHTS_OHWI, NULL, &conv_options, &ops[0]));
  MUST(padless_make_pool(&pool_options, &ops[1]));
  MUST(padless_make_pad(&pad_options, &ops[2]));
  for (int i = 0; i < 3; ++i) {
    CHECK(padless_operator_isa(ops[i]) == lowest);
    padless_operator_destroy(ops[i]);
  }
}

static void planner(void) {
  padless_axis_spec axis = padless_axis_spec_init();
  axis.input_size = 8;
  axis.kernel = 3;
  axis.stride = 2;
  axis.dilation = 2;
  axis.padding = PADLESS_PADDING_EXPLICIT;
  axis.pads.lo = 2;
  axis.ceil_mode = 1;
  padless_axis_geometry geometry;
  MUST(padless_measure_axis(&axis, &geometry));
  CHECK(geometry.output_size == 4 && geometry.pads.lo == 2 && geometry.pads.hi == 0);
  padless_tap_span span;
  MUST(padless_clip_window(&axis, 0, &span));
  CHECK(span.first_tap == 1 && span.count == 2 && span.tap_step == 1);
  CHECK(span.first_input == 0 && span.input_step == 2);

  /* Inputs 0 1 2 are upsampled to 0 0 1 1 2 2, and wrap around by one. */
  axis = padless_axis_spec_init();
  axis.input_size = 3;
  axis.kernel = 2;
  axis.padding = PADLESS_PADDING_SAME_LOWER;
  axis.border = PADLESS_BORDER_WRAP;
  axis.upsample = 2;
  padless_axis_plan* plan = NULL;
  const padless_axis_run* runs = NULL;
  size_t count = 0;
  MUST(padless_plan_axis(&axis, &plan));
  MUST(padless_axis_plan_runs(plan, &runs, &count));
  int64_t reads[12];
  memset(reads, -1, sizeof(reads));
  for (const padless_axis_run* run = runs; run < runs + count; ++run) {
    CHECK(run->padded_taps == 2);
    for (int64_t j = 0; j < run->count; ++j) {
      for (const padless_tap_span* taps = run->spans; taps < run->spans + run->span_count; ++taps) {
        for (int64_t i = 0; i < taps->count; ++i) {
          const int64_t output = run->first_output + j * run->output_step;
          const int64_t index = output * 2 + taps->first_tap + i * taps->tap_step;
          CHECK(index >= 0 && index < 12);
          reads[index] = taps->first_input + i * taps->input_step + j * run->input_step;
        }
      }
    }
  }
  padless_axis_plan_destroy(plan);
  CHECK(memcmp(reads, INT64S(2, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2), sizeof(reads)) == 0);

  const padless_pads both = {1, 1};
  const padless_window window = {
      SIZES(2), SIZES(1), PADLESS_PADDING_EXPLICIT, {&both, 1}, {NULL, 0}};
  padless_padding_matches matches;
  MUST(padless_classify_padding(SIZES(8), SIZES(3), &window, &matches));
  CHECK(!matches.valid && !matches.same && matches.same_lower);
}

static void windows(void) {
  const padless_const_tensor input = LINE(1, 2, 3, 4);
  const padless_const_tensor taps = LINE(10, 1);
  const int32_t ohwi = PADLESS_WEIGHTS_OHWI;
  padless_conv_options options = padless_conv_options_init();
  options.window.padding = PADLESS_PADDING_VALID;
  GIVES(conv(input, taps, ohwi, NULL, &options), 12, 23, 34);
  options.window.padding = PADLESS_PADDING_SAME;
  options.border_value = 7;
  GIVES(conv(input, taps, ohwi, NULL, &options), 12, 23, 34, 47);

  const int32_t borders[] = {PADLESS_BORDER_CONSTANT, PADLESS_BORDER_REFLECT,
                             PADLESS_BORDER_SYMMETRIC, PADLESS_BORDER_EDGE, PADLESS_BORDER_WRAP};
  const float first[] = {0, 32, 21, 11, 34};
  options = padless_conv_options_init();
  options.window.padding = PADLESS_PADDING_EXPLICIT;
  options.window.pads.values = &(padless_pads){2, 0};
  options.window.pads.count = 1;
  options.window.strides = SIZES(4);
  for (int i = 0; i < 5; ++i) {
    options.window.borders.values = &borders[i];
    options.window.borders.count = 1;
    GIVES(conv(input, taps, ohwi, NULL, &options), first[i], 34);
  }

  options = padless_conv_options_init();
  options.window.dilations = SIZES(2);
  GIVES(conv(input, taps, ohwi, NULL, &options), 13, 24);
  options = padless_conv_options_init();
  options.upsample = SIZES(2);
  GIVES(conv(input, taps, ohwi, NULL, &options), 11, 12, 22, 23, 33, 34, 44);

  options = padless_conv_options_init();
  options.window.strides = SIZES(2);
  padless_prepare_options prepare = padless_prepare_options_init();
  prepare.output_size = SIZES(9);
  GIVES(conv_transpose(input, taps, ohwi, &options, &prepare), 10, 1, 20, 2, 30, 3, 40, 4, 0);
  options.output_padding = SIZES(1);
  GIVES(conv_transpose(input, taps, ohwi, &options, NULL), 10, 1, 20, 2, 30, 3, 40, 4, 0);

  const padless_const_tensor odd = {.data = input.data,
                                    .type = PADLESS_FLOAT32,
                                    .rank = 3,
                                    .shape = INT64S(1, 2, 1),
                                    .strides = INT64S(4, 2, 1)};
  GIVES(conv(odd, taps, ohwi, NULL, NULL), 13);
}

static void weight_layouts(void) {
  /* Two pixels of two channels, under a kernel that covers both. */
  const padless_const_tensor input = TENSOR(FLOATS(1, 0, 100, 10), PADLESS_FLOAT32, 1, 2, 2);
  const padless_const_tensor cube =
      TENSOR(FLOATS(1, 2, 3, 4, 5, 6, 7, 8), PADLESS_FLOAT32, 2, 2, 2);
  GIVES(conv(input, cube, PADLESS_WEIGHTS_OHWI, NULL, NULL), 341, 785);
  GIVES(conv(input, cube, PADLESS_WEIGHTS_HWIO, NULL, NULL), 571, 682);
  GIVES(conv(input, cube, PADLESS_WEIGHTS_OIHW, NULL, NULL), 241, 685);
  padless_conv_options options = padless_conv_options_init();
  options.groups = 2;
  GIVES(conv(input, cube, PADLESS_WEIGHTS_HWIM, NULL, &options), 501, 602, 70, 80);
  const padless_const_tensor square = TENSOR(cube.data, PADLESS_FLOAT32, 1, 2, 2);
  GIVES(conv(input, square, PADLESS_WEIGHTS_1HWO, NULL, &options), 301, 40);

  const padless_const_tensor pixel = TENSOR(FLOATS(1, 10), PADLESS_FLOAT32, 1, 1, 2);
  GIVES(conv_transpose(pixel, cube, PADLESS_WEIGHTS_IOHW, NULL, NULL), 51, 73, 62, 84);
  GIVES(conv_transpose(pixel, cube, PADLESS_WEIGHTS_HWOI, NULL, NULL), 21, 43, 65, 87);
}

/* Of -1, 1 and 8. */
static result activate(padless_activation activation) {
  padless_conv_options options = padless_conv_options_init();
  options.activation = activation;
  return conv(LINE(-2, 0, 7), LINE(1), PADLESS_WEIGHTS_OHWI, &TENSOR(FLOATS(1), PADLESS_FLOAT32, 1),
              &options);
}

static void activations(void) {
  padless_activation activation = padless_conv_options_init().activation;
  activation.kind = PADLESS_ACTIVATION_NONE;
  GIVES(activate(activation), -1, 1, 8);
  activation.kind = PADLESS_ACTIVATION_SIGMOID;
  GIVES(activate(activation), 0.26894F, 0.73106F, 0.99966F);
  activation.kind = PADLESS_ACTIVATION_SILU;
  GIVES(activate(activation), -0.26894F, 0.73106F, 7.99732F);
  activation.kind = PADLESS_ACTIVATION_HARD_SWISH;
  GIVES(activate(activation), -0.33333F, 0.66667F, 8);
  activation.kind = PADLESS_ACTIVATION_GELU;
  GIVES(activate(activation), -0.15866F, 0.84134F, 8);
  activation.kind = PADLESS_ACTIVATION_LEAKY_RELU;
  activation.slope = 0.25F;
  GIVES(activate(activation), -0.25F, 1, 8);
  activation = (padless_activation){.kind = PADLESS_ACTIVATION_CLAMP, .min = -0.5F, .max = 2};
  GIVES(activate(activation), -0.5F, 1, 2);
}

static void algorithms(void) {
  const int32_t all[] = {PADLESS_ALGORITHM_AUTO, PADLESS_ALGORITHM_DIRECT,
                         PADLESS_ALGORITHM_WINOGRAD};
  const padless_const_tensor image =
      TENSOR(FLOATS(1, 2, 3, 4, 5, 6, 7, 8, 9), PADLESS_FLOAT32, 1, 3, 3, 1);
  const padless_const_tensor box =
      TENSOR(FLOATS(1, 1, 1, 1, 1, 1, 1, 1, 1), PADLESS_FLOAT32, 1, 3, 3, 1);
  for (int i = 0; i < 3; ++i) {
    padless_conv_options options = padless_conv_options_init();
    options.window.padding = PADLESS_PADDING_SAME;
    options.algorithm = all[i];
    options.input_size_hint = SIZES(3, 3);
    GIVES(conv(image, box, PADLESS_WEIGHTS_OHWI, NULL, &options), 12, 21, 16, 27, 45, 33, 24, 39,
          28);
  }
}

static void quantized(void) {
  /* The sums are 2, 10 and 16, and the scales divide them by 4. */
  const uint8_t samples[] = {100, 104, 107};
  const int8_t weight = 2;
  const int32_t bias = 2;
  padless_conv_quantization quantization = padless_conv_quantization_init();
  quantization.input.type = PADLESS_UINT8;
  quantization.input.scale = 0.5F;
  quantization.input.zero_point = 100;
  quantization.output = (padless_quantization){PADLESS_INT8, 4, -10};
  quantization.weight_scales = FLOATS(2);
  quantization.weight_scale_count = 1;
  padless_conv_options options = padless_conv_options_init();
  options.quantization = &quantization;

  const int32_t roundings[] = {PADLESS_ROUNDING_FP32, PADLESS_ROUNDING_TFLITE_DOUBLE};
  const int8_t expected[2][3] = {{-10, -8, -6}, {-9, -7, -6}};
  for (int i = 0; i < 2; ++i) {
    quantization.rounding = roundings[i];
    const result output =
        conv(TENSOR(samples, PADLESS_UINT8, 1, 3, 1), TENSOR(&weight, PADLESS_INT8, 1, 1, 1),
             PADLESS_WEIGHTS_OHWI, &TENSOR(&bias, PADLESS_INT32, 1), &options);
    CHECK(output.type == PADLESS_INT8 && memcmp(output.data.bytes, expected[i], 3) == 0);
  }
}

static void pools(void) {
  const padless_const_tensor input = LINE(3, 4, 1, 0, 2);
  padless_pool_options options = padless_pool_options_init();
  options.kind = PADLESS_POOL_MAX;
  options.kernel = SIZES(2);
  options.window.strides = SIZES(2);
  options.ceil_mode = 1;
  int64_t indices[3] = {0};
  padless_run_options run = padless_run_options_init();
  run.indices = &(padless_tensor){
      .data = indices, .type = PADLESS_INT64, .rank = 3, .shape = INT64S(1, 3, 1), .strides = NULL};
  GIVES(pool(input, &options, &run), 4, 1, 2);
  CHECK(indices[0] == 1 && indices[1] == 2 && indices[2] == 4);

  padless_operator* gradient = NULL;
  MUST(padless_make_pool_gradient(&options, &gradient));
  padless_prepare_options prepare = padless_prepare_options_init();
  prepare.output_size = SIZES(5);
  run = padless_run_options_init();
  run.forward_input = &input;
  GIVES(apply(gradient, LINE(7, 8, 9), &prepare, &run), 0, 7, 8, 0, 9);

  options.kind = PADLESS_POOL_LP;
  GIVES(pool(input, &options, NULL), 5, 1, 2);
  options.p = 1;
  GIVES(pool(input, &options, NULL), 7, 1, 2);

  options = padless_pool_options_init();
  options.kind = PADLESS_POOL_AVERAGE;
  options.global = 1;
  GIVES(pool(input, &options, NULL), 2);
  options.global = 0;
  options.adaptive_size = SIZES(2);
  GIVES(pool(input, &options, NULL), 8.0F / 3, 1);

  options.adaptive_size.count = 0;
  options.kernel = SIZES(2);
  options.window.padding = PADLESS_PADDING_SAME;
  options.count_padding = 1;
  options.type = PADLESS_UINT8;
  options.zero_point = 10;
  const uint8_t bytes[] = {20, 40};
  const result output = pool(TENSOR(bytes, PADLESS_UINT8, 1, 2, 1), &options, NULL);
  CHECK(output.count == 2 && output.data.bytes[0] == 30 && output.data.bytes[1] == 25);
}

static void padding(void) {
  padless_pad_options options = padless_pad_options_init();
  options.pads = (padless_pads_list){&(padless_pads){1, 0}, 1};
  options.borders = (padless_borders){&(int32_t){PADLESS_BORDER_EDGE}, 1};
  padless_operator* gradient = NULL;
  MUST(padless_make_pad_gradient(&options, &gradient));
  GIVES(apply(gradient, TENSOR(FLOATS(1, 2, 3), PADLESS_FLOAT32, 3), NULL, NULL), 3, 3);

  const double five = 5;
  double doubles[2];
  options.borders.count = 0;
  options.type = PADLESS_FLOAT64;
  options.value = 9;
  result output = pad(TENSOR(&five, PADLESS_FLOAT64, 1), &options);
  memcpy(doubles, output.data.bytes, sizeof(doubles));
  CHECK(output.count == 2 && doubles[0] == 9 && doubles[1] == 5);

  options.type = PADLESS_OPAQUE_TYPE(3);
  options.value = 0;
  options.value_bytes = "pad";
  output = pad(TENSOR("ded", PADLESS_OPAQUE_TYPE(3), 1), &options);
  CHECK(memcmp(output.data.bytes, "padded", 6) == 0);
}

static void plans(void) {
  padless_conv_options options = padless_conv_options_init();
  options.window.padding = PADLESS_PADDING_SAME;
  padless_operator* op = NULL;
  padless_plan* plan = NULL;
  MUST(padless_make_conv(&LINE(10, 1), PADLESS_WEIGHTS_OHWI, NULL, &options, &op));
  MUST(padless_prepare(op, SIZES(1, 4, 1), NULL, &plan));
  CHECK(padless_operator_packed_bytes(op) > 0 && *padless_plan_algorithm(plan) != '\0');
  const padless_pads_list pads = padless_plan_pads(plan);
  CHECK(pads.count == 1 && pads.values[0].lo == 0 && pads.values[0].hi == 1);
  char text[4];
  size_t length = 0;
  MUST(padless_plan_describe(plan, text, sizeof(text), &length));
  CHECK(strlen(text) == 3 && length > 3);

  /* Outputs 1 and 2 of the input 1 2 3 4, from a band that leaves out its first row. */
  const padless_interval rows = {1, 3};
  padless_interval needed;
  size_t count = 0;
  MUST(padless_plan_input_rows(plan, rows, &needed, 1, &count));
  CHECK(count == 1 && needed.begin == 1 && needed.end == 4);
  padless_run_options run = padless_run_options_init();
  run.executor.concurrency = 1;
  run.workspace_bytes = padless_plan_workspace_bytes(plan, 1);
  run.workspace = malloc(run.workspace_bytes + 1);
  run.residual = &LINE(100, 200);
  run.output_rows = &rows;
  run.input_first_row = 1;
  run.output_first_row = 1;
  float sums[2] = {0};
  const padless_tensor output = {sums, PADLESS_FLOAT32, 3, INT64S(1, 2, 1), NULL};
  MUST(padless_run(plan, &LINE(2, 3, 4), &output, &run));
  CHECK(sums[0] == 123 && sums[1] == 234);
  free(run.workspace);
  padless_plan_destroy(plan);
  padless_operator_destroy(op);
}

static void count_and_run(void* context, int count, padless_task task, void* task_context) {
  ++*(int*)context;
  for (int i = 0; i < count; ++i) task(task_context, i);
}

/* On a tensor that is large enough to be shared out. */
static void layouts(void) {
  const int64_t pixels = 1 << 17;
  const int64_t channels = 8;
  const int64_t size = pixels * channels;
  int32_t* const first = calloc((size_t)size * 3, sizeof(int32_t));
  CHECK(first != NULL);
  int32_t* const last = first + size;
  int32_t* const back = last + size;
  for (int32_t i = 0; i < size; ++i) first[i] = i;

  int calls = 0;
  const padless_executor executor = {
      .concurrency = 2, .parallel_for = count_and_run, .context = &calls};
  const padless_tensor to_last = {last, PADLESS_INT32, 3, INT64S(1, pixels, channels), NULL};
  const padless_tensor to_first = {back, PADLESS_INT32, 3, INT64S(1, channels, pixels), NULL};
  MUST(padless_to_channels_last(&TENSOR(first, PADLESS_INT32, 1, channels, pixels), &to_last,
                                &executor));
  CHECK(calls == 1 && last[1] == pixels && last[channels] == 1);
  MUST(padless_to_channels_first(&TENSOR(last, PADLESS_INT32, 1, pixels, channels), &to_first,
                                 &(padless_executor){1, NULL, NULL}));
  CHECK(memcmp(first, back, (size_t)size * sizeof(int32_t)) == 0);
  free(first);
}

int main(void) {
  errors();
  instruction_sets();
  planner();
  windows();
  weight_layouts();
  activations();
  algorithms();
  quantized();
  pools();
  padding();
  plans();
  layouts();
  puts("all checks passed");
  return 0;
}
