// The algorithm and the tile that each built-in layer gets, against the lists in tests/choices/. A
// changed constant in src/runtime/tuning.h thus shows what it moves. If that is meant, run this
// with PADLESS_REWRITE_CHOICES=1, on a CPU that has the family's instructions.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "benchmarks/layer_table.h"
#include "src/ops/conv/conv_operator.h"

namespace padless::bench {
namespace {

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(PADLESS_SOURCE_DIR + path).rdbuf();
  return text.str();
}

std::string ChoiceFor(const Layer& layer, Isa isa, bool is_quantized) {
  const Shape shape = {layer.out_channels, layer.kernel[0], layer.kernel[1],
                       layer.in_channels / layer.groups};
  // A choice also depends on the weights, so these are of both signs and all sizes, as learnt ones
  // are.
  std::vector<int8_t> bytes(shape[0] * shape[1] * shape[2] * shape[3]);
  std::vector<float> floats(bytes.size());
  uint32_t state = 1;
  for (size_t i = 0; i < bytes.size(); ++i) {
    state = state * 1664525 + 1013904223;
    bytes[i] = static_cast<int8_t>(static_cast<int>(state >> 25) - 64);
    floats[i] = static_cast<float>(bytes[i]) / 1000;
  }
  ConvOptions options = {.window = {{layer.stride[0], layer.stride[1]},
                                    {layer.dilation[0], layer.dilation[1]},
                                    layer.padding,
                                    {layer.border}},
                         .groups = layer.groups,
                         .upsample = {layer.upsample},
                         .input_size_hint = {layer.size[0], layer.size[1]},
                         .max_isa = isa,
                         .batch_hint = layer.batch};
  if (is_quantized) options.quantization = {{}, {}, {0x1p-10F}};
  const Weights weights(
      is_quantized ? ConstTensorView(bytes.data(), shape) : ConstTensorView(floats.data(), shape),
      WeightLayout::kOHWI);
  const Result<Operator> op =
      (layer.op == LayerOp::kConv ? MakeConv : MakeConvTranspose)(weights, {}, options);
  if (!op.ok()) throw std::runtime_error(op.status().message());
  const auto& conv = static_cast<const internal::ConvOperator&>(internal::OperatorImpl::Of(*op));
  return std::string(conv.spec().algorithm) + ", " + conv.DescribeKernel();
}

class Choices : public ::testing::TestWithParam<Isa> {};
INSTANTIATE_TEST_SUITE_P(Family, Choices,
                         ::testing::Values(Isa::kSse2, Isa::kAvx2, Isa::kAvx512Vnni));

TEST_P(Choices, AreTheListedOnes) {
  if (*SelectIsa(GetParam()) != GetParam()) GTEST_SKIP() << "This CPU is of another family";
  std::string actual;
  for (const std::string table : {"networks", "image_to_image"}) {
    const LayerTable rows =
        ParseLayerTable(Contents("/benchmarks/layers/" + table + ".csv"), table);
    for (const Layer& layer : rows.layers) {
      if (layer.IsPool()) continue;
      actual += layer.Name() + ": " + ChoiceFor(layer, GetParam(), false) +
                "; in 8 bits: " + ChoiceFor(layer, GetParam(), true) + "\n";
    }
  }
  const std::string path = std::string("/tests/choices/") + IsaName(GetParam()) + ".txt";
  if (std::getenv("PADLESS_REWRITE_CHOICES") != nullptr)
    std::ofstream(PADLESS_SOURCE_DIR + path) << actual;
  EXPECT_EQ(Contents(path), actual);
}

}  // namespace
}  // namespace padless::bench
