#include "src/graph/plan/chaining.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "src/base/errors.h"
#include "src/exec/chain_choice.h"

namespace padless::internal {
namespace {

// Some neighbouring steps as a chain.
struct Draft {
  std::vector<Link> links;
  std::vector<Placement> arguments;
  ChainChoice choice = {};
};

// Whether what is read through `view` lies within `whole`. Strides cannot tell that for an axis of
// size 1.
bool Covers(const Box& whole, const Placement& view, const Region& read) {
  for (int axis = 0; axis < read.pixels.rank; ++axis) {
    if (read.pixels.ranges[axis].end > whole.ranges[axis].end) return false;
  }
  const int last = whole.rank - 1;
  return view.strides[last] == 0 || read.channels.end <= whole.ranges[last].end;
}

class Chainer {
 public:
  explicit Chainer(GraphPlanImpl& plan) : plan_(plan), steps_(plan.steps) {}

  // The largest tensors are enclosed first, so that a chain which cannot grow ends at a small one.
  void ChooseChains() {
    std::vector<int64_t> joints;  // Each lies after the step of its number.
    for (int64_t index = 0; index + 1 < std::ssize(steps_); ++index) {
      if (MayLeaveCache(plan_.buffers[steps_[index].output.buffer].bytes,
                        plan_.graph->machine.caches))
        joints.push_back(index);
    }
    if (joints.empty()) return;
    SurveySteps();
    std::erase_if(joints, [&](int64_t index) { return !links_[index] || !links_[index + 1]; });
    std::ranges::sort(joints, {}, [&](int64_t index) {
      return std::pair(-plan_.buffers[steps_[index].output.buffer].bytes, index);
    });
    for (const int64_t joint : joints) Join(joint);
  }

  void ReplaceSteps() {
    if (chains_.empty()) return;
    std::vector<Step> steps;
    steps.reserve(steps_.size());
    for (int64_t index = 0; index < std::ssize(steps_);) {
      const auto chain = chains_.find(index);
      if (chain == chains_.end()) {
        steps.push_back(std::move(steps_[index++]));
        continue;
      }
      const Interval members = StepsOf(*chain);
      steps.push_back(MakeStep(members, std::move(chain->second)));
      index = members.end;
    }
    steps_ = std::move(steps);
  }

 private:
  using Chains = std::map<int64_t, Draft>;  // By first step.

  static Interval StepsOf(const Chains::value_type& chain) {
    return {chain.first, chain.first + std::ssize(chain.second.links)};
  }

  void SurveySteps() {
    lives_.resize(plan_.buffers.size());
    links_.reserve(steps_.size());
    for (int64_t index = 0; index < std::ssize(steps_); ++index) {
      steps_[index].ForEachOperand([&](const Placement& operand) {
        lives_[operand.buffer] = Hull(lives_[operand.buffer], {index, index + 1});
      });
      links_.push_back(AsLink(steps_[index]));
    }
  }

  // Without its sources. Empty if the step does not go by images and rows.
  std::optional<Link> AsLink(const Step& step) const {
    const Box& elements = step.elements;
    if (elements.rank < 3 || step.forward_input.buffer != kNoBuffer ||
        step.weights.buffer != kNoBuffer || step.arguments.size() > kMaxLinkArguments)
      return std::nullopt;
    if (step.input.buffer != kNoBuffer) {
      const int64_t images = elements.ranges[0].end;
      for (const Interval image : {Interval{0, 1}, Interval{images - 1, images}}) {
        if (step.stage->InputsOf(0, image) != image) return std::nullopt;
      }
    }
    return Link{step.stage.get(), step.pixels, elements,
                ElementSize(plan_.graph->nodes[step.node].type), step.stage->CostOf(step.pixels)};
  }

  // Widens `members` to the chains that it cuts through, and returns those.
  std::pair<Chains::iterator, Chains::iterator> Enclose(Interval& members) {
    auto first = chains_.upper_bound(members.begin);
    if (first != chains_.begin() && StepsOf(*std::prev(first)).end > members.begin) --first;
    const auto end = chains_.lower_bound(members.end);
    for (auto chain = first; chain != end; ++chain) members = Hull(members, StepsOf(*chain));
    return {first, end};
  }

  // From a step on, the fewest among which each output but the last has all its readers.
  Interval WithAllReaders(int64_t first) const {
    Interval members = {first, first + 2};
    for (int64_t index = first; index + 1 < members.end && Length(members) <= kMaxLinks; ++index)
      members.end = std::max(members.end, lives_[steps_[index].output.buffer].end);
    return members;
  }

  // Tries the shortest chain across the joint, and then the one that holds every reader of the
  // tensor there.
  void Join(int64_t joint) {
    for (Interval members : {Interval{joint, joint + 2}, WithAllReaders(joint)}) {
      const auto [first, end] = Enclose(members);
      std::optional<Draft> draft = DraftOf(members);
      if (!draft) continue;
      draft->choice = ChooseBands(draft->links, plan_.graph->machine.caches);
      double gain = draft->choice.gain;
      for (auto chain = first; chain != end; ++chain) gain -= chain->second.choice.gain;
      if (gain <= 0) return;
      chains_.erase(first, end);
      chains_.emplace(members.begin, *std::move(draft));
      return;
    }
  }

  // Empty if these steps cannot be a chain.
  std::optional<Draft> DraftOf(Interval members) const {
    if (Length(members) < 2 || Length(members) > kMaxLinks) return std::nullopt;
    Draft draft;
    draft.links.reserve(Length(members));
    for (int64_t index = members.begin; index < members.end; ++index) {
      if (!links_[index] || !AddLink(members, index, draft)) return std::nullopt;
    }
    if (draft.arguments.size() > Step::kMaxArguments) return std::nullopt;
    return draft;
  }

  bool AddLink(Interval members, int64_t index, Draft& draft) const {
    const Step& step = steps_[index];
    Link& link = draft.links.emplace_back(*links_[index]);
    const Link& first = draft.links.front();
    if (link.elements.ranges[0] != first.elements.ranges[0] ||
        link.element_size != first.element_size || !PlaceOutput(members, index, draft)) {
      return false;
    }
    const auto find = [&](const Placement& operand, const Box& pixels, int64_t channels,
                          Source& source) {
      return operand.buffer == kNoBuffer ||
             FindSource(members, index, operand, {pixels, {0, channels}}, draft, source);
    };
    link.arguments.resize(step.arguments.size());
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      const int64_t channels = i < step.prologue_arguments ? step.input_channels : link.channels();
      if (!find(step.arguments[i], step.pixels, channels, link.arguments[i])) return false;
    }
    return find(step.residual, step.pixels, link.channels(), link.residual) &&
           (step.input.buffer == kNoBuffer ||
            find(step.input, InputPixels(step), step.input_channels, link.input));
  }

  // An output stays inside if it is a whole buffer that only the chain reads.
  bool PlaceOutput(Interval members, int64_t index, Draft& draft) const {
    const Placement& output = steps_[index].output;
    Link& link = draft.links.back();
    if (index + 1 < members.end) {
      const Interval life = lives_[output.buffer];
      const bool is_whole =
          plan_.buffers[output.buffer].bytes == link.elements.Volume() * link.element_size;
      if (!is_whole || life.end == index + 1) return false;
      if (life.end <= members.end && output.buffer >= static_cast<int>(plan_.edges())) return true;
      const Step& next = steps_[index + 1];
      if (index + 2 < members.end || !next.reduces || next.input.buffer != output.buffer ||
          !ReadsAll(next, link.elements)) {
        return false;
      }
    }
    link.output = AddArgument(output, draft);
    return true;
  }

  static Box InputPixels(const Step& step) {
    Box read = step.pixels;
    for (int axis = 0; axis < read.rank; ++axis) {
      read.ranges[axis] = step.stage->InputsOf(axis, read.ranges[axis]);
    }
    return read;
  }

  static bool ReadsAll(const Step& step, const Box& elements) {
    return InputPixels(step).Volume() == elements.Volume();
  }

  // Fails if a link's output is read through a view that counts its elements differently.
  bool FindSource(Interval members, int64_t reader, const Placement& operand, const Region& read,
                  Draft& draft, Source& source) const {
    const Step& step = steps_[reader];
    for (int64_t writer = members.begin; writer <= reader; ++writer) {
      const Step& written = steps_[writer];
      if (operand.buffer != written.output.buffer) continue;
      const bool is_same = written.elements.rank == step.elements.rank &&
                           SamePlace(ShapeOf(written.elements), operand, written.output);
      if (writer == reader && !is_same) break;  // Another part of a concatenation.
      source.link = static_cast<int>(writer - members.begin);
      return is_same && Covers(written.elements, operand, read);
    }
    source.argument = AddArgument(operand, draft);
    return true;
  }

  static Shape ShapeOf(const Box& whole) {
    Shape shape;
    for (int axis = 0; axis < whole.rank; ++axis) shape.push_back(whole.ranges[axis].end);
    return shape;
  }

  static int AddArgument(const Placement& placement, Draft& draft) {
    draft.arguments.push_back(placement);
    return static_cast<int>(draft.arguments.size()) - 1;
  }

  Step MakeStep(Interval members, Draft&& draft) {
    auto stage = std::make_unique<ChainStage>(std::move(draft.links), draft.choice.band);
    Step step = {.stage = {},
                 .pixels = stage->pixels(),
                 .output = steps_[members.end - 1].output,
                 .arguments = std::move(draft.arguments),
                 .node = steps_[members.end - 1].node,
                 .text = Concat("in bands of ", stage->band_rows(), " rows, on up to ",
                                draft.choice.most_slots, " threads"),
                 .most_slots = draft.choice.most_slots};
    step.stage = std::move(stage);
    std::move(steps_.begin() + members.begin, steps_.begin() + members.end,
              std::back_inserter(step.links));
    return step;
  }

  GraphPlanImpl& plan_;
  std::vector<Step>& steps_;
  std::vector<Interval> lives_;  // By buffer: from the first step that uses it to the last.
  std::vector<std::optional<Link>> links_;  // By step.
  Chains chains_;
};

}  // namespace

void ChainSteps(GraphPlanImpl& plan) {
  Chainer chainer(plan);
  chainer.ChooseChains();
  chainer.ReplaceSteps();
}

}  // namespace padless::internal
