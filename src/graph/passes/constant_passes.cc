// The passes over constants.
#include <algorithm>

#include "src/graph/passes/passes.h"
#include "src/ops/elementwise/program.h"

namespace padless::internal {
namespace {

bool IsCast(const Node& node) {
  using kernels::Function;
  return node.Is(Function::kFromFloat16) || node.Is(Function::kToFloat16) ||
         node.Is(Function::kFromBfloat16) || node.Is(Function::kToBfloat16);
}

Result<ConstantNode> CastConstant(Rewriter& g, const Node& cast, const ConstantNode& constant) {
  PADLESS_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(cast.type, constant.shape));
  const auto* const from = static_cast<const char*>(constant.elements.get());
  auto* const to = static_cast<char*>(result.view().data());
  if (result.size() > 0) {
    FindFunction(*g.machine().kernels, cast.As<ElementwiseNode>()->function)
        .run({{{from, 0, false}}, to, 0, 1, result.size(), {}});
  }
  return g.shared().constants.Keep(std::move(result));
}

}  // namespace

// A constant that is cast, or that only gets leading axes, is a constant. Later passes then find
// their constants without looking through other nodes.
Status FoldConstants(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const Node& node = g[id];
    if (node.inputs.size() != 1 || !g[node.inputs[0]].As<ConstantNode>()) return {};
    ConstantNode constant = *g[node.inputs[0]].As<ConstantNode>();
    const auto is_one = [](const SizeOperand& size) { return size.Is(1); };
    if (IsCast(node)) {
      PADLESS_ASSIGN_OR_RETURN(constant, CastConstant(g, node, constant));
    } else if (node.As<BroadcastNode>() && std::ranges::all_of(node.sizes, is_one)) {
      std::vector<int64_t> shape(node.rank, 1);
      std::copy_backward(constant.shape.begin(), constant.shape.end(), shape.end());
      constant.shape = shape;
    } else {
      return {};
    }
    g.Replace(id, g.Add({std::move(constant), {}, {}, node.type, node.rank}));
    return {};
  });
}

// What a front end has lent lasts only until Build returns. By now most of it has been folded into
// weights, so only the rest is copied. A constant that only gives a shape keeps no elements.
Status CopyLentConstants(Rewriter& g) {
  return g.ForEachNode([&](NodeId id) -> Status {
    const auto* const old = g[id].As<ConstantNode>();
    if (old == nullptr || (g.Readers(id) > 0 && old->elements.use_count() > 0)) return {};
    ConstantNode constant = {nullptr, old->shape};
    if (g.Readers(id) > 0) {
      PADLESS_ASSIGN_OR_RETURN(constant,
                               g.shared().constants.Copy(g.machine(), ViewOfConstant(g[id])));
    }
    g.Replace(id, g.Add({std::move(constant), {}, {}, g[id].type, g[id].rank}));
    return {};
  });
}

}  // namespace padless::internal
