// The reference for elementwise nodes and statistics.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tests/graph/estimate.h"

namespace padless::testing::reference {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
// A term that is folded into a bias takes part in each rounding of a convolution's sum. These add
// up like a random walk, and the tests' sums have under a thousand terms.
constexpr double kRoundingsOfATerm = 32;
// For a product or a quotient, which may become a product with a rounded reciprocal.
constexpr double kRoundingsOfAFactor = 2;
constexpr double kRoundingsOfACurve = 8;

double Larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double Smaller(double a, double b) { return -Larger(-a, -b); }
double Logistic(double x) { return 1 / (1 + std::exp(-x)); }
double Softplus(double x) { return Larger(x, 0) + std::log1p(std::exp(-std::abs(x))); }

Bounded Rounded(double value, double inherited_error, double magnitude, double roundings) {
  return {value, inherited_error + roundings * kFloatEpsilon * magnitude, magnitude};
}

Bounded Product(const Bounded& a, const Bounded& b) {
  const double error = a.error * std::abs(b.value) + (std::abs(a.value) + a.error) * b.error;
  return Rounded(a.value * b.value, error, a.magnitude * b.magnitude, kRoundingsOfAFactor);
}

Bounded Quotient(const Bounded& a, const Bounded& b) {
  const double value = a.value / b.value;
  const double least = std::abs(b.value) - b.error;
  if (least <= 0) return {0, kUnbounded, 0};
  return Rounded(value, (a.error + std::abs(value) * b.error) / least, a.magnitude / least,
                 kRoundingsOfAFactor);
}

Bounded Combine(BinaryOp op, const Bounded& a, const Bounded& b) {
  switch (op) {
    case BinaryOp::kAdd:
    case BinaryOp::kSubtract:
      return Rounded(op == BinaryOp::kAdd ? a.value + b.value : a.value - b.value,
                     a.error + b.error, a.magnitude + b.magnitude, kRoundingsOfATerm);
    case BinaryOp::kMultiply:
      return Product(a, b);
    case BinaryOp::kDivide:
      return Quotient(a, b);
    case BinaryOp::kMinimum:
    case BinaryOp::kMaximum: {
      const double value = (op == BinaryOp::kMinimum ? Smaller : Larger)(a.value, b.value);
      return {value, std::max(a.error, b.error), std::abs(value)};
    }
    case BinaryOp::kPRelu: {
      if (!(a.value < a.error)) return a;
      const Bounded product = Product(a, b);
      if (a.value < -a.error) return product;
      // The sign is in doubt.
      return {a.value < 0 ? product.value : a.value,
              std::isnan(b.value) ? kUnbounded : a.error + product.error,
              a.magnitude + product.magnitude};
    }
  }
  throw Misfit();
}

// For a function that is monotonic or nearly flat within an element's error. Its own error is
// own_error(argument, result) times epsilon.
template <class Function, class OwnError>
Estimate Map(Estimate x, const Function& function, const OwnError& own_error) {
  for (Bounded& element : x.elements) {
    const double value = function(element.value);
    const double below = function(element.value - element.error);
    const double above = function(element.value + element.error);
    const double moved = Larger(std::abs(below - value), std::abs(above - value));
    element = {value, moved + kFloatEpsilon * own_error(element.value, value), std::abs(value)};
    // Whether the argument is in the function's domain must not be in doubt.
    Insist(std::isnan(below) == std::isnan(above));
  }
  return x;
}

double Exact(double /*x*/, double /*y*/) { return 0; }
double Relative(double /*x*/, double y) { return kRoundingsOfACurve * std::abs(y); }
// Curves such as x * (1 + erf(x)) cancel, and others tend to 0 from a term near 1.
double Mixed(double x, double y) { return kRoundingsOfACurve * (1 + std::abs(x) + std::abs(y)); }

Bounded Exactly(double value) { return {value, 0, std::abs(value)}; }

Estimate InverseDeviation(const Estimate& variance, float epsilon) {
  return Map(
      variance, [&](double v) { return 1 / std::sqrt(Larger(v, 0) + epsilon); }, Relative);
}

template <class Function>
Estimate Zip(const Estimate& a, const Estimate& b, const Function& function) {
  Estimate result(BroadcastShape(a.shape, b.shape));
  ForEachIndex(result.shape, [&](size_t position, const Dims& index) {
    result.elements[position] =
        function(a.elements[PositionOf(index, a.shape)], b.elements[PositionOf(index, b.shape)]);
  });
  return result;
}

}  // namespace

Estimate Binary(BinaryOp op, const Estimate& a, const Estimate& b) {
  return Zip(a, b, [op](const Bounded& x, const Bounded& y) { return Combine(op, x, y); });
}

Estimate Compare(const Estimate& a, const Estimate& b,
                 const std::function<bool(double, double)>& holds) {
  return Zip(a, b, [&](const Bounded& x, const Bounded& y) {
    const double doubt = x.error + y.error;
    Insist(doubt == 0 || !(std::abs(x.value - y.value) <= doubt));
    return Exactly(holds(x.value, y.value) ? 1 : 0);
  });
}

Estimate Where(const Estimate& truth, const Estimate& yes, const Estimate& no) {
  Estimate result(BroadcastShape(truth.shape, BroadcastShape(yes.shape, no.shape)));
  ForEachIndex(result.shape, [&](size_t position, const Dims& index) {
    const Estimate& picked = truth.elements[PositionOf(index, truth.shape)].value != 0 ? yes : no;
    result.elements[position] = picked.elements[PositionOf(index, picked.shape)];
  });
  return result;
}

Estimate Unary(UnaryOp op, const Estimate& x) {
  const auto function = [op](double v) {
    switch (op) {
      case UnaryOp::kAbs:
        return std::abs(v);
      case UnaryOp::kSqrt:
        return std::sqrt(v);
      case UnaryOp::kExp:
        return std::exp(v);
      case UnaryOp::kLog:
        return std::log(v);
      case UnaryOp::kErf:
        return std::erf(v);
      case UnaryOp::kTanh:
        return std::tanh(v);
      case UnaryOp::kSoftplus:
        return Softplus(v);
      case UnaryOp::kMish:
        return v * std::tanh(Softplus(v));
      case UnaryOp::kSin:
        return std::sin(v);
      case UnaryOp::kCos:
        return std::cos(v);
      case UnaryOp::kGeluTanh:
        return v * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v))) /
               2;
    }
    throw Misfit();
  };
  // Over a wider range a wave is neither monotonic nor flat.
  for (const Bounded& element : x.elements) Insist(op < UnaryOp::kSin || element.error < 0.1);
  return Map(x, function, op == UnaryOp::kAbs ? Exact : (op == UnaryOp::kSqrt ? Relative : Mixed));
}

Estimate Activate(const Estimate& x, const Activation& activation) {
  const auto function = [&](double v) {
    switch (activation.kind) {
      case ActivationKind::kNone:
        return v;
      case ActivationKind::kClamp:
        return std::clamp<double>(v, activation.min, activation.max);
      case ActivationKind::kLeakyRelu:
        return v < 0 ? v * activation.slope : v;
      case ActivationKind::kSigmoid:
        return Logistic(v);
      case ActivationKind::kSilu:
        return v * Logistic(v);
      case ActivationKind::kHardSwish:
        return v * std::clamp(v + 3, 0.0, 6.0) / 6;
      case ActivationKind::kGelu:
        return v * (1 + std::erf(v / std::numbers::sqrt2)) / 2;
    }
    throw Misfit();
  };
  if (activation.kind == ActivationKind::kNone) return x;
  return Map(x, function, activation.kind == ActivationKind::kClamp ? Exact : Mixed);
}

Estimate HardSigmoid(const Estimate& x, float slope, float offset) {
  Estimate line = x;
  for (Bounded& element : line.elements) {
    element = Combine(BinaryOp::kAdd, Product(element, Exactly(slope)), Exactly(offset));
  }
  return Activate(line, Activation::Clamp(0, 1));
}

Estimate Elu(const Estimate& x, float alpha) {
  return Map(
      x, [&](double v) { return v < 0 ? alpha * std::expm1(v) : v; }, Mixed);
}

// The step is in doubt where the error allows a value on either side of halfway.
Estimate Quantize(const Estimate& x, const Quantization& quantization) {
  const double least = quantization.type == DataType::kInt8 ? -128 : 0;
  const auto steps = [&](double v) {
    const double rounded = std::isnan(v) ? 0 : std::nearbyint(v / quantization.scale);
    return std::clamp(rounded + quantization.zero_point, least, least + 255);
  };
  Estimate widened = x;
  for (Bounded& element : widened.elements) {
    // Fused operations on bytes may add the zero point before they round.
    element.error +=
        kRoundingsOfACurve * kFloatEpsilon * (element.magnitude + 256 * quantization.scale);
  }
  return Map(widened, steps, Exact);
}

Estimate Dequantize(const Estimate& x, const Quantization& quantization) {
  return Map(
      x, [&](double q) { return (q - quantization.zero_point) * quantization.scale; }, Relative);
}

Estimate Narrow(const Estimate& x, DataType type) {
  const bool is_float16 = type == DataType::kFloat16;
  const auto rounded = [&](double v) {
    if (std::isnan(v) || v == 0) return v;
    if (is_float16 && std::abs(v) > 65504) return kUnbounded;
    const int last_bit =
        is_float16 ? std::max(std::ilogb(v) - 10, -24) : std::max(std::ilogb(v) - 7, -133);
    return std::ldexp(std::nearbyint(std::ldexp(v, -last_bit)), last_bit);
  };
  return Map(x, rounded, Exact);
}

Estimate Reduce(ReduceOp op, const Estimate& x, const std::vector<int>& axes) {
  Shape shape = x.shape;
  double terms = 1;
  for (const int axis : axes) terms *= static_cast<double>(std::exchange(shape[axis], 1));
  Estimate result(shape);
  const bool is_max = op == ReduceOp::kMax;
  for (Bounded& element : result.elements) element.value = is_max ? -kUnbounded : 0;
  const double weight = op == ReduceOp::kMean ? 1 / terms : 1;
  // As a random walk, but within the 1e-5 that docs/guarantees.md gives to long sums.
  const double rounding = std::min(kFloatEpsilon * (4 + std::sqrt(terms)), 1e-5);
  ForEachIndex(x.shape, [&](size_t position, const Dims& index) {
    const Bounded& term = x.elements[position];
    Bounded& total = result.elements[PositionOf(index, shape)];
    if (is_max) {
      total = Combine(BinaryOp::kMaximum, total, term);
    } else {
      total.value += weight * term.value;
      total.error += weight * (term.error + rounding * term.magnitude);
      total.magnitude += weight * term.magnitude;
    }
  });
  return result;
}

Estimate Softmax(const Estimate& x, int axis) {
  const Estimate shifted = Binary(BinaryOp::kSubtract, x, Reduce(ReduceOp::kMax, x, {axis}));
  const Estimate powers = Unary(UnaryOp::kExp, shifted);
  return Binary(BinaryOp::kDivide, powers, Reduce(ReduceOp::kSum, powers, {axis}));
}

Estimate Normalize(const Estimate& x, const std::vector<int>& axes, float epsilon) {
  const Estimate centred = Binary(BinaryOp::kSubtract, x, Reduce(ReduceOp::kMean, x, axes));
  // The variance may not be regrouped into a difference of large squares.
  Estimate squares = centred;
  for (Bounded& element : squares.elements) {
    element.magnitude = std::abs(element.value);
    element = Product(element, element);
  }
  return Binary(BinaryOp::kMultiply, centred,
                InverseDeviation(Reduce(ReduceOp::kMean, squares, axes), epsilon));
}

Estimate GroupNorm(const Estimate& x, int64_t groups, float epsilon) {
  Insist(x.shape.size() >= 3 && x.shape.back() % groups == 0);
  const int64_t pixels = Volume({x.shape.begin() + 1, x.shape.end() - 1});
  const Estimate grouped = Reshape(x, {x.shape[0], pixels, groups, x.shape.back() / groups});
  return Reshape(Normalize(grouped, {1, 3}, epsilon), x.shape);
}

Estimate BatchNorm(const Estimate& x, const Array& mean, const Array& variance, float epsilon) {
  Insist(!x.shape.empty() && mean.shape[0] == x.shape.back());
  return Binary(BinaryOp::kMultiply, Binary(BinaryOp::kSubtract, x, Estimate(mean)),
                InverseDeviation(Estimate(variance), epsilon));
}

}  // namespace padless::testing::reference
