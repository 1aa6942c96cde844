// Patterns around convolutions, pools, pads and resizes.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tests/graph/draft.h"

namespace padless::testing::patterns {
namespace {

size_t SpatialRank(const Draft& d, Id x) { return d.SpatialAxes(x).size(); }

Border DrawBorder(Dice& dice) {
  return dice.OneIn(3) ? static_cast<Border>(dice.Between(1, 4)) : Border::kConstant;
}

// One entry for each axis, or one for all.
template <class T, class Draw>
std::vector<T> PerAxis(Dice& dice, size_t rank, const Draw& draw) {
  std::vector<T> list(dice.OneIn(2) ? 1 : rank);
  std::generate(list.begin(), list.end(), draw);
  return list;
}

std::vector<int64_t> DrawKernel(Dice& dice, size_t rank) {
  std::vector<int64_t> kernel(rank, dice.Pick<int64_t>({1, 1, 3, 3, 3, 2}));
  if (dice.OneIn(4)) kernel[dice.Between(0, std::ssize(kernel) - 1)] = dice.Between(1, 5);
  return kernel;
}

Window DrawWindow(Dice& dice, size_t rank, bool keep_size) {
  Window window = {.padding = Padding::Same()};
  if (dice.OneIn(3)) window.borders = PerAxis<Border>(dice, rank, [&] { return DrawBorder(dice); });
  const auto one_or_two = [&] { return dice.Between(1, 2); };
  if (dice.OneIn(8)) window.dilations = PerAxis<int64_t>(dice, rank, one_or_two);
  if (keep_size) return window;
  if (dice.OneIn(2)) window.strides = PerAxis<int64_t>(dice, rank, one_or_two);
  window.padding.kind = static_cast<PaddingKind>(dice.Pick({0, 0, 1, 2, 3, 3}));
  if (window.padding.kind == PaddingKind::kExplicit) {
    window.padding.pads = PerAxis<Pads>(dice, rank, [&] {
      return Pads{dice.Between(0, 2), dice.Between(0, 2)};
    });
  }
  return window;
}

int32_t DrawZeroPoint(Dice& dice, DataType type) {
  return dice.Pick({0, 100, 128}) - (type == DataType::kInt8 ? 128 : 0);
}

void Quantize(Draft& d, DataType input, Problem& problem) {
  const DataType output = d.dice.Pick({DataType::kInt8, DataType::kUint8});
  const int64_t terms = Volume(problem.weights.shape) / problem.weights.shape[0];
  problem.conv.quantization = {{input, 0.5F, DrawZeroPoint(d.dice, input)},
                               {output, 0.5F, DrawZeroPoint(d.dice, output)},
                               {0.01F / std::sqrt(static_cast<float>(terms))},
                               d.dice.Pick({Rounding::kFp32, Rounding::kTfliteDouble})};
  problem.conv.activation = d.dice.Pick({Activation::None(), Activation::Relu()});
  problem.weights = d.DrawArray(DataType::kInt8, problem.weights.shape);
  if (!problem.bias.absent()) problem.bias = d.DrawArray(DataType::kInt8, problem.bias.shape);
}

// With 0 outputs, it draws their number.
Problem DrawConv(Draft& d, Id x, int64_t outputs, bool keep_size) {
  Dice& dice = d.dice;
  const int64_t inputs = d.FixedSize(x, d.ChannelAxis(x));
  Insist(inputs > 0 && inputs <= 100);
  Problem problem = {.conv = {.window = DrawWindow(dice, SpatialRank(d, x), keep_size)}};
  ConvOptions& options = problem.conv;
  options.groups = dice.OneIn(3) ? (dice.OneIn(2) ? inputs : d.DrawDivisor(inputs)) : 1;
  if (outputs == 0) {
    outputs = options.groups == 1 ? d.DrawChannels() : dice.Pick({inputs, 2 * options.groups});
  }
  if (outputs % options.groups != 0) options.groups = 1;
  if (dice.OneIn(4)) options.activation = DrawActivation(dice);
  if (dice.OneIn(6)) options.border_value = dice.Pick({0.5F, -2.0F});

  Shape shape = {outputs};
  for (const int64_t size : DrawKernel(dice, SpatialRank(d, x))) shape.push_back(size);
  shape.push_back(inputs / options.groups);
  Insist(Volume(shape) / outputs < 1000);
  // Winograd is seldom chosen for layers this small, so it is also asked for.
  if (keep_size && Volume(shape) > outputs * shape.back() && d.TypeOf(x) == DataType::kFloat32 &&
      dice.OneIn(3)) {
    options.algorithm = ConvAlgorithm::kWinograd;
  } else if (!dice.OneIn(4)) {
    options.algorithm = ConvAlgorithm::kDirect;
  }
  problem.weights = d.DrawWeights(shape, Volume(shape) / outputs);
  if (!dice.OneIn(3)) problem.bias = d.DrawWeights({outputs}, 2);
  if (d.TypeOf(x) != DataType::kFloat32) Quantize(d, d.TypeOf(x), problem);
  return problem;
}

Problem DrawPool(Draft& d, Id x) {
  Dice& dice = d.dice;
  const size_t rank = SpatialRank(d, x);
  Problem problem = {Op::kPool};
  PoolOptions& options = problem.pool;
  options.kind = static_cast<PoolKind>(dice.Pick({0, 0, 1, 1, 1, 2}));
  if (d.TypeOf(x) != DataType::kFloat32) options.zero_point = DrawZeroPoint(dice, d.TypeOf(x));
  if (dice.OneIn(5)) {
    options.global = dice.OneIn(2);
    if (!options.global) options.adaptive_size.assign(rank, dice.Between(1, 4));
    return problem;
  }
  options.kernel = DrawKernel(dice, rank);
  options.window = DrawWindow(dice, rank, dice.OneIn(4));
  options.ceil_mode = dice.OneIn(4);
  options.count_padding = dice.OneIn(2);
  return problem;
}

Id Operate(Draft& d, Id x, const Problem& problem, const std::vector<Size>& output_size = {}) {
  const Id input = d.ForOperator(x);
  return d.FromOperator(d.Apply(problem, input, /*shared=*/d.dice.OneIn(10), output_size));
}

// factor * size + extra on each spatial axis.
std::vector<Size> ScaledSizes(Draft& d, Id x, int64_t factor, int64_t extra) {
  std::vector<Size> sizes;
  for (const int axis : d.SpatialAxes(x)) {
    const Size scaled = CombineSizes(BinaryOp::kMultiply, d.DrawSize(x, axis), factor);
    sizes.push_back(extra == 0 ? scaled : CombineSizes(BinaryOp::kAdd, extra, scaled));
  }
  return sizes;
}

Id TransposedConv(Draft& d, Id x) {
  Problem problem = DrawConv(d, x, 0, /*keep_size=*/false);
  problem.op = Op::kConvTranspose;
  problem.conv.window.borders = {};
  problem.conv.border_value = 0;
  if (!d.dice.OneIn(3)) return Operate(d, x, problem);
  problem.conv.window = {.strides = {2}, .padding = Padding::Same()};
  return Operate(d, x, problem, ScaledSizes(d, x, 2, d.dice.Between(-1, 0)));
}

// Mostly of the spatial axes only and with one border, as a window could do it itself.
Problem DrawPad(Draft& d, Id x) {
  Dice& dice = d.dice;
  Problem problem = {Op::kPad};
  Insist(d.RankOf(x) > 0);
  const bool any_axis = d.RankOf(x) < 3 || dice.OneIn(6);
  const int64_t least = dice.OneIn(6) ? -1 : 0;
  const Border border = DrawBorder(dice);
  for (int axis = 0; axis < d.RankOf(x); ++axis) {
    const bool padded = any_axis ? dice.OneIn(2) : axis != 0 && axis != d.ChannelAxis(x);
    problem.pad.pads.push_back(padded ? Pads{dice.Between(least, 2), dice.Between(least, 2)}
                                      : Pads());
    problem.pad.borders.push_back(dice.OneIn(8) ? DrawBorder(dice) : border);
  }
  if (dice.OneIn(3)) problem.pad.value = d.TypeOf(x) == DataType::kFloat32 ? -1.5 : 100;
  return problem;
}

// Nearest and by a whole factor, which a convolution can do itself in some coordinate modes.
Problem DrawUpsampling(Draft& d, Id x) {
  Dice& dice = d.dice;
  Problem problem = {Op::kResize};
  problem.resize.scales.assign(SpatialRank(d, x), 2);
  if (dice.OneIn(3)) problem.resize.scales.back() = dice.Pick({1.0F, 3.0F, 4.0F});
  problem.resize.coordinates = static_cast<ResizeCoordinates>(dice.Between(0, 4));
  const bool asymmetric = problem.resize.coordinates == ResizeCoordinates::kAsymmetric;
  if (asymmetric) problem.resize.rounding = NearestRounding::kFloor;
  if (dice.OneIn(3)) problem.resize.rounding = static_cast<NearestRounding>(dice.Between(0, 3));
  return problem;
}

Id Resize(Draft& d, Id x, Problem problem) {
  if (!d.dice.OneIn(3)) return Operate(d, x, problem);
  problem.resize.scales = {};
  return Operate(d, x, problem, ScaledSizes(d, x, 2, d.dice.Pick({0, 0, -1, 1})));
}

}  // namespace

Id SameConv(Draft& d, Id x, int64_t outputs) {
  Insist(outputs > 0);
  return Operate(d, x, DrawConv(d, x, outputs, /*keep_size=*/true));
}

Id AnyConv(Draft& d, Id x) {
  if (d.dice.OneIn(7)) return TransposedConv(d, x);
  Problem problem = DrawConv(d, x, 0, /*keep_size=*/d.dice.OneIn(2));
  if (d.dice.OneIn(12)) problem.conv.upsample = {2};
  return Operate(d, x, problem);
}

Id ConvBlock(Draft& d, Id x) {
  Dice& dice = d.dice;
  Id y = x;
  if (dice.OneIn(2)) y = ScaleAndShift(d, y);
  if (dice.OneIn(6)) y = Curve(d, y);
  const bool residual = dice.OneIn(2);
  y = residual ? SameConv(d, y, d.FixedSize(x, d.ChannelAxis(x))) : AnyConv(d, y);
  if (dice.OneIn(2)) y = ScaleAndShift(d, y);
  if (dice.OneIn(5)) y = Curve(d, y);
  if (residual) {
    y = dice.OneIn(3)
            ? Residual(d, y)
            : (dice.OneIn(2) ? d.Binary(BinaryOp::kAdd, x, y) : d.Binary(BinaryOp::kAdd, y, x));
  }
  if (dice.OneIn(6)) y = ScaleAndShift(d, y);
  return dice.OneIn(3) ? y : (dice.OneIn(2) ? SpelledCurve : Curve)(d, y);
}

Id AnyPool(Draft& d, Id x) { return Operate(d, x, DrawPool(d, x)); }

Id AnyResize(Draft& d, Id x) {
  Problem problem = DrawUpsampling(d, x);
  if (d.dice.OneIn(2)) problem.resize.mode = ResizeMode::kLinear;
  for (float& scale : problem.resize.scales) scale = d.dice.Pick({0.5F, 0.75F, 1.0F, 1.5F, 2.0F});
  return Resize(d, x, problem);
}

Id AnyPad(Draft& d, Id x) { return d.Apply(DrawPad(d, x), x, /*shared=*/d.dice.OneIn(10)); }

Id PadOrResizeThenWindow(Draft& d, Id x) {
  Dice& dice = d.dice;
  const bool is_float = d.TypeOf(x) == DataType::kFloat32;
  if (is_float && dice.OneIn(4)) x = ScaleAndShift(d, x);
  const bool upsampled = dice.OneIn(3);
  if (upsampled) x = Resize(d, x, DrawUpsampling(d, x));
  if (!upsampled || dice.OneIn(2)) x = AnyPad(d, x);
  if (dice.OneIn(4)) x = !dice.OneIn(3) ? AnyPad(d, x) : Resize(d, x, DrawUpsampling(d, x));
  if (is_float && dice.OneIn(6)) x = ScaleAndShift(d, x);
  if (dice.OneIn(8)) return AnyConv(d, x);
  Problem problem =
      dice.OneIn(upsampled ? 6 : 2) ? DrawPool(d, x) : DrawConv(d, x, 0, dice.OneIn(2));
  if (!dice.OneIn(3)) problem.conv.window.padding = problem.pool.window.padding = {};
  return Operate(d, x, problem);
}

// The forms that exporters write, which are the ones that fold.
Id ExportedWindow(Draft& d, Id x) {
  Dice& dice = d.dice;
  const bool upsampled = dice.OneIn(3);
  if (upsampled) x = Operate(d, x, DrawUpsampling(d, x));
  Problem pad = DrawPad(d, x);
  for (int64_t left = dice.Pick({upsampled ? 0 : 1, 1, 1, 2}); left > 0; --left) {
    for (Pads& pads : pad.pad.pads) pads = {std::abs(pads.hi), std::abs(pads.lo)};
    x = d.Apply(pad, x);
  }
  Problem problem = !upsampled && dice.OneIn(3) ? DrawPool(d, x) : DrawConv(d, x, 0, false);
  problem.pool.window.padding = problem.conv.window.padding = {};
  if (dice.OneIn(3)) {
    problem.conv.window.padding = Padding::Explicit({{1, 0}});
    problem.conv.border_value = static_cast<float>(pad.pad.value);
  }
  return Operate(d, x, problem);
}

Id Gradient(Draft& d, Id x) {
  if (d.dice.OneIn(3)) {
    Problem problem = DrawPad(d, x);
    const Id padded = d.Apply(problem, x);
    problem.op = Op::kPadGradient;
    return d.Apply(problem, padded);
  }
  Problem problem = DrawPool(d, x);
  const std::vector<Size> sizes = ScaledSizes(d, x, 1, 0);
  const Id input = d.ForOperator(x);
  const Id pooled = d.Apply(problem, input);
  problem.op = Op::kPoolGradient;
  const Id forward_input = problem.pool.kind == PoolKind::kMax ? input : -1;
  return d.FromOperator(d.Apply(problem, pooled, /*shared=*/true, sizes, forward_input));
}

Id Product(Draft& d, Id x) {
  Dice& dice = d.dice;
  if (dice.OneIn(3)) x = d.Reshape(dice.OneIn(2) ? AnyPool(d, x) : x, {d.DrawSize(x, 0), -1});
  const bool around = d.RankOf(x) >= 3 && dice.OneIn(2);
  if (around) x = d.ForOperator(x);
  const int64_t inputs = d.FixedSize(x, d.RankOf(x) - 1);
  Insist(inputs > 0 && inputs < 1000);
  const int64_t outputs = d.DrawChannels();
  const Array weights = d.DrawWeights({inputs, outputs}, inputs);
  x = d.MatMul(x, weights, dice.OneIn(2) ? d.DrawWeights({outputs}, 2) : Array());
  if (around) x = d.FromOperator(x);
  return dice.OneIn(2) ? x : (dice.OneIn(2) ? ScaleAndShift : Curve)(d, x);
}

Id ComputedConv(Draft& d, Id x) {
  Dice& dice = d.dice;
  Problem problem = DrawConv(d, x, 0, /*keep_size=*/false);
  if (dice.OneIn(3)) problem.op = Op::kConvTranspose;
  Id weights = d.Input(DataType::kFloat32, std::vector(d.trials(), problem.weights));
  const int last = d.RankOf(weights) - 1;
  const int64_t groups = problem.conv.groups;
  WeightLayout layout = WeightLayout::kOHWI;
  if (problem.op == Op::kConv && problem.weights.shape.back() == 1 && dice.OneIn(2)) {
    std::vector<int> order(last + 1);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order.front(), order.back());
    weights = d.Transpose(weights, order);
    layout = WeightLayout::k1HWO;
  } else if (problem.op == Op::kConv && dice.OneIn(2)) {
    weights = d.ToChannelsFirst(weights);
    layout = WeightLayout::kOIHW;
  } else if (problem.op != Op::kConv && dice.OneIn(2)) {
    const Shape& shape = problem.weights.shape;
    std::vector<Size> swapped = {groups * shape.back(), shape[0] / groups};
    swapped.insert(swapped.end(), shape.begin() + 1, shape.end() - 1);
    weights = d.Reshape(weights, {groups, shape[0] / groups, -1, shape.back()});
    weights = d.Reshape(d.Transpose(weights, {0, 3, 1, 2}), swapped);
    layout = WeightLayout::kIOHW;
  }
  x = d.FromOperator(d.ConvolveByValue(problem, d.ForOperator(x), weights, layout));
  return dice.OneIn(2) ? x : dice.Pick({ScaleAndShift, Curve, Residual})(d, x);
}

Id SqueezeExcite(Draft& d, Id x) {
  Dice& dice = d.dice;
  const Problem global = {.op = Op::kPool, .pool = {.kind = PoolKind::kAverage, .global = true}};
  Id gate = dice.OneIn(2) ? Operate(d, x, global) : d.Reduce(ReduceOp::kMean, x, d.SpatialAxes(x));
  if (dice.OneIn(2)) gate = Curve(d, SameConv(d, gate, dice.Between(1, 8)));
  gate = SameConv(d, gate, d.FixedSize(x, d.ChannelAxis(x)));
  gate = dice.OneIn(2) ? d.Activate(gate, Activation::Sigmoid()) : d.HardSigmoid(gate, 0.2F, 0.5F);
  if (dice.OneIn(2)) std::swap(x, gate);
  const Id gated = d.Binary(BinaryOp::kMultiply, x, gate);
  return dice.OneIn(2) ? gated : AnyConv(d, gated);
}

}  // namespace padless::testing::patterns
