#include "src/bindings/onnxruntime/node.h"

#include <unordered_map>

#include "src/graph/partition/partition.h"

namespace padless::onnx {
namespace {

template <class T>
T ValueOr(Ort::ConstOpAttr attribute, T value) {
  if (attribute != nullptr) Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class T>
std::vector<T> ListOr(Ort::ConstOpAttr attribute, const std::vector<T>& fallback) {
  if (attribute == nullptr) return fallback;
  std::vector<T> list;
  Ort::ThrowOnError(attribute.GetValueArray(list));
  return list;
}

// Null unless the value is a tensor. The C++ wrapper would throw for one without a type.
Ort::ConstTensorTypeAndShapeInfo TensorInfo(Value value) {
  const OrtTypeInfo* type = nullptr;
  const Ort::Status status(value != nullptr ? Ort::GetApi().GetValueInfoTypeInfo(value, &type)
                                            : nullptr);
  if (type == nullptr || Ort::ConstTypeInfo(type).GetONNXType() != ONNX_TYPE_TENSOR) return {};
  return Ort::ConstTypeInfo(type).GetTensorTypeAndShapeInfo();
}

}  // namespace

Node::Node(Ort::ConstNode handle)
    : handle_(handle),
      type_((handle.GetDomain().empty() ? "" : handle.GetDomain() + ".") +
            handle.GetOperatorType()),
      inputs_(handle.GetInputs()),
      outputs_(handle.GetOutputs()) {
  for (const auto& attribute : handle.GetAttributes()) attributes_[attribute.GetName()] = attribute;
}

std::vector<Value> Node::Reads() const {
  std::vector<Value> reads = handle_.GetImplicitInputs();
  std::ranges::copy_if(inputs_, back_inserter(reads), [](Value input) { return input != nullptr; });
  return reads;
}

Ort::ConstOpAttr Node::Find(const std::string& name) const {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return Ort::ConstOpAttr();
  understood_.insert(name);
  return found->second;
}

std::string Node::owner() const {
  const char* name = nullptr;
  Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(handle_, &name));
  return name != nullptr ? name : "";
}

int64_t Node::Int(const std::string& name, int64_t fallback) const {
  return ValueOr(Find(name), fallback);
}

float Node::Float(const std::string& name, float fallback) const {
  return ValueOr(Find(name), fallback);
}

std::string Node::Text(const std::string& name, const std::string& fallback) const {
  return ValueOr(Find(name), fallback);
}

Ints Node::IntList(const std::string& name, const Ints& fallback) const {
  return ListOr(Find(name), fallback);
}

std::vector<float> Node::FloatList(const std::string& name) const {
  return ListOr<float>(Find(name), {});
}

void Node::RequireAllAttributesUnderstood() const {
  for (const auto& [name, attribute] : attributes_) {
    if (!understood_.contains(name)) throw Declined("its attribute " + name + " is unknown");
  }
}

// ONNX Runtime promises only a stable order. This one is as near to the file's as it can be:
// exporters write one branch after the other, which keeps tensors in cache and lets layers chain.
std::vector<Node> SortedNodes(const Ort::ConstGraph& graph) {
  std::vector<Node> unsorted;
  for (const Ort::ConstNode& handle : graph.GetNodes()) unsorted.emplace_back(handle);
  std::ranges::sort(unsorted, {}, [](const Node& node) { return node.handle().GetId(); });
  std::unordered_map<std::string, size_t> producers;
  for (size_t i = 0; i < unsorted.size(); ++i) {
    for (const Value& output : unsorted[i].outputs()) {
      if (output != nullptr) producers[output.GetName()] = i;
    }
  }
  std::vector<std::vector<size_t>> readers(unsorted.size());
  for (size_t i = 0; i < unsorted.size(); ++i) {
    for (const Value& input : unsorted[i].Reads()) {
      const auto producer = producers.find(input.GetName());
      if (producer != producers.end()) readers[producer->second].push_back(i);
    }
  }
  std::vector<Node> nodes;
  for (const size_t i : internal::ProducersFirst(readers)) nodes.push_back(std::move(unsorted[i]));
  return nodes;
}

bool DequantizesWeights(const Node& node) {
  const auto is_given = [](Value input) { return input.IsConstantInitializer(); };
  if (node.type() != "DequantizeLinear" || !std::ranges::all_of(node.Reads(), is_given))
    return false;
  const Value output = node.output();
  const auto readers = output.GetConsumers();
  const auto is_first = [&](const auto& reader) { return reader.node == readers.front().node; };
  return !output.IsGraphOutput() && !readers.empty() && std::ranges::all_of(readers, is_first);
}

bool ComesFrom(Value value, const std::string& types) {
  if (value.IsRequiredGraphInput())
    return false;  // Asking about a partition's would log a warning.
  const Ort::ConstNode producer = value.GetProducerNode().node;
  return producer != nullptr && IsOneOf(producer.GetOperatorType(), types);
}

std::optional<Node> DequantizerOf(Value value) {
  if (!ComesFrom(value, "DequantizeLinear")) return std::nullopt;
  Node node(value.GetProducerNode().node);
  return DequantizesWeights(node) ? std::optional(std::move(node)) : std::nullopt;
}

Ort::ConstValue Initializer(Value value) {
  Require(value != nullptr && value.IsConstantInitializer(),
          "an input that must be constant is not");
  Ort::ConstValue tensor(nullptr);
  Ort::ThrowOnError(value.GetInitializer(tensor));
  return tensor;
}

std::optional<DataType> TypeOf(Value value) {
  static const std::map<ONNXTensorElementDataType, DataType> kTypes = {
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, DataType::kFloat32},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, DataType::kFloat16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, DataType::kBfloat16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, DataType::kInt8},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, DataType::kUint8},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, DataType::kUint8},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, DataType::kInt32},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, DataType::kInt64}};
  const Ort::ConstTensorTypeAndShapeInfo info = TensorInfo(value);
  const auto found = info != nullptr ? kTypes.find(info.GetElementType()) : kTypes.end();
  return found != kTypes.end() ? std::optional(found->second) : std::nullopt;
}

bool IsTruth(Value value) {
  const Ort::ConstTensorTypeAndShapeInfo info = TensorInfo(value);
  return info != nullptr && info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL;
}

std::optional<Ints> DeclaredShape(Value value) {
  const Ort::ConstTensorTypeAndShapeInfo info = TensorInfo(value);
  if (info == nullptr || !info.HasShape()) return std::nullopt;
  return info.GetShape();
}

int64_t DeclaredSize(Value value, size_t axis) {
  const Ints shape = DeclaredShape(value).value_or(Ints());
  return axis < shape.size() ? shape[axis] : -1;
}

}  // namespace padless::onnx
