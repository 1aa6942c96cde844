// The elementwise kernels, and the curves that they share with the convolutions' epilogue.
#include <bit>
#include <cfenv>
#include <limits>
#include <numbers>

#include "src/ops/conv/activation.h"
#include "src/runtime/machine.h"
#include "tests/harness.h"
#include "tests/support/buffer.h"

namespace padless::testing {
namespace {

using kernels::CurveKind;
using kernels::ElementwiseArgs;
using kernels::ElementwiseKernel;
using kernels::Function;

class CurvesTest : public IsaTest {
 protected:
  static const kernels::Rows<ElementwiseKernel>& Kernels() {
    return internal::SelectMachine(GetParam())->kernels->elementwise;
  }

  static const ElementwiseKernel& KernelOf(Function function) {
    return Kernels().begin()[static_cast<int>(function)];
  }

  // Applies a kernel to lists of one length.
  static std::vector<float> Evaluate(Function function, const kernels::Curve& curve,
                                     const std::vector<std::vector<float>>& inputs) {
    std::vector<float> output(inputs[0].size());
    ElementwiseArgs args = {{},   reinterpret_cast<char*>(output.data()), 0, 1, std::ssize(output),
                            curve};
    for (size_t i = 0; i < inputs.size(); ++i) {
      args.inputs[i].data = reinterpret_cast<const char*>(inputs[i].data());
    }
    KernelOf(function).run(args);
    return output;
  }
};
PADLESS_ON_EVERY_ISA(CurvesTest);

bool SameFloat(float a, float b) {
  return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b) ||
         (std::isnan(a) && std::isnan(b));
}

std::vector<float> SpecialFloats() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> values;
  for (const float x : {0.0F, Limits::denorm_min(), Limits::min(), 1.0F, 3.0F, 88.72283F, 88.72284F,
                        Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

// A row of the table in docs/functions.md.
struct ErrorBound {
  const char* name;
  Function function;
  CurveKind kind;
  double (*exact)(double x);
  double of_result;  // In units of 2^-23.
  double of_input = 0;
  double floor = 0x1p-148;
};

constexpr float kEluAlpha = 1.5F;

double ExactSigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double ExactSoftplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double ExactSilu(double x) { return x * ExactSigmoid(x); }
double ExactHardSwish(double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }
double ExactGelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }
double ExactMish(double x) { return x * std::tanh(ExactSoftplus(x)); }
double ExactElu(double x) { return x < 0 ? kEluAlpha * std::expm1(x) : x; }
double ExactGeluTanh(double x) {
  return x * ExactSigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

constexpr ErrorBound kErrorBounds[] = {
    {"sigmoid", Function::kCurve, CurveKind::kSigmoid, ExactSigmoid, 3, 0, 1e-38},
    {"silu", Function::kCurve, CurveKind::kSilu, ExactSilu, 3, 0, 1e-36},
    {"hardswish", Function::kCurve, CurveKind::kHardSwish, ExactHardSwish, 2},
    {"gelu", Function::kCurve, CurveKind::kGelu, ExactGelu, 0, 3},
    {"gelu_tanh", Function::kGeluTanh, {}, ExactGeluTanh, 0, 2},
    {"sqrt", Function::kSqrt, {}, [](double x) { return std::sqrt(x); }, 0.5},
    {"exp", Function::kExp, {}, [](double x) { return std::exp(x); }, 1},
    {"log", Function::kLog, {}, [](double x) { return std::log(x); }, 1},
    {"erf", Function::kErf, {}, [](double x) { return std::erf(x); }, 2},
    {"tanh", Function::kTanh, {}, [](double x) { return std::tanh(x); }, 2},
    {"softplus", Function::kSoftplus, {}, ExactSoftplus, 2},
    {"mish", Function::kMish, {}, ExactMish, 4, 0, 1e-42},
    {"sin", Function::kSin, {}, [](double x) { return std::sin(x); }, 2},
    {"cos", Function::kCos, {}, [](double x) { return std::cos(x); }, 2},
    {"elu", Function::kElu, {}, ExactElu, 2}};

// The error as a share of the bound. Where the result is no finite float, it must be the same.
double ShareOfBound(const ErrorBound& bound, float x, float result) {
  const double exact = bound.exact(x);
  if (std::isinf(x) || !std::isfinite(static_cast<float>(exact)) || !std::isfinite(result)) {
    const bool same =
        result == static_cast<float>(exact) || (std::isnan(result) && std::isnan(exact));
    return same ? 0 : INFINITY;
  }
  const double scale = bound.of_result * std::abs(exact) + bound.of_input * std::abs(x);
  return std::abs(result - exact) / (0x1p-23 * scale + bound.floor);
}

// Every step-th float whose bits lie in the range, with both signs.
std::vector<float> FloatsBetween(int64_t begin, int64_t end, int64_t step) {
  std::vector<float> values;
  for (int64_t bits = begin; bits < end; bits += step) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    values.push_back(-values.back());
  }
  return values;
}

TEST_P(CurvesTest, TheTableHasEveryFunctionInOrder) {
  int next = 0;
  for (const ElementwiseKernel& kernel : Kernels()) {
    EXPECT_EQ(static_cast<int>(kernel.function), next++) << kernel.name;
  }
  EXPECT_EQ(next, static_cast<int>(Function::kLookUp) + 1);
}

// PADLESS_TEST_STEP=1 tries every float from 2^-8 to 2^7, where the curves bend.
TEST_P(CurvesTest, ErrorsAreWithinTheDocumentedBounds) {
  const int64_t step = FromEnvironment("PADLESS_TEST_STEP", 2003);
  for (const std::vector<float>& inputs :
       {SpecialFloats(), FloatsBetween(0, int64_t{1} << 31, 37 * step),
        FloatsBetween(std::bit_cast<int32_t>(0x1p-8F), std::bit_cast<int32_t>(0x1p7F), step)}) {
    for (const ErrorBound& bound : kErrorBounds) {
      const std::vector<float> results =
          Evaluate(bound.function, {bound.kind, 0, 0, kEluAlpha}, {inputs});
      size_t worst = 0;
      double worst_share = 0;
      for (size_t i = 0; i < inputs.size(); ++i) {
        const double share = ShareOfBound(bound, inputs[i], results[i]);
        if (share <= worst_share) continue;
        worst = i;
        worst_share = share;
      }
      EXPECT_LE(worst_share, 1) << bound.name << "(" << inputs[worst] << ") is " << results[worst];
    }
  }
}

// A bound that scales with the input would let anything through out here.
TEST_P(CurvesTest, GelusVanishFarBelowZero) {
  const std::vector<float> inputs = {-12.5F, -13, -100, -1e10F, -3e38F};
  const std::vector<float> zeros(inputs.size());
  EXPECT_EQ(Evaluate(Function::kCurve, {CurveKind::kGelu, 0, 0, 0}, {inputs}), zeros);
  EXPECT_EQ(Evaluate(Function::kGeluTanh, {}, {inputs}), zeros);
}

// The exponent of exp must still be rounded to nearest, or its polynomial would leave its range.
TEST_P(CurvesTest, DirectedRoundingCostsOnlyAFewBits) {
  std::vector<float> inputs;
  for (int i = -2000; i <= 2000; ++i) inputs.push_back(static_cast<float>(i) / 100);
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    for (const ErrorBound& bound : kErrorBounds) {
      std::fesetround(mode);
      const std::vector<float> results =
          Evaluate(bound.function, {bound.kind, 0, 0, kEluAlpha}, {inputs});
      std::fesetround(FE_TONEAREST);
      for (size_t i = 0; i < inputs.size(); ++i) {
        ASSERT_LE(ShareOfBound(bound, inputs[i], results[i]), 4) << bound.name << " " << inputs[i];
      }
    }
  }
}

// So that a rotation by 0 changes nothing.
TEST_P(CurvesTest, WavesAreExactAtTheirPeaks) {
  using Values = std::vector<float>;
  EXPECT_EQ(Evaluate(Function::kCos, {}, {Values{0, 1e-4F, 3.1415927F}}), (Values{1, 1, -1}));
  EXPECT_EQ(Evaluate(Function::kSin, {}, {Values{1.5707964F, -1.5707964F}}), (Values{1, -1}));
}

TEST_P(CurvesTest, ArithmeticIsExactAndNanWins) {
  std::vector<float> as;
  std::vector<float> bs;
  for (const float a : SpecialFloats()) {
    for (const float b : SpecialFloats()) {
      as.push_back(a);
      bs.push_back(b);
    }
  }
  const auto expect = [&](Function function, float (*exact)(float a, float b)) {
    const std::vector<float> results = Evaluate(function, {}, {as, bs});
    for (size_t i = 0; i < as.size(); ++i) {
      const float expected = exact(as[i], bs[i]);
      ASSERT_TRUE(results[i] == expected || SameFloat(results[i], expected))
          << KernelOf(function).name << "(" << as[i] << ", " << bs[i] << ") is " << results[i];
    }
  };
  expect(Function::kAbs, [](float a, float) { return std::abs(a); });
  expect(Function::kRound, [](float a, float) { return std::nearbyint(a); });
  expect(Function::kFloor, [](float a, float) { return std::floor(a); });
  expect(Function::kAdd, [](float a, float b) { return a + b; });
  expect(Function::kSubtract, [](float a, float b) { return a - b; });
  expect(Function::kMultiply, [](float a, float b) { return a * b; });
  expect(Function::kDivide, [](float a, float b) { return a / b; });
  expect(Function::kMinimum, [](float a, float b) { return std::isnan(b) ? b : std::min(a, b); });
  expect(Function::kMaximum, [](float a, float b) { return std::isnan(b) ? b : std::max(a, b); });
  expect(Function::kPRelu, [](float a, float b) { return a < 0 ? a * b : a; });
  expect(Function::kLess, [](float a, float b) { return a < b ? 1.0F : 0; });
  expect(Function::kLessOrEqual, [](float a, float b) { return a <= b ? 1.0F : 0; });
  expect(Function::kEqual, [](float a, float b) { return a == b ? 1.0F : 0; });
  EXPECT_EQ(Evaluate(Function::kMultiplyAdd, {}, {{2, -3}, {5, 7}, {1, 4}}),
            (std::vector<float>{11, -17}));
  const std::vector<float> clamped =
      Evaluate(Function::kClampedMultiplyAdd, *internal::CurveOf(Activation::Clamp(0, 6)),
               {{2, -3, 1, NAN}, {5, 7, 2, 1}, {1, 4, 3, 1}});
  EXPECT_TRUE(std::ranges::equal(clamped, std::vector<float>{6, 0, 5, NAN}, SameFloat));
}

// A matrix that ends at a guard page. Its gaps hold NaN, and its elements positive numbers.
class GuardedMatrix {
 public:
  GuardedMatrix(Dice& dice, int64_t rows, int64_t columns, bool is_output)
      : repeats_(!is_output && dice.OneIn(3)),
        width_(repeats_ ? 1 : columns),
        stride_(!is_output && dice.OneIn(3) ? 0 : width_ + dice.Between(0, 2)),
        memory_(((rows - 1) * stride_ + width_) * sizeof(float), Guard::kAfter) {
    for (int64_t i = 0; i < rows * width_; ++i) {
      At(i / width_, i % width_) = static_cast<float>(dice.Between(1, 999)) / 128;
    }
  }

  kernels::Source source() const { return {memory_.data(), row_bytes(), repeats_}; }
  char* data() const { return memory_.data(); }
  int64_t row_bytes() const { return stride_ * int64_t{sizeof(float)}; }
  int64_t stride() const { return stride_; }
  float& At(int64_t row, int64_t column) const {
    return reinterpret_cast<float*>(memory_.data())[row * stride_ + (repeats_ ? 0 : column)];
  }

 private:
  bool repeats_;
  int64_t width_;
  int64_t stride_;
  GuardedMemory memory_;
};

TEST_P(CurvesTest, AnElementDependsOnlyOnItsOwnInputs) {
  ForEachSeed([](Dice& dice) {
    // Those with 8 bits on a side come later, and are tested in graph_quantized_test.cc.
    const ElementwiseKernel& kernel =
        KernelOf(static_cast<Function>(dice.Between(0, static_cast<int>(Function::kSelect))));
    SCOPED_TRACE(kernel.name);
    const int64_t rows = dice.Between(1, 3);
    const int64_t columns = dice.Between(1, dice.OneIn(2) ? 20 : 150);
    const GuardedMatrix output(dice, rows, columns, /*is_output=*/true);
    const kernels::Curve curve = {static_cast<CurveKind>(dice.Between(0, 7)), 1, 6, 0.5F};
    ElementwiseArgs args = {{}, output.data(), output.row_bytes(), rows, columns, curve};
    std::vector<GuardedMatrix> inputs;
    for (int i = 0; i < kernel.arity; ++i) {
      inputs.push_back(dice.OneIn(4) ? output : GuardedMatrix(dice, rows, columns, false));
      args.inputs[i] = inputs.back().source();
    }
    std::vector<float> expected;
    for (int64_t i = 0; i < rows * columns; ++i) {
      std::vector<std::vector<float>> alone;
      alone.reserve(inputs.size());
      for (const GuardedMatrix& input : inputs)
        alone.push_back({input.At(i / columns, i % columns)});
      expected.push_back(Evaluate(kernel.function, curve, alone)[0]);
    }
    kernel.run(args);
    for (int64_t i = 0; i < rows * columns; ++i) {
      ASSERT_EQ(output.At(i / columns, i % columns), expected[i]) << i;
    }
    for (int64_t row = 0; row + 1 < rows; ++row) {
      for (int64_t gap = columns; gap < output.stride(); ++gap) {
        ASSERT_TRUE(std::isnan(output.At(row, gap)));
      }
    }
  });
}

TEST_P(CurvesTest, TheEpilogueGivesTheSameBits) {
  for (const Activation activation :
       {Activation::Relu6(), Activation::LeakyRelu(0.1F), Activation::Sigmoid(), Activation::Silu(),
        Activation::HardSwish(), Activation::Gelu()}) {
    for (const int64_t channels : {5, 16, 24, 61}) {
      Problem problem = GaussianConv({1, 3, 5, 4}, {channels, 1, 1, 4});
      problem.residual = Gaussian({1, 3, 5, channels}, 4);
      const Array sums = Solve(problem, GetParam())->output;
      problem.conv.activation = activation;
      const Array fused = Solve(problem, GetParam())->output;
      EXPECT_EQ(std::vector<float>(fused.values.begin(), fused.values.end()),
                Evaluate(Function::kCurve, *internal::CurveOf(activation),
                         {std::vector<float>(sums.values.begin(), sums.values.end())}));
    }
  }
}

}  // namespace
}  // namespace padless::testing
