#include <algorithm>
#include <climits>

#include "src/base/errors.h"
#include "src/graph/plan/plan.h"
#include "src/runtime/workspace.h"

namespace padless::internal {
namespace {

// The arena's buffers that these steps use and that have no place yet, in order of first use.
std::vector<Buffer*> FindLifetimes(GraphPlanImpl& plan, std::span<const Step> steps) {
  std::vector<Buffer*> used;
  for (int index = 0; index < std::ssize(steps); ++index) {
    steps[index].ForEachOperand([&](const Placement& placement) {
      if (placement.buffer < static_cast<int>(plan.edges())) return;
      Buffer& buffer = plan.buffers[placement.buffer];
      if (buffer.constant != nullptr || buffer.is_placed) return;
      if (buffer.first_step < 0) {
        buffer.first_step = index;
        used.push_back(&buffer);
      }
      buffer.last_step = index;
    });
  }
  return used;
}

// Each buffer takes the lowest gap that holds it, which is also the likeliest to be in cache. They
// avoid those in `taken`, which is sorted by offset. Returns how far they reach.
Result<int64_t> Place(std::span<Buffer* const> buffers, std::vector<Buffer> taken) {
  constexpr int64_t kMaxArenaBytes = int64_t{1} << 56;
  int64_t reach = 0;
  for (Buffer* const buffer : buffers) {
    std::erase_if(taken, [&](const Buffer& other) { return other.last_step < buffer->first_step; });
    buffer->bytes = RoundUpToOddLines(buffer->bytes);
    auto next = taken.begin();
    for (; next != taken.end() && next->offset < buffer->offset + buffer->bytes; ++next) {
      buffer->offset = next->offset + next->bytes;
    }
    buffer->is_placed = true;
    taken.insert(next, *buffer);
    reach = std::max(reach, buffer->offset + buffer->bytes);
    if (reach > kMaxArenaBytes) {
      return Unsupported("the inner tensors need more than ", kMaxArenaBytes,
                         " bytes; that is the limit");
    }
  }
  return reach;
}

// Copies of the buffers that are in use during a chain's step, sorted by offset. They never expire,
// since the tensors inside the chain must avoid them in all of its links.
std::vector<Buffer> TakenDuring(int step, std::span<Buffer* const> buffers) {
  std::vector<Buffer> taken;
  for (const Buffer* const buffer : buffers) {
    if (buffer->first_step > step || buffer->last_step < step) continue;
    taken.push_back(*buffer);
    taken.back().last_step = INT_MAX;
  }
  std::ranges::sort(taken, {}, &Buffer::offset);
  return taken;
}

}  // namespace

int64_t GraphPlanImpl::ArenaBytes(int slots) const {
  int64_t bytes = arena_bytes;
  for (const Step& step : steps) {
    if (slots > step.most_slots) bytes = std::max(bytes, step.arena_bytes);
  }
  return bytes;
}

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
  return Workspace::BytesToHold(ArenaBytes(slots) + ScratchBytes(slots));
}

Status LayOutWorkspace(GraphPlanImpl& plan) {
  const std::vector<Buffer*> outer = FindLifetimes(plan, plan.steps);
  PADLESS_ASSIGN_OR_RETURN(plan.arena_bytes, Place(outer, {}));
  for (int index = 0; index < std::ssize(plan.steps); ++index) {
    Step& chain = plan.steps[index];
    if (chain.most_slots == kMaxConcurrency) continue;
    PADLESS_ASSIGN_OR_RETURN(chain.arena_bytes,
                             Place(FindLifetimes(plan, chain.links), TakenDuring(index, outer)));
  }
  return {};
}

}  // namespace padless::internal
