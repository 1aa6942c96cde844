// A graph inside an engine, which gives it new shapes at any time, from any thread, in whatever
// memory its user chose.
#ifndef PADLESS_SRC_GRAPH_HOSTING_HOSTED_GRAPH_H_
#define PADLESS_SRC_GRAPH_HOSTING_HOSTED_GRAPH_H_

#include <functional>
#include <list>
#include <mutex>
#include <span>

#include "src/graph/hosting/front_end.h"
#include "src/graph/plan/plan.h"

namespace padless::internal {

struct PackingHistory;

class HostedGraph {
 public:
  using Plan = std::shared_ptr<const GraphPlanImpl>;

  // The graphs that these have recorded. Weights that several use are packed once.
  static Result<std::vector<std::shared_ptr<const GraphImpl>>> BuildTogether(
      std::span<FrontEnd* const> builders, PackingHistory* history = nullptr);

  explicit HostedGraph(std::shared_ptr<const GraphImpl> graph) : graph_(std::move(graph)) {}

  // The plan for these inputs, and for these values of the size inputs. A few plans are
  // kept; `on_new` is called for one that had to be made.
  Result<Plan> PlanFor(const std::vector<ConstTensorView>& inputs,
                       const std::vector<int64_t>& sizes,
                       const std::function<void(const GraphPlanImpl&)>& on_new);

  // Unlike GraphPlan::Run, this takes tensors that are not aligned, and outputs that overlap
  // inputs. Those go through copies. allocate(bytes) is called once, for memory that lasts until
  // the return.
  static Status Run(const GraphPlanImpl& plan, std::vector<ConstTensorView> inputs,
                    const std::vector<TensorView>& outputs, const Executor& executor,
                    const std::function<void*(size_t)>& allocate, const Profiler& profiler = {});

 private:
  struct Entry {
    std::vector<int64_t> sizes;
    Plan plan;
    bool was_reused = false;
  };

  std::shared_ptr<const GraphImpl> graph_;
  std::mutex mutex_;
  std::list<Entry> plans_;  // The latest used comes first.
  uint64_t drops_ = 0;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_HOSTING_HOSTED_GRAPH_H_
