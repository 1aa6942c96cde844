// From ONNX nodes to a GraphBuilder's. The same functions decide which nodes the plugin can take,
// and later build them, so the two cannot disagree.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_

#include <map>
#include <string>

#include "src/bindings/onnxruntime/scope.h"

namespace padless::onnx {

// Defines the node's outputs in the scope. Throws Declined for a node that padless cannot run, and
// for one on which ONNX Runtime's CPU provider answers differently.
void Translate(Scope& scope, const Node& node);

// Why the node cannot be taken; or nothing, and `forms` then also describes its inputs and outputs.
std::optional<std::string> TryToTranslate(const Node& node, Forms& forms);

// By operator type.
using Translators = std::map<std::string, void (*)(Scope&, const Node&)>;

// For nodes whose output is a tensor.
Translators ConvTranslators();
Translators WindowTranslators();
Translators MathTranslators();
Translators MoveTranslators();
Translators QuantizedTranslators();
// For nodes whose output is a list of sizes.
Translators SizeTranslators();

// A list that later opsets moved from an attribute to a constant input.
Ints AttributeOrInput(Scope& scope, const Node& node, const std::string& name, size_t index);

// The minor version of the ONNX Runtime that loaded the plugin, such as 24.
int RuntimeVersion();
void SetRuntimeVersion(const char* version_string);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_
