// What graphs allocate, and what they do when they cannot.
#include <utility>

#include "padless/c_graph.h"
#include "tests/counted_new.h"
#include "tests/graph/check_model.h"
#include "tests/graph/every_node.h"
#include "tests/graph/random_model.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

void OneByOne(void* /*context*/, int count, Executor::Task task, void* task_context) {
  for (int index = 0; index < count; ++index) task(task_context, index);
}

TEST(GraphMemory, RunAllocatesNothingGivenAWorkspace) {
  ForEachSeed([](Dice& dice) {
    const Model model = RandomModel(dice);
    const Graph graph = *model.ReplayOn(Isa::kAuto, model.outputs()).builder.Build();
    const GraphPlan plan = *graph.Prepare(InputShapes(model, 0));
    const GraphCall call(model, 0, plan);
    const Executor executor = dice.Pick({Executor{1}, Executor{3, OneByOne}});
    const GuardedMemory workspace(plan.WorkspaceBytes(executor.concurrency), Guard::kAfter);
    const int64_t before = allocations;
    const bool ok =
        plan.Run(call.inputs, call.outputs, {workspace.data(), workspace.size(), executor}).ok();
    const int64_t with_workspace = allocations - before;
    const bool ok_without = plan.Run(call.inputs, call.outputs, {.executor = executor}).ok();
    const int64_t without = allocations - before;
    EXPECT_TRUE(ok && ok_without);
    EXPECT_EQ(with_workspace, 0);
    EXPECT_EQ(without, workspace.size() > 0 ? 1 : 0);
  });
}

TEST(GraphMemory, AFailedAllocationInAnyStepIsAStatusAndLeaksNothing) {
  for (int seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Model model = RandomModel(dice);
    const auto builder = [&] { return model.ReplayOn(Isa::kAuto, model.outputs()).builder; };
    const Graph graph = *builder().Build();
    FailEachAllocation([&] {
      // Replaying allocates for itself, so the count starts after it.
      const int64_t allowed = failing_from.exchange(-1) - allocations;
      GraphBuilder filled = builder();
      failing_from = allocations + allowed;
      return filled.Build().status().code();
    });
    const std::vector<Shape> shapes = InputShapes(model, 0);
    FailEachAllocation([&] { return graph.Prepare(shapes).status().code(); });
    const GraphPlan plan = *graph.Prepare(shapes);
    FailEachAllocation([&] { return plan.Describe().status().code(); });
    if (plan.WorkspaceBytes(1) == 0) continue;
    const GraphCall call(model, 0, plan);
    FailEachAllocation([&] {
      const bool untouched = call.output_buffers.back().Untouched();
      const StatusCode code = plan.Run(call.inputs, call.outputs, {.executor = {1}}).code();
      return untouched ? code : StatusCode::kInvalidArgument;
    });
  }
}

// The C API would catch what these let escape, so they are called directly.
TEST(GraphMemory, NoBuilderFunctionThrows) {
  const std::vector<float> ones(16, 1);
  const ConstTensorView four(ones.data(), {4});
  const Weights filter({ones.data(), {4, 1, 1, 4}}, WeightLayout::kOHWI);
  const std::vector<GraphSize> twos = {2, 2};
  const std::vector<GraphSize> flat = {-1};
  const std::vector<int> order = {0, 2, 1, 3};
  const PadOptions pad = {std::vector<Pads>(4)};
  const Operator op = *MakePad(pad);
  std::vector<GraphValue> parts(2);
  const auto build = [&](int softmax_axis) {
    GraphBuilder b;
    GraphValue x = b.ToChannelsLast(b.Input(DataType::kFloat32, 4));
    x = b.Pad(b.ConvTranspose(b.Conv(x, filter, four), filter, four), pad);
    x = b.Apply(op, b.Resize(b.Pool(x, {.global = true}), {}, twos));
    x = b.Add(b.MatMul(x, {ones.data(), {4, 4}}, four), b.Constant(four));
    x = b.Unary(UnaryOp::kMish, b.Activate(b.Multiply(x, b.Scalar(2)), Activation::Gelu()));
    x = b.BatchNorm(b.GroupNorm(b.Elu(b.HardSigmoid(x, 1, 0), 1), 2, 1), four, four, 1);
    x = b.Softmax(b.Reduce(ReduceOp::kSum, b.Normalize(x, order, 1), order), softmax_axis);
    const std::vector<GraphValue> halves = b.Split(b.Transpose(x, order), 3, twos);
    std::copy(halves.begin(), halves.end(), parts.begin());
    x = b.DepthToSpace(b.ShuffleChannels(b.Concat(parts, 3), 2), 2, BlockOrder::kBlockMajor);
    x = b.Slice(x, 1, 0, b.CombineSizes(BinaryOp::kAdd, b.SizeOf(x, 1), -1));
    b.Output(b.Reshape(b.ToChannelsFirst(x), flat));
    return b.Build().status().code();
  };
  ASSERT_EQ(build(3), StatusCode::kOk);
  FailEachAllocation([&] { return build(3); });
  FailEachAllocation([&] { return build(9); }, StatusCode::kInvalidArgument);
}

TEST(GraphMemory, TheCApiReportsFailedAllocationsAndRunsWithoutAny) {
  const std::vector<float> ones(144, 1);
  const std::array<int64_t, 4> image = {1, 4, 4, 4};
  const std::array<int64_t, 2> twos = {2, 2};
  const std::array<padless_sizes, 2> shapes = {{{image.data(), 4}, {twos.data(), 1}}};
  const std::array<padless_const_tensor, 2> inputs = {
      {{ones.data(), PADLESS_FLOAT32, 4, image.data(), nullptr},
       {ones.data(), PADLESS_INT8, 1, twos.data(), nullptr}}};
  std::array<std::array<float, 100>, 2> results = {};
  std::vector<char> workspace(1 << 20);
  padless_graph_run_options run = padless_graph_run_options_init();
  run.workspace = workspace.data();
  run.workspace_bytes = workspace.size();
  run.executor.concurrency = 1;
  padless_pool_options pool = padless_pool_options_init();
  pool.kernel = {twos.data(), 2};
  padless_operator* gradient = nullptr;
  ASSERT_EQ(padless_make_pool_gradient(&pool, &gradient), PADLESS_OK);

  int64_t while_running = -1;
  FailEachAllocation([&] {
    padless_graph_builder* builder = nullptr;
    padless_graph* graph = nullptr;
    padless_graph_plan* plan = nullptr;
    padless_status status = padless_make_graph_builder(nullptr, &builder);
    if (status == PADLESS_OK) AddEveryNode(builder, ones.data(), gradient);
    if (status == PADLESS_OK) status = padless_graph_build(builder, &graph);
    if (status == PADLESS_OK) status = padless_graph_prepare(graph, shapes.data(), 2, &plan);
    std::array<padless_tensor, 2> outputs = {};
    for (size_t i = 0; i < outputs.size(); ++i) {
      const padless_sizes shape = padless_graph_plan_output_shape(plan, i);
      outputs[i] = {results[i].data(), padless_graph_plan_output_type(plan, i), shape.count,
                    shape.values, nullptr};
    }
    const int64_t before = allocations;
    if (status == PADLESS_OK)
      status = padless_graph_run(plan, inputs.data(), 2, outputs.data(), 2, &run);
    while_running = allocations - before;
    padless_graph_builder_destroy(builder);
    padless_graph_destroy(graph);
    padless_graph_plan_destroy(plan);
    return static_cast<StatusCode>(status);
  });
  padless_operator_destroy(gradient);
  EXPECT_EQ(while_running, 0);
  EXPECT_STREQ(padless_last_error(), "out of memory");
}

}  // namespace
}  // namespace padless::testing
