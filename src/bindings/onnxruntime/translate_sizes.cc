// Arithmetic on shapes.
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

// Integers that come from shapes and constants alone.
struct List {
  List(Scope& scope, Value value) {
    const Form form = scope.Sizes(value);
    Require(!form.foreign, "its integers may be data");
    rank = form.rank;
    sizes = form.sizes.value();
  }

  int rank;
  std::vector<Size> sizes;
};

// As sizes[begin:end] in Python.
std::vector<Size> Part(const std::vector<Size>& sizes, int64_t begin, int64_t end) {
  const auto clamp = [length = std::ssize(sizes)](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + length : index, 0, length);
  };
  return {sizes.begin() + clamp(begin), sizes.begin() + std::max(clamp(begin), clamp(end))};
}

void ShapeSizes(Scope& scope, const Node& node) {
  const std::vector<Size> shape = scope.NamedShapeOf(node.input(0));
  const int64_t rank = std::ssize(shape);
  scope.DefineSizes(node, 1, Part(shape, node.Int("start", 0), node.Int("end", rank)));
}

void CopySizes(Scope& scope, const Node& node) {
  for (const char* name : {"to", "saturate", "round_mode"}) node.Ignore(name);
  const List list(scope, node.input(0));
  for (const Size& size : list.sizes) {
    Require(!IsConstant(size.value) ||
                size.value.constant == static_cast<int32_t>(size.value.constant) ||
                ElementType(node.outputs()[0]) == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
            "an integer would wrap around");
  }
  scope.DefineSizes(node, list.rank, list.sizes);
}

void GatherSizes(Scope& scope, const Node& node) {
  const List list(scope, node.input(0));
  AxisIn(node.Int("axis", 0), list.rank);
  std::vector<Size> sizes;
  for (const int64_t index : scope.IntList(node.input(1))) {
    sizes.push_back(list.sizes[AxisIn(index, std::ssize(list.sizes))]);
  }
  scope.DefineSizes(node, scope.Sizes(node.input(1)).rank, sizes);
}

void SliceSizes(Scope& scope, const Node& node) {
  const List list(scope, node.input(0));
  const Ints starts = AttributeOrInput(scope, node, "starts", 1);
  const Ints ends = AttributeOrInput(scope, node, "ends", 2);
  for (const int64_t axis : AttributeOrInput(scope, node, "axes", 3)) AxisIn(axis, list.rank);
  Require(list.rank == 1 && starts.size() == 1 && ends.size() == 1, "it does not slice one list");
  Require(!node.has_input(4) || scope.IntList(node.input(4)) == Ints{1}, "its step is not 1");
  scope.DefineSizes(node, 1, Part(list.sizes, starts[0], ends[0]));
}

void ConcatSizes(Scope& scope, const Node& node) {
  std::vector<Size> sizes;
  for (const Value& input : node.inputs()) {
    const List list(scope, input);
    AxisIn(node.Int("axis", 0), list.rank);
    sizes.insert(sizes.end(), list.sizes.begin(), list.sizes.end());
  }
  scope.DefineSizes(node, 1, sizes);
}

void UnsqueezeSizes(Scope& scope, const Node& node) {
  const List list(scope, node.input(0));
  const Ints axes = AttributeOrInput(scope, node, "axes", 1);
  Require(list.rank == 0 && axes.size() == 1, "its result is not a list");
  AxisIn(axes[0], 1);
  scope.DefineSizes(node, 1, list.sizes);
}

void SqueezeSizes(Scope& scope, const Node& node) {
  const List list(scope, node.input(0));
  for (const int64_t axis : AttributeOrInput(scope, node, "axes", 1)) AxisIn(axis, list.rank);
  scope.DefineSizes(node, 0, list.sizes);
}

void ReshapeSizes(Scope& scope, const Node& node) {
  node.Ignore("allowzero");
  const List list(scope, node.input(0));
  const Ints shape = scope.IntList(node.input(1));
  Require(shape.empty() || shape == Ints{-1} || shape == Ints{std::ssize(list.sizes)},
          "its result is not a list");
  scope.DefineSizes(node, static_cast<int>(shape.size()), list.sizes);
}

template <BinaryOp kOp>
void CombineLists(Scope& scope, const Node& node) {
  Require(node.inputs().size() == 2, "it does not have two inputs");
  const List a(scope, node.input(0));
  const List b(scope, node.input(1));
  const size_t length = a.sizes.size() == 1 ? b.sizes.size() : a.sizes.size();
  Require(b.sizes.size() == length || b.sizes.size() == 1, "its lists do not broadcast");
  std::vector<Size> sizes;
  for (size_t i = 0; i < length; ++i) {
    const GraphSize left = a.sizes[i % a.sizes.size()].value;
    const GraphSize right = b.sizes[i % b.sizes.size()].value;
    // A hash, say, whose products wrap around or are too large to cross an edge.
    for (const GraphSize& size : {left, right}) {
      Require(!IsConstant(size) || (size.constant > -(1 << 20) && size.constant < 1 << 20),
              "a constant is too large to be a size");
    }
    sizes.push_back({scope.builder().CombineSizes(kOp, left, right)});
  }
  scope.DefineSizes(node, std::max(a.rank, b.rank), sizes);
}

}  // namespace

Translators SizeTranslators() {
  return {
      {"Add", CombineLists<BinaryOp::kAdd>},
      {"Cast", CopySizes},
      {"Concat", ConcatSizes},
      {"Div", CombineLists<BinaryOp::kDivide>},
      {"Gather", GatherSizes},
      {"Identity", CopySizes},
      {"Max", CombineLists<BinaryOp::kMaximum>},
      {"Min", CombineLists<BinaryOp::kMinimum>},
      {"Mul", CombineLists<BinaryOp::kMultiply>},
      {"Reshape", ReshapeSizes},
      {"Shape", ShapeSizes},
      {"Slice", SliceSizes},
      {"Squeeze", SqueezeSizes},
      {"Sub", CombineLists<BinaryOp::kSubtract>},
      {"Unsqueeze", UnsqueezeSizes},
  };
}

}  // namespace padless::onnx
