// What GraphBuilder's functions share. They check their arguments and record nodes, exactly as they
// were asked for. All that makes a graph faster is left to the passes.
#ifndef PADLESS_SRC_GRAPH_MODEL_BUILDER_IMPL_H_
#define PADLESS_SRC_GRAPH_MODEL_BUILDER_IMPL_H_

#include <map>
#include <utility>
#include <vector>

#include "src/base/function_ref.h"
#include "src/base/limits.h"
#include "src/graph/model/constants.h"
#include "src/graph/model/writer.h"

namespace padless::internal {

class BuilderImpl : public NodeWriter {
 public:
  BuilderImpl(const Machine& machine, Precision precision);

  // The frame of each of GraphBuilder's functions. Unless there has been an error, it runs
  // body(impl), which returns a Result of a NodeId or of a SizeOperand. It keeps the error, and
  // returns a handle. An error is reported under the name of the outermost call, since some
  // functions are made of others.
  template <class Body>
  [[gnu::cold]] static auto Record(GraphBuilder& builder, const char* name, const Body& body) {
    decltype(builder.impl_->HandleOf(*body(*builder.impl_))) handle;
    const bool succeeded = Call(builder, name, [&](BuilderImpl& impl, Status& error) {
      const auto result = body(impl);
      error = result.status();
      if (result.ok()) handle = impl.HandleOf(*result);
    });
    return succeeded ? handle : decltype(handle)();
  }

  // What was recorded, or the first error. The builder is then as if new.
  static Result<GraphImpl> TakeGraph(GraphBuilder& builder);

  GraphImpl& graph() { return recorded_; }
  Constants& constants() { return constants_; }

  GraphValue HandleOf(NodeId id) const { return {first_id_ + id}; }
  GraphSize HandleOf(SizeOperand size) const;

  // From handles, which may be anything. Find gives kNoNode for one that is not a tensor of ours.
  NodeId Find(GraphValue x) const;
  Result<NodeId> Read(GraphValue x) const;
  // These two widen 16-bit floats. The second refuses what is then not float32.
  Result<NodeId> ReadWidened(GraphValue x);
  Result<NodeId> ReadFloats(GraphValue x);
  Result<std::vector<SizeOperand>> ReadSizes(const std::vector<GraphSize>& sizes) const;
  // These count a negative axis of x from the end.
  Result<int> ReadAxis(NodeId x, int axis) const;
  Result<AxisSet> ReadAxes(NodeId x, const std::vector<int>& axes) const;

  // Between float32 and a 16-bit float, either way.
  NodeId Cast(NodeId x, DataType type);

 private:
  // Returns whether the builder is still without an error.
  static bool Call(GraphBuilder& builder, const char* name,
                   FunctionRef<BuilderImpl&, Status&> body);
  bool IsOurs(int64_t id) const {
    return Contains({first_id_, first_id_ + std::ssize(recorded_.nodes)}, id);
  }

  GraphImpl recorded_;
  // A handle is this plus a node's number, so that another builder's are out of range.
  int64_t first_id_;
  Constants constants_;
  std::map<NodeId, NodeId> widened_;
  const char* outermost_ = "";
  int calls_ = 0;
  int depth_ = 0;
};

// x[..., in] times a matrix, as a pointwise convolution whose pixels are all the other axes.
// convolve(input, spatial_rank) adds that convolution, and returns a Result of its node.
template <class Convolve>
Result<NodeId> WriteProduct(NodeWriter& w, NodeId x, int64_t outputs, const Convolve& convolve) {
  const int rank = w[x].rank;
  if (rank < 1) return Invalid("rank is 0; it must be at least 1");
  if (rank >= 3 && rank <= kMaxSpatialRank + 2) return convolve(x, rank - 2);
  std::vector<SizeOperand> shape = w.ShapeOf(x);
  const NodeId line = w.Reshape(x, {{1}, w.Product(shape, 0, rank - 1), shape.back()});
  PADLESS_ASSIGN_OR_RETURN(const NodeId product, convolve(line, 1));
  shape.back() = {outputs};
  return w.Reshape(product, shape);
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_MODEL_BUILDER_IMPL_H_
