// Chains: where a graph makes them, and that they give the bits of the layers run whole.
#include <chrono>

#include "src/runtime/caches.h"
#include "tests/graph/dense_buffer.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

constexpr int64_t kMegabyte = 1 << 20;
constexpr int64_t kHoldsEverything = int64_t{1} << 40;

// Layers with random weights on one float input.
class Network {
 public:
  explicit Network(Isa isa = Isa::kAuto) : builder({isa}) {}

  GraphValue Conv(GraphValue x, int64_t inputs, int64_t outputs, int64_t kernel = 1,
                  ConvOptions options = {}, bool transposed = false) {
    const Shape shape = {outputs, kernel, kernel, inputs / options.groups};
    const Array random = Gaussian(shape, ++seed_);
    const std::vector<float> values(random.values.begin(), random.values.end());
    const Weights weights({values.data(), shape}, WeightLayout::kOHWI);
    options.window.padding = Padding::Same();
    return transposed ? builder.ConvTranspose(x, weights, {}, options)
                      : builder.Conv(x, weights, {}, options);
  }

  GraphValue Depthwise(GraphValue x, int64_t channels, int64_t stride = 1) {
    return Conv(x, channels, channels, 3, {.window = {.strides = {stride}}, .groups = channels});
  }

  GraphValue InvertedResidual(GraphValue x, int64_t narrow, int64_t wide) {
    return builder.Add(x, Conv(Depthwise(Conv(x, narrow, wide), wide), wide, narrow));
  }

  GraphBuilder builder;
  const GraphValue input = builder.Input(DataType::kFloat32, 4);

 private:
  uint64_t seed_ = 0;
};

using AddLayers = std::function<GraphValue(Network&)>;

GraphPlan PlanOf(const AddLayers& add, const Shape& shape, int64_t l2, Isa isa = Isa::kAuto) {
  const internal::ScopedCaches caches({32 << 10, l2});
  Network network(isa);
  network.builder.Output(add(network));
  const Result<Graph> graph = network.builder.Build();
  const Result<GraphPlan> plan = graph.ok() ? graph->Prepare({shape}) : graph.status();
  if (!plan.ok()) throw std::runtime_error(plan.status().message());
  return *plan;
}

bool Says(const GraphPlan& plan, const std::string& text) {
  return plan.Describe()->find(text) != std::string::npos;
}

Array OutputOf(const GraphPlan& plan, const Shape& shape, const Executor& executor) {
  const DenseBuffer input(Gaussian(shape, 1), DataType::kFloat32);
  const DenseBuffer output(DataType::kFloat32, plan.output_shapes()[0]);
  const GuardedMemory workspace(plan.WorkspaceBytes(executor.concurrency), Guard::kAfter);
  EXPECT_TRUE(IsOk(
      plan.Run({input.view()}, {output.view()}, {workspace.data(), workspace.size(), executor})));
  return output.Read();
}

GraphValue RandomLayers(Network& network, int64_t seed, int64_t channels) {
  Dice dice(seed);
  GraphBuilder& builder = network.builder;
  GraphValue x = network.input;
  for (int64_t layers = dice.Between(2, 5); layers > 0; --layers) {
    const Window window = {
        .strides = {dice.Pick<int64_t>({1, 1, 1, 2})},
        .dilations = {dice.Pick<int64_t>({1, 1, 1, 2})},
        .padding = Padding::Same(),
        .borders = {dice.Pick({Border::kConstant, Border::kConstant, Border::kReflect,
                               Border::kEdge, Border::kWrap})}};
    const int64_t kernel = dice.Pick<int64_t>({1, 2, 3, 3, 5});
    const int64_t outputs = dice.Pick<int64_t>({1, 3, 16, 20, 40});
    const ConvAlgorithm algorithm = kernel > window.strides[0] && dice.OneIn(2)
                                        ? ConvAlgorithm::kWinograd
                                        : ConvAlgorithm::kAuto;
    switch (dice.Between(0, 7)) {
      case 0:
        x = network.InvertedResidual(x, channels, outputs);
        break;
      case 1:
        x = network.Conv(x, channels, channels, kernel, {.window = window, .groups = channels});
        break;
      case 2:
        x = builder.Pool(x, {.kind = dice.Pick({PoolKind::kMax, PoolKind::kAverage}),
                             .kernel = {kernel, kernel},
                             .window = window});
        break;
      case 3:
        x = builder.Resize(x, {dice.Pick({ResizeMode::kLinear, ResizeMode::kNearest})},
                           {dice.Between(20, 70), 9});
        break;
      case 4:
        x = network.Conv(x, std::exchange(channels, outputs), outputs, kernel,
                         {.window = {.strides = window.strides}, .algorithm = algorithm},
                         /*transposed=*/true);
        break;
      case 5:
        x = builder.Multiply(x, builder.Unary(UnaryOp::kTanh, network.Conv(x, channels, 1)));
        break;
      default:
        x = network.Conv(x, std::exchange(channels, outputs), outputs, kernel,
                         {.window = window, .algorithm = algorithm});
    }
  }
  return x;
}

using ChainTest = IsaTest;
PADLESS_ON_EVERY_ISA(ChainTest);

TEST_P(ChainTest, RandomLayersGiveTheBitsOfWholeOnes) {
  int cases = 0;
  int chained = 0;
  ForEachSeed([&](Dice& dice) {
    if (cases > 0 && !dice.OneIn(4)) return;
    const Shape shape = {dice.Pick<int64_t>({1, 1, 2}), dice.Between(30, 70), dice.Between(3, 12),
                         dice.Pick<int64_t>({3, 16, 33})};
    const int64_t seed = dice.Between(1, 1 << 30);
    const AddLayers add = [&](Network& network) { return RandomLayers(network, seed, shape[3]); };
    const GraphPlan whole = PlanOf(add, shape, kHoldsEverything, GetParam());
    ASSERT_FALSE(Says(whole, "chain"));
    const Array expected = OutputOf(whole, shape, {1});
    ++cases;
    for (const int64_t l2 : {4 << 10, 12 << 10, 40 << 10}) {
      const GraphPlan plan = PlanOf(add, shape, l2, GetParam());
      if (!Says(plan, "chain")) continue;
      ++chained;
      const Executor executor = ShuffledExecutor(dice.Pick({1, 1, 2, 3, 50}));
      ASSERT_TRUE(SameBits(OutputOf(plan, shape, executor), expected)) << *plan.Describe();
    }
  });
  EXPECT_GE(chained, cases / 3);
}

TEST_P(ChainTest, SqueezeAndExciteSumsInTheChainAndScalesOnTheWayIn) {
  const Shape shape = {1, 56, 56, 8};
  const AddLayers add = [](Network& network) {
    GraphBuilder& builder = network.builder;
    const GraphValue x = network.Depthwise(network.Conv(network.input, 8, 96), 96);
    const GraphValue means = builder.Reduce(ReduceOp::kMean, x, {1, 2});
    return network.Conv(builder.Multiply(x, network.Conv(means, 96, 96)), 96, 8);
  };
  const GraphPlan plan = PlanOf(add, shape, kMegabyte, GetParam());
  EXPECT_TRUE(Says(plan, "a chain of the next 3") && Says(plan, "[1, 56, 1, 96] mean") &&
              Says(plan, "on the way in: multiply"))
      << *plan.Describe();
  const Array expected = OutputOf(PlanOf(add, shape, kHoldsEverything, GetParam()), shape, {1});
  for (const int threads : {1, 2, 64}) {
    EXPECT_TRUE(SameBits(OutputOf(plan, shape, ShuffledExecutor(threads)), expected)) << threads;
  }
}

GraphValue Block(Network& network) { return network.InvertedResidual(network.input, 16, 96); }

TEST(Chains, AreLeftOutWhereTensorsFitTheCache) {
  EXPECT_TRUE(Says(PlanOf(Block, {1, 56, 56, 16}, kMegabyte), "a chain of the next 3"));
  EXPECT_FALSE(Says(PlanOf(Block, {1, 14, 14, 16}, kMegabyte), "chain"));
}

TEST(Chains, AFrameNeedsWorkspaceForRowsOnly) {
  constexpr int64_t kRowBytes = int64_t{3840} * 96 * sizeof(float);
  const GraphPlan plan = PlanOf(Block, {1, 2160, 3840, 16}, kMegabyte);
  for (const int threads : {1, 2, 16}) {
    EXPECT_LT(plan.WorkspaceBytes(threads), 8 * kRowBytes * threads);
  }
}

TEST(Chains, RunWholeOnMoreThreadsThanTheirRowsCanFeed) {
  constexpr int64_t kTensorBytes = int64_t{56} * 56 * 96 * sizeof(float);
  const GraphPlan plan = PlanOf(Block, {1, 56, 56, 16}, kMegabyte);
  EXPECT_LE(plan.WorkspaceBytes(2), 2 * plan.WorkspaceBytes(1));
  EXPECT_LT(plan.WorkspaceBytes(1), kTensorBytes);
  EXPECT_GT(plan.WorkspaceBytes(64), 2 * kTensorBytes);
  // The threads that the chain cannot use get no rows.
  EXPECT_LT(plan.WorkspaceBytes(256) - plan.WorkspaceBytes(64), kTensorBytes);
}

TEST(Chains, ThatRunWholeReuseTheRoomOfTheirTensors) {
  constexpr int64_t kTensorBytes = int64_t{112} * 112 * 96 * sizeof(float);
  const AddLayers layers = [](Network& network) {
    GraphValue x = network.Conv(network.input, 16, 96);
    for (int i = 0; i < 2; ++i) x = network.Conv(network.Depthwise(x, 96), 96, i == 0 ? 96 : 16);
    return x;
  };
  const GraphPlan plan = PlanOf(layers, {1, 112, 112, 16}, 4 * kMegabyte);
  ASSERT_TRUE(Says(plan, "a chain of the next 5")) << *plan.Describe();
  // Of the four tensors inside, two are in use at a time. The rest is the threads' scratch.
  EXPECT_GT(plan.WorkspaceBytes(64), 2 * kTensorBytes);
  EXPECT_LT(plan.WorkspaceBytes(64), 4 * kTensorBytes);
}

TEST(Chains, AreLeftOutWhereABandWouldBeTheWholeTensor) {
  const AddLayers pooled = [](Network& network) {
    return network.builder.Pool(network.Conv(network.input, 3, 64), {.global = true});
  };
  const AddLayers wrapped = [](Network& network) {
    return network.Conv(network.Conv(network.input, 3, 32), 32, 3, 3,
                        {.window = {.borders = {Border::kWrap}}});
  };
  for (const AddLayers& add : {pooled, wrapped}) {
    EXPECT_FALSE(Says(PlanOf(add, {1, 1080, 1920, 3}, kMegabyte), "chain"));
  }
}

TEST(Chains, ArePlannedWithoutWalkingTheImage) {
  const auto start = std::chrono::steady_clock::now();
  PlanOf(Block, {1, int64_t{1} << 32, 128, 16}, kMegabyte);
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(10));
}

// The view has the strides of the tensor, wherever that has more than one element.
TEST(Chains, DoNotTakeRowsForChannels) {
  const Shape shape = {32, 4096, 1, 4};
  const AddLayers add = [](Network& network) {
    const GraphValue column = network.Conv(network.input, 4, 1);
    return network.Conv(network.builder.Transpose(column, {0, 3, 2, 1}), 4096, 2);
  };
  const Array expected = OutputOf(PlanOf(add, shape, kHoldsEverything), shape, {1});
  EXPECT_TRUE(SameBits(OutputOf(PlanOf(add, shape, 64 << 10), shape, {1}), expected));
}

}  // namespace
}  // namespace padless::testing
