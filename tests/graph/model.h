// A graph as a test holds it: nodes that can be replayed on a GraphBuilder, each with its reference
// results in a few trials. A trial is one set of inputs, with shapes of its own.
#ifndef PADLESS_TESTS_GRAPH_MODEL_H_
#define PADLESS_TESTS_GRAPH_MODEL_H_

#include <functional>
#include <string>
#include <vector>

#include "src/graph/hosting/front_end.h"
#include "tests/graph/estimate.h"

namespace padless::testing {

// The number of a node, and of its result.
using Id = int;

// A builder, and the results that it has given for the nodes so far.
struct Replay {
  Isa isa;
  internal::FrontEnd builder;
  std::vector<GraphValue> values = {};
};

using Comparison = internal::FrontEnd::Comparison;

// A GraphSize.
struct Size {
  Size(int64_t constant);  // NOLINT(google-explicit-constructor)

  std::string text;
  std::function<int64_t(int trial)> value;
  std::function<GraphSize(Replay&)> replay;
};

Size CombineSizes(BinaryOp op, const Size& a, const Size& b);

// The functions that return an Id are those of FrontEnd. They throw Misfit, and add nothing,
// unless the node suits every trial and its error bound is tight enough to show a fault.
class Model {
 public:
  struct Node {
    std::string text;
    DataType type;
    std::function<GraphValue(Replay&)> replay;
    std::vector<Estimate> results;  // For each trial.
  };

  explicit Model(int trials) : trials_(trials) {}

  int trials() const { return trials_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Id>& inputs() const { return inputs_; }
  const std::vector<Id>& outputs() const { return outputs_; }
  const Estimate& ResultOf(Id x, int trial) const { return nodes_[x].results[trial]; }
  const Shape& ShapeOf(Id x, int trial = 0) const { return ResultOf(x, trial).shape; }
  int RankOf(Id x) const { return ShapeOf(x).size(); }
  DataType TypeOf(Id x) const { return nodes_[x].type; }

  // One array for each trial.
  Id Input(DataType type, const std::vector<Array>& arrays);
  Id Constant(DataType type, const Array& array);
  Id Scalar(float value);
  void Output(Id x) { outputs_.push_back(x); }

  // The operator of `problem`, whose input and `prepare` are not used. If `shared`, or if the
  // builder has no function of its own for it, it goes through GraphBuilder::Apply. A max pool's
  // gradient needs a `forward_input` without error.
  Id Apply(Problem problem, Id x, bool shared = false, const std::vector<Size>& output_size = {},
           Id forward_input = -1);
  Id MatMul(Id x, const Array& weights, const Array& bias);
  Id BatchMatMul(Id a, Id b);
  // `weights` must be the problem's, without error, in that layout. The bias is not used.
  Id ConvolveByValue(Problem problem, Id x, Id weights, WeightLayout layout);

  Id Compare(Comparison comparison, Id a, Id b);
  Id Where(Id truth, Id yes, Id no);
  Id Broadcast(Id x, const std::vector<Size>& shape);
  Id Binary(BinaryOp op, Id a, Id b);
  Id Unary(UnaryOp op, Id x);
  Id Activate(Id x, const Activation& activation);
  Id HardSigmoid(Id x, float slope, float offset);
  Id Elu(Id x, float alpha);

  Id Quantize(Id x, const Quantization& quantization);
  Id Dequantize(Id x, const Quantization& quantization);
  // A cast to a 16-bit type, and one back to float32.
  Id CastDownAndUp(Id x, DataType type);

  Id Reduce(ReduceOp op, Id x, const std::vector<int>& axes);
  Id Softmax(Id x, int axis);
  Id Normalize(Id x, const std::vector<int>& axes, float epsilon);
  Id GroupNorm(Id x, int64_t groups, float epsilon);
  Id BatchNorm(Id x, const Array& mean, const Array& variance, float epsilon);

  Id Transpose(Id x, const std::vector<int>& order);
  Id ToChannelsLast(Id x);
  Id ToChannelsFirst(Id x);
  Id Reshape(Id x, const std::vector<Size>& shape);
  Id Concat(const std::vector<Id>& parts, int axis);
  Id Slice(Id x, int axis, const Size& begin, const Size& end, int64_t step = 1);
  // One of the parts that GraphBuilder::Split gives.
  Id SplitPart(Id x, int axis, const std::vector<Size>& lengths, size_t part);
  Id ShuffleChannels(Id x, int64_t groups);
  Id DepthToSpace(Id x, int64_t block, BlockOrder order);
  Id SpaceToDepth(Id x, int64_t block, BlockOrder order);

  Size SizeOf(Id x, int axis) const;

  // A new builder with all the nodes, and these as its outputs.
  Replay ReplayOn(Isa isa, const std::vector<Id>& outputs) const;
  // A line for each node, with its shape in that trial.
  std::string Listing(int trial) const;

 private:
  Id Add(std::string text, DataType type, std::function<GraphValue(Replay&)> replay,
         const std::function<Estimate(int trial)>& compute);
  // A node of one operand, whose type it keeps.
  Id AddOn(Id x, std::string text,
           std::function<GraphValue(internal::FrontEnd&, GraphValue)> replay,
           const std::function<Estimate(const Estimate&)>& compute);
  Id Float(Id x) const;
  int Axis(Id x, int axis) const;
  std::vector<int> Axes(Id x, std::vector<int> axes) const;

  int trials_;
  std::vector<Node> nodes_;
  std::vector<Id> inputs_;
  std::vector<Id> outputs_;
};

}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_MODEL_H_
