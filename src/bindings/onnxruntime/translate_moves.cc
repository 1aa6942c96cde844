// Nodes that only move a tensor's elements.
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

GraphValue Identity(Scope& s, const Node& node) { return s.Tensor(node.input(0)); }

// Exporters work out the scale of attention from a size. Other sizes are cast to go through floats
// and back, where a fused multiply-add of ours could change the result.
GraphValue SizeToFloat(Scope& s, const Node& node) {
  const Form form = s.Sizes(node.input(0));
  Require(!form.foreign && form.sizes.value().size() == 1 && IsFloat(node.output()) &&
              std::ranges::all_of(node.output().GetConsumers(), ReaderIsOneOf("Pow Sqrt")),
          "it converts from integers");
  return s.Reshape(s.Number(form.sizes.value()[0].value), std::vector<GraphSize>(form.rank, 1));
}

// Converters put Casts around the nodes that 16 bits would spoil, so rounding there could overflow
// where the CPU provider, which computes in float too, does not. Only a round trip rounds.
GraphValue Cast(Scope& s, const Node& node) {
  node.Ignore({"to", "saturate", "round_mode"});
  const Value input = node.input(0);
  const Value output = node.output();
  const Form* const known = s.KnownForm(input);
  if (IsInteger(input) && (known == nullptr || !known->kept_in_floats)) return SizeToFloat(s, node);
  const GraphValue x = s.Tensor(input);
  if (IsTruth(input) && IsFloat(output)) return s.TruthAsFloat(x);
  if (IsTruth(output) && !IsTruth(input))
    return s.Compare(Scope::Comparison::kNotEqual, x, s.Scalar(0));
  if (TypeOf(input) == TypeOf(output) || IsKeptInFloats(s, node)) return x;
  Require(IsFloat(output) && !IsByte(input), "it converts to or from integers");
  if (!std::ranges::all_of(output.GetConsumers(), ReaderIsOneOf("Cast"))) return x;
  return s.Cast(s.Cast(x, TypeOf(output).value()), DataType::kFloat32);
}

GraphValue Reshape(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const std::vector<GraphSize> shape = ValuesOf(s.Sizes(node.input(1)).sizes.value());
  return node.Int("allowzero", 0) != 0 ? s.Reshape(x, shape) : s.ReshapeKeeping(x, shape);
}

GraphValue Flatten(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const int64_t axis = node.Int("axis", 1);
  return s.Flatten(x, axis == s.Rank(x) ? s.Rank(x) : AxisIn(axis, s.Rank(x)));
}

GraphValue Squeeze(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const Ints axes = s.IntList(node, "axes", 1);
  Require(!axes.empty(), "its result's rank depends on the sizes");
  return s.DropAxes(x, AxesIn(axes, s.Rank(x)));
}

GraphValue Unsqueeze(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const Ints axes = s.IntList(node, "axes", 1);
  return s.InsertAxes(x, AxesIn(axes, s.Rank(x) + std::ssize(axes)));
}

GraphValue Transpose(Scope& s, const Node& node) {
  if (const Ints order = node.IntList("perm"); !order.empty()) {
    return s.Transpose(s.Tensor(node.input(0), order.size()), AxesIn(order, std::ssize(order)));
  }
  const GraphValue x = s.Tensor(node.input(0));
  const std::vector<int> axes = AxesFrom(0, s.Rank(x));
  return s.Transpose(x, {axes.rbegin(), axes.rend()});
}

GraphValue Concat(Scope& s, const Node& node) {
  std::vector<GraphValue> parts;
  for (const Value& input : node.inputs()) {
    // The CPU provider skips an empty part, whatever its other sizes are.
    Require(std::ranges::count(DeclaredShape(input).value_or(Ints()), 0) == 0, "a part is empty");
    parts.push_back(s.Tensor(input));
  }
  return s.Concat(parts, AxisIn(node.Int("axis", 0), s.Rank(parts.at(0))));
}

std::vector<GraphSize> SizesOrAttribute(Scope& s, const Node& node, const std::string& name,
                                        size_t index) {
  if (node.has_input(index)) return ValuesOf(s.Sizes(node.input(index)).sizes.value());
  const Ints list = node.IntList(name);
  return {list.begin(), list.end()};
}

GraphValue Slice(Scope& s, const Node& node) {
  GraphValue x = s.Tensor(node.input(0));
  const std::vector<GraphSize> starts = SizesOrAttribute(s, node, "starts", 1);
  const std::vector<GraphSize> ends = SizesOrAttribute(s, node, "ends", 2);
  std::vector<int> axes = AxesIn(s.IntList(node, "axes", 3), s.Rank(x));
  if (axes.empty()) axes = AxesFrom(0, static_cast<int>(starts.size()));
  const Ints steps = node.has_input(4) ? s.IntList(node.input(4)) : Ints(axes.size(), 1);
  Require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "its lists differ in length");
  for (size_t i = 0; i < axes.size(); ++i) x = s.Slice(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

GraphValue Split(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const int axis = AxisIn(node.Int("axis", 0), s.Rank(x));
  const int64_t count = std::ssize(node.outputs());
  Require(node.Int("num_outputs", count) == count, "num_outputs is not the number of outputs");
  std::vector<GraphSize> lengths = SizesOrAttribute(s, node, "split", 1);
  if (lengths.empty()) lengths = s.EvenLengths(x, axis, count);
  const std::vector<GraphValue> parts = s.Split(x, axis, lengths);
  Require(std::ssize(parts) == count, "its lengths do not match its outputs");
  for (int64_t i = 0; i < count; ++i) {
    if (node.outputs()[i] != nullptr) s.Define(node.outputs()[i], parts[i]);
  }
  return {};
}

// Of one constant index, as for x[:, 0].
GraphValue Gather(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  const int axis = AxisIn(node.Int("axis", 0), s.Rank(x));
  const Ints indices = s.IntList(node.input(1));
  Require(indices.size() == 1, "it does not take one index");
  const GraphValue part = s.Pick(x, axis, indices[0]);
  return s.Sizes(node.input(1)).rank == 0 ? part : s.InsertAxes(part, {axis});
}

GraphValue Expand(Scope& s, const Node& node) {
  const GraphValue x = s.Tensor(node.input(0));
  std::vector<GraphSize> shape = ValuesOf(s.Sizes(node.input(1)).sizes.value());
  shape.insert(shape.begin(), std::max<int64_t>(s.Rank(x) - std::ssize(shape), 0), 1);
  return s.Broadcast(x, shape);
}

GraphValue MoveBlocks(Scope& s, const Node& node) {
  const std::string mode = node.Text("mode", "DCR");
  Require(mode == "DCR" || mode == "CRD", "its mode is unknown");
  const BlockOrder order = mode == "DCR" ? BlockOrder::kBlockMajor : BlockOrder::kChannelMajor;
  const GraphValue x = s.ToChannelsLast(s.Tensor(node.input(0), 4));
  const int64_t block = node.Int("blocksize", 0);
  Require(block > 0, "its blocks are empty");
  return s.ToChannelsFirst(node.type() == "DepthToSpace" ? s.DepthToSpace(x, block, order)
                                                         : s.SpaceToDepth(x, block, order));
}

}  // namespace

std::vector<Row> MoveRows() {
  return {
      {"Cast", 6, 28, Cast},
      {"Concat", 4, 13, Concat},
      {"DepthToSpace", 1, 28, MoveBlocks},
      {"Expand", 8, 13, Expand},
      {"Flatten", 1, 25, Flatten},
      {"Gather", 1, 13, Gather},
      {"Identity", 1, 25, Identity},
      {"Reshape", 5, 25, Reshape},
      {"Slice", 1, 13, Slice},
      {"SpaceToDepth", 1, 28, MoveBlocks},
      {"Split", 1, 18, Split},
      {"Squeeze", 1, 25, Squeeze},
      {"Transpose", 1, 25, Transpose},
      {"Unsqueeze", 1, 25, Unsqueeze},
  };
}

}  // namespace padless::onnx
