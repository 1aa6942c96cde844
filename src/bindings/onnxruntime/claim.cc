// Describing a model, and the CPU provider's costs, to src/graph/partition/.
#include <numeric>

#include "src/bindings/onnxruntime/translate.h"
#include "src/graph/partition/partition.h"

namespace padless::onnx {
namespace {

using internal::HostNode;

// These come from lone layers, timed with and without the plugin. The CPU provider is about as
// good as we are at a matrix product and at a direct 2-D convolution, but has no Winograd.
constexpr internal::HostCosts kCpuProviderCosts = {
    .partition = 6000,
    .node = 1500,
    .fusable_element = 0.4,
    .convolution = {.direct = 0.001, .depthwise = 0.03, .winograd = 0.015, .gathering = 0.6},
    .vector_channels = 8};

double Elements(Value value, bool counts_channels = true) {
  Ints shape = DeclaredShape(value).value_or(Ints{1, -1, -1, -1});
  if (!counts_channels && shape.size() > 1) shape[1] = 1;
  return internal::LikelyElements(shape);
}

internal::HostConv DescribeConv(const Node& node) {
  const Value weights = node.input(node.type() == "QLinearConv" ? 3 : 1);
  const bool transposed = node.type() == "ConvTranspose";
  const double pixels = Elements(transposed ? node.input(0) : node.output(), false);
  Ints shape = DeclaredShape(weights).value_or(Ints(4, -1));
  std::ranges::replace(shape, -1, internal::kLikelySize);
  return {Elements(weights) * pixels, shape, node.Int("group", 1),
          !AllAre<int64_t>(node.IntList("strides"), 1),
          transposed || node.type() == "ConvInteger" || !IsFixed(weights)};
}

// The scores of an Attention, for each element of its output.
double KeysOverWidth(const Node& node) {
  const Ints keys = DeclaredShape(node.input(1)).value_or(Ints(4, -1));
  constexpr int64_t kLikelyKeys = 1024;
  const int64_t count = keys[keys.size() - 2] < 0 ? kLikelyKeys : keys[keys.size() - 2];
  const int64_t heads = keys.size() == 3 ? node.Int("kv_num_heads", 1) : 1;
  return static_cast<double>(count * heads) /
         static_cast<double>(keys.back() > 0 ? keys.back() : internal::kLikelySize * heads);
}

// For HostNode::slow_elements. These too come from lone nodes, and are about half of what was
// timed.
double SlownessOf(const Node& node) {
  const std::string& type = node.type();
  if (IsOneOf(type, "Mish Softplus")) return 50;
  if (IsOneOf(type, "Elu Log PRelu Selu")) return 10;
  if (type == "DepthToSpace" || (type == "Resize" && node.Text("mode", "") == "linear")) return 4;
  if (type == "Softmax" && node.version() >= 13 && node.Int("axis", -1) == 1 &&
      DeclaredShape(node.output()).value_or(Ints()).size() > 2) {
    return 20;
  }
  // The CPU provider writes the scores of attention whole, and reads them several times.
  if (type == "Softmax")
    return std::ranges::all_of(node.output().GetConsumers(), ReaderIsOneOf("MatMul")) ? 1 : 0;
  if (type == "Attention") return KeysOverWidth(node);
  // We move computed weights twice before we use them.
  if (IsOneOf(type, "Conv ConvTranspose") && !IsFixed(node.input(1)))
    return -2 * Elements(node.input(1)) / std::max(Elements(node.output()), 1.0);
  if (type == "ConvInteger" && node.has_input(2) && !IsFixed(node.input(2))) {
    const auto outputs = static_cast<double>(std::max<int64_t>(DeclaredSize(node.input(1), 0), 1));
    return 0.04 * Elements(node.input(1)) / outputs - 5;  // Its zero point's share costs us a pass.
  }
  if (type == "GlobalLpPool") return 50 * Elements(node.input(0), false);
  if (!IsOneOf(type, "AveragePool LpPool MaxPool")) return 0;
  const Ints kernel = node.IntList("kernel_shape");
  const double taps = std::accumulate(kernel.begin(), kernel.end(), 1.0, std::multiplies<double>());
  const bool is_blocked = kernel.size() == 2 && DeclaredSize(node.input(0), 1) % 16 == 0;
  if (type == "LpPool") return 30 * taps;
  if (type == "AveragePool" && node.version() >= 19 && !is_blocked) return 3 * taps;
  return kernel.size() == 1 ? 1.5 * std::min(taps, 10.0) : 0.1 * std::max(taps - 25, 0.0);
}

HostNode::Range RangeOf(const Node& node) {
  const std::string& type = node.type();
  // The CPU provider has float16 kernels for these, and rounds where two of them meet.
  const std::string moves = "Concat Reshape Slice Transpose";
  const auto is_bound = [&](int i) { return node.has_input(i) && IsFixed(node.input(i)); };
  if (IsOneOf(type, "HardSigmoid Sigmoid Softmax Tanh") ||
      (type == "Clip" && is_bound(1) && is_bound(2)) ||
      (IsOneOf(type, moves) &&
       std::ranges::any_of(node.output().GetConsumers(), ReaderIsOneOf(moves)))) {
    return HostNode::Range::kWithinFloat16;
  }
  const std::string never_grow =
      moves +
      " Abs AveragePool Clip Flatten Gather GlobalAveragePool"
      " GlobalMaxPool Identity MaxPool Neg Pad Relu Split Squeeze Unsqueeze";
  return IsOneOf(type, never_grow) ? HostNode::Range::kThatOfInputs : HostNode::Range::kAny;
}

HostNode Describe(const Node& node, std::string obstacle) {
  const std::string& type = node.type();
  HostNode described = {std::move(obstacle)};
  if (type == "QuantizeLinear") described.role = HostNode::Role::kQuantizes;
  if (type == "DequantizeLinear") described.role = HostNode::Role::kDequantizes;
  if (type == "Shape") described.role = HostNode::Role::kOnlyMeasures;
  if (TypeOf(node.output()) == DataType::kFloat16) described.range = RangeOf(node);
  if (!described.obstacle.empty()) return described;
  described.host_may_lack_it = TypeOf(node.output()) == DataType::kBfloat16;
  described.slow_elements = SlownessOf(node) * Elements(node.output());
  // The CPU provider also makes views and fuses clamps, and is as fast at products and most pools.
  const bool gains_nothing =
      IsInteger(node.output()) || type.ends_with("Pool") ||
      IsOneOf(type, "Clip Flatten Gemm Identity MatMul Relu Reshape Squeeze Unsqueeze");
  if (IsOneOf(type, "Conv ConvInteger ConvTranspose QLinearConv")) {
    described.conv = DescribeConv(node);
  } else if (!gains_nothing) {
    described.fusable_elements = Elements(node.output());
  }
  return described;
}

// Why the node cannot be taken. If it can, this is empty, and `forms` learns of its values.
std::string ObstacleTo(const Node& node, Forms& forms) {
  if (!node.owner().empty()) return "another provider has it";
  if (std::ranges::all_of(node.Reads(), IsFixed)) return "all its inputs are constant";
  // Before a matrix product, the CPU provider would fuse it with that.
  if (node.type() == "DynamicQuantizeLinear" &&
      std::ranges::none_of(node.output().GetConsumers(), ReaderIsOneOf("ConvInteger"))) {
    return "no ConvInteger reads it";
  }
  try {
    Scope scope(forms);
    Translate(scope, node);
    std::vector<Port> ports = scope.inputs();
    for (const Value& output : node.outputs()) {
      if (output != nullptr) ports.push_back(scope.Export(output));
    }
    for (const Port& port : ports) forms[port.name] = port.form;
    return {};
  } catch (const Declined& reason) {
    return reason.what();
  }
}

// Whether the ranks of the node's outputs can differ from run to run. ONNX Runtime then cannot
// check the declared ones, which may date from an export at other sizes.
bool RankMayVary(const Node& node, const Forms& forms) {
  const auto is_doubtful = [&](Value value) {
    const auto known = forms.find(value.GetName());
    return known != forms.end() && known->second.rank == Form::kDoubtful;
  };
  const std::string& type = node.type();
  if (IsOneOf(type, "Conv ConvTranspose Flatten Gemm GRU LSTM RNN")) return false;
  if (IsOneOf(type, "ConstantOfShape Expand Reshape")) {
    const Value shape = node.inputs().back();
    if (DeclaredSize(shape, 0) < 0 || is_doubtful(shape)) return true;
    if (type != "Expand") return false;
  }
  if (type == "If") {
    const auto branches = node.handle().GetSubgraphs();
    const auto rank = [](Value value) {
      return DeclaredShape(value).value_or(Ints(kMaxRank + 1)).size();
    };
    return !std::ranges::equal(branches.at(0).sub_graph.GetOutputs(),
                               branches.at(1).sub_graph.GetOutputs(), {}, rank, rank);
  }
  return (type == "Squeeze" && !node.has_input(1) && node.IntList("axes").empty()) ||
         IsOneOf(type, "ConcatFromSequence Loop SequenceAt") ||
         std::ranges::any_of(node.Reads(), is_doubtful);
}

internal::HostGraph Describe(const Ort::ConstGraph& graph, const std::vector<Node>& nodes,
                             Forms& forms) {
  // A body cannot see the model's inputs, nor the nodes that compute what it reads from outside.
  const bool is_body = graph.GetParentNode() != nullptr;
  bool sizes_vary = is_body;
  for (const Value& input : graph.GetInputs()) {
    const std::optional<Ints> shape = DeclaredShape(input);
    if (!shape) forms[input.GetName()] = {Form::kDoubtful};
    sizes_vary |= !shape || std::ranges::count(*shape, -1) > 0;
  }
  internal::HostGraph model;
  std::unordered_map<std::string, size_t> numbers;
  const auto number_of = [&](Value value, std::optional<size_t> producer) {
    const auto [entry, is_new] = numbers.emplace(value.GetName(), model.values.size());
    if (!is_new) return entry->second;
    const auto form = forms.find(entry->first);
    model.values.push_back({producer, IsFloat(value) || IsByte(value) ? Elements(value) : 0,
                            value.IsGraphOutput(), TypeOf(value) == DataType::kFloat16,
                            form != forms.end() && form->second.kept_in_floats});
    return entry->second;
  };
  for (const Node& node : nodes) {
    for (const Value& input : node.Reads()) {
      if (is_body && !IsFixed(input) && !numbers.contains(input.GetName()))
        forms[input.GetName()] = {Form::kDoubtful};
    }
    HostNode described = Describe(node, ObstacleTo(node, forms));
    const bool is_doubtful = sizes_vary && !described.obstacle.empty() && RankMayVary(node, forms);
    for (const Value& input : node.Reads()) {
      if (!IsFixed(input)) described.reads.push_back(number_of(input, {}));
    }
    for (const Value& output : node.outputs()) {
      if (output == nullptr) continue;
      if (is_doubtful) forms[output.GetName()] = {Form::kDoubtful};
      number_of(output, model.nodes.size());
    }
    model.nodes.push_back(std::move(described));
  }
  return model;
}

std::string NameOf(const Node& node) {
  const std::string output = node.output() != nullptr ? node.output().GetName() : "";
  return node.handle().GetOperatorType() + " \"" + output + "\"";
}

}  // namespace

std::vector<std::vector<const OrtNode*>> ClaimNodes(const Ort::ConstGraph& graph,
                                                    const std::vector<Node>& nodes, bool claims_all,
                                                    Forms& forms, const Ort::Logger& logger) {
  internal::HostGraph model = Describe(graph, nodes, forms);
  std::vector<std::vector<const OrtNode*>> claims;
  for (const auto& partition :
       ChoosePartitions(model, claims_all ? std::nullopt : std::optional(kCpuProviderCosts))) {
    Log(logger, "takes " + std::to_string(partition.nodes.size()) + " nodes from " +
                    NameOf(nodes[partition.nodes[0]]));
    std::vector<const OrtNode*>& handles = claims.emplace_back();
    for (const size_t index : partition.nodes) {
      for (const Value& input : nodes[index].Reads()) {
        const std::optional<Node> weights = DequantizerOf(input);
        if (weights && std::ranges::count(handles, weights->handle()) == 0)
          handles.push_back(weights->handle());
      }
      handles.push_back(nodes[index].handle());
    }
  }
  for (size_t i = 0; i < nodes.size() && IsHeard(logger); ++i) {
    if (model.nodes[i].obstacle.empty() || DequantizesWeights(nodes[i])) continue;
    Log(logger, "leaves " + NameOf(nodes[i]) + ": " + model.nodes[i].obstacle);
  }
  return claims;
}

}  // namespace padless::onnx
