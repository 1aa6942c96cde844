// What a graph folds, fuses and turns into views, as GraphPlan::Describe shows it. That the results
// are right is graph_random_test.cc's job.
#include <numbers>
#include <sstream>

#include "tests/harness.h"

namespace padless::testing {
namespace {

using Steps = std::vector<std::string>;

class GraphFusion : public ::testing::Test {
 protected:
  GraphValue Filled(const Shape& shape, float value) {
    const std::vector<float> values(Volume(shape), value);
    return g_.Constant({values.data(), shape});
  }

  GraphValue Conv(GraphValue x, int64_t inputs, int64_t outputs, int64_t kernel = 1,
                  Padding padding = Padding::Same()) {
    const Shape shape = {outputs, kernel, kernel, inputs};
    std::vector<float> weights(Volume(shape), 0.5F);
    weights[0] = -0.5F;
    return g_.Conv(
        x, {{weights.data(), shape}, WeightLayout::kOHWI}, {},
        {.window = {.padding = std::move(padding)}, .algorithm = ConvAlgorithm::kDirect});
  }

  // As an importer of channels-first models writes it.
  GraphValue ChannelsFirstConv(GraphValue x, int64_t inputs, int64_t outputs) {
    return g_.ToChannelsFirst(Conv(g_.ToChannelsLast(x), inputs, outputs));
  }

  GraphPlan PlanOf(GraphValue output, const std::vector<Shape>& shapes) {
    g_.Output(output);
    const Result<Graph> graph = g_.Build();
    const Result<GraphPlan> plan = graph.ok() ? graph->Prepare(shapes) : graph.status();
    if (!plan.ok()) throw std::runtime_error(plan.status().message());
    return *plan;
  }

  // Without their shapes.
  Steps StepsOf(GraphValue output, const std::vector<Shape>& shapes = {{1, 6, 6, 8}}) {
    std::istringstream lines(*PlanOf(output, shapes).Describe());
    Steps steps;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("  [")) steps.push_back(line.substr(line.find("] ") + 2));
    }
    return steps;
  }

  GraphValue Input() { return g_.Input(DataType::kFloat32, 4); }

  GraphBuilder g_;  // NOLINT(readability-identifier-naming)
};

TEST_F(GraphFusion, AttentionWritesItsHeadsSideBySide) {
  const GraphValue heads = g_.Transpose(Input(), {0, 2, 1, 3});
  const GraphValue scores = g_.BatchMatMul(heads, g_.Transpose(heads, {0, 1, 3, 2}));
  const GraphValue shares = g_.Softmax(g_.Add(scores, Filled({6}, 1)), -1);
  const GraphValue joined =
      g_.Reshape(g_.Transpose(g_.BatchMatMul(shares, heads), {0, 2, 1, 3}), {1, 6, 48});
  EXPECT_EQ(StepsOf(g_.Normalize(joined, {2}, 1)),
            (Steps{"pack as weights", "pack as weights", "product; in the kernel: add", "softmax",
                   "product", "norm"}));
}

TEST_F(GraphFusion, SquaresAreSummedWithoutATensorOfThem) {
  const GraphValue x = Input();
  EXPECT_EQ(StepsOf(g_.Reduce(ReduceOp::kSum, g_.Multiply(x, x), {1, 2})),
            (Steps{"broadcast", "sum of squares"}));
}

TEST_F(GraphFusion, ABatchNormGoesIntoTheWeightsAndTheRestIntoTheKernel) {
  const GraphValue x = Input();
  const std::vector<float> terms(8, 2);
  GraphValue y = g_.BatchNorm(Conv(x, 8, 8, 3), {terms.data(), {8}}, {terms.data(), {8}}, 1e-5F);
  y = g_.Activate(g_.Add(x, g_.Multiply(y, Filled({8}, 3))), Activation::Relu());
  EXPECT_EQ(StepsOf(y),
            Steps{"direct; folded: subtract, multiply, multiply; in the kernel: add, clamp"});
}

TEST_F(GraphFusion, AShiftGoesIntoTheNextBiasOnlyWithoutZeroPadding) {
  const auto scaled = [&] { return g_.Add(g_.Multiply(Input(), g_.Scalar(2)), g_.Scalar(1)); };
  EXPECT_EQ(StepsOf(Conv(scaled(), 8, 8, 3, Padding::Valid())),
            Steps{"direct; folded: add, multiply"});
  EXPECT_EQ(StepsOf(Conv(scaled(), 8, 8, 3)).front(), "elementwise: multiply_add");
}

TEST_F(GraphFusion, APadAndARepetitionGoIntoTheWindow) {
  const PadOptions pad = {{{}, {1, 1}, {1, 1}, {}}, {Border::kReflect}};
  const GraphValue repeated = g_.Resize(Input(), {.scales = {2, 2}});
  EXPECT_EQ(StepsOf(Conv(g_.Pad(repeated, pad), 8, 8, 3, Padding::Valid())),
            Steps{"direct_merged; folded: pad, resize"});
  EXPECT_EQ(StepsOf(g_.Pool(g_.Pad(Input(), pad), {.kernel = {2, 2}})), Steps{"pool; folded: pad"});
  // Zeros would be data to a maximum.
  EXPECT_EQ(StepsOf(g_.Pool(g_.Pad(Input(), {pad.pads}), {.kernel = {2, 2}})),
            (Steps{"pad", "pool"}));
}

TEST_F(GraphFusion, APReluWithASlopeForEachChannelGoesIntoTheKernel) {
  const auto steps_with = [&](const Shape& slopes) {
    const GraphValue x = Input();
    return StepsOf(g_.Binary(BinaryOp::kPRelu, g_.Add(Conv(x, 8, 8), x), Filled(slopes, 0.1F)));
  };
  EXPECT_EQ(steps_with({8}), Steps{"direct; in the kernel: add, prelu"});
  EXPECT_EQ(steps_with({6, 8}), Steps{"direct; in the kernel: add; on the way out: prelu"});
}

TEST_F(GraphFusion, APointwiseLayerGoesBeforeAResizeThatEnlarges) {
  const auto steps_to = [&](int64_t size, int64_t kernel) {
    const GraphValue resized = g_.Resize(Input(), {.mode = ResizeMode::kLinear}, {size, size});
    return StepsOf(Conv(resized, 8, 8, kernel));
  };
  EXPECT_EQ(steps_to(9, 1), (Steps{"direct", "resize_linear"}));
  EXPECT_EQ(steps_to(8, 1), (Steps{"resize_linear", "direct"}));
  EXPECT_EQ(steps_to(9, 3), (Steps{"resize_linear", "direct"}));
}

TEST_F(GraphFusion, SpelledOutCurvesBecomeOneFunction) {
  GraphValue x = Input();
  EXPECT_EQ(StepsOf(g_.Multiply(g_.Activate(x, Activation::Sigmoid()), x)),
            Steps{"elementwise: silu"});
  x = Input();
  EXPECT_EQ(StepsOf(g_.Multiply(x, g_.HardSigmoid(x, 1.0F / 6, 0.5F))),
            Steps{"elementwise: hard-swish"});
  x = Input();
  GraphValue gate = g_.Activate(g_.Add(x, g_.Scalar(3)), Activation::Relu6());
  EXPECT_EQ(StepsOf(g_.Divide(g_.Multiply(x, gate), g_.Scalar(6))),
            Steps{"elementwise: hard-swish"});
  x = Conv(Input(), 8, 8);
  gate = g_.Add(g_.Unary(UnaryOp::kErf, g_.Divide(x, g_.Scalar(std::numbers::sqrt2_v<float>))),
                g_.Scalar(1));
  EXPECT_EQ(StepsOf(g_.Multiply(g_.Multiply(x, g_.Scalar(0.5F)), gate)),
            Steps{"direct; in the kernel: gelu"});
  x = Input();
  EXPECT_EQ(StepsOf(g_.Multiply(x, g_.HardSigmoid(x, 0.2F, 0.5F))),
            Steps{"elementwise: multiply_add, clamp, multiply"});
}

TEST_F(GraphFusion, SqueezeAndExciteScalesOnTheWayIntoTheNextLayer) {
  const GraphValue x = Input();
  const GraphValue squeezed = Conv(g_.Reduce(ReduceOp::kMean, x, {1, 2}), 8, 8);
  const GraphValue scaled = g_.Multiply(x, g_.Unary(UnaryOp::kTanh, squeezed));
  EXPECT_EQ(StepsOf(Conv(scaled, 8, 4)),
            (Steps{"mean", "direct; on the way out: tanh", "direct; on the way in: multiply"}));
}

TEST_F(GraphFusion, WhetherAnAdditionIsAResidualFollowsFromTheShapes) {
  const auto steps = [&](const Shape& first, const Shape& second) {
    const GraphValue y = Conv(Input(), 8, 8);
    return StepsOf(g_.Add(y, Input()), {first, second});
  };
  EXPECT_EQ(steps({1, 6, 6, 8}, {1, 1, 6, 8}), Steps{"direct; in the kernel: add"});
  EXPECT_EQ(steps({1, 6, 6, 8}, {1, 6, 6, 1}), Steps{"direct; on the way out: add"});
  EXPECT_EQ(steps({1, 1, 6, 8}, {1, 6, 6, 8}), (Steps{"direct", "elementwise: add"}));
}

TEST_F(GraphFusion, ChannelsFirstIsConvertedOnlyAtTheEdges) {
  const GraphValue first = ChannelsFirstConv(Input(), 8, 4);
  const GraphValue second = g_.Multiply(ChannelsFirstConv(first, 4, 4), Filled({4, 1, 1}, 2));
  EXPECT_EQ(StepsOf(ChannelsFirstConv(g_.Concat({first, second}, 1), 8, 5), {{1, 8, 6, 6}}),
            (Steps{"copy to another layout", "direct", "direct; folded: multiply", "direct",
                   "copy to an output"}));
}

TEST_F(GraphFusion, GrowingConcatenationsShareOneBuffer) {
  std::vector<GraphValue> parts = {Conv(Input(), 8, 8)};
  for (int64_t i = 1; i < 5; ++i) parts.push_back(Conv(g_.Concat(parts, -1), 8 * i, 8));
  EXPECT_EQ(StepsOf(g_.Concat(parts, -1)), Steps(5, "direct"));
}

TEST_F(GraphFusion, SplittingAndJoiningAgainCopiesNothing) {
  std::vector<GraphValue> parts = g_.Split(Conv(Input(), 8, 8), -1, {4, 4});
  parts.push_back(Conv(parts.back(), 4, 4));
  EXPECT_EQ(StepsOf(g_.Reshape(g_.Concat(parts, -1), {1, -1})), Steps(2, "direct"));
}

TEST_F(GraphFusion, AShuffleIsOneCopyThatStaysChannelsLast) {
  const GraphValue x = ChannelsFirstConv(g_.ToChannelsFirst(Input()), 8, 8);
  const GraphValue groups = g_.Transpose(g_.Reshape(x, {1, 2, 4, 6, 6}), {0, 2, 1, 3, 4});
  const GraphValue y = ChannelsFirstConv(g_.Reshape(groups, {1, 8, 6, 6}), 8, 8);
  EXPECT_EQ(StepsOf(g_.ToChannelsLast(y)), (Steps{"direct", "copy for a reshape", "direct"}));
}

TEST_F(GraphFusion, WhatOnlyGivesASizeIsNotComputed) {
  const GraphValue x = Input();
  EXPECT_EQ(StepsOf(g_.Reshape(Conv(x, 8, 4), {g_.SizeOf(Conv(x, 8, 9), -1), -1})),
            Steps{"direct"});
}

TEST_F(GraphFusion, ARunningSumOfChannelsFirstLayersKeepsFewTensorsAlive) {
  GraphValue h = Input();
  GraphValue sum = ChannelsFirstConv(h, 8, 8);
  for (int i = 0; i < 20; ++i) {
    h = ChannelsFirstConv(h, 8, 8);
    sum = g_.Slice(g_.Add(sum, h), 2, 0, 16);  // The slice keeps the sums from fusing.
  }
  constexpr size_t kTensorBytes = size_t{16} * 16 * 8 * sizeof(float);
  EXPECT_LT(PlanOf(sum, {{1, 8, 16, 16}}).WorkspaceBytes(1), 8 * kTensorBytes);
}

// Such a line must not overflow the stack, or take time that grows with its square.
TEST_F(GraphFusion, VeryLongLinesOfNodesAreBuilt) {
  GraphValue x = Conv(Input(), 8, 8);
  for (int i = 0; i < 20000; ++i) x = g_.Add(x, g_.Scalar(1e-4F));
  x = g_.ToChannelsFirst(x);
  for (int i = 0; i < 64000; ++i) x = g_.Unary(UnaryOp::kAbs, x);
  EXPECT_LE(StepsOf(x).size(), 2001);
}

TEST_F(GraphFusion, ALongChainNeedsTheMemoryOfTwoTensors) {
  GraphValue x = Input();
  for (int i = 0; i < 20; ++i) x = Conv(x, 8, 8);
  constexpr size_t kTensorBytes = size_t{64} * 64 * 8 * sizeof(float);
  EXPECT_NEAR(static_cast<double>(PlanOf(x, {{1, 64, 64, 8}}).WorkspaceBytes(1)), 2 * kTensorBytes,
              1000);
}

}  // namespace
}  // namespace padless::testing
