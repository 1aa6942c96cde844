// Reading ONNX Runtime's graph. Like its C++ API, which this is built on, the plugin reports errors
// by exception up to the entry points in provider.cc.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_NODE_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_NODE_H_

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "padless/tensor.h"
#include "src/graph/hosting/declined.h"

namespace padless::onnx {

using namespace front_ends;
using Value = Ort::ConstValueInfo;

// What the plugin has to say goes to ONNX Runtime's log, at the level "info".
inline bool IsHeard(const Ort::Logger& logger) {
  return logger.GetLoggingSeverityLevel() <= ORT_LOGGING_LEVEL_INFO;
}

inline void Log(const Ort::Logger& logger, const std::string& message,
                OrtLoggingLevel level = ORT_LOGGING_LEVEL_INFO) {
  ORT_CXX_LOG_NOEXCEPT(logger, level, ("padless: " + message).c_str());
}

class Node {
 public:
  explicit Node(Ort::ConstNode handle);

  Ort::ConstNode handle() const { return handle_; }
  // Outside ONNX's own domain, it starts with the domain and a dot.
  const std::string& type() const { return type_; }
  // The opset in which this form of the operator appeared.
  int version() const { return handle_.GetSinceVersion(); }
  // The provider that has the node already; empty if none has.
  std::string owner() const;
  // Optional ones that are left out are null.
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }
  Value input(size_t index) const { return index < inputs_.size() ? inputs_[index] : Value(); }
  Value output() const { return outputs_.empty() ? Value() : outputs_[0]; }
  // The inputs that are there, and the outer values that any body of the node names.
  std::vector<Value> Reads() const;
  bool has_input(size_t index) const { return input(index) != nullptr; }

  // Each of these also notes that the attribute has been understood.
  int64_t Int(const std::string& name, int64_t fallback) const;
  float Float(const std::string& name, float fallback) const;
  std::string Text(const std::string& name, const std::string& fallback) const;
  Ints IntList(const std::string& name, const Ints& fallback = {}) const;
  std::vector<float> FloatList(const std::string& name) const;
  void Ignore(std::set<std::string> names) const { understood_.merge(names); }

  // An attribute that nobody asked for, such as one of a later opset, may change the answer.
  void RequireAllAttributesUnderstood() const;

 private:
  Ort::ConstOpAttr Find(const std::string& name) const;

  Ort::ConstNode handle_;
  std::string type_;
  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
  std::map<std::string, Ort::ConstOpAttr> attributes_;
  mutable std::set<std::string> understood_;
};

// Producers come before their readers.
std::vector<Node> SortedNodes(const Ort::ConstGraph& graph);

bool ComesFrom(Value value, const std::string& types);

// A DequantizeLinear of constants for one reader. It is no step of ours, but a way to write that
// reader's weights, and goes wherever the reader goes.
bool DequantizesWeights(const Node& node);
// The node of that kind which makes the value, if there is one.
std::optional<Node> DequantizerOf(Value value);

inline bool IsFixed(Value value) {
  return value.IsConstantInitializer() || DequantizerOf(value).has_value();
}

// Declines a value that a run could override.
Ort::ConstValue Initializer(Value value);

// There is none for a value that is absent, that is no tensor, or whose type padless lacks. Truth
// values count as uint8.
std::optional<DataType> TypeOf(Value value);
bool IsTruth(Value value);
inline bool IsHalf(Value value) {
  return TypeOf(value) == DataType::kFloat16 || TypeOf(value) == DataType::kBfloat16;
}
inline bool IsFloat(Value value) { return TypeOf(value) == DataType::kFloat32 || IsHalf(value); }
inline bool IsByte(Value value) {
  return TypeOf(value) == DataType::kInt8 || TypeOf(value) == DataType::kUint8;
}
inline bool IsInteger(Value value) {
  return TypeOf(value) == DataType::kInt64 || TypeOf(value) == DataType::kInt32;
}

// What the model says, which may be stale: it can guide a choice, but never a result. Unknown sizes
// are -1, and an unknown rank gives nothing.
std::optional<Ints> DeclaredShape(Value value);
int64_t DeclaredSize(Value value, size_t axis);

// The types are parted by spaces.
inline bool IsOneOf(const std::string& type, const std::string& types) {
  return (" " + types + " ").find(" " + type + " ") != std::string::npos;
}

inline auto ReaderIsOneOf(std::string types) {
  return [=](const auto& reader) { return IsOneOf(reader.node.GetOperatorType(), types); };
}

template <class T>
bool AllAre(const std::vector<T>& values, T wanted) {
  return std::count(values.begin(), values.end(), wanted) == std::ssize(values);
}

// Keeps arithmetic on a model's numbers from overflowing.
inline bool AreModest(const Ints& list, int64_t least, int64_t end = 1 << 24) {
  return std::ranges::all_of(list, [=](int64_t x) { return x >= least && x < end; });
}

// The entries after the batch and the channels.
template <class T>
std::vector<T> Spatial(const std::vector<T>& all) {
  return all.size() < 3 ? std::vector<T>() : std::vector(all.begin() + 2, all.end());
}

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_NODE_H_
