// The builder that an engine's front end translates onto. It has the public builder's functions,
// and those that only make sense inside an engine.
//
// Recording reads no weights, so a front end asks whether a node can be run by recording it and
// looking at status(). The tensors that it lends must last until the graph is built.
#ifndef PADLESS_SRC_GRAPH_HOSTING_FRONT_END_H_
#define PADLESS_SRC_GRAPH_HOSTING_FRONT_END_H_

#include <vector>

#include "padless/graph.h"
#include "src/graph/model/node.h"

namespace padless::internal {

class BuilderImpl;

// The body of FrontEnd::Convolve. `result` is float32, or int32 for sums that are known to fit.
Result<NodeId> RecordStoredConv(BuilderImpl& b, GraphValue x, StoredConv conv, DataType result,
                                const std::vector<GraphSize>& output_size = {});

class FrontEnd : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  // It is called after each reading of a convolution's weights, while the graph is recorded and
  // built. A host may then page them out, so that memory never holds them beside their packed form.
  std::function<void()> release_weights = [] {};

  // A constant that is dense and aligned.
  GraphValue Lend(const ConstTensorView& tensor);

  // These take and give real values. They multiply in 8 bits where x comes from Dequantize and the
  // weights allow it. The matrix is [in, out], or [out, in] if `transposed`.
  GraphValue Convolve(GraphValue x, StoredConv conv,
                      const std::vector<GraphSize>& output_size = {});
  GraphValue MultiplyByMatrix(GraphValue x, StoredTensor matrix, bool transposed,
                              const std::vector<double>& bias);

  // A convolution whose weights are a value of the graph, in the layout kOIHW, kOHWI or k1HWO; or
  // if `transposed`, in kIOHW or kOHWI. Of the options, it takes the window, the groups and the
  // output padding.
  GraphValue ConvolveByValue(GraphValue x, GraphValue weights, WeightLayout layout,
                             const ConvOptions& options, bool transposed = false);
  // As BatchMatMul, but as in NumPy either may be a list.
  GraphValue MultiplyValues(GraphValue a, GraphValue b);

  struct Attention {
    // All three are [..., tokens, width]. Neighbouring heads of the queries may share one of the
    // keys and values, if `groups_heads`; the heads are then the axis before the tokens.
    GraphValue queries;
    GraphValue keys;
    GraphValue values;
    bool groups_heads = false;
    GraphValue scale = {};  // Without one, 1 / sqrt(width).
    GraphValue mask = {};   // It is added to the scores.
    float masked_below = SoftmaxNode().masked_below;
  };
  GraphValue Attend(Attention attention);

  // The exact sums of 8-bit weights times the steps of 8-bit x from a zero point, as int32 or as
  // float32. Where the zero point is a value of the graph, they are floats.
  GraphValue SumProducts(GraphValue x, const Quantization& steps, StoredConv conv, DataType sums);
  GraphValue SumProducts(GraphValue x, GraphValue zero_point, DataType bytes, StoredConv conv);

  // To uint8, over the range that x and 0 span in this run. The last two are of rank 0.
  struct Quantized {
    GraphValue bytes;
    GraphValue scale;
    GraphValue zero_point;
  };
  Quantized QuantizeToRange(GraphValue x);

  // As Resize, in PyTorch's arithmetic; see ResampledAxis::ByStep. The options have no scales.
  GraphValue ResizeBySteps(GraphValue x, ResizeOptions options, const std::vector<float>& steps,
                           const std::vector<GraphSize>& output_size);

  // As BroadcastNode.
  GraphValue Broadcast(GraphValue x, const std::vector<GraphSize>& shape);
  // Any function from floats to floats that needs no curve.
  GraphValue Evaluate(kernels::Function function, const std::vector<GraphValue>& operands);
  // `usual` where the sizes of each pair in `equal` agree, and otherwise `general`. The two have
  // one type and rank, and only one is computed.
  GraphValue Either(const std::vector<GraphSize>& equal, GraphValue usual, GraphValue general);

  // ---- Truth values. They are uint8, and 0 or 1, as in every host's tensors.

  enum class Comparison { kLess, kLessOrEqual, kEqual, kNotEqual, kGreaterOrEqual, kGreater };
  GraphValue Compare(Comparison comparison, GraphValue a, GraphValue b);
  GraphValue TruthAsFloat(GraphValue truth) { return Dequantize(truth, {DataType::kUint8}); }
  // Between floats.
  GraphValue Where(GraphValue truth, GraphValue yes, GraphValue no);

  // ---- What every engine has a node for, and the graph needs none.

  // These two name axes of the larger shape, each once. Only axes of size 1 can be dropped.
  GraphValue DropAxes(GraphValue x, const std::vector<int>& axes);
  GraphValue InsertAxes(GraphValue x, const std::vector<int>& axes);
  GraphValue SwapLastAxes(GraphValue x);
  // The axes before `axis` become one, and so do the others.
  GraphValue Flatten(GraphValue x, int axis);
  // As Reshape, but a size of 0 stands for x's own on that axis.
  GraphValue ReshapeKeeping(GraphValue x, std::vector<GraphSize> shape);
  // As x[:, index] in NumPy, for the axis in the place of the second.
  GraphValue Pick(GraphValue x, int axis, int64_t index);
  // The inverse of DepthToSpace, for two spatial axes.
  GraphValue SpaceToDepth(GraphValue x, int64_t block, BlockOrder order);
  // Equal lengths that make up the axis, but for a shorter last one.
  std::vector<GraphSize> EvenLengths(GraphValue x, int axis, int64_t count);
  // The given lengths, where a -1 stands for what the others leave of the axis.
  std::vector<GraphSize> LengthsWithRest(GraphValue x, int axis, const std::vector<int64_t>& given);
  // A channels-first x, to a shape that as a rule keeps its batch and its channels.
  GraphValue ResizeToShape(GraphValue x, const ResizeOptions& options,
                           const std::vector<GraphSize>& shape);

  // ---- Sizes

  std::vector<GraphSize> ShapeOf(GraphValue x);
  GraphSize Plus(GraphSize a, GraphSize b) { return CombineSizes(BinaryOp::kAdd, a, b); }
  GraphSize Minus(GraphSize a, GraphSize b) { return CombineSizes(BinaryOp::kSubtract, a, b); }
  GraphSize Times(GraphSize a, GraphSize b) { return CombineSizes(BinaryOp::kMultiply, a, b); }
  GraphSize Over(GraphSize a, GraphSize b) { return CombineSizes(BinaryOp::kDivide, a, b); }

  // A float of rank 0.
  GraphValue Number(GraphSize size);

  // Sizes that cross the graph's edge. They select a plan and are read from one, as shapes are.
  GraphSize SizeInput();
  void SizeOutput(GraphSize size);
  // Prepare fails, with a message that starts with `subject`, where the size is less.
  void AssertAtLeast(const char* subject, GraphSize size, int64_t least);
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_HOSTING_FRONT_END_H_
