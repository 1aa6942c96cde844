#include <functional>
#include <memory>

#include "padless/c_graph.h"
#include "tests/graph/every_node.h"
#include "tests/harness.h"
#include "tests/support/c_call.h"

namespace padless::testing {
namespace {

template <class Handle>
using Owner = std::unique_ptr<Handle, void (*)(Handle*)>;

Owner<padless_graph_builder> NewBuilder(const padless_graph_options* options = nullptr) {
  padless_graph_builder* builder = nullptr;
  EXPECT_EQ(padless_make_graph_builder(options, &builder), PADLESS_OK);
  return {builder, padless_graph_builder_destroy};
}

// The plan outlives its graph.
Owner<padless_graph_plan> BuildAndPrepare(padless_graph_builder* builder,
                                          const std::vector<Shape>& shapes) {
  std::vector<padless_sizes> lists;
  lists.reserve(shapes.size());
  for (const Shape& shape : shapes)
    lists.push_back({shape.begin(), static_cast<size_t>(shape.size())});
  padless_graph* graph = nullptr;
  padless_graph_plan* plan = nullptr;
  EXPECT_TRUE(IsOk(LastError(padless_graph_build(builder, &graph))));
  EXPECT_TRUE(IsOk(LastError(padless_graph_prepare(graph, lists.data(), lists.size(), &plan))));
  padless_graph_destroy(graph);
  return {plan, padless_graph_plan_destroy};
}

// The twin of AddEveryNode.
Result<Graph> EveryNodeInCxx(Isa isa, const float* numbers) {
  const ConstTensorView filter(numbers, {4, 4, 3, 3});
  const ConstTensorView four(numbers, {4});
  const ConstTensorView other_four(numbers + 4, {4});
  GraphBuilder b({isa});
  const GraphValue x = b.Input(DataType::kFloat32, 4);
  const GraphValue bytes = b.Input(DataType::kInt8, 1);
  const std::vector<GraphSize> size = {b.SizeOf(x, 1), b.SizeOf(x, 2)};

  const ConvOptions conv = {.window = {.strides = {2}, .padding = Padding::Same()}};
  GraphValue y = b.Conv(x, {filter, WeightLayout::kOIHW}, four, conv);
  y = b.Subtract(b.ConvTranspose(y, {filter, WeightLayout::kIOHW}, other_four, conv, size), x);
  const PoolOptions pool = {.kernel = {2, 2}};
  y = b.Apply(*MakePoolGradient(pool), b.Pool(y, pool), size, y);
  y = b.Resize(b.Pad(y, {{{}, {1, 2}, {0, 1}, {}}}), {ResizeMode::kLinear}, size);

  y = b.GroupNorm(b.BatchNorm(y, four, other_four, 0.5F), 2, 0.25F);
  y = b.Activate(b.Activate(y, Activation::Clamp(-0.5F, 2)), Activation::LeakyRelu(0.25F));
  y = b.MatMul(y, {numbers, {4, 8}, {1, 4}}, {numbers, {8}});
  const Quantization steps = {DataType::kInt8, 0.125F, -3};
  const std::array<int8_t, 64> entries = {5, -7, 9, 2, 0, 4, -1, 3, 8, 6};
  y = b.MatMul(b.Quantize(y, steps), {entries.data(), {8, 8}}, {}, {{steps, steps, {steps.scale}}});
  y = b.Normalize(b.Cast(b.Dequantize(y, steps), DataType::kBfloat16), {1, 2}, 0.125F);
  y = b.HardSigmoid(b.Unary(UnaryOp::kMish, b.Elu(y, 0.75F)), 0.25F, 0.5F);
  y = b.Divide(y, b.Reduce(ReduceOp::kMax, y, {1}));
  y = b.Softmax(b.Multiply(y, b.Scalar(numbers[0])), 2);
  y = b.BatchMatMul(b.BatchMatMul(y, b.Transpose(y, {0, 1, 3, 2})), y);

  y = b.DepthToSpace(b.ShuffleChannels(y, 2), 2, BlockOrder::kChannelMajor);
  y = b.Slice(y, 2, 1, b.CombineSizes(BinaryOp::kSubtract, size[1], 1), 2);
  b.Output(b.Reshape(b.ToChannelsFirst(y), {size[0], -1}));
  b.Output(b.Concat({bytes, bytes}, 0));
  return b.Build();
}

using GraphCApiTest = IsaTest;
PADLESS_ON_EVERY_ISA(GraphCApiTest);

TEST_P(GraphCApiTest, EveryNodeGivesTheBitsOfTheCxxApi) {
  std::vector<float> numbers;
  for (const double x : Gaussian({144}, 1).values)
    numbers.push_back(static_cast<float>(std::abs(x)));
  const std::array<int64_t, 2> kernel = {2, 2};
  padless_pool_options pool = padless_pool_options_init();
  pool.kernel = {kernel.data(), kernel.size()};
  padless_operator* gradient = nullptr;
  ASSERT_EQ(padless_make_pool_gradient(&pool, &gradient), PADLESS_OK);
  padless_graph_options options = padless_graph_options_init();
  options.max_isa = static_cast<int32_t>(GetParam());
  const auto builder = NewBuilder(&options);
  AddEveryNode(builder.get(), numbers.data(), gradient);
  padless_operator_destroy(gradient);
  const std::vector<Shape> shapes = {{2, 7, 9, 4}, {3}};
  const auto plan = BuildAndPrepare(builder.get(), shapes);
  ASSERT_NE(plan, nullptr);
  const GraphPlan twin = *EveryNodeInCxx(GetParam(), numbers.data())->Prepare(shapes);

  ASSERT_EQ(padless_graph_plan_output_count(plan.get()), 2);
  for (size_t i = 0; i < 2; ++i) {
    const padless_sizes shape = padless_graph_plan_output_shape(plan.get(), i);
    EXPECT_EQ(Shape(shape.values, shape.values + shape.count), twin.output_shapes()[i]);
  }
  EXPECT_EQ(padless_graph_plan_output_type(plan.get(), 1), PADLESS_INT8);
  std::array<char, 64> text = {};
  size_t length = 0;
  ASSERT_EQ(padless_graph_plan_describe(plan.get(), text.data(), text.size(), &length), PADLESS_OK);
  EXPECT_EQ(text.data(), twin.Describe()->substr(0, text.size() - 1));
  EXPECT_GT(length, text.size());

  const CTensor image({Gaussian(shapes[0], 2), DataType::kFloat32});
  const CTensor bytes({WholeNumbers(shapes[1], -128, 127, 3), DataType::kInt8});
  const Buffer expected(DataType::kFloat32, twin.output_shapes()[0]);
  const Buffer expected_bytes(DataType::kInt8, {6});
  ASSERT_TRUE(IsOk(twin.Run({image.buffer().view(), bytes.buffer().view()},
                            {expected.view(), expected_bytes.view()})));
  for (const double x : expected.Read().values) ASSERT_GT(x, 0);

  // Without a workspace, and with one at an odd address.
  const GuardedMemory workspace(padless_graph_plan_workspace_bytes(plan.get(), 3) | 1,
                                Guard::kAfter);
  padless_graph_run_options run = padless_graph_run_options_init();
  run.workspace = workspace.data();
  run.workspace_bytes = workspace.size();
  run.executor = {3, ShuffledExecutor(3).parallel_for, nullptr};
  for (const bool with_options : {false, true}) {
    const CTensor result({DataType::kFloat32, twin.output_shapes()[0]});
    const CTensor result_bytes({DataType::kInt8, {6}});
    const std::array inputs = {*image.readable(), *bytes.readable()};
    const std::array outputs = {*result.writable(), *result_bytes.writable()};
    ASSERT_TRUE(IsOk(LastError(padless_graph_run(plan.get(), inputs.data(), 2, outputs.data(), 2,
                                                 with_options ? &run : nullptr))));
    EXPECT_TRUE(SameBits(result.buffer().Read(), expected.Read()));
    EXPECT_TRUE(SameBits(result_bytes.buffer().Read(), expected_bytes.Read()));
  }
}

TEST(GraphCApi, TheFirstErrorSticksUntilBuild) {
  const auto owner = NewBuilder();
  padless_graph_builder* const b = owner.get();
  padless_graph_value x = {};
  padless_pool_options unsized = padless_pool_options_init();
  unsized.struct_size = 0;
  const std::vector<std::pair<std::function<padless_graph_value()>, std::string>> faults = {
      {[&] { return padless_graph_softmax(b, x, 7); }, "axis is 7"},
      {[&] { return padless_graph_softmax(b, {}, 0); }, "absent"},
      {[&] { return padless_graph_constant(b, nullptr); }, "tensor is NULL"},
      {[&] { return padless_graph_conv(b, x, nullptr, 0, nullptr, nullptr); }, "weights is NULL"},
      {[&] { return padless_graph_mat_mul(b, x, nullptr, nullptr); }, "weights is NULL"},
      {[&] { return padless_graph_batch_norm(b, x, nullptr, nullptr, 1); }, "is NULL"},
      {[&] { return padless_graph_pad(b, x, nullptr); }, "options is NULL"},
      {[&] { return padless_graph_pool(b, x, &unsized); }, "struct_size is 0"},
      {[&] { return padless_graph_apply(b, nullptr, x, nullptr, 0, {}); }, "op is NULL"},
      {[&] { return padless_graph_reshape(b, x, nullptr, 2); }, "shape is NULL"},
      {[&] { return padless_graph_transpose(b, x, nullptr, 3); }, "order is NULL"},
      {[&] { return padless_graph_concat(b, nullptr, 2, 0); }, "parts is NULL"},
  };
  for (const auto& [fault, words] : faults) {
    x = padless_graph_input(b, PADLESS_FLOAT32, 3);
    padless_graph_output(b, x);
    EXPECT_EQ(padless_graph_rank_of(b, x), 3);
    EXPECT_EQ(padless_graph_builder_status(b), PADLESS_OK);
    EXPECT_EQ(fault().id, 0);
    EXPECT_TRUE(Refuses(LastError(PADLESS_INVALID_ARGUMENT), words));
    EXPECT_EQ(padless_graph_unary(b, 99, x).id, 0);
    EXPECT_EQ(padless_graph_size_of(b, x, 0).id, 0);
    EXPECT_TRUE(Refuses(LastError(padless_graph_builder_status(b)), words));
    padless_graph* graph = nullptr;
    EXPECT_TRUE(Refuses(LastError(padless_graph_build(b, &graph)), words));
    EXPECT_EQ(graph, nullptr);
    EXPECT_EQ(padless_graph_rank_of(b, x), -1);
  }
}

TEST(GraphCApi, RefusesNullHandlesAndForeignStructs) {
  EXPECT_EQ(padless_graph_input(nullptr, PADLESS_FLOAT32, 1).id, 0);
  EXPECT_STREQ(padless_last_error(), "builder is NULL; it must not be");
  EXPECT_EQ(padless_graph_rank_of(nullptr, {}), -1);
  padless_graph_builder* builder = nullptr;
  padless_graph_plan* plan = nullptr;
  padless_graph_options options = padless_graph_options_init();
  options.struct_size += 8;
  EXPECT_TRUE(Refuses(LastError(padless_make_graph_builder(&options, &builder)), "struct_size",
                      kUnsupported));
  EXPECT_EQ(builder, nullptr);
  options = padless_graph_options_init();
  options.precision = 3;
  const auto imprecise = NewBuilder(&options);
  padless_graph_input(imprecise.get(), PADLESS_FLOAT32, 1);
  EXPECT_TRUE(Refuses(LastError(padless_graph_builder_status(imprecise.get())), "precision is 3"));
  EXPECT_TRUE(Refuses(LastError(padless_make_graph_builder(nullptr, nullptr)), "builder is NULL"));
  EXPECT_TRUE(Refuses(LastError(padless_graph_builder_status(nullptr)), "builder is NULL"));
  EXPECT_TRUE(
      Refuses(LastError(padless_graph_build(NewBuilder().get(), nullptr)), "graph is NULL"));
  EXPECT_TRUE(
      Refuses(LastError(padless_graph_prepare(nullptr, nullptr, 0, &plan)), "graph is NULL"));
  EXPECT_TRUE(Refuses(LastError(padless_graph_run(nullptr, nullptr, 0, nullptr, 0, nullptr)),
                      "plan is NULL"));
  EXPECT_EQ(padless_graph_plan_output_count(nullptr), 0);
  EXPECT_EQ(padless_graph_plan_output_shape(nullptr, 0).count, 0);
  EXPECT_EQ(padless_graph_plan_workspace_bytes(nullptr, 1), 0);
  padless_graph_builder_destroy(nullptr);
  padless_graph_destroy(nullptr);
  padless_graph_plan_destroy(nullptr);
}

TEST(GraphCApi, ARefusedRunWritesNoOutput) {
  const auto builder = NewBuilder();
  const padless_graph_value x = padless_graph_input(builder.get(), PADLESS_FLOAT32, 1);
  padless_graph_output(builder.get(), padless_graph_softmax(builder.get(), x, 0));
  const auto plan = BuildAndPrepare(builder.get(), {{5000}});
  EXPECT_EQ(padless_graph_plan_output_shape(plan.get(), 1).count, 0);
  const CTensor input({Array({5000}), DataType::kFloat32});
  const CTensor output({DataType::kFloat32, {5000}});
  const GuardedMemory workspace(padless_graph_plan_workspace_bytes(plan.get(), 1), Guard::kAfter);
  padless_graph_run_options options = padless_graph_run_options_init();
  options.executor.concurrency = 1;
  const auto run = [&](const padless_const_tensor* inputs, size_t count) {
    return LastError(padless_graph_run(plan.get(), inputs, count, output.writable(), 1, &options));
  };
  EXPECT_TRUE(Refuses(run(nullptr, 1), "inputs is NULL"));
  EXPECT_TRUE(Refuses(run(nullptr, 0), "0 inputs"));
  padless_const_tensor shapeless = *input.readable();
  shapeless.shape = nullptr;
  EXPECT_TRUE(Refuses(run(&shapeless, 1), "sizes are NULL"));
  options.workspace = workspace.data();
  options.workspace_bytes = workspace.size() - 1;
  EXPECT_TRUE(Refuses(run(input.readable(), 1), std::to_string(workspace.size())));
  options.workspace_bytes = workspace.size();
  options.workspace = output.writable()->data;
  EXPECT_TRUE(Refuses(run(input.readable(), 1), "overlaps"));
  options.workspace = workspace.data();
  options.struct_size = 8;
  EXPECT_TRUE(Refuses(run(input.readable(), 1), "struct_size is 8"));
  EXPECT_TRUE(output.buffer().Untouched());
  options.struct_size = sizeof(options);
  EXPECT_TRUE(IsOk(run(input.readable(), 1)));
  EXPECT_NEAR(output.buffer().Read().values.back(), 1.0 / 5000, 1e-9);
}

}  // namespace
}  // namespace padless::testing
