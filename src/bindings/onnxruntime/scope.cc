#include "src/bindings/onnxruntime/scope.h"

#include <cstring>

namespace padless::onnx {
namespace {

// Longer lists of integers are data, not shapes or lengths.
constexpr int64_t kMaxSizes = 64;

// Beyond the length of any axis, so a slice's "to the end" keeps its meaning.
constexpr int64_t kMaxCarried = int64_t{1} << 40;

template <class T>
T UnalignedAt(const void* data, size_t index) {
  T element;
  std::memcpy(&element, static_cast<const char*>(data) + index * sizeof(T), sizeof(T));
  return element;
}

Form ConstantSizes(Value value) {
  const Ort::ConstValue tensor = Initializer(value);
  const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
  Require(info.GetDimensionsCount() <= 1 && info.GetElementCount() <= kMaxSizes,
          "its integers are not a short list");
  std::vector<Size> sizes(info.GetElementCount());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = {IntegerAt(tensor, i)};
  return {static_cast<int>(info.GetDimensionsCount()), sizes};
}

}  // namespace

bool SeemsSizeOf(const Size& size, Value value, int axis) {
  if (!IsConstant(size.value)) return size.axis == axis && size.of == value.GetName();
  return size.value.constant >= 0 && size.value.constant == DeclaredSize(value, axis);
}

Shape CarrierShape(int64_t size) {
  size = std::clamp(size, -kMaxCarried, kMaxCarried);
  return {0, std::max<int64_t>(size, 0), std::max<int64_t>(-size, 0)};
}

int64_t CarriedSize(const Shape& carrier) { return carrier[1] - carrier[2]; }

DataType TypeOf(Value value) {
  Require(value != nullptr, "an input is missing");
  switch (ElementType(value)) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      return DataType::kFloat32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      return DataType::kFloat16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16:
      return DataType::kBfloat16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      return DataType::kInt8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      return DataType::kUint8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
      return DataType::kInt32;
    default:
      throw Declined("an input has a type that padless lacks");
  }
}

int64_t IntegerAt(Ort::ConstValue tensor, size_t index) {
  return tensor.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32
             ? UnalignedAt<int32_t>(tensor.GetTensorRawData(), index)
             : UnalignedAt<int64_t>(tensor.GetTensorRawData(), index);
}

std::vector<GraphSize> ValuesOf(const std::vector<Size>& sizes) {
  std::vector<GraphSize> values;
  values.reserve(sizes.size());
  for (const Size& size : sizes) values.push_back(size.value);
  return values;
}

Form Scope::OuterForm(Value value, std::optional<int> rank) const {
  if (const auto known = forms_.find(value.GetName()); known != forms_.end()) return known->second;
  const std::optional<Ints> shape = DeclaredShape(value);
  if (!shape && rank) return {*rank};
  if (!shape) throw Declined("an input's rank is unknown");
  Form form = {static_cast<int>(shape->size())};
  if (IsInteger(value)) {
    const int64_t length = shape->empty() ? 1 : shape->front();
    Require(form.rank <= 1 && length >= 0 && length <= kMaxSizes,
            "its integers are not a short list of known length");
    form.sizes.emplace(length);
    form.foreign = true;
  }
  return form;
}

GraphValue Scope::Tensor(Value value, std::optional<int> rank) {
  const bool are_sums = IsKeptInFloats(value);
  Require(IsFloat(value) || IsByte(value) || are_sums,
          "an input is neither a float of 16 or 32 bits, nor 8-bit");
  const std::string name = value.GetName();
  if (!terms_.contains(name)) {
    if (are_sums) {
      Require(is_trial(), "a Cast is parted from its ConvInteger");
      DefineSums(value, builder_.Input(DataType::kFloat32, OuterForm(value, rank).rank), true);
    } else if (IsFixed(value)) {
      const ConstTensorView view = IsFloat(value) ? Floats(value) : ConstantOf(value).view;
      Define(value, is_trial() ? builder_.Input(view.type(), view.shape().size())
                               : builder_.Constant(view));
    } else {
      const Form form = OuterForm(value, rank);
      const GraphValue input = builder_.Input(TypeOf(value), form.rank);
      Define(value, IsHalf(value) ? builder_.Cast(input, DataType::kFloat32) : input);
      inputs_.push_back({.name = name, .form = form, .type = TypeOf(value)});
    }
  }
  const Term& term = terms_.at(name);
  Require(!rank || term.form.rank == *rank, "an input has the wrong rank");
  return term.tensor;
}

Signal Scope::SignalOf(Value value, std::optional<int> rank) {
  const GraphValue real = Tensor(value, rank);
  return terms_.at(value.GetName()).signal.value_or(Signal{real});
}

Form Scope::Sizes(Value value) {
  Require(IsInteger(value), "an input is not int32 or int64");
  const std::string name = value.GetName();
  if (const auto known = terms_.find(name); known != terms_.end()) return known->second.form;
  if (value.IsConstantInitializer()) return ConstantSizes(value);
  Form form = OuterForm(value, std::nullopt);
  Require(form.sizes.has_value(), "its integers are a tensor");
  for (int i = 0; i < std::ssize(form.sizes.value()); ++i) {
    GraphSize& size = form.sizes.value()[i].value;
    if (!form.foreign && IsConstant(size)) continue;
    const GraphValue carrier = builder_.Input(DataType::kFloat32, 3);
    size = builder_.CombineSizes(BinaryOp::kSubtract, builder_.SizeOf(carrier, 1),
                                 builder_.SizeOf(carrier, 2));
    inputs_.push_back({name, form, i});
  }
  terms_[name] = {form};
  return form;
}

Ints Scope::IntList(Value value) {
  Ints list;
  for (const GraphSize& size : ValuesOf(Sizes(value).sizes.value())) {
    Require(IsConstant(size), "an input that must be constant is not");
    list.push_back(size.constant);
  }
  return list;
}

bool Scope::IsKeptInFloats(Value value) const {
  const auto known = IsInteger(value) ? forms_.find(value.GetName()) : forms_.end();
  return known != forms_.end() && known->second.kept_in_floats;
}

int Scope::Rank(GraphValue x) {
  if (!builder_.status().ok()) throw Declined(builder_.status().message());
  return builder_.RankOf(x);
}

std::vector<GraphSize> Scope::ShapeOf(GraphValue x) {
  std::vector<GraphSize> shape(Rank(x));
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = builder_.SizeOf(x, axis);
  return shape;
}

std::vector<Size> Scope::NamedShapeOf(Value value) {
  std::vector<Size> shape;
  for (const GraphSize& size : ShapeOf(Tensor(value))) {
    shape.push_back({size, value.GetName(), static_cast<int>(shape.size())});
  }
  return shape;
}

std::optional<Reshaped> Scope::ReshapedFrom(Value value) const {
  const auto term = terms_.find(value.GetName());
  return term != terms_.end() ? term->second.reshaped : std::nullopt;
}

void Scope::Define(Value value, GraphValue tensor, std::optional<Reshaped> reshaped) {
  Require(IsFloat(value) || IsByte(value),
          "an output is neither a float of 16 or 32 bits, nor 8-bit");
  terms_[value.GetName()] = {{Rank(tensor)}, tensor, std::move(reshaped)};
}

void Scope::Define(const Node& node, const Signal& signal) {
  Define(node, signal.real);
  terms_.at(node.outputs()[0].GetName()).signal = signal;
}

void Scope::DefineSums(Value value, GraphValue tensor, bool kept_in_floats) {
  terms_[value.GetName()] = {{.rank = Rank(tensor), .kept_in_floats = kept_in_floats}, tensor};
}

void Scope::DefineSizes(const Node& node, int rank, std::vector<Size> sizes) {
  Require(IsInteger(node.outputs().at(0)), "an output is not int32 or int64");
  Require(rank == 1 ? sizes.size() <= kMaxSizes : rank == 0 && sizes.size() == 1,
          "its integers are not a short list");
  terms_[node.outputs()[0].GetName()] = {{rank, std::move(sizes)}};
}

OutputPort Scope::Export(Value value) {
  const auto found = terms_.find(value.GetName());
  Require(found != terms_.end(), "an optional output is asked for");
  const Term& term = found->second;
  if (!term.form.sizes) {
    builder_.Output(IsHalf(value) ? builder_.Cast(term.tensor, TypeOf(value)) : term.tensor);
  }
  for (const GraphSize& size : ValuesOf(term.form.sizes.value_or(std::vector<Size>()))) {
    if (!IsConstant(size)) OutputCarrier(size);
  }
  return {term.form, ElementType(value)};
}

void Scope::OutputCarrier(GraphSize size) {
  const GraphSize above = builder_.CombineSizes(BinaryOp::kMaximum, size, 0);
  const GraphSize below = builder_.CombineSizes(BinaryOp::kSubtract, above, size);
  const GraphValue empty = builder_.Constant({nullptr, DataType::kFloat32, {0}});
  builder_.Output(builder_.Reshape(empty, {0, above, below}));
}

void Scope::Expect(GraphSize size, GraphValue x, int axis) {
  const GraphSize real = builder_.SizeOf(x, axis);
  const GraphSize distance = builder_.CombineSizes(
      BinaryOp::kSubtract, builder_.CombineSizes(BinaryOp::kMaximum, size, real),
      builder_.CombineSizes(BinaryOp::kMinimum, size, real));
  surprise_ = builder_.CombineSizes(BinaryOp::kMaximum, surprise_, distance);
}

void Scope::ExpectPixels(GraphValue x) {
  for (const GraphSize& size : Spatial(ShapeOf(x))) {
    least_size_ = builder_.CombineSizes(BinaryOp::kMinimum, least_size_, size);
  }
}

Result<Graph> Scope::Build() {
  OutputCarrier(builder_.CombineSizes(BinaryOp::kSubtract, 1, least_size_));
  OutputCarrier(surprise_);
  return builder_.Build();
}

}  // namespace padless::onnx
