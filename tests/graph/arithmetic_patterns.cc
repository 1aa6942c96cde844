// Patterns of elementwise nodes and statistics.
#include <cmath>
#include <numbers>
#include <utility>

#include "tests/graph/draft.h"

namespace padless::testing::patterns {
namespace {

// Writes a formula as exporters do, with the operands of a sum or a product in either order. A
// careless speller gets some of its numbers and operands wrong.
class Speller {
 public:
  explicit Speller(Draft& draft) : d_(draft), careless_(draft.dice.OneIn(3)) {}

  float Near(float value) { return Slips() ? value * d_.dice.Pick({1.02F, 0.5F, -1.0F}) : value; }
  Id Operand(Id x) { return Slips() ? d_.Peer(x) : x; }

  Id Times(Id a, Id b) { return Commuted(Slips() ? BinaryOp::kAdd : BinaryOp::kMultiply, a, b); }
  Id Plus(Id a, Id b) { return Commuted(Slips() ? BinaryOp::kSubtract : BinaryOp::kAdd, a, b); }
  Id Shifted(Id x, float term) { return Plus(x, d_.Number(Near(term))); }
  Id Scaled(Id x, float factor) {
    if (d_.dice.OneIn(2)) return Times(x, d_.Number(Near(factor)));
    return d_.Binary(BinaryOp::kDivide, x, d_.Number(Near(1 / factor)));
  }
  Id Clamped(Id x, float min, float max) {
    max = Near(max);
    if (min <= max && !d_.dice.OneIn(3)) return d_.Activate(x, Activation::Clamp(min, max));
    x = Commuted(BinaryOp::kMaximum, x, d_.Number(min));
    return Commuted(BinaryOp::kMinimum, x, d_.Number(max));
  }
  // x * gate * factor, grouped in any way.
  Id Gated(Id x, Id gate, float factor) {
    x = Operand(x);
    const int64_t grouping = d_.dice.Between(0, 2);
    if (grouping == 0) return Scaled(Times(x, gate), factor);
    return grouping == 1 ? Times(Scaled(x, factor), gate) : Times(x, Scaled(gate, factor));
  }

 private:
  bool Slips() { return careless_ && d_.dice.OneIn(5); }
  Id Commuted(BinaryOp op, Id a, Id b) {
    return d_.dice.OneIn(2) ? d_.Binary(op, a, b) : d_.Binary(op, b, a);
  }

  Draft& d_;
  bool careless_;
};

// From 1 up, for a divisor or a logarithm.
Id Positive(Draft& d, Id x) {
  x = d.Unary(UnaryOp::kAbs, x);
  return d.Binary(BinaryOp::kAdd, x, d.Number(1));
}

Id AnyBinary(Draft& d, Id a, Id b) {
  const auto op = static_cast<BinaryOp>(d.dice.Pick({0, 0, 1, 2, 2, 3, 4, 5, 6}));
  if (d.dice.OneIn(2)) std::swap(a, b);
  return d.Binary(op, a, op == BinaryOp::kDivide ? Positive(d, b) : b);
}

std::vector<int> DrawAxes(Draft& d, Id x) {
  if (d.dice.OneIn(3)) return d.SpatialAxes(x);
  if (d.dice.OneIn(3)) return {d.ChannelAxis(x)};
  std::vector<int> axes;
  for (int axis = 0; axis < d.RankOf(x); ++axis) {
    if (d.dice.OneIn(2)) continue;
    const int named = d.dice.OneIn(3) ? axis - d.RankOf(x) : axis;
    axes.insert(axes.begin() + d.dice.Between(0, std::ssize(axes)), named);
  }
  return axes;
}

Id BatchNorm(Draft& d, Id x) {
  const int64_t channels = d.FixedSize(x, d.ChannelAxis(x));
  const Array mean = d.DrawFactors({channels});
  Array variance = d.DrawFactors({channels});
  for (double& value : variance.values) value = std::abs(value);
  const float epsilon = d.dice.Pick({1e-5F, 0.25F});
  if (d.RankOf(x) < 3) return d.BatchNorm(x, mean, variance, epsilon);
  return d.FromOperator(d.BatchNorm(d.ForOperator(x), mean, variance, epsilon));
}

}  // namespace

Activation DrawActivation(Dice& dice) {
  return dice.Pick({Activation::Relu(), Activation::Relu(), Activation::Relu6(),
                    Activation::Clamp(-0.5F, 1), Activation::Clamp(1.25F, 2), Activation::None(),
                    Activation::LeakyRelu(0.125F), Activation::LeakyRelu(-1.5F),
                    Activation::Sigmoid(), Activation::Silu(), Activation::HardSwish(),
                    Activation::Gelu()});
}

Id Curve(Draft& d, Id x) {
  Dice& dice = d.dice;
  if (!dice.OneIn(3)) return d.Activate(x, DrawActivation(dice));
  if (dice.OneIn(6)) return d.HardSigmoid(x, dice.Pick({0.2F, 1.0F / 6, -1.0F}), 0.5F);
  if (dice.OneIn(6)) return d.Elu(x, dice.Pick({1.0F, 0.3F}));
  if (dice.OneIn(5)) return d.Binary(BinaryOp::kPRelu, x, d.PerChannel(x));
  const auto op = static_cast<UnaryOp>(dice.Between(0, 10));
  return d.Unary(op, op == UnaryOp::kSqrt || op == UnaryOp::kLog ? Positive(d, x) : x);
}

Id SpelledCurve(Draft& d, Id x) {
  Speller s(d);
  switch (d.dice.Between(0, 7)) {
    case 0:
    case 1: {  // SiLU
      const Id gate = d.Activate(x, Activation::Sigmoid());
      return s.Times(s.Operand(x), gate);
    }
    case 2: {  // Hard-swish
      const float slope = s.Near(1.0F / 6);
      const Id gate = d.HardSigmoid(x, slope, s.Near(0.5F));
      return s.Times(s.Operand(x), gate);
    }
    case 3:
    case 4:  // Hard-swish again
      return s.Gated(x, s.Clamped(s.Shifted(x, 3), 0, 6), 1.0F / 6);
    case 5: {  // GELU
      const Id erf = d.Unary(UnaryOp::kErf, s.Scaled(x, 1 / std::numbers::sqrt2_v<float>));
      return s.Gated(x, s.Shifted(erf, 1), 0.5F);
    }
    case 6: {  // GELU by tanh
      const Id cubic = s.Plus(x, s.Scaled(s.Times(s.Times(x, x), x), 0.044715F));
      return s.Gated(x, s.Shifted(d.Unary(UnaryOp::kTanh, s.Scaled(cubic, 0.7978846F)), 1), 0.5F);
    }
    default: {  // Mish
      const Id gate = d.Unary(UnaryOp::kTanh, d.Unary(UnaryOp::kSoftplus, x));
      return s.Times(s.Operand(x), gate);
    }
  }
}

Id ScaleAndShift(Draft& d, Id x) {
  Dice& dice = d.dice;
  if (dice.OneIn(4)) x = BatchNorm(d, x);
  for (int64_t left = dice.Between(1, 3); left > 0; --left) {
    const auto op = static_cast<BinaryOp>(dice.Pick({0, 0, 1, 2, 2, 3}));
    const Id constant = d.PerChannel(x);
    const bool swapped = op != BinaryOp::kDivide && dice.OneIn(3);
    x = swapped ? d.Binary(op, constant, x) : d.Binary(op, x, constant);
  }
  return x;
}

Id Residual(Draft& d, Id x) {
  const Id peer = d.Peer(x);
  if (d.dice.OneIn(2)) return AnyBinary(d, x, peer);
  return d.dice.OneIn(2) ? d.Binary(BinaryOp::kAdd, x, peer) : d.Binary(BinaryOp::kAdd, peer, x);
}

Id Broadcast(Draft& d, Id x) {
  Dice& dice = d.dice;
  if (dice.OneIn(5)) {
    const auto op = static_cast<ReduceOp>(dice.Between(0, 2));
    return AnyBinary(d, x, d.Reduce(op, x, DrawAxes(d, x)));
  }
  // The other operand may have fewer axes or more, and be long where x is not. As an input, it may
  // broadcast in one trial and not in the next.
  const bool constant = dice.OneIn(2);
  const bool varying = !constant && dice.OneIn(3);
  const auto first_axis = static_cast<int>(dice.OneIn(2) ? 0 : dice.Between(-1, d.RankOf(x)));
  std::vector<Shape> shapes(d.trials());
  for (int axis = first_axis; axis < d.RankOf(x); ++axis) {
    bool full = dice.OneIn(2) && (!constant || axis < 0 || d.IsFixed(x, axis));
    const int64_t stretched = dice.Between(1, 3);
    for (int trial = 0; trial < d.trials(); ++trial) {
      if (varying) full = dice.OneIn(2);
      const int64_t size = axis < 0 ? 1 : d.ShapeOf(x, trial)[axis];
      shapes[trial].push_back(full ? (size == 1 ? stretched : size) : 1);
    }
  }
  return AnyBinary(d, x,
                   constant ? d.Constant(DataType::kFloat32, d.DrawFactors(shapes[0]))
                            : d.NewInput(DataType::kFloat32, shapes));
}

Id Choice(Draft& d, Id x) {
  Dice& dice = d.dice;
  const auto operand = [&] { return dice.OneIn(2) ? d.Peer(x) : d.PerChannel(x); };
  const Id other = operand();
  const Id truth = d.Compare(static_cast<Comparison>(dice.Between(0, 5)), x, other);
  if (dice.OneIn(6)) return truth;
  const Id rest = operand();
  return dice.OneIn(2) ? d.Where(truth, x, rest) : d.Where(truth, rest, x);
}

// A statistic, spread over the tensor again.
Id Expand(Draft& d, Id x) {
  std::vector<Size> shape(d.dice.OneIn(4) ? 1 : 0, 2);
  for (int axis = 0; axis < d.RankOf(x); ++axis) shape.push_back(d.DrawSize(x, axis));
  const Id spread = d.Broadcast(d.Reduce(ReduceOp::kMean, x, DrawAxes(d, x)), shape);
  return d.dice.OneIn(4) ? spread : AnyBinary(d, x, spread);
}

// Many nodes, with many values alive at once.
Id LongRun(Draft& d, Id x) {
  Dice& dice = d.dice;
  std::vector<Id> branches(dice.Between(2, dice.OneIn(4) ? 14 : 4));
  for (Id& branch : branches) {
    branch = dice.Pick({Curve, ScaleAndShift, Residual, SpelledCurve})(d, x);
  }
  for (; !branches.empty(); branches.pop_back()) {
    x = d.Binary(static_cast<BinaryOp>(dice.Pick({0, 1, 5})), branches.back(), x);
  }
  return x;
}

Id Statistic(Draft& d, Id x) {
  Dice& dice = d.dice;
  const float epsilon = dice.Pick({1e-5F, 0.25F});
  switch (dice.Between(0, 5)) {
    case 0:
    case 1: {
      const auto op = static_cast<ReduceOp>(dice.Between(0, 2));
      if (dice.OneIn(3)) x = d.Binary(BinaryOp::kMultiply, x, x);
      return d.Reduce(op, x, DrawAxes(d, x));
    }
    case 2:
      return d.Softmax(x, dice.OneIn(2) ? d.ChannelAxis(x) : d.DrawAxis(x));
    case 3: {
      const int64_t groups = d.DrawDivisor(d.FixedSize(x, d.ChannelAxis(x)));
      x = d.FromOperator(d.GroupNorm(d.ForOperator(x), groups, epsilon));
      break;
    }
    default:
      x = d.Normalize(x, DrawAxes(d, x), epsilon);
  }
  return dice.OneIn(2) ? x : ScaleAndShift(d, x);
}

}  // namespace padless::testing::patterns
