// Describing a model, and XNNPACK's costs, to src/graph/partition/.
#include "src/bindings/litert/scope.h"

namespace padless::litert {
namespace {

// XNNPACK has our layout, so an edge only costs a tensor that neither side can fuse away. It has no
// Winograd, and LiteRT itself gathers the windows of 3-D convolutions.
constexpr internal::HostCosts kXnnpackCosts = {
    .partition = 2000,
    .node = 300,
    .fusable_element = 0.4,
    .convolution = {.direct = 0.001, .depthwise = 0.01, .winograd = 0.015, .gathering = 0.6},
    .vector_channels = 1,
    .edge_element = 0.05};

void DescribeWork(const Model& model, const Node& node, internal::HostNode& described) {
  const auto is = [&](auto... codes) { return ((node.code == codes) || ...); };
  const double outputs = model.Elements(node.outputs[0]);
  const bool is_depthwise = is(kTfLiteBuiltinDepthwiseConv2d);
  const bool is_3d = is(kTfLiteBuiltinConv3d, kTfLiteBuiltinConv3dTranspose);
  if (is(kTfLiteBuiltinFullyConnected, kTfLiteBuiltinReshape)) return;
  if (!is_depthwise && !is_3d && !is(kTfLiteBuiltinConv2d, kTfLiteBuiltinTransposeConv)) {
    described.fusable_elements = outputs;
    return;
  }
  Ints w = model.ShapeOf(node.input(1));
  w = is_3d ? Ints{w[4], w[3], w[0], w[1], w[2]} : Ints{w[0], w[3], w[1], w[2]};
  if (is_depthwise) std::swap(w[0], w[1]);
  const double depth = model.Elements(node.input(1)) / static_cast<double>(w[0]);
  const bool hops = !is(kTfLiteBuiltinConv2d) || node.params<TfLiteConvParams>().stride_width > 1;
  described.conv = {outputs * depth, w, is_depthwise ? w[0] : 1, hops};
}

// The values have the numbers of LiteRT's tensors.
internal::HostGraph Describe(const Model& model) {
  internal::HostGraph graph;
  for (int i = 0; i < model.tensor_count(); ++i)
    graph.values.push_back({{}, model.Elements(i), model.IsOutput(i)});
  for (const Node& node : model.nodes()) {
    internal::HostNode described = {.type = NameOf(node)};
    for (const int input : node.inputs) {
      if (input < 0) continue;
      const std::optional<size_t> producer = graph.values[input].producer;
      if (!model.IsConstant(input)) described.reads.push_back(input);
      if (model.IsConstant(input) && producer) described.unpackers.push_back(*producer);
    }
    for (const int output : node.outputs) {
      graph.values[output].producer = graph.nodes.size();
      if (model.IsConstant(output) && !model.IsOutput(output))
        described.role = internal::HostNode::Role::kUnpacksWeights;
    }
    try {
      Require(!described.reads.empty(), "all its inputs are constant");
      Scope scope(model, {});
      Translate(scope, node);
      DescribeWork(model, node, described);
    } catch (const Declined& reason) {
      described.obstacle = reason.what();
    }
    graph.nodes.push_back(std::move(described));
  }
  return graph;
}

}  // namespace

std::vector<int> ClaimNodes(const Model& model, const HostOptions& options) {
  internal::HostGraph graph = Describe(model);
  const auto costs = options.claims_all ? std::nullopt : std::optional(kXnnpackCosts);
  const std::vector<internal::Partition> partitions = ChoosePartitions(graph, costs);
  if (options.logs) std::fputs(DescribeChoice(graph, partitions).c_str(), stderr);
  std::vector<int> claimed;
  for (const size_t i : NodesToTake(graph)) claimed.push_back(model.nodes()[i].index);
  return claimed;
}

}  // namespace padless::litert
