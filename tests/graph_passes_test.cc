// Each pass on small graphs of its own: what it rewrites, and what it must leave.
#include <set>

#include "src/graph/hosting/front_end.h"
#include "src/ops/operator_impl.h"
#include "tests/graph/print.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using internal::GraphImpl;

constexpr Quantization kBytes = {DataType::kUint8, 0.5F, 3};

class Passes : public ::testing::Test {
 protected:
  GraphValue Input(int rank = 4, DataType type = DataType::kFloat32) {
    return g_.Input(type, rank);
  }
  GraphValue Bytes() { return g_.Dequantize(Input(4, kBytes.type), kBytes); }

  ConstTensorView Values(const Shape& shape) const { return {values_.data(), shape}; }
  GraphValue Conv(GraphValue x, int64_t channels = 4, const ConstTensorView& bias = {},
                  const ConvOptions& options = {}) {
    return g_.Conv(x, {Values({channels, 1, 1, channels}), WeightLayout::kOHWI}, bias, options);
  }
  GraphValue ByteConv(GraphValue x, const std::vector<double>& bias = {}) {
    return g_.Convolve(x, {{{bytes_.data(), {4, 4, 1, 1}}}, WeightLayout::kOIHW, bias});
  }

  GraphImpl GraphAfter(std::string_view pass, GraphValue output) {
    g_.Output(output);
    return AfterPass(g_, pass);
  }
  std::string After(std::string_view pass, GraphValue output) {
    return Print(GraphAfter(pass, output));
  }

  int64_t OperatorsAfterPacking(GraphValue output) {
    std::set<const internal::OperatorImpl*> distinct;
    const GraphImpl graph = GraphAfter("pack weights", output);
    for (const internal::Node& node : graph.nodes) {
      if (const auto* const op = node.As<internal::OperatorNode>())
        distinct.insert(&internal::OperatorImpl::Of(op->op));
    }
    return std::ssize(distinct);
  }

  // NOLINTBEGIN(readability-identifier-naming)
  internal::FrontEnd g_;
  std::vector<int8_t> bytes_ = std::vector<int8_t>(16, 2);
  std::vector<float> values_ = [] {
    std::vector<float> values(size_t{128} * 128);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 7) / 8 - 0.3F;
    return values;
  }();
  // NOLINTEND(readability-identifier-naming)
};

TEST_F(Passes, TheBuilderOnlyRecords) {
  const GraphValue turned = g_.ToChannelsFirst(g_.ToChannelsLast(Bytes()));
  EXPECT_EQ(After("", g_.Quantize(turned, kBytes)),
            "quantize(transpose(transpose(dequantize(x0))))");
}

TEST_F(Passes, VerifyNoticesABrokenGraph) {
  const GraphImpl sound =
      GraphAfter("", g_.Add(Input(), g_.Reshape(Input(2), {1, 1, 1, g_.SizeOf(Input(), 0)})));
  const auto broken = [&](const auto& damage) {
    GraphImpl graph = sound;
    damage(graph.nodes[graph.outputs[0]], graph);
    return Verify(graph);
  };
  using internal::Node;
  EXPECT_TRUE(Refuses(broken([](Node& sum, GraphImpl& g) { sum.inputs[0] = g.outputs[0]; }),
                      "come before"));
  EXPECT_TRUE(Refuses(broken([](Node& sum, GraphImpl&) { sum.rank = 3; }), "another rank"));
  EXPECT_TRUE(Refuses(broken([](Node& sum, GraphImpl&) { sum.inputs.pop_back(); }), "do not suit"));
  EXPECT_TRUE(Refuses(broken([](Node& sum, GraphImpl&) {
                        sum.sizes = {{0, 0}};
                      }),
                      "a size is a tensor"));
}

TEST_F(Passes, ReadStoredWeights) {
  constexpr const char* kPass = "read stored weights";
  EXPECT_EQ(After(kPass, ByteConv(g_.ToChannelsLast(Bytes()), {1, 2, 3, 4.5})),
            "conv(transpose(x0))");
  // This bias is no whole number of the sums' units.
  EXPECT_EQ(After(kPass, ByteConv(Bytes(), {1, 2, 3, 4.25})), "conv(dequantize(x0))");
  EXPECT_EQ(After(kPass, ByteConv(Input())), "conv(x0)");
  // Quantizers give a dead channel the lowest bias, which only zero weights leave within 32 bits.
  const std::vector<double> lowest = {INT32_MIN * double{kBytes.scale}, 0, 0, 0};
  EXPECT_EQ(After(kPass, ByteConv(Bytes(), lowest)), "conv(dequantize(x0))");
  std::fill_n(bytes_.begin(), 4, 0);
  EXPECT_EQ(After(kPass, ByteConv(Bytes(), lowest)), "conv(x0)");
}

TEST_F(Passes, FoldConstants) {
  const GraphValue half = g_.Cast(g_.Scalar(2), DataType::kFloat16);
  EXPECT_EQ(After("fold constants", g_.Add(Input(), half)), "add(x0, constant)");
  EXPECT_EQ(After("fold constants", g_.Broadcast(g_.Scalar(2), {3})), "broadcast(constant)");
}

TEST_F(Passes, FindGroupNorms) {
  const auto spelled = [&](int axis, float shift) {
    const GraphValue norm = g_.Normalize(g_.Reshape(Input(), {1, 2, -1}), {axis}, 1e-5F);
    return After("find group norms", g_.Reshape(g_.Add(norm, g_.Scalar(shift)), {1, 4, 3, 3}));
  };
  EXPECT_TRUE(spelled(2, 0).starts_with("either(transpose(multiply(subtract(transpose(x0)"));
  EXPECT_EQ(spelled(1, 0), "reshape(add(norm(reshape(x0)), constant))");
  EXPECT_EQ(spelled(2, 1), "reshape(add(norm(reshape(x0)), constant))");
}

TEST_F(Passes, FindShuffles) {
  const auto spelled = [&](const std::vector<int>& order) {
    return After(
        "find shuffles",
        g_.Reshape(g_.Transpose(g_.Reshape(Input(), {1, 2, 2, 3, 3}), order), {1, 4, 3, 3}));
  };
  EXPECT_EQ(spelled({0, 2, 1, 3, 4}),
            "either(transpose(reshape(transpose(reshape(transpose(x0))))), "
            "reshape(transpose(reshape(x0))))");
  EXPECT_EQ(spelled({0, 2, 1, 4, 3}), "reshape(transpose(reshape(x0)))");
}

TEST_F(Passes, SpellOutNorms) {
  EXPECT_TRUE(After("spell out statistics", g_.Normalize(Input(), {2}, 1))
                  .starts_with("multiply(subtract(x0, reduce(x0)), divide("));
}

TEST_F(Passes, MergeReshapes) {
  EXPECT_EQ(
      After("merge reshapes", g_.Reshape(g_.Reshape(g_.Reshape(Input(), {-1}), {2, -1}), {3, -1})),
      "reshape(x0)");
  // The shape in between is still checked.
  g_.Output(g_.Reshape(g_.Reshape(Input(1), {5}), {2, 3}));
  EXPECT_TRUE(Refuses(g_.Build()->Prepare({{6}}).status(), "shape is [5]"));
}

TEST_F(Passes, MoveProductsPastReshapes) {
  const auto spelled = [&](int64_t last) {
    return g_.Reshape(g_.MatMul(g_.Reshape(Input(), {-1, 4}), Values({4, 6})), {1, 2, -1, last});
  };
  EXPECT_EQ(After("move products past reshapes", spelled(6)), "conv(reshape(x0))");
  EXPECT_EQ(After("move products past reshapes", spelled(3)), "reshape(conv(reshape(x0)))");
  g_.Output(g_.Reshape(g_.MatMul(g_.Reshape(Input(), {-1, 8}), Values({4, 6})), {1, 2, -1, 6}));
  EXPECT_TRUE(Refuses(g_.Build()->Prepare({{1, 2, 2, 4}}).status(), "8"));
}

TEST_F(Passes, FoldNewConstants) {
  EXPECT_EQ(After("fold new constants", g_.Normalize(Input(), {3}, 1)).find("broadcast"),
            std::string::npos);
}

TEST_F(Passes, SinkTransposes) {
  const auto layer = [&](GraphValue x) { return g_.ToChannelsFirst(Conv(g_.ToChannelsLast(x))); };
  const GraphValue first = layer(Input());
  const GraphValue between = g_.Slice(g_.Add(first, g_.Constant(Values({4, 1, 1}))), 2, 0, 1);
  EXPECT_EQ(After("sink transposes", layer(between)),
            "transpose(conv(slice(add(conv(transpose(x0)), constant))))");
  EXPECT_EQ(After("sink transposes", g_.Reshape(g_.ToChannelsLast(Input()), {-1})),
            "reshape(transpose(x0))");
}

TEST_F(Passes, DropRoundTrips) {
  const auto cast = [&](DataType to) {
    return After("drop round trips", g_.Cast(Input(1, DataType::kFloat16), to));
  };
  EXPECT_EQ(cast(DataType::kFloat16), "x0");
  EXPECT_EQ(cast(DataType::kBfloat16), "to bfloat16(from float16(x0))");
}

TEST_F(Passes, ComputeOnBytes) {
  constexpr const char* kPass = "compute on bytes";
  EXPECT_EQ(After(kPass, g_.Quantize(g_.Slice(Bytes(), 1, 0, 1), kBytes)), "slice(x0)");
  const GraphValue first = Bytes();
  EXPECT_EQ(After(kPass, g_.Quantize(g_.Add(first, Bytes()), kBytes)), "8-bit add(x0, x1)");
  EXPECT_EQ(After(kPass, g_.Quantize(g_.Slice(Input(), 1, 0, 1), kBytes)), "quantize(slice(x0))");
}

TEST_F(Passes, FindCurves) {
  GraphValue x = Input();
  EXPECT_EQ(After("find curves", g_.Multiply(x, g_.Activate(x, Activation::Sigmoid()))),
            "silu(x0)");
  x = Input();
  EXPECT_EQ(After("find curves", g_.Multiply(x, g_.Activate(Input(), Activation::Sigmoid()))),
            "multiply(x0, sigmoid(x1))");
}

TEST_F(Passes, FoldIntoOperators) {
  constexpr const char* kPass = "fold into operators";
  EXPECT_EQ(After(kPass, g_.Add(Conv(g_.Multiply(Input(), g_.Scalar(3))), g_.Scalar(1))),
            "conv[multiply, add](x0)");
  // The input could have a single channel.
  EXPECT_EQ(After(kPass, Conv(g_.Subtract(Input(), g_.Constant(Values({4}))))),
            "conv[subtract](broadcast(x0))");
  EXPECT_EQ(After(kPass, Conv(g_.Reshape(g_.Multiply(Input(), g_.Scalar(3)), {1, 1, -1, 4}))),
            "conv[multiply](reshape(x0))");
  const GraphValue y = Conv(Input());
  EXPECT_EQ(After(kPass, g_.Add(y, g_.Multiply(y, g_.Scalar(3)))),
            "add(conv(x0), multiply(conv(x0), constant))");
}

TEST_F(Passes, FoldingLeavesLargeSharedWeightsAlone) {
  EXPECT_EQ(After("fold into operators", g_.Multiply(Conv(Conv(Input(), 128), 128), g_.Scalar(3))),
            "multiply(conv(conv(x0)), constant)");
}

TEST_F(Passes, ConvolveBeforeEnlarging) {
  EXPECT_EQ(
      After("convolve before enlarging", Conv(g_.Resize(Input(), {ResizeMode::kLinear, {2}}))),
      "either(operator(conv(x0)), conv(operator(x0)))");
}

TEST_F(Passes, FoldQuantizers) {
  const GraphValue clamped = g_.Activate(ByteConv(Bytes()), Activation::Relu());
  EXPECT_EQ(After("fold quantizers", g_.Quantize(clamped, kBytes)), "conv[clamp, quantize](x0)");
  EXPECT_EQ(After("fold quantizers", g_.Quantize(Conv(Input()), kBytes)), "quantize(conv(x0))");
}

TEST_F(Passes, PartBiasesFromSharedWeights) {
  constexpr const char* kPass = "part biases from shared weights";
  EXPECT_EQ(After(kPass, Conv(Conv(Input(), 128), 128, Values({128}))),
            "add(conv(conv(x0)), constant)");
  EXPECT_EQ(After(kPass, Conv(Conv(Input(), 128, Values({128})), 128, Values({128}))),
            "conv(conv(x0))");
  EXPECT_EQ(After(kPass, Conv(Conv(Input()), 4, Values({4}))), "conv(conv(x0))");
}

TEST_F(Passes, TabulateByteFunctions) {
  constexpr const char* kPass = "tabulate byte functions";
  EXPECT_EQ(After(kPass, g_.Quantize(g_.Unary(UnaryOp::kExp, Bytes()), kBytes)), "table(x0)");
  const GraphValue first = Bytes();
  EXPECT_EQ(After(kPass, g_.Quantize(g_.Divide(first, Bytes()), kBytes)),
            "quantize(divide(dequantize(x0), dequantize(x1)))");
}

TEST_F(Passes, NestConcatenations) {
  const std::vector parts = {Input(), Input(), Input()};
  g_.Output(g_.Concat({parts[0], parts[1]}, 3));
  g_.Output(g_.Concat(parts, 3));
  EXPECT_EQ(After("nest concatenations", g_.Concat(parts, 2)),
            "concat(x0, x1), concat(concat(x0, x1), x2), concat(x0, x1, x2)");
}

TEST_F(Passes, MergeScales) {
  const auto twice = [&](float factor) {
    const std::vector<float> factors(4, factor);
    const auto scale = [&](GraphValue x) {
      return g_.Multiply(x, g_.Constant({factors.data(), {4}}));
    };
    return After("merge scales", scale(scale(Input())));
  };
  EXPECT_EQ(twice(3), "multiply(x0, constant)");
  // The product of these is no float.
  EXPECT_EQ(twice(1e30F), "multiply(multiply(x0, constant), constant)");
  EXPECT_EQ(twice(1e-30F), "multiply(multiply(x0, constant), constant)");
}

TEST_F(Passes, ContractClamps) {
  const auto after = [&](const Activation& activation) {
    const GraphValue x = Input();
    return After("contract clamps", g_.Activate(g_.Add(x, g_.Multiply(x, x)), activation));
  };
  EXPECT_EQ(after(Activation::Relu()), "multiply_add, clamp(x0, x0, x0)");
  EXPECT_EQ(after(Activation::Sigmoid()), "sigmoid(multiply_add(x0, x0, x0))");
}

TEST_F(Passes, ContractProducts) {
  GraphValue x = Input();
  EXPECT_EQ(After("contract products", g_.Add(x, g_.Multiply(x, x))), "multiply_add(x0, x0, x0)");
  x = g_.Multiply(Input(), g_.Scalar(2));
  EXPECT_EQ(After("contract products", g_.Add(x, x)),
            "add(multiply(x0, constant), multiply(x0, constant))");
}

TEST_F(Passes, NoteRelus) {
  for (const float least : {0.0F, -1.0F}) {
    const GraphValue x = g_.Activate(Input(), Activation::Clamp(least, 6));
    const GraphImpl graph = GraphAfter("note relus", Conv(x));
    EXPECT_EQ(graph.nodes.back().As<internal::ConvNode>()->problem->follows_relu, least == 0);
  }
}

TEST(PlainWeights, ThoseOfAHostAreHeldOnlyOnceTheyHaveChanged) {
  int reads = 0;
  internal::PlainWeights weights(1, [&] { return ++reads, std::vector{1.0F}; });
  weights.GiveBack(weights.Take(), /*are_changed=*/false);
  EXPECT_EQ(weights.Take(), std::vector{1.0F});
  weights.GiveBack({2}, /*are_changed=*/true);
  EXPECT_EQ(weights.Copy(), std::vector{2.0F});
  EXPECT_EQ(reads, 2);
}

TEST_F(Passes, PackWeightsOnceForAllThatComputeAlike) {
  EXPECT_EQ(OperatorsAfterPacking(Conv(Conv(Conv(Input())))), 1);
  EXPECT_EQ(OperatorsAfterPacking(Conv(Conv(Input()), 4, {}, {.input_size_hint = {9}})), 1);
  EXPECT_EQ(OperatorsAfterPacking(Conv(Conv(Input()), 4, {}, {.window = {.strides = {2}}})), 2);
  EXPECT_EQ(OperatorsAfterPacking(Conv(Conv(Input()), 4, Values({4}))), 2);
  EXPECT_EQ(OperatorsAfterPacking(g_.Multiply(Conv(Conv(Input())), g_.Scalar(3))), 2);
}

TEST_F(Passes, CopyLentConstants) {
  const GraphValue x = g_.Add(Input(1), g_.Lend(Values({4})));
  const GraphImpl graph = GraphAfter("copy lent constants", g_.Divide(x, g_.Lend(Values({4}))));
  std::set<const void*> addresses;
  for (const internal::Node& node : graph.nodes) {
    if (const auto* const constant = node.As<internal::ConstantNode>())
      addresses.insert(constant->elements.get());
  }
  EXPECT_EQ(addresses.size(), 1);
  EXPECT_FALSE(addresses.contains(values_.data()));
}

}  // namespace
}  // namespace padless::testing
