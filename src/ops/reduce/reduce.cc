#include "src/ops/reduce/reduce.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace padless::internal {
namespace {

using kernels::ReduceArgs;
using kernels::ReduceLoop;

// Loops from the innermost out. One that continues the loop before it is merged into that.
class ReduceNest {
 public:
  void Append(const ReduceLoop& loop) {
    if (size_ > 0 && Continues(loops_[size_ - 1], loop)) {
      loops_[size_ - 1].count *= loop.count;
    } else {
      loops_[size_++] = loop;
    }
  }

  // At least one loop.
  std::span<const ReduceLoop> loops() const { return {loops_.data(), std::max<size_t>(size_, 1)}; }

 private:
  static bool Continues(const ReduceLoop& inner, const ReduceLoop& outer) {
    return outer.input == inner.count * inner.input && outer.output == inner.count * inner.output &&
           outer.centre == inner.count * inner.centre;
  }

  std::array<ReduceLoop, kMaxRank> loops_ = {{{.count = 1, .input = 0, .output = 0, .centre = 0}}};
  size_t size_ = 0;
};

const kernels::ReduceKernel& ReduceKernelFor(const Machine& machine, Statistic statistic) {
  const kernels::ReduceKernels& kernels = machine.kernels->reduce;
  if (statistic == Statistic::kMax) return kernels.maximum;
  if (statistic == Statistic::kMean) return kernels.mean;
  return HasCentre(statistic) ? kernels.squared_distances : kernels.sum;
}

class ReduceStage final : public Stage {
 public:
  ReduceStage(const Machine& machine, Statistic statistic, const Shape& shape,
              const std::array<bool, kMaxRank>& reduced)
      : Stage(ChannelBlocks(1, 1)),
        statistic_(statistic),
        shape_(shape),
        reduced_(reduced),
        last_(shape.size() - 1),
        by_rows_(reduced[last_] && shape[last_] > 1),
        kernel_(by_rows_ ? ReduceKernelFor(machine, statistic).rows
                         : ReduceKernelFor(machine, statistic).columns) {
    for (int axis = 0; axis <= last_; ++axis) terms_ *= reduced[axis] ? shape[axis] : 1;
  }

  void VisitInputs(int axis, Interval outputs, FunctionRef<Interval> visit) const override {
    if (terms_ > 0) visit(reduced_[axis] ? Interval{0, shape_[axis]} : outputs);
  }

  Cost CostOf(const Box& pixels) const override {
    Cost cost = {
        .cycles = static_cast<double>(pixels.Volume()) *
                  (1 + static_cast<double>(terms_) / tuning::kReducedTermsPerCycle[HostFamily()])};
    if (by_rows_) return cost;
    // Memory is read in order only while the last axis is whole, so that is cut only when there is
    // little else to share, as seldom as possible, and between cache lines.
    const int64_t width = Length(pixels.ranges[last_]);
    const int64_t items = CeilDiv(width, kItemColumns);
    if (pixels.Volume() / width > std::min(items, kEnoughToShare)) {
      cost.whole_axes = 1;
    } else {
      cost.list_length = items;
      cost.few_tasks = true;
    }
    return cost;
  }

 private:
  static constexpr int64_t kItemColumns = 16;
  static constexpr int64_t kEnoughToShare = 7;
  static constexpr int64_t kFloat = sizeof(float);

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch /*scratch*/) const override {
    Box box = region.pixels;
    if (!by_rows_ && region.items.end != kUnlimited) {
      const Interval all = box.ranges[last_];
      box.ranges[last_] = {all.begin + region.items.begin * kItemColumns,
                           std::min(all.end, all.begin + region.items.end * kItemColumns)};
    }
    // An operand that is not read stands still.
    const Operand input = terms_ > 0 ? operands.input : Operand();
    const bool centred = terms_ > 0 && HasCentre(statistic_);
    const Operand centre = centred ? operands.arguments[0] : Operand();

    ReduceNest outputs;
    ReduceNest lines;
    if (!by_rows_) {
      outputs.Append(
          {Length(box.ranges[last_]), terms_ > 0 ? kFloat : 0, kFloat, centred ? kFloat : 0});
    }
    for (int axis = last_ - 1; axis >= 0; --axis) {
      if (reduced_[axis] && shape_[axis] > 1) {
        lines.Append({shape_[axis], input.strides[axis], 0, 0});
      } else if (Length(box.ranges[axis]) > 1) {
        outputs.Append({Length(box.ranges[axis]), input.strides[axis],
                        operands.output.strides[axis], centre.strides[axis]});
      }
    }

    const bool is_sum = statistic_ == Statistic::kSum || statistic_ == Statistic::kSquares;
    const int64_t line_length = by_rows_ ? shape_[last_] : 1;
    Walk(outputs.loops(), {.input = CornerOf(box, input),
                           .output = CornerOf(box, operands.output),
                           .centre = CornerOf(box, centre),
                           .outputs = outputs.loops().front(),
                           .line_loops = lines.loops().data(),
                           .line_loop_count = static_cast<int>(lines.loops().size()),
                           .lines = terms_ / line_length,
                           .line_length = line_length,
                           .divisor = is_sum ? 1 : static_cast<float>(terms_)});
  }

  static char* CornerOf(const Box& box, const Operand& operand) {
    int64_t offset = operand.origin;
    for (int axis = 0; axis < box.rank; ++axis) {
      offset += box.ranges[axis].begin * operand.strides[axis];
    }
    return operand.data + offset;
  }

  // The innermost loop is the kernel's.
  void Walk(std::span<const ReduceLoop> loops, const ReduceArgs& args) const {
    if (loops.size() == 1) {
      terms_ > 0 ? kernel_(args) : WriteEmptyResults(args);
      return;
    }
    const ReduceLoop& loop = loops.back();
    ReduceArgs inner = args;
    for (int64_t i = 0; i < loop.count; ++i) {
      inner.input = args.input + i * loop.input;
      inner.output = args.output + i * loop.output;
      inner.centre = args.centre + i * loop.centre;
      Walk(loops.first(loops.size() - 1), inner);
    }
  }

  void WriteEmptyResults(const ReduceArgs& args) const {
    const float result =
        statistic_ == Statistic::kMax ? -std::numeric_limits<float>::infinity() : 0;
    for (int64_t i = 0; i < args.outputs.count; ++i) {
      std::memcpy(args.output + i * args.outputs.output, &result, sizeof(result));
    }
  }

  Statistic statistic_;
  Shape shape_;
  std::array<bool, kMaxRank> reduced_;
  int last_;
  bool by_rows_;
  void (*kernel_)(const ReduceArgs& args);
  int64_t terms_ = 1;  // Of each output.
};

}  // namespace

std::unique_ptr<const Stage> MakeReduceStage(const Machine& machine, Statistic statistic,
                                             const Shape& shape,
                                             const std::array<bool, kMaxRank>& reduced) {
  PADLESS_CHECK(!shape.empty());
  return std::make_unique<ReduceStage>(machine, statistic, shape, reduced);
}

}  // namespace padless::internal
