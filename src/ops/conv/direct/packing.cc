#include "src/ops/conv/direct/packing.h"

#include <algorithm>
#include <cstring>

namespace padless::internal {
namespace {

using kernels::Panel;
using kernels::PanelLayout;

// The weights of an output that go through the steps without a gap: all, or those of one tap.
int64_t StretchLength(const PanelLayout& layout, const FilterShape& shape) {
  return layout.JoinsTaps() ? shape.taps() * shape.group_inputs : shape.group_inputs;
}

// Writes one lane of a vector through all the steps, which are `step_size` elements apart.
template <class T>
void WriteLane(const PanelLayout& layout, std::span<const float> weights, int64_t stretch_length,
               int first_input, int lane, int64_t step_size, T* vector) {
  const int64_t step_inputs = layout.StepInputs();
  for (int64_t stretch = 0; stretch < std::ssize(weights); stretch += stretch_length) {
    for (int64_t step = 0; step < stretch_length; step += step_inputs, vector += step_size) {
      const int64_t input = step + first_input;
      for (int k = 0; k < layout.depth && input + k < stretch_length; ++k) {
        vector[layout.PlaceOf(lane, k)] = static_cast<T>(weights[stretch + input + k]);
      }
    }
  }
}

// The places that the filter has no weight for are left as they are.
template <class T>
void WritePanel(const PanelLayout& layout, const Filter& filter, const Panel& panel, char* to) {
  PADLESS_CHECK(sizeof(T) * layout.depth == kernels::kLaneBytes);
  const int64_t vector_size = int64_t{layout.lanes} * layout.depth;
  for (int vector = 0; vector < panel.vectors; ++vector) {
    for (int lane = 0; lane < layout.lanes; ++lane) {
      const PanelLayout::Weight weight = layout.WeightAt(vector, lane);
      if (weight.output >= panel.width) continue;
      WriteLane(layout, filter.Row(panel.channel + weight.output), StretchLength(layout, filter),
                weight.input, lane, panel.vectors * vector_size,
                reinterpret_cast<T*>(to) + vector * vector_size);
    }
  }
}

// Integer weights are widened to fill their share of a lane.
auto WriterFor(const kernels::DirectKernel& kernel) {
  if (kernel.types.weights == DataType::kFloat32) return WritePanel<float>;
  if (kernel.layout.depth == 1) return WritePanel<int32_t>;
  return kernel.layout.depth == 2 ? WritePanel<int16_t> : WritePanel<int8_t>;
}

}  // namespace

int64_t ColumnBytes(const PanelLayout& layout, const FilterShape& shape) {
  const int64_t stretches = layout.JoinsTaps() ? 1 : shape.taps();
  return stretches * CeilDiv(StretchLength(layout, shape), layout.StepInputs()) *
         layout.VectorBytes();
}

PackedWeights PackWeights(const kernels::DirectKernel& kernel, const Filter& filter,
                          std::span<Panel> panels) {
  const int64_t column_bytes = ColumnBytes(kernel.layout, filter);
  PackedWeights packed;
  for (const Panel& panel : panels) packed.bytes += panel.vectors * column_bytes;
  packed.memory = AllocateAligned(packed.bytes);
  char* to = packed.memory.get();
  for (Panel& panel : panels) {
    std::memset(to, 0, panel.vectors * column_bytes);
    if (column_bytes > 0) WriterFor(kernel)(kernel.layout, filter, panel, to);
    panel.weights = to;
    to += panel.vectors * column_bytes;
  }
  return packed;
}

}  // namespace padless::internal
