#include "src/ops/elementwise/stages.h"

#include <algorithm>

#include "src/runtime/memory.h"
#include "src/runtime/tuning.h"

namespace padless::internal {
namespace {

// With fewer pixels, a task would not repay the reading of an operator's weights.
constexpr int64_t kLeastCachedPixels = 64;

}  // namespace

ProgramStage::ProgramStage(Program program)
    : Stage({1, 1}),
      program_(std::move(program)),
      registers_(mutable_scratch_layout().Add<float>(program_.ScratchFloats())) {}

Cost ProgramStage::CostOf(const Box& pixels) const {
  return {.cycles = static_cast<double>(pixels.Volume()) *
                    (program_.CyclesPerElement() + tuning::kMemoryCyclesPerElement[HostFamily()])};
}

void ProgramStage::ComputeRegion(const Region& region, const Operands& operands,
                                 Scratch scratch) const {
  program_.Run(region.pixels, operands.arguments, operands.output, scratch[registers_]);
}

bool FusedStage::CanHost(const OperatorStage& stage, DataType result) {
  const Geometry& geometry = stage.geometry();
  return ElementSize(stage.signature().output) == ElementSize(result) &&
         geometry.OutputPixels().rank + 1 == geometry.output_shape.size();
}

FusedStage::FusedStage(Program prologue, StagePointer stage, Program epilogue,
                       const CacheSizes& caches)
    : Stage(stage->blocks()),
      prologue_(std::move(prologue)),
      stage_(std::move(stage)),
      epilogue_(std::move(epilogue)) {
  PADLESS_CHECK(CanHost(*stage_, stage_->signature().output) &&
                (prologue_.empty() || stage_->IsPointwise()));
  const Geometry& geometry = stage_->geometry();
  const int64_t inputs = prologue_.empty() ? 0 : geometry.input_shape.back();
  const int64_t outputs = epilogue_.empty() ? 0 : geometry.output_shape.back();
  // Staged inputs share L2 with the weights that pass over them.
  const int64_t pixel_bytes = std::max<int64_t>(2 * inputs + outputs, 1) * kFloatBytes;
  cached_pixels_ = std::min(std::max(kLeastCachedPixels, caches.l2 / 2 / pixel_bytes),
                            geometry.OutputPixels().Volume());
  ScratchLayout& layout = mutable_scratch_layout();
  inner_ = layout.Add<char>(stage_->scratch_layout().bytes());
  registers_ = layout.Add<float>(std::max(prologue_.ScratchFloats(), epilogue_.ScratchFloats()));
  staged_ = layout.Add<float>(cached_pixels_ * inputs);
}

Cost FusedStage::CostOf(const Box& pixels) const {
  const Geometry& geometry = stage_->geometry();
  Cost cost = stage_->CostOf(pixels);
  cost.cycles += static_cast<double>(pixels.Volume()) *
                 (prologue_.CyclesPerElement() * static_cast<double>(geometry.input_shape.back()) +
                  epilogue_.CyclesPerElement() * static_cast<double>(geometry.output_shape.back()));
  if (!prologue_.empty()) {
    cost.max_blocks = kUnlimited;  // ComputeRegion cuts them, so that they share a prologue.
  } else if (cost.list_length == 0 && cost.whole_axes == 0) {
    cost.max_pixels = std::min(cost.max_pixels, cached_pixels_);
  }
  return cost;
}

Interval FusedStage::InputChannels(Interval outputs) const {
  if (!prologue_.empty()) return {0, stage_->geometry().input_shape.back()};
  return stage_->InputsOf({{}, outputs}).channels;
}

void FusedStage::ComputeRegion(const Region& region, const Operands& operands,
                               Scratch scratch) const {
  if (prologue_.empty()) return ComputeAndFinish(region, operands, scratch);
  const Interval channels = InputChannels(region.channels);
  const Interval all = blocks().BlocksOf(region.channels);
  const Grid grid(region.pixels, cached_pixels_);
  Operands staged = operands;
  for (int64_t i = 0; i < grid.size(); ++i) {
    const Box pixels = grid[i];
    staged.input = Operand::Holding(pixels.With(channels), scratch[staged_].data(), kFloatBytes,
                                    Length(channels) * kFloatBytes);
    prologue_.Run(pixels.With(channels), operands.arguments.first(prologue_.arguments()),
                  staged.input, scratch[registers_]);
    const int64_t parts = CeilDiv(Length(all), stage_->CostOf(pixels).max_blocks);
    for (int64_t part = 0; part < parts; ++part) {
      ComputeAndFinish({pixels, blocks().ChannelsOf(EvenPart(all, parts, part))}, staged, scratch);
    }
  }
}

void FusedStage::ComputeAndFinish(const Region& region, const Operands& operands,
                                  Scratch scratch) const {
  stage_->Compute(region, operands, scratch[inner_].data());
  if (epilogue_.empty()) return;
  stage_->VisitPixels(region, [&](const Box& pixels) {
    epilogue_.Run(pixels.With(region.channels), operands.arguments.subspan(prologue_.arguments()),
                  operands.output, scratch[registers_]);
  });
}

}  // namespace padless::internal
