// The contract of Stage, on which a scheduler of chains relies: any region, from the inputs that
// the stage names, with the bits of a whole run.
#include "src/ops/operator_impl.h"
#include "src/runtime/memory.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using internal::Box;
using internal::Region;

Interval RandomPart(Dice& dice, int64_t size) {
  const int64_t begin = dice.OneIn(3) ? 0 : dice.Between(0, size - 1);
  return {begin, dice.OneIn(3) ? size : dice.Between(begin + 1, size)};
}

// With the channels as an axis, unless they are one already.
Box AllAxes(const Region& region, const Shape& shape) {
  return region.pixels.rank < shape.size() ? region.pixels.With(region.channels) : region.pixels;
}

// Calls visit(index in the whole array, its coordinates) for each element of `box`, row-major.
template <class Visit>
void ForEachElement(const Box& box, const Shape& shape, const Visit& visit) {
  if (box.Volume() == 0) return;
  const internal::Grid elements(box, 1);
  for (int64_t i = 0; i < elements.size(); ++i) {
    const Box element = elements[i];
    int64_t index = 0;
    for (int axis = 0; axis < box.rank; ++axis)
      index = index * shape[axis] + element.ranges[axis].begin;
    visit(index, element);
  }
}

// A tensor of which only one box is in memory, against a guard page.
struct Piece {
  Piece(const Array& whole, const Box& box, DataType type, Guard guard)
      : buffer(Cut(whole, box), type, guard) {
    if (whole.absent() || box.Volume() == 0) return;
    const int64_t size = ElementSize(type);
    operand = internal::Operand::Holding(box, buffer.view().data(), size,
                                         internal::Length(box.ranges[box.rank - 1]) * size);
  }

  static Array Cut(const Array& whole, const Box& box) {
    Array part;
    if (whole.absent()) return part;
    for (int axis = 0; axis < box.rank; ++axis)
      part.shape.push_back(internal::Length(box.ranges[axis]));
    ForEachElement(box, whole.shape,
                   [&](int64_t index, const Box&) { part.values.push_back(whole.values[index]); });
    return part;
  }

  Buffer buffer;
  internal::Operand operand;
};

// The pixels that the stage names with all their channels, those that it does not name spoiled.
Piece InputPiece(const Problem& problem, const Region& needed, Guard guard) {
  Array input = problem.input;
  Box box = AllAxes(needed, input.shape);
  if (box.rank > needed.pixels.rank) {
    box.ranges[box.rank - 1] = {0, input.shape.back()};
    for (int64_t i = 0; i < std::ssize(input.values); ++i) {
      if (internal::Contains(needed.channels, i % input.shape.back())) continue;
      input.values[i] = problem.InputType() == DataType::kFloat32 ? NAN : 113;
    }
  }
  return {input, box, problem.InputType(), guard};
}

void CheckRandomRegion(const internal::OperatorStage& stage, const Problem& problem,
                       const Answer& whole, Dice& dice) {
  const Shape& shape = whole.output.shape;
  Region region = {stage.geometry().OutputPixels(),
                   stage.blocks().ChannelsOf(RandomPart(dice, stage.blocks().size()))};
  for (int axis = 0; axis < region.pixels.rank; ++axis) {
    region.pixels.ranges[axis] = RandomPart(dice, shape[axis]);
  }
  const Box box = AllAxes(region, shape);
  const Guard guard = dice.Pick({Guard::kBefore, Guard::kAfter});
  const Piece input = InputPiece(problem, stage.InputsOf(region), guard);
  const Piece output(Array(shape, 77), box, stage.signature().output, guard);
  const Piece residual(problem.residual, box, DataType::kFloat32, guard);
  const Piece indices(problem.with_indices ? Array(shape, 77) : Array(), box, DataType::kInt64,
                      guard);
  const Piece forward_input(problem.forward_input, Box::Whole(shape, shape.size()),
                            DataType::kFloat32, guard);
  const internal::AlignedBytes scratch = internal::AllocateAligned(stage.scratch_layout().bytes());
  stage.Compute(
      region,
      {input.operand, output.operand, residual.operand, indices.operand, forward_input.operand},
      scratch.get());

  const Array expected = Piece::Cut(whole.output, box);
  ASSERT_TRUE(SameBits(output.buffer.Read(), expected))
      << Difference(output.buffer.Read(), expected);
  ASSERT_TRUE(SameBits(indices.buffer.Read(), Piece::Cut(whole.indices, box)));
}

void CheckRandomRegions(const Problem& problem, Isa isa, Dice& dice, int count) {
  const Operator op = *MakeOperator(problem, isa);
  const Answer whole = *Solve(op, problem, {.executor = {1}});
  if (whole.output.values.empty()) return;
  const internal::StagePointer stage =
      *internal::OperatorImpl::Of(op).Prepare(problem.input.shape, problem.prepare);
  SCOPED_TRACE(*op.Prepare(problem.input.shape, problem.prepare)->Describe());
  for (int i = 0; i < count && !::testing::Test::HasFailure(); ++i) {
    CheckRandomRegion(*stage, problem, whole, dice);
  }
}

using StageTest = IsaTest;
PADLESS_ON_EVERY_ISA(StageTest);

TEST_P(StageTest, ComputesAnyRegionOfRandomProblems) {
  ForEachSeed([](Dice& dice) {
    const auto family = static_cast<Family>(dice.Between(0, kFamilyCount - 1));
    CheckRandomRegions(RandomProblem(family, dice), GetParam(), dice, 3);
  });
}

// The driver's advice would have kept these regions smaller.
TEST_P(StageTest, ComputesRegionsLargerThanItsScratch) {
  const internal::ScopedCaches tiny({1 << 10, 4 << 10});
  const Window same = {.padding = Padding::Same()};
  Dice dice(1);
  for (const Problem& problem :
       {GaussianConv({2, 19, 22, 3}, {70, 3, 3, 3},
                     {.window = same, .algorithm = ConvAlgorithm::kWinograd}),
        GaussianConv({1, 31, 30, 128}, {128, 3, 3, 1}, {.window = same}),
        Problem{.op = Op::kPool,
        .pool = {PoolKind::kAverage, {7, 7}, same},
        .input = Gaussian({2, 9, 20, 70}, 1)},
        Problem{.op = Op::kPoolGradient,
        .pool = {PoolKind::kMax, {2, 2}, same},
        .prepare = {{9, 8}},
        .input = Gaussian({2, 9, 8, 150}, 1),
        .forward_input = Gaussian({2, 9, 8, 150}, 2)}}) {
    CheckRandomRegions(problem, GetParam(), dice, 8);
  }
}

#if defined(PADLESS_CHECKS)
// Writes one element past its array.
class CarelessStage final : public internal::Stage {
 public:
  CarelessStage() : Stage({8, 4}), array_(mutable_scratch_layout().Add<float>(3)) {}

  void VisitInputs(int, Interval outputs, internal::FunctionRef<Interval> visit) const override {
    visit(outputs);
  }
  internal::Cost CostOf(const Box&) const override { return {}; }

 private:
  void ComputeRegion(const Region&, const internal::Operands&,
                     internal::Scratch scratch) const override {
    *(scratch[array_].data() + 3) = 0;
  }

  internal::ScratchArray<float> array_;
};

TEST(StageDeathTest, ABrokenContractAborts) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const CarelessStage stage;
  const internal::AlignedBytes scratch = internal::AllocateAligned(stage.scratch_layout().bytes());
  char output = 0;
  const auto compute = [&](Interval channels) {
    stage.Compute({Box::Whole({1}, 1), channels}, {.output = {&output}}, scratch.get());
  };
  EXPECT_DEATH(compute({0, 4}), "GuardsAreIntact");
  EXPECT_DEATH(compute({0, 3}), "BlocksOf");
}
#endif

}  // namespace
}  // namespace padless::testing
