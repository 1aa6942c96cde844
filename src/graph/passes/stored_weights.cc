// Reading the weights that a front end has lent, and choosing between 8-bit and float products.
#include <algorithm>
#include <cmath>
#include <limits>

#include "src/graph/passes/passes.h"
#include "src/ops/conv/conv.h"
#include "src/planner/geometry.h"

namespace padless::internal {
namespace {

// The axis of the weights that has all the outputs, if there is one.
std::optional<int> OutputAxis(const StoredConv& conv) {
  if (conv.layout == WeightLayout::kIOHW) {
    return conv.options.groups == 1 ? std::optional(1) : std::nullopt;
  }
  const int last = conv.weights.view.shape().size() - 1;
  if (conv.layout == WeightLayout::kHWIO || conv.layout == WeightLayout::k1HWO) return last;
  const bool is_first = conv.layout == WeightLayout::kOIHW || conv.layout == WeightLayout::kOHWI;
  return is_first ? std::optional(0) : std::nullopt;
}

// The bias in units of the sums. There is none if the weights cannot multiply bytes of this scale,
// if the bias is finer than those units, or if a sum could overflow.
std::optional<std::vector<int32_t>> WholeBias(const StoredConv& conv, float input_scale) {
  const StoredTensor& weights = conv.weights;
  const auto is_usable = [&](float scale) {
    return scale > 0 && std::isnormal(scale * input_scale);
  };
  if (!IsByteType(weights.view.type()) || !std::ranges::all_of(weights.scales, is_usable) ||
      (weights.scales.size() > 1 && weights.axis != OutputAxis(conv))) {
    return std::nullopt;
  }
  constexpr double kErrorOfScales = 4 * std::numeric_limits<float>::epsilon();
  std::vector<double> whole(conv.bias.size());
  for (size_t i = 0; i < whole.size(); ++i) {
    const double units = conv.bias[i] / (input_scale * AxisEntry(weights.scales, i, 1.0F));
    whole[i] = std::round(units);
    if (std::abs(units - whole[i]) > kErrorOfScales * std::abs(units)) return std::nullopt;
  }
  if (!weights.SumsFit(OutputAxis(conv), whole)) return std::nullopt;
  return std::vector<int32_t>(whole.begin(), whole.end());
}

template <class T>
ConstTensorView ViewOfBias(const std::vector<T>& bias) {
  return bias.empty() ? ConstTensorView() : ConstTensorView(bias.data(), {std::ssize(bias)});
}

// A front end wraps a convolution in one transposition, and a product in one reshape.
NodeId BehindWrapping(const Rewriter& g, NodeId x) {
  return g[x].As<TransposeNode>() || g[x].As<ReshapeNode>() ? g[x].inputs[0] : x;
}

Status ReadStoredConv(Rewriter& g, NodeId id, const StoredConv& conv) {
  Node node = g[id];
  const auto replace = [&](const auto& bias, const ConvOptions& options) -> Status {
    const auto read = [machine = g.machine(), conv, bias, options](WeightUse use) {
      const bool is_direct = conv.weights.is_float() || options.quantization;
      const std::vector<float> floats = is_direct ? std::vector<float>() : conv.weights.Floats();
      const ConstTensorView view = conv.weights.view;
      return ReadConv(
          machine, {is_direct ? view : ConstTensorView(floats.data(), view.shape()), conv.layout},
          ViewOfBias(bias), options, conv.transposed, use);
    };
    PADLESS_ASSIGN_OR_RETURN(ConvProblem problem, read(WeightUse::kLeave));
    const auto copy = [read, after_reading = conv.after_reading] {
      std::vector<float> weights = std::move(read(WeightUse::kCopy)->filter.weights);
      after_reading();
      return weights;
    };
    node.what = g.shared().constants.Keep(std::move(problem), conv.weights, copy);
    conv.after_reading();
    g.Replace(id, g.Add(std::move(node)));
    return {};
  };
  const StoredTensor& weights = conv.weights;
  const NodeId input = node.inputs[0];
  const NodeId real = BehindWrapping(g, input);
  if (g[real].Is(kernels::Function::kDequantize)) {
    const Quantization bytes = g[real].As<ElementwiseNode>()->bytes[0];
    if (const auto bias = WholeBias(conv, bytes.scale)) {
      node.inputs = g[real].inputs;
      if (input != real) {
        node.inputs = {g.Add({g[input].what, node.inputs, g[input].sizes, bytes.type, node.rank})};
      }
      ConvOptions options = conv.options;
      options.quantization = {bytes,
                              {node.type},
                              weights.scales,
                              Rounding::kFp32,
                              {weights.zero_points.begin(), weights.zero_points.end()}};
      return replace(*bias, options);
    }
  }
  return replace(std::vector<float>(conv.bias.begin(), conv.bias.end()), conv.options);
}

}  // namespace

// A convolution of dequantized bytes with 8-bit weights multiplies the bytes themselves, provided
// that 32 bits hold its bias and its sums. Any other has its weights turned into floats.
Status ReadStoredWeights(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const auto* const stored = g[id].As<StoredConv>();
    return stored != nullptr ? ReadStoredConv(g, id, *stored) : Status();
  });
}

}  // namespace padless::internal
