// How a Scope reads constants of real numbers.
#include <cstring>

#include "src/bindings/onnxruntime/scope.h"

namespace padless::onnx {
namespace {

void Widen(const ConstTensorView& halves, const TensorView& floats) {
  GraphBuilder builder;
  builder.Output(builder.Cast(builder.Input(halves.type(), halves.shape().size()), floats.type()));
  const GraphPlan plan = Checked(Checked(builder.Build()).Prepare({halves.shape()}));
  Check(plan.Run({halves}, {floats}, {.executor = {1}}));
}

}  // namespace

Constant Scope::ConstantOf(Value value) {
  const DataType type = TypeOf(value);
  if (const std::optional<Node> node = DequantizerOf(value)) {
    Require(node->Int("block_size", 0) == 0, "its weights have scales by blocks");
    return Dequantized(node->input(0), node->input(1), node->input(2), node->Int("axis", 1));
  }
  const Ort::ConstValue tensor = Initializer(value);
  const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
  Require(info.GetDimensionsCount() <= kMaxRank, "a constant has too many axes");
  const void* data = tensor.GetTensorRawData();
  const auto count = static_cast<int64_t>(info.GetElementCount());
  // External data is mapped from its file, at any offset.
  if (reinterpret_cast<uintptr_t>(data) % ElementSize(type) != 0 && count > 0) {
    const std::span<uint8_t> copy = Allocate<uint8_t>(count * ElementSize(type));
    data = std::memcpy(copy.data(), data, copy.size());
  }
  return {{data, type, info.GetShape()}};
}

Constant Scope::Dequantized(Value elements, Value scales, Value zero_points, int64_t axis) {
  Constant constant = ConstantOf(elements);
  if (scales != nullptr) constant.scales = FloatList(scales);
  constant.zero_points = zero_points != nullptr ? Reals(zero_points) : std::vector<double>{0};
  const size_t count = std::max(constant.scales.size(), constant.zero_points.size());
  if (constant.scales.size() == 1) constant.scales.resize(count, float{constant.scales[0]});
  if (constant.zero_points.size() == 1)
    constant.zero_points.resize(count, double{constant.zero_points[0]});
  if (count != 1) constant.axis = AxisIn(axis, constant.view.shape().size());
  Require(!constant.is_float() && count > 0 &&
              constant.scales.size() == constant.zero_points.size() &&
              (count == 1 || std::ssize(constant.scales) == constant.view.shape()[constant.axis]),
          "a constant does not match its scales");
  return constant;
}

ConstTensorView Scope::Floats(Value value) {
  Require(IsFloat(value), "an input is not a float of 16 or 32 bits");
  return Floats(ConstantOf(value));
}

ConstTensorView Scope::Floats(const Constant& constant) {
  if (constant.view.type() == DataType::kFloat32) return constant.view;
  const std::span<float> floats = Allocate<float>(constant.size());
  const TensorView view(floats.data(), constant.view.shape());
  if (constant.is_float()) {
    Widen(constant.view, view);
  } else {
    constant.ForEach([&](int64_t i, double steps, float scale) {
      floats[i] = static_cast<float>(steps) * scale;
    });
  }
  return view;
}

std::vector<double> Scope::Reals(Value value) {
  Constant constant = ConstantOf(value);
  if (constant.is_float()) constant.view = Floats(constant);
  std::vector<double> reals(constant.size());
  constant.ForEach([&](int64_t i, double steps, float scale) { reals[i] = steps * scale; });
  return reals;
}

std::vector<float> Scope::FloatList(Value value) {
  const ConstTensorView view = Floats(value);
  Require(view.shape().size() <= 1, "a constant is not a list");
  const auto* const data = static_cast<const float*>(view.data());
  return {data, data + (view.shape().empty() ? 1 : view.shape()[0])};
}

float Scope::Float(Value value) {
  const std::vector<float> list = FloatList(value);
  Require(list.size() == 1, "a constant is not one number");
  return list[0];
}

}  // namespace padless::onnx
