// Graphs that go between floats and 8 bits: their values, and the steps that they come to.
#include <deque>
#include <sstream>

#include "tests/graph/dense_buffer.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using Steps = std::vector<std::string>;

constexpr Quantization kSigned = {DataType::kInt8, 0.25F, -3};
constexpr Quantization kUnsigned = {DataType::kUint8, 0.375F, 100};

double Lowest(const Quantization& q) { return q.type == DataType::kInt8 ? -128 : 0; }
double Real(double byte, const Quantization& q) { return (byte - q.zero_point) * q.scale; }
double Quantized(double real, const Quantization& q) {
  return std::clamp(std::nearbyint(real / q.scale) + q.zero_point, Lowest(q), Lowest(q) + 255);
}

Array AnyBytes(const Shape& shape, const Quantization& q, uint64_t seed = 1) {
  const auto lowest = static_cast<int64_t>(Lowest(q));
  return WholeNumbers(shape, lowest, lowest + 255, seed);
}

template <class Function>
Array Mapped(Array array, const Function& function) {
  for (double& value : array.values) value = function(value);
  return array;
}

class GraphQuantizedTest : public IsaTest {
 protected:
  GraphValue Input(const Array& values, DataType type) {
    inputs_.emplace_back(values, type);
    return g_.Input(type, values.shape.size());
  }
  GraphValue Dequantized(const Array& bytes, const Quantization& q) {
    return g_.Dequantize(Input(bytes, q.type), q);
  }

  // With float results, so that Quantize can follow.
  GraphValue Conv(GraphValue x, const Problem& problem) {
    const DenseBuffer weights(problem.weights, DataType::kInt8);
    const DenseBuffer bias(problem.bias, DataType::kInt32);
    ConvOptions options = problem.conv;
    options.quantization = {kUnsigned, {DataType::kFloat32}, {kWeightScale}};
    return g_.Conv(x, {weights.view(), WeightLayout::kOHWI}, bias.view(), options);
  }

  // Also lists the steps, without their shapes.
  Array Compute(GraphValue output) {
    g_.Output(output);
    std::vector<Shape> shapes;
    std::vector<ConstTensorView> views;
    for (const DenseBuffer& input : inputs_) {
      shapes.push_back(input.view().shape());
      views.emplace_back(input.view());
    }
    const Result<Graph> graph = g_.Build();
    const Result<GraphPlan> plan = graph.ok() ? graph->Prepare(shapes) : graph.status();
    if (!plan.ok()) throw std::runtime_error(plan.status().message());
    const DenseBuffer result(plan->output_types()[0], plan->output_shapes()[0]);
    EXPECT_TRUE(IsOk(plan->Run(views, {result.view()})));
    inputs_.clear();
    steps_.clear();
    std::istringstream lines(*plan->Describe());
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("  [")) steps_.push_back(line.substr(line.find("] ") + 2));
    }
    return result.Read();
  }

  static constexpr float kWeightScale = 0x1p-9F;

  // NOLINTBEGIN(readability-identifier-naming)
  GraphBuilder g_{{GetParam()}};
  std::deque<DenseBuffer> inputs_;
  Steps steps_;
  // NOLINTEND(readability-identifier-naming)
};
PADLESS_ON_EVERY_ISA(GraphQuantizedTest);

TEST_P(GraphQuantizedTest, QuantizeRoundsTiesToEvenAndSaturates) {
  Array x({11});
  x.values = {0.125, 0.375, -0.125, -0.375, 0.3, 40, -40, 3e38, INFINITY, -INFINITY, NAN};
  EXPECT_EQ(Compute(g_.Quantize(Input(x, DataType::kFloat32), kSigned)).values,
            (std::vector<double>{-3, -1, -3, -5, -2, 127, -128, 127, 127, -128, -3}));
}

TEST_P(GraphQuantizedTest, ConversionsAreExactAtEveryLength) {
  for (const int64_t length : {1, 3, 7, 16, 31, 70, 5000}) {
    const Array bytes = AnyBytes({2, length}, kUnsigned);
    const Array reals = Mapped(bytes, [](double x) { return Real(x, kUnsigned); });
    EXPECT_EQ(Difference(Compute(Dequantized(bytes, kUnsigned)), reals), "");
    // Bytes and floats within one program, where the widths differ from register to register.
    const GraphValue y =
        g_.Dequantize(g_.Quantize(Dequantized(bytes, kUnsigned), kSigned), kSigned);
    const auto rounded = [](double x) { return Real(Quantized(x, kSigned), kSigned); };
    EXPECT_EQ(Difference(Compute(g_.Unary(UnaryOp::kAbs, y)),
                         Mapped(reals, [&](double x) { return std::abs(rounded(x)); })),
              "");
    EXPECT_EQ(steps_, Steps{"elementwise: table, dequantize, abs"});
  }
}

TEST_P(GraphQuantizedTest, SumsAndProductsOfBytesAreOneFunction) {
  // Its scale is a power of two, so every result is exact.
  constexpr Quantization kResult = {DataType::kInt8, 2, -20};
  const Array a = AnyBytes({3, 5, 37}, kSigned);
  for (const Shape& shape : {a.shape, Shape{3, 1, 37}, Shape{3, 5, 1}}) {
    for (const BinaryOp op : {BinaryOp::kAdd, BinaryOp::kMultiply}) {
      const Array b = AnyBytes(shape, kUnsigned, 2);
      Array expected = a;
      for (int64_t i = 0; i < Volume(a.shape); ++i) {
        const int64_t row = i / 37;
        const double x = Real(a.values[i], kSigned);
        const double y =
            Real(b.values[(row / 5 * shape[1] + row % 5 % shape[1]) * shape[2] + i % 37 % shape[2]],
                 kUnsigned);
        expected.values[i] =
            Quantized(std::max(op == BinaryOp::kAdd ? x + y : x * y, 0.0), kResult);
      }
      const GraphValue first = Dequantized(a, kSigned);
      const GraphValue y = g_.Binary(op, first, Dequantized(b, kUnsigned));
      EXPECT_EQ(
          Difference(Compute(g_.Quantize(g_.Activate(y, Activation::Relu()), kResult)), expected),
          "");
      EXPECT_EQ(steps_, Steps{op == BinaryOp::kAdd ? "elementwise: 8-bit add"
                                                   : "elementwise: 8-bit multiply"});
    }
  }
}

TEST_P(GraphQuantizedTest, AFunctionOfOneTensorIsATable) {
  constexpr Quantization kGate = {DataType::kUint8, 0x1p-8F, 0};
  constexpr Quantization kResult = {DataType::kUint8, 0.125F, 17};
  for (const int64_t length : {5, 256, 333}) {
    Array bytes({length});
    for (int64_t i = 0; i < length; ++i) bytes.values[i] = static_cast<double>(i * 91 % 256 - 128);
    const GraphValue x = Input(bytes, kSigned.type);
    const GraphValue gate =
        g_.Quantize(g_.HardSigmoid(g_.Dequantize(x, kSigned), 0x1p-5F, 0.5F), kGate);
    const GraphValue y = g_.Multiply(g_.Dequantize(x, kSigned), g_.Dequantize(gate, kGate));
    const auto gated = [&](double byte) {
      const double real = Real(byte, kSigned);
      return Quantized(real * Real(Quantized(real / 32 + 0.5, kGate), kGate), kResult);
    };
    EXPECT_EQ(Difference(Compute(g_.Quantize(y, kResult)), Mapped(bytes, gated)), "");
    EXPECT_EQ(steps_, Steps{"elementwise: table"});
  }
}

// The problem of the plain sums, in steps from the zero point.
Problem SumsOf(const Array& bytes, int64_t outputs, int64_t groups = 1) {
  const int64_t inputs = bytes.shape.back() / groups;
  return {.conv = {.window = {.padding = Padding::Same()}, .groups = groups},
          .input = Mapped(bytes, [](double x) { return x - kUnsigned.zero_point; }),
          .weights = WholeNumbers({outputs, 3, 3, inputs}, -128, 127, 3),
          .bias = WholeNumbers({outputs}, -9000, 9000, 4)};
}

TEST_P(GraphQuantizedTest, AConvolutionGivesItsSumsOrTheirRealValues) {
  for (const auto& [inputs, outputs, groups] :
       {std::array<int64_t, 3>{12, 70, 1}, {3, 2, 1}, {19, 19, 19}, {8, 16, 4}}) {
    const Array bytes = AnyBytes({2, 5, 9, inputs}, kUnsigned);
    const Problem problem = SumsOf(bytes, outputs, groups);
    const Array sums = Reference(problem).output;

    const DenseBuffer weights(problem.weights, DataType::kInt8);
    const DenseBuffer bias(problem.bias, DataType::kInt32);
    ConvOptions options = problem.conv;
    options.quantization = {kUnsigned, {DataType::kInt32}, {1}};
    EXPECT_EQ(
        Difference(Compute(g_.Conv(Input(bytes, DataType::kUint8),
                                   {weights.view(), WeightLayout::kOHWI}, bias.view(), options)),
                   sums),
        "");

    const GraphValue real = Conv(Input(bytes, DataType::kUint8), problem);
    const GraphValue y = g_.Add(real, Input(Array(sums.shape, 2), DataType::kFloat32));
    const auto finish = [](double sum) {
      return std::max(sum * kUnsigned.scale * kWeightScale + 2, 0.0);
    };
    EXPECT_EQ(Difference(Compute(g_.Activate(y, Activation::Relu())), Mapped(sums, finish)), "");
    EXPECT_EQ(steps_, Steps{"direct; in the kernel: add, clamp"});
  }
}

TEST_P(GraphQuantizedTest, AConvolutionTakesInItsQuantizerAndAResidual) {
  constexpr Quantization kMiddle = {DataType::kInt8, 1, 5};
  constexpr Quantization kResult = {DataType::kUint8, 0.5F, 60};
  const Array bytes = AnyBytes({1, 6, 7, 20}, kUnsigned);
  const Problem problem = SumsOf(bytes, 20);
  Array expected = Reference(problem).output;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const double real =
        std::clamp(expected.values[i] * kUnsigned.scale * kWeightScale, -30.0, 50.0);
    expected.values[i] = Quantized(
        Real(Quantized(real, kMiddle), kMiddle) + Real(bytes.values[i], kUnsigned), kResult);
  }
  const GraphValue x = Input(bytes, DataType::kUint8);
  const GraphValue y =
      g_.Quantize(g_.Activate(Conv(x, problem), Activation::Clamp(-30, 50)), kMiddle);
  const GraphValue sum = g_.Add(g_.Dequantize(y, kMiddle), g_.Dequantize(x, kUnsigned));
  EXPECT_EQ(Difference(Compute(g_.Quantize(sum, kResult)), expected), "");
  EXPECT_EQ(steps_, Steps{"direct; folded: clamp, quantize; on the way out: 8-bit add"});
}

TEST_P(GraphQuantizedTest, ElementsMoveAsBytes) {
  const Array a = AnyBytes({1, 6, 6, 5}, kSigned);
  const Array b = AnyBytes({1, 6, 6, 3}, kUnsigned, 2);
  const auto moved = [&](GraphValue first, GraphValue second) {
    GraphValue y = g_.Pad(g_.Concat({first, second}, -1), {{{}, {1, 1}, {1, 1}, {}}});
    y = g_.Pool(y, {PoolKind::kMax, {2, 2}, {.strides = {2}}});
    y = g_.Resize(y, {.scales = {2}});
    return g_.Reshape(g_.Slice(y, 1, 0, 4), {-1, 8});
  };
  const GraphValue real_a =
      Input(Mapped(a, [](double x) { return Real(x, kSigned); }), DataType::kFloat32);
  const GraphValue real_b =
      Input(Mapped(b, [](double x) { return Real(x, kUnsigned); }), DataType::kFloat32);
  const Array expected =
      Mapped(Compute(moved(real_a, real_b)), [](double x) { return Quantized(x, kSigned); });

  const GraphValue first = Dequantized(a, kSigned);
  const GraphValue y = moved(first, Dequantized(b, kUnsigned));
  EXPECT_EQ(Difference(Compute(g_.Quantize(y, kSigned)), expected), "");
  // Only the part with another scale is converted.
  const auto converts = [](const std::string& step) { return step.starts_with("elementwise"); };
  EXPECT_EQ(std::ranges::count_if(steps_, converts), 1);
  EXPECT_EQ(std::ranges::count(steps_, "elementwise: table"), 1);
}

TEST_P(GraphQuantizedTest, AveragesAndMeansArePoolsOfBytes) {
  constexpr Quantization kResult = {DataType::kUint8, 0.11F, 91};
  Problem problem = {.op = Op::kPool,
                     .pool = {PoolKind::kAverage, {2, 3}, {.padding = Padding::Same()}},
                     .input = AnyBytes({2, 5, 6, 19}, kUnsigned)};
  const GraphValue pooled = g_.Pool(Dequantized(problem.input, kUnsigned), problem.pool);
  problem.pool.type = kUnsigned.type;
  problem.pool.zero_point = kUnsigned.zero_point;
  problem.pool.quantization = {kUnsigned.scale, kResult.scale, kResult.zero_point};
  EXPECT_EQ(Difference(Compute(g_.Quantize(pooled, kResult)), Reference(problem).output), "");
  EXPECT_EQ(steps_, Steps{"pool"});

  problem.pool.kernel = {};
  problem.pool.window = {};
  problem.pool.global = true;
  const Array means = Reference(problem).output;
  const GraphValue mean = g_.Reduce(ReduceOp::kMean, Dequantized(problem.input, kUnsigned), {1, 2});
  EXPECT_EQ(Difference(Compute(g_.Quantize(mean, kResult)), means), "");
  EXPECT_EQ(steps_, Steps{"pool"});

  const Array planes = Compute(g_.ToChannelsFirst(Input(problem.input, kUnsigned.type)));
  const GraphValue of_planes = g_.Reduce(ReduceOp::kMean, Dequantized(planes, kUnsigned), {2, 3});
  EXPECT_EQ(Difference(Compute(g_.ToChannelsLast(g_.Quantize(of_planes, kResult))), means), "");
  EXPECT_EQ(std::ranges::count(steps_, "pool"), 1);
}

TEST_P(GraphQuantizedTest, ALinearResizeGoesFromBytesToBytes) {
  ForEachSeed([&](Dice& dice) {
    Problem problem = RandomProblem(Family::kResize, dice);
    problem.resize.mode = ResizeMode::kLinear;
    const Quantization from = dice.Pick({kSigned, kUnsigned});
    const Quantization to = dice.Pick({kSigned, kUnsigned});
    const Array bytes = AnyBytes(problem.input.shape, from);
    problem.input = Mapped(bytes, [&](double x) { return Real(x, from); });
    const std::vector<int64_t>& sizes = problem.prepare.output_size;
    const GraphValue y =
        g_.Resize(Dequantized(bytes, from), problem.resize, {sizes.begin(), sizes.end()});
    const Array actual = Compute(g_.Quantize(y, to));
    const Array reals = Reference(problem).output;
    ASSERT_EQ(actual.shape, reals.shape);
    for (size_t i = 0; i < reals.values.size(); ++i) {  // Only a near tie may go either way.
      ASSERT_GE(actual.values[i], Quantized(reals.values[i] - 1e-4, to));
      ASSERT_LE(actual.values[i], Quantized(reals.values[i] + 1e-4, to));
    }
    if (!reals.values.empty()) {
      EXPECT_EQ(steps_, Steps{"resize_linear"});
    }
  });
}

TEST_P(GraphQuantizedTest, AConvolutionTakesInAPadAndAResize) {
  const Array bytes = AnyBytes({1, 6, 7, 5}, kUnsigned);
  Problem problem = SumsOf(bytes, 4);
  problem.conv.window = {};
  GraphValue x = g_.Resize(Input(bytes, DataType::kUint8), {.scales = {2}});
  x = g_.Pad(x, {.pads = {{}, {1, 2}, {0, 1}, {}}, .value = kUnsigned.zero_point - 7});
  const Array actual = Compute(Conv(x, problem));
  problem.conv = {.window = {.padding = Padding::Explicit({{1, 2}, {0, 1}})},
                  .border_value = -7,
                  .upsample = {2}};
  const auto real = [](double sum) { return sum * kUnsigned.scale * kWeightScale; };
  EXPECT_EQ(Difference(actual, Mapped(Reference(problem).output, real)), "");
  EXPECT_EQ(steps_, Steps{"direct; folded: pad, resize"});
}

TEST_P(GraphQuantizedTest, AMatrixProductStaysInEightBits) {
  const std::vector<int8_t> weights = {1, -2, 3, 4, -5, 6};
  const std::vector<int32_t> bias = {8, -8};
  Array x({1, 3});
  x.values = {104, 96, 108};
  const GraphValue y =
      g_.MatMul(Input(x, DataType::kUint8), {weights.data(), {3, 2}}, {bias.data(), {2}},
                {{kUnsigned, {DataType::kFloat32}, {0.5F, 1}}});
  EXPECT_EQ(Compute(g_.Quantize(y, kSigned)).values, (std::vector<double>{-33, 21}));
  EXPECT_EQ(steps_, Steps{"direct; folded: quantize"});
}

TEST_P(GraphQuantizedTest, RefusesWhatDoesNotFit) {
  g_.Dequantize(g_.Input(DataType::kUint8, 1), kSigned);
  EXPECT_TRUE(Refuses(g_.Build().status(), "input has type uint8; quantization.type is int8"));
  g_.Quantize(g_.Input(DataType::kFloat32, 1), {DataType::kInt8, 0});
  EXPECT_TRUE(Refuses(g_.Build().status(), "quantization.scale is 0"));
  g_.Quantize(g_.Input(DataType::kFloat32, 1), {DataType::kUint8, 1, -1});
  EXPECT_TRUE(Refuses(g_.Build().status(), "quantization.zero_point is -1"));
  const int8_t weight = 1;
  g_.MatMul(g_.Input(DataType::kInt8, 2), {&weight, {1, 1}}, {},
            {{kSigned, {DataType::kInt32, 2}, {1}}});
  EXPECT_TRUE(Refuses(g_.Build().status(), "must keep their defaults"));
}

}  // namespace
}  // namespace padless::testing
