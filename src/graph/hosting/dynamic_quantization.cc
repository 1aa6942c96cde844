// The front end's nodes for models that choose their scales and zero points while they run.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/graph/hosting/front_end.h"
#include "src/graph/model/builder_impl.h"

namespace padless::internal {
namespace {

// The weights, which are [output, input, taps...], summed over the inputs. It is empty if a float
// could not hold a zero point's share of a sum exactly, since subtracting that share might then
// leave little but its rounding error.
std::vector<float> TotalsOfTaps(const StoredTensor& weights) {
  const int64_t taps = weights.SizeFrom(2);
  const int64_t row = weights.SizeFrom(1);
  std::vector<double> totals(weights.view.shape()[0] * taps);
  weights.ForEach([&](int64_t i, double steps, float /*scale*/) {
    totals[i / row * taps + i % taps] += steps;
  });
  for (auto first = totals.begin(); first != totals.end(); first += taps) {
    const auto add_size = [](double sum, double total) { return sum + std::abs(total); };
    if (255 * std::accumulate(first, first + taps, 0.0, add_size) > 0x1p24) return {};
  }
  return {totals.begin(), totals.end()};
}

}  // namespace

GraphValue FrontEnd::SumProducts(GraphValue x, const Quantization& steps, StoredConv conv,
                                 DataType sums) {
  return BuilderImpl::Record(*this, "Conv", [&](BuilderImpl& b) -> Result<NodeId> {
    if (!IsByteType(conv.weights.view.type()) || conv.weights.view.shape().empty() ||
        !conv.weights.SumsFit(0, {})) {
      return Unsupported("its weights are not 8-bit, or its sums could overflow");
    }
    return RecordStoredConv(b, Dequantize(x, steps), std::move(conv), sums);
  });
}

// The zero point is taken as 0, and its share of each sum is then subtracted. That share is the
// zero point times the weights that meet data, which are fewer at a padded border.
GraphValue FrontEnd::SumProducts(GraphValue x, GraphValue zero_point, DataType bytes,
                                 StoredConv conv) {
  return BuilderImpl::Record(*this, "Conv", [&](BuilderImpl& b) -> Result<NodeId> {
    const GraphValue sums = SumProducts(x, {bytes}, conv, DataType::kFloat32);
    PADLESS_RETURN_IF_ERROR(b.Read(sums).status());
    std::vector<float> totals = TotalsOfTaps(conv.weights);
    if (totals.empty()) return Unsupported("its zero point's share is too large for a float");
    const GraphValue zero = Reshape(Dequantize(zero_point, {bytes}), {});
    Shape shape = conv.weights.view.shape();
    shape[1] = 1;
    const Padding& padding = conv.options.window.padding;
    if (!IsSame(padding.kind) &&
        std::ranges::count(padding.pads, Pads{}) == std::ssize(padding.pads)) {
      const int64_t taps = conv.weights.SizeFrom(2);
      for (int64_t i = 0; i < shape[0]; ++i) {
        totals[i] = std::reduce(totals.begin() + i * taps, totals.begin() + (i + 1) * taps);
      }
      return b.Read(Subtract(sums, Multiply(Constant({totals.data(), {shape[0]}}), zero)));
    }
    std::vector<GraphSize> plane = ShapeOf(x);
    plane.back() = 1;
    return b.Read(Subtract(
        sums, Conv(Broadcast(zero, plane), {{totals.data(), shape}, WeightLayout::kOIHW}, {},
                   {.window = conv.options.window,
                    .algorithm = ConvAlgorithm::kDirect,
                    .precision = Precision::kFloat32})));
  });
}

FrontEnd::Quantized FrontEnd::QuantizeToRange(GraphValue x) {
  std::vector<int> axes(std::max(RankOf(x), 0));
  std::iota(axes.begin(), axes.end(), 0);
  const auto reach = [&](GraphValue y) {
    const GraphValue most = Reshape(Reduce(ReduceOp::kMax, y, axes), {});
    return Binary(BinaryOp::kMaximum, most, Scalar(0));
  };
  const GraphValue below = reach(Multiply(x, Scalar(-1)));
  const GraphValue step = Divide(Add(reach(x), below), Scalar(255));
  const GraphValue scale = Evaluate(kernels::Function::kSelect, {step, step, Scalar(1)});
  const Quantization unit = {DataType::kUint8};
  const GraphValue zero_point = Quantize(Divide(below, scale), unit);
  // A tie goes to the even step, so rounding comes before the zero point is added.
  const GraphValue steps = Evaluate(kernels::Function::kRound, {Divide(x, scale)});
  return {Quantize(Add(steps, Dequantize(zero_point, unit)), unit), scale, zero_point};
}

}  // namespace padless::internal
