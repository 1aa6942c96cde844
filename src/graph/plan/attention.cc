#include "src/graph/plan/attention.h"

#include <algorithm>
#include <array>

#include "src/base/errors.h"
#include "src/exec/row_chain.h"

namespace padless::internal {
namespace {

template <class Kind>
bool Computes(const GraphPlanImpl& plan, const Step& step) {
  return step.stage != nullptr && step.op != kNoNode && plan.graph->nodes[step.op].As<Kind>();
}

// Whether `reader` takes the whole output of `writer`, row by row, and neither reads it otherwise.
bool HandsRowsTo(const GraphPlanImpl& plan, const Step& writer, const Step& reader) {
  const int buffer = writer.output.buffer;
  int reads = 0;
  reader.ForEachOperand(
      [&](const Placement& operand) { reads += operand.buffer == buffer ? 1 : 0; });
  return reads == 1 && static_cast<size_t>(buffer) >= plan.edges() &&
         SamePlace(writer.shape, writer.output, reader.input) &&
         writer.pixels.rank == reader.pixels.rank && writer.pixels.ranges == reader.pixels.ranges &&
         writer.shape.back() == reader.input_channels &&
         std::max(writer.arguments.size(), reader.arguments.size()) <= kMaxLinkArguments;
}

// It moves from the three.
Step JoinAttention(const GraphPlanImpl& plan, const std::array<Step*, 3>& members) {
  const Step* const scores = members[0];
  const Step* const softmax = members[1];
  const Step* const mixing = members[2];
  Step chain = {
      .stage = {}, .pixels = mixing->pixels, .output = mixing->output, .node = mixing->node};
  const auto source_of = [&](const Placement& operand) -> Source {
    if (operand.buffer == kNoBuffer) return {};
    if (operand.buffer == scores->output.buffer || operand.buffer == softmax->output.buffer)
      return {.link = 0};
    chain.arguments.push_back(operand);
    return {.argument = static_cast<int>(chain.arguments.size()) - 1};
  };
  std::vector<RowLink> links;
  for (const Step* const step : members) {
    links.push_back({step->stage.get(), source_of(step->input), source_of(step->output),
                     source_of(step->residual), source_of(step->weights)});
    for (const Placement& argument : step->arguments)
      links.back().arguments.push_back(source_of(argument));
  }
  auto stage = std::make_unique<RowChainStage>(std::move(links), chain.pixels,
                                               softmax->shape.back(), plan.graph->machine.caches);
  chain.text = Concat("in bands of ", stage->band_rows(), " queries");
  chain.stage = std::move(stage);
  for (Step* const step : members) chain.links.push_back(std::move(*step));
  return chain;
}

}  // namespace

// The chain stands where its last step stood, since the values may be computed just before that.
void ChainAttention(GraphPlanImpl& plan) {
  std::vector<Step>& steps = plan.steps;
  if (std::ranges::none_of(steps,
                           [&](const Step& step) { return Computes<SoftmaxNode>(plan, step); }))
    return;
  std::vector<std::vector<Step*>> users(plan.buffers.size());
  for (Step& step : steps) {
    step.ForEachOperand([&](const Placement& operand) {
      std::vector<Step*>& list = users[operand.buffer];
      if (list.empty() || list.back() != &step) list.push_back(&step);
    });
  }
  for (Step& softmax : steps) {
    if (!Computes<SoftmaxNode>(plan, softmax)) continue;
    const std::vector<Step*>& before = users[softmax.input.buffer];
    const std::vector<Step*>& after = users[softmax.output.buffer];
    if (before.size() != 2 || after.size() != 2) continue;
    Step& scores = *before.front();
    Step& mixing = *after.back();
    if (Computes<ProductNode>(plan, scores) && Computes<ProductNode>(plan, mixing) &&
        HandsRowsTo(plan, scores, softmax) && HandsRowsTo(plan, softmax, mixing)) {
      mixing = JoinAttention(plan, {&scores, &softmax, &mixing});
    }
  }
  std::erase_if(steps, [](const Step& step) { return step.stage == nullptr; });
}

}  // namespace padless::internal
