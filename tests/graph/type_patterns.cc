// Patterns that go between floats and narrower types.
#include <algorithm>

#include "tests/graph/draft.h"
#include "tests/support/solve.h"

namespace padless::testing::patterns {
namespace {

// Its range fits x's values, or sometimes clips them.
Quantization QuantizationFor(Draft& d, Id x) {
  const DataType type = d.dice.Pick({DataType::kInt8, DataType::kUint8});
  const double largest = std::max(LargestFinite(d.ResultOf(x, 0).Part(&Bounded::value)), 0.01);
  return {type, static_cast<float>(largest / d.dice.Pick({121.7, 121.7, 301.3})),
          d.dice.Pick({0, 119, 128}) - (type == DataType::kInt8 ? 128 : 0)};
}

Id ThroughBytes(Draft& d, Id x, const Quantization& quantization) {
  return d.Dequantize(d.Quantize(x, quantization), quantization);
}

Id SumOrProduct(Draft& d, Id x) {
  const Id peer = d.Peer(x);
  const Id other = ThroughBytes(d, peer, QuantizationFor(d, peer));
  x = d.Binary(d.dice.Pick({BinaryOp::kAdd, BinaryOp::kMultiply}), x, other);
  return d.dice.OneIn(2) ? x : d.Activate(x, Activation::Relu());
}

Id Mean(Draft& d, Id x) { return d.Reduce(ReduceOp::kMean, x, d.SpatialAxes(x)); }

}  // namespace

// As quantizers write models: float nodes between a Dequantize and a Quantize.
Id QuantizedBlock(Draft& d, Id x) {
  Dice& dice = d.dice;
  Quantization quantization = {d.TypeOf(x), 0.0371F, 3};
  if (d.TypeOf(x) == DataType::kFloat32) {
    quantization = QuantizationFor(d, x);
    x = d.Quantize(x, quantization);
  }
  Insist(quantization.type == DataType::kInt8 || quantization.type == DataType::kUint8);
  for (int64_t left = dice.Between(1, 3); left > 0; --left) {
    x = d.Dequantize(x, quantization);
    do {
      x = dice.Pick({SumOrProduct, SumOrProduct, Mean, Curve, SpelledCurve, AnyPool, AnyPool,
                     AnyResize, AnyPad, AnyTranspose, AnyReshape, AnySlice, AnyConcat, AnyConv})(d,
                                                                                                 x);
    } while (dice.OneIn(4));
    if (!dice.OneIn(3)) quantization = QuantizationFor(d, x);
    x = d.Quantize(x, quantization);
  }
  return dice.OneIn(4) ? x : d.Dequantize(x, quantization);
}

Id Narrowed(Draft& d, Id x) {
  return d.CastDownAndUp(x, d.dice.Pick({DataType::kFloat16, DataType::kBfloat16}));
}

}  // namespace padless::testing::patterns
