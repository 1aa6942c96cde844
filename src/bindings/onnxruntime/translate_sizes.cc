// Arithmetic on shapes.
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

// Integers that come from shapes and constants alone.
struct List {
  int rank;
  std::vector<Size> sizes;
};

List ListAt(Scope& s, const Node& node, size_t index) {
  const Form form = s.Sizes(node.input(index));
  Require(!form.foreign, "its integers may be data");
  return {form.rank, form.sizes.value()};
}

// As sizes[begin:end] in Python.
std::vector<Size> Part(const std::vector<Size>& sizes, int64_t begin, int64_t end) {
  const auto clamp = [length = std::ssize(sizes)](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + length : index, 0, length);
  };
  return {sizes.begin() + clamp(begin), sizes.begin() + std::max(clamp(begin), clamp(end))};
}

GraphValue ShapeSizes(Scope& s, const Node& node) {
  const std::vector<Size> shape = s.NamedShapeOf(node.input(0));
  return s.DefineSizes(node, 1, Part(shape, node.Int("start", 0), node.Int("end", kMaxRank)));
}

GraphValue CopySizes(Scope& s, const Node& node) {
  node.Ignore({"to", "saturate", "round_mode"});
  const List list = ListAt(s, node, 0);
  const auto fits = [](int64_t size) { return size == static_cast<int32_t>(size); };
  Require(TypeOf(node.output()) == DataType::kInt64 ||
              std::ranges::all_of(ValuesOf(list.sizes), fits, &GraphSize::constant),
          "an integer would wrap around");
  return s.DefineSizes(node, list.rank, list.sizes);
}

GraphValue GatherSizes(Scope& s, const Node& node) {
  const List list = ListAt(s, node, 0);
  AxisIn(node.Int("axis", 0), list.rank);
  std::vector<Size> sizes;
  for (const int64_t index : s.IntList(node.input(1))) {
    sizes.push_back(list.sizes[AxisIn(index, std::ssize(list.sizes))]);
  }
  return s.DefineSizes(node, s.Sizes(node.input(1)).rank, sizes);
}

GraphValue SliceSizes(Scope& s, const Node& node) {
  const List list = ListAt(s, node, 0);
  const Ints starts = s.IntList(node, "starts", 1);
  const Ints ends = s.IntList(node, "ends", 2);
  for (const int64_t axis : s.IntList(node, "axes", 3)) AxisIn(axis, list.rank);
  Require(list.rank == 1 && starts.size() == 1 && ends.size() == 1, "it does not slice one list");
  Require(!node.has_input(4) || s.IntList(node.input(4)) == Ints{1}, "its step is not 1");
  return s.DefineSizes(node, 1, Part(list.sizes, starts[0], ends[0]));
}

GraphValue ConcatSizes(Scope& s, const Node& node) {
  std::vector<Size> sizes;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const List list = ListAt(s, node, i);
    AxisIn(node.Int("axis", 0), list.rank);
    sizes.insert(sizes.end(), list.sizes.begin(), list.sizes.end());
  }
  return s.DefineSizes(node, 1, sizes);
}

GraphValue UnsqueezeSizes(Scope& s, const Node& node) {
  const List list = ListAt(s, node, 0);
  const Ints axes = s.IntList(node, "axes", 1);
  Require(list.rank == 0 && axes.size() == 1, "its result is not a list");
  AxisIn(axes[0], 1);
  return s.DefineSizes(node, 1, list.sizes);
}

GraphValue SqueezeSizes(Scope& s, const Node& node) {
  const List list = ListAt(s, node, 0);
  for (const int64_t axis : s.IntList(node, "axes", 1)) AxisIn(axis, list.rank);
  return s.DefineSizes(node, 0, list.sizes);
}

GraphValue ReshapeSizes(Scope& s, const Node& node) {
  node.Ignore({"allowzero"});
  const List list = ListAt(s, node, 0);
  const Ints shape = s.IntList(node.input(1));
  Require(shape.empty() || shape == Ints{-1} || shape == Ints{std::ssize(list.sizes)},
          "its result is not a list");
  return s.DefineSizes(node, static_cast<int>(shape.size()), list.sizes);
}

template <BinaryOp kOp>
GraphValue CombineLists(Scope& s, const Node& node) {
  Require(node.inputs().size() == 2, "it does not have two inputs");
  const List a = ListAt(s, node, 0);
  const List b = ListAt(s, node, 1);
  const size_t length = a.sizes.size() == 1 ? b.sizes.size() : a.sizes.size();
  Require(b.sizes.size() == length || b.sizes.size() == 1, "its lists do not broadcast");
  std::vector<Size> sizes;
  for (size_t i = 0; i < length; ++i) {
    const GraphSize left = a.sizes[i % a.sizes.size()].value;
    const GraphSize right = b.sizes[i % b.sizes.size()].value;
    // A hash, say, whose products wrap around.
    Require(AreModest({left.constant, right.constant}, -(1 << 20), 1 << 20),
            "a constant is too large to be a size");
    sizes.push_back({s.CombineSizes(kOp, left, right)});
  }
  return s.DefineSizes(node, std::max(a.rank, b.rank), sizes);
}

}  // namespace

std::vector<Row> SizeRows() {
  return {
      {"Add", 1, 14, CombineLists<BinaryOp::kAdd>},
      {"Cast", 6, 28, CopySizes},
      {"Concat", 4, 13, ConcatSizes},
      {"Div", 1, 14, CombineLists<BinaryOp::kDivide>},
      {"Gather", 1, 13, GatherSizes},
      {"Identity", 1, 25, CopySizes},
      {"Max", 1, 13, CombineLists<BinaryOp::kMaximum>},
      {"Min", 1, 13, CombineLists<BinaryOp::kMinimum>},
      {"Mul", 1, 14, CombineLists<BinaryOp::kMultiply>},
      {"Reshape", 5, 25, ReshapeSizes},
      {"Shape", 1, 25, ShapeSizes},
      {"Slice", 1, 13, SliceSizes},
      {"Squeeze", 1, 25, SqueezeSizes},
      {"Sub", 1, 14, CombineLists<BinaryOp::kSubtract>},
      {"Unsqueeze", 1, 25, UnsqueezeSizes},
  };
}

}  // namespace padless::onnx
