#include <algorithm>

#include "src/base/errors.h"
#include "src/graph/plan/plan.h"
#include "src/runtime/workspace.h"

namespace padless::internal {
namespace {

// The arena's buffers that some step uses, in order of their first use.
std::vector<Buffer*> FindLifetimes(GraphPlanImpl& plan) {
  std::vector<Buffer*> used;
  for (int index = 0; index < std::ssize(plan.steps); ++index) {
    plan.steps[index].ForEachOperand([&](const Placement& placement) {
      if (placement.buffer < static_cast<int>(plan.edges())) return;
      Buffer& buffer = plan.buffers[placement.buffer];
      if (buffer.constant != nullptr) return;
      if (buffer.first_step < 0) {
        buffer.first_step = index;
        used.push_back(&buffer);
      }
      buffer.last_step = index;
    });
  }
  return used;
}

// For the outputs of its links that no step outside uses.
void LayOutInsides(GraphPlanImpl& plan, Step& chain) {
  for (const Step& link : chain.links) {
    Buffer& buffer = plan.buffers[link.output.buffer];
    if (link.output.buffer < static_cast<int>(plan.edges()) || buffer.first_step >= 0) continue;
    buffer.is_in_chain = true;
    buffer.offset = chain.inner_bytes;
    chain.inner_bytes += RoundUpToOddLines(buffer.bytes);
  }
}

}  // namespace

// A chain's rows still count on more slots than it runs on, so that a workspace also serves fewer.
int64_t GraphPlanImpl::ScratchBytes(int slots) const {
  int64_t bytes = 0;
  const auto make_room = [&](const Step& step) {
    bytes =
        std::max(bytes, std::min(slots, step.most_slots) * step.stage->scratch_layout().bytes());
  };
  for (const Step& step : steps) {
    make_room(step);
    std::ranges::for_each(step.links, make_room);
  }
  return bytes;
}

int64_t GraphPlanImpl::WorkspaceBytes(int slots) const {
  int64_t inner_bytes = 0;
  for (const Step& step : steps) {
    if (slots > step.most_slots) inner_bytes = std::max(inner_bytes, step.inner_bytes);
  }
  return Workspace::BytesToHold(arena_bytes + ScratchBytes(slots) + inner_bytes);
}

// Each buffer takes the lowest gap that holds it, which is also the likeliest to be in cache.
Status LayOutWorkspace(GraphPlanImpl& plan) {
  constexpr int64_t kMaxArenaBytes = int64_t{1} << 56;
  std::vector<const Buffer*> live;  // By offset.
  for (Buffer* const buffer : FindLifetimes(plan)) {
    std::erase_if(live, [&](const Buffer* other) { return other->last_step < buffer->first_step; });
    buffer->bytes = RoundUpToOddLines(buffer->bytes);
    auto next = live.begin();
    for (; next != live.end() && (*next)->offset < buffer->offset + buffer->bytes; ++next) {
      buffer->offset = (*next)->offset + (*next)->bytes;
    }
    live.insert(next, buffer);
    plan.arena_bytes = std::max(plan.arena_bytes, buffer->offset + buffer->bytes);
    if (plan.arena_bytes > kMaxArenaBytes) {
      return Unsupported("the inner tensors need more than ", kMaxArenaBytes,
                         " bytes; that is the limit");
    }
  }
  for (Step& step : plan.steps) LayOutInsides(plan, step);
  return {};
}

}  // namespace padless::internal
