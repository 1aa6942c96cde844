// Bad input gets an error that names the cause, and the output stays untouched.
#include "tests/harness.h"

namespace padless::testing {
namespace {

Status Refusal(const Problem& problem) { return Solve(problem).status(); }

Status ConvRefusal(const ConvOptions& options, Op op = Op::kConv) {
  return Refusal(
      {.op = op, .conv = options, .input = Array({1, 6, 6, 4}), .weights = Array({6, 3, 3, 4})});
}

TEST(Refusal, ConvolutionOptions) {
  EXPECT_TRUE(Refuses(ConvRefusal({.window = {.strides = {1, 0}}}), "axis 1: stride is 0"));
  EXPECT_TRUE(Refuses(ConvRefusal({.window = {.dilations = {1, 1, 1}}}), "dilations has 3"));
  EXPECT_TRUE(Refuses(ConvRefusal({.window = {.dilations = {4}}}), "by more than the stride"));
  EXPECT_TRUE(Refuses(ConvRefusal({.window = {.borders = {Border{9}}}}), "border is 9"));
  EXPECT_TRUE(Refuses(ConvRefusal({.groups = 0}), "groups is 0"));
  EXPECT_TRUE(Refuses(ConvRefusal({.groups = 4}), "must divide the weights' 6 output channels"));
  EXPECT_TRUE(Refuses(ConvRefusal({.groups = 2}), "input has 4 channels"));
  EXPECT_TRUE(Refuses(ConvRefusal({.activation = Activation::Clamp(1, 0)}), "min at most max"));
  EXPECT_TRUE(
      Refuses(ConvRefusal({.activation = {ActivationKind::kLeakyRelu, 0.1F}}), "only a clamp"));
  EXPECT_TRUE(Refuses(ConvRefusal({.border_value = NAN}), "border_value is nan"));
  EXPECT_TRUE(Refuses(ConvRefusal({.upsample = {0}}), "upsample is 0"));
  EXPECT_TRUE(Refuses(ConvRefusal({.output_padding = {1}}), "only a transposed"));
  EXPECT_TRUE(Refuses(ConvRefusal({.algorithm = static_cast<ConvAlgorithm>(3)}), "algorithm is 3"));
  EXPECT_TRUE(
      Refuses(ConvRefusal({.window = {.strides = {3}}, .algorithm = ConvAlgorithm::kWinograd}),
              "longer than its stride", kUnsupported));
  EXPECT_TRUE(Refuses(ConvRefusal({.batch_hint = -1}), "batch_hint is -1"));
  EXPECT_TRUE(Refuses(ConvRefusal({.precision = static_cast<Precision>(3)}), "precision is 3"));
  EXPECT_TRUE(Refuses(Refusal({.input = Array({1, 6, 4}), .weights = Array({6, 3, 3, 4})}),
                      "2 spatial sizes"));
  EXPECT_TRUE(
      Refuses(Refusal({.input = Array({1, 6, 4}), .weights = Array({6, 3, 4}), .bias = Array({5})}),
              "bias shape is [5]"));
}

TEST(Refusal, TransposedConvolutionOptions) {
  const Op op = Op::kConvTranspose;
  EXPECT_TRUE(
      Refuses(ConvRefusal({.window = {.borders = {Border::kWrap}}}, op), "border", kUnsupported));
  EXPECT_TRUE(Refuses(ConvRefusal({.upsample = {2}}, op), "upsample", kUnsupported));
  EXPECT_TRUE(Refuses(ConvRefusal({.output_padding = {1}}, op), "output_padding is 1"));
  EXPECT_TRUE(Refuses(ConvRefusal({.window = {.padding = Padding::Explicit({{9, 0}})}}, op),
                      "output size is -1"));
  EXPECT_TRUE(Refuses(
      Refusal({.op = op, .prepare = {{9}}, .input = Array({1, 6, 1}), .weights = Array({1, 3, 1})}),
      "output_size is 9"));
}

TEST(Refusal, Quantization) {
  const auto refusal = [](const ConvQuantization& quantization, Activation activation = {}) {
    return ConvRefusal({.activation = activation, .quantization = quantization});
  };
  const Quantization plain;
  for (const float scale : {0.0F, -1.0F, INFINITY, NAN}) {
    const Quantization bad = {DataType::kInt8, scale};
    EXPECT_TRUE(Refuses(refusal({bad, plain, {1}}), "quantization.input.scale"));
    EXPECT_TRUE(Refuses(refusal({plain, bad, {1}}), "quantization.output.scale"));
    EXPECT_TRUE(Refuses(refusal({plain, plain, {1, 1, 1, 1, 1, scale}}), "weight_scales"));
  }
  EXPECT_TRUE(Refuses(refusal({{DataType::kInt8, 1, 128}, plain, {1}}), "input.zero_point is 128"));
  EXPECT_TRUE(Refuses(refusal({plain, {DataType::kUint8, 1, -1}, {1}}), "output.zero_point is -1"));
  EXPECT_TRUE(Refuses(refusal({plain, plain, {1, 1}}), "weight_scales has 2"));
  EXPECT_TRUE(Refuses(refusal({plain, plain, {1}, {}, {0, 0}}), "weight_zero_points has 2"));
  EXPECT_TRUE(Refuses(refusal({plain, plain, {1}, {}, {128}}), "weight_zero_points is 128"));
  EXPECT_TRUE(Refuses(refusal({{DataType::kInt8, 1e30F}, plain, {1e30F}}), "overflows a float"));
  EXPECT_TRUE(
      Refuses(refusal({plain, plain, {1}}, Activation::Gelu()), "activation", kUnsupported));
  EXPECT_TRUE(Refuses(ConvRefusal({.border_value = 200, .quantization = {{plain, plain, {1}}}}),
                      "border_value is 200"));
}

TEST(Refusal, PoolAndPadOptions) {
  const Array input({1, 4, 2});
  const auto pool = [&](const PoolOptions& options, Op op = Op::kPool,
                        const PrepareOptions& prepare = {}) {
    return Refusal({.op = op, .pool = options, .prepare = prepare, .input = input});
  };
  EXPECT_TRUE(Refuses(pool({}), "exactly one of kernel"));
  EXPECT_TRUE(Refuses(pool({.kernel = {0}}), "kernel is 0"));
  EXPECT_TRUE(Refuses(pool({.ceil_mode = true, .global = true}), "takes neither"));
  EXPECT_TRUE(Refuses(pool({.kind = PoolKind::kLp, .kernel = {2}, .p = 0}), "p is 0"));
  EXPECT_TRUE(Refuses(pool({.kind = PoolKind::kLp, .kernel = {2}, .type = DataType::kInt8}), "int8",
                      kUnsupported));
  EXPECT_TRUE(Refuses(pool({.kernel = {2}, .type = DataType::kUint8, .zero_point = -1}),
                      "zero_point is -1"));
  const auto rescaled = [&](const PoolQuantization& scales, DataType type = DataType::kInt8) {
    return pool({.kernel = {2}, .type = type, .quantization = scales});
  };
  EXPECT_TRUE(Refuses(rescaled({}, DataType::kFloat32), "type must then be int8 or uint8"));
  EXPECT_TRUE(Refuses(rescaled({0}), "quantization.input_scale is 0"));
  EXPECT_TRUE(Refuses(rescaled({1e31F}), "quantization.input_scale", kUnsupported));
  EXPECT_TRUE(Refuses(rescaled({1, NAN}), "quantization.output_scale"));
  EXPECT_TRUE(Refuses(rescaled({1, 1, 128}), "output_zero_point is 128"));
  EXPECT_TRUE(Refuses(pool({.kind = PoolKind::kLp, .kernel = {2}}, Op::kPoolGradient), "kLp",
                      kUnsupported));
  EXPECT_TRUE(Refuses(pool({.kernel = {2}}, Op::kPoolGradient), "output_size is empty"));
  EXPECT_TRUE(Refuses(pool({.kernel = {2}}, Op::kPoolGradient, {{6}}), "has the shape [1, 5, 2]"));
  EXPECT_TRUE(Refuses(pool({.kernel = {2}}, Op::kPoolGradient, {{5}}), "forward_input is missing"));

  const auto pad = [&](const PadOptions& options) {
    return Refusal({.op = Op::kPad, .pad = options, .input = input});
  };
  const std::vector<Pads> none(3);
  EXPECT_TRUE(Refuses(pad({.pads = {{1, 1}}}), "its rank must be 1"));
  EXPECT_TRUE(Refuses(pad({.pads = {{}, {-3, -2}, {}}}), "crop more than the size 4"));
  EXPECT_TRUE(
      Refuses(pad({.pads = {{}, {-4, 1}, {}}, .borders = {Border::kEdge}}), "needs a sample"));
  EXPECT_TRUE(Refuses(pad({.pads = none, .type = DataType::kUint8, .value = 256}), "value is 256"));
  EXPECT_TRUE(Refuses(pad({.pads = none, .type = OpaqueType(2), .value = 1}), "value_bytes"));
}

TEST(Refusal, InstructionSets) {
  EXPECT_TRUE(Refuses(SelectIsa(Isa{99}).status(), "max_isa is 99"));
  EXPECT_EQ(*SelectIsa(Isa::kPortable), AvailableIsas().front());
  for (const Isa isa : AvailableIsas()) {
    const ScopedVariable cap("PADLESS_ISA", IsaName(isa));
    EXPECT_EQ(MakePool({.global = true})->isa(), isa);
  }
  const ScopedVariable cap("PADLESS_ISA", "avx3");
  EXPECT_TRUE(Refuses(MakePool({.global = true}).status(), "PADLESS_ISA is \"avx3\""));
}

// A 3x3 SAME convolution of [1, 6, 6, 4], and memory for several such tensors.
class RunRefusal : public ::testing::Test {
 protected:
  TensorView At(int64_t offset, const Shape& shape = {1, 6, 6, 4}, const Dims& strides = {}) const {
    return {static_cast<float*>(memory_.view().data()) + offset, shape, strides};
  }
  Status Run(const ConstTensorView& input, const TensorView& output,
             const RunOptions& options = {}) {
    Status status = plan_.Run(input, output, options);
    EXPECT_TRUE(memory_.Untouched());
    return status;
  }

  Problem problem_ =
      GaussianConv({1, 6, 6, 4}, {4, 3, 3, 4}, {.window = {.padding = Padding::Same()}});
  Plan plan_ = *MakeOperator(problem_, Isa::kAuto)->Prepare({1, 6, 6, 4});
  Buffer memory_{DataType::kFloat32, {4000}};
};

TEST_F(RunRefusal, Tensors) {
  void* const data = At(0).data();
  const Shape shape = {1, 6, 6, 4};
  EXPECT_TRUE(Refuses(Run(At(0), At(500, {1, 6, 5, 4})),
                      "output shape is [1, 6, 5, 4]; the plan needs [1, 6, 6, 4]"));
  EXPECT_TRUE(Refuses(Run(At(0, {2, 6, 6, 4}), At(500)), "input shape is [2, 6, 6, 4]"));
  EXPECT_TRUE(Refuses(Run({data, DataType::kInt8, shape}, At(500)), "input type is int8"));
  EXPECT_TRUE(Refuses(Run({nullptr, DataType::kFloat32, shape}, At(500)), "input data is null"));
  EXPECT_TRUE(Refuses(Run({static_cast<char*>(data) + 1, DataType::kFloat32, shape}, At(500)),
                      "misaligned"));
  EXPECT_TRUE(Refuses(Run(At(0, shape, {288, 48, 8, 2}), At(500)), "the last must be 1"));
  EXPECT_TRUE(Refuses(Run(At(200, shape, {0, -24, 4, 1}), At(500)), "must not be negative"));
  EXPECT_TRUE(Refuses(Run(At(0, shape, {24, 4, 1}), At(500)), "one for each dimension"));
  EXPECT_TRUE(Refuses(Run(At(0, shape, {0, int64_t{1} << 62, 4, 1}), At(500)), "overflow"));
  EXPECT_TRUE(Refuses(Run(At(0), At(500, shape, {0, 20, 4, 1})), "must not overlap each other"));
  EXPECT_TRUE(Refuses(Run(At(0), At(500), {.residual = At(1000, {1, 6, 6, 1})}), "residual shape"));
  EXPECT_TRUE(Refuses(Run(At(0), At(500), {.indices = At(1000)}), "indices is given"));
}

TEST_F(RunRefusal, WorkspaceAndExecutor) {
  const size_t needed = plan_.WorkspaceBytes(2);
  EXPECT_TRUE(Refuses(Run(At(0), At(500), {At(1000).data(), needed - 1, {2}}),
                      "the plan needs " + std::to_string(needed)));
  EXPECT_TRUE(
      Refuses(Run(At(0), At(500), {At(600).data(), needed, {2}}), "workspace overlaps output"));
  EXPECT_TRUE(Refuses(Run(At(0), At(500), {.executor = {-1}}), "concurrency is -1"));
  EXPECT_TRUE(
      Refuses(Run(At(0), At(500), {.executor = ShuffledExecutor(0)}), "with a parallel_for"));
}

TEST_F(RunRefusal, RowsAndBands) {
  const Shape band = {1, 2, 6, 4};
  EXPECT_TRUE(Refuses(Run(At(0), At(500), {.output_rows = {{2, 7}}}), "output_rows is [2, 7)"));
  EXPECT_TRUE(Refuses(Run(At(0), At(500), {.input_first_row = 1}), "input_first_row is 1"));
  EXPECT_TRUE(
      Refuses(Run(At(0), At(500, band), {.output_rows = {{2, 4}}}), "output holds rows [0, 2)"));
  EXPECT_TRUE(Refuses(Run(At(0, band), At(500), {.output_rows = {{2, 4}}, .input_first_row = 2}),
                      "need [1, 5)"));
}

TEST_F(RunRefusal, OverlapsOtherThanChannelSlices) {
  const auto slice = [&](int64_t channel) { return At(channel, {1, 6, 6, 4}, {0, 54, 9, 1}); };
  EXPECT_TRUE(Refuses(Run(At(0), At(0)), "output overlaps input"));
  EXPECT_TRUE(Refuses(Run(At(0), At(143)), "output overlaps input"));
  EXPECT_TRUE(Refuses(Run(slice(0), slice(3)), "output overlaps input"));
  EXPECT_TRUE(Refuses(Run(slice(0), slice(6)), "output overlaps input"));
  EXPECT_TRUE(Refuses(Run(At(0), At(500), {.residual = At(504)}), "output overlaps residual"));

  auto* const data = static_cast<float*>(At(0).data());
  for (int64_t i = 0; i < 144; ++i)
    data[i / 4 * 9 + i % 4] = static_cast<float>(problem_.input.values[i]);
  ASSERT_TRUE(IsOk(plan_.Run(slice(0), slice(5))));
  const Array expected = Solve(problem_)->output;
  for (int64_t i = 0; i < 144; ++i) ASSERT_EQ(data[i / 4 * 9 + 5 + i % 4], expected.values[i]);
}

}  // namespace
}  // namespace padless::testing
