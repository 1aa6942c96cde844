#include "tests/support/random_problem.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "tests/support/padded_copy.h"
#include "tests/support/texture.h"

namespace padless::testing {
namespace {

// Problems are redrawn above this many multiplies, to keep the reference quick.
constexpr int64_t kMaxWork = 1500000;

int64_t Channels(Dice& dice) {
  return dice.OneIn(3) ? dice.Pick<int64_t>({8, 16, 24, 32, 48, 58, 64, 80, 130})
                       : dice.Between(1, dice.OneIn(2) ? 5 : 40);
}

Border AnyBorder(Dice& dice) {
  return dice.OneIn(2) ? static_cast<Border>(dice.Between(1, 4)) : Border::kConstant;
}

DataType AnyType(Dice& dice) {
  return dice.Pick({DataType::kFloat32, DataType::kInt8, DataType::kUint8, DataType::kInt32,
                    DataType::kInt64, DataType::kFloat64, OpaqueType(2), OpaqueType(3),
                    OpaqueType(40)});
}

// Returns the spatial sizes.
std::vector<int64_t> DrawWindow(Dice& dice, std::vector<int64_t>& kernel, Window& window) {
  const auto rank = dice.Pick<size_t>({2, 2, 2, 1, 3});
  window.padding.kind = static_cast<PaddingKind>(std::min<int64_t>(dice.Between(0, 4), 3));
  const bool one_border = dice.OneIn(2);
  std::vector<int64_t> sizes;
  for (size_t i = 0; i < rank; ++i) {
    sizes.push_back(dice.Between(1, dice.OneIn(3) ? 4 : std::array{90, 20, 7}[rank - 1]));
    kernel.push_back(rank == 3 ? dice.Between(1, 3)
                               : dice.Pick<int64_t>({1, 1, 2, 3, 3, 3, 4, 5, 7}));
    window.strides.push_back(dice.Pick<int64_t>({1, 1, 1, 2, 2, 3, 5}));
    window.dilations.push_back(dice.Pick<int64_t>({1, 1, 1, 1, 2, 3}));
    if (i == 0 || !one_border) window.borders.push_back(AnyBorder(dice));
    if (window.padding.kind != PaddingKind::kExplicit) continue;
    const int64_t most = dice.OneIn(5) && rank < 3 ? 11 : 3;
    window.padding.pads.push_back({dice.Between(0, most), dice.Between(0, most)});
  }
  return sizes;
}

Shape ActivationShape(Dice& dice, const std::vector<int64_t>& sizes, int64_t channels) {
  Shape shape = {dice.Pick<int64_t>({1, 1, 1, 2, 3})};
  for (const int64_t size : sizes) shape.push_back(size);
  shape.push_back(channels);
  return shape;
}

Array Values(Dice& dice, const Shape& shape, bool whole, uint64_t first_seed = 0) {
  const uint64_t seed = first_seed + dice.Between(0, 255);
  return whole ? WholeNumbers(shape, -9, 9, seed) : Gaussian(shape, seed);
}

Array Textured(Dice& dice, const Array& noise) {
  const auto texture = static_cast<Texture>(dice.Between(0, kTextureCount - 1));
  const double extreme = dice.Pick({3.0, 10.0, 40.0, 1e4, 1e9});
  return WithTexture(noise, texture, extreme, dice.Between(0, 255));
}

void SprinkleNonFinite(Dice& dice, Array& array) {
  for (int64_t left = dice.Between(1, 3); left > 0 && !array.values.empty(); --left) {
    array.values[dice.Between(0, std::ssize(array.values) - 1)] =
        dice.Pick<double>({NAN, INFINITY, -INFINITY});
  }
}

// Often only the two ends of the range, where 16-bit sums would saturate.
Array Bytes(Dice& dice, const Shape& shape, DataType type) {
  const bool extremes = dice.OneIn(3);
  Array array = WholeNumbers(shape, 0, extremes ? 1 : 255, dice.Between(0, 255));
  for (double& x : array.values) x = x * (extremes ? 255 : 1) - (type == DataType::kInt8 ? 128 : 0);
  return array;
}

DataType ByteType(Dice& dice) { return dice.Pick({DataType::kInt8, DataType::kUint8}); }

Quantization DrawQuantization(Dice& dice, DataType type) {
  const auto step = dice.Pick<int64_t>({0, 128, 255, dice.Between(0, 255)});
  return {type, dice.Pick({0.5F, 0.25F, 0.0371F}),
          static_cast<int32_t>(step - (type == DataType::kInt8 ? 128 : 0))};
}

void Quantize(Dice& dice, Problem& problem) {
  ConvQuantization quantization = {DrawQuantization(dice, ByteType(dice)),
                                   DrawQuantization(dice, ByteType(dice))};
  quantization.rounding = dice.Pick({Rounding::kFp32, Rounding::kTfliteDouble});
  const int64_t outputs = problem.weights.shape[0];
  // Mostly such that few outputs saturate; powers of two give ties.
  const int64_t depth = Volume(problem.weights.shape) / outputs;
  const double terms = std::sqrt(static_cast<double>(depth));
  const float typical = dice.OneIn(12)
                            ? dice.Pick({4.0F, 1e-20F, 1e9F})
                            : std::exp2(-std::round(static_cast<float>(std::log2(terms))) - 8);
  for (int64_t i = dice.OneIn(2) ? 1 : outputs; i > 0; --i) {
    quantization.weight_scales.push_back(typical * static_cast<float>(i % 5 + 2) / 4);
  }
  problem.input = Bytes(dice, problem.input.shape, quantization.input.type);
  if (dice.OneIn(3)) {
    problem.byte_weights = ByteType(dice);
    for (auto i = dice.Pick<int64_t>({0, 1, outputs, outputs}); i > 0; --i) {
      quantization.weight_zero_points.push_back(
          DrawQuantization(dice, problem.byte_weights).zero_point);
    }
  }
  problem.weights = Bytes(dice, problem.weights.shape, problem.byte_weights);
  if (!problem.bias.absent()) problem.bias = WholeNumbers({outputs}, -5000, 5000, outputs);
  problem.conv.activation =
      dice.Pick({Activation::None(), Activation::Relu(), Activation::Relu6()});
  if (problem.conv.border_value != 0) {
    const bool at_top = quantization.input.zero_point % 128 == 127;
    problem.conv.border_value = quantization.input.scale * (at_top ? -1.0F : 1.0F);
  }
  problem.conv.quantization = quantization;
}

// Returns the channels of a group: inputs, then outputs.
std::pair<int64_t, int64_t> DrawGroups(Family family, Dice& dice, int64_t& groups) {
  if (family == Family::kDepthwise) {
    groups = Channels(dice);
    return {1, dice.OneIn(4) ? dice.Pick<int64_t>({2, 3, 4, 8, 17}) : 1};
  }
  if (family != Family::kGrouped) return {Channels(dice), Channels(dice)};
  groups = dice.Between(2, 9);
  const auto inputs = dice.Pick<int64_t>({2, 3, 4, 4, 8, 8, 16, 19});
  return {inputs, dice.OneIn(3) ? dice.Between(1, 20) : inputs};
}

// Returns the number of output pixels in an image, or -1 if the library would refuse.
int64_t FinishTransposed(Dice& dice, const std::vector<int64_t>& sizes,
                         const std::vector<int64_t>& kernel, Problem& problem) {
  Window& window = problem.conv.window;
  window.borders = {};
  problem.conv.border_value = 0;
  const bool same =
      window.padding.kind == PaddingKind::kSame || window.padding.kind == PaddingKind::kSameLower;
  const bool by_size = dice.OneIn(2);
  int64_t pixels = 1;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const AxisSpec axis = AxisOf(window, i, sizes[i], kernel[i]);
    const int64_t extra =
        dice.Between(0, (same ? axis.stride : std::max(axis.stride, axis.dilation)) - 1);
    const int64_t size = same ? sizes[i] * axis.stride - extra
                              : (sizes[i] - 1) * axis.stride + (kernel[i] - 1) * axis.dilation + 1 -
                                    axis.pads.lo - axis.pads.hi + extra;
    if (size < 0) return -1;
    if (by_size) problem.prepare.output_size.push_back(size);
    if (!by_size && !same) problem.conv.output_padding.push_back(extra);
    pixels *= size;
  }
  return pixels;
}

// The output's spatial sizes, if the library accepts the window.
std::optional<Shape> OutputSizes(const Window& window, const std::vector<int64_t>& sizes,
                                 const std::vector<int64_t>& kernel,
                                 const std::vector<int64_t>& upsample, bool ceil_mode) {
  Shape outputs;
  for (size_t i = 0; i < sizes.size(); ++i) {
    AxisSpec axis = AxisOf(window, i, sizes[i], kernel[i]);
    axis.upsample = EntryOf<int64_t>(upsample, i, 1);
    axis.ceil_mode = ceil_mode;
    const std::optional<WindowedAxis> windowed = LayOutWindows(axis);
    if (!windowed) return std::nullopt;
    outputs.push_back(windowed->outputs);
  }
  return outputs;
}

// Returns false if the window does not suit the algorithm that it draws.
bool AskForWinograd(Dice& dice, std::vector<int64_t>& kernel, Problem& problem) {
  ConvOptions& options = problem.conv;
  Window& window = options.window;
  // The hints decide which transforms are taken.
  if (!dice.OneIn(4)) options.input_size_hint = {dice.Pick<int64_t>({3, 7, 12, 50, 1000})};
  options.batch_hint = dice.Pick<int64_t>({0, 1, 30});
  if (kernel.size() == 2 && dice.OneIn(4)) {
    kernel = {3, 3};
    window.strides = window.dilations = {};
    options.algorithm = ConvAlgorithm::kWinograd;
    return true;
  }
  options.algorithm = dice.OneIn(5) ? ConvAlgorithm::kAuto : ConvAlgorithm::kWinograd;
  if (dice.OneIn(4)) problem.op = Op::kConvTranspose;
  if (kernel.size() < 3 && dice.OneIn(3)) kernel.back() = dice.Between(6, 19);
  bool overlaps = false;
  for (size_t i = 0; i < kernel.size(); ++i) {
    if (dice.OneIn(2)) window.strides[i] = 1;
    if (problem.op == Op::kConvTranspose && window.strides[i] > 1) {
      window.strides[i] = std::min(window.strides[i], kernel[i]);
      window.dilations[i] = 1;
    }
    overlaps |= kernel[i] > window.strides[i];
  }
  return overlaps;
}

std::optional<Problem> DrawConv(Family family, Dice& dice) {
  const bool quantized = family == Family::kQuantized;
  if (quantized)
    family = dice.Pick({Family::kDense, Family::kGrouped, Family::kDepthwise, Family::kUpsampled,
                        Family::kTransposed, Family::kWinograd, Family::kWinograd});
  Problem problem = {family == Family::kTransposed ? Op::kConvTranspose : Op::kConv};
  ConvOptions& options = problem.conv;
  std::vector<int64_t> kernel;
  const std::vector<int64_t> sizes = DrawWindow(dice, kernel, options.window);
  options.algorithm = ConvAlgorithm::kDirect;
  if (family == Family::kWinograd) {
    if (!AskForWinograd(dice, kernel, problem)) return std::nullopt;
    family = dice.Pick({Family::kDense, Family::kDense, Family::kDense, Family::kGrouped});
    if (problem.op == Op::kConv && dice.OneIn(6)) family = Family::kUpsampled;
  }
  if (family == Family::kUpsampled) {
    for (size_t i = 0; i < sizes.size(); ++i)
      options.upsample.push_back(dice.Pick<int64_t>({2, 2, 1, 3, 4}));
  }
  if (dice.OneIn(5)) options.border_value = static_cast<float>(dice.Between(-4, 4));
  if (options.algorithm == ConvAlgorithm::kDirect &&
      (family == Family::kUpsampled || family == Family::kTransposed)) {
    family = dice.Pick({Family::kDense, Family::kDense, Family::kGrouped, Family::kDepthwise});
  }
  const auto [inputs, outputs] = DrawGroups(family, dice, options.groups);

  Shape weights = {outputs * options.groups};
  for (const int64_t size : kernel) weights.push_back(size);
  weights.push_back(inputs);
  const Shape input = ActivationShape(dice, sizes, inputs * options.groups);
  const std::optional<Shape> output =
      OutputSizes(options.window, sizes, kernel, options.upsample, false);
  const int64_t pixels = problem.op == Op::kConvTranspose
                             ? FinishTransposed(dice, sizes, kernel, problem)
                             : (output ? Volume(*output) : -1);
  if (pixels < 0 || input[0] * std::max<int64_t>(pixels, 4) * Volume(weights) > kMaxWork)
    return std::nullopt;

  // Whole numbers let the direct sums be compared exactly, but keep Winograd's transforms small.
  const bool whole = dice.OneIn(3) == (options.algorithm != ConvAlgorithm::kDirect);
  problem.input = Values(dice, input, whole);
  // Never the input's seed: the bound on Winograd's error is for independent operands.
  problem.weights = Values(dice, weights, whole, /*first_seed=*/1000);
  if (!dice.OneIn(4)) problem.bias = Values(dice, {weights[0]}, whole);
  if (quantized) {
    Quantize(dice, problem);
    return problem;
  }
  if (!whole && !dice.OneIn(3)) problem.input = Textured(dice, problem.input);
  if (!whole && dice.OneIn(4)) problem.weights = Textured(dice, problem.weights);
  if (dice.OneIn(3)) problem.residual = Values(dice, Reference(problem).output.shape, whole);
  options.activation =
      dice.Pick({Activation::None(), Activation::Relu(), Activation::Clamp(-20, 6)});
  if (dice.OneIn(4)) {
    options.activation =
        dice.Pick({Activation::LeakyRelu(0.125F), Activation::Sigmoid(), Activation::Silu(),
                   Activation::HardSwish(), Activation::Gelu()});
  }
  // Merged taps may turn the NaN of an infinite input into infinity.
  if (dice.OneIn(6) && options.upsample.empty()) SprinkleNonFinite(dice, problem.input);
  if (dice.OneIn(20) && options.algorithm <= ConvAlgorithm::kDirect)
    SprinkleNonFinite(dice, problem.weights);
  return problem;
}

std::optional<Problem> DrawPool(Family family, Dice& dice) {
  Problem problem = {Op::kPool};
  PoolOptions& options = problem.pool;
  const std::vector<int64_t> sizes = DrawWindow(dice, options.kernel, options.window);
  options.kind = static_cast<PoolKind>(dice.Between(0, family == Family::kPool ? 2 : 1));
  options.p = dice.Pick({1.0F, 2.0F, 3.0F, 1.5F});
  options.count_padding = dice.OneIn(2);
  if (dice.OneIn(5)) {
    options.kernel = {};
    options.window = {};
    options.global = dice.OneIn(2);
    for (size_t i = 0; i < sizes.size() && !options.global; ++i)
      options.adaptive_size.push_back(dice.Between(1, 9));
  } else {
    options.ceil_mode = dice.OneIn(3);
    if (!OutputSizes(options.window, sizes, options.kernel, {}, options.ceil_mode))
      return std::nullopt;
  }
  const Shape shape = ActivationShape(dice, sizes, Channels(dice));
  if (Volume(shape) * Volume(options.kernel) > kMaxWork / 4) return std::nullopt;
  if (family == Family::kQuantizedPool) {
    const Quantization quantization = DrawQuantization(dice, ByteType(dice));
    options.type = quantization.type;
    options.zero_point = quantization.zero_point;
    if (dice.OneIn(2)) {
      const Quantization output = DrawQuantization(dice, options.type);
      const float factor = dice.OneIn(9) ? dice.Pick({1e-20F, 1e20F}) : 1;
      options.quantization = {quantization.scale, output.scale * factor, output.zero_point};
    }
    problem.input = Bytes(dice, shape, options.type);
    return problem;
  }
  problem.input = Values(dice, shape, !dice.OneIn(3));
  if (dice.OneIn(4)) problem.input = Textured(dice, problem.input);
  if (dice.OneIn(4)) SprinkleNonFinite(dice, problem.input);
  if (family == Family::kPool) {
    problem.with_indices = options.kind == PoolKind::kMax && dice.OneIn(2);
    return problem;
  }
  const Shape pooled = Reference(problem).output.shape;
  if (options.kind == PoolKind::kMax) problem.forward_input = problem.input;
  problem.op = Op::kPoolGradient;
  problem.input = Values(dice, pooled, !dice.OneIn(3));
  problem.prepare.output_size = sizes;
  return problem;
}

std::optional<Problem> DrawPad(Family family, Dice& dice) {
  Problem problem = {family == Family::kPad ? Op::kPad : Op::kPadGradient};
  const int64_t rank = dice.Between(1, kMaxRank);
  Shape unpadded;
  Shape padded;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t size = dice.Between(1, rank < 4 && dice.OneIn(2) ? 70 : 5);
    const int64_t most = rank < 4 ? 9 : 3;
    const Pads pads = dice.OneIn(3) ? Pads{} : Pads{dice.Between(-2, most), dice.Between(-2, most)};
    if (size + std::min<int64_t>(pads.lo, 0) + std::min<int64_t>(pads.hi, 0) < 1)
      return std::nullopt;
    problem.pad.pads.push_back(pads);
    problem.pad.borders.push_back(AnyBorder(dice));
    unpadded.push_back(size);
    padded.push_back(size + pads.lo + pads.hi);
  }
  if (Volume(padded) > kMaxWork / 16) return std::nullopt;
  if (family == Family::kPadGradient) {
    problem.input = Values(dice, padded, !dice.OneIn(3));
    return problem;
  }
  problem.pad.type = AnyType(dice);
  problem.pad.value = static_cast<double>(dice.Between(0, 100));
  if (problem.pad.type > OpaqueType(0)) {
    problem.pad.value_bytes.assign(ElementSize(problem.pad.type),
                                   static_cast<uint8_t>(problem.pad.value));
  }
  problem.input = WholeNumbers(unpadded, 0, 100, dice.Between(0, 255));
  return problem;
}

Problem DrawResize(Dice& dice) {
  Problem problem = {Op::kResize};
  ResizeOptions& options = problem.resize;
  options.mode = dice.Pick({ResizeMode::kNearest, ResizeMode::kLinear});
  options.coordinates = static_cast<ResizeCoordinates>(dice.Between(0, 4));
  options.rounding = static_cast<NearestRounding>(dice.Between(0, 3));
  const auto rank = dice.Pick<size_t>({2, 2, 2, 1, 3});
  const int64_t most = std::array{90, 9, 4}[rank - 1];
  const bool by_size = dice.OneIn(3);
  const bool one_scale = dice.OneIn(4);
  std::vector<int64_t> sizes;
  for (size_t i = 0; i < rank; ++i) {
    sizes.push_back(dice.Between(1, most));
    if (by_size) {
      problem.prepare.output_size.push_back(dice.Between(1, 2 * most));
    } else if (i == 0 || !one_scale) {
      options.scales.push_back(dice.Pick({2.0F, 2.0F, 1.0F, 3.0F, 0.5F, 0.6F, 1.1F, 1.5F, 2.7F}));
    }
  }
  const Shape shape = ActivationShape(dice, sizes, Channels(dice));
  if (options.mode == ResizeMode::kNearest) {
    options.type = AnyType(dice);
    problem.input = WholeNumbers(shape, 0, 100, dice.Between(0, 255));
  } else {
    problem.input = Values(dice, shape, dice.OneIn(3));
  }
  if (options.type == DataType::kFloat32 && dice.OneIn(3)) SprinkleNonFinite(dice, problem.input);
  return problem;
}

}  // namespace

Dice::Dice(uint64_t seed) : next_(std::mt19937_64(seed)) {}

Array WholeNumbers(const Shape& shape, int64_t least, int64_t most, uint64_t seed) {
  std::minstd_rand generator(static_cast<uint_fast32_t>(seed + shape.size()));
  std::uniform_int_distribution<int64_t> distribution(least, most);
  Array array(shape);
  for (double& value : array.values) value = static_cast<double>(distribution(generator));
  return array;
}

void Scatter(Array& array, double value, int64_t percent, uint64_t seed) {
  Dice dice(seed);
  for (double& element : array.values) {
    if (dice.Between(1, 100) <= percent) element = value;
  }
}

Array Gaussian(const Shape& shape, uint64_t seed) {
  std::mt19937 generator(static_cast<uint_fast32_t>(seed));
  std::normal_distribution<float> distribution;
  Array array(shape);
  for (double& value : array.values) value = distribution(generator);
  return array;
}

const char* FamilyName(Family family) {
  static constexpr std::array<const char*, kFamilyCount> kNames = {
      "Dense",      "Grouped",     "Depthwise", "Winograd",      "Upsampled",
      "Transposed", "Quantized",   "Pool",      "QuantizedPool", "PoolGradient",
      "Pad",        "PadGradient", "Resize"};
  return kNames[static_cast<size_t>(family)];
}

Problem RandomProblem(Family family, Dice& dice) {
  if (family == Family::kResize) return DrawResize(dice);
  const auto draw =
      family >= Family::kPad ? DrawPad : (family >= Family::kPool ? DrawPool : DrawConv);
  while (true) {
    if (std::optional<Problem> problem = draw(family, dice)) return *std::move(problem);
  }
}

Style RandomStyle(Dice& dice) {
  return {.guard = dice.Pick({Guard::kBefore, Guard::kAfter}),
          .gap = dice.Pick<int64_t>({0, 0, 1, 5}),
          .residual_in_place = dice.OneIn(2),
          .band_rows = dice.OneIn(2) ? dice.Between(1, 6) : 0};
}

}  // namespace padless::testing
