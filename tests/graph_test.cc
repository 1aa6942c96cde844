// What a graph refuses, and how builders, graphs and plans behave as objects.
#include <functional>
#include <thread>

#include "tests/graph/check_model.h"
#include "tests/graph/random_model.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

constexpr DataType kFloat = DataType::kFloat32;
constexpr int64_t kHuge = int64_t{1} << 62;

// A node for a float input of [2, 4, 5, 6], and the words of the error that it must give.
struct Refusal {
  std::function<GraphValue(GraphBuilder&, GraphValue)> add;
  std::string words;
  StatusCode code = StatusCode::kInvalidArgument;
};

#define PADLESS_NODE(expression) \
  [&](GraphBuilder& b, [[maybe_unused]] GraphValue x) { return expression; }

const std::vector<float> kOnes(1000, 1);
ConstTensorView Ones(const Shape& shape) { return {kOnes.data(), shape}; }
Weights Filter(const Shape& shape) { return {Ones(shape), WeightLayout::kOHWI}; }

TEST(Graph, TheBuilderRefusesWhatIsWrongForAnyShape) {
  const std::vector<Refusal> refusals = {
      {PADLESS_NODE(b.Input(static_cast<DataType>(77), 1)), "type"},
      {PADLESS_NODE(b.Input(kFloat, -1)), "rank is -1"},
      {PADLESS_NODE(b.Input(kFloat, 7)), "rank is 7", kUnsupported},
      {PADLESS_NODE(b.Constant({nullptr, kFloat, {3}})), "null"},
      {PADLESS_NODE(b.Constant({})), "null"},
      {PADLESS_NODE(b.Constant(Ones({-3}))), "negative"},
      {PADLESS_NODE(b.Conv(x, Filter({2, 3, 6}), {})), "rank 4"},
      {PADLESS_NODE(b.Conv(x, Filter({2, 3, 3, 6}), Ones({3}))), "bias"},
      {PADLESS_NODE(b.Conv(x, Filter({2, 3, 3, 6}), {}, {.window = {.strides = {0}}})), "stride"},
      {PADLESS_NODE(b.Conv(b.Input(DataType::kInt8, 4), Filter({2, 3, 3, 6}), {})), "int8"},
      {PADLESS_NODE(b.ConvTranspose(x, Filter({2, 3, 3, 6}), {}, {.upsample = {2}})), "upsample",
       kUnsupported},
      {PADLESS_NODE(b.Pool(x, {})), "kernel"},
      {PADLESS_NODE(b.Pad(x, {{{1, 1}}})), "pads has 1"},
      {PADLESS_NODE(b.Resize(x, {.scales = {-2}})), "scale"},
      {PADLESS_NODE(b.MatMul(x, Ones({6}))), "weights shape is [6]"},
      {PADLESS_NODE(b.MatMul(b.Scalar(1), Ones({1, 1}))), "rank is 0"},
      {PADLESS_NODE(b.Binary(static_cast<BinaryOp>(7), x, x)), "op is 7"},
      {PADLESS_NODE(b.Add(x, b.Input(DataType::kUint8, 4))), "uint8", kUnsupported},
      {PADLESS_NODE(b.Unary(static_cast<UnaryOp>(-1), x)), "op is -1"},
      {PADLESS_NODE(b.Activate(x, Activation::Clamp(2, 1))), "min"},
      {PADLESS_NODE(b.HardSigmoid(x, NAN, 0)), "slope"},
      {PADLESS_NODE(b.Elu(x, INFINITY)), "alpha"},
      {PADLESS_NODE(b.Reduce(static_cast<ReduceOp>(3), x, {1})), "op is 3"},
      {PADLESS_NODE(b.Reduce(ReduceOp::kSum, x, {})), "axes is empty"},
      {PADLESS_NODE(b.Reduce(ReduceOp::kSum, x, {1, -3})), "twice"},
      {PADLESS_NODE(b.Softmax(x, 4)), "axis is 4"},
      {PADLESS_NODE(b.Normalize(x, {-5}, 1)), "axis is -5"},
      {PADLESS_NODE(b.Normalize(x, {1}, -1)), "epsilon is -1"},
      {PADLESS_NODE(b.GroupNorm(x, 0, 1)), "groups is 0"},
      {PADLESS_NODE(b.BatchNorm(x, Ones({6}), Ones({5}), 1)), "variance shape is [5]"},
      {PADLESS_NODE(b.Transpose(x, {1, 0})), "order has 2"},
      {PADLESS_NODE(b.Transpose(x, {0, 1, 1, 2})), "twice"},
      {PADLESS_NODE(b.ToChannelsLast(b.Scalar(1))), "rank is 0"},
      {PADLESS_NODE(b.Reshape(x, {1, 1, 1, 1, 1, 1, -1})), "7 sizes", kUnsupported},
      {PADLESS_NODE(b.Concat({}, 0)), "parts is empty"},
      {PADLESS_NODE(b.Concat({x, b.Input(kFloat, 3)}, 0)), "rank 3"},
      {PADLESS_NODE(b.Concat({x, b.Input(DataType::kInt32, 4)}, 0)), "int32"},
      {PADLESS_NODE(b.Slice(x, 1, 0, 2, -1)), "step is -1"},
      {PADLESS_NODE(b.Split(x, 9, {1, 2, 3}).at(2)), "axis is 9"},
      {PADLESS_NODE(b.ShuffleChannels(x, -2)), "groups is -2"},
      {PADLESS_NODE(b.DepthToSpace(x, 0, BlockOrder::kBlockMajor)), "block is 0"},
      {PADLESS_NODE(b.DepthToSpace(x, 1, static_cast<BlockOrder>(2))), "order is 2"},
      {PADLESS_NODE(b.Reshape(x, {b.SizeOf(x, 4)})), "axis is 4"},
      {PADLESS_NODE(b.Reshape(x, {b.CombineSizes(BinaryOp::kPRelu, 1, 2)})), "kPRelu"},
  };
  for (const auto& [add, words, code] : refusals) {
    GraphBuilder builder;
    const GraphValue x = builder.Input(kFloat, 4);
    builder.Output(x);
    EXPECT_EQ(add(builder, x).id, GraphValue().id) << words;
    EXPECT_TRUE(Refuses(builder.status(), words, code));
    EXPECT_TRUE(Refuses(builder.Build().status(), words, code));
  }
  EXPECT_TRUE(Refuses(GraphBuilder().Build().status(), "no output"));
  GraphBuilder capped({static_cast<Isa>(99)});
  capped.Output(capped.Scalar(1));
  EXPECT_TRUE(Refuses(capped.Build().status(), "max_isa"));
}

TEST(Graph, PrepareRefusesWhatDoesNotFitTheShapes) {
  const Operator max_gradient = *MakePoolGradient({.kernel = {1, 1}});
  const std::vector<Refusal> refusals = {
      {PADLESS_NODE(b.Conv(x, Filter({2, 3, 3, 7}), {})), "channels"},
      {PADLESS_NODE(b.Resize(x, {})), "output_size"},
      {PADLESS_NODE(b.Apply(max_gradient, x, {4, 5})), "forward_input is missing"},
      {PADLESS_NODE(b.Apply(max_gradient, x, {4, 5}, b.Slice(x, 1, 0, 3))), "forward_input shape"},
      {PADLESS_NODE(b.MatMul(x, Ones({5, 2}))), "5"},
      {PADLESS_NODE(b.Add(x, b.Constant(Ones({5})))), "do not broadcast"},
      // Folding must not hide a fault.
      {PADLESS_NODE(b.Multiply(b.Conv(x, Filter({3, 1, 1, 6}), {}), b.Constant(Ones({2})))),
       "do not broadcast"},
      {PADLESS_NODE(b.Conv(b.Add(x, b.Constant(Ones({4}))), Filter({3, 1, 1, 4}), {})), "6"},
      {PADLESS_NODE(b.GroupNorm(x, 4, 1)), "GroupNorm"},
      {PADLESS_NODE(b.BatchNorm(x, Ones({5}), Ones({5}), 1)), "BatchNorm"},
      {PADLESS_NODE(b.Reshape(x, {7, -1})), "must hold the elements"},
      {PADLESS_NODE(b.Reshape(x, {0, -1})), "beside a 0"},
      {PADLESS_NODE(b.Reshape(x, {b.CombineSizes(BinaryOp::kSubtract, 0, b.SizeOf(x, 0))})),
       "negative"},
      {PADLESS_NODE(b.Reshape(x, {b.CombineSizes(BinaryOp::kDivide, b.SizeOf(x, 0), 0)})),
       "CombineSizes"},
      {PADLESS_NODE(b.Slice(x, 0, 0, b.CombineSizes(BinaryOp::kMultiply, b.SizeOf(x, 0), kHuge))),
       "CombineSizes"},
      {PADLESS_NODE(b.Concat({x, b.Slice(x, 1, 0, 3)}, 3)), "may differ only along the axis"},
      {PADLESS_NODE(b.Split(x, 3, {2, 3})[0]), "Split"},
      {PADLESS_NODE(b.Split(x, 3, {7, -1})[0]), "Split"},
      {PADLESS_NODE(b.ShuffleChannels(x, 4)), "ShuffleChannels"},
      {PADLESS_NODE(b.DepthToSpace(x, 2, BlockOrder::kBlockMajor)), "DepthToSpace"},
  };
  for (const auto& [add, words, code] : refusals) {
    GraphBuilder builder;
    builder.Output(add(builder, builder.Input(kFloat, 4)));
    const Result<Graph> graph = builder.Build();
    ASSERT_TRUE(IsOk(graph.status())) << words;
    const Status status = graph->Prepare({{2, 4, 5, 6}}).status();
    EXPECT_TRUE(Refuses(status, words, code));
  }
}

// Its outputs are the softmax and the absolute value of its first input. It ignores the second.
Graph TwoByTwo() {
  GraphBuilder builder;
  const GraphValue x = builder.Input(kFloat, 2);
  builder.Input(DataType::kInt8, 1);
  builder.Output(builder.Softmax(builder.Add(x, builder.Scalar(1)), 1));  // It needs a workspace.
  builder.Output(builder.Unary(UnaryOp::kAbs, x));
  return *builder.Build();
}

TEST(Graph, PrepareRefusesUnsoundInputShapes) {
  const Graph graph = TwoByTwo();
  EXPECT_TRUE(Refuses(graph.Prepare({{2, 3}}).status(), "1 input shapes"));
  EXPECT_TRUE(Refuses(graph.Prepare({{2, 3}, {1, 1}}).status(), "input 1"));
  EXPECT_TRUE(Refuses(graph.Prepare({{2, -3}, {1}}).status(), "negative"));
  EXPECT_TRUE(Refuses(graph.Prepare({{2, 3}, {-1}}).status(), "negative"));
  EXPECT_TRUE(Refuses(graph.Prepare({{kHuge, kHuge}, {1}}).status(), "elements"));
}

TEST(Graph, ARefusedRunWritesNothing) {
  const GraphPlan plan = *TwoByTwo().Prepare({{2, 3}, {4}});
  const ConstTensorView x = Ones({2, 3});
  const ConstTensorView unread(kOnes.data(), DataType::kInt8, {4});
  const Buffer first(kFloat, {2, 3});
  const Buffer second(kFloat, {2, 3});
  const Buffer strided(kFloat, {2, 3}, Guard::kAfter, 1);
  const GuardedMemory workspace(plan.WorkspaceBytes(1), Guard::kAfter);
  const std::vector<TensorView> outputs = {first.view(), second.view()};
  void* const data = second.view().data();

  EXPECT_TRUE(Refuses(plan.Run({x}, outputs), "1 inputs"));
  EXPECT_TRUE(Refuses(plan.Run({x, unread}, {first.view()}), "1 outputs"));
  EXPECT_TRUE(Refuses(plan.Run({Ones({3, 2}), unread}, outputs), "input 0"));
  EXPECT_TRUE(Refuses(plan.Run({x, Ones({4})}, outputs), "input 1"));
  EXPECT_TRUE(Refuses(plan.Run({{nullptr, kFloat, {2, 3}}, unread}, outputs), "null"));
  EXPECT_TRUE(Refuses(plan.Run({x, unread}, {first.view(), {data, kFloat, {6}}}), "output 1"));
  EXPECT_TRUE(
      Refuses(plan.Run({x, unread}, {first.view(), {data, DataType::kInt32, {2, 3}}}), "int32"));
  EXPECT_TRUE(
      Refuses(plan.Run({x, unread}, {first.view(), strided.view()}), "dense", kUnsupported));
  EXPECT_TRUE(Refuses(plan.Run({x, unread}, {first.view(), first.view()}), "overlaps output 0"));
  EXPECT_TRUE(Refuses(plan.Run({second.view(), unread}, outputs), "overlaps input 0"));
  EXPECT_TRUE(Refuses(plan.Run({x, unread}, outputs, {workspace.data(), workspace.size() - 1, {1}}),
                      "workspace"));
  EXPECT_TRUE(
      Refuses(plan.Run({x, unread}, outputs, {data, workspace.size(), {1}}), "workspace overlaps"));
  EXPECT_TRUE(
      Refuses(plan.Run({x, unread}, outputs, {.executor = ShuffledExecutor(0)}), "concurrency"));
  EXPECT_TRUE(first.Untouched() && second.Untouched() && strided.Untouched());

  // These inputs overlap each other, and the outputs have explicit strides.
  ASSERT_TRUE(IsOk(plan.Run({x, unread}, outputs, {workspace.data(), workspace.size(), {1}})));
  EXPECT_EQ(Difference(first.Read(), Array({2, 3}, 1.0 / 3), kFloatEpsilon), "");
  EXPECT_EQ(Difference(second.Read(), Array({2, 3}, 1)), "");
}

TEST(Graph, TheFirstErrorSticksUntilBuild) {
  GraphBuilder builder;
  const GraphValue x = builder.Input(kFloat, 2);
  builder.Softmax(x, 5);
  EXPECT_EQ(builder.RankOf(builder.Add(x, x)), -1);
  builder.Slice(x, 0, 0, 1, 0);
  EXPECT_EQ(builder.Split(x, 0, {1, 1}).size(), 2);
  builder.Output(x);
  EXPECT_TRUE(Refuses(builder.status(), "Softmax"));
  EXPECT_TRUE(Refuses(builder.Build().status(), "axis is 5"));

  ASSERT_TRUE(IsOk(builder.status()));
  builder.Output(builder.Scalar(3));
  float result = 0;
  ASSERT_TRUE(IsOk(builder.Build()->Prepare({})->Run({}, {TensorView(&result, Shape())})));
  EXPECT_EQ(result, 3);
}

TEST(Graph, ValuesAndSizesBelongToOneBuilderUntilItBuilds) {
  GraphBuilder other;
  const GraphValue foreign = other.Input(kFloat, 1);
  const GraphSize foreign_size = other.SizeOf(foreign, 0);
  GraphBuilder builder;
  const GraphValue earlier = builder.Input(kFloat, 1);
  builder.Output(earlier);
  ASSERT_TRUE(IsOk(builder.Build().status()));

  const std::vector<std::pair<GraphValue, std::string>> strangers = {
      {{}, "absent"},
      {foreign, "not this builder's"},
      {earlier, "not this builder's"},
      {{-1}, "not this builder's"}};
  for (const auto& [value, words] : strangers) {
    const GraphValue x = builder.Input(kFloat, 1);
    EXPECT_EQ(builder.RankOf(value), -1);
    builder.Output(builder.Add(x, value));
    EXPECT_TRUE(Refuses(builder.Build().status(), words));
  }
  const GraphValue x = builder.Input(kFloat, 1);
  builder.Output(builder.Reshape(x, {builder.SizeOf(x, 0), foreign_size}));
  EXPECT_TRUE(Refuses(builder.Build().status(), "a size is not this builder's"));

  builder = std::move(other);
  EXPECT_EQ(builder.RankOf(foreign), 1);
}

// The random graphs hold no infinity.
TEST(Graph, ReducesNoElementsAndEmptyTensorsNeedNoMemory) {
  GraphBuilder builder;
  const GraphValue x = builder.Input(kFloat, 2);
  builder.Output(builder.Concat(
      {builder.Reduce(ReduceOp::kSum, x, {1}), builder.Reduce(ReduceOp::kMean, x, {1}),
       builder.Reduce(ReduceOp::kMax, x, {1})},
      1));
  builder.Output(builder.Softmax(x, 1));
  const TensorView empty(nullptr, kFloat, {1, 0});
  const Buffer totals(kFloat, {1, 3});
  ASSERT_TRUE(IsOk(builder.Build()->Prepare({{1, 0}})->Run({empty}, {totals.view(), empty})));
  EXPECT_EQ(totals.Read().values, (std::vector<double>{0, 0, -INFINITY}));
}

TEST(Graph, AProfilerSeesEachStepAfterItsTasks) {
  const Shape shape = {1, 40, 40, 64};
  const Buffer weights(Gaussian({64, 1, 1, 64}, 1), kFloat);
  GraphBuilder builder;
  builder.Output(
      builder.Conv(builder.Input(kFloat, 4), {weights.view(), WeightLayout::kOHWI}, {}, {}));
  const GraphPlan plan = *builder.Build()->Prepare({shape});
  const Buffer input(Gaussian(shape, 2), kFloat);
  const Buffer output(kFloat, shape);

  struct Seen {
    std::vector<TaskProfile> tasks;
    int steps = 0;
  } seen;
  GraphRunOptions options = {.executor = ShuffledExecutor(2)};
  options.profiler.context = &seen;
  options.profiler.on_task = [](void* context, const TaskProfile& task) {
    static_cast<Seen*>(context)->tasks.push_back(task);
  };
  options.profiler.on_step = [](void* context, const StepProfile& step) {
    auto& [tasks, steps] = *static_cast<Seen*>(context);
    ++steps;
    EXPECT_NE(std::string(step.description).find("direct"), std::string::npos) << step.description;
    EXPECT_EQ(step.multiplies, 40 * 40 * 64 * 64);
    EXPECT_EQ(step.threads, 2);
    EXPECT_GE(tasks.size(), 2U);
    std::ranges::sort(tasks, {}, &TaskProfile::index);
    for (int64_t i = 0; i < std::ssize(tasks); ++i) {
      EXPECT_EQ(tasks[i].index, i);
      EXPECT_TRUE(
          std::ranges::is_sorted(std::array{step.begin, tasks[i].begin, tasks[i].end, step.end}));
    }
  };
  ASSERT_TRUE(IsOk(plan.Run({input.view()}, {output.view()}, options)));
  EXPECT_EQ(seen.steps, 1);
}

TEST(Graph, ThreadsMayShareAGraphAndAPlan) {
  for (int seed = 1; seed <= 20; ++seed) {
    Dice dice(seed);
    const Model model = RandomModel(dice);
    const Graph graph = *model.ReplayOn(Isa::kAuto, model.outputs()).builder.Build();
    const GraphPlan shared = *graph.Prepare(InputShapes(model, 0));
    const auto outputs_of = [&](const GraphPlan& plan) {
      const GraphCall call(model, 0, plan);
      EXPECT_TRUE(IsOk(plan.Run(call.inputs, call.outputs, {.executor = ShuffledExecutor(2)})));
      return call.ReadOutputs();
    };
    const std::vector<Array> expected = outputs_of(shared);
    std::vector<std::thread> threads(4);
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        for (const GraphPlan& plan : {shared, *graph.Prepare(InputShapes(model, 0)), shared}) {
          EXPECT_TRUE(std::ranges::equal(outputs_of(plan), expected, SameBits)) << "seed " << seed;
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
}

}  // namespace
}  // namespace padless::testing
