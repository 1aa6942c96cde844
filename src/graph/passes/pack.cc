// Packing each convolution's weights, and no more often than they differ.
#include <algorithm>
#include <map>
#include <tuple>

#include "src/graph/passes/passes.h"
#include "src/ops/conv/conv.h"
#include "src/ops/conv/conv_operator.h"
#include "src/ops/quantization.h"

namespace padless::internal {
namespace {

bool ScaleAlike(const ConvQuantization& a, const ConvQuantization& b) {
  return IsSame(a.input, b.input) && IsSame(a.output, b.output) &&
         a.weight_scales == b.weight_scales && a.rounding == b.rounding;
}

// Whether two problems with the same weights give the same answers. Their hints may differ.
bool ComputeAlike(const ConvProblem& a, const ConvProblem& b) {
  const auto window = [](const AxisSpec& axis) {
    return std::tie(axis.kernel, axis.stride, axis.dilation, axis.padding, axis.pads, axis.border,
                    axis.upsample);
  };
  const auto rest = [](const ConvProblem& conv) {
    const ConvSpec& spec = conv.spec;
    return std::tie(conv.machine.kernels, conv.allowed, conv.precision, conv.filter.bias,
                    spec.filter.groups, spec.filter.group_inputs, spec.filter.group_outputs,
                    spec.transposed, spec.output_padding, spec.border_value, spec.curve.kind,
                    spec.curve.min, spec.curve.max);
  };
  return rest(a) == rest(b) && a.machine.extensions.empty() == b.machine.extensions.empty() &&
         std::ranges::equal(a.spec.axes, b.spec.axes, {}, window, window) &&
         a.quantization.has_value() == b.quantization.has_value() &&
         (!a.quantization || ScaleAlike(*a.quantization, b.quantization.value()));
}

// An operator serves any shape, so two that came to the same kernel are interchangeable.
bool HaveOneKernel(const Operator& a, const Operator& b) {
  const auto& first = static_cast<const ConvOperator&>(OperatorImpl::Of(a));
  const auto& second = static_cast<const ConvOperator&>(OperatorImpl::Of(b));
  return std::string_view(first.spec().algorithm) == second.spec().algorithm &&
         first.DescribeKernel() == second.DescribeKernel();
}

Result<Operator> PackOnce(Rewriter& g, const ConvNode& conv) {
  std::vector<Operator> alike;
  for (auto [entry, end] = g.shared().packed.equal_range(conv.weights); entry != end; ++entry) {
    const auto& [earlier, op] = entry->second;
    if (!ComputeAlike(*earlier, *conv.problem)) continue;
    if (earlier->size_hint == conv.problem->size_hint &&
        earlier->batch_hint == conv.problem->batch_hint) {
      return op;
    }
    alike.push_back(op);
  }
  ConvProblem problem = *conv.problem;
  if (problem.precision == Precision::kDefault) problem.precision = g.graph().precision;
  // The last user takes the plain weights with it, so that memory never holds both forms of all.
  const bool is_last = conv.weights.use_count() == 1;
  problem.filter.weights = is_last ? conv.weights->Take() : conv.weights->Copy();
  PADLESS_ASSIGN_OR_RETURN(auto packed, PackConv(std::move(problem)));
  Operator op = OperatorImpl::Publish(std::move(packed));
  for (const Operator& other : alike) {
    if (HaveOneKernel(op, other)) op = other;
  }
  if (!is_last) g.shared().packed.emplace(conv.weights, PackedConv{conv.problem, op});
  return op;
}

Result<Operator> RecallOrPack(Rewriter& g, const ConvNode& conv, PackingHistory& history) {
  std::vector<float> values = conv.weights->Take();
  const size_t digest = Digest(values.data(), values.size() * sizeof(float));
  conv.weights->GiveBack(std::move(values), /*are_changed=*/false);
  for (auto [entry, end] = history.earlier.equal_range(digest); entry != end; ++entry) {
    if (ComputeAlike(*entry->second.problem, *conv.problem))
      return history.used.insert(*entry)->second.op;
  }
  PADLESS_ASSIGN_OR_RETURN(const Operator op, PackOnce(g, conv));
  history.used.emplace(digest, PackedConv{conv.problem, op});
  return op;
}

}  // namespace

// A convolution can skip the zeros that a ReLU makes, which may change the best algorithm.
Status NoteRelus(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const auto* const conv = g[id].As<ConvNode>();
    if (conv == nullptr) return {};
    const Node& input = g[g[id].inputs[0]];
    if (!input.IsClamp() || input.As<ElementwiseNode>()->curve.min != 0) return {};
    ConvProblem problem = *conv->problem;
    problem.follows_relu = true;
    g.ChangeForm(
        id, ConvNode{std::make_shared<const ConvProblem>(problem), conv->weights, conv->folded});
    return {};
  });
}

// A bias is packed with the weights. So where convolutions share large weights but not their bias,
// it becomes an addition, which the kernel applies as it would a residual.
Status PartBiasesFromSharedWeights(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const auto* const conv = g[id].As<ConvNode>();
    if (conv == nullptr || conv->problem->quantization || !SharesLargeWeights(*conv)) return {};
    const std::vector<double>& bias = conv->problem->filter.bias;
    // The first keeps its bias, and so do all that agree with it.
    const auto& first = g.shared().first_users.emplace(conv->weights, conv->problem).first->second;
    if (first->filter.bias == bias) return {};

    Shape shape = std::vector<int64_t>(g[id].rank, 1);
    shape[g[id].rank - 1] = std::ssize(bias);
    PADLESS_ASSIGN_OR_RETURN(Tensor terms, Tensor::Allocate(DataType::kFloat32, shape));
    std::ranges::transform(bias, terms.data<float>(),
                           [](double b) { return static_cast<float>(b); });
    ConvProblem problem = *conv->problem;
    std::ranges::fill(problem.filter.bias, 0);
    Node sums = g[id];
    sums.what = ConvNode{std::make_shared<const ConvProblem>(problem), conv->weights, conv->folded};
    const NodeId constant = g.Add(
        {g.shared().constants.Keep(std::move(terms)), {}, {}, DataType::kFloat32, shape.size()});
    g.Replace(id, g.Apply(kernels::Function::kAdd, {g.Add(std::move(sums)), constant}));
    return {};
  });
}

// Each convolution becomes an operator, with its algorithm chosen and its weights packed for that.
Status PackWeights(Rewriter& g) {
  // The largest go first, so that the room of their plain weights serves those that follow.
  std::multimap<size_t, NodeId, std::greater<>> by_size;
  PADLESS_RETURN_IF_ERROR(g.ForEachNode([&](NodeId id) -> Status {
    if (const auto* const conv = g[id].As<ConvNode>()) by_size.emplace(conv->weights->size(), id);
    return {};
  }));
  PackingHistory* const history = g.shared().history;
  for (const auto& [size, id] : by_size) {
    const Node& old = g[id];
    const ConvNode& conv = *old.As<ConvNode>();
    const Result<Operator> op =
        history != nullptr ? RecallOrPack(g, conv, *history) : PackOnce(g, conv);
    if (!op.ok()) return AtNode(old.origin, old.call, op.status());
    g.ChangeForm(id, OperatorNode{*op, {}, conv.folded});
  }
  return {};
}

}  // namespace padless::internal
