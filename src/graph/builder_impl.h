// What GraphBuilder's functions share: its handles, and adding nodes.
//
// A transposition adds no node; the handle remembers it. Most nodes then work on the axes as they
// were, so the transpositions that an importer puts around each convolution cancel out.
#ifndef PADLESS_SRC_GRAPH_BUILDER_IMPL_H_
#define PADLESS_SRC_GRAPH_BUILDER_IMPL_H_

#include <map>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/graph/node.h"
#include "src/runtime/float_mode.h"

namespace padless::internal {

// A node with its axes in another order.
struct Alias {
  NodeId node;
  AxisOrder order = kSameOrder;
};

class BuilderImpl {
 public:
  BuilderImpl(const Machine& machine, Precision precision);

  // The frame of each of GraphBuilder's functions. Unless there has been an error, it runs
  // body(impl), which returns a Result<T>, and keeps its error. An error is reported under the name
  // of the outermost call, since some functions are made of others.
  template <class T, class Body>
  static T Call(GraphBuilder& builder, const char* name, const Body& body) {
    if (!builder.status_.ok()) return {};
    const ScopedFloatMode mode(FloatMode::Default());
    T value = {};
    Status status = CatchOutOfMemory([&]() -> Status {
      PADLESS_ASSIGN_OR_RETURN(BuilderImpl* const impl, Of(builder));
      const Nesting nesting(*impl, name);
      Result<T> result = body(*impl);
      if (!result.ok()) return AtNode(impl->origin_, impl->calls_, result.status());
      value = *std::move(result);
      return {};
    });
    if (builder.status_.ok()) builder.status_ = std::move(status);
    return builder.status_.ok() ? value : T{};
  }

  Precision precision() const { return precision_; }
  GraphImpl& graph() { return graph_; }
  const Node& NodeOf(const Alias& x) const { return graph_.nodes[x.node]; }

  // From handles, which may be anything, and back.
  const Alias* Find(GraphValue x) const;
  Result<Alias> Read(GraphValue x) const;
  // These two widen 16-bit floats. The second refuses what is then not float32.
  Result<Alias> ReadWidened(GraphValue x);
  Result<Alias> ReadFloats(GraphValue x);
  Result<std::vector<SizeOperand>> Read(const std::vector<GraphSize>& sizes) const;
  GraphValue ValueOf(const Alias& x);
  GraphSize SizeOf(NodeId node);

  // The axis of x's node that `axis` of x is.
  Result<int> NodeAxis(const Alias& x, int axis) const;
  Result<std::array<bool, kMaxRank>> NodeAxes(const Alias& x, const std::vector<int>& axes) const;

  NodeId Add(Node node);
  // A node of the type and rank of `like`.
  template <class What>
  NodeId AddLike(NodeId like, What what, std::vector<NodeId> inputs,
                 std::vector<SizeOperand> sizes = {}) {
    return Add({std::move(what), std::move(inputs), std::move(sizes), graph_.nodes[like].type,
                graph_.nodes[like].rank});
  }
  Result<NodeId> AddConstant(const ConstTensorView& tensor);
  // Between float32 and a 16-bit float, either way. A constant gives a constant.
  Result<NodeId> AddCast(NodeId x, DataType type);

  // A node that is x when its axes are taken in `order`.
  Result<NodeId> NodeInOrder(const Alias& x, const AxisOrder& order = kSameOrder);
  // x with leading axes of size 1.
  Result<Alias> WithRank(const Alias& x, int rank);
  // The order of the value that is best left as it is, since a transposed one comes from an
  // operator.
  AxisOrder CommonOrder(const std::vector<Alias>& values) const;

  // `then`, once Prepare has found that `actual` equals `wanted`.
  Result<GraphSize> CheckedSize(const char* subject, GraphSize actual, GraphSize wanted,
                                GraphSize then);

 private:
  class Nesting {
   public:
    Nesting(BuilderImpl& impl, const char* name) : impl_(impl) {
      if (impl.depth_++ > 0) return;
      impl.origin_ = name;
      ++impl.calls_;
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --impl_.depth_; }

   private:
    BuilderImpl& impl_;
  };

  static Result<BuilderImpl*> Of(GraphBuilder& builder);

  GraphImpl graph_;
  Precision precision_;
  // A handle is this plus an index, so that another builder's are out of range.
  int64_t first_id_;
  std::vector<Alias> values_;
  std::vector<NodeId> sizes_;
  std::map<std::pair<NodeId, AxisOrder>, NodeId> transposed_;
  std::map<NodeId, NodeId> widened_;
  const char* origin_ = "";
  int calls_ = 0;
  int depth_ = 0;
};

// The length of x's last axis over `groups`, which Prepare checks to divide it.
Result<GraphSize> GroupWidth(GraphBuilder& builder, BuilderImpl& impl, GraphValue x,
                             int64_t groups);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_BUILDER_IMPL_H_
