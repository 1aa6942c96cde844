#include "src/bindings/litert/scope.h"

namespace padless::litert {

GraphValue Scope::Stored(int tensor) {
  if (const auto known = values_.find(tensor); known != values_.end()) return known->second;
  const DataType type = model_.TypeOf(tensor);
  Require(type == DataType::kFloat32 || internal::IsByteType(type), "it has an unusual type");
  if (!model_.IsConstant(tensor)) {
    inputs_.push_back(tensor);
    return values_[tensor] = Input(type, static_cast<int>(model_.ShapeOf(tensor).size()));
  }
  const StoredTensor stored = Weights(tensor);
  if (stored.view.type() == type) return values_[tensor] = Lend(stored.view);
  return values_[tensor] = Constant({stored.Floats().data(), stored.view.shape()});
}

GraphValue Scope::Real(int tensor, GraphValue elements) {
  if (model_.TypeOf(tensor) == DataType::kFloat32) return elements;
  return Dequantize(elements, model_.QuantizationOf(tensor));
}

// LiteRT's kernels ignore the other kinds.
GraphValue Scope::Fused(GraphValue x, TfLiteFusedActivation activation) {
  if (activation == kTfLiteActNone) return x;
  if (activation == kTfLiteActRelu) return Activate(x, Activation::Relu());
  if (activation == kTfLiteActRelu6) return Activate(x, Activation::Relu6());
  Require(activation == kTfLiteActReluN1To1, "its fused activation is unknown");
  return Activate(x, Activation::Clamp(-1, 1));
}

static const Row* RowOf(const Node& node) {
  static const std::array tables = {MathRows(), MoveRows(), WindowRows()};
  for (const std::vector<Row>& rows : tables) {
    if (auto row = std::ranges::find(rows, node.code, &Row::code); row != rows.end()) return &*row;
  }
  return nullptr;
}

std::string NameOf(const Node& node) {
  if (const Row* const row = RowOf(node)) return row->name;
  return node.code == kTfLiteBuiltinCustom ? "CUSTOM" : "BUILTIN_" + std::to_string(node.code);
}

void Translate(Scope& scope, const Node& node) {
  const Row* const row = RowOf(node);
  Require(row != nullptr, "padless has no such operator");
  Require(node.version <= row->newest_version, "its version is unknown");
  Require(!node.outputs.empty() && std::ranges::min(node.outputs) >= 0, "it lacks an output");
  const Model& model = scope.model();
  const int output = node.outputs[0];
  const DataType type = model.TypeOf(output);
  const bool is_8_bit = internal::IsByteType(type) && row->kind != kFloats;
  Require(is_8_bit || type == DataType::kFloat32, "padless has it only for other types");
  const bool may_mix = row->kind == kConverts || row->kind == kTruths;
  for (const int input : node.inputs) {
    if (input < 0 || model.IsConstant(input) || may_mix) continue;
    Require(model.TypeOf(input) == type, "its tensors have different types");
  }
  GraphValue y = row->translate(scope, node);
  if (is_8_bit && row->kind < kTruths) y = scope.Quantize(y, model.QuantizationOf(output));
  scope.Write(output, y);
  Accept(scope.status());
}

}  // namespace padless::litert
