// Reading ONNX Runtime's graph. Like its C++ API, which this is built on, the plugin reports errors
// by exception up to the entry points in provider.cc.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_NODE_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_NODE_H_

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "padless/padless.h"

namespace padless::onnx {

using Node = Ort::ConstNode;
using Value = Ort::ConstValueInfo;
using Sizes = std::vector<int64_t>;

inline void Check(const Status& status) {
  if (!status.ok()) throw std::runtime_error("padless: " + status.message());
}

template <class T>
T Checked(Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// ONNX Runtime moves the nodes that we claim into this domain, and gives them channels-last
// tensors.
inline bool IsChannelsLast(Node node) { return node.GetDomain() == "com.ms.internal.nhwc"; }

inline bool Is(Node node, std::string_view op_type) {
  return node != nullptr && node.GetDomain().empty() && node.GetOperatorType() == op_type;
}

template <class T>
T Attribute(Node node, const std::string& name, T fallback) {
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
    if (attribute.GetName() != name) continue;
    T value;
    if constexpr (std::is_same_v<T, Sizes>) {
      Ort::ThrowOnError(attribute.GetValueArray(value));
    } else {
      Ort::ThrowOnError(attribute.GetValue(value));
    }
    return value;
  }
  return fallback;
}

// Null if the node lacks that optional input.
inline Value Input(Node node, size_t index) {
  const std::vector<Value> inputs = node.GetInputs();
  return index < inputs.size() ? inputs[index] : Value(nullptr);
}

inline Value Output(Node node) { return node.GetOutputs().at(0); }

inline bool IsFloat(Value value) {
  return value.TypeInfo() != nullptr && value.TypeInfo().GetONNXType() == ONNX_TYPE_TENSOR &&
         value.TypeInfo().GetTensorTypeAndShapeInfo().GetElementType() ==
             ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

// Unknown sizes are -1; an unknown rank gives an empty list.
inline Sizes StaticShape(Value value) {
  return value.TypeInfo().GetTensorTypeAndShapeInfo().GetShape();
}

// An initializer of this type that no input can override, as a view of ONNX Runtime's memory.
template <class T>
std::optional<ConstTensorView> Constant(Value value) {
  if (value == nullptr || !value.IsConstantInitializer()) return std::nullopt;
  Ort::ConstValue tensor(nullptr);
  Ort::ThrowOnError(value.GetInitializer(tensor));
  const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
  if (info.GetElementType() != Ort::TypeToTensorType<T>::type ||
      info.GetDimensionsCount() > kMaxRank) {
    return std::nullopt;
  }
  return ConstTensorView(tensor.GetTensorData<T>(), info.GetShape());
}

// The elements of such an initializer; empty if it is not one.
template <class T>
std::vector<T> ConstantValues(Value value) {
  const std::optional<ConstTensorView> view = Constant<T>(value);
  if (!view) return {};
  int64_t count = 1;
  for (const int64_t size : view->shape()) count *= size;
  const auto* const data = static_cast<const T*>(view->data());
  return {data, data + count};
}

// The spatial entries of a list with one entry per dimension.
template <class T>
std::vector<T> Spatial(const std::vector<T>& all, bool channels_last) {
  if (all.size() < 3) return {};
  return channels_last ? std::vector(all.begin() + 1, all.end() - 1)
                       : std::vector(all.begin() + 2, all.end());
}

template <class T>
bool AllAre(const std::vector<T>& values, T wanted) {
  return std::count(values.begin(), values.end(), wanted) == std::ssize(values);
}

// ONNX lists all the leading pads, then all the trailing ones.
inline std::vector<Pads> PairUp(const Sizes& pads) {
  std::vector<Pads> pairs(pads.size() / 2);
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {pads[i], pads[pairs.size() + i]};
  return pairs;
}

// Moves the channels of a shape, or of a list of its axes, from second to last or back.
template <class List>
List Reorder(List list, bool to_channels_last) {
  if (list.size() < 3) return list;  // For the operator to refuse.
  int64_t* const end = &list[0] + list.size();
  std::rotate(&list[1], to_channels_last ? &list[2] : end - 1, end);
  return list;
}

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_NODE_H_
