// Random graphs against an unfused reference, and against other ways of building and running them.
#include "tests/graph/check_model.h"
#include "tests/graph/random_model.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using RandomGraphTest = IsaTest;
PADLESS_ON_EVERY_ISA(RandomGraphTest);

TEST_P(RandomGraphTest, MatchesTheReferenceWithTheSameBitsForAnyThreadsAndCaches) {
  ForEachSeed([](Dice& dice) {
    const Model model = RandomModel(dice);
    const std::string fault =
        FaultOf(model, GetParam(),
                {ShuffledExecutor(dice.Pick({2, 3, 8})),
                 {dice.Pick({256, 4 << 10, 128 << 10}), dice.Pick({1 << 10, 16 << 10, 2 << 20})}});
    ASSERT_TRUE(fault.empty()) << fault;
  });
}

// Stretches an axis of the first input, and the same axis of each input that is as long there.
std::vector<Shape> Stretched(std::vector<Shape> shapes, int axis) {
  const Shape first = shapes[0];
  for (Shape& shape : shapes) {
    if (shape.size() == first.size() && shape[axis] == first[axis]) {
      shape[axis] *= 1 + 40000 / Volume(first);
    }
  }
  return shapes;
}

// The reference is too slow for many tensors that are worth splitting, but this test needs none.
TEST_P(RandomGraphTest, LargeTensorsGiveTheSameBitsOnAnyNumberOfThreads) {
  ForEachSeed([](Dice& dice) {
    if (!dice.OneIn(3)) return;
    const Model model = RandomModel(dice);
    const Graph graph = *model.ReplayOn(GetParam(), model.outputs()).builder.Build();
    const auto axis = static_cast<int>(dice.Between(0, model.RankOf(model.inputs()[0]) - 1));
    std::vector<Shape> shapes = Stretched(InputShapes(model, 0), axis);
    if (!graph.Prepare(shapes).ok()) shapes = Stretched(InputShapes(model, 0), 0);
    const Result<GraphPlan> plan = graph.Prepare(shapes);
    const auto is_huge = [](const Shape& shape) { return Volume(shape) > 400000; };
    if (!plan.ok() || plan->WorkspaceBytes(1) > 8 << 20 ||
        std::ranges::any_of(plan->output_shapes(), is_huge)) {
      return;
    }
    const auto run = [&](const Executor& executor) {
      const GraphCall call(model, shapes, *plan);
      const GuardedMemory workspace(plan->WorkspaceBytes(executor.concurrency), Guard::kAfter);
      EXPECT_TRUE(IsOk(
          plan->Run(call.inputs, call.outputs, {workspace.data(), workspace.size(), executor})));
      return call.ReadOutputs();
    };
    ASSERT_TRUE(std::ranges::equal(run({1}), run(ShuffledExecutor(dice.Pick({2, 3, 8}))), SameBits))
        << *plan->Describe();
  });
}

// A pattern that always threw Misfit would otherwise leave a gap that nobody sees.
TEST(RandomGraphs, HoldEveryKindOfNode) {
  std::string listings;
  int seed = 0;
  for (const char* name : {"Constant",
                           "Scalar",
                           "Conv",
                           "ConvTranspose",
                           "Pool",
                           "Pad",
                           "Resize",
                           "Apply",
                           "MatMul",
                           "Binary",
                           "Unary",
                           "Activation",
                           "HardSigmoid",
                           "Elu",
                           "Reduce",
                           "Softmax",
                           "Normalize",
                           "GroupNorm",
                           "BatchNorm",
                           "Transpose",
                           "ToChannelsLast",
                           "ToChannelsFirst",
                           "Reshape",
                           "Concat",
                           "Slice",
                           "Split",
                           "ShuffleChannels",
                           "DepthToSpace",
                           "Quantize",
                           "Dequantize",
                           "Cast",
                           "BatchMatMul",
                           "ConvolveByValue",
                           "Compare",
                           "Where",
                           "Broadcast",
                           "SpaceToDepth"}) {
    const std::string call = std::string("= ") + name + "(";
    // Compilers order a call's arguments differently, and so draw different graphs from one seed.
    while (seed < 300 && listings.find(call) == std::string::npos) {
      Dice dice(++seed);
      listings += RandomModel(dice).Listing(0);
    }
    EXPECT_NE(listings.find(call), std::string::npos) << name;
  }
}

}  // namespace
}  // namespace padless::testing
