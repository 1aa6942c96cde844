// One row of a layer table, and the problem that it stands for.
#ifndef PADLESS_BENCHMARKS_LAYER_H_
#define PADLESS_BENCHMARKS_LAYER_H_

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "padless/padless.h"
#include "tests/support/problem.h"

namespace padless::bench {

enum class LayerOp { kConv, kConvTranspose, kMaxPool, kAvgPool };

// Pairs are height, then width.
struct Layer {
  std::string network;
  LayerOp op = LayerOp::kConv;
  int64_t batch = 1;
  std::array<int64_t, 2> size = {};
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  std::array<int64_t, 2> kernel = {1, 1};
  std::array<int64_t, 2> stride = {1, 1};
  std::array<int64_t, 2> dilation = {1, 1};
  int64_t groups = 1;
  Padding padding;
  Border border = Border::kConstant;
  int64_t upsample = 1;
  int64_t count = 1;

  std::string origin;              // For messages: "layers.csv, line 7".
  std::vector<std::string> cells;  // As read, for writing back.

  bool IsPool() const { return op == LayerOp::kMaxPool || op == LayerOp::kAvgPool; }
  bool IsDepthwise() const { return !IsPool() && groups > 1 && groups == in_channels; }
  // Such as "conv 3x3/2 56x56 128>128".
  std::string Name() const;
};

// Puts the layer's origin and name before the message of whatever `work` throws.
void NamingLayer(const Layer& layer, const std::function<void()>& work);

enum class ElementKind { kFloat, kInt8 };

// With random data, and for a convolution a bias and the activation. An 8-bit tensor has the zero
// point -128, as after a ReLU.
testing::Problem MakeProblem(const Layer& layer, ElementKind kind, Rounding rounding,
                             const Activation& activation = Activation::Relu());

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_LAYER_H_
