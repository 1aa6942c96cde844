// Nodes that only move a tensor's elements.
#include <limits>
#include <numeric>

#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

void Identity(Scope& scope, const Node& node) { scope.Define(node, scope.Tensor(node.input(0))); }

// Converters put Casts around the nodes that 16 bits would spoil, so rounding there could overflow
// where the CPU provider, which computes in float too, does not. Only a round trip rounds.
void Cast(Scope& scope, const Node& node) {
  for (const char* name : {"to", "saturate", "round_mode"}) node.Ignore(name);
  const Value input = node.input(0);
  const Value output = node.outputs()[0];
  if (ElementType(input) == ElementType(output)) return Identity(scope, node);
  Require(IsFloat(output) && (IsFloat(input) || scope.IsKeptInFloats(input)),
          "it converts to or from integers");
  const auto casts = [](const auto& reader) { return reader.node.GetOperatorType() == "Cast"; };
  if (!std::ranges::all_of(output.GetConsumers(), casts)) return Identity(scope, node);
  GraphBuilder& builder = scope.builder();
  scope.Define(node,
               builder.Cast(builder.Cast(scope.Tensor(input), TypeOf(output)), DataType::kFloat32));
}

bool IsInferred(const Size& size) { return IsConstant(size.value) && size.value.constant == -1; }

// Whether the shape is meant to be the source's own. A -1 agrees with anything.
bool Restores(Scope& scope, const Reshaped& from, const std::vector<Size>& shape) {
  if (!from.awaits_restoring || std::ssize(shape) != scope.Rank(from.source)) return false;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const Size& size = shape[axis];
    const bool agrees = from.last_size && axis == std::ssize(shape) - 1
                            ? IsConstant(size.value) && size.value.constant == *from.last_size
                            : SeemsSizeOf(size, from.like, axis);
    if (!agrees && !IsInferred(size)) return false;
  }
  return true;
}

// A reshaping of a reshaping starts from the first tensor. The shape in between is often no view of
// a channels-last tensor, and then need never exist.
void DefineReshaped(Scope& scope, const Node& node, const std::vector<Size>& shape) {
  const Value input = node.input(0);
  Reshaped from = scope.ReshapedFrom(input).value_or(Reshaped{scope.Tensor(input), input, {}});
  if (Restores(scope, from, shape)) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (!IsInferred(shape[axis])) scope.Expect(shape[axis].value, from.source, axis);
    }
    return scope.Define(node, from.source);
  }
  from.shape = shape;
  scope.Define(node, scope.builder().Reshape(from.source, ValuesOf(shape)), from);
}

// size != 0 ? size : fallback, for a size of at least -1.
GraphSize UnlessZero(GraphBuilder& builder, GraphSize size, GraphSize fallback) {
  const GraphSize sign = builder.CombineSizes(BinaryOp::kMinimum, size, 1);
  const GraphSize is_zero = builder.CombineSizes(
      BinaryOp::kSubtract, 1, builder.CombineSizes(BinaryOp::kMultiply, sign, sign));
  return builder.CombineSizes(BinaryOp::kAdd, size,
                              builder.CombineSizes(BinaryOp::kMultiply, is_zero, fallback));
}

void Reshape(Scope& scope, const Node& node) {
  const std::vector<Size> old = scope.NamedShapeOf(node.input(0));
  const std::optional<Reshaped> from = scope.ReshapedFrom(node.input(0));
  std::vector<Size> shape = scope.Sizes(node.input(1)).sizes.value();
  const bool zero_copies = node.Int("allowzero", 0) == 0;
  for (size_t i = 0; zero_copies && i < std::min(old.size(), shape.size()); ++i) {
    if (!IsConstant(shape[i].value)) {
      shape[i].value = UnlessZero(scope.builder(), shape[i].value, old[i].value);
    } else if (shape[i].value.constant == 0) {
      shape[i] = old[i];
      if (from) shape[i] = {old[i].value, from->shape[i].of, from->shape[i].axis};
    }
  }
  DefineReshaped(scope, node, shape);
}

void Flatten(Scope& scope, const Node& node) {
  const std::vector<GraphSize> old = scope.ShapeOf(scope.Tensor(node.input(0)));
  const int64_t given = node.Int("axis", 1);
  const int64_t axis = given == std::ssize(old) ? given : AxisIn(given, std::ssize(old));
  std::vector<Size> shape = {{1}, {1}};
  for (int i = 0; i < std::ssize(old); ++i) {
    GraphSize& product = shape[i < axis ? 0 : 1].value;
    product = scope.builder().CombineSizes(BinaryOp::kMultiply, product, old[i]);
  }
  DefineReshaped(scope, node, shape);
}

std::vector<bool> MarkAxes(const Ints& axes, int64_t rank) {
  std::vector<bool> marked(rank);
  for (const int64_t axis : axes) {
    Require(!marked[AxisIn(axis, rank)], "an axis is listed twice");
    marked[AxisIn(axis, rank)] = true;
  }
  return marked;
}

void Squeeze(Scope& scope, const Node& node) {
  const std::vector<GraphSize> old = scope.ShapeOf(scope.Tensor(node.input(0)));
  const Ints axes = AttributeOrInput(scope, node, "axes", 1);
  Require(!axes.empty(), "its result's rank depends on the sizes");
  const std::vector<bool> dropped = MarkAxes(axes, std::ssize(old));
  std::vector<Size> shape;
  for (size_t i = 0; i < old.size(); ++i) {
    if (!dropped[i]) shape.push_back({old[i]});
  }
  DefineReshaped(scope, node, shape);
}

void Unsqueeze(Scope& scope, const Node& node) {
  const std::vector<GraphSize> old = scope.ShapeOf(scope.Tensor(node.input(0)));
  const Ints axes = AttributeOrInput(scope, node, "axes", 1);
  std::vector<Size> shape;
  size_t next = 0;
  for (const bool added : MarkAxes(axes, std::ssize(old) + std::ssize(axes))) {
    shape.push_back({added ? GraphSize(1) : old[next++]});
  }
  DefineReshaped(scope, node, shape);
}

// Exporters spell a channel shuffle as a Reshape to [batch, groups, rest, spatial...], this
// Transpose, and a Reshape back.
bool IsShuffle(Scope& scope, const Node& node, const Reshaped& from,
               const std::vector<int>& order) {
  const int rank = scope.Rank(from.source);
  std::vector<int> swap(rank + 1);
  std::iota(swap.begin(), swap.end(), 0);
  if (rank < 3) return false;
  std::swap(swap[1], swap[2]);
  const auto readers = node.outputs()[0].GetConsumers();
  if (order != swap || readers.size() != 1 || readers[0].node.GetOperatorType() != "Reshape") {
    return false;
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != 1 && !SeemsSizeOf(from.shape[axis == 0 ? 0 : axis + 1], from.like, axis))
      return false;
  }
  return IsConstant(from.shape[1].value) && from.shape[1].value.constant > 0;
}

void DefineShuffled(Scope& scope, const Node& node, Reshaped from) {
  GraphBuilder& builder = scope.builder();
  for (int axis = 0; axis < scope.Rank(from.source); ++axis) {
    if (axis != 1) scope.Expect(from.shape[axis == 0 ? 0 : axis + 1].value, from.source, axis);
  }
  from.source = builder.ToChannelsFirst(
      builder.ShuffleChannels(builder.ToChannelsLast(from.source), from.shape[1].value.constant));
  from.awaits_restoring = true;
  std::swap(from.shape[1], from.shape[2]);
  scope.Define(node, builder.Reshape(from.source, ValuesOf(from.shape)), from);
}

void Transpose(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const Ints listed = node.IntList("perm");
  const GraphValue x = listed.empty() ? scope.Tensor(node.input(0))
                                      : scope.Tensor(node.input(0), std::ssize(listed));
  std::vector<int> order(scope.Rank(x));
  std::iota(order.rbegin(), order.rend(), 0);
  for (size_t i = 0; i < listed.size(); ++i) order[i] = AxisIn(listed[i], std::ssize(listed));

  const std::optional<Reshaped> from = scope.ReshapedFrom(node.input(0));
  if (from && IsShuffle(scope, node, *from, order)) return DefineShuffled(scope, node, *from);
  scope.Define(node, builder.Transpose(x, order));
}

void Concat(Scope& scope, const Node& node) {
  std::vector<GraphValue> parts;
  for (const Value& input : node.inputs()) {
    // The CPU provider skips an empty part, whatever its other sizes are.
    const Ints shape = DeclaredShape(input).value_or(Ints());
    Require(std::count(shape.begin(), shape.end(), 0) == 0, "a part is empty");
    parts.push_back(scope.Tensor(input));
  }
  const int axis = AxisIn(node.Int("axis", 0), scope.Rank(parts.at(0)));
  scope.Define(node, scope.builder().Concat(parts, axis));
}

std::vector<GraphSize> SizesOrAttribute(Scope& scope, const Node& node, const std::string& name,
                                        size_t index) {
  if (node.has_input(index)) return ValuesOf(scope.Sizes(node.input(index)).sizes.value());
  const Ints list = node.IntList(name);
  return {list.begin(), list.end()};
}

void Slice(Scope& scope, const Node& node) {
  GraphValue x = scope.Tensor(node.input(0));
  const std::vector<GraphSize> starts = SizesOrAttribute(scope, node, "starts", 1);
  const std::vector<GraphSize> ends = SizesOrAttribute(scope, node, "ends", 2);
  Ints axes = AttributeOrInput(scope, node, "axes", 3);
  if (axes.empty()) {
    axes.resize(starts.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  const Ints steps = node.has_input(4) ? scope.IntList(node.input(4)) : Ints(axes.size(), 1);
  Require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "its lists differ in length");
  const int rank = scope.Rank(x);
  MarkAxes(axes, rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    x = scope.builder().Slice(x, AxisIn(axes[i], rank), starts[i], ends[i], steps[i]);
  }
  scope.Define(node, x);
}

void Split(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const GraphValue x = scope.Tensor(node.input(0));
  const int axis = AxisIn(node.Int("axis", 0), scope.Rank(x));
  const int64_t count = std::ssize(node.outputs());
  Require(node.Int("num_outputs", count) == count, "num_outputs is not the number of outputs");
  std::vector<GraphSize> lengths = SizesOrAttribute(scope, node, "split", 1);
  if (lengths.empty()) {  // Equal parts, but for a shorter last one.
    const GraphSize size = builder.SizeOf(x, axis);
    const GraphSize part = builder.CombineSizes(
        BinaryOp::kDivide, builder.CombineSizes(BinaryOp::kAdd, size, count - 1), count);
    lengths.assign(count, part);
    lengths.back() = builder.CombineSizes(
        BinaryOp::kSubtract, size, builder.CombineSizes(BinaryOp::kMultiply, part, count - 1));
  }
  const std::vector<GraphValue> parts = builder.Split(x, axis, lengths);
  Require(std::ssize(parts) == count, "its lengths do not match its outputs");
  for (int64_t i = 0; i < count; ++i) {
    if (node.outputs()[i] != nullptr) scope.Define(node.outputs()[i], parts[i]);
  }
}

// Of one constant index, as for x[:, 0].
void Gather(Scope& scope, const Node& node) {
  const GraphValue x = scope.Tensor(node.input(0));
  const int axis = AxisIn(node.Int("axis", 0), scope.Rank(x));
  const Ints indices = scope.IntList(node.input(1));
  constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
  Require(indices.size() == 1 && indices[0] < kEnd, "it does not take one index");
  std::vector<GraphSize> shape = scope.ShapeOf(x);
  shape[axis] = 1;
  if (scope.Sizes(node.input(1)).rank == 0) shape.erase(shape.begin() + axis);
  const GraphValue part =
      scope.builder().Slice(x, axis, indices[0], indices[0] == -1 ? kEnd : indices[0] + 1);
  scope.Define(node, scope.builder().Reshape(part, shape));
}

void DepthToSpace(Scope& scope, const Node& node) {
  GraphBuilder& builder = scope.builder();
  const std::string mode = node.Text("mode", "DCR");
  Require(mode == "DCR" || mode == "CRD", "its mode is unknown");
  const GraphValue y = builder.DepthToSpace(
      builder.ToChannelsLast(scope.Tensor(node.input(0), 4)), node.Int("blocksize", 0),
      mode == "DCR" ? BlockOrder::kBlockMajor : BlockOrder::kChannelMajor);
  scope.Define(node, builder.ToChannelsFirst(y));
}

}  // namespace

Translators MoveTranslators() {
  return {
      {"Cast", Cast},       {"Concat", Concat},       {"DepthToSpace", DepthToSpace},
      {"Flatten", Flatten}, {"Gather", Gather},       {"Identity", Identity},
      {"Reshape", Reshape}, {"Slice", Slice},         {"Split", Split},
      {"Squeeze", Squeeze}, {"Transpose", Transpose}, {"Unsqueeze", Unsqueeze},
  };
}

}  // namespace padless::onnx
