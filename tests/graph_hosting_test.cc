// The nodes and the ways of running that only front ends use, and the patterns that Prepare
// settles.
#include <cmath>
#include <cstring>
#include <numeric>

#include "src/graph/hosting/hosted_graph.h"
#include "src/graph/passes/rewriter.h"
#include "src/ops/operator_impl.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using internal::FrontEnd;
using internal::HostedGraph;
using Floats = std::vector<float>;

class Hosting : public ::testing::Test {
 protected:
  GraphValue Input(int rank) { return g_.Input(DataType::kFloat32, rank); }

  void Build(GraphValue output) {
    g_.Output(output);
    const auto built = HostedGraph::BuildTogether(std::array{&g_});
    if (!built.ok()) throw std::runtime_error(built.status().message());
    graph_ = std::make_unique<HostedGraph>(built->front());
  }

  Result<HostedGraph::Plan> Plan(const ConstTensorView& input,
                                 const std::vector<int64_t>& sizes = {}) {
    return graph_->PlanFor({input}, sizes, [&](const auto& plan) { steps_ = DescribePlan(plan); });
  }

  Status Run(const ConstTensorView& input, void* output) {
    const HostedGraph::Plan plan = *Plan(input);
    std::vector<char> memory;
    return HostedGraph::Run(*plan, {input}, {{output, DataType::kFloat32, plan->output_shapes[0]}},
                            {1}, [&](size_t bytes) {
                              memory.resize(bytes);
                              return memory.data();
                            });
  }

  Floats Compute(const Floats& values, const Shape& shape) {
    Floats result(Volume((*Plan({values.data(), shape}))->output_shapes[0]));
    EXPECT_TRUE(IsOk(Run({values.data(), shape}, result.data())));
    return result;
  }

  // NOLINTBEGIN(readability-identifier-naming)
  FrontEnd g_;
  std::unique_ptr<HostedGraph> graph_;
  std::string steps_;
  // NOLINTEND(readability-identifier-naming)
};

Floats Counting(int64_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TEST_F(Hosting, RoundTakesTiesToEven) {
  Build(g_.Evaluate(kernels::Function::kRound, {Input(1)}));
  EXPECT_EQ(Compute({0.5F, 1.5F, -2.5F, 0.49999997F, 8388607.5F, 8388609, -3e38F, INFINITY}, {8}),
            (Floats{0, 2, -2, 0, 8388608, 8388609, -3e38F, INFINITY}));
}

TEST_F(Hosting, SelectGoesByZero) {
  Build(g_.Evaluate(kernels::Function::kSelect, {Input(1), g_.Scalar(7), g_.Scalar(9)}));
  EXPECT_EQ(Compute({0, -0.0F, -1, 1e-30F, NAN}, {5}), (Floats{9, 9, 7, 7, 7}));
}

TEST_F(Hosting, BroadcastStretchesOnlyAxesOfOne) {
  Build(g_.Broadcast(Input(2), {2, 1, 2}));
  EXPECT_EQ(Compute({1, 2}, {2, 1}), (Floats{1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_TRUE(Refuses(Plan({nullptr, DataType::kFloat32, {1, 3}}).status(), "do not broadcast"));
}

TEST_F(Hosting, SizesCrossTheEdgeAndCanBeAsserted) {
  const GraphValue x = Input(1);
  const GraphSize rest = g_.Minus(g_.SizeOf(x, 0), g_.SizeInput());
  g_.SizeOutput(rest);
  g_.AssertAtLeast("the rest", rest, -2);
  Build(x);
  const ConstTensorView five(nullptr, DataType::kFloat32, {5});
  EXPECT_EQ((*Plan(five, {1}))->output_sizes, std::vector<int64_t>{4});
  EXPECT_EQ((*Plan(five, {7}))->output_sizes, std::vector<int64_t>{-2});
  EXPECT_TRUE(Refuses(Plan(five, {8}).status(), "the rest is -3; it must be at least -2"));
}

TEST_F(Hosting, AShapeThatRecursKeepsItsPlanAmongManyThatDoNot) {
  Build(g_.Add(Input(1), g_.Scalar(1)));
  const Floats values = Counting(500);
  const HostedGraph::Plan usual = *Plan({values.data(), {1}});
  for (int64_t length = 2; length <= 500; ++length) {
    EXPECT_EQ(Compute(values, {length}).back(), static_cast<float>(length));
    if (length % 10 != 0) continue;
    ASSERT_EQ(*Plan({values.data(), {1}}), usual) << length;
  }
}

TEST_F(Hosting, TensorsMayBeUnalignedAndOverlap) {
  const GraphValue x = Input(1);
  Build(g_.Concat({g_.Slice(x, 0, 2, 4), g_.Slice(x, 0, 0, 2)}, 0));
  for (const auto& [from, to] : {std::pair(0, 0), {1, 32}, {0, 34}, {3, 9}, {8, 0}}) {
    alignas(float) std::array<char, 64> memory = {};
    Floats values = Counting(4);
    std::memcpy(memory.data() + from, values.data(), 16);
    ASSERT_TRUE(IsOk(Run({memory.data() + from, DataType::kFloat32, {4}}, memory.data() + to)));
    std::memcpy(values.data(), memory.data() + to, 16);
    EXPECT_EQ(values, (Floats{2, 3, 0, 1})) << from << " to " << to;
  }
}

TEST_F(Hosting, ASpelledOutGroupNormIsRightOnShapesThatAreNotItsPatterns) {
  const GraphValue x = Input(4);
  const GraphValue norm = g_.Normalize(g_.Reshape(x, {1, 2, -1}), {2}, 0);
  Build(g_.Reshape(norm, {-1, g_.SizeOf(x, 1), g_.SizeOf(x, 2), 2}));
  // The pattern; then groups that cut a channel, that span images, and another final shape.
  for (const Shape& shape :
       {Shape{1, 4, 3, 2}, Shape{1, 3, 4, 2}, Shape{2, 2, 3, 2}, Shape{1, 2, 3, 4}}) {
    const Floats result = Compute(Counting(24), shape);
    for (size_t i = 0; i < 24; ++i) {
      EXPECT_NEAR(result[i], (static_cast<double>(i % 12) - 5.5) / std::sqrt(143.0 / 12), 1e-5)
          << steps_;
    }
    EXPECT_EQ(steps_.find("broadcast") != std::string::npos, shape[1] == 4) << steps_;
  }
}

TEST_F(Hosting, ASpelledOutShuffleIsRightOnShapesThatAreNotItsPatterns) {
  const GraphValue x = Input(3);
  Build(g_.Reshape(g_.Transpose(g_.Reshape(x, {1, 2, 2, 2}), {0, 2, 1, 3}), g_.ShapeOf(x)));
  for (const Shape& shape : {Shape{1, 4, 2}, Shape{1, 2, 4}, Shape{2, 4, 1}, Shape{1, 8, 1}}) {
    EXPECT_EQ(Compute(Counting(8), shape), (Floats{0, 1, 4, 5, 2, 3, 6, 7})) << steps_;
  }
}

// The operator of a graph's only convolution.
const internal::OperatorImpl* BuildConv(const Floats& weights, int64_t size_hint,
                                        internal::PackingHistory& history) {
  FrontEnd g;
  const internal::StoredConv conv = {{{weights.data(), DataType::kFloat32, {2, 2, 3, 3}}},
                                     WeightLayout::kOIHW,
                                     {},
                                     {.input_size_hint = {size_hint}}};
  g.Output(g.Convolve(g.Input(DataType::kFloat32, 4), conv));
  history.earlier.merge(history.used);
  const auto graph = HostedGraph::BuildTogether(std::array{&g}, &history)->front();
  return &internal::OperatorImpl::Of(graph->nodes.back().As<internal::OperatorNode>()->op);
}

TEST(PackingHistory, ALaterBuildPacksOnlyWeightsThatDiffer) {
  internal::PackingHistory history;
  Floats weights(36, 0.25F);
  const auto* const first = BuildConv(weights, 8, history);
  EXPECT_EQ(BuildConv(weights, 100, history), first);
  weights.back() = 1;
  EXPECT_NE(BuildConv(weights, 8, history), first);
}

TEST_F(Hosting, ResizingByStepsRoundsAsPyTorchDoes) {
  // As a float, 1 / 41 is too small, so output 41 still reads input 0.
  const ResizeOptions options = {.coordinates = ResizeCoordinates::kAsymmetric};
  Build(g_.ResizeBySteps(Input(3), options, {1.0F / 41}, {82}));
  const Floats input = {0, 1};
  Floats output(82);
  ASSERT_TRUE(Run({input.data(), DataType::kFloat32, {1, 2, 1}}, output.data()).ok());
  EXPECT_EQ(std::ranges::count(output, 0), 42);
  g_.ResizeBySteps(Input(3), options, {-1}, {82});
  EXPECT_FALSE(g_.status().ok());
}

}  // namespace
}  // namespace padless::testing
