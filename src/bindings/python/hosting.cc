// What a front end that is written in Python needs of src/graph/. It is for padless.torch alone, so
// it trusts the addresses that it gets.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include "src/bindings/python/module.h"
#include "src/graph/hosting/hosted_graph.h"
#include "src/graph/partition/partition.h"
#include "src/graph/passes/rewriter.h"
#include "src/runtime/memory.h"

namespace padless::python {
namespace {

using internal::FrontEnd;
using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;
// Dense floats: their address and their shape.
using Floats = std::pair<uintptr_t, Ints>;

void* At(uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

TensorView ViewOf(const Floats& floats) {
  return {At(floats.first), DataType::kFloat32, floats.second};
}

size_t DigestSamples(const std::vector<std::pair<uintptr_t, size_t>>& ranges) {
  std::string samples;
  for (const auto& [address, bytes] : ranges) {
    const size_t length = std::min<size_t>(bytes, 16);
    for (const size_t offset : {size_t{0}, (bytes - length) / 2, bytes - length})
      samples.append(static_cast<const char*>(At(address + offset)), length);
  }
  return internal::Digest(samples.data(), samples.size());
}

struct Hosted {
  Hosted(std::shared_ptr<const internal::GraphImpl> built, internal::PackingHistory::Convs used)
      : graph(std::move(built)), convs(std::move(used)) {}

  internal::HostedGraph graph;
  internal::PackingHistory::Convs convs;
};

std::unique_ptr<Hosted> Host(FrontEnd& builder, const std::vector<const Hosted*>& earlier) {
  internal::PackingHistory history;
  for (const Hosted* const other : earlier)
    history.earlier.insert(other->convs.begin(), other->convs.end());
  const auto built = CheckedWithoutGil(
      [&] { return internal::HostedGraph::BuildTogether(std::array{&builder}, &history); });
  return std::make_unique<Hosted>(built.front(), std::move(history.used));
}

// A graph fitted to its sizes. It has no use for its tensors' addresses until it runs.
struct HostedPlan {
  internal::HostedGraph::Plan plan;
};

HostedPlan PlanFor(Hosted& hosted, const std::vector<Ints>& shapes, const Ints& sizes) {
  std::vector<ConstTensorView> inputs;
  inputs.reserve(shapes.size());
  for (const Ints& shape : shapes) inputs.emplace_back(nullptr, DataType::kFloat32, shape);
  return {
      CheckedWithoutGil([&] { return hosted.graph.PlanFor(inputs, sizes, [](const auto&) {}); })};
}

void RunHosted(const HostedPlan& hosted, const std::vector<uintptr_t>& addresses, Threads threads) {
  const internal::GraphPlanImpl& plan = *hosted.plan;
  if (addresses.size() != plan.edges()) throw nb::value_error("each edge needs one address");
  auto address = addresses.begin();
  std::vector<ConstTensorView> inputs;
  std::vector<TensorView> outputs;
  inputs.reserve(plan.input_shapes.size());
  outputs.reserve(plan.output_shapes.size());
  for (size_t i = 0; const Shape& shape : plan.input_shapes)
    inputs.emplace_back(At(*address++), plan.graph->nodes[plan.graph->inputs[i++]].type, shape);
  for (size_t i = 0; const Shape& shape : plan.output_shapes)
    outputs.emplace_back(At(*address++), plan.output_types[i++], shape);
  Check([&] {
    const nb::gil_scoped_release released;
    internal::AlignedBytes workspace;
    return internal::HostedGraph::Run(
        plan, std::move(inputs), outputs, ExecutorOf(threads), [&](size_t bytes) {
          workspace = internal::AllocateAligned(static_cast<int64_t>(bytes));
          return workspace.get();
        });
  }());
}

// A node is the values that it reads, and HostNode::fusable_elements. A value is the first three
// fields of a HostValue. The costs are the first three of HostCosts, for a host that fuses nothing.
// This returns the nodes of each partition, and each node's obstacle.
std::pair<std::vector<std::vector<size_t>>, std::vector<std::string>> ChoosePartitions(
    const std::vector<std::pair<std::vector<size_t>, double>>& nodes,
    const std::vector<std::tuple<std::optional<size_t>, double, bool>>& values,
    const std::optional<std::tuple<double, double, double>>& costs) {
  internal::HostGraph graph;
  for (const auto& [reads, elements] : nodes)
    graph.nodes.push_back({.reads = reads, .fusable_elements = elements});
  for (const auto& [producer, elements, is_output] : values)
    graph.values.push_back({producer, elements, is_output});
  std::optional<internal::HostCosts> host;
  if (costs) {
    const auto [partition, node, element] = *costs;
    host = {partition, node, element, {}, 0, /*fuses=*/false};
  }
  std::pair<std::vector<std::vector<size_t>>, std::vector<std::string>> chosen;
  for (const auto& partition : internal::ChoosePartitions(graph, host))
    chosen.first.push_back(partition.nodes);
  for (const auto& node : graph.nodes) chosen.second.push_back(node.obstacle);
  return chosen;
}

void BindFrontEnd(nb::module_& m) {
  nb::class_<FrontEnd, GraphBuilder>(m, "FrontEnd", "As FrontEnd in src/graph/hosting/.")
      .def("__init__",
           [](FrontEnd* self, nb::handle precision) {
             new (self) FrontEnd({.precision = Parse<Precision>("precision", precision)});
           })
      .def("convolve",
           [](FrontEnd& b, GraphValue x, const Floats& weights, Reals bias, bool transposed,
              const nb::kwargs& options) {
             const WeightLayout layout = transposed ? WeightLayout::kIOHW : WeightLayout::kOIHW;
             // GCC frees a member twice if a later one's initializer throws, so this comes first.
             const auto parsed = Parse<ConvOptions>("a convolution", options);
             return Added(
                 b,
                 b.Convolve(x, {{ViewOf(weights)}, layout, std::move(bias), parsed, transposed}));
           })
      .def("multiply_by_matrix",
           [](FrontEnd& b, GraphValue x, const Floats& matrix, const Reals& bias, bool transposed) {
             return Added(b, b.MultiplyByMatrix(x, {ViewOf(matrix)}, transposed, bias));
           })
      .def("convolve_by_value",
           [](FrontEnd& b, GraphValue x, GraphValue weights, bool transposed,
              const nb::kwargs& options) {
             const WeightLayout layout = transposed ? WeightLayout::kIOHW : WeightLayout::kOIHW;
             return Added(
                 b, b.ConvolveByValue(x, weights, layout,
                                      Parse<ConvOptions>("a convolution", options), transposed));
           })
      .def("multiply_values",
           [](FrontEnd& b, GraphValue x, GraphValue y) { return Added(b, b.MultiplyValues(x, y)); })
      .def(
          "attend",
          [](FrontEnd& b, GraphValue queries, GraphValue keys, GraphValue values, bool groups_heads,
             std::optional<GraphValue> scale, std::optional<GraphValue> mask) {
            // PyTorch gives zeros to a query whose scores are all -infinity.
            return Added(
                b, b.Attend({queries, keys, values, groups_heads, scale.value_or(GraphValue()),
                             mask.value_or(GraphValue()), std::numeric_limits<float>::lowest()}));
          },
          "queries"_a, "keys"_a, "values"_a, "groups_heads"_a, "scale"_a.none(), "mask"_a.none())
      .def("compare",
           [](FrontEnd& b, int comparison, GraphValue x, GraphValue y) {
             return Added(b, b.Compare(FrontEnd::Comparison{comparison}, x, y));
           })
      .def("where", [](FrontEnd& b, GraphValue truth, GraphValue yes,
                       GraphValue no) { return Added(b, b.Where(truth, yes, no)); })
      .def("resize_by_steps",
           [](FrontEnd& b, GraphValue x, const std::vector<float>& steps, Sizes size,
              const nb::kwargs& options) {
             return Added(
                 b, b.ResizeBySteps(x, Parse<ResizeOptions>("the node", options), steps, size));
           })
      .def("lend",
           [](FrontEnd& b, const Floats& tensor) { return Added(b, b.Lend(ViewOf(tensor))); })
      .def("broadcast",
           [](FrontEnd& b, GraphValue x, Sizes shape) { return Added(b, b.Broadcast(x, shape)); })
      .def("size_input", [](FrontEnd& b) { return Added(b, b.SizeInput()); })
      .def("host", Host);
}

}  // namespace

void BindHosting(nb::module_& m) {
  BindFrontEnd(m);
  nb::class_<Hosted>(m, "HostedGraph", "What FrontEnd.host builds.").def("plan", PlanFor);
  nb::class_<HostedPlan>(m, "HostedPlan", "Such a graph, fitted to its sizes.")
      .def("run", RunHosted)
      .def("output_shapes",
           [](const HostedPlan& hosted) {
             nb::list shapes;
             for (const Shape& shape : hosted.plan->output_shapes) shapes.append(ToTuple(shape));
             return shapes;
           })
      .def("describe", [](const HostedPlan& hosted) { return DescribePlan(*hosted.plan); });
  m.def("choose_partitions", ChoosePartitions, "nodes"_a, "values"_a, "costs"_a.none(),
        "As ChoosePartitions in src/graph/partition/.");
  m.def(
      "digest",
      [](uintptr_t address, size_t bytes) {
        const nb::gil_scoped_release released;
        return internal::Digest(At(address), bytes);
      },
      "A hash of so many bytes from an address.");
  m.def("digest_samples", DigestSamples,
        "A hash of the start, the middle and the end of each range, given as address and bytes.");
}

}  // namespace padless::python
