#include "src/bindings/onnxruntime/node.h"

#include <set>
#include <unordered_map>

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

}  // namespace

Node::Node(Ort::ConstNode handle)
    : handle_(handle),
      type_(handle.GetDomain().empty() ? handle.GetOperatorType()
                                       : handle.GetDomain() + "." + handle.GetOperatorType()),
      inputs_(handle.GetInputs()),
      outputs_(handle.GetOutputs()) {
  for (const Ort::ConstOpAttr& attribute : handle.GetAttributes()) {
    attributes_.emplace(attribute.GetName(), attribute);
  }
}

Ort::ConstOpAttr Node::Find(const std::string& name) const {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return Ort::ConstOpAttr();
  understood_.push_back(name);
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
    if (std::find(understood_.begin(), understood_.end(), name) == understood_.end()) {
      throw Declined("its attribute " + name + " is unknown");
    }
  }
}

// ONNX Runtime promises only a stable order. This one is as near to the file's as it can be:
// exporters write one branch after the other, which keeps tensors in cache and lets layers chain.
std::vector<Node> SortedNodes(const Ort::ConstGraph& graph) {
  const std::vector<Ort::ConstNode> handles = graph.GetNodes();
  std::unordered_map<std::string, size_t> producers;
  for (size_t i = 0; i < handles.size(); ++i) {
    for (const Value& output : handles[i].GetOutputs()) {
      if (output != nullptr) producers[output.GetName()] = i;
    }
  }
  std::vector<std::vector<size_t>> readers(handles.size());
  std::vector<int> waiting_for(handles.size());
  std::set<std::pair<size_t, size_t>> ready;  // By id.
  for (size_t i = 0; i < handles.size(); ++i) {
    for (const auto& inputs : {handles[i].GetInputs(), handles[i].GetImplicitInputs()}) {
      for (const Value& input : inputs) {
        const auto producer = input != nullptr ? producers.find(input.GetName()) : producers.end();
        if (producer == producers.end()) continue;
        readers[producer->second].push_back(i);
        ++waiting_for[i];
      }
    }
    if (waiting_for[i] == 0) ready.emplace(handles[i].GetId(), i);
  }
  std::vector<Node> nodes;
  while (!ready.empty()) {
    const size_t next = ready.extract(ready.begin()).value().second;
    nodes.emplace_back(handles[next]);
    for (const size_t reader : readers[next]) {
      if (--waiting_for[reader] == 0) ready.emplace(handles[reader].GetId(), reader);
    }
  }
  return nodes;
}

bool DequantizesWeights(const Node& node) {
  const auto is_given = [](Value input) {
    return input == nullptr || input.IsConstantInitializer();
  };
  if (node.type() != "DequantizeLinear" || !std::ranges::all_of(node.inputs(), is_given))
    return false;
  const Value output = node.outputs().at(0);
  const auto readers = output.GetConsumers();
  const auto is_first = [&](const auto& reader) { return reader.node == readers.front().node; };
  return !output.IsGraphOutput() && !readers.empty() && std::ranges::all_of(readers, is_first);
}

std::optional<Node> DequantizerOf(Value value) {
  const Ort::ConstNode producer = value.GetProducerNode().node;
  if (producer == nullptr || producer.GetOperatorType() != "DequantizeLinear") return std::nullopt;
  Node node(producer);
  return DequantizesWeights(node) ? std::optional(std::move(node)) : std::nullopt;
}

Ort::ConstValue Initializer(Value value) {
  Require(value.IsConstantInitializer(), "an input that must be constant is not");
  Ort::ConstValue tensor(nullptr);
  Ort::ThrowOnError(value.GetInitializer(tensor));
  return tensor;
}

ONNXTensorElementDataType ElementType(Value value) {
  // The C++ wrapper throws for a value without a type.
  const OrtTypeInfo* type = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(value, &type));
  if (type == nullptr || Ort::ConstTypeInfo(type).GetONNXType() != ONNX_TYPE_TENSOR) {
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  }
  return Ort::ConstTypeInfo(type).GetTensorTypeAndShapeInfo().GetElementType();
}

std::optional<Ints> DeclaredShape(Value value) {
  if (ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED) return std::nullopt;
  const Ort::ConstTensorTypeAndShapeInfo info = value.TypeInfo().GetTensorTypeAndShapeInfo();
  if (!info.HasShape()) return std::nullopt;
  return info.GetShape();
}

int64_t DeclaredSize(Value value, size_t axis) {
  const Ints shape = DeclaredShape(value).value_or(Ints());
  return axis < shape.size() ? shape[axis] : -1;
}

}  // namespace padless::onnx
