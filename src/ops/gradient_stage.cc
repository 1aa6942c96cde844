#include "src/ops/gradient_stage.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "src/exec/panes.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

// Each addition errs by 2^-24 at most, so this many stay within 1e-5.
constexpr double kMaxFloatTerms = 160;
constexpr int64_t kMaxBlockElements = 1 << 17;

bool HasLongSums(const Geometry& geometry, int passes) {
  double terms = 1;
  for (const AxisPlan& axis : geometry.axes) terms *= static_cast<double>(MostReaders(axis));
  return terms * passes > kMaxFloatTerms;
}

// Close to a cube, since a window that straddles blocks is visited for each. The last axis stays
// longer, as it is added in vectors.
Shape BlockShape(Shape shape) {
  constexpr int64_t kLastAxisShare = 16;
  const int last = shape.size() - 1;
  while (Box::Whole(shape, shape.size()).Volume() > kMaxBlockElements) {
    int64_t* const longest = std::max_element(&shape[0], &shape[last]);
    int64_t& halved = *longest * kLastAxisShare < shape[last] ? shape[last] : *longest;
    halved = CeilDiv(halved, 2);
  }
  return shape;
}

void Zero(const Box& box, const Operand& floats) {
  const Loops loops = BoxLoops(box, {{}, floats});
  const bool contiguous = loops.levels > 0 && loops.steps[0].output == kFloatBytes;
  ForEachOuter(loops, contiguous ? 1 : 0, [&](const Offsets& at) {
    std::memset(floats.data + at.output, 0, (contiguous ? loops.counts[0] : 1) * kFloatBytes);
  });
}

void RoundToFloats(const Box& box, const Operand& doubles, const Operand& floats) {
  ForEachOuter(BoxLoops(box, {doubles, floats}), 0, [&](const Offsets& at) {
    *reinterpret_cast<float*>(floats.data + at.output) =
        static_cast<float>(*reinterpret_cast<const double*>(doubles.data + at.input));
  });
}

}  // namespace

GradientStage::GradientStage(Geometry&& planned, Signature signature, ChannelBlocks blocks,
                             int passes)
    : OperatorStage(std::move(planned), signature, blocks) {
  if (!HasLongSums(geometry(), passes)) return;
  block_shape_ = BlockShape(geometry().output_shape);
  doubles_ =
      mutable_scratch_layout().Add<double>(Box::Whole(block_shape_, block_shape_.size()).Volume());
}

void GradientStage::ComputeRegion(const Region& region, const Operands& operands,
                                  Scratch scratch) const {
  const bool has_channels = region.pixels.rank < geometry().output_shape.size();
  const Box box = has_channels ? region.pixels.With(region.channels) : region.pixels;
  if (block_shape_.empty()) {
    Zero(box, operands.output);
    return AddTerms(box, operands, {operands.output, DataType::kFloat32}, scratch);
  }
  const Grid grid(box, block_shape_);
  for (int64_t i = 0; i < grid.size(); ++i) {
    const Box block = grid[i];
    const std::span<double> memory = scratch[doubles_].first(block.Volume());
    std::fill(memory.begin(), memory.end(), 0.0);
    constexpr int64_t kBytes = sizeof(double);
    const Operand doubles = Operand::Holding(block, memory.data(), kBytes,
                                             Length(block.ranges[block.rank - 1]) * kBytes);
    AddTerms(block, operands, {doubles, DataType::kFloat64}, scratch);
    RoundToFloats(block, doubles, operands.output);
  }
}

}  // namespace padless::internal
