#include "tests/graph/every_node.h"

void AddEveryNode(padless_graph_builder* b, const float* numbers,
                  const padless_operator* max_pool_gradient) {
  const padless_const_tensor filter = {numbers, PADLESS_FLOAT32, 4, (int64_t[]){4, 4, 3, 3}, NULL};
  const padless_const_tensor matrix = {numbers, PADLESS_FLOAT32, 2, (int64_t[]){4, 8},
                                       (int64_t[]){1, 4}};
  const padless_const_tensor four = {numbers, PADLESS_FLOAT32, 1, (int64_t[]){4}, NULL};
  const padless_const_tensor other_four = {numbers + 4, PADLESS_FLOAT32, 1, four.shape, NULL};
  const padless_const_tensor eight = {numbers, PADLESS_FLOAT32, 1, (int64_t[]){8}, NULL};
  const padless_const_tensor scalar = {numbers, PADLESS_FLOAT32, 0, NULL, NULL};
  const padless_activation clamp = {PADLESS_ACTIVATION_CLAMP, -0.5F, 2, 0};
  const padless_activation leaky = {PADLESS_ACTIVATION_LEAKY_RELU, -INFINITY, INFINITY, 0.25F};
  const padless_graph_size one = {1, 0};

  const padless_graph_value x = padless_graph_input(b, PADLESS_FLOAT32, 4);
  const padless_graph_value bytes = padless_graph_input(b, PADLESS_INT8, 1);
  const padless_graph_size size[] = {padless_graph_size_of(b, x, 1),
                                     padless_graph_size_of(b, x, 2)};

  padless_conv_options conv = padless_conv_options_init();
  conv.window.padding = PADLESS_PADDING_SAME;
  conv.window.strides = (padless_sizes){(int64_t[]){2}, 1};
  padless_graph_value y = padless_graph_conv(b, x, &filter, PADLESS_WEIGHTS_OIHW, &four, &conv);
  y = padless_graph_conv_transpose(b, y, &filter, PADLESS_WEIGHTS_IOHW, &other_four, &conv, size,
                                   2);
  y = padless_graph_binary(b, PADLESS_BINARY_SUBTRACT, y, x);

  padless_pool_options pool = padless_pool_options_init();
  pool.kernel = (padless_sizes){(int64_t[]){2, 2}, 2};
  y = padless_graph_apply(b, max_pool_gradient, padless_graph_pool(b, y, &pool), size, 2, y);
  padless_pad_options pad = padless_pad_options_init();
  pad.pads = (padless_pads_list){(padless_pads[]){{0, 0}, {1, 2}, {0, 1}, {0, 0}}, 4};
  y = padless_graph_pad(b, y, &pad);
  padless_resize_options resize = padless_resize_options_init();
  resize.mode = PADLESS_RESIZE_LINEAR;
  y = padless_graph_resize(b, y, &resize, size, 2);

  y = padless_graph_batch_norm(b, y, &four, &other_four, 0.5F);
  y = padless_graph_group_norm(b, y, 2, 0.25F);
  y = padless_graph_activate(b, padless_graph_activate(b, y, clamp), leaky);
  y = padless_graph_mat_mul(b, y, &matrix, &eight);
  const padless_quantization steps = {PADLESS_INT8, 0.125F, -3};
  const int8_t entries[64] = {5, -7, 9, 2, 0, 4, -1, 3, 8, 6};
  const padless_const_tensor byte_matrix = {entries, PADLESS_INT8, 2, (int64_t[]){8, 8}, NULL};
  padless_conv_quantization product = padless_conv_quantization_init();
  product.input = product.output = steps;
  product.weight_scales = &steps.scale;
  product.weight_scale_count = 1;
  y = padless_graph_quantized_mat_mul(b, padless_graph_quantize(b, y, steps), &byte_matrix, NULL,
                                      &product);
  y = padless_graph_dequantize(b, y, steps);
  y = padless_graph_normalize(b, padless_graph_cast(b, y, PADLESS_BFLOAT16), (int[]){1, 2}, 2,
                              0.125F);
  y = padless_graph_unary(b, PADLESS_UNARY_MISH, padless_graph_elu(b, y, 0.75F));
  y = padless_graph_hard_sigmoid(b, y, 0.25F, 0.5F);
  y = padless_graph_binary(b, PADLESS_BINARY_DIVIDE, y,
                           padless_graph_reduce(b, PADLESS_REDUCE_MAX, y, (int[]){1}, 1));
  y = padless_graph_binary(b, PADLESS_BINARY_MULTIPLY, y, padless_graph_constant(b, &scalar));
  y = padless_graph_softmax(b, y, 2);
  const padless_graph_value columns = padless_graph_transpose(b, y, (int[]){0, 1, 3, 2}, 4);
  y = padless_graph_batch_mat_mul(b, padless_graph_batch_mat_mul(b, y, columns), y);

  y = padless_graph_shuffle_channels(b, y, 2);
  y = padless_graph_depth_to_space(b, y, 2, PADLESS_BLOCK_ORDER_CHANNEL_MAJOR);
  y = padless_graph_slice(b, y, 2, one,
                          padless_graph_combine_sizes(b, PADLESS_BINARY_SUBTRACT, size[1], one), 2);
  y = padless_graph_transpose(b, y, (int[]){0, 3, 1, 2}, 4);
  padless_graph_output(b, padless_graph_reshape(b, y, (padless_graph_size[]){size[0], {-1, 0}}, 2));
  padless_graph_output(b, padless_graph_concat(b, (padless_graph_value[]){bytes, bytes}, 2, 0));
}
