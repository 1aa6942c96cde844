// The nodes that only move elements.
#include "src/bindings/litert/scope.h"

namespace padless::litert {
namespace {

// Old converters leave the second input out, or give it another rank, and write the options.
GraphValue Reshape(Scope& s, const Node& node) {
  Ints shape;
  if (node.has_input(1) && s.model().ShapeOf(node.input(1)).size() == 1 &&
      s.model().TypeOf(node.input(1)) == DataType::kInt32) {
    shape = s.Integers(node.input(1));
  } else {
    const auto& p = node.params<TfLiteReshapeParams>();
    shape.assign(p.shape, p.shape + p.num_dimensions);
    if (shape == Ints{0}) shape.clear();
  }
  return s.Reshape(s.Stored(node.input(0)), {shape.begin(), shape.end()});
}

GraphValue Squeeze(Scope& s, const Node& node) {
  const auto& p = node.params<TfLiteSqueezeParams>();
  Require(p.num_squeeze_dims > 0, "its rank depends on its input's sizes");
  const GraphValue x = s.Stored(node.input(0));
  return s.DropAxes(x, AxesIn({p.squeeze_dims, p.squeeze_dims + p.num_squeeze_dims}, s.RankOf(x)));
}

GraphValue ExpandDims(Scope& s, const Node& node) {
  const GraphValue x = s.Stored(node.input(0));
  return s.InsertAxes(x, {AxisIn(s.Integers(node.input(1))[0], s.RankOf(x) + 1)});
}

GraphValue Transpose(Scope& s, const Node& node) {
  const GraphValue x = s.Stored(node.input(0));
  return s.Transpose(x, AxesIn(s.Integers(node.input(1)), s.RankOf(x)));
}

GraphValue Slice(Scope& s, const Node& node) {
  GraphValue x = s.Stored(node.input(0));
  const Ints begins = s.Integers(node.input(1));
  const Ints sizes = s.Integers(node.input(2));
  Require(std::ssize(begins) == s.RankOf(x) && sizes.size() == begins.size(), "a list is wrong");
  Require(std::ranges::min(begins) >= 0 && std::ranges::min(sizes) >= -1, "a bound is negative");
  for (int axis = 0; axis < std::ssize(begins); ++axis) {
    const GraphSize end = sizes[axis] < 0 ? s.SizeOf(x, axis) : s.Plus(begins[axis], sizes[axis]);
    s.AssertAtLeast("what SLICE leaves of an axis", s.Minus(s.SizeOf(x, axis), end), 0);
    x = s.Slice(x, axis, begins[axis], end);
  }
  return x;
}

GraphValue StridedSlice(Scope& s, const Node& node) {
  const auto& p = node.params<TfLiteStridedSliceParams>();
  GraphValue x = s.Stored(node.input(0));
  const Ints begins = s.Integers(node.input(1));
  const Ints ends = s.Integers(node.input(2));
  const Ints steps = s.Integers(node.input(3));
  Require(p.ellipsis_mask == 0 && p.new_axis_mask == 0 && !p.offset && std::ranges::min(steps) > 0,
          "it has an ellipsis, a new axis, an offset or a step backward");
  for (const Ints& list : {begins, ends, steps})
    Require(std::ssize(list) == s.RankOf(x), "it has not one bound for each axis");
  for (int axis = s.RankOf(x) - 1; axis >= 0; --axis) {
    const auto has = [axis](int mask) { return (mask >> axis & 1) != 0; };
    const int64_t begin = has(p.begin_mask) ? 0 : begins[axis];
    const int64_t end = has(p.end_mask) ? INT32_MAX : ends[axis];
    x = has(p.shrink_axis_mask) ? s.Pick(x, axis, begin)
                                : s.Slice(x, axis, begin, end, steps[axis]);
  }
  return x;
}

GraphValue Split(Scope& s, const Node& node) {
  const bool is_even = node.code == kTfLiteBuiltinSplit;
  const GraphValue x = s.Stored(node.input(is_even ? 1 : 0));
  const int axis = AxisIn(s.Integers(node.input(is_even ? 0 : 2))[0], s.RankOf(x));
  std::vector lengths(node.outputs.size(), s.Over(s.SizeOf(x, axis), std::ssize(node.outputs)));
  if (!is_even) lengths = s.LengthsWithRest(x, axis, s.Integers(node.input(1)));
  Require(lengths.size() == node.outputs.size(), "it has not one length for each output");
  const std::vector<GraphValue> parts = s.Split(x, axis, lengths);
  for (size_t i = 1; i < lengths.size(); ++i) s.Write(node.outputs[i], parts.at(i));
  return parts.at(0);
}

template <class Params, auto kMove>
GraphValue MoveBlocks(Scope& s, const Node& node) {
  const int block = node.params<Params>().block_size;
  return (s.*kMove)(s.Stored(node.input(0)), block, BlockOrder::kBlockMajor);
}

GraphValue BroadcastTo(Scope& s, const Node& node) {
  const Ints shape = s.Integers(node.input(1));
  return s.Broadcast(s.Stored(node.input(0)), {shape.begin(), shape.end()});
}

}  // namespace

std::vector<Row> MoveRows() {
  return {
      {kTfLiteBuiltinBroadcastTo, "BROADCAST_TO", 3, kStored, BroadcastTo},
      {kTfLiteBuiltinDepthToSpace, "DEPTH_TO_SPACE", 2, kStored,
       MoveBlocks<TfLiteDepthToSpaceParams, &Scope::DepthToSpace>},
      {kTfLiteBuiltinExpandDims, "EXPAND_DIMS", 1, kStored, ExpandDims},
      {kTfLiteBuiltinReshape, "RESHAPE", 1, kStored, Reshape},
      {kTfLiteBuiltinSlice, "SLICE", 8, kStored, Slice},
      {kTfLiteBuiltinSpaceToDepth, "SPACE_TO_DEPTH", 2, kStored,
       MoveBlocks<TfLiteSpaceToDepthParams, &Scope::SpaceToDepth>},
      {kTfLiteBuiltinSplit, "SPLIT", 5, kStored, Split},
      {kTfLiteBuiltinSplitV, "SPLIT_V", 3, kStored, Split},
      {kTfLiteBuiltinSqueeze, "SQUEEZE", 2, kStored, Squeeze},
      {kTfLiteBuiltinStridedSlice, "STRIDED_SLICE", 8, kStored, StridedSlice},
      {kTfLiteBuiltinTranspose, "TRANSPOSE", 9, kStored, Transpose},
  };
}

}  // namespace padless::litert
