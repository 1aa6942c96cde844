#include "src/bindings/onnxruntime/scope.h"

#include <cstring>

namespace padless::onnx {

// Longer lists of integers are data, not shapes or lengths.
constexpr int64_t kMaxSizes = 64;

int64_t IntegerAt(Ort::ConstValue tensor, size_t index) {
  const auto read = [&]<class T>(T element) {
    const auto* const data = static_cast<const char*>(tensor.GetTensorRawData());
    std::memcpy(&element, data + index * sizeof(T), sizeof(T));
    return int64_t{element};
  };
  const auto type = tensor.GetTensorTypeAndShapeInfo().GetElementType();
  return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 ? read(int32_t{}) : read(int64_t{});
}

std::vector<GraphSize> ValuesOf(const std::vector<Size>& sizes) {
  std::vector<GraphSize> values(sizes.size());
  std::ranges::transform(sizes, values.begin(), &Size::value);
  return values;
}

const Form* Scope::KnownForm(Value value) const {
  const auto known = value != nullptr ? forms_.find(value.GetName()) : forms_.end();
  return known != forms_.end() ? &known->second : nullptr;
}

Form Scope::OuterForm(Value value, std::optional<int> rank) const {
  const Form* const known = KnownForm(value);
  if (known != nullptr && known->rank != Form::kDoubtful) return *known;
  const std::optional<Ints> shape = known != nullptr ? std::nullopt : DeclaredShape(value);
  if (!shape && rank) return {*rank};
  if (!shape) throw Declined("an input's rank is unknown, or could differ from the declared one");
  const auto declared = static_cast<int>(shape->size());
  if (!IsInteger(value)) return {declared};
  const int64_t length = shape->empty() ? 1 : shape->front();
  Require(declared <= 1 && length >= 0 && length <= kMaxSizes,
          "its integers are not a short list of known length");
  return {declared, std::vector<Size>(length), /*foreign=*/true};
}

GraphValue Scope::Tensor(Value value, std::optional<int> rank) {
  const bool are_sums = KnownForm(value) != nullptr && KnownForm(value)->kept_in_floats;
  Require(IsFloat(value) || IsByte(value) || are_sums,
          "an input is neither a float of 16 or 32 bits, nor 8-bit");
  const std::string name = value.GetName();
  if (!terms_.contains(name) && IsFixed(value)) {
    Define(value, Lend(IsFloat(value) ? Floats(value) : Stored(value).view));
  } else if (!terms_.contains(name)) {
    const DataType type = are_sums ? DataType::kFloat32 : TypeOf(value).value();
    inputs_.push_back({name, OuterForm(value, rank), type});
    const GraphValue input = Input(type, inputs_.back().form.rank);
    Define(value, IsHalf(value) ? Cast(input, DataType::kFloat32) : input, are_sums);
  }
  const auto& [form, tensor] = terms_.at(name);
  Require(!rank || form.rank == *rank, "an input has the wrong rank");
  return tensor;
}

Form Scope::Sizes(Value value) {
  Require(IsInteger(value), "an input is not int32 or int64");
  const std::string name = value.GetName();
  if (const auto known = terms_.find(name); known != terms_.end()) return known->second.first;
  if (value.IsConstantInitializer()) {
    const Ort::ConstValue tensor = Initializer(value);
    const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
    Require(info.GetDimensionsCount() <= 1 && info.GetElementCount() <= kMaxSizes,
            "its integers are not a short list");
    std::vector<Size> sizes(info.GetElementCount());
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = {IntegerAt(tensor, i)};
    return {static_cast<int>(info.GetDimensionsCount()), sizes};
  }
  Form form = OuterForm(value, std::nullopt);
  Require(form.sizes.has_value(), "its integers are a tensor");
  for (Size& size : form.sizes.value()) {
    const GraphSize input = SizeInput();
    if (form.foreign || !IsConstant(size.value)) size.value = input;
  }
  inputs_.push_back({name, form, TypeOf(value).value()});
  return terms_[name].first = form;
}

Ints Scope::IntList(Value value) {
  Ints list;
  for (const GraphSize& size : ValuesOf(Sizes(value).sizes.value())) {
    Require(IsConstant(size), "an input that must be constant is not");
    list.push_back(size.constant);
  }
  return list;
}

StoredTensor Scope::Stored(Value value) {
  Require(TypeOf(value).has_value(), "an input is missing, or has a type that padless lacks");
  if (const std::optional<Node> node = DequantizerOf(value)) {
    Require(node->Int("block_size", 0) == 0, "its weights have scales by blocks");
    return Stored(node->input(0), node->input(1), node->input(2), node->Int("axis", 1));
  }
  const DataType type = TypeOf(value).value();
  const Ort::ConstValue tensor = Initializer(value);
  const Ints shape = tensor.GetTensorTypeAndShapeInfo().GetShape();
  Require(shape.size() <= kMaxRank, "a constant has too many axes");
  const void* const data = tensor.GetTensorRawData();
  if (reinterpret_cast<uintptr_t>(data) % ElementSize(type) == 0) return {{data, type, shape}};
  // External data is mapped from its file, at any offset.
  if (!aligned_copies_.contains(value.GetName())) {
    padless::Tensor copy = Checked(padless::Tensor::Allocate(type, shape));
    if (copy.size() > 0) std::memcpy(copy.view().data(), data, copy.size() * ElementSize(type));
    aligned_copies_.emplace(value.GetName(), std::move(copy));
  }
  return {aligned_copies_.at(value.GetName()).view()};
}

StoredTensor Scope::Stored(Value elements, Value scales, Value zero_points, int64_t axis) {
  const StoredTensor plain = Stored(elements);
  return WithScales(plain.view, scales != nullptr ? FloatList(scales) : plain.scales,
                    zero_points != nullptr ? Stored(zero_points).Reals() : plain.zero_points, axis);
}

ConstTensorView Scope::Floats(Value value) {
  Require(IsFloat(value), "an input is not a float of 16 or 32 bits");
  const StoredTensor tensor = Stored(value);
  if (tensor.view.type() == DataType::kFloat32) return tensor.view;
  return {converted_.emplace_back(tensor.Floats()).data(), tensor.view.shape()};
}

std::vector<float> Scope::FloatList(Value value) {
  const StoredTensor tensor = Stored(value);
  Require(IsFloat(value) && tensor.view.shape().size() <= 1, "a constant is not a list of floats");
  return tensor.Floats();
}

float Scope::Float(Value value) {
  const std::vector<float> list = FloatList(value);
  Require(list.size() == 1, "a constant is not one number");
  return list[0];
}

int Scope::Rank(GraphValue x) {
  Accept(status());
  return RankOf(x);
}

std::vector<Size> Scope::NamedShapeOf(Value value) {
  std::vector<Size> shape;
  for (const GraphSize& size : ShapeOf(Tensor(value))) {
    shape.push_back({size, value.GetName(), static_cast<int>(shape.size())});
  }
  return shape;
}

void Scope::Define(Value value, GraphValue tensor, bool kept_in_floats) {
  terms_[value.GetName()] = {{.rank = Rank(tensor), .kept_in_floats = kept_in_floats}, tensor};
}

GraphValue Scope::DefineSizes(const Node& node, int rank, std::vector<Size> sizes) {
  Require(rank == 1 ? sizes.size() <= kMaxSizes : rank == 0 && sizes.size() == 1,
          "its integers are not a short list");
  terms_[node.output().GetName()].first = {rank, std::move(sizes)};
  return {};
}

Port Scope::Export(Value value) {
  const auto found = terms_.find(value.GetName());
  Require(found != terms_.end(), "an optional output is asked for");
  const auto& [form, tensor] = found->second;
  const DataType type = TypeOf(value).value();
  if (!form.sizes) Output(IsHalf(value) ? Cast(tensor, type) : tensor);
  for (const Size& size : form.sizes.value_or(std::vector<Size>())) SizeOutput(size.value);
  return {value.GetName(), form, type};
}

void Scope::ExpectPixels(GraphValue x) {
  for (int axis = 2; axis < Rank(x); ++axis) {
    AssertAtLeast("an input is too short for its window: a size", SizeOf(x, axis), 1);
  }
}

}  // namespace padless::onnx
