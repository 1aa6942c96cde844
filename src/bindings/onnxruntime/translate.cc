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

// Whether the value is only cast to float, after at most `steps` additions and reshapes.
bool EndsInFloats(Value value, int steps) {
  const auto leads_there = [steps](const auto& reader) {
    const Node node(reader.node);
    if (!node.owner().empty()) return false;
    if (node.type() == "Cast") return IsFloat(node.output());
    return steps > 0 && IsOneOf(node.type(), "Add Reshape") &&
           EndsInFloats(node.output(), steps - 1);
  };
  return !value.IsGraphOutput() && std::ranges::all_of(value.GetConsumers(), leads_there);
}

}  // namespace

// Older quantizers round a bias at run time, and add it to the sums before those are cast.
bool IsKeptInFloats(const Scope& s, const Node& node) {
  if (TypeOf(node.output()) != DataType::kInt32) return false;
  // A partition does not show the readers outside it, so the answer for the whole model stands.
  if (const Form* const known = s.KnownForm(node.output())) return known->kept_in_floats;
  if (node.type() == "ConvInteger")
    return EndsInFloats(node.output(), node.has_input(2) && !IsFixed(node.input(2)) ? 1 : 0);
  if (node.type() == "Cast")
    return ComesFrom(node.input(0), "Floor Round") && EndsInFloats(node.output(), 2);
  const Form* const input =
      IsOneOf(node.type(), "Add Reshape") ? s.KnownForm(node.input(0)) : nullptr;
  return input != nullptr && input->kept_in_floats;
}

void Translate(Scope& s, const Node& node) {
  static const auto kForSizes = ByType({SizeRows()});
  static const auto kForTensors =
      ByType({ConvRows(), WindowRows(), MathRows(), MoveRows(), ProductRows(), QuantizedRows()});
  const bool in_floats = IsKeptInFloats(s, node);
  const auto& table = IsInteger(node.output()) && !in_floats && node.type() != "ConvInteger"
                          ? kForSizes
                          : kForTensors;
  Require(TypeOf(node.output()) && table.contains(node.type()),
          "padless has no such operator for its type");
  const Row& row = table.at(node.type());
  Require(node.version() >= row.first_version && node.version() <= row.last_version,
          "padless has not been checked against this version of it");
  const GraphValue result = row.translate(s, node);
  Accept(s.status());
  if (result.id != 0) s.Define(node.output(), result, in_floats);
  node.RequireAllAttributesUnderstood();
}

GraphValue ComputedWeights(Scope& s, Value weights, std::optional<int> rank) {
  Require(!ComesFrom(weights, "DequantizeLinear"),
          "the CPU provider multiplies its weights in 8 bits");
  return s.Tensor(weights, rank);
}

std::vector<double> BiasAt(Scope& s, const Node& node, size_t index) {
  if (!node.has_input(index)) return {};
  const StoredTensor bias = s.Stored(node.input(index));
  Require(bias.view.shape().size() == 1, "its bias is not a list");
  return bias.Reals();
}

}  // namespace padless::onnx
