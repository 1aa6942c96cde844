/* A causal 1-D convolution through the C API: each output sums its own sample and the two before.
 */
#include <stdio.h>

#include "padless/c_api.h"

int main(void) {
  const float kernel[3] = {1, 1, 1};
  const int64_t kernel_shape[3] = {1, 3, 1};
  const padless_const_tensor weights = {kernel, PADLESS_FLOAT32, 3, kernel_shape, NULL};

  const float samples[5] = {1, 2, 3, 4, 5};
  float sums[5] = {0};
  const int64_t shape[3] = {1, 5, 1};
  const padless_sizes input_shape = {shape, 3};
  const padless_const_tensor input = {samples, PADLESS_FLOAT32, 3, shape, NULL};
  const padless_tensor output = {sums, PADLESS_FLOAT32, 3, shape, NULL};

  const padless_pads before_only = {2, 0};
  padless_conv_options options = padless_conv_options_init();
  options.window.padding = PADLESS_PADDING_EXPLICIT;
  options.window.pads.values = &before_only;
  options.window.pads.count = 1;

  padless_operator* conv = NULL;
  padless_plan* plan = NULL;
  padless_status status = padless_make_conv(&weights, PADLESS_WEIGHTS_OHWI, NULL, &options, &conv);
  if (status == PADLESS_OK) status = padless_prepare(conv, input_shape, NULL, &plan);
  if (status == PADLESS_OK) status = padless_run(plan, &input, &output, NULL);
  padless_plan_destroy(plan);
  padless_operator_destroy(conv);
  if (status != PADLESS_OK) {
    fprintf(stderr, "%s\n", padless_last_error());
    return 1;
  }
  printf("%g %g %g %g %g\n", sums[0], sums[1], sums[2], sums[3], sums[4]);
  return 0;
}
