#include "src/exec/stage.h"

#include "src/runtime/memory.h"

namespace padless::internal {

Interval Stage::InputsOf(int axis, Interval outputs) const {
  Interval hull = {};
  VisitInputs(axis, outputs, [&](Interval read) { hull = Hull(hull, read); });
  return hull;
}

Region Stage::InputsOf(const Region& outputs) const {
  Region inputs = {outputs.pixels, InputChannels(outputs.channels)};
  for (int axis = 0; axis < outputs.pixels.rank; ++axis) {
    inputs.pixels.ranges[axis] = InputsOf(axis, outputs.pixels.ranges[axis]);
  }
  return inputs;
}

void Stage::Compute(const Region& region, const Operands& operands, char* scratch) const {
  PADLESS_CHECK(region.pixels.Volume() > 0 && Length(region.channels) > 0);
  PADLESS_CHECK(blocks_.ChannelsOf(blocks_.BlocksOf(region.channels)) == region.channels);
  PADLESS_CHECK(operands.output.data != nullptr);
  PADLESS_CHECK(scratch_layout_.bytes() == 0 ||
                reinterpret_cast<uintptr_t>(scratch) % kCacheLine == 0);
  if (kChecked) scratch_layout_.FillGuards(scratch);
  ComputeRegion(region, operands, Scratch(scratch_layout_, scratch));
  PADLESS_CHECK(scratch_layout_.GuardsAreIntact(scratch));
}

}  // namespace padless::internal
