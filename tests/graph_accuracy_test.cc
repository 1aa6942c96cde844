// A graph's rewrites and statistics must be about as accurate as its nodes are one by one.
#include <functional>

#include "tests/harness.h"

namespace padless::testing {
namespace {

using GraphAccuracy = IsaTest;
PADLESS_ON_EVERY_ISA(GraphAccuracy);

using Nodes = std::function<GraphValue(GraphBuilder&, GraphValue)>;

struct Outcome {
  Array output;
  std::string steps;
};

// The result of the last of `parts`. With `apart`, the others' are outputs too, which no fold may
// take away.
Outcome Evaluate(const Array& input, const std::vector<Nodes>& parts, Isa isa, bool apart = false) {
  GraphBuilder builder({isa});
  GraphValue x = builder.Input(DataType::kFloat32, input.shape.size());
  for (const Nodes& part : parts) {
    x = part(builder, x);
    if (apart || &part == &parts.back()) builder.Output(x);
  }
  const GraphPlan plan = *builder.Build()->Prepare({input.shape});
  std::vector<Buffer> buffers;
  std::vector<TensorView> views;
  for (const Shape& shape : plan.output_shapes()) {
    views.push_back(buffers.emplace_back(DataType::kFloat32, shape).view());
  }
  EXPECT_TRUE(IsOk(plan.Run({Buffer(input, DataType::kFloat32).view()}, views)));
  return {buffers.back().Read(), *plan.Describe()};
}

Array Mapped(Array array, const std::function<double(double)>& function) {
  for (double& value : array.values) value = static_cast<float>(function(value));
  return array;
}

Nodes With(BinaryOp op, const std::vector<float>& constants) {
  return [=](GraphBuilder& b, GraphValue x) {
    return b.Binary(op, x, b.Constant({constants.data(), {std::ssize(constants)}}));
  };
}

Nodes Convolution(const Array& weights) {
  return [=](GraphBuilder& b, GraphValue x) {
    return b.Conv(x, {Buffer(weights, DataType::kFloat32).view(), WeightLayout::kOHWI}, {});
  };
}

Nodes Learnt(int64_t inputs, double scale = 0.06) {
  return Convolution(Mapped(Gaussian({32, 3, 3, inputs}, 2), [=](double w) { return w * scale; }));
}

Array Noise(int64_t channels, double mean = 0, double deviation = 1) {
  return Mapped(Gaussian({1, 14, 14, channels}, 1), [=](double x) { return mean + deviation * x; });
}

// Returns the steps.
std::string ExpectAsPlainNodes(const Array& input, const std::vector<Nodes>& parts, Isa isa,
                               double tolerance = 3e-5) {
  const Outcome outcome = Evaluate(input, parts, isa);
  const Array plain = Evaluate(input, parts, isa, /*apart=*/true).output;
  EXPECT_EQ(Difference(outcome.output, plain, tolerance * LargestFinite(plain)), "")
      << outcome.steps;
  return outcome.steps;
}

TEST_P(GraphAccuracy, AMeanBeforeAConvolutionKeepsItsDigits) {
  for (const float mean : {3.0F, 30.0F, 273.15F, 101325.0F, 1e6F}) {
    const Nodes centre = With(BinaryOp::kSubtract, {mean});
    ExpectAsPlainNodes(Noise(32, mean), {centre, Learnt(32)}, GetParam());
    ExpectAsPlainNodes(Noise(32, mean), {centre, With(BinaryOp::kDivide, {mean}), Learnt(32)},
                       GetParam());
    const Array faint = Noise(32, mean, mean / 4096);
    const Nodes magnify = With(BinaryOp::kMultiply, {4096 / mean});
    ExpectAsPlainNodes(faint, {centre, magnify, Learnt(32)}, GetParam());
    ExpectAsPlainNodes(faint, {centre, magnify, With(BinaryOp::kMultiply, {1e-4F}), Learnt(32)},
                       GetParam());
    ExpectAsPlainNodes(faint, {centre, Learnt(32, 1e3)}, GetParam());
  }
}

TEST_P(GraphAccuracy, TheMeansOfImagesStillFold) {
  const auto steps = [](const Array& image, std::vector<Nodes> parts) {
    parts.push_back(Learnt(3, 0.2));
    return ExpectAsPlainNodes(image, parts, GetParam());
  };
  const Nodes centre = With(BinaryOp::kSubtract, {123.675F, 116.28F, 103.53F});
  for (const std::string& text :
       {steps(Noise(3, 120, 50), {centre}),
        steps(Noise(3, 120, 50), {centre, With(BinaryOp::kDivide, {58.395F})}),
        steps(Noise(3, 0.5, 0.2),
              {With(BinaryOp::kSubtract, {0.45F}), With(BinaryOp::kDivide, {0.226F})})}) {
    EXPECT_TRUE(text.starts_with("1 steps")) << text;
  }
}

TEST_P(GraphAccuracy, AnExtremeScaleStaysOutOfTheWeights) {
  for (const float scale : {1e37F, 1e-37F}) {
    const double weights = scale > 1 ? 100 : 1e-6;
    const Array input = Noise(32, 0, 1 / scale);
    const Nodes multiply = With(BinaryOp::kMultiply, {scale});
    ExpectAsPlainNodes(input, {multiply, Learnt(32, weights)}, GetParam());
    ExpectAsPlainNodes(input, {Learnt(32, weights), multiply}, GetParam());
  }
}

TEST_P(GraphAccuracy, ALargeShiftAfterAConvolutionRoundsOnce) {
  const Nodes raise = With(BinaryOp::kAdd, {0x1.8p23F});
  ExpectAsPlainNodes(Noise(32), {Learnt(32), raise}, GetParam(), 0);
  // Models round to whole numbers like this.
  ExpectAsPlainNodes(Noise(32), {Learnt(32), raise, With(BinaryOp::kSubtract, {0x1.8p23F})},
                     GetParam(), 0);
}

TEST_P(GraphAccuracy, DesignedFiltersKeepTheirSumsAndSigns) {
  const Array ones({1, 14, 14, 32}, 1);
  const Nodes box = Convolution(Array({32, 3, 3, 32}, 1));
  EXPECT_TRUE(SameBits(Evaluate(ones, {box, With(BinaryOp::kDivide, {288})}, GetParam()).output,
                       Array({1, 12, 12, 32}, 1)));
  const Nodes blur =
      Convolution(Mapped(Gaussian({32, 3, 3, 32}, 2), [](double w) { return std::abs(w); }));
  EXPECT_TRUE(SameBits(
      Evaluate(Array(ones.shape, 0.3F), {With(BinaryOp::kSubtract, {0.3F}), blur}, GetParam())
          .output,
      Array({1, 12, 12, 32}, 0)));
}

TEST_P(GraphAccuracy, ANormOfAConstantImageIsZero) {
  const std::vector<Nodes> norms = {
      [](GraphBuilder& b, GraphValue x) {
        return b.Normalize(x, {1, 2}, 1e-5F);
      },
      [](GraphBuilder& b, GraphValue x) {
        return b.Normalize(x, {2, 3}, 1e-5F);
      },
      [](GraphBuilder& b, GraphValue x) { return b.Normalize(x, {3}, 1e-12F); },
      [](GraphBuilder& b, GraphValue x) { return b.GroupNorm(x, 2, 1e-5F); },
      [](GraphBuilder& b, GraphValue x) {
        return b.Subtract(x, b.Reduce(ReduceOp::kMean, x, {1, 3}));
      }};
  for (const Shape& shape : {Shape{1, 57, 57, 6}, {2, 3, 5, 766}, {1, 70, 67, 38}}) {
    for (const float grey : {123.675F, -1234.567F, 0.1F, 3e20F}) {
      for (const Nodes& norm : norms) {
        EXPECT_EQ(Difference(Evaluate(Array(shape, grey), {norm}, GetParam()).output, Array(shape)),
                  "");
      }
    }
  }
}

}  // namespace
}  // namespace padless::testing
