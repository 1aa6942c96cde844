#include "src/graph/model/node.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/ops/elementwise/program.h"
#include "src/ops/quantization.h"

namespace padless::internal {

bool Node::GoesByRows() const {
  if (const auto* const softmax = As<SoftmaxNode>()) return softmax->axis == rank - 1;
  const auto* const norm = As<NormNode>();
  return norm != nullptr && norm->axes[rank - 1] && std::ranges::count(norm->axes, true) == 1;
}

Status AtNode(const char* origin, int call, const Status& error) {
  if (error.code() == StatusCode::kOutOfMemory) return error;
  return {error.code(), Concat(origin, " (call ", call, "): ", error.message())};
}

const char* NameOf(const KernelSet& kernels, const ElementwiseNode& node) {
  if (node.function != kernels::Function::kCurve) return FindFunction(kernels, node.function).name;
  switch (node.curve.kind) {
    case kernels::CurveKind::kNone:
      break;
    case kernels::CurveKind::kFloor:
    case kernels::CurveKind::kClamp:
      return "clamp";
    case kernels::CurveKind::kLeakyRelu:
      return "leaky relu";
    case kernels::CurveKind::kSigmoid:
      return "sigmoid";
    case kernels::CurveKind::kSilu:
      return "silu";
    case kernels::CurveKind::kHardSwish:
      return "hard-swish";
    case kernels::CurveKind::kGelu:
      return "gelu";
  }
  return "identity";
}

kernels::Function CastFunction(DataType from, DataType to) {
  using kernels::Function;
  if (from == DataType::kFloat16) return Function::kFromFloat16;
  if (from == DataType::kBfloat16) return Function::kFromBfloat16;
  return to == DataType::kFloat16 ? Function::kToFloat16 : Function::kToBfloat16;
}

kernels::ByteFunction ByteFunctionOf(const ElementwiseNode& node) {
  using kernels::Function;
  if (node.function < Function::kQuantize) return {};
  kernels::ByteFunction terms = {{{}, node.result.scale, ByteOutputOf(node.result, node.curve)},
                                 {}};
  std::ranges::copy(node.table, terms.table);
  std::array<double, 2> factors = {node.bytes[0].scale, node.bytes[1].scale};
  if (node.function == Function::kMultiplyBytes) {
    factors = {factors[0] * factors[1] / node.result.scale, 1};
  } else if (node.function == Function::kAddBytes) {
    for (double& factor : factors) factor /= node.result.scale;
  }
  for (size_t i = 0; i < factors.size(); ++i) {
    terms.inputs[i] = ByteInputOf(node.bytes[i], static_cast<float>(factors[i]));
  }
  return terms;
}

Result<int64_t> CombinedSize(BinaryOp op, int64_t a, int64_t b) {
  if (op == BinaryOp::kDivide && b == 0) return Invalid("size ", a, " is divided by 0");
  Checked value = op == BinaryOp::kMinimum ? std::min(a, b) : std::max(a, b);
  if (op == BinaryOp::kAdd) value = Checked(a) + b;
  if (op == BinaryOp::kSubtract) value = Checked(a) - b;
  if (op == BinaryOp::kMultiply) value = Checked(a) * b;
  if (op == BinaryOp::kDivide) value = b == -1 ? Checked(0) - a : Checked(a / b);
  if (!value.overflowed()) return value.value();
  return Invalid("combining the sizes ", a, " and ", b, " overflows 64 bits");
}

Uses FindUses(const GraphImpl& graph) {
  Uses uses = {std::vector<int>(graph.nodes.size()), std::vector<bool>(graph.nodes.size())};
  for (const NodeId output : graph.outputs) ++uses.readers[output];
  for (const std::vector<NodeId>* list : {&graph.inputs, &graph.size_outputs, &graph.assertions}) {
    for (const NodeId id : *list) uses.measured[id] = true;
  }
  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    if (uses.readers[id] > 0) uses.measured[id] = true;
    if (!uses.measured[id]) continue;
    const Node& node = graph.nodes[id];
    node.ForEachOperand([&](NodeId operand) { uses.measured[operand] = true; });
    for (const NodeId input : node.inputs) uses.readers[input] += uses.readers[id] > 0 ? 1 : 0;
  }
  return uses;
}

}  // namespace padless::internal
