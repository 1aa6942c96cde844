#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

std::map<std::string, Row> ByType(std::initializer_list<std::vector<Row>> tables) {
  std::map<std::string, Row> rows;
  for (const std::vector<Row>& table : tables) {
    for (const Row& row : table) rows.emplace(row.type, row);
  }
  return rows;
}

}  // namespace

void Translate(Scope& s, const Node& node) {
  static const auto kForSizes = ByType({SizeRows()});
  static const auto kForTensors =
      ByType({ConvRows(), WindowRows(), MathRows(), MoveRows(), QuantizedRows()});
  const auto& table =
      IsInteger(node.output()) && node.type() != "ConvInteger" ? kForSizes : kForTensors;
  Require(TypeOf(node.output()) && table.contains(node.type()),
          "padless has no such operator for its type");
  const Row& row = table.at(node.type());
  Require(node.version() >= row.first_version && node.version() <= row.last_version,
          "padless has not been checked against this version of it");
  const GraphValue result = row.translate(s, node);
  if (!s.status().ok()) throw Declined(s.status().message());
  if (result.id != 0) s.Define(node.output(), result);
  node.RequireAllAttributesUnderstood();
}

std::vector<double> BiasAt(Scope& s, const Node& node, size_t index) {
  if (!node.has_input(index)) return {};
  const StoredTensor bias = s.Stored(node.input(index));
  Require(bias.view.shape().size() == 1, "its bias is not a list");
  return bias.Reals();
}

}  // namespace padless::onnx
