#include "tests/graph/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tests/graph/dense_buffer.h"
#include "tests/graph/listing.h"
#include "tests/support/solve.h"

namespace padless::testing {
namespace {

// Of the largest element. A fault moves elements by about their own size.
constexpr double kLoosestBound = 0.01;
// In one node, to keep the reference quick.
constexpr int64_t kMaxMultiplies = 1000000;

// NaN is welcome. Infinities are not, since regrouping a sum may turn them into NaN.
void Vet(Estimate& estimate) {
  double largest = 0;
  double loosest = 0;
  for (Bounded& element : estimate.elements) {
    if (std::isnan(element.value)) {
      Insist(!std::isinf(element.error));
      element.error = element.magnitude = 0;
      continue;
    }
    Insist(element.magnitude < 1e6 && std::abs(element.value) < 1e6 &&
           std::isfinite(element.error));
    largest = std::max(largest, std::abs(element.value));
    loosest = std::max(loosest, element.error);
  }
  Insist(loosest <= kLoosestBound * largest);
}

std::vector<GraphSize> Replayed(const std::vector<Size>& sizes, Replay& replay) {
  std::vector<GraphSize> replayed;
  replayed.reserve(sizes.size());
  for (const Size& size : sizes) replayed.push_back(size.replay(replay));
  return replayed;
}

std::vector<int64_t> ValuesOf(const std::vector<Size>& sizes, int trial) {
  std::vector<int64_t> values;
  values.reserve(sizes.size());
  for (const Size& size : sizes) values.push_back(size.value(trial));
  return values;
}

std::string OptionsText(const Problem& problem) {
  const ConvOptions& conv = problem.conv;
  const PoolOptions& pool = problem.pool;
  const ResizeOptions& resize = problem.resize;
  if (problem.IsConv()) {
    return CallText(problem.op == Op::kConv ? "Conv" : "ConvTranspose", problem.weights.shape,
                    problem.bias.shape, conv.window, conv.groups, conv.activation,
                    conv.border_value, conv.upsample, conv.algorithm);
  }
  if (problem.IsPad()) {
    return CallText(problem.op == Op::kPad ? "Pad" : "PadGradient", problem.pad.pads,
                    problem.pad.borders, problem.pad.value);
  }
  if (problem.op == Op::kResize) {
    return CallText("Resize", resize.mode, resize.scales, resize.coordinates, resize.rounding);
  }
  return CallText(problem.op == Op::kPool ? "Pool" : "PoolGradient", pool.kind, pool.kernel,
                  pool.window, pool.ceil_mode, pool.count_padding, pool.adaptive_size, pool.global,
                  pool.p, pool.zero_point);
}

// The weights are gone before the graph is built, so it must have copied them.
GraphValue AddOperator(GraphBuilder& builder, const Problem& problem, GraphValue x,
                       const std::vector<GraphSize>& output_size) {
  if (problem.op == Op::kPool) return builder.Pool(x, problem.pool);
  if (problem.op == Op::kPad) return builder.Pad(x, problem.pad);
  if (problem.op == Op::kResize) return builder.Resize(x, problem.resize, output_size);
  const bool quantized = problem.conv.quantization.has_value();
  const Buffer bias(problem.bias, quantized ? DataType::kInt32 : DataType::kFloat32);
  const Buffer buffer(problem.weights, quantized ? DataType::kInt8 : DataType::kFloat32,
                      Guard::kAfter, /*gap=*/problem.weights.shape[0] % 2);
  const Weights weights(buffer.view(), WeightLayout::kOHWI);
  return problem.op == Op::kConv
             ? builder.Conv(x, weights, bias.view(), problem.conv)
             : builder.ConvTranspose(x, weights, bias.view(), problem.conv, output_size);
}

// The axes in order, but with one of them moved.
std::vector<int> OrderMoving(int rank, int from, int to) {
  Insist(rank >= 3 && rank <= 5);
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

}  // namespace

Size::Size(int64_t constant)
    : text(std::to_string(constant)),
      value([=](int) { return constant; }),
      replay([=](Replay&) { return GraphSize(constant); }) {}

Size CombineSizes(BinaryOp op, const Size& a, const Size& b) {
  Size size = 0;
  size.text = CallText("CombineSizes", op, a, b);
  size.replay = [=](Replay& r) { return r.builder.CombineSizes(op, a.replay(r), b.replay(r)); };
  size.value = [op, left = a.value, right = b.value](int trial) {
    const int64_t x = left(trial);
    const int64_t y = right(trial);
    if (op == BinaryOp::kAdd) return x + y;
    if (op == BinaryOp::kSubtract) return x - y;
    if (op == BinaryOp::kMultiply) return x * y;
    if (op == BinaryOp::kMinimum) return std::min(x, y);
    if (op == BinaryOp::kMaximum) return std::max(x, y);
    Insist(op == BinaryOp::kDivide && y != 0);
    return x / y;
  };
  return size;
}

Size Model::SizeOf(Id x, int axis) const {
  std::vector<int64_t> sizes;
  for (const Estimate& result : nodes_[x].results) sizes.push_back(result.shape[Axis(x, axis)]);
  Size size = 0;
  size.text = CallText("SizeOf", NameOf(x), axis);
  size.value = [=](int trial) { return sizes[trial]; };
  size.replay = [=](Replay& r) { return r.builder.SizeOf(r.values[x], axis); };
  return size;
}

Id Model::Add(std::string text, DataType type, std::function<GraphValue(Replay&)> replay,
              const std::function<Estimate(int)>& compute) {
  Node node = {std::move(text), type, std::move(replay), {}};
  for (int trial = 0; trial < trials_; ++trial) Vet(node.results.emplace_back(compute(trial)));
  nodes_.push_back(std::move(node));
  return static_cast<Id>(nodes_.size()) - 1;
}

Id Model::AddOn(Id x, std::string text,
                std::function<GraphValue(internal::FrontEnd&, GraphValue)> replay,
                const std::function<Estimate(const Estimate&)>& compute) {
  return Add(
      std::move(text.append(" of ").append(NameOf(x))), TypeOf(x),
      [x, replay = std::move(replay)](Replay& r) { return replay(r.builder, r.values[x]); },
      [&](int trial) { return compute(ResultOf(x, trial)); });
}

Id Model::Float(Id x) const {
  Insist(TypeOf(x) == DataType::kFloat32);
  return x;
}

int Model::Axis(Id x, int axis) const {
  Insist(axis >= -RankOf(x) && axis < RankOf(x));
  return axis < 0 ? axis + RankOf(x) : axis;
}

std::vector<int> Model::Axes(Id x, std::vector<int> axes) const {
  Insist(!axes.empty());
  for (int& axis : axes) axis = Axis(x, axis);
  return axes;
}

Id Model::Input(DataType type, const std::vector<Array>& arrays) {
  const int rank = arrays[0].shape.size();
  return inputs_.emplace_back(Add(
      CallText("Input", type), type, [=](Replay& r) { return r.builder.Input(type, rank); },
      [&](int trial) { return Estimate(arrays[trial]); }));
}

Id Model::Constant(DataType type, const Array& array) {
  return Add(
      CallText("Constant", type), type,
      [=](Replay& r) { return r.builder.Constant(DenseBuffer(array, type).view()); },
      [&](int) { return Estimate(array); });
}

Id Model::Scalar(float value) {
  return Add(
      CallText("Scalar", value), DataType::kFloat32,
      [=](Replay& r) { return r.builder.Scalar(value); },
      [&](int) { return Estimate(Array({}, value)); });
}

Id Model::Apply(Problem problem, Id x, bool shared, const std::vector<Size>& output_size,
                Id forward_input) {
  // The builder's own functions take the type from their operand, so they are not told.
  const Problem untyped = problem;
  problem.pool.type = problem.pad.type = problem.resize.type = TypeOf(x);
  const Result<Operator> op = MakeOperator(problem, Isa::kAuto);
  Insist(op.ok() && problem.InputType() == TypeOf(x));
  shared = shared || problem.op == Op::kPoolGradient || problem.op == Op::kPadGradient;
  const auto replay = [=](Replay& r) {
    const std::vector<GraphSize> sizes = Replayed(output_size, r);
    if (!shared) return AddOperator(r.builder, untyped, r.values[x], sizes);
    return r.builder.Apply(*MakeOperator(problem, r.isa), r.values[x], sizes,
                           forward_input >= 0 ? r.values[forward_input] : GraphValue());
  };
  const auto compute = [&](int trial) {
    problem.prepare.output_size = ValuesOf(output_size, trial);
    const Result<Plan> plan = op->Prepare(ShapeOf(x, trial), problem.prepare);
    Insist(plan.ok());
    // The reference for 8 bits carries no errors.
    Insist(TypeOf(x) == DataType::kFloat32 ||
           LargestFinite(ResultOf(x, trial).Part(&Bounded::error)) == 0);
    Estimate result(plan->output_shape());
    if (result.elements.empty()) return result;
    if (problem.IsConv()) {
      const int64_t pixels = std::ssize(result.elements) / result.shape.back();
      Insist(pixels * Volume(problem.weights.shape) <= kMaxMultiplies);
    }
    if (forward_input >= 0) {
      Insist(LargestFinite(ResultOf(forward_input, trial).Part(&Bounded::error)) == 0);
      problem.forward_input = ResultOf(forward_input, trial).Part(&Bounded::value);
    }
    return reference::Apply(problem, ResultOf(x, trial));
  };
  const auto& quantization = problem.conv.quantization;
  std::string text = shared ? CallText("Apply", OptionsText(problem)) : OptionsText(problem);
  text.append(" of ").append(NameOf(x));
  if (!output_size.empty()) text.append(" to ").append(Text(output_size));
  return Add(text, quantization ? quantization->output.type : TypeOf(x), replay, compute);
}

Id Model::MatMul(Id x, const Array& weights, const Array& bias) {
  Insist(Volume(ShapeOf(x)) * weights.shape[1] <= kMaxMultiplies);
  return AddOn(
      Float(x), CallText("MatMul", weights.shape, bias.shape),
      [=](GraphBuilder& b, GraphValue v) {
        const Buffer matrix(weights, DataType::kFloat32, Guard::kAfter, weights.shape[0] % 2);
        return b.MatMul(v, matrix.view(), Buffer(bias, DataType::kFloat32).view());
      },
      [&](const Estimate& e) { return reference::MatMul(e, weights, bias); });
}

Id Model::BatchMatMul(Id a, Id b) {
  return Add(
      CallText("BatchMatMul", NameOf(Float(a)), NameOf(Float(b))), DataType::kFloat32,
      [=](Replay& r) { return r.builder.BatchMatMul(r.values[a], r.values[b]); },
      [&](int trial) {
        Insist(RankOf(b) > 0 &&
               Volume(ShapeOf(a, trial)) * ShapeOf(b, trial).back() <= kMaxMultiplies);
        return reference::BatchMatMul(ResultOf(a, trial), ResultOf(b, trial));
      });
}

Id Model::ConvolveByValue(Problem problem, Id x, Id weights, WeightLayout layout) {
  problem.bias = {};
  problem.conv = {.window = problem.conv.window,
                  .groups = problem.conv.groups,
                  .output_padding = problem.conv.output_padding,
                  .algorithm = ConvAlgorithm::kDirect};
  const Id y = Apply(problem, Float(x));
  nodes_[y].text = CallText("ConvolveByValue", nodes_[y].text, NameOf(weights), layout);
  nodes_[y].replay = [=](Replay& r) {
    return r.builder.ConvolveByValue(r.values[x], r.values[weights], layout, problem.conv,
                                     problem.op != Op::kConv);
  };
  return y;
}

Id Model::Compare(Comparison comparison, Id a, Id b) {
  return Add(
      CallText("Compare", comparison, NameOf(Float(a)), NameOf(Float(b))), DataType::kUint8,
      [=](Replay& r) { return r.builder.Compare(comparison, r.values[a], r.values[b]); },
      [&](int trial) {
        return reference::Compare(ResultOf(a, trial), ResultOf(b, trial), [&](double x, double y) {
          const std::array holds = {(x < y), (x <= y), (x == y), (x != y), (x >= y), (x > y)};
          return holds[static_cast<size_t>(comparison)];
        });
      });
}

Id Model::Where(Id truth, Id yes, Id no) {
  return Add(
      CallText("Where", NameOf(truth), NameOf(Float(yes)), NameOf(Float(no))), DataType::kFloat32,
      [=](Replay& r) { return r.builder.Where(r.values[truth], r.values[yes], r.values[no]); },
      [&](int trial) {
        return reference::Where(ResultOf(truth, trial), ResultOf(yes, trial), ResultOf(no, trial));
      });
}

Id Model::Broadcast(Id x, const std::vector<Size>& shape) {
  Insist(std::ssize(shape) >= RankOf(x));
  return Add(
      CallText("Broadcast", NameOf(x), shape), TypeOf(x),
      [=](Replay& r) { return r.builder.Broadcast(r.values[x], Replayed(shape, r)); },
      [&](int trial) { return reference::Broadcast(ResultOf(x, trial), ValuesOf(shape, trial)); });
}

Id Model::Binary(BinaryOp op, Id a, Id b) {
  return Add(
      CallText("Binary", op, NameOf(Float(a)), NameOf(Float(b))), DataType::kFloat32,
      [=](Replay& r) { return r.builder.Binary(op, r.values[a], r.values[b]); },
      [&](int trial) { return reference::Binary(op, ResultOf(a, trial), ResultOf(b, trial)); });
}

Id Model::Unary(UnaryOp op, Id x) {
  return AddOn(
      Float(x), CallText("Unary", op),
      [=](GraphBuilder& b, GraphValue v) { return b.Unary(op, v); },
      [&](const Estimate& e) { return reference::Unary(op, e); });
}

Id Model::Activate(Id x, const Activation& activation) {
  return AddOn(
      Float(x), Text(activation),
      [=](GraphBuilder& b, GraphValue v) { return b.Activate(v, activation); },
      [&](const Estimate& e) { return reference::Activate(e, activation); });
}

Id Model::HardSigmoid(Id x, float slope, float offset) {
  return AddOn(
      Float(x), CallText("HardSigmoid", slope, offset),
      [=](GraphBuilder& b, GraphValue v) { return b.HardSigmoid(v, slope, offset); },
      [&](const Estimate& e) { return reference::HardSigmoid(e, slope, offset); });
}

Id Model::Elu(Id x, float alpha) {
  return AddOn(
      Float(x), CallText("Elu", alpha),
      [=](GraphBuilder& b, GraphValue v) { return b.Elu(v, alpha); },
      [&](const Estimate& e) { return reference::Elu(e, alpha); });
}

Id Model::Quantize(Id x, const Quantization& quantization) {
  return Add(
      CallText("Quantize", NameOf(Float(x)), quantization.type, quantization.scale,
               quantization.zero_point),
      quantization.type, [=](Replay& r) { return r.builder.Quantize(r.values[x], quantization); },
      [&](int trial) { return reference::Quantize(ResultOf(x, trial), quantization); });
}

Id Model::Dequantize(Id x, const Quantization& quantization) {
  Insist(TypeOf(x) == quantization.type);
  return Add(
      CallText("Dequantize", NameOf(x), quantization.scale, quantization.zero_point),
      DataType::kFloat32,
      [=](Replay& r) { return r.builder.Dequantize(r.values[x], quantization); },
      [&](int trial) { return reference::Dequantize(ResultOf(x, trial), quantization); });
}

Id Model::CastDownAndUp(Id x, DataType type) {
  return AddOn(
      Float(x), CallText("Cast", type),
      [=](GraphBuilder& b, GraphValue v) { return b.Cast(b.Cast(v, type), DataType::kFloat32); },
      [&](const Estimate& e) { return reference::Narrow(e, type); });
}

Id Model::Reduce(ReduceOp op, Id x, const std::vector<int>& axes) {
  return AddOn(
      Float(x), CallText("Reduce", op, axes),
      [=](GraphBuilder& b, GraphValue v) { return b.Reduce(op, v, axes); },
      [&](const Estimate& e) { return reference::Reduce(op, e, Axes(x, axes)); });
}

Id Model::Softmax(Id x, int axis) {
  return AddOn(
      Float(x), CallText("Softmax", axis),
      [=](GraphBuilder& b, GraphValue v) { return b.Softmax(v, axis); },
      [&](const Estimate& e) { return reference::Softmax(e, Axis(x, axis)); });
}

Id Model::Normalize(Id x, const std::vector<int>& axes, float epsilon) {
  return AddOn(
      Float(x), CallText("Normalize", axes, epsilon),
      [=](GraphBuilder& b, GraphValue v) { return b.Normalize(v, axes, epsilon); },
      [&](const Estimate& e) { return reference::Normalize(e, Axes(x, axes), epsilon); });
}

Id Model::GroupNorm(Id x, int64_t groups, float epsilon) {
  return AddOn(
      Float(x), CallText("GroupNorm", groups, epsilon),
      [=](GraphBuilder& b, GraphValue v) { return b.GroupNorm(v, groups, epsilon); },
      [&](const Estimate& e) { return reference::GroupNorm(e, groups, epsilon); });
}

Id Model::BatchNorm(Id x, const Array& mean, const Array& variance, float epsilon) {
  return AddOn(
      Float(x), CallText("BatchNorm", epsilon),
      [=](GraphBuilder& b, GraphValue v) {
        return b.BatchNorm(v, Buffer(mean, DataType::kFloat32).view(),
                           Buffer(variance, DataType::kFloat32).view(), epsilon);
      },
      [&](const Estimate& e) { return reference::BatchNorm(e, mean, variance, epsilon); });
}

Id Model::Transpose(Id x, const std::vector<int>& order) {
  return AddOn(
      x, CallText("Transpose", order),
      [=](GraphBuilder& b, GraphValue v) { return b.Transpose(v, order); },
      [&](const Estimate& e) { return reference::Transpose(e, Axes(x, order)); });
}

Id Model::ToChannelsLast(Id x) {
  return AddOn(x, "ToChannelsLast()", &GraphBuilder::ToChannelsLast, [&](const Estimate& e) {
    return reference::Transpose(e, OrderMoving(RankOf(x), 1, RankOf(x) - 1));
  });
}

Id Model::ToChannelsFirst(Id x) {
  return AddOn(x, "ToChannelsFirst()", &GraphBuilder::ToChannelsFirst, [&](const Estimate& e) {
    return reference::Transpose(e, OrderMoving(RankOf(x), RankOf(x) - 1, 1));
  });
}

Id Model::Reshape(Id x, const std::vector<Size>& shape) {
  return Add(
      CallText("Reshape", NameOf(x), shape), TypeOf(x),
      [=](Replay& r) { return r.builder.Reshape(r.values[x], Replayed(shape, r)); },
      [&](int trial) { return reference::Reshape(ResultOf(x, trial), ValuesOf(shape, trial)); });
}

Id Model::Concat(const std::vector<Id>& parts, int axis) {
  std::vector<std::string> names;
  for (const Id part : parts) {
    Insist(TypeOf(part) == TypeOf(parts[0]) && RankOf(part) == RankOf(parts[0]));
    names.push_back(NameOf(part));
  }
  const auto replay = [=](Replay& r) {
    std::vector<GraphValue> values(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) values[i] = r.values[parts[i]];
    return r.builder.Concat(values, axis);
  };
  return Add(CallText("Concat", names, axis), TypeOf(parts[0]), replay, [&](int trial) {
    std::vector<const Estimate*> results(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) results[i] = &ResultOf(parts[i], trial);
    return reference::Concat(results, Axis(parts[0], axis));
  });
}

Id Model::Slice(Id x, int axis, const Size& begin, const Size& end, int64_t step) {
  return Add(
      CallText("Slice", NameOf(x), axis, begin, end, step), TypeOf(x),
      [=](Replay& r) {
        return r.builder.Slice(r.values[x], axis, begin.replay(r), end.replay(r), step);
      },
      [&](int trial) {
        return reference::Slice(ResultOf(x, trial), Axis(x, axis), begin.value(trial),
                                end.value(trial), step);
      });
}

Id Model::SplitPart(Id x, int axis, const std::vector<Size>& lengths, size_t part) {
  return Add(
      CallText("Split", NameOf(x), axis, lengths, part), TypeOf(x),
      [=](Replay& r) { return r.builder.Split(r.values[x], axis, Replayed(lengths, r)).at(part); },
      [&](int trial) {
        std::vector<int64_t> starts = {0};
        for (const int64_t length : ValuesOf(lengths, trial)) {
          Insist(length >= 0);
          starts.push_back(starts.back() + length);
        }
        Insist(starts.back() == ShapeOf(x, trial)[Axis(x, axis)]);
        return reference::Slice(ResultOf(x, trial), Axis(x, axis), starts[part], starts[part + 1],
                                1);
      });
}

Id Model::ShuffleChannels(Id x, int64_t groups) {
  return AddOn(
      x, CallText("ShuffleChannels", groups),
      [=](GraphBuilder& b, GraphValue v) { return b.ShuffleChannels(v, groups); },
      [&](const Estimate& e) { return reference::ShuffleChannels(e, groups); });
}

Id Model::DepthToSpace(Id x, int64_t block, BlockOrder order) {
  return AddOn(
      x, CallText("DepthToSpace", block, order),
      [=](GraphBuilder& b, GraphValue v) { return b.DepthToSpace(v, block, order); },
      [&](const Estimate& e) { return reference::DepthToSpace(e, block, order); });
}

Id Model::SpaceToDepth(Id x, int64_t block, BlockOrder order) {
  return AddOn(
      x, CallText("SpaceToDepth", block, order),
      [=](internal::FrontEnd& b, GraphValue v) { return b.SpaceToDepth(v, block, order); },
      [&](const Estimate& e) { return reference::SpaceToDepth(e, block, order); });
}

Replay Model::ReplayOn(Isa isa, const std::vector<Id>& outputs) const {
  Replay replay = {isa, internal::FrontEnd({isa})};
  for (const Node& node : nodes_) replay.values.push_back(node.replay(replay));
  for (const Id output : outputs) replay.builder.Output(replay.values[output]);
  return replay;
}

std::string Model::Listing(int trial) const {
  std::ostringstream text;
  for (Id x = 0; x < std::ssize(nodes_); ++x) {
    text << NameOf(x) << " = " << nodes_[x].text << " -> " << Text(ShapeOf(x, trial)) << '\n';
  }
  return text.str();
}

}  // namespace padless::testing
