#include "tests/harness.h"

namespace padless::testing {

std::vector<Problem> ThreadedProblems() {
  const Window same = {.padding = Padding::Same()};
  const Window mirrored = {.padding = Padding::Same(), .borders = {Border::kReflect}};
  const Window halving = {.strides = {2}, .padding = Padding::Same()};
  const ConvAlgorithm direct = ConvAlgorithm::kDirect;
  std::vector<Problem> problems = {
      GaussianConv({3, 19, 17, 12}, {40, 3, 3, 12},
                   {.window = same, .border_value = 2, .algorithm = direct}),
      GaussianConv({2, 3, 3, 320}, {300, 1, 1, 320}, {.activation = Activation::Gelu()}),
      GaussianConv({2, 33, 30, 20}, {24, 3, 3, 20},
                   {.window = mirrored, .algorithm = ConvAlgorithm::kWinograd}),
      GaussianConv({2, 4, 4, 130}, {200, 3, 3, 130},
                   {.window = same, .algorithm = ConvAlgorithm::kWinograd}),
      GaussianConv({2, 30, 31, 58}, {58, 5, 5, 1}, {.window = same}),
      GaussianConv({2, 20, 20, 48}, {48, 3, 3, 4}, {.window = same}),
      GaussianConv({2, 12, 12, 16}, {20, 3, 3, 16},
                   {.window = mirrored, .upsample = {2}, .algorithm = direct}),
      GaussianConv({2, 12, 12, 16}, {20, 4, 4, 16}, {.window = halving}),
  };
  problems.back().op = Op::kConvTranspose;
  problems[2].input.values[7777] = NAN;
  const ConvAlgorithm winograd = ConvAlgorithm::kWinograd;
  problems.push_back(GaussianConv(
      {2, 3, 300, 24}, {80, 1, 11, 24},
      {.window = {.dilations = {3}, .padding = Padding::Same()}, .algorithm = winograd}));
  problems.back().input.values[7777] = NAN;
  problems.push_back(
      GaussianConv({2, 12, 13, 16}, {20, 4, 4, 16}, {.window = halving, .algorithm = winograd}));
  problems.back().op = Op::kConvTranspose;

  Problem& quantized =
      problems.emplace_back(Problem{.conv = {.window = same, .algorithm = direct}});
  quantized.conv.quantization = {{DataType::kInt8, 1, 5}, {DataType::kUint8, 1, 128}, {0.001F}};
  quantized.input = WholeNumbers({2, 20, 20, 22}, -128, 127, 1);
  quantized.weights = WholeNumbers({36, 3, 3, 22}, -128, 127, 2);
  Problem tiled = quantized;
  tiled.conv.algorithm = winograd;
  tiled.input = WholeNumbers({2, 44, 44, 22}, -128, 127, 1);
  problems.push_back(tiled);

  const Array image = Gaussian({2, 50, 41, 70}, 4);
  const Array pooled = Gaussian({2, 25, 21, 70}, 5);
  const PoolOptions max = {PoolKind::kMax, {3, 3}, halving};
  const PoolOptions average = {PoolKind::kAverage, {3, 3}, halving};
  const PadOptions pad = {{{}, {9, 3}, {2, 11}, {}}, {Border::kReflect}};
  problems.insert(
      problems.end(),
      {{.op = Op::kPool, .pool = max, .input = image, .with_indices = true},
       {.op = Op::kPool, .pool = {PoolKind::kAverage, {7, 7}, same}, .input = pooled},
       {.op = Op::kPoolGradient,
        .pool = max,
        .prepare = {{50, 41}},
        .input = pooled,
        .forward_input = image},
       {.op = Op::kPoolGradient, .pool = average, .prepare = {{50, 41}}, .input = pooled},
       {.op = Op::kPad, .pad = pad, .input = image},
       {.op = Op::kPadGradient, .pad = pad, .input = image},
       {.op = Op::kResize, .resize = {ResizeMode::kNearest, {2}}, .input = pooled},
       {.op = Op::kResize,
        .resize = {ResizeMode::kLinear},
        .prepare = {{47, 50}},
        .input = pooled}});
  return problems;
}

}  // namespace padless::testing
