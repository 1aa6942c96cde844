#include "src/bindings/onnxruntime/translate.h"

#include <atomic>

namespace padless::onnx {
namespace {

std::atomic<int> runtime_version = 0;

Translators::mapped_type TranslatorOf(const Node& node) {
  static const Translators kForSizes = SizeTranslators();
  static const Translators kForTensors = [] {
    Translators all = WindowTranslators();
    all.merge(ConvTranslators());
    all.merge(MathTranslators());
    all.merge(MoveTranslators());
    all.merge(QuantizedTranslators());
    return all;
  }();
  const Value output = node.outputs().empty() ? Value() : node.outputs()[0];
  if (!IsFloat(output) && !IsByte(output) && !IsInteger(output)) return nullptr;
  const Translators& table =
      IsInteger(output) && node.type() != "ConvInteger" ? kForSizes : kForTensors;
  const auto found = table.find(node.type());
  return found != table.end() ? found->second : nullptr;
}

}  // namespace

void Translate(Scope& scope, const Node& node) {
  const auto translator = TranslatorOf(node);
  Require(translator != nullptr, "padless has no such operator");
  translator(scope, node);
  node.RequireAllAttributesUnderstood();
}

std::optional<std::string> TryToTranslate(const Node& node, Forms& forms) {
  if (TranslatorOf(node) == nullptr) return "padless has no such operator for its type";
  const auto varies = [](Value input) { return input != nullptr && !IsFixed(input); };
  if (std::none_of(node.inputs().begin(), node.inputs().end(), varies)) {
    return "all its inputs are constant";
  }
  try {
    Scope scope(forms, Scope::Purpose::kTrial);
    Translate(scope, node);
    Forms learned;
    for (const InputPort& input : scope.inputs()) learned.emplace(input.name, input.form);
    for (const Value& output : node.outputs()) {
      if (output != nullptr) learned.emplace(output.GetName(), scope.Export(output).form);
    }
    const Status status = scope.Build().status();
    if (!status.ok()) return status.message();
    forms.merge(learned);
    return std::nullopt;
  } catch (const Declined& reason) {
    return reason.what();
  }
}

Ints AttributeOrInput(Scope& scope, const Node& node, const std::string& name, size_t index) {
  return node.has_input(index) ? scope.IntList(node.input(index)) : node.IntList(name);
}

int RuntimeVersion() { return runtime_version; }

void SetRuntimeVersion(const char* version_string) {
  const std::string text = version_string;
  runtime_version = std::stoi(text.substr(text.find('.') + 1));
}

}  // namespace padless::onnx
