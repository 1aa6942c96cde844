// A graph in a host that lends it no threads, no memory and no log, and that sizes its tensors
// before it runs them. Its functions throw on failure, and are for one thread at a time.
#ifndef PADLESS_SRC_GRAPH_HOSTING_UNAIDED_GRAPH_H_
#define PADLESS_SRC_GRAPH_HOSTING_UNAIDED_GRAPH_H_

#include <optional>

#include "src/graph/hosting/host_options.h"
#include "src/graph/hosting/hosted_graph.h"
#include "src/runtime/memory.h"

namespace padless::internal {

// What the graphs of one model share. They run one after the other.
struct UnaidedContext {
  HostOptions options;
  AlignedBytes workspace = {};
  size_t workspace_bytes = 0;
};

class UnaidedGraph {
 public:
  explicit UnaidedGraph(UnaidedContext& context) : context_(context) {}

  // Whether it has been built, for inputs of these ranks.
  bool Takes(const std::vector<TensorView>& inputs) const;
  void Build(FrontEnd& recorded);
  // Returns the outputs' shapes.
  const std::vector<Shape>& Prepare(const std::vector<TensorView>& inputs);
  // On as many threads as the options say, or else as the host has.
  void Run(const std::vector<TensorView>& inputs, const std::vector<TensorView>& outputs,
           int host_threads);

 private:
  UnaidedContext& context_;
  std::optional<HostedGraph> graph_;
  HostedGraph::Plan plan_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_HOSTING_UNAIDED_GRAPH_H_
