#include "benchmarks/layer.h"

#include <cmath>
#include <sstream>
#include <stdexcept>

#include "tests/support/random_problem.h"

namespace padless::bench {
namespace {

// Test data is held as doubles, several times over.
constexpr double kMaxElements = 1 << 30;

Shape Checked(const Shape& shape) {
  double elements = 1;
  for (const int64_t size : shape) elements *= static_cast<double>(size);
  if (elements > kMaxElements) throw std::runtime_error("a tensor has more than 2^30 elements");
  return shape;
}

}  // namespace

std::string Layer::Name() const {
  static constexpr std::array kOps = {"conv", "deconv", "maxpool", "avgpool"};
  static constexpr std::array kBorders = {"", " reflect", " symmetric", " edge", " wrap"};
  std::ostringstream name;
  name << (IsDepthwise() && op == LayerOp::kConv ? "dwconv" : kOps[static_cast<size_t>(op)]) << " "
       << kernel[0] << "x" << kernel[1];
  if (stride[0] * stride[1] > 1) name << "/" << stride[0];
  if (stride[0] != stride[1]) name << "x" << stride[1];
  if (dilation[0] * dilation[1] > 1) name << " d" << std::max(dilation[0], dilation[1]);
  name << " " << (batch > 1 ? std::to_string(batch) + "*" : "") << size[0] << "x" << size[1] << " "
       << in_channels;
  if (out_channels != in_channels) name << ">" << out_channels;
  if (groups > 1 && !IsDepthwise()) name << " g" << groups;
  if (upsample > 1) name << " up" << upsample;
  name << kBorders[static_cast<size_t>(border)];
  return name.str();
}

void NamingLayer(const Layer& layer, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    throw std::runtime_error(layer.origin + " (" + layer.Name() + "): " + error.what());
  }
}

testing::Problem MakeProblem(const Layer& layer, ElementKind kind, Rounding rounding,
                             const Activation& activation) {
  const bool bytes = kind == ElementKind::kInt8;
  const auto random = [bytes](const Shape& shape, uint64_t seed) {
    return bytes ? testing::WholeNumbers(Checked(shape), -128, 127, seed)
                 : testing::Gaussian(Checked(shape), seed);
  };
  const Window window = {{layer.stride[0], layer.stride[1]},
                         {layer.dilation[0], layer.dilation[1]},
                         layer.padding,
                         {layer.border}};
  testing::Problem problem;
  problem.input = random({layer.batch, layer.size[0], layer.size[1], layer.in_channels}, 1);
  if (layer.IsPool()) {
    problem.op = testing::Op::kPool;
    problem.pool.kind = layer.op == LayerOp::kMaxPool ? PoolKind::kMax : PoolKind::kAverage;
    problem.pool.kernel = {layer.kernel[0], layer.kernel[1]};
    problem.pool.window = window;
    problem.pool.type = bytes ? DataType::kInt8 : DataType::kFloat32;
    problem.pool.zero_point = -128;
    return problem;
  }

  problem.op = layer.op == LayerOp::kConv ? testing::Op::kConv : testing::Op::kConvTranspose;
  problem.conv = {.window = window, .groups = layer.groups, .activation = activation};
  problem.conv.upsample = {layer.upsample};
  const Shape weights = {layer.out_channels, layer.kernel[0], layer.kernel[1],
                         layer.in_channels / layer.groups};
  problem.weights = random(weights, 2);
  problem.bias = random({layer.out_channels}, 3);
  if (bytes) {
    // Scaled so that few outputs saturate, which would hide a wrong sum.
    const Quantization activations = {DataType::kInt8, 1, -128};
    const float scale =
        0.005F / std::sqrt(static_cast<float>(weights[1] * weights[2] * weights[3]));
    problem.conv.quantization = {activations, activations, std::vector(layer.out_channels, scale),
                                 rounding};
  }
  return problem;
}

}  // namespace padless::bench
